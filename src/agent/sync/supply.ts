import { realpathSync } from "node:fs"
import { dirname } from "node:path"
import type { Difference } from "../../domain/comparison.ts"
import { type Entry, FOLDER, isFile, sameContent, UNREAD } from "../../domain/entry.ts"
import { type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { ifPresent, lstatIfPresent } from "../../fs/disk.ts"
import { hashPath } from "../../fs/hash.ts"
import type { Dest } from "./dest.ts"
import type { SyncTask } from "./task.ts"

/** Below this size a signature costs more than it saves. */
const LEAST_FOR_DELTA = 256 * 1024
/** A pass over the tree, in search of an edit's content, costs for each file what sending this many bytes does. */
const SEARCH_BYTES_PER_FILE = 10
/** A new dest stops looking in others once it has been through this many of their files. */
const MOST_LENT_FILES = 300_000

/** Where a file that differs gets its content. */
export type Supply =
  | { readonly from: "client"; readonly basis?: string | undefined }
  | { readonly from: "copy" | "oldStage"; readonly file: string }
  | { readonly from: "nothing" }

export const differenceOf = (supply: Supply): Difference =>
  supply.from !== "client" ? "onBox" : supply.basis === undefined ? "upload" : "delta"

/** The files that old stages hold at `path`, unless a staged link leads there. */
const leftoversAt = ({ staging }: SyncTask, path: RelPath): Array<string> =>
  staging.oldStages
    .map((stage) => under(stage, path))
    .filter((file) => lstatIfPresent(file) && ifPresent(() => realpathSync.native(dirname(file))) === dirname(file))

/** Paths in dest and its twin that had one of the sought hashes when they were last seen. */
const candidatesFor = (task: SyncTask, sought: ReadonlyMap<RelPath, Entry>): Map<string, Array<[Dest, RelPath]>> => {
  const candidates = new Map([...sought.values()].map(({ hash }): [string, Array<[Dest, RelPath]>] => [hash, []]))
  const offer = (dest: Dest) => (entry: Entry | undefined, path: RelPath) => {
    const places = entry && candidates.get(entry.hash)
    if (places !== undefined && places.length < 3) places.push([dest, path])
  }
  for (const path of new Set([...task.changes.keys(), ...task.scan.drift.keys()])) {
    const held = task.scan.held(path)
    offer(task.dest)(held?.hash === UNREAD ? task.dest.lastWritten(path) : held, path)
  }
  const soughtBytes = [...sought.values()].reduce((sum, { size }) => sum + size, 0)
  const isSmallEdit =
    soughtBytes < SEARCH_BYTES_PER_FILE * task.wanted.size &&
    [...sought.keys()].every((path) => task.scan.held(path) !== undefined)
  if (!isSmallEdit) for (const dest of [task.dest, task.twin]) dest?.sent.read().tree.forEach(offer(dest))
  return candidates
}

const findBasis = (task: SyncTask, path: RelPath, entry: Entry): string | undefined => {
  if (entry.size < LEAST_FOR_DELTA || !isFile(entry)) return undefined
  const versions = [
    ...(task.scan.held(path)?.hash ? [under(task.dest.folder, path)] : []),
    ...leftoversAt(task, path),
    ...(task.twin?.sent.read().tree.has(path) ? [under(task.twin.folder, path)] : []),
  ]
  const sizeOf = (file: string): number => {
    const stats = lstatIfPresent(file)
    return stats?.isFile() ? stats.size : 0
  }
  return versions.filter((file) => sizeOf(file) >= LEAST_FOR_DELTA / 4).sort((a, b) => sizeOf(b) - sizeOf(a))[0]
}

/** Has other dests supply what would be uploaded. Each is read only if something is still lacking. */
const borrow = async (
  { lenders }: SyncTask,
  sought: ReadonlyMap<RelPath, Entry>,
  supplies: Map<RelPath, Supply>,
  slices: Slices,
): Promise<void> => {
  const lacking = new Map<string, Array<RelPath>>()
  for (const [path, { hash }] of sought)
    if (supplies.get(path)?.from === "client") lacking.get(hash)?.push(path) ?? lacking.set(hash, [path])
  let searched = 0
  for (const lender of lenders) {
    if (lacking.size === 0 || searched > MOST_LENT_FILES) return
    const { tree } = lender.sent.read()
    searched += tree.size
    for (const other of tree.pathsWhere(({ hash }) => lacking.has(hash))) {
      const { hash } = tree.get(other) as Entry
      const paths = lacking.get(hash)
      const held = paths && (await lender.current(other, slices).catch(() => undefined))
      if (held && paths?.every((path) => sameContent(held, sought.get(path) as Entry))) {
        for (const path of paths) supplies.set(path, { from: "copy", file: under(lender.folder, other) })
        lacking.delete(hash)
      }
      if (slices.isOver()) await slices.pause()
    }
  }
}

const FROM_CLIENT: Supply = { from: "client" }

const unsought = ({ mode }: Entry): Supply => (mode === FOLDER ? { from: "nothing" } : FROM_CLIENT)

/** For a box that has nothing. */
export const supplyAll = ({ wanted }: SyncTask): Map<RelPath, Supply> => {
  const supplies = new Map<RelPath, Supply>()
  wanted.forEach((entry, path) => void supplies.set(path, unsought(entry)))
  return supplies
}

/** Finds for each differing file the cheapest source of its content. */
export const findSupplies = async (
  task: SyncTask,
  differing: ReadonlyMap<RelPath, Entry>,
  slices: Slices,
): Promise<Map<RelPath, Supply>> => {
  const sought = new Map([...differing].filter(([, entry]) => entry.hash !== UNREAD && entry.mode !== FOLDER))
  const candidates = sought.size > 0 ? candidatesFor(task, sought) : undefined
  const has = (found: Entry | undefined, entry: Entry): boolean => found !== undefined && sameContent(found, entry)

  const supplyOf = async (path: RelPath, entry: Entry): Promise<Supply> => {
    for (const file of leftoversAt(task, path))
      if (has(await hashPath(file, slices).catch(() => undefined), entry)) return { from: "oldStage", file }
    const inTwin: Array<[Dest, RelPath]> = task.twin?.sent.read().tree.has(path) ? [[task.twin, path]] : []
    for (const [dest, other] of [...inTwin, ...(candidates?.get(entry.hash) ?? [])])
      if (has(await dest.current(other, slices).catch(() => undefined), entry))
        return { from: "copy", file: under(dest.folder, other) }
    return { from: "client", basis: findBasis(task, path, entry) }
  }

  const supplies = new Map<RelPath, Supply>()
  for (const [path, entry] of differing) {
    supplies.set(path, sought.has(path) ? await supplyOf(path, entry) : unsought(entry))
    if (slices.isOver()) await slices.pause()
  }
  if (task.lenders.length > 0) await borrow(task, sought, supplies, slices)
  return supplies
}
