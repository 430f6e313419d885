import { type Dirent, readdirSync, type Stats } from "node:fs"
import { type Entry, sameEntry, UNREAD } from "../../domain/entry.ts"
import { child, foldersOf, parentOf, type RelPath, TOP, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { codeOf } from "../../domain/text.ts"
import { type Changes, Tree } from "../../domain/tree.ts"
import { ifPresent, lstatIfPresent } from "../../fs/disk.ts"
import { UnsteadyError } from "../../fs/hash.ts"
import type { HashCache } from "../../fs/hash-cache.ts"
import type { Journal } from "../../fs/journal.ts"
import { type SweepOptions, sweep } from "../../fs/sweep.ts"

/** Something that is no folder, and has not been read or cannot be. */
const SOMETHING: Entry = { mode: 0o644, hash: UNREAD, size: 0 }

/**
 * What dest holds, kept as its drift from the tree that was last sent. Only the folders of that tree are opened, and
 * those that a comparison asks for, so the size of `node_modules` or `target` costs nothing.
 */
export class DestScan {
  /** The entry, or its absence, wherever that is not as it was sent. */
  readonly drift = new Map<RelPath, Entry | undefined>()
  readonly open = new Set<RelPath>()
  /** Folders that lie in open ones and have not been opened. */
  readonly closed = new Set<RelPath>()
  private sent = Tree.empty
  private isWhole = false
  private restsOnEvents = false

  constructor(
    private readonly cache: HashCache,
    private readonly journal?: Journal,
  ) {}

  /** Brings the scan up to date, by events if it can. */
  async refresh(sent: Tree, slices: Slices): Promise<void> {
    const isWarm = this.isWhole && sent === this.sent
    this.isWhole = false
    this.sent = sent
    const dirty = await this.journal?.changes()
    this.restsOnEvents = isWarm && dirty !== undefined && (await this.lookAgain(dirty, slices))
    if (!this.restsOnEvents) await this.scanAll(slices)
    this.isWhole = true
  }

  /** Whether the events have missed a change to one of these files. If so, the next refresh sees it. */
  async hasMissed(tree: Tree, options: SweepOptions): Promise<boolean> {
    const missed = this.restsOnEvents ? await sweep(this.cache, tree, options) : []
    for (const path of missed) this.journal?.note(path)
    return missed.length > 0
  }

  /** Takes `wanted`, whose paths have all been reached, as the tree that was last sent. */
  rebase(wanted: Tree, changes: Changes): void {
    // A scan that is distrusted will be made afresh.
    if (!this.isWhole) return void this.drift.clear()
    for (const path of changes.keys()) if (!this.drift.has(path)) this.drift.set(path, this.sent.get(path))
    this.sent = wanted
    for (const path of changes.keys()) this.record(path, this.drift.get(path))
  }

  /** Has the next refresh scan everything. */
  distrust(): void {
    this.isWhole = false
  }

  isFolder(path: RelPath): boolean {
    return this.open.has(path) || this.closed.has(path)
  }

  /** The file or link at `path` as far as it is known. */
  held(path: RelPath): Entry | undefined {
    return this.drift.has(path) ? this.drift.get(path) : this.sent.get(path)
  }

  /** Opens the folders that lead to `path`, as far as they exist. */
  async reach(path: RelPath, slices: Slices): Promise<void> {
    if (this.open.has(parentOf(path))) return
    for (const folder of foldersOf(path)) if (this.closed.has(folder)) await this.enter(folder, slices)
  }

  /** The file or link at a path that has been reached, with its hash if it can be read. */
  async read(path: RelPath, slices: Slices): Promise<Entry | undefined> {
    if (this.held(path)?.hash === UNREAD) await this.look(path, lstatIfPresent(under(this.cache.folder, path)), slices)
    return this.held(path)
  }

  private async scanAll(slices: Slices): Promise<void> {
    for (const part of [this.drift, this.open, this.closed]) part.clear()
    const seen: Array<RelPath> = []
    if (lstatIfPresent(this.cache.folder)?.isDirectory()) await this.enter(TOP, slices, seen)
    if (seen.length === this.sent.size) return
    const found = new Set(seen)
    for (const path of this.sent.pathsWhere((_, path) => !found.has(path))) this.drift.set(path, undefined)
  }

  /** Says whether that was enough. */
  private async lookAgain(dirty: ReadonlySet<RelPath>, slices: Slices): Promise<boolean> {
    for (const path of dirty) {
      if (!this.open.has(parentOf(path))) continue
      if (this.open.has(path)) return false
      const stats = lstatIfPresent(under(this.cache.folder, path))
      this.closed.delete(path)
      // A new link to a file tells nothing of that file's other names.
      if (stats?.isFile() && stats.nlink > 1 && this.journal?.alwaysCheck(path)) return false
      if (stats?.isDirectory()) {
        this.record(path, undefined)
        if (this.sent.holdsFolder(path)) await this.enter(path, slices)
        else this.closed.add(path)
      } else if (this.sent.has(path)) await this.look(path, stats, slices)
      else this.record(path, stats && SOMETHING)
    }
    return true
  }

  private async enter(folder: RelPath, slices: Slices, seen?: Array<RelPath>): Promise<void> {
    const wasWhole = this.isWhole
    this.isWhole = false
    this.journal?.watch(folder)
    const absolute = under(this.cache.folder, folder)
    const children: Array<Dirent> = ifPresent(() => readdirSync(absolute, { withFileTypes: true })) ?? []
    this.closed.delete(folder)
    this.open.add(folder)
    for (const dirent of children) {
      const path = child(folder, dirent.name)
      if (dirent.isDirectory()) {
        if (this.sent.holdsFolder(path)) await this.enter(path, slices, seen)
        else this.closed.add(path)
      } else if (this.sent.has(path)) {
        seen?.push(path)
        const reading = this.look(path, lstatIfPresent(`${absolute}/${dirent.name}`), slices)
        if (reading !== undefined) await reading
      } else this.drift.set(path, SOMETHING)
      if (slices.isOver()) await slices.pause()
    }
    this.isWhole = wasWhole
  }

  /** Gives a promise only if the file must be read, since most need not be. */
  private look(path: RelPath, stats: Stats | undefined, slices: Slices): Promise<void> | undefined {
    if (stats === undefined || !(stats.isFile() || stats.isSymbolicLink()))
      return void this.record(path, stats && SOMETHING)
    if (stats.nlink > 1) this.journal?.alwaysCheck(path)
    const known = this.cache.peek(path, stats)
    if (known !== undefined) return void this.record(path, known)
    return this.cache.read(path, slices).then(
      (read) => this.record(path, read),
      (cause) => {
        // A file that cannot be read cannot be vouched for, so it differs.
        if (!(cause instanceof UnsteadyError || codeOf(cause) === "EACCES")) throw cause
        this.record(path, SOMETHING)
      },
    )
  }

  private record(path: RelPath, entry: Entry | undefined): void {
    if (sameEntry(entry, this.sent.get(path))) this.drift.delete(path)
    else this.drift.set(path, entry)
  }
}
