import type { Stats } from "node:fs"
import { type Entry, UNREAD, withExecutable } from "../../domain/entry.ts"
import { parentOf, type RelPath, TOP, under } from "../../domain/path.ts"
import type { Selection } from "../../domain/selection.ts"
import type { Slices } from "../../domain/slices.ts"
import { Tree } from "../../domain/tree.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import { realFolders } from "../../fs/disk-view.ts"
import { modeOf } from "../../fs/hash.ts"
import type { HashCache } from "../../fs/hash-cache.ts"
import type { Journal } from "../../fs/journal.ts"

/** The selected files as a scan found them. A scan reads none, so those that the cache does not know have no hash. */
export interface Scan {
  readonly selection: Selection
  readonly tree: Tree
  readonly unread: ReadonlyArray<RelPath>
  /** If it went by events, the only paths that it looked at. */
  readonly heard?: ReadonlySet<RelPath>
}

/** `entry` with the executable bit from git's index, where that decides. */
export const asSelected = (selection: Selection, path: RelPath, entry: Entry): Entry => {
  const isExecutable = selection.fromDisk.get(path)
  return isExecutable === undefined ? entry : withExecutable(entry, isExecutable)
}

/** The entry for something with these stats, if it is a file or a link. */
export const entryOf = (cache: HashCache, path: RelPath, stats: Stats | undefined): Entry | undefined =>
  stats === undefined || !(stats.isFile() || stats.isSymbolicLink())
    ? undefined
    : (cache.peek(path, stats) ?? { mode: modeOf(stats), hash: UNREAD, size: stats.size })

/** Stats every selected file. */
export const scanAll = async (
  selection: Selection,
  cache: HashCache,
  journal: Journal | undefined,
  slices: Slices,
): Promise<Scan> => {
  const { folder, fromDisk, fixed } = selection
  const isRealFolder = realFolders(folder)
  const entries = new Map<RelPath, Entry>()
  const unread: Array<RelPath> = []
  for (const [path, isExecutable] of fromDisk) {
    const parent = parentOf(path)
    const stats = parent === TOP || isRealFolder(parent) ? lstatIfPresent(under(folder, path)) : undefined
    const entry = entryOf(cache, path, stats)
    if (stats === undefined || entry === undefined) continue
    if (stats.nlink > 1) journal?.alwaysCheck(path)
    if (entry.hash === UNREAD) unread.push(path)
    entries.set(path, isExecutable === undefined ? entry : withExecutable(entry, isExecutable))
    if (slices.isOver()) await slices.pause()
  }
  return { selection, tree: fixed.size === 0 ? Tree.of(entries) : fixed.with(entries), unread }
}

/** Gives each file its hash. One that has gone since the scan is dropped. */
export const readUnread = async (scan: Scan, cache: HashCache, slices: Slices): Promise<Scan> => {
  const readings = new Map<RelPath, Entry | undefined>()
  for (const path of scan.unread) {
    const known = await cache.read(path, slices)
    readings.set(path, known && asSelected(scan.selection, path, known))
    if (slices.isOver()) await slices.pause()
  }
  return { ...scan, tree: scan.tree.with(readings), unread: [] }
}
