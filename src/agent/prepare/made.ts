// A tree's record of what boxsync has made in it: the output of steps, and clones of dest's paths.
import { rmSync } from "node:fs"
import * as v from "valibot"
import { enclosing, foldersOf, isWithin, type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { isCache, isRestless } from "../../ecosystems/all.ts"
import { lstatIfPresent, quietly, readTextIfPresent, writeWhole } from "../../fs/disk.ts"
import { Id, Path } from "../../wire/fields.ts"
import { unshare } from "./clone.ts"
import {
  type Drift,
  driftFrom,
  listPaths,
  readInventory,
  type Survey,
  saveInventory,
  stampsIn,
  takeInventory,
} from "./inventory.ts"

const MOST_RECORDS = 200

const Made = v.object({
  /** The same for one step, or one cloned path, whatever its key. */
  id: v.optional(Id, "00000000"),
  /** Empty if the output is boxsync's own, and good for nothing. */
  key: v.string(),
  out: v.array(Path),
  /** In a clean room: what the step wrote besides. */
  strays: v.optional(v.array(Path)),
  /** Tells the tree from a later one in the same place. */
  treeStamp: v.optional(v.string()),
  /** For an install: a digest of the manifests that it went by. */
  manifests: v.optional(v.string()),
  /** The step wrote into the output of another. */
  amends: v.optional(v.boolean()),
  /** It is a clone of dest's, which in a clean room no one else may have changed. */
  borrowed: v.optional(v.picklist(["editable", "exact"])),
})
export type Made = v.InferOutput<typeof Made>

/** The first version had no inventories, so none of its steps is current. */
const Stored = v.object({ version: v.picklist([1, 2]), steps: v.array(Made) })

interface TreeFolders {
  readonly folder: string
  readonly stateFolder: string
}

export interface WalkedTree extends TreeFolders {
  readonly slices: Slices
}

type TreeState = Pick<TreeFolders, "stateFolder">

/** A record that is lost or damaged is empty, so that each step is restored or run. */
export const readMade = ({ stateFolder }: TreeState): Array<Made> =>
  quietly(() => v.parse(Stored, JSON.parse(readTextIfPresent(`${stateFolder}/steps.json`) ?? "")).steps) ?? []

export const pathsOf = ({ out, strays = [] }: Made): Array<RelPath> => [...out, ...strays]

/** The paths that steps have made in a tree, and those that were cloned into it. */
export const madePaths = (tree: TreeState): Array<RelPath> => readMade(tree).flatMap(pathsOf)

export const inventoryFile = ({ stateFolder }: TreeState, id: string, of: "own" | "source" = "own"): string =>
  `${stateFolder}/made/${id}-${of}.json`

/** Rewrites the records. Those that `change` leaves out lose their inventories. */
export const changeMade = (tree: TreeState, change: (all: Array<Made>) => Array<Made>): void => {
  const before = readMade(tree)
  const steps = change(before).slice(-MOST_RECORDS)
  writeWhole(`${tree.stateFolder}/steps.json`, JSON.stringify({ version: 2, steps }))
  for (const { id } of before.filter((old) => !steps.some(({ id }) => id === old.id)))
    for (const of of ["own", "source"] as const) rmSync(inventoryFile(tree, id, of), { force: true })
}

/** Has each of these made again, when it is next asked for. */
export const spoil = (tree: TreeState, isSpoilt: (made: Made) => boolean | undefined): void =>
  changeMade(tree, (all) => all.map((made) => (isSpoilt(made) ? { ...made, key: "" } : made)))

const treeStampOf = ({ folder }: TreeFolders): string => {
  const { ino, birthtimeMs } = lstatIfPresent(folder) ?? {}
  return `${ino} ${birthtimeMs}`
}

/** A later step may remake a part of this output, as `prisma generate` does in `node_modules`. That part is its own. */
const innerPaths = (tree: TreeState, made: Made): Array<RelPath> =>
  madePaths(tree).filter((inner) => made.out.some((path) => inner !== path && isWithin(inner, path)))

const surveyOf = (tree: WalkedTree, made: Made, skipped: ReadonlyArray<RelPath>): Survey => {
  const others = new Set([...innerPaths(tree, made), ...skipped])
  const { folder, slices } = tree
  const tops = pathsOf(made).filter((path) => !isRestless(path) && !others.has(path))
  return { folder, slices, tops, skips: (path) => others.has(path) || isRestless(path) }
}

/** Records the paths as they are now, but for `skipped`. Comes last, so that work which is cut short leaves nothing that counts. */
export const recordMade = async (tree: WalkedTree, made: Made, skipped: ReadonlyArray<RelPath> = []): Promise<void> => {
  const survey = surveyOf(tree, made, skipped)
  const linked: Array<string> = []
  const first = await takeInventory(survey, (file, stats) => stats.isFile() && stats.nlink > 1 && linked.push(file))
  for (const file of linked) {
    unshare(file)
    if (tree.slices.isOver()) await tree.slices.pause()
  }
  saveInventory(inventoryFile(tree, made.id), linked.length === 0 ? first : await takeInventory(survey))
  const record = { ...made, treeStamp: treeStampOf(tree) }
  changeMade(tree, (all) => [...all.filter(({ id }) => id !== made.id), record])
}

export const liesBeyondLink = (folder: string, path: RelPath): boolean =>
  foldersOf(path).some((outer) => lstatIfPresent(under(folder, outer))?.isDirectory() === false)

/** What has happened to an output since it was recorded. Nothing if that cannot be told. New caches do not count. */
export const driftOf = async (
  tree: WalkedTree,
  made: Made,
  skipped: ReadonlyArray<RelPath> = [],
): Promise<Drift | undefined> => {
  const inventory = readInventory(inventoryFile(tree, made.id))
  if (inventory === undefined || made.treeStamp !== treeStampOf(tree)) return undefined
  if (pathsOf(made).some((path) => liesBeyondLink(tree.folder, path))) return undefined
  const { altered, added } = await driftFrom(inventory, surveyOf(tree, made, skipped))
  const inner = [...innerPaths(tree, made), ...skipped]
  const isNews = (path: RelPath): boolean => !isCache(path) && !inner.some((other) => isWithin(other, path))
  return { altered, added: added.filter(isNews) }
}

/** The files and links at or below these paths that are not as boxsync left them: somebody's work. */
export const editsAt = async (tree: WalkedTree, paths: ReadonlyArray<RelPath>): Promise<Array<RelPath>> => {
  const skips = (path: RelPath): boolean => isRestless(path) || isCache(path)
  const tops = paths.filter((path) => enclosing(path, { has: skips }) === undefined)
  const files = stampsIn(await listPaths({ folder: tree.folder, slices: tree.slices, tops, skips }))
  if (files.length === 0) return []
  const inventories = readMade(tree).flatMap(({ id }) => readInventory(inventoryFile(tree, id)) ?? [])
  const known = new Map(inventories.flatMap(stampsIn))
  return files.flatMap(([path, stamp]) => (known.get(path) === stamp ? [] : path))
}
