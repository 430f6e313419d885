import type { Stats } from "node:fs"
import { type RelPath, under } from "../domain/path.ts"
import type { RowFormat } from "../domain/rows.ts"
import type { Slices } from "../domain/slices.ts"
import type { Tree } from "../domain/tree.ts"
import { quietly } from "./disk.ts"
import { type HashedFile, hashPath, hasStats } from "./hash.ts"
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
}
