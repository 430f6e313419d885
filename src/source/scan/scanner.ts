import { closeSync, readdirSync, readSync } from "node:fs"
import * as Effect from "effect/Effect"
import { enterPhase } from "../../domain/caller.ts"
import type { Entry } from "../../domain/entry.ts"
import { type RelPath, under } from "../../domain/path.ts"
import type { ContentSource, LocalPlace, Selection } from "../../domain/selection.ts"
import type { Checkout, Snapshot, Snapshotting } from "../../domain/snapshot.ts"
import type { Tree } from "../../domain/tree.ts"
import { ifPresent } from "../../fs/disk.ts"
import { type HashedFile, openToRead } from "../../fs/hash.ts"
import type { HashCache } from "../../fs/hash-cache.ts"
import { Journal } from "../../fs/journal.ts"
import { inSlices, onDisk } from "../../fs/service.ts"
import { sweep } from "../../fs/sweep.ts"
import { decodeNames, spellOut } from "../../git/records.ts"
import { rescan, watchFolders } from "./rescan.ts"
import { readUnread, type Scan, scanAll } from "./scan.ts"

export interface ScannerOptions {
  readonly place: LocalPlace
  /** Whether nothing comes from the disk, so that there is nothing to watch. */
  readonly isCommitAlone: boolean
  readonly isLongLived: boolean
  readonly mayWatch: boolean
  /** Loading it takes time, so it is asked for only once a file must be looked up. */
  readonly cache: () => HashCache
}

const hasShebang = (source: ContentSource): boolean => {
  if (typeof source !== "string") return source.toString("latin1", 0, 2) === "#!"
  const start = Buffer.alloc(2)
  const fd = ifPresent(() => openToRead(source))
  if (fd === undefined) return false
  try {
    return hasShebang(start.subarray(0, readSync(fd, start)))
  } finally {
    closeSync(fd)
  }
}

const skippedNames = ({ selection, tree }: Scan): Array<string> =>
  readdirSync(selection.folder, "buffer")
    .map((name) => decodeNames(name) as RelPath)
    .filter((name) => name !== ".git" && !tree.has(name) && !tree.holdsFolder(name))
    .map(spellOut)
    .sort()

/** Takes snapshots of one choice of files. In a long-lived process its scan stays warm from one to the next. */
export class Scanner {
  private readonly journal: Journal | undefined
  private readonly turns = Effect.unsafeMakeSemaphore(1)
  /** The last scan, if a later one may build on it. */
  private last: Scan | undefined

  constructor(private readonly options: ScannerOptions) {
    const { place, isCommitAlone, mayWatch } = options
    if (place.file === undefined && !isCommitAlone && mayWatch) this.journal = new Journal(place.folder)
  }

  checkout(select: Snapshotting<Selection>): Checkout {
    const { journal } = this
    const take = (isFull: boolean): Snapshotting =>
      Effect.map(this.turns.withPermits(1)(this.scan(select, isFull)), (scan) => this.snapshotOf(scan))
    return {
      snapshot: take(false),
      fullSnapshot: take(true),
      isWatched: () => journal?.isWorking ?? false,
      hasNews: () => journal?.hasNews ?? false,
      nextEvent: Effect.async((resume) => {
        const stop = (): void => void journal?.listeners.delete(onEvent)
        const onEvent = (): void => resume(Effect.sync(stop))
        journal?.listeners.add(onEvent)
        return Effect.sync(stop)
      }),
    }
  }

  close(): void {
    this.journal?.close()
  }

  /** Looks only at what has changed since the last time, if that is enough. */
  private scan(select: Snapshotting<Selection>, isFull: boolean): Snapshotting<Scan> {
    return Effect.gen(this, function* () {
      const { last, journal, options } = this
      // Events that have been taken are lost if this scan does not end well.
      this.last = undefined
      const dirty = journal && (yield* inSlices(() => journal.changes()))
      if (isFull || last === undefined) return yield* this.scanAfresh(select)
      if (options.isCommitAlone && last.selection.isCurrent()) this.last = last
      else if (journal && dirty && (yield* last.selection.catchUp))
        this.last = yield* rescan(last, dirty, options.cache(), journal)
      return this.last ?? (yield* this.scanAfresh(select))
    })
  }

