// The look at every file that finds the writes which raise no event, as through `mmap` or a hard link.
import { closeSync, fdatasyncSync, lstatSync, type Stats } from "node:fs"
import { FOLDER, sameEntry, UNREAD } from "../domain/entry.ts"
import { type RelPath, under } from "../domain/path.ts"
import { Slices } from "../domain/slices.ts"
import type { Tree } from "../domain/tree.ts"
import { quietly } from "./disk.ts"
import { openToRead } from "./hash.ts"
import type { HashCache } from "./hash-cache.ts"

/** A sweep runs beside a sync, each of whose messages waits for the slice that is under way. */
const SLICE_MS = 2
const FILES_PER_LOOK_AT_CLOCK = 64

/**
 * The stats with which each path of a tree's base was last found right. They lie in one array, in the order of the
 * sweep, since fetching each from the hash cache would add half to the time.
 */
class Stamps {
  private readonly numbers: Float64Array

  constructor(count: number) {
    this.numbers = new Float64Array(4 * count).fill(Number.NaN)
  }

  has(index: number, { ino, size, mtimeMs, ctimeMs }: Stats): boolean {
    const { numbers } = this
    const at = 4 * index
    return numbers[at] === ctimeMs && numbers[at + 1] === mtimeMs && numbers[at + 2] === size && numbers[at + 3] === ino
  }

  set(index: number, { ino, size, mtimeMs, ctimeMs }: Stats): void {
    this.numbers.set([ctimeMs, mtimeMs, size, ino], 4 * index)
  }
}

const stampsByBase = new WeakMap<ReadonlyArray<RelPath>, Stamps>()

const statsOf = (file: string): Stats | undefined => {
  try {
    return lstatSync(file)
  } catch {
    return undefined
  }
}

/** Through a mapping, only a write to a page that has been saved changes the file's times. After this the next one does. */
const flush = (file: string): void => {
  const fd = openToRead(file)
  try {
    fdatasyncSync(fd)
  } finally {
    closeSync(fd)
  }
}

export interface SweepOptions {
  /** The files that this sync looks at anyway, or that are not from this disk. */
  readonly skips: (path: RelPath) => boolean
  readonly signal?: AbortSignal
  readonly onPause?: () => void
}

/** Stats each file of `tree`, and gives those that are no longer as the tree has them. */
export const sweep = async (
  cache: HashCache,
  tree: Tree,
  { skips, signal, onPause }: SweepOptions,
): Promise<Array<RelPath>> => {
  const slices = new Slices(signal, onPause, SLICE_MS)
  const { shared, edits } = tree.layout()
  const stamps = stampsByBase.get(shared) ?? new Stamps(shared.length)
  stampsByBase.set(shared, stamps)
  const isVouchedFor = (path: RelPath, stats: Stats | undefined): stats is Stats => {
    const known = stats && cache.peek(path, stats)
    return known !== undefined && known.hash === tree.get(path)?.hash
  }

  const doubtful = [...edits.keys()].filter((path) => !isVouchedFor(path, statsOf(under(cache.folder, path))))
  for (let index = 0; index < shared.length; index++) {
    if (index % FILES_PER_LOOK_AT_CLOCK === 0 && slices.isOver()) await slices.pause()
    const path = shared[index] as RelPath
    const stats = statsOf(under(cache.folder, path))
    if ((stats !== undefined && stamps.has(index, stats)) || edits.has(path)) continue
    if (isVouchedFor(path, stats)) stamps.set(index, stats)
    else doubtful.push(path)
  }

  const differing: Array<RelPath> = []
  for (const path of doubtful) {
    if (slices.isOver()) await slices.pause()
    const entry = tree.get(path)
    if (entry === undefined || entry.hash === UNREAD || entry.mode === FOLDER || skips(path)) continue
    if (sameEntry(await cache.read(path, slices).catch(() => undefined), entry)) continue
    differing.push(path)
    quietly(() => flush(under(cache.folder, path)))
    cache.learn(path, undefined)
  }
  return differing
}
