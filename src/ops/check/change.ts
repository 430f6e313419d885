// The user's change as hunks, and any mixture of the two trees as a snapshot.
import * as Effect from "effect/Effect"
import { type Entry, isFile, sameEntry } from "../../domain/entry.ts"
import { foldersOf, isWithin, type RelPath } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import { groupBy } from "../../domain/text.ts"
import type { Tree } from "../../domain/tree.ts"
import { hashBytes } from "../../fs/hash.ts"
import { Fs } from "../../fs/service.ts"
import { type ChangedFile, type Hunk, hunksOf, patched } from "../../verdict/change/hunks.ts"

/** A larger file is one hunk, and so is each file once this much text has been read. */
const MOST_FILE_BYTES = 1_000_000
const MOST_BYTES = 50_000_000

export interface Change {
  /** Where it branched off, as it was named and as files. */
  readonly revision: string
  readonly base: Snapshot
  /** The user's files. They stay as they were when the check began, whatever is edited meanwhile. */
  readonly own: Snapshot
  readonly files: ReadonlyArray<ChangedFile>
  readonly hunks: ReadonlyArray<Hunk>
  /** The base's files with these hunks, which are in order, and with these files' texts in place of the user's. */
  readonly mix: (hunks: ReadonlyArray<Hunk>, texts?: ReadonlyMap<RelPath, Buffer>) => Snapshot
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

/** `like` with another tree. Content comes from `texts`, else from the commit, and from the disk only if it must. */
const withTree = (
  like: Snapshot,
  tree: Tree,
  texts: ReadonlyMap<RelPath, Buffer>,
  [base, own]: readonly [Snapshot, Snapshot],
): Snapshot => {
  const isOfBase = (path: RelPath): boolean => sameEntry(tree.get(path), base.tree.get(path))
  const snapshot: Snapshot = {
    ...like,
    tree,
    hashed: Effect.sync(() => snapshot),
    open: (paths) =>
      Effect.zipWith(
        base.open(paths.filter((path) => !texts.has(path) && isOfBase(path))),
        own.open(paths.filter((path) => !texts.has(path) && !isOfBase(path))),
        (ofBase, ofOwn) => (path) => texts.get(path) ?? (isOfBase(path) ? ofBase(path) : ofOwn(path)),
      ),
    // A large file that the user has edited since goes as it is now.
    amended: () => snapshot,
    scriptsAmong: () => Effect.succeed([]),
  }
  return snapshot
}

const mixture = (
  base: Snapshot,
  own: Snapshot,
  hunks: ReadonlyArray<Hunk>,
  given: ReadonlyMap<RelPath, Buffer>,
): Snapshot => {
  const entries = new Map<RelPath, Entry | undefined>()
  const texts = new Map<RelPath, Buffer>()
  for (const ofFile of groupBy(hunks, ({ file }) => file.path).values()) {
    const { file, isWhole } = ofFile[0] as Hunk
    const entry = own.tree.get(file.path)
    const bytes = given.get(file.path) ?? (isWhole ? file.after : patched(file, ofFile))
    if (entry !== undefined) for (const path of inTheWayOf(file.path, base.tree)) entries.set(path, undefined)
    entries.set(file.path, entry && bytes ? { mode: entry.mode, size: bytes.length, hash: hashBytes(bytes) } : entry)
    if (bytes !== undefined) texts.set(file.path, bytes)
  }
  return withTree(base, base.tree.with(entries), texts, [base, own])
}

/** Reads the changed files now, so that the user may go on editing. */
export const changeBetween = (
  revision: string,
  base: Snapshot,
  own: Snapshot,
): Effect.Effect<Change, SelectError, Fs> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const paths = [...base.tree.changesTo(own.tree).keys()].sort()
    const before = yield* fs.contents(base, readable(paths, base.tree))
    const read = yield* fs.contents(own, readable(paths, own.tree))
    // One that was edited again since the scan is not the file that was synced.
    const after = new Map([...read].filter(([path, bytes]) => hashBytes(bytes) === own.tree.get(path)?.hash))
    const files = paths.map(
      (path): ChangedFile => ({
        path,
        kind: !base.tree.has(path) ? "added" : own.tree.has(path) ? "edited" : "deleted",
        before: before.get(path),
        after: after.get(path),
      }),
    )
    return {
      revision,
      base,
      own: withTree(own, own.tree, after, [base, own]),
      files,
      hunks: files.flatMap(hunksOf),
      mix: (hunks, texts = new Map()) => mixture(base, own, hunks, texts),
    }
  })
