import { readFileSync } from "node:fs"
import { foldersOf, parentOf, type RelPath, TOP, under } from "../domain/path.ts"
import { ifPresent, lstatIfPresent } from "./disk.ts"

export type DiskKind = "folder" | "file" | "link" | "special" | "absent"

/** One look at the disk below a folder, as git takes it: what lies beyond a link is absent. */
export class DiskView {
  private readonly seen = new Map<RelPath, DiskKind>([[TOP, "folder"]])

  constructor(readonly folder: string) {}

  kindOf(path: RelPath): DiskKind {
    let kind = this.seen.get(path)
    if (kind === undefined) {
      const stats = this.kindOf(parentOf(path)) === "folder" ? lstatIfPresent(under(this.folder, path)) : undefined
      if (stats === undefined) kind = "absent"
      else if (stats.isDirectory()) kind = "folder"
      else kind = stats.isFile() ? "file" : stats.isSymbolicLink() ? "link" : "special"
      this.seen.set(path, kind)
    }
    return kind
  }

  /** Whether a file or a link is there: something that can be sent. */
  hasEntry(path: RelPath): boolean {
    return this.kindOf(path) === "file" || this.kindOf(path) === "link"
  }

  /** The link on the way to `path`, if there is one. */
  linkAbove(path: RelPath): RelPath | undefined {
    return foldersOf(path).find((folder) => this.kindOf(folder) === "link")
  }

  read(path: RelPath): Buffer | undefined {
    return this.kindOf(path) === "file" ? ifPresent(() => readFileSync(under(this.folder, path))) : undefined
  }
}

/** Tells whether a path below `top` is a folder that no link leads to. It asks the disk once for each. */
export const realFolders = (top: string): ((folder: RelPath) => boolean) => {
  const known = new Map<RelPath, boolean>()
  const isReal = (folder: RelPath): boolean => {
    let answer = known.get(folder)
    if (answer === undefined) {
      answer = (folder === TOP || isReal(parentOf(folder))) && !!lstatIfPresent(under(top, folder))?.isDirectory()
      known.set(folder, answer)
    }
    return answer
  }
  return isReal
}
