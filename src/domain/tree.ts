import { type Entry, sameEntry } from "./entry.ts"
import { parentOf, type RelPath, TOP } from "./path.ts"

/** New entries by path. `undefined` removes the path. */
export type Changes = ReadonlyMap<RelPath, Entry | undefined>

/** Past this many edits a tree gets a base of its own, so that look-ups and differences stay cheap. */
const MOST_EDITS = 2048

/** How many files and non-empty folders each folder holds directly. */
type FolderCounts = Map<RelPath, number>

interface SharedEntries {
  readonly entries: ReadonlyMap<RelPath, Entry>
  paths?: ReadonlyArray<RelPath>
  folders?: FolderCounts
  matches?: Map<PathTest, ReadonlyArray<RelPath>>
}

type PathTest = (path: RelPath) => boolean

/** Counts `path` in or out. `counts` holds only the folders whose count differs from `before`. */
const recount = (counts: FolderCounts, before: FolderCounts | undefined, path: RelPath, step: 1 | -1): void => {
  for (let folder = parentOf(path); ; folder = parentOf(folder)) {
    const old = counts.get(folder) ?? before?.get(folder) ?? 0
    counts.set(folder, old + step)
    if (folder === TOP || (old !== 0 && old + step !== 0)) return
  }
}

/**
 * An immutable map from paths to entries. A tree made by `with` shares its base with the original, so that editing
 * a tree, and finding how two versions differ, costs what the edit costs.
 */
export class Tree {
  static readonly empty: Tree = Tree.of(new Map())

  /** Takes ownership of `entries`. */
  static of(entries: ReadonlyMap<RelPath, Entry>): Tree {
    return new Tree({ entries }, new Map(), entries.size)
  }

  private editedFolders: FolderCounts | undefined

  private constructor(
    private readonly base: SharedEntries,
    private readonly edits: Changes,
    readonly size: number,
  ) {}

  get(path: RelPath): Entry | undefined {
    return this.edits.has(path) ? this.edits.get(path) : this.base.entries.get(path)
  }

  has(path: RelPath): boolean {
    return this.get(path) !== undefined
  }

  forEach(visit: (entry: Entry, path: RelPath) => void): void {
    this.base.entries.forEach((entry, path) => {
      if (!this.edits.has(path)) visit(entry, path)
    })
    this.edits.forEach((entry, path) => {
      if (entry !== undefined) visit(entry, path)
    })
  }

  /** The paths of the base, as one array for all trees that share it, and how this tree differs from that base. */
  layout(): { readonly shared: ReadonlyArray<RelPath>; readonly edits: Changes } {
    this.base.paths ??= [...this.base.entries.keys()]
    return { shared: this.base.paths, edits: this.edits }
  }

  pathsWhere(test: (entry: Entry, path: RelPath) => boolean): Array<RelPath> {
    const paths: Array<RelPath> = []
    this.forEach((entry, path) => {
      if (test(entry, path)) paths.push(path)
    })
    return paths
  }

  /** For a test that is one constant function and matches few paths. Its answers are kept with the base. */
  pathsNamed(test: PathTest): Array<RelPath> {
    this.base.matches ??= new Map()
    const inBase = this.base.matches.get(test) ?? [...this.base.entries.keys()].filter(test)
    this.base.matches.set(test, inBase)
    return [...new Set([...inBase, ...[...this.edits.keys()].filter(test)])].filter((path) => this.has(path))
  }

  toMap(): Map<RelPath, Entry> {
    const entries = new Map<RelPath, Entry>()
    this.forEach((entry, path) => void entries.set(path, entry))
    return entries
  }

  with(changes: Changes): Tree {
    if (changes.size === 0) return this
    const isLarge = this.edits.size + changes.size > MOST_EDITS
    if (isLarge) {
      const entries = this.toMap()
      changes.forEach((entry, path) => void (entry === undefined ? entries.delete(path) : entries.set(path, entry)))
      return Tree.of(entries)
    }
    const edits = new Map(this.edits)
    let size = this.size
    changes.forEach((entry, path) => {
      size += Number(entry !== undefined) - Number(this.has(path))
      if (entry === undefined && !this.base.entries.has(path)) edits.delete(path)
      else edits.set(path, entry)
    })
    return new Tree(this.base, edits, size)
  }

  /** The changes that turn this tree into `other`. */
  changesTo(other: Tree): Changes {
    const changes = new Map<RelPath, Entry | undefined>()
    if (this.base === other.base) {
      for (const edits of [this.edits, other.edits])
        for (const path of edits.keys())
          if (!sameEntry(this.get(path), other.get(path))) changes.set(path, other.get(path))
      return changes
    }
    let shared = 0
    other.forEach((entry, path) => {
      const old = this.get(path)
      if (old !== undefined) shared++
      if (!sameEntry(old, entry)) changes.set(path, entry)
    })
    if (shared < this.size)
      for (const path of this.pathsWhere((_, path) => !other.has(path))) changes.set(path, undefined)
    return changes
  }

  /** Whether any entry lies inside `folder`. */
  holdsFolder(folder: RelPath): boolean {
    const before = this.baseFolders()
    return (this.foldersAfterEdits(before).get(folder) ?? before.get(folder) ?? 0) > 0
  }

  private baseFolders(): FolderCounts {
    if (this.base.folders === undefined) {
      this.base.folders = new Map()
      for (const path of this.base.entries.keys()) recount(this.base.folders, undefined, path, 1)
    }
    return this.base.folders
  }

  private foldersAfterEdits(before: FolderCounts): FolderCounts {
    if (this.editedFolders === undefined) {
      this.editedFolders = new Map()
      for (const [path, entry] of this.edits)
        if ((entry !== undefined) !== this.base.entries.has(path))
          recount(this.editedFolders, before, path, entry === undefined ? -1 : 1)
    }
    return this.editedFolders
  }
}
