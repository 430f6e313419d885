import { existsSync, type Stats } from "node:fs"
import { type Entry, sameContent } from "../../domain/entry.ts"
import { child, enclosing, foldersOf, type RelPath, relativeTo, TOP, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import type { Tree } from "../../domain/tree.ts"
import type { FileStamp } from "../../fs/disk.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import type { Message } from "../../wire/fields.ts"
import type { Open, Overwritten } from "../../wire/sync-messages.ts"
import type { Agent } from "../context.ts"
import { KeptCopies, summaryOf } from "../kept.ts"
import { stateFolderOf } from "../status.ts"
import type { Dest } from "./dest.ts"

/** What is wanted where. */
export interface SyncOfTree {
  readonly agent: Agent
  readonly open: Message<typeof Open>
  /** dest's real place. */
  readonly place: RelPath
  readonly dest: Dest
  readonly wanted: Tree
}

/** Decides which of the files that one sync replaces or deletes are kept: all that no sync wrote as they are. */
export class OverwrittenFiles {
  private readonly copies: KeptCopies
  /** Files that go without a copy, as they were when that was decided. */
  private readonly expendable = new Map<RelPath, FileStamp>()
  /** A sync of one file, or of a folder in or around dest, has a record of its own. */
  private readonly otherRecords = new Map<RelPath, Dest | undefined>()

  constructor(private readonly sync: SyncOfTree) {
    this.copies = new KeptCopies(sync.agent.root, sync.dest, sync.open.syncId)
  }

  /** Looks at the paths that are to go, before dest changes. It refuses if too much would be lost, unless `force`. */
  async prepare(paths: ReadonlyArray<RelPath>, force: boolean, slices: Slices): Promise<void> {
    const { dest } = this.sync
    const atRisk = await this.atRiskAmong(paths, slices)
    for (const path of this.copies.tooLargeAmong(atRisk, force)) {
      const stats = lstatIfPresent(under(dest.folder, path))
      if (stats !== undefined) this.expendable.set(path, stats)
    }
    this.copies.noteAncestors(new Map(atRisk.map((path) => [path, dest.lastWritten(path)])))
  }

  /** Comes just before `old` goes, so that it also saves what was written since `prepare`. */
  keep(path: RelPath, old: Stats, isRewritten: boolean): void {
    const seen = this.expendable.get(path)
    // Not by ctime, which replacing another link to the file changes.
    const isAsSeen = seen?.ino === old.ino && seen.mtimeMs === old.mtimeMs && seen.size === old.size
    if (!isAsSeen && !this.isScratch) this.copies.keep(path, old, isRewritten)
  }

  /** What a real sync would keep of these paths. */
  async foretell(paths: ReadonlyArray<RelPath>, slices: Slices): Promise<Array<Overwritten>> {
    const atRisk = await this.atRiskAmong(paths, slices)
    return atRisk.length === 0 ? [] : [summaryOf(atRisk, true)]
  }

  untold(): Array<Overwritten> {
    return this.copies.untold((path, ancestors) => this.isUnchangedHere(path, ancestors))
  }

  tidy(): void {
    this.copies.tidy()
  }

  /** Only boxsync's own commands work in a scratch tree. */
  private get isScratch(): boolean {
    return this.sync.open.scratch !== undefined
  }

  /** The paths whose content would be lost. Their folders must be real ones. */
  private async atRiskAmong(paths: ReadonlyArray<RelPath>, slices: Slices): Promise<Array<RelPath>> {
    const { dest } = this.sync
    const atRisk: Array<RelPath> = []
    for (const path of this.isScratch ? [] : paths) {
      const stats = lstatIfPresent(under(dest.folder, path))
      if (!(stats?.isFile() || stats?.isSymbolicLink())) continue
      const alike = this.syncedVersionsOf(path).filter(({ size }) => size === stats.size)
      const held = alike.length === 0 ? undefined : await dest.current(path, slices)
      if (held !== undefined && alike.some((entry) => sameContent(entry, held))) this.expendable.set(path, held)
      else atRisk.push(path)
      if (slices.isOver()) await slices.pause()
    }
    return atRisk
  }

  /** What this sync or any other has brought to a path. */
  private syncedVersionsOf(path: RelPath): Array<Entry> {
    const { dest, place, wanted } = this.sync
    const onBox = child(place, path)
    const byOthers = [TOP, ...foldersOf(onBox)].flatMap(
      (folder) => this.otherRecordAt(folder)?.writtenVersions(relativeTo(folder, onBox)) ?? [],
    )
    return [wanted.get(path) ?? [], dest.writtenVersions(path), byOthers].flat()
  }

  private otherRecordAt(folder: RelPath): Dest | undefined {
    const { agent, place } = this.sync
    if (folder !== place && !this.otherRecords.has(folder)) {
      const other = existsSync(stateFolderOf(agent.root, folder)) ? agent.dests.at(folder) : undefined
      other?.load()
      this.otherRecords.set(folder, other)
    }
    return this.otherRecords.get(folder)
  }

  /** Whether the checkout has at this path what the box's file was an edit of, or room for a file that the box made. */
  private isUnchangedHere(path: RelPath, ancestors: Tree): boolean {
    const { open, wanted } = this.sync
    const ancestor = ancestors.get(path)
    const entry = wanted.get(path)
    if (open.baselineOf !== undefined) return false
    if (ancestor === undefined) return enclosing(path, wanted) === undefined && !wanted.holdsFolder(path)
    return entry !== undefined && sameContent(ancestor, entry)
  }
}
