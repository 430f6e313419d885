import type { Entry } from "../domain/entry.ts"
import { ENTRY_ROWS } from "../domain/rows.ts"
import { type Changes, Tree } from "../domain/tree.ts"
import { TableFile } from "./table-file.ts"

/** A tree on disk, which other processes may change too. */
export class StoredTree {
  private readonly file: TableFile<Entry>
  private tree = Tree.empty

  constructor(path: string) {
    this.file = new TableFile(path, ENTRY_ROWS)
  }

  /** The tree, and the id that it was saved under. */
  read(): { readonly tree: Tree; readonly id: string } {
    if (!this.file.isCurrent()) this.tree = Tree.of(this.file.load())
    return { tree: this.tree, id: this.file.id }
  }

  /** An id names one tree for ever, so saving under the current one writes nothing. */
  save(tree: Tree, id: string): void {
    const changes = tree.size === 0 ? undefined : (): Changes => this.tree.changesTo(tree)
    if (id !== this.file.id) this.file.save(changes, () => tree.toMap(), id)
    this.tree = tree
  }
}
