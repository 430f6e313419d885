// How some paths of a folder looked at one moment, and what has happened to them since.
import { lstatSync, readdirSync, readFileSync, type Stats } from "node:fs"
import { setTimeout } from "node:timers/promises"
import { child, enclosing, parentOf, type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { lstatIfPresent, quietly, writeWhole } from "../../fs/disk.ts"
import { isRacyAt } from "../../fs/hash.ts"

/** Three lists of one length. No write can leave a ctime as it was, whichever link it goes through. */
export interface Inventory {
  readonly version: 1
  /** A folder comes before what it holds. */
  readonly paths: Array<RelPath>
  readonly ctimes: Array<number>
  /** `FOLDER` for a folder, which may be made anew without harm. */
  readonly inodes: Array<number>
}

const FOLDER = -1

/** A clock that is behind the disk's must not hold a call up. */
const LONGEST_WAIT_MS = 2000

export interface Survey {
  /** Absolute. */
  readonly folder: string
  /** Where to look. Some may not exist. */
  readonly tops: ReadonlyArray<RelPath>
  /** What does not count, with all that it holds. */
  readonly skips: (path: RelPath) => boolean
  readonly slices: Slices
}

const inodeOf = (stats: Stats): number => (stats.isDirectory() ? FOLDER : stats.ino)

export const listPaths = async (
  { folder, tops, skips, slices }: Survey,
  visit?: (file: string, stats: Stats) => unknown,
): Promise<Inventory> => {
  const inventory: Inventory = { version: 1, paths: [], ctimes: [], inodes: [] }
  const waiting = [...tops]
  for (const path of waiting) {
    const stats = lstatIfPresent(under(folder, path))
    if (stats === undefined) continue
    visit?.(under(folder, path), stats)
    const inside = stats.isDirectory() ? readdirSync(under(folder, path)).map((name) => child(path, name)) : []
    const counted = inside.filter((inner) => !skips(inner))
    for (const inner of counted) waiting.push(inner)
    inventory.paths.push(path)
    // A folder of which a part is left out must be listed again at each look.
    inventory.ctimes.push(counted.length < inside.length ? 0 : stats.ctimeMs)
    inventory.inodes.push(inodeOf(stats))
    if (slices.isOver()) await slices.pause()
  }
  return inventory
}

/** It returns once the disk's clock has moved on, so that the next write to any of the paths will show. */
export const takeInventory: typeof listPaths = async (survey, visit) => {
  const inventory = await listPaths(survey, visit)
  const newest = inventory.ctimes.reduce((a, b) => Math.max(a, b), 0)
  const deadline = performance.now() + LONGEST_WAIT_MS
  while (isRacyAt(newest, Date.now()) && performance.now() < deadline) await setTimeout(5)
  return inventory
}

export const saveInventory = (file: string, inventory: Inventory): void => writeWhole(file, JSON.stringify(inventory))

/** Nothing if it is lost or damaged. */
export const readInventory = (file: string): Inventory | undefined =>
  quietly(() => {
    const stored = JSON.parse(readFileSync(file, "utf8")) as Inventory
    const { version, paths, ctimes, inodes } = stored
    return version === 1 && paths.length === ctimes.length && paths.length === inodes.length ? stored : undefined
  })

/** Each file and link, with a text that is the same for as long as it is. */
export const stampsIn = ({ paths, ctimes, inodes }: Inventory): Array<[RelPath, string]> =>
  paths.flatMap((path, at) => (inodes[at] === FOLDER ? [] : [[path, `${inodes[at]} ${ctimes[at]}`]]))

export const outermost = (paths: Iterable<RelPath>): Array<RelPath> => {
  const all = new Set(paths)
  return [...all].filter((path) => enclosing(parentOf(path), all) === undefined)
}

/** In neither list does one path lie in another. */
export interface Drift {
  /** Written to, replaced or gone. */
  readonly altered: ReadonlyArray<RelPath>
  readonly added: ReadonlyArray<RelPath>
}

export const hasDrifted = ({ altered, added }: Drift): boolean => altered.length + added.length > 0

const NO_THROW = { throwIfNoEntry: false } as const

/** It takes one `lstat` for each path, and lists only the folders that have changed. */
export const driftFrom = async (inventory: Inventory, { folder, tops, skips, slices }: Survey): Promise<Drift> => {
  const { paths, ctimes, inodes } = inventory
  const altered = new Set<RelPath>()
  const listed = tops.filter((path) => lstatIfPresent(under(folder, path)) !== undefined)
  for (let at = 0; at < paths.length; at++) {
    const path = paths[at] as RelPath
    if (altered.size > 0 && enclosing(path, altered) !== undefined) continue
    const stats = lstatSync(`${folder}/${path}`, NO_THROW)
    if (stats === undefined || inodeOf(stats) !== inodes[at]) altered.add(path)
    else if (stats.ctimeMs !== ctimes[at]) {
      if (!stats.isDirectory()) altered.add(path)
      else for (const name of readdirSync(under(folder, path))) listed.push(child(path, name))
    }
    if (at % 64 === 0 && slices.isOver()) await slices.pause()
  }
  const added = new Set(listed)
  for (const path of paths) added.delete(path)
  return {
    altered: [...altered].filter((path) => enclosing(path, { has: skips }) === undefined),
    added: [...added].filter((path) => !skips(path)),
  }
}
