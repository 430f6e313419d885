// The trees that syncs have made on this box.
import { readdirSync } from "node:fs"
import { child, type RelPath, TOP, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { lstatIfPresent, quietly } from "../../fs/disk.ts"
import type { FindGone } from "../../wire/dest-messages.ts"
import type { Message } from "../../wire/fields.ts"
import type { Agent } from "../context.ts"
import { type DestStatus, isCheckTree, ownerOf, readStatus, stateFolderOf } from "../status.ts"
import { Dest } from "../sync/dest.ts"
import { isGone, namedPlaces, sweepStates } from "./states.ts"

/** How far a call that is about dests looks for those that the first release made. */
export const MOST_FOLDERS_WALKED = 200_000
const MOST_LENDERS = 32

export interface BoxTree {
  readonly dest: RelPath
  readonly status: DestStatus
  readonly syncedAtMs: number
}

/** The most recently synced comes first. */
export const syncedTrees = (root: string): Array<BoxTree> =>
  namedPlaces(root)
    .flatMap((dest) => {
      const status = readStatus(root, dest)
      if (status === undefined || isGone(root, dest)) return []
      const timeOf = (name: string): number => lstatIfPresent(`${stateFolderOf(root, dest)}/${name}`)?.mtimeMs ?? 0
      return { dest, status, syncedAtMs: Math.round(Math.max(0, timeOf("status.json"), timeOf("sent"))) }
    })
    .sort((a, b) => b.syncedAtMs - a.syncedAtMs)

/** The dests that a new one may copy from, likeliest first. They are not kept warm, since each is read once. */
export const lendersFor = (root: string, place: RelPath): Array<Dest> =>
  syncedTrees(root)
    .filter((tree) => tree.dest !== place && ownerOf(tree) === undefined)
    .slice(0, MOST_LENDERS)
    .map(({ dest }) => new Dest(under(root, dest), stateFolderOf(root, dest)))

/** The root's other folders are other dests, or somebody else's, so there only the synced files count. */
const bytesOf = async ({ root, dests }: Agent, dest: RelPath, slices: Slices): Promise<number> => {
  let bytes = 0
  if (dest === TOP)
    dests
      .at(TOP)
      .sent.read()
      .tree.forEach(({ size }) => {
        bytes += size
      })
  const waiting = dest === TOP ? [] : [dest]
  for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
    for (const name of quietly(() => readdirSync(under(root, folder))) ?? []) {
      const path = child(folder, name)
      const stats = quietly(() => lstatIfPresent(under(root, path)))
      if (stats?.isDirectory()) waiting.push(path)
      else bytes += stats?.size ?? 0
    }
    if (slices.isOver()) await slices.pause()
  }
  return bytes
}

export const listDests = async (agent: Agent): Promise<void> => {
  const slices = new Slices(agent.channel.ended, agent.beat)
  await sweepStates(agent.root, MOST_FOLDERS_WALKED, slices)
  const trees = syncedTrees(agent.root)
  const places = new Set<RelPath | undefined>(trees.map(({ dest }) => dest))
  const dests = []
  // A baseline whose dest was deleted by hand is listed, or nobody would know to remove it.
  for (const tree of trees.filter((one) => isCheckTree(one) || !places.has(ownerOf(one)))) {
    const { dest, status, syncedAtMs } = tree
    const checkOf = isCheckTree(tree) ? ownerOf(tree) : undefined
    dests.push({ dest, checkOf, source: status.source, syncedAtMs, bytes: await bytesOf(agent, dest, slices) })
  }
  await agent.channel.send({ type: "destList", dests })
}

export const findGone = async ({ root, channel }: Agent, { dests }: Message<typeof FindGone>): Promise<void> =>
  void (await channel.send({ type: "gone", dests: dests.filter((dest) => isGone(root, dest)) }))
