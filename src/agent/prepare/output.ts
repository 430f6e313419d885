// Making room for a step's output, and finding out what else a step has written.
import { createReadStream, lstatSync, readdirSync } from "node:fs"
import { MB } from "../../domain/limits.ts"
import { child, foldersOf, isWithin, type RelPath, TOP, under } from "../../domain/path.ts"
import { isInstallFolder, keptInCleanRoom } from "../../ecosystems/all.ts"
import { lstatIfPresent, stampKey } from "../../fs/disk.ts"
import type { Overwritten } from "../../wire/sync-messages.ts"
import { Refusal } from "../context.ts"
import { keepFiles } from "../kept.ts"
import { readStatus } from "../status.ts"
import type { StepCache } from "./cache.ts"
import { isAsCloned } from "./clone.ts"
import { changeMade, editsAt, madePaths, readMade } from "./made.ts"
import type { StepTree } from "./tree.ts"

/** One tree on its way to being set up. */
export interface Room {
  readonly root: string
  readonly tree: StepTree
  readonly cache: StepCache
  /** It is a clean room: it holds nobody's work, and nothing that a run has left there may count. */
  readonly isClean: boolean
  /** Somebody's work may go without a copy, if it is too large to keep. */
  readonly force: boolean
  /** The copies that have been kept, and that the client has not been told of. */
  readonly kept: Array<Overwritten>
}

const destWithin = (root: string, place: RelPath): RelPath | undefined => {
  if (isInstallFolder(place) || !lstatIfPresent(under(root, place))?.isDirectory()) return undefined
  if (readStatus(root, place) !== undefined) return place
  for (const item of readdirSync(under(root, place), { withFileTypes: true })) {
    const found = item.isDirectory() ? destWithin(root, child(place, item.name)) : undefined
    if (found !== undefined) return found
  }
  return undefined
}

/** Removes these paths, and keeps a copy of each file in them that boxsync did not make. */
export const removeKeepingWork = async (room: Room, paths: ReadonlyArray<RelPath>): Promise<void> => {
  const { root, tree, cache } = room
  for (const path of paths) {
    const dest = destWithin(root, child(tree.place, path))
    if (dest !== undefined)
      throw new Refusal("out", `out ${path} covers the synced folder ${dest}, and a step replaces its out.`)
  }
  if (!room.isClean) {
    const stored = readMade(tree).flatMap(({ key }) => (key === "" ? [] : cache.treeOf(key)))
    const isLost = (path: RelPath): boolean => !stored.some((from) => isAsCloned({ from, to: tree.folder }, path))
    const work = await editsAt(tree, tree.removable(paths))
    room.kept.push(...keepFiles(root, tree, work.filter(isLost), room.force))
  }
  tree.remove(paths)
}

/** A step starts from nothing, so that its output owes nothing to an earlier run. */
export const clearOut = async (room: Room, { id, out }: { id: string; out: ReadonlyArray<RelPath> }): Promise<void> => {
  const strays = readMade(room.tree).find((made) => made.id === id)?.strays ?? []
  await removeKeepingWork(room, [...out, ...strays])
  const isReplaced = (old: RelPath): boolean => out.some((path) => isWithin(old, path))
  changeMade(room.tree, (all) => all.filter((made) => made.id !== id && !made.out.some(isReplaced)))
}

/** Gives a way to learn what has since been written outside `out` and every other output, in the fewest paths. */
export const watchStrays = async (
  tree: StepTree,
  out: ReadonlyArray<RelPath>,
): Promise<() => Promise<Array<RelPath>>> => {
  const skipped = new Set([...out, ...madePaths(tree), ...keptInCleanRoom(tree.manifests())])
  const look = async (): Promise<Map<RelPath, string>> => {
    const files = (await tree.filesOnDisk(TOP, skipped)).filter((path) => !tree.synced.has(path))
    return new Map(files.map((path) => [path, stampKey(lstatIfPresent(under(tree.folder, path)))]))
  }
  const before = await look()
  return async () => {
    const taken = new Set([...before.keys(), ...skipped].flatMap(foldersOf))
    const isNew = (folder: RelPath): boolean => !taken.has(folder) && !tree.synced.holdsFolder(folder)
    const written = [...(await look())].filter(([path, stamp]) => before.get(path) !== stamp)
    return [...new Set(written.map(([path]) => foldersOf(path).find(isNew) ?? path))].sort()
  }
}

const holdsText = async (file: string, text: Buffer): Promise<boolean> => {
  let tail: Buffer = Buffer.alloc(0)
  for await (const chunk of createReadStream(file, { highWaterMark: MB }) as AsyncIterable<Buffer>) {
    const bytes = Buffer.concat([tail, chunk])
    if (bytes.includes(text)) return true
    tail = bytes.subarray(-text.length)
  }
  return false
}

/** A build that holds its tree's absolute path would lead another tree back to this one's code. Installs are repointed. */
export const namesItsTree = async (tree: StepTree, out: ReadonlyArray<RelPath>): Promise<boolean> => {
  const name = Buffer.from(tree.folder)
  for (const top of out.filter((path) => !isInstallFolder(path)))
    for (const path of await tree.filesOnDisk(top, new Set())) {
      const file = under(tree.folder, path)
      if (lstatSync(file).isFile() && (await holdsText(file, name))) return true
    }
  return false
}
