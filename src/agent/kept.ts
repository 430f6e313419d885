// Copies of what boxsync replaced or deleted on the box, and had not made itself. Each call that keeps some gets a folder
// `overwritten/TIME-ID` in the tree's state, with the files at their paths. Beside it, `.ancestors` has what syncs had
// written at those paths, and `.untold` stays until a result names it.
import { cpSync, linkSync, mkdirSync, readdirSync, renameSync, type Stats, writeFileSync } from "node:fs"
import { dirname, relative } from "node:path"
import { MB, PATHS_SHOWN } from "../domain/limits.ts"
import { child, type RelPath, TOP, under } from "../domain/path.ts"
import { codeOf, someOf, toMB } from "../domain/text.ts"
import type { Changes, Tree } from "../domain/tree.ts"
import { ifPresent, lstatIfPresent, quietly, randomId, removeAll } from "../fs/disk.ts"
import { StoredTree } from "../fs/table-file.ts"
import type { Overwritten } from "../wire/sync-messages.ts"
import { Refusal } from "./context.ts"

const KEPT_MS = 7 * 24 * 60 * 60 * 1000
const MOST_KEPT_BYTES = 1024 * MB
const MOST_KEPT_CALLS = 1000

const NAME = /^\d+-[0-9a-f]+$/
const PLACE = /^\.boxsync\/dests\/[0-9a-f]+\/overwritten\/\d+-[0-9a-f]+(?=\/|$)/

/** The folder of kept copies that is or holds this path of the box, if there is one. */
export const keptFolderAround = (path: RelPath): RelPath | undefined => PLACE.exec(path)?.[0] as RelPath

const isExpired = (name: string): boolean => Date.now() - Number.parseInt(name, 10) > KEPT_MS

/** Whether a tree's state has some whose week is not over. */
export const hasKeptCopies = (stateFolder: string): boolean =>
  (ifPresent(() => readdirSync(`${stateFolder}/overwritten`)) ?? []).some((name) => NAME.test(name) && !isExpired(name))

export const ancestorsOf = (folder: string): StoredTree => new StoredTree(`${folder}.ancestors`)

const filesBelow = (folder: string, parent: RelPath = TOP): Array<RelPath> =>
  (ifPresent(() => readdirSync(under(folder, parent), { withFileTypes: true })) ?? []).flatMap((found) =>
    found.isDirectory() ? filesBelow(folder, child(parent, found.name)) : child(parent, found.name),
  )

const sizeOf = (folder: string, path: RelPath): number => lstatIfPresent(under(folder, path))?.size ?? 0

const bytesIn = (folder: string): number => filesBelow(folder).reduce((sum, path) => sum + sizeOf(folder, path), 0)

/** A link costs no time and no room, and also catches what a program still writes to the open file. */
const setAside = (file: string, to: string, mayLink: boolean): void => {
  try {
    if (mayLink) linkSync(file, to)
    else cpSync(file, to, { verbatimSymlinks: true })
  } catch (cause) {
    if (mayLink && codeOf(cause) === "EXDEV") setAside(file, to, false)
    // Another user's file can be neither linked nor read, and some disks have no links.
    else renameSync(file, to)
  }
}

export const summaryOf = (paths: ReadonlyArray<RelPath>, isContested: boolean, keptIn?: RelPath): Overwritten => ({
  count: paths.length,
  paths: [...paths].sort().slice(0, PATHS_SHOWN),
  isContested,
  keptIn,
})

interface TreeFolders {
  readonly folder: string
  readonly stateFolder: string
}

/** The copies that one call keeps of one tree's files. The caller holds that tree's lock. */
export class KeptCopies {
  private readonly store: string
  private readonly names: ReadonlyArray<string>
  /** This call's folder, which an earlier attempt may have begun. */
  private readonly own: string
  private hasKept = false

  constructor(
    private readonly root: string,
    private readonly tree: TreeFolders,
    callId: string,
  ) {
    this.store = `${tree.stateFolder}/overwritten`
    this.names = (ifPresent(() => readdirSync(this.store)) ?? []).sort()
    this.own = this.names.find((name) => name.endsWith(`-${callId}`)) ?? `${Date.now()}-${callId}`
  }

