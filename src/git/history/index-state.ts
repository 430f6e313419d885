import * as Effect from "effect/Effect"
import type { GitError } from "../../domain/errors.ts"
import type { IndexRow, IndexState } from "../../domain/history.ts"
import { recordsOf } from "../records.ts"
import type { Repository } from "../repository.ts"
import type { Position } from "./position.ts"
import { blobId, emptyTreeId } from "./workshop.ts"

const list = ({ git, folder }: Repository, ...args: ReadonlyArray<string>): Effect.Effect<Array<string>, GitError> =>
  Effect.map(git.run(folder, args), ({ stdout }) => recordsOf(stdout))

/** The new side of each change in `--raw -z` output, whose records are `:mode mode id id status` and a path in turn. */
export const newSidesOf = (records: ReadonlyArray<string>): Array<IndexRow> =>
  records.flatMap((record, at): Array<IndexRow> => {
    if (at % 2 === 1) return []
    const [, mode, , id] = record.split(" ") as [string, string, string, string]
    return [[mode === "000000" ? "0" : mode, id, 0, records[at + 1] as string]]
  })

const stagedRows = (
  repository: Repository,
  tree: string,
  ...flags: ReadonlyArray<string>
): Effect.Effect<Array<IndexRow>, GitError> =>
  Effect.map(
    list(
      repository,
      "diff-index",
      "--cached",
      "--raw",
      "-z",
      "--no-renames",
      "--ignore-submodules=none",
      ...flags,
      tree,
      "--",
    ),
    newSidesOf,
  )

const conflictRows = (repository: Repository): Effect.Effect<Array<IndexRow>, GitError> =>
  Effect.map(list(repository, "ls-files", "-z", "--unmerged"), (records) =>
    records.map((record) => {
      const [mode, id, stage] = record.split(/[ \t]/, 3) as [string, string, string]
      return [mode, id, Number(stage), record.slice(record.indexOf("\t") + 1)]
    }),
  )

export const hasFilters = ({ config }: Repository): boolean =>
  config.matching(/^filter\..+\.(clean|process)$/s).length > 0

/** The tracked files that differ from the index, or are gone. */
export const listEdited = (
  repository: Repository,
  ...pathspecs: ReadonlyArray<string>
): Effect.Effect<Array<string>, GitError> => list(repository, "ls-files", "-z", "--modified", "--", ".", ...pathspecs)

export const readIndexState = (
  repository: Repository,
  { head, settings }: Position,
): Effect.Effect<IndexState, GitError> =>
  Effect.gen(function* () {
    const tree = head ?? emptyTreeId(settings)
    const [staged, tagged, editedFiltered] = yield* Effect.all(
      [
        stagedRows(repository, tree),
        list(repository, "ls-files", "-z", "-v"),
        hasFilters(repository) ? listEdited(repository, ":(exclude,attr:!filter)") : Effect.succeed(undefined),
      ],
      { concurrency: "unbounded" },
    )
    const taggedAs = (tag: RegExp): Array<string> =>
      tagged.flatMap((record) => (tag.test(record) ? record.slice(2) : []))
    // What `git add -N` has announced looks like an empty file, unless git is asked to hide it.
    const nothing = blobId(settings, Buffer.alloc(0))
    const emptyPaths = (rows: ReadonlyArray<IndexRow>): Array<string> =>
      rows.flatMap(([, id, , path]) => (id === nothing ? path : []))
    const rows =
      emptyPaths(staged).length === 0 ? staged : yield* stagedRows(repository, tree, "--ita-invisible-in-index")
    const reallyEmpty = new Set(emptyPaths(rows))
    return {
      rows: taggedAs(/^m/i).length === 0 ? rows : [...rows, ...(yield* conflictRows(repository))],
      intentToAdd: emptyPaths(staged).filter((path) => !reallyEmpty.has(path)),
      skipWorktree: taggedAs(/^s/i),
      assumeUnchanged: taggedAs(/^[hs]/),
      editedFiltered,
    }
  })
