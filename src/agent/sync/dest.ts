import { type Entry, sameContent, sameEntry } from "../../domain/entry.ts"
import { type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import type { Changes, Tree } from "../../domain/tree.ts"
import { lstatIfPresent, randomId } from "../../fs/disk.ts"
import type { HashedFile } from "../../fs/hash.ts"
import { HashCache } from "../../fs/hash-cache.ts"
import { isJournalOn, Journal } from "../../fs/journal.ts"
import { StoredTree } from "../../fs/stored-tree.ts"
import { stateFolderOf } from "../status.ts"
import { DestScan } from "./dest-scan.ts"

const MOST_IDLE_DESTS = 16

/** A path in a folder that cannot be searched counts as present, so that it does not fail the sync. */
const existsQuietly = (path: string): boolean => {
  try {
    return lstatIfPresent(path) !== undefined
  } catch {
    return true
  }
}

/** A dest, and what the box remembers of it. Only the holder of its lock may change that. */
export class Dest {
  /** The whole tree that was last sent, which the client remembers too. */
  readonly sent: StoredTree
  /** What else syncs have written: files that are stale now, and those of partial or unfinished syncs. */
  private readonly alsoWritten: StoredTree
  private hashCache: HashCache | undefined
  private journal: Journal | undefined
  private warmScan: DestScan | undefined
  /** The two trees as of `load`. */
  private written: ReadonlyArray<Tree> = []

  constructor(
    readonly folder: string,
    readonly stateFolder: string,
  ) {
    this.sent = new StoredTree(`${stateFolder}/sent`)
    this.alsoWritten = new StoredTree(`${stateFolder}/also-written`)
  }

  get cache(): HashCache {
    this.hashCache ??= new HashCache(this.folder, `${this.stateFolder}/hashes`)
    return this.hashCache
  }

  close(): void {
    this.journal?.close()
  }

  /** Catches up with what other agents have stored. */
  load(): void {
    this.written = [this.alsoWritten.read().tree, this.sent.read().tree]
  }

  /** The scan that stays warm from one sync to the next. */
  wholeScan(useJournal: boolean): DestScan {
    if (!useJournal || !isJournalOn()) return new DestScan(this.cache)
    this.journal ??= new Journal(this.folder, (slices, report) =>
      this.cache.audit(this.written[1] as Tree, slices, report),
    )
    this.warmScan ??= new DestScan(this.cache, this.journal)
    return this.warmScan
  }

  /** The entry that a sync last wrote at `path`, if the box remembers one. */
  lastWritten(path: RelPath): Entry | undefined {
    return this.written[0]?.get(path) ?? this.written[1]?.get(path)
  }

  /** The file or link at `path` as it is now. Its folders must be known not to be links. */
  async current(path: RelPath, slices: Slices): Promise<HashedFile | undefined> {
    const stats = lstatIfPresent(under(this.folder, path))
    if (stats === undefined || !(stats.isFile() || stats.isSymbolicLink())) return undefined
    return this.cache.peek(path, stats) ?? this.cache.read(path, slices).catch(() => undefined)
  }

  /** Whether a sync wrote the file at `path`, and its content has not changed since. */
  async isOurs(path: RelPath, slices: Slices): Promise<boolean> {
    const entries = this.written.flatMap((tree) => tree.get(path) ?? [])
    const current = entries.length > 0 ? await this.current(path, slices) : undefined
    return current !== undefined && entries.some((entry) => sameContent(entry, current))
  }

  /** Notes files that are about to be written for the first time, so that they are known even after a crash. */
  willWrite(files: ReadonlyMap<RelPath, Entry>): void {
    this.noteWritten(new Map([...files].filter(([path]) => this.lastWritten(path) === undefined)))
  }

  /** Records a sync of some paths. */
  didSyncPart(wanted: Tree): void {
    this.noteWritten(new Map([...wanted.toMap()].filter(([path, entry]) => !sameEntry(entry, this.lastWritten(path)))))
  }

  /** Records a sync of the whole tree. `changes` leads to it from the tree that was last sent. */
  didSyncWhole(wanted: Tree, id: string, changes: Changes): void {
    const notes = new Map<RelPath, Entry | undefined>()
    const isLeft = (path: RelPath): boolean => !wanted.has(path) && existsQuietly(under(this.folder, path))
    for (const [path, entry] of changes)
      if (entry === undefined && isLeft(path)) notes.set(path, this.lastWritten(path))
    this.written[0]?.forEach((_, path) => void (isLeft(path) || notes.set(path, undefined)))
    this.noteWritten(notes)
    this.sent.save(wanted, id)
    this.load()
  }

  private noteWritten(changes: Changes): void {
    if (changes.size === 0) return
    this.alsoWritten.save(this.alsoWritten.read().tree.with(changes), randomId())
    this.load()
  }
}

/** The dests that stay warm. One that a sync is using is never dropped, since that would stop its journal. */
export class Dests {
  /** The most recently used comes last. */
  private readonly warm = new Map<RelPath, { readonly dest: Dest; users: number }>()

  constructor(private readonly root: string) {}

  /** For reading only. */
  at(place: RelPath): Dest {
    return this.entryAt(place).dest
  }

  async use(place: RelPath, work: (dest: Dest) => Promise<void>): Promise<void> {
    const entry = this.entryAt(place)
    entry.users++
    try {
      await work(entry.dest)
    } finally {
      entry.users--
      const idle = [...this.warm].filter(([, { users }]) => users === 0)
      for (const [old, { dest }] of idle.slice(0, -MOST_IDLE_DESTS)) {
        dest.close()
        this.warm.delete(old)
      }
    }
  }

  private entryAt(place: RelPath): { readonly dest: Dest; users: number } {
    const { root, warm } = this
    const entry = warm.get(place) ?? { dest: new Dest(under(root, place), stateFolderOf(root, place)), users: 0 }
    warm.delete(place)
    warm.set(place, entry)
    return entry
  }
}