  /** The largest of these files, without which the rest can be kept. It refuses if there are any, unless `force`. */
  tooLargeAmong(paths: ReadonlyArray<RelPath>, force: boolean): Set<RelPath> {
    const { folder } = this.tree
    const files = paths.map((path) => ({ path, size: sizeOf(folder, path) })).sort((a, b) => a.size - b.size)
    const tooLarge: Array<RelPath> = []
    let bytes = 0
    for (const { path, size } of files) {
      bytes += size
      if (bytes > MOST_KEPT_BYTES) tooLarge.push(path)
    }
    if (force || tooLarge.length === 0) return new Set(tooLarge)
    throw new Refusal(
      "force",
      `${toMB(bytes)} MB that boxsync did not make would be replaced or deleted in ${folder}, and it keeps only ${toMB(MOST_KEPT_BYTES)} MB. ` +
        `Pull, move or exclude ${someOf(tooLarge.reverse())}, or pass force to keep no copy of that.`,
    )
  }

  /** Comes just before the file or link goes. If it is to be written into, `isRewritten` has it copied and not linked. */
  keep(path: RelPath, old: Stats, isRewritten = false): void {
    if (!(old.isFile() || old.isSymbolicLink())) return
    const folder = `${this.store}/${this.own}`
    if (!this.hasKept) {
      mkdirSync(this.store, { recursive: true })
      writeFileSync(`${folder}.untold`, "")
      this.hasKept = true
    }
    const to = under(folder, path)
    mkdirSync(dirname(to), { recursive: true })
    removeAll(to)
    setAside(under(this.tree.folder, path), to, !isRewritten && old.isFile() && old.nlink === 1)
  }

  /** Notes what syncs had written at some paths, so that bringing them back can tell whether the checkout moved on. */
  noteAncestors(ancestors: Changes): void {
    if (ancestors.size === 0) return
    const stored = ancestorsOf(`${this.store}/${this.own}`)
    stored.save(stored.read().tree.with(ancestors), randomId())
  }

  /** What this call has kept, and what earlier ones kept that ended without a result. */
  untold(canGoHome: (path: RelPath, ancestors: Tree) => boolean = () => false): Array<Overwritten> {
    return this.untoldNames().flatMap((name) => {
      const folder = `${this.store}/${name}`
      const paths = quietly(() => filesBelow(folder)) ?? []
      const ancestors = ancestorsOf(folder).read().tree
      const isContested = !paths.every((path) => canGoHome(path, ancestors))
      return paths.length === 0 ? [] : summaryOf(paths, isContested, relative(this.root, folder) as RelPath)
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
      const isOver = isExpired(name) || bytes > MOST_KEPT_BYTES || newer >= MOST_KEPT_CALLS
      if (isOver && !told.includes(name))
        for (const part of [folder, `${folder}.ancestors`]) quietly(() => removeAll(part))
    }
  }

  private untoldNames(): Array<string> {
    const marked = this.names.flatMap((name) => (name.endsWith(".untold") ? name.slice(0, -".untold".length) : []))
    return [...new Set([...marked, ...(this.hasKept || this.names.includes(this.own) ? [this.own] : [])])]
  }
}

/** Keeps these files of a tree, which the caller then deletes. Gives what a result must name. */
export const keepFiles = (
  root: string,
  tree: TreeFolders,
  paths: ReadonlyArray<RelPath>,
  force: boolean,
): Array<Overwritten> => {
  if (paths.length === 0) return []
  const copies = new KeptCopies(root, tree, randomId())
  const tooLarge = copies.tooLargeAmong(paths, force)
  for (const path of paths) {
    const old = lstatIfPresent(under(tree.folder, path))
    if (old !== undefined && !tooLarge.has(path)) copies.keep(path, old)
  }
  const kept = copies.untold()
  copies.tidy()
  return kept
}
