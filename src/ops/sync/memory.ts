import { readFileSync } from "node:fs"
import type { RelPath } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { keyOf, quietly, randomId, writeWhole } from "../../fs/disk.ts"
import type { FsService } from "../../fs/service.ts"
import { StoredTree } from "../../fs/stored-tree.ts"
import { syncedFolder } from "../../fs/synced.ts"
import { NO_ID } from "../../fs/table-file.ts"
import { NO_BYTES } from "../../wire/frames.ts"

export interface Base {
  readonly tree: Tree
  readonly id: string
}

/**
 * What this machine remembers of the last sync from one folder to one dest, so that only differences need be told.
 * Forgetting costs one longer comparison, so trouble with it never fails a sync.
 */
export class Memory {
  static of(fs: FsService, boxKey: string, localFolder: string, dest: RelPath): Memory {
    const stem = `${syncedFolder(fs.home, boxKey, localFolder)}/${keyOf(dest)}`
    return fs.kept.keep(stem, () => new Memory(stem))
  }

  private readonly whole: StoredTree
  private listed: Buffer | undefined

  private constructor(private readonly stem: string) {
    this.whole = new StoredTree(`${stem}.tree`)
  }

  /** The whole tree that was last sent. The box knows it by the same id, or else says that it does not. */
  base(): Base | undefined {
    const base = this.whole.read()
    return base.id === NO_ID ? undefined : base
  }

  keepWhole({ tree, id }: Base): void {
    quietly(() => this.whole.save(tree, id))
  }

  /** Only a pull reads this, to tell what it may overwrite. */
  keepPart(part: Tree): void {
    const stored = new StoredTree(`${this.stem}-parts.tree`)
    quietly(() => stored.save(stored.read().tree.with(part.toMap()), randomId()))
  }

  /** The box's last list of extras, as it was on the wire. It is used only if the box vouches for its digest. */
  get extras(): Buffer {
    this.listed ??= quietly(() => readFileSync(`${this.stem}.extras`)) ?? NO_BYTES
    return this.listed
  }

  keepExtras(listed: Buffer): void {
    if (!listed.equals(this.extras)) quietly(() => writeWhole(`${this.stem}.extras`, listed))
    this.listed = listed
  }
}