  private scanAfresh(select: Snapshotting<Selection>): Snapshotting<Scan> {
    return Effect.gen(this, function* () {
      const { journal, options } = this
      const selectedAt = Date.now()
      const selection = yield* select
      yield* enterPhase("hashing")
      const isGapless = journal === undefined || (yield* watchFolders(selection, journal, selectedAt))
      const scan: Scan =
        selection.fromDisk.size === 0
          ? { selection, tree: selection.fixed, unread: [] }
          : yield* inSlices((slices) => scanAll(selection, options.cache(), journal, slices))
      if (isGapless && options.isLongLived) this.last = scan
      return scan
    })
  }

  /** Keeps what was learned by reading a scan's files. Whatever has changed since is still in the journal. */
  private adopt(scan: Scan, read: Scan): Snapshot<HashedFile> {
    if (this.last === scan) this.last = read
    const cache = this.options.cache()
    if (read.selection.mode === "worktree" || read.selection.mode === "folder") cache.trim(read.tree)
    cache.save()
    return this.snapshotOf(read)
  }

  /** The boxes of a group share one snapshot, and so one sweep. It is short, and goes on if one of them leaves. */
  private sweep(tree: Tree, skips: (path: RelPath) => boolean): Snapshot["hasMissed"] {
    let sweeping: Promise<boolean> | undefined
    const findMissed = async (): Promise<boolean> => {
      const missed = await sweep(this.options.cache(), tree, { skips })
      for (const path of missed) this.journal?.note(path)
      return missed.length > 0
    }
    return inSlices(() => (sweeping ??= findMissed()))
  }

  private snapshotOf(scan: Scan): Snapshot<HashedFile> {
    const { selection, tree, unread, heard } = scan
    const { place, cache } = this.options
    const isFixed = (path: RelPath): boolean => selection.fixed.has(path) && !selection.fromDisk.has(path)
    // One file may go under another name.
    const localName = (path: RelPath): RelPath => place.file ?? path
    const open: Snapshot["open"] = (paths) =>
      Effect.map(
        selection.open(paths.filter(isFixed)),
        (readFixed) => (path) => (isFixed(path) ? readFixed(path) : under(selection.folder, localName(path))),
      )
    const snapshot: Snapshot<HashedFile> = {
      selection,
      tree,
      isHashed: unread.length === 0,
      hashed:
        unread.length === 0
          ? Effect.sync(() => snapshot)
          : Effect.map(
              inSlices((slices) => readUnread(scan, cache(), slices)),
              (read) => this.adopt(scan, read),
            ),
      hasMissed: heard ? this.sweep(tree, (path) => heard.has(path) || isFixed(path)) : Effect.succeed(false),
      open,
      amended: (readings) => {
        const entries = new Map<RelPath, Entry>()
        for (const [sentAs, known] of readings) {
          const path = localName(sentAs)
          if (isFixed(path)) throw new Error(`The local content of ${path} does not match its id.`)
          const { mode } = tree.get(path) as Entry
          cache().learn(path, known)
          entries.set(path, known.mode === mode ? known : { ...known, mode })
        }
        return this.adopt(scan, { ...scan, tree: tree.with(entries), unread: [] })
      },
      scriptsAmong: (paths) =>
        Effect.flatMap(open(paths), (sourceOf) =>
          inSlices(async () => {
            const scripts: Array<RelPath> = []
            for (const path of paths) if (hasShebang(await sourceOf(path))) scripts.push(path)
            return scripts
          }),
        ).pipe(Effect.scoped),
      skipped: onDisk(() => (selection.mode === "file" ? [] : skippedNames(scan))),
    }
    return snapshot
  }
}
