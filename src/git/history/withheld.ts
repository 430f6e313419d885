// What excluded paths hold, in any commit that goes, stays home.
import * as Effect from "effect/Effect"
import type { FsError, GitError } from "../../domain/errors.ts"
import type { IndexRow } from "../../domain/history.ts"
import { nameOf, parentOf, type RelPath } from "../../domain/path.ts"
import { asLines } from "../../fs/git-folder.ts"
import { recordsOf } from "../records.ts"
import { newSidesOf } from "./index-state.ts"
import type { CommitRange } from "./range.ts"
import type { Workshop } from "./workshop.ts"

export type IsExcluded = (path: RelPath, isFolder: boolean) => boolean

export interface Withheld {
  readonly blobs: ReadonlySet<string>
  /** HEAD's excluded files, which git on the box must not miss. */
  readonly paths: ReadonlyArray<string>
  /** Those that git would have to read: they changed since a merge base, or tell it how to read other files. */
  readonly needed: ReadonlyArray<string>
}

export const NOTHING_WITHHELD: Withheld = { blobs: new Set(), paths: [], needed: [] }

const SUBMODULE = "160000"

export const isBlobRow = ([mode]: IndexRow): boolean => mode !== "0" && mode !== SUBMODULE

/** A commit's files, links and submodules. */
export const readRows = (workshop: Workshop, commit: string): Effect.Effect<Array<IndexRow>, GitError> =>
  Effect.map(workshop.run(["ls-tree", "-r", "-z", commit]), (stdout) =>
    recordsOf(stdout).map((record) => {
      const [mode, , id] = record.split(/[ \t]/, 3) as [string, string, string]
      return [mode, id, 0, record.slice(record.indexOf("\t") + 1)]
    }),
  )

/** Every version of every path. `rev-list --objects` would give one path for a blob that has several. */
const readVersions = (
  workshop: Workshop,
  { commits, shallow }: CommitRange,
): Effect.Effect<Array<IndexRow>, GitError | FsError> => {
  const diff = ["diff-tree", "--stdin", "-r", "-m", "--root", "--raw", "-z", "--no-renames", "--no-commit-id"]
  return Effect.map(workshop.cutAt(shallow, workshop.run(diff, asLines(commits))), (stdout) =>
    newSidesOf(recordsOf(stdout)),
  )
}

export const findWithheld = (
  workshop: Workshop,
  range: CommitRange,
  atHead: ReadonlyArray<IndexRow>,
  staged: ReadonlyArray<IndexRow>,
  isExcluded: IsExcluded,
): Effect.Effect<Withheld, GitError | FsError> =>
  Effect.gen(function* () {
    const isOut = ([mode, , , path]: IndexRow): boolean => isExcluded(path as RelPath, mode === SUBMODULE)
    const blobs = new Set(
      (yield* readVersions(workshop, range)).flatMap((row) => (isBlobRow(row) && isOut(row) ? row[1] : [])),
    )
    const atBases = yield* Effect.forEach(range.mergeBases, (commit) => readRows(workshop, commit))
    const atTips = yield* Effect.forEach(range.tips, (commit) => readRows(workshop, commit))
    // The same bytes may also be a file that is not excluded, as an empty one often is.
    for (const row of [staged, ...atTips, ...atBases].flat()) if (blobs.has(row[1]) && !isOut(row)) blobs.delete(row[1])

    const excludedOf = (rows: ReadonlyArray<IndexRow>): Map<string, string> =>
      new Map(rows.filter((row) => isBlobRow(row) && isOut(row)).map(([, id, , path]) => [path, id]))
    const now = excludedOf(atHead)
    const changed = atBases
      .map(excludedOf)
      .flatMap((then) => [...now.keys(), ...then.keys()].filter((path) => now.get(path) !== then.get(path)))
    const isRead = (path: RelPath): boolean => nameOf(path) === ".gitattributes" && !isExcluded(parentOf(path), true)
    const needed = new Set([...changed, ...([...now.keys()] as Array<RelPath>).filter(isRead)])
    return { blobs, paths: atHead.filter(isOut).map((row) => row[3]), needed: [...needed].sort() }
  })
