import { type Entry, sameContent, sameEntry } from "../../domain/entry.ts"
import { type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import type { Changes, Tree } from "../../domain/tree.ts"
import { lstatIfPresent, randomId } from "../../fs/disk.ts"
import type { Known } from "../../fs/hash.ts"
import { HashCache } from "../../fs/hash-cache.ts"
import { isJournalOn, Journal } from "../../fs/journal.ts"
import { StoredTree } from "../../fs/stored-tree.ts"
import type { Agent } from "../context.ts"
import { stateFolderOf } from "../status.ts"
import { DestScan } from "./dest-scan.ts"

/** A folder that cannot be searched must not fail the sync that merely takes stock of it. */
const existsQuietly = (path: string): boolean => {
  try {
    return lstatIfPresent(path) !== undefined
  } catch {
    return true
  }
}

/** A dest, and what the box remembers of it. Only the holder of its lock may change that. */
export class Dest {
  static of(agent: Agent, place: RelPath): Dest {
    const make = (): Dest => new Dest(under(agent.root, place), stateFolderOf(agent.root, place))
    return agent.kept.keep(`dest ${place}`, make, (dest) => dest.journal?.close())
  }

  /** The whole tree that was last sent, which the client remembers too. */
  readonly sent: StoredTree
  /** What else syncs have written: files that are stale now, and those of partial or unfinished syncs. */
  private readonly alsoWritten: StoredTree
  private hashCache: HashCache | undefined
  private journal: Journal | undefined
  private warmScan: DestScan | undefined
  /** The two trees as of `load`. */
  private written: ReadonlyArray<Tree> = []

  private constructor(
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
  async current(path: RelPath, slices: Slices): Promise<Known | undefined> {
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
