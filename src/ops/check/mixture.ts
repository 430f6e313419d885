// The user's change as hunks, and the baseline with some of them as a snapshot.
import * as Effect from "effect/Effect"
import { type Entry, isFile } from "../../domain/entry.ts"
import { foldersOf, isWithin, type RelPath } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import type { Tree } from "../../domain/tree.ts"
import { hashBytes } from "../../fs/hash.ts"
import { Fs } from "../../fs/service.ts"
import { type ChangedFile, type Hunk, hunksOf, patched } from "../../results/change/hunks.ts"
import { groupBy } from "../../results/judge/match.ts"

/** A larger file is one hunk, and so is each file once this much text has been read. */
const MOST_FILE_BYTES = 1_000_000
const MOST_BYTES = 50_000_000

export interface Change {
  readonly hunks: ReadonlyArray<Hunk>
  /** The baseline's files with these hunks, which are in order. */
  readonly mix: (hunks: ReadonlyArray<Hunk>) => Snapshot
}

const readable = (paths: ReadonlyArray<RelPath>, tree: Tree): Array<RelPath> => {
  let room = MOST_BYTES / 2
  return paths.filter((path) => {
    const entry = tree.get(path)
    if (entry === undefined || !isFile(entry) || entry.size > Math.min(room, MOST_FILE_BYTES)) return false
    room -= entry.size
    return true
  })
}

/** What must go so that a file can take the place of a folder, or lie below what was a file. */
const inTheWayOf = (path: RelPath, tree: Tree): Array<RelPath> => [
  ...foldersOf(path).filter((folder) => tree.has(folder)),
  ...(tree.holdsFolder(path) ? tree.pathsWhere((_, other) => isWithin(other, path)) : []),
]

const mixture = (base: Snapshot, own: Snapshot, hunks: ReadonlyArray<Hunk>): Snapshot => {
  const [entries, contents] = [new Map<RelPath, Entry | undefined>(), new Map<RelPath, Buffer>()]
  for (const ofFile of groupBy(hunks, ({ file }) => file.path).values()) {
    const { file, isWhole } = ofFile[0] as Hunk
    const entry = own.tree.get(file.path)
    const bytes = isWhole ? file.after : patched(file, ofFile)
    if (entry !== undefined) for (const path of inTheWayOf(file.path, base.tree)) entries.set(path, undefined)
    entries.set(file.path, entry && bytes ? { mode: entry.mode, size: bytes.length, hash: hashBytes(bytes) } : entry)
    if (bytes !== undefined) contents.set(file.path, bytes)
  }
  const snapshot: Snapshot = {
    ...base,
    tree: base.tree.with(entries),
    hashed: Effect.sync(() => snapshot),
    open: (paths) =>
      Effect.zipWith(
        base.open(paths.filter((path) => !entries.has(path))),
        own.open(paths.filter((path) => entries.has(path) && !contents.has(path))),
        (ofBase, ofOwn) => (path) => contents.get(path) ?? (entries.has(path) ? ofOwn(path) : ofBase(path)),
      ),
    // A large file that the user has edited since goes as it is now.
    amended: () => snapshot,
    scriptsAmong: () => Effect.succeed([]),
  }
  return snapshot
}

/** Reads the changed files now, so that the user may go on editing. */
export const changeBetween = (base: Snapshot, own: Snapshot): Effect.Effect<Change, SelectError, Fs> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const paths = [...base.tree.changesTo(own.tree).keys()].sort()
    const before = yield* fs.contents(base, readable(paths, base.tree))
    const after = yield* fs.contents(own, readable(paths, own.tree))
    const fileAt = (path: RelPath): ChangedFile => ({
      path,
      kind: !base.tree.has(path) ? "added" : own.tree.has(path) ? "edited" : "deleted",
      before: before.get(path),
      after: after.get(path),
    })
    return { hunks: paths.map(fileAt).flatMap(hunksOf), mix: (hunks) => mixture(base, own, hunks) }
  })
