import { readdirSync } from "node:fs"
import type { Extra } from "../../domain/comparison.ts"
import { FOLDER } from "../../domain/entry.ts"
import { MOST_FILES } from "../../domain/limits.ts"
import {
  child,
  enclosing,
  foldersOf,
  nameOf,
  parentOf,
  type RelPath,
  STATE_FOLDER,
  TOP,
  touchesGit,
  under,
} from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import type { Job } from "./job.ts"
import { isStandIn } from "./moves.ts"

/** Lists what dest holds beside the wanted tree. Which of it is protected is for the client to say. */
export class ExtrasList {
  readonly found = new Map<RelPath, Extra>()
  /** What an attempt that was killed left in a dest that is its own mount. */
  readonly litter: Array<RelPath> = []

  constructor(
    private readonly job: Job,
    private readonly slices: Slices,
  ) {}

  /** Lists the outermost extras within the scope, and each folder that stands where a file is wanted. */
  async listOutermost(ignored: { has(path: RelPath): boolean }): Promise<void> {
    const { scan, wanted, changes, request } = this.job
    const scope = new Set(request.scope)
    for (const path of scope) await scan.reach(path, this.slices)
    for (const path of new Set([...changes.keys(), ...scan.drift.keys(), ...scan.closed, ...scan.open])) {
      if (path === TOP || wanted.holdsFolder(path) || ignored.has(path)) continue
      const isFolder = scan.isFolder(path)
      const entry = wanted.get(path)
      if (entry !== undefined) {
        if (isFolder && entry.mode !== FOLDER) await this.add(path, true)
      } else if (!isFolder && scan.held(path) === undefined) continue
      else if (isStandIn(nameOf(path))) this.litter.push(path)
      else if (scope.has(path)) await this.addNamed(path, isFolder)
      else if (this.isWantedFolder(parentOf(path)) && enclosing(path, scope) !== undefined)
        await this.add(path, isFolder)
    }
  }

  /** Lists the contents of those of these folders that are listed themselves. Gives what that added or changed. */
  async explore(folders: ReadonlyArray<RelPath>): Promise<Map<RelPath, Extra>> {
    const touched: Array<RelPath> = []
    // Sorted, a folder comes before those inside it.
    for (const folder of [...folders].sort()) {
      if (this.found.get(folder) !== "folder") continue
      touched.push(folder)
      const children = this.childrenOf(folder)
      this.found.set(folder, children === undefined ? "unreadable" : "explored")
      for (const [path, isFolder] of children ?? []) {
        await this.add(path, isFolder)
        if (this.found.has(path)) touched.push(path)
      }
    }
    return new Map(touched.map((path) => [path, this.found.get(path) as Extra]))
  }

  private childrenOf(folder: RelPath): Array<[RelPath, boolean]> | undefined {
    try {
      const children = readdirSync(under(this.job.dest.folder, folder), { withFileTypes: true })
      return children.map((dirent) => [child(folder, dirent.name), dirent.isDirectory()])
    } catch {
      return undefined
    }
  }

  private isWantedFolder(folder: RelPath): boolean {
    return folder === TOP || this.job.wanted.holdsFolder(folder)
  }

  /** A path that the request names may lie deep in a repository that somebody cloned on the box. */
  private async addNamed(path: RelPath, isFolder: boolean): Promise<void> {
    const isInRepository = foldersOf(path).some((folder) => !this.isWantedFolder(folder) && this.isRepository(folder))
    if (isInRepository) this.found.set(path, "repository")
    else await this.add(path, isFolder)
  }

  private async add(path: RelPath, isFolder: boolean): Promise<void> {
    if (touchesGit(path) || child(this.job.place, path) === STATE_FOLDER) return
    if (isFolder) this.found.set(path, this.isRepository(path) ? "repository" : "folder")
    else this.found.set(path, (await this.job.dest.isOurs(path, this.slices)) ? "ours" : "file")
    if (this.found.size > MOST_FILES)
      throw new Error(`dest has over ${MOST_FILES} unselected files. Exclude their folders.`)
    if (this.slices.isOver()) await this.slices.pause()
  }

  private isRepository(folder: RelPath): boolean {
    try {
      return lstatIfPresent(`${under(this.job.dest.folder, folder)}/.git`) !== undefined
    } catch {
      // Exploring it will tell that it is unreadable.
      return false
    }
  }
}
