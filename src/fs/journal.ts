import { type FSWatcher, statfsSync, watch } from "node:fs"
import { child, enclosing, type RelPath, TOP, under } from "../domain/path.ts"
import { codeOf } from "../domain/text.ts"
import { isAbsence, lstatIfPresent } from "./disk.ts"
import { EventQueue } from "./event-queue.ts"

/** Filesystems that only this kernel writes: ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs. */
const LOCAL_FILESYSTEMS: ReadonlySet<number> = new Set([
  0xef53, 0x58465342, 0x9123683e, 0x01021994, 0x794c7630, 0x2fc12fc1, 0xf2f52010, 0xca451a4e,
])
const MOST_DIRTY = 4096

/** Lost events are noticed by the way that libuv reads them (see `EventQueue`), and Bun's watcher is not libuv's. */
export const isJournalOn = (env: NodeJS.ProcessEnv = process.env): boolean =>
  process.platform === "linux" && process.versions.bun === undefined && env.BOXSYNC_JOURNAL !== "0"

/** For users whose tools make no write that raises no event. */
export const trustsEvents = (env: NodeJS.ProcessEnv): boolean => env.BOXSYNC_JOURNAL === "1"

/** Tells where to look for what changed below a folder. When in doubt it says: everywhere. */
export class Journal {
  /** Each is called when something may have changed. */
  readonly listeners = new Set<() => void>()
  private readonly watchers = new Map<RelPath, FSWatcher>()
  private dirty = new Set<RelPath>()
  /** Files with several hard links. A write through another link raises no event here. */
  private readonly linked = new Set<RelPath>()
  private hasLostEvents = true
  private isBroken = false
  private topId: string | undefined

  constructor(private readonly top: string) {
    EventQueue.onLoss.add(this.lose)
  }

  /** False once the kernel is out of watches, or the filesystem is not one that reports every change. */
  get isWorking(): boolean {
    return !this.isBroken
  }

  /** Whether anything has been heard since `changes` was last called. */
  get hasNews(): boolean {
    return !this.isBroken && (this.dirty.size > 0 || this.hasLostEvents)
  }

  /** Must come before the folder is read. Says whether the watch is new. */
  watch(folder: RelPath): boolean {
    if (this.isBroken || this.watchers.has(folder)) return false
    try {
      const queue = EventQueue.get()
      const path = under(this.top, folder)
      if (!LOCAL_FILESYSTEMS.has(statfsSync(path).type >>> 0)) throw new Error("not a local filesystem")
      const watcher = watch(path, { persistent: false }, (_, name) => {
        queue.count()
        // A name that is not UTF-8 cannot be looked up again.
        if (name === null || name.includes("\uFFFD")) this.lose()
        else this.note(child(folder, name))
      })
      this.watchers.set(folder, watcher.on("error", this.lose))
      return true
    } catch (cause) {
      // The watch on its parent tells when a folder that is gone or closed comes back.
      if (!isAbsence(cause) && codeOf(cause) !== "EACCES") this.close()
      return false
    }
  }

  /** Takes the path as changed. */
  note(path: RelPath): void {
    if (this.dirty.size < MOST_DIRTY) this.dirty.add(path)
    else this.hasLostEvents = true
    for (const listener of this.listeners) listener()
  }

  /** Has the file looked at every time. Says whether that is new. */
  alwaysCheck(path: RelPath): boolean {
    return this.linked.size < this.linked.add(path).size
  }

  /**
   * The paths that may have changed since the last call, none of them a watched folder. If it gives nothing, the
   * caller must scan everything, and watch each folder on the way.
   */
  async changes(): Promise<ReadonlySet<RelPath> | undefined> {
    if (this.watchers.size > 0) await this.barrier()
    const dirty = this.dirty
    this.dirty = new Set()
    const moved = new Set([...dirty].filter((path) => this.watchers.has(path)))
    if (this.hasTopChanged() || this.hasLostEvents || !this.watchers.has(TOP)) moved.add(TOP)
    this.hasLostEvents = false
    if (moved.size === 0) return this.linked.size === 0 ? dirty : new Set([...dirty, ...this.linked])
    // A watch follows its folder's inode, so after a move it would report under the wrong name.
    this.unwatch(moved)
    this.linked.clear()
    return undefined
  }

  close(): void {
    this.isBroken = true
    this.unwatch(new Set([TOP]))
    EventQueue.onLoss.delete(this.lose)
    this.lose()
  }

  private async barrier(): Promise<void> {
    try {
      await EventQueue.get().barrier()
    } catch {
      this.close()
    }
  }

  /** A folder above the top may have been moved or mounted over, which no watch here would report. */
  private hasTopChanged(): boolean {
    const stats = lstatIfPresent(this.top)
    const before = this.topId
    this.topId = `${stats?.dev} ${stats?.ino} ${stats?.birthtimeMs} ${stats?.mode}`
    return before !== this.topId
  }

  private unwatch(folders: ReadonlySet<RelPath>): void {
    for (const [folder, watcher] of this.watchers) {
      if (enclosing(folder, folders) === undefined) continue
      watcher.close()
      this.watchers.delete(folder)
      EventQueue.current()?.count()
    }
  }

  private readonly lose = (): void => {
    if (this.hasLostEvents) return
    this.hasLostEvents = true
    for (const listener of this.listeners) listener()
  }
}
