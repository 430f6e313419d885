import { readdirSync, readFileSync } from "node:fs"
import type { BoxIgnoreFile, Extra, Extras } from "../../domain/comparison.ts"
import { FOLDER } from "../../domain/entry.ts"
import { MOST_FILES } from "../../domain/limits.ts"
import {
  child,
  enclosing,
  foldersOf,
  IGNORE_FILE_NAME,
  nameOf,
  parentOf,
  type RelPath,
  STATE_FOLDER,
  TOP,
  touchesGit,
  under,
} from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { lstatIfPresent, quietly } from "../../fs/disk.ts"
import { digestOf, EXTRAS, LIST_QUALITY } from "../../wire/sync-messages.ts"
import { madePaths } from "../prepare/made.ts"
import { isStandIn } from "./moves.ts"
import type { SyncTask } from "./task.ts"

/** Ignore files past this size, in all, count as ignoring their whole folder. So does one that cannot be read. */
const MOST_RULE_BYTES = 1024 * 1024

/** Lists what dest holds beside the wanted tree. Which of it is protected is for the client to say. */
export class ExtrasList {
  readonly found = new Map<RelPath, Extra>()
  /** What an attempt that was killed left in a dest that is its own mount. */
  readonly litter: Array<RelPath> = []
  private readonly toldIgnoreFiles = new Set<RelPath>()
  private ruleBytes = 0

  constructor(
    private readonly task: Pick<SyncTask, "agent" | "dest" | "place" | "scan" | "wanted" | "changes">,
    private readonly slices: Slices,
  ) {}

  /** Lists the outermost extras within the scope, and each folder that stands where a file is wanted. */
  async listOutermost(within: ReadonlyArray<RelPath>, ignored?: { has(path: RelPath): boolean }): Promise<void> {
    const { scan, wanted, changes } = this.task
    const scope = new Set(within)
    for (const path of scope) await scan.reach(path, this.slices)
    for (const path of new Set([...changes.keys(), ...scan.drift.keys(), ...scan.closed, ...scan.open])) {
      if (path === TOP || wanted.holdsFolder(path) || ignored?.has(path)) continue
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

  /** Sends these extras, unless the client has them under this digest, with what it needs to apply the box's ignore files. */
  async send(extras: Extras, knownDigest?: string): Promise<void> {
    const listed = EXTRAS.encode(extras)
    const isSame = digestOf(listed) === knownDigest
    const ignoreFiles = this.newIgnoreFiles(extras)
    const isWritten = (path: RelPath): boolean => extras.get(path) !== "ours" && this.task.dest.holdsWritten(path)
    const written = this.toldIgnoreFiles.size === 0 ? [] : [...extras.keys()].filter(isWritten)
    const rules = this.toldIgnoreFiles.size === 0 ? {} : { ignoreFiles, written }
    const made =
      extras.size === 0
        ? []
        : madePaths(this.task.dest).filter((path) => extras.has(path) && extras.get(path) !== "ours")
    await this.task.agent.channel.send(
      { type: "extras", isSame, ...rules, ...(made.length > 0 && { made }) },
      isSame ? undefined : listed,
      LIST_QUALITY,
    )
  }

  /** Those that no sync wrote. The scan knows of the ones above the scope too. */
  private newIgnoreFiles(extras: Extras): Array<BoxIgnoreFile> {
    const { dest, scan, wanted } = this.task
    return [...scan.drift.keys(), ...extras.keys()].flatMap((path) => {
      if (!path.endsWith(IGNORE_FILE_NAME) || nameOf(path) !== IGNORE_FILE_NAME || touchesGit(path)) return []
      if (this.toldIgnoreFiles.has(path) || wanted.has(path) || dest.lastWritten(path) !== undefined) return []
      const file = under(dest.folder, path)
      const stats = quietly(() => lstatIfPresent(file))
      // Git does not follow a link to an ignore file either.
      if (!stats?.isFile()) return []
      this.toldIgnoreFiles.add(path)
      const fits = this.ruleBytes + stats.size <= MOST_RULE_BYTES
      if (fits) this.ruleBytes += stats.size
      return { folder: parentOf(path), text: (fits ? quietly(() => readFileSync(file, "utf8")) : undefined) ?? "*" }
    })
  }

  private childrenOf(folder: RelPath): Array<[RelPath, boolean]> | undefined {
    try {
      const children = readdirSync(under(this.task.dest.folder, folder), { withFileTypes: true })
      return children.map((dirent) => [child(folder, dirent.name), dirent.isDirectory()])
    } catch {
      return undefined
    }
  }

  private isWantedFolder(folder: RelPath): boolean {
    return folder === TOP || this.task.wanted.holdsFolder(folder)
  }

  /** A path that the request names may lie deep in a repository that somebody cloned on the box. */
  private async addNamed(path: RelPath, isFolder: boolean): Promise<void> {
    const isInRepository = foldersOf(path).some((folder) => !this.isWantedFolder(folder) && this.isRepository(folder))
    if (isInRepository) this.found.set(path, "repository")
    else await this.add(path, isFolder)
  }

  private async add(path: RelPath, isFolder: boolean): Promise<void> {
    if (touchesGit(path) || child(this.task.place, path) === STATE_FOLDER) return
    if (isFolder) this.found.set(path, this.isRepository(path) ? "repository" : "folder")
    else this.found.set(path, (await this.task.dest.isOurs(path, this.slices)) ? "ours" : "file")
    if (this.found.size > MOST_FILES)
      throw new Error(`dest has over ${MOST_FILES} unselected files. Exclude their folders.`)
    if (this.slices.isOver()) await this.slices.pause()
  }

  private isRepository(folder: RelPath): boolean {
    try {
      return lstatIfPresent(`${under(this.task.dest.folder, folder)}/.git`) !== undefined
    } catch {
      // Exploring it will tell that it is unreadable.
      return false
    }
  }
}
