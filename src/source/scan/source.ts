import * as Effect from "effect/Effect"
import type { Caller } from "../../domain/caller.ts"
import type { FsError, InvalidRequestError } from "../../domain/errors.ts"
import type { LocalPlace, RevisionField, SelectError } from "../../domain/selection.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import { Tree } from "../../domain/tree.ts"
import type { Terms } from "../../domain/voice.ts"
import { keyOf } from "../../fs/disk.ts"
import { HashCache } from "../../fs/hash-cache.ts"
import { isJournalOn, Journal } from "../../fs/journal.ts"
import { type Fs, type FsService, inSlices } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"
import { rescan, watchFolders } from "./rescan.ts"
import { readUnread, type Scan, scanAll } from "./scan.ts"

/** The fields that decide what is selected, and whether it may be. */
const CHOOSING: ReadonlyArray<keyof SyncRequest> = [
  "commit",
  "alsoPaths",
  "includeIgnored",
  "exclude",
  "submodules",
  "prune",
  "baseline",
  "baselineCopy",
]

export type Scanning<A = Scan> = Effect.Effect<A, InvalidRequestError | SelectError, Caller | Git | Fs>

/** One choice of files in one local folder. In a long-lived process its scan stays warm from one sync to the next. */
export class LocalSource {
  static of(fs: FsService, place: LocalPlace, request: SyncRequest, field: RevisionField = "commit"): LocalSource {
    const key = JSON.stringify(["source", place, field, CHOOSING.map((name) => request[name])])
    const make = (): LocalSource => new LocalSource(fs, place, { ...request, localPath: place.given }, field)
    return fs.kept.keep(key, make, (source) => source.journal?.close())
  }

  readonly journal: Journal | undefined
  /** Whether nothing comes from the disk, so that there is nothing to watch. */
  private readonly isCommitAlone: boolean
  private readonly turns = Effect.unsafeMakeSemaphore(1)
  /** The last scan, if a later one may build on it. */
  private last: Scan | undefined
  private hashCache: HashCache | undefined

  private constructor(
    private readonly fs: FsService,
    private readonly place: LocalPlace,
    private readonly request: SyncRequest,
    private readonly field: RevisionField,
  ) {
    this.isCommitAlone = request.commit !== undefined && !request.alsoPaths?.length
    if (place.file === undefined && !this.isCommitAlone && fs.isLongLived && isJournalOn(process.env))
      this.journal = new Journal(place.folder, (slices, report) =>
        this.cache.audit(this.last?.tree ?? Tree.empty, slices, report),
      )
  }

  get cache(): HashCache {
    const { folder } = this.place
    const load = (): HashCache => new HashCache(folder, `${this.fs.home.cache}/hashes/${keyOf(folder)}`)
    this.hashCache ??= this.fs.kept.keep(`hashes ${folder}`, load)
    return this.hashCache
  }

  /** Selects and scans, or looks only at what has changed since the last time. */
  scan(_terms: Terms, onSelected?: () => void): Scanning {
    return Effect.gen(this, function* () {
      const { last, journal } = this
      // Events that have been taken are lost if this scan does not end well.
      this.last = undefined
      const dirty = journal && (yield* inSlices(() => journal.changes()))
      if (last?.selection.isCurrent()) {
        if (this.isCommitAlone) this.last = last
        else if (journal && dirty) this.last = yield* rescan(last, dirty, this.cache, journal)
      }
      return this.last ?? (yield* this.scanAfresh(onSelected))
    }).pipe(this.turns.withPermits(1))
  }

  /** Gives every file of a scan its hash. */
  read(scan: Scan): Effect.Effect<Scan, FsError> {
    if (scan.unread.length === 0) return Effect.succeed(scan)
    return inSlices((slices) => readUnread(scan, this.cache, slices)).pipe(Effect.tap((read) => this.adopt(scan, read)))
  }

  /** Keeps what has been learned by reading a scan's files. Whatever has changed since is still in the journal. */
  adopt(scan: Scan, read: Scan): void {
    if (this.last === scan) this.last = read
    if (read.selection.fromDisk.size === 0) return
    if (read.selection.mode === "worktree" || read.selection.mode === "folder") this.cache.trim(read.tree)
    this.cache.save()
  }

  private scanAfresh(onSelected?: () => void): Scanning {
    return Effect.gen(this, function* () {
      const selectedAt = Date.now()
      const selection = yield* (yield* Git).select(this.request, this.field)
      onSelected?.()
      const isGapless = this.journal === undefined || (yield* watchFolders(selection, this.journal, selectedAt))
      const scan: Scan =
        selection.fromDisk.size === 0
          ? { selection, tree: selection.fixed, unread: [] }
          : yield* inSlices((slices) => scanAll(selection, this.cache, this.journal, slices))
      if (isGapless && this.fs.isLongLived) this.last = scan
      return scan
    })
  }
}
