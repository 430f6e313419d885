import { cpSync, existsSync, linkSync, mkdirSync, readdirSync, renameSync, type Stats, writeFileSync } from "node:fs"
import { dirname, relative } from "node:path"
import { type Entry, sameContent } from "../../domain/entry.ts"
import { MB, PATHS_SHOWN } from "../../domain/limits.ts"
import { child, foldersOf, type RelPath, relativeTo, TOP, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { codeOf } from "../../domain/text.ts"
import { Tree } from "../../domain/tree.ts"
import { ifPresent, lstatIfPresent, quietly, randomId, removeAll } from "../../fs/disk.ts"
import type { HashedFile } from "../../fs/hash.ts"
import { StoredTree } from "../../fs/stored-tree.ts"
import type { Overwritten } from "../../wire/sync-messages.ts"
import { stateFolderOf } from "../status.ts"
import type { SyncTask } from "./task.ts"

// Each sync that replaces the box's work gets a folder `overwritten/TIME-SYNC` in dest's state, with the files at their
// paths. Beside it, `.ancestors` has what syncs had written at those paths, and `.untold` stays until a result names it.
const KEPT_MS = 7 * 24 * 60 * 60 * 1000
const MOST_KEPT_BYTES = 1024 * MB
const MOST_KEPT_SYNCS = 1000

const NAME = /^\d+-[0-9a-f]+$/
const PLACE = /^\.boxsync\/dests\/[0-9a-f]+\/overwritten\/\d+-[0-9a-f]+(?=\/|$)/

/** The folder of overwritten files that is or holds this path of the box, if there is one. */
export const overwrittenFolderAround = (path: RelPath): RelPath | undefined => PLACE.exec(path)?.[0] as RelPath

/** Whether a dest's state has some whose week is not over. */
export const keepsOverwritten = (stateFolder: string): boolean =>
  (ifPresent(() => readdirSync(`${stateFolder}/overwritten`)) ?? []).some(
    (name) => NAME.test(name) && Date.now() - Number.parseInt(name, 10) <= KEPT_MS,
  )

export const ancestorsOf = (folder: string): StoredTree => new StoredTree(`${folder}.ancestors`)

const filesBelow = (folder: string, parent: RelPath = TOP): Array<RelPath> =>
  (ifPresent(() => readdirSync(under(folder, parent), { withFileTypes: true })) ?? []).flatMap((found) =>
    found.isDirectory() ? filesBelow(folder, child(parent, found.name)) : child(parent, found.name),
  )

const bytesIn = (folder: string): number =>
  filesBelow(folder).reduce((sum, path) => sum + (lstatIfPresent(under(folder, path))?.size ?? 0), 0)

/** A link costs no time and no room, and also catches what a program still writes to the open file. */
const setAside = (file: string, to: string, mayLink: boolean): void => {
  try {
    if (mayLink) linkSync(file, to)
    else cpSync(file, to, { verbatimSymlinks: true })
  } catch (cause) {
    if (codeOf(cause) === "EXDEV") setAside(file, to, false)
    // Another user's file can be neither linked nor read, and some disks have no links.
    else renameSync(file, to)
  }
}

type Sync = Pick<SyncTask, "agent" | "open" | "place" | "dest" | "wanted">

/** Keeps what one sync is about to replace, where that is the box's own work. A baseline has none: it is boxsync's tree. */
export class OverwrittenFiles {
  private readonly store: string
  private readonly names: ReadonlyArray<string>
  /** This sync's folder, which an earlier attempt may have begun. */
  private readonly own: string
  /** Files that can go without loss, as they were when that was found. */
  private readonly expendable = new Map<RelPath, HashedFile>()
  private hasKept = false

  constructor(private readonly sync: Sync) {
    this.store = `${sync.dest.stateFolder}/overwritten`
    this.names = (ifPresent(() => readdirSync(this.store)) ?? []).sort()
    const { syncId } = sync.open
    this.own = this.names.find((name) => name.endsWith(`-${syncId}`)) ?? `${Date.now()}-${syncId}`
  }

  /** Looks at what these paths hold, and gives those whose content would be lost. Their folders must be real ones. */
  async vet(paths: ReadonlyArray<RelPath>, slices: Slices): Promise<Array<RelPath>> {
    const { dest, open } = this.sync
    const atRisk: Array<RelPath> = []
    for (const path of open.baselineOf === undefined ? paths : []) {
      const stats = lstatIfPresent(under(dest.folder, path))
      if (!(stats?.isFile() || stats?.isSymbolicLink())) continue
      const held = await dest.current(path, slices)
      if (held !== undefined && this.isExpendable(path, held)) this.expendable.set(path, held)
      else atRisk.push(path)
      if (slices.isOver()) await slices.pause()
    }
    return atRisk
  }

  /** Comes just before `old` is replaced, so that it also saves what was written since `vet`. */
  keep(path: RelPath, old: Stats, isRewritten: boolean): void {
    const { dest, open } = this.sync
    const vetted = this.expendable.get(path)
    // Not by ctime, which replacing another link to the file changes.
    const isAsVetted = vetted?.ino === old.ino && vetted.mtimeMs === old.mtimeMs && vetted.size === old.size
    if (isAsVetted || open.baselineOf !== undefined || !(old.isFile() || old.isSymbolicLink())) return
    const folder = `${this.store}/${this.own}`
    if (!this.hasKept) {
      mkdirSync(this.store, { recursive: true })
      writeFileSync(`${folder}.untold`, "")
      mkdirSync(folder, { recursive: true, mode: 0o700 })
      this.hasKept = true
    }
    const to = under(folder, path)
    mkdirSync(dirname(to), { recursive: true })
    removeAll(to)
    setAside(under(dest.folder, path), to, !isRewritten && old.isFile() && old.nlink === 1)
  }

  /** Notes what syncs had written at these paths, so that bringing them back can tell whether the checkout moved on. */
  noteAncestors(paths: ReadonlyArray<RelPath>): void {
    if (paths.length === 0) return
    const stored = ancestorsOf(`${this.store}/${this.own}`)
    const ancestors = new Map(paths.map((path) => [path, this.sync.dest.lastWritten(path)]))
    stored.save(stored.read().tree.with(ancestors), randomId())
  }

  /** What a real sync would keep. */
  foretell(atRisk: ReadonlyArray<RelPath>): Array<Overwritten> {
    return atRisk.length === 0 ? [] : [this.summaryOf(atRisk, Tree.empty)]
  }

  /** What this sync has kept, and what earlier ones kept that ended without a result. */
  untold(): Array<Overwritten> {
    return this.untoldNames().flatMap((name) => {
      const folder = `${this.store}/${name}`
      const paths = quietly(() => filesBelow(folder)) ?? []
      const keptIn = relative(this.sync.agent.root, folder) as RelPath
      return paths.length === 0 ? [] : { ...this.summaryOf(paths, ancestorsOf(folder).read().tree), keptIn }
    })
  }

  /** Once a result has gone out. It clears away what is over a week old, and the oldest past the limits. */
  tidy(): void {
    const told = this.untoldNames()
    for (const name of told) quietly(() => removeAll(`${this.store}/${name}.untold`))
    const names = this.names.map((name) => name.replace(/\.\w+$/, "")).filter((name) => NAME.test(name))
    let bytes = 0
    for (const [newer, name] of [...new Set([...told, ...names.reverse()])].entries()) {
      const folder = `${this.store}/${name}`
      if (this.hasKept) bytes += quietly(() => bytesIn(folder)) ?? 0
      const isOver =
        Date.now() - Number.parseInt(name, 10) > KEPT_MS || bytes > MOST_KEPT_BYTES || newer >= MOST_KEPT_SYNCS
      if (isOver && !told.includes(name))
        for (const part of [folder, `${folder}.ancestors`]) quietly(() => removeAll(part))
    }
  }

  private untoldNames(): Array<string> {
    const marked = this.names.flatMap((name) => (name.endsWith(".untold") ? name.slice(0, -".untold".length) : []))
    return [...new Set([...marked, ...(this.hasKept || this.names.includes(this.own) ? [this.own] : [])])]
  }

  private summaryOf(paths: ReadonlyArray<RelPath>, ancestors: Tree): Overwritten {
    const isAsBefore = (path: RelPath): boolean => {
      const ancestor = ancestors.get(path)
      const wanted = this.sync.wanted.get(path)
      return ancestor !== undefined && wanted !== undefined && sameContent(ancestor, wanted)
    }
    return {
      count: paths.length,
      paths: [...paths].sort().slice(0, PATHS_SHOWN),
      isContested: !paths.every(isAsBefore),
    }
  }

  /** A sync of one file, or of a folder in or around dest, has a record of its own. */
  private isExpendable(path: RelPath, held: Entry): boolean {
    const { agent, dest, place, wanted } = this.sync
    const entry = wanted.get(path)
    if (dest.hasWritten(path, held) || (entry !== undefined && sameContent(entry, held))) return true
    const onBox = child(place, path)
    return [TOP, ...foldersOf(onBox)].some((folder) => {
      if (folder === place || !existsSync(stateFolderOf(agent.root, folder))) return false
      const other = agent.dests.at(folder)
      other.load()
      return other.hasWritten(relativeTo(folder, onBox), held)
    })
  }
}
