import { closeSync, fdatasyncSync, lstatSync, type Stats } from "node:fs"
import { type Entry, FOLDER, sameEntry, UNREAD } from "../domain/entry.ts"
import { type RelPath, under } from "../domain/path.ts"
import type { RowFormat } from "../domain/rows.ts"
import { Slices } from "../domain/slices.ts"
import type { Tree } from "../domain/tree.ts"
import { quietly } from "./disk.ts"
import { type HashedFile, hashPath, hasStats, openToRead } from "./hash.ts"
import { TableFile } from "./table-file.ts"

const HASHED_ROWS: RowFormat<HashedFile> = {
  more: 3,
  write: (known, numbers, at) => {
    numbers[at] = known.ino
    numbers[at + 1] = known.mtimeMs
    // No file has this ctime, so a racy hash is never trusted after a load.
    numbers[at + 2] = known.isRacy ? -1 : known.ctimeMs
  },
  read: (mode, hash, size, numbers, at) => ({
    mode,
    hash,
    size,
    ino: numbers[at] as number,
    mtimeMs: numbers[at + 1] as number,
    ctimeMs: numbers[at + 2] as number,
    isRacy: false,
  }),
}

/** A sweep runs beside a sync, each of whose messages waits for the slice that is under way. */
const SWEEP_SLICE_MS = 2
/** Asking the clock costs a twentieth of an `lstat`. */
const FILES_PER_LOOK_AT_CLOCK = 64

const isHashedFile = (entry: Entry): entry is HashedFile => "ctimeMs" in entry

const flush = (file: string): void => {
  const fd = openToRead(file)
  try {
    fdatasyncSync(fd)
  } finally {
    closeSync(fd)
  }
}

/** The hashes of the files below one folder, each good for as long as the file's type, size, inode and times hold. */
export class HashCache {
  private readonly file: TableFile<HashedFile>
  private readonly known: Map<RelPath, HashedFile>
  private readonly unsaved = new Map<RelPath, HashedFile | undefined>()

  constructor(
    readonly folder: string,
    file: string,
  ) {
    this.file = new TableFile(file, HASHED_ROWS)
    this.known = this.file.load()
  }

  /** The entry for a file with these stats, if it needs no reading. */
  peek(path: RelPath, stats: Stats): HashedFile | undefined {
    const known = this.known.get(path)
    return known !== undefined && !known.isRacy && hasStats(known, stats) ? known : undefined
  }

  /** Reads the file, if it is still there. */
  async read(path: RelPath, slices: Slices): Promise<HashedFile | undefined> {
    const known = await hashPath(under(this.folder, path), slices)
    this.learn(path, known)
    return known
  }

  learn(path: RelPath, known: HashedFile | undefined): void {
    if (known === undefined) this.known.delete(path)
    else this.known.set(path, known)
    this.unsaved.set(path, known)
  }

  /** Drops the rows outside `tree` once they are most of the cache. A few are worth keeping for other selections. */
  trim(tree: Tree): void {
    if (this.known.size < 2 * tree.size + 1000) return
    for (const path of this.known.keys()) if (!tree.has(path)) this.learn(path, undefined)
  }

  save(): void {
    if (this.unsaved.size > 0)
      quietly(() =>
        this.file.save(
          () => this.unsaved,
          () => this.known,
        ),
      )
    this.unsaved.clear()
  }

  /**
   * Stats each file of `tree` that it does not skip, and gives those that are no longer as the tree has them. This finds
   * the writes that raise no event, as through `mmap` or a hard link.
   */
  async sweep(
    tree: Tree,
    skips: (path: RelPath) => boolean,
    signal?: AbortSignal,
    onPause?: () => void,
  ): Promise<Array<RelPath>> {
    const slices = new Slices(signal, onPause, SWEEP_SLICE_MS)
    const differing: Array<RelPath> = []
    let count = 0
    for (const [path, entry] of tree.entries()) {
      if (++count % FILES_PER_LOOK_AT_CLOCK === 0 && slices.isOver()) await slices.pause()
      if (this.vouchesFor(path, entry) || entry.hash === UNREAD || entry.mode === FOLDER || skips(path)) continue
      if (sameEntry(await this.read(path, slices).catch(() => undefined), entry)) continue
      differing.push(path)
      // Through a mapping, only a write to a page that is on the disk changes the file's times. So the next one will.
      quietly(() => flush(under(this.folder, path)))
      this.learn(path, undefined)
    }
    return differing
  }

  private vouchesFor(path: RelPath, entry: Entry): boolean {
    const stats = quietly(() => lstatSync(under(this.folder, path)))
    if (stats === undefined) return false
    // A scan's entries mostly carry their stats, which spares a look-up that costs a tenth of the sweep.
    if (isHashedFile(entry) && !entry.isRacy && hasStats(entry, stats)) return true
    return this.peek(path, stats)?.hash === entry.hash
  }
}
