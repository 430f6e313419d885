import { opendirSync } from "node:fs"
import { uptime } from "node:os"
import { CLOSED_FOLDER, type Entry, FOLDER, sameContent, sameEntry } from "../../domain/entry.ts"
import { parentOf, type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { type Changes, Tree } from "../../domain/tree.ts"
import {
  ifPresent,
  lstatIfPresent,
  machineId,
  quietly,
  randomId,
  readTextIfPresent,
  removeAll,
  writeWhole,
} from "../../fs/disk.ts"
import { realFolders } from "../../fs/disk-view.ts"
import type { HashedFile } from "../../fs/hash.ts"
import { HashCache } from "../../fs/hash-cache.ts"
import { isJournalOn, Journal } from "../../fs/journal.ts"
import { NO_ID, StoredTree } from "../../fs/table-file.ts"
import { stateFolderOf } from "../status.ts"
import { DestScan } from "./dest-scan.ts"
import { Signatures } from "./signatures.ts"

const MOST_IDLE_DESTS = 16

/** Stands in `alsoWritten` for a file of the last whole tree that has since been deleted on both sides. */
const NO_FILE: Entry = CLOSED_FOLDER

/** Tells whether a file or link lies at a path. One in a folder that cannot be searched counts, so that it does not fail the sync. */
const filesIn = (folder: string): ((path: RelPath) => boolean) => {
  const isRealFolder = realFolders(folder)
  const isFile = (path: RelPath): boolean =>
    isRealFolder(parentOf(path)) && lstatIfPresent(under(folder, path))?.isDirectory() === false
  return (path) => quietly(() => isFile(path)) ?? true
}

/** Files are not flushed, so after a loss of power one can have its times and not its content. */
const forgetHashesIfRestarted = (stateFolder: string): void => {
  const file = `${stateFolder}/boot`
  const notedAt = lstatIfPresent(file)?.mtimeMs ?? 0
  // Outside Linux, the machine's id outlasts a restart.
  const isSameBoot =
    quietly(() => readTextIfPresent(file)) === machineId() && Date.now() - notedAt < (uptime() + 1) * 1000
  if (isSameBoot || lstatIfPresent(stateFolder) === undefined) return
  removeAll(`${stateFolder}/hashes`)
  quietly(() => writeWhole(file, machineId()))
}

/** A dest, and what the box remembers of it. Only the holder of its lock may change that. */
export class Dest {
  /** The whole tree that was last sent, which the client remembers too. */
  readonly sent: StoredTree
  readonly signatures: Signatures = new Signatures()
  /** What else syncs have written: files that are stale now, those of partial syncs, and those that a pull took home. */
  private readonly alsoWritten: StoredTree
  /** New files of a burst that has begun. Until it ends, nothing tells which of them have landed. */
  private readonly arriving: StoredTree
  private hashCache: HashCache | undefined
  private journal: Journal | undefined
  private warmScan: DestScan | undefined
  /** The stored trees as of `load`. */
  private loaded = { sent: Tree.empty, alsoWritten: Tree.empty, arriving: Tree.empty }

  constructor(
    readonly folder: string,
    readonly stateFolder: string,
  ) {
    this.sent = new StoredTree(`${stateFolder}/sent`)
    this.alsoWritten = new StoredTree(`${stateFolder}/also-written`)
    this.arriving = new StoredTree(`${stateFolder}/arriving`)
  }

  get cache(): HashCache {
    if (this.hashCache === undefined) forgetHashesIfRestarted(this.stateFolder)
    this.hashCache ??= new HashCache(this.folder, `${this.stateFolder}/hashes`)
    return this.hashCache
  }

  close(): void {
    this.journal?.close()
  }

  /** Catches up with what other agents have stored. */
  load(): void {
    const { sent, alsoWritten, arriving } = this
    this.loaded = { sent: sent.read().tree, alsoWritten: alsoWritten.read().tree, arriving: arriving.read().tree }
  }

  /** The name of the whole tree that was last sent, if one is known. */
  treeId(): string | undefined {
    const { id } = this.sent.read()
    return id === NO_ID ? undefined : id
  }

  isEmpty(): boolean {
    const listing = ifPresent(() => opendirSync(this.folder, { bufferSize: 1 }))
    const first = listing?.readSync()
    listing?.closeSync()
    return !first
  }

  /** The scan that stays warm from one sync to the next. */
  wholeScan(useJournal: boolean): DestScan {
    if (!useJournal || !isJournalOn()) return new DestScan(this.cache)
    this.journal ??= new Journal(this.folder)
    this.warmScan ??= new DestScan(this.cache, this.journal)
    return this.warmScan
  }

  /** The file that a sync last wrote at `path`, or a pull took home from there: the ancestor of both sides' versions. */
  lastWritten(path: RelPath): Entry | undefined {
    const entry = this.loaded.alsoWritten.get(path) ?? this.loaded.sent.get(path)
    return entry?.mode === FOLDER ? undefined : entry
  }

  /** The paths of which more is known than the last whole tree tells. */
  writtenBesides(): Array<RelPath> {
    return this.loaded.alsoWritten.pathsWhere(() => true)
  }

  /** Whether a sync wrote a file at `path`, or below it. */
  holdsWritten(path: RelPath): boolean {
    return Object.values(this.loaded).some((tree) => tree.has(path) || tree.holdsFolder(path))
  }

  /** What syncs have put at `path`, as far as it may still be there. */
  writtenVersions(path: RelPath): Array<Entry> {
    return [this.lastWritten(path) ?? [], this.loaded.arriving.get(path) ?? []].flat()
  }

  /** The file or link at `path` as it is now. Its folders must be known not to be links. */
  async current(path: RelPath, slices: Slices): Promise<HashedFile | undefined> {
    const stats = lstatIfPresent(under(this.folder, path))
    if (stats === undefined || !(stats.isFile() || stats.isSymbolicLink())) return undefined
    return this.cache.peek(path, stats) ?? this.cache.read(path, slices).catch(() => undefined)
  }

  /** Whether a sync wrote the file at `path`, and its content has not changed since. */
  async isOurs(path: RelPath, slices: Slices): Promise<boolean> {
    const written = this.writtenVersions(path)
    const current = written.length > 0 ? await this.current(path, slices) : undefined
    return current !== undefined && written.some((entry) => sameContent(entry, current))
  }

  /** Notes files that are about to be written for the first time, so that they are known even after a crash. */
  willWrite(files: ReadonlyMap<RelPath, Entry>): void {
    const fresh = new Map<RelPath, Entry>()
    files.forEach((entry, path) => void (this.lastWritten(path) ?? fresh.set(path, entry)))
    this.note(this.arriving, fresh)
  }

  /** Records that both sides hold these files, or lack them, after a pull or a sync of some paths. */
  didAgreeOn(files: Changes): void {
    const notes = new Map<RelPath, Entry | undefined>()
    for (const [path, entry] of files)
      if (!sameEntry(entry, this.lastWritten(path)))
        notes.set(path, entry ?? (this.loaded.sent.has(path) ? NO_FILE : undefined))
    this.note(this.alsoWritten, notes)
    this.forgetArriving((path) => files.has(path))
  }

  /** Records a sync of the whole tree. `changes` leads to it from the tree that was last sent. */
  didSyncWhole(wanted: Tree, id: string, changes: Changes): void {
    const notes = new Map<RelPath, Entry | undefined>()
    const hasFile = filesIn(this.folder)
    const isLeft = (path: RelPath): boolean => !wanted.has(path) && hasFile(path)
    for (const [path, entry] of changes)
      if (entry === undefined && isLeft(path)) notes.set(path, this.lastWritten(path))
    this.loaded.alsoWritten.forEach((_, path) => void (isLeft(path) || notes.set(path, undefined)))
    this.note(this.alsoWritten, notes)
    this.sent.save(wanted, id)
    this.load()
    this.forgetArriving((path) => !isLeft(path))
  }

  private forgetArriving(isSettled: (path: RelPath) => boolean): void {
    const { arriving } = this.loaded
    const left = new Map<RelPath, Entry>()
    arriving.forEach((entry, path) => void (isSettled(path) || left.set(path, entry)))
    if (left.size === arriving.size) return
    this.arriving.save(Tree.of(left), randomId())
    this.load()
  }

  private note(stored: StoredTree, changes: Changes): void {
    if (changes.size === 0) return
    stored.save(stored.read().tree.with(changes), randomId())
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
