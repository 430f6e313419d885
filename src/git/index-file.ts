// Git's index: what it holds, and how that has changed.
import * as Effect from "effect/Effect"
import type { GitError } from "../domain/errors.ts"
import { parentOf, type RelPath, TOP } from "../domain/path.ts"
import type { SelectError } from "../domain/selection.ts"
import { NODE_MODULES } from "../ecosystems/node/lockfiles.ts"
import { inSlices } from "../fs/service.ts"
import { decodeNames, type GitFileKind, kindAt, recordsOf } from "./records.ts"
import type { Repository } from "./repository.ts"

export interface IndexEntry {
  readonly kind: GitFileKind
  readonly id: string
  /** `skipped` is git's skip-worktree bit, which a sparse checkout sets, and `assumed` is assume-unchanged. */
  readonly state: "plain" | "conflicted" | "skipped" | "assumed"
}

/** Git's index, from one folder down. */
export class GitIndex {
  private folders: Set<RelPath> | undefined
  readonly entries = new Map<RelPath, IndexEntry>()
  readonly submodules = new Set<RelPath>()
  readonly skipped: Array<RelPath> = []
  readonly hasNodeModules: boolean

  /** `listing` is what git printed, which the next listing is compared with. */
  constructor(public listing: Buffer) {
    this.hasNodeModules = listing.includes(`${NODE_MODULES}/`)
  }

  add(path: RelPath, tracked: IndexEntry): void {
    this.entries.set(path, tracked)
    if (this.folders !== undefined) addFoldersOf(path, this.folders)
    if (tracked.kind === "submodule") this.submodules.add(path)
    if (tracked.state === "skipped") this.skipped.push(path)
  }

  /** For a plain file or link. */
  remove(path: RelPath): void {
    this.entries.delete(path)
    this.folders = undefined
  }

  /** Whether git tracks `path`, or anything inside it. */
  tracks(path: RelPath): boolean {
    if (this.entries.has(path)) return true
    if (this.folders === undefined) {
      this.folders = new Set()
      for (const file of this.entries.keys()) addFoldersOf(file, this.folders)
    }
    return this.folders.has(path)
  }
}

const addFoldersOf = (file: RelPath, folders: Set<RelPath>): void => {
  for (let at = parentOf(file); at !== TOP && !folders.has(at); at = parentOf(at)) folders.add(at)
}

const stateOf = (tag: string | undefined): IndexEntry["state"] =>
  tag === "H" ? "plain" : tag === "M" || tag === "m" ? "conflicted" : tag === "h" ? "assumed" : "skipped"

/** Each record is `H 100644 <id> 0\t<path>`. They are sorted by the bytes of their paths. */
export const listIndex = ({ git, folder }: Repository): Effect.Effect<Buffer, GitError> =>
  Effect.map(git.run(folder, ["ls-files", "-z", "--stage", "-v"], { listsFiles: true }), ({ stdout }) => stdout)

const parse = (record: string): [RelPath, IndexEntry] => {
  const tab = record.indexOf("\t", 50)
  const tracked = { kind: kindAt(record, 2), id: record.slice(9, tab - 2), state: stateOf(record[0]) }
  return [record.slice(tab + 1) as RelPath, tracked]
}

export const readIndex = (repository: Repository): Effect.Effect<GitIndex, SelectError> =>
  Effect.flatMap(listIndex(repository), (listing) =>
    inSlices(async (slices) => {
      const index = new GitIndex(listing)
      for (const record of recordsOf(listing)) {
        const [path, tracked] = parse(record)
        index.add(path, tracked)
        if (index.entries.size % 1024 === 0 && slices.isOver()) await slices.pause()
      }
      return index
    }),
  )

/** Where two listings agree, they are passed over in steps of about this many bytes. */
const STRIDE = 4096

const recordAt = (listing: Buffer, at: number): Buffer | undefined =>
  at < listing.length ? listing.subarray(at, listing.indexOf(0, at) + 1) : undefined

const pathIn = (record: Buffer): Buffer => record.subarray(record.indexOf("\t"))

/** The entries that differ in `after`, with nothing for one that is gone. It gives up past `most` of them. */
export const changesBetween = (
  before: Buffer,
  after: Buffer,
  most: number,
): ReadonlyMap<RelPath, IndexEntry | undefined> | undefined => {
  const changes = new Map<RelPath, IndexEntry | undefined>()
  let a = 0
  let b = 0
  while (a < before.length || b < after.length) {
    const stride = before.subarray(a, before.lastIndexOf(0, a + STRIDE) + 1)
    const isSame = stride.length > 0 && stride.equals(after.subarray(b, b + stride.length))
    const [old, now] = isSame ? [stride, stride] : [recordAt(before, a), recordAt(after, b)]
    const order = isSame ? 0 : old && now ? pathIn(old).compare(pathIn(now)) : old ? -1 : 1
    if (order <= 0) a += old?.length ?? 0
    if (order >= 0) b += now?.length ?? 0
    if (isSame || (old && now?.equals(old))) continue
    const [path, entry] = parse(decodeNames(((order < 0 ? old : now) as Buffer).subarray(0, -1)))
    changes.set(path, order < 0 ? undefined : entry)
    if (changes.size > most) return undefined
  }
  return changes
}
