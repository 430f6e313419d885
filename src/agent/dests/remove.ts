import { execFile } from "node:child_process"
import { existsSync } from "node:fs"
import { rm } from "node:fs/promises"
import { promisify } from "node:util"
import { PATHS_SHOWN } from "../../domain/limits.ts"
import {
  baselineOf,
  isWithin,
  nameOf,
  parentOf,
  type RelPath,
  STATE_FOLDER,
  shown,
  TOP,
  under,
} from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { messageOf } from "../../domain/text.ts"
import { randomId, removeAll } from "../../fs/disk.ts"
import type { RemoveDest } from "../../wire/dest-messages.ts"
import type { Message } from "../../wire/fields.ts"
import type { WireMessage } from "../../wire/messages.ts"
import { forgetBursts } from "../bursts.ts"
import { type Agent, Refusal } from "../context.ts"
import { allJobs, jobFolder, stopJob } from "../jobs/store.ts"
import { hasKeptCopies } from "../kept.ts"
import { realPlace } from "../place.ts"
import { isCheckTree, ownerOf, stateFolderOf, writeStatus } from "../status.ts"
import { Lock } from "../sync/lock.ts"
import { findBoxWork } from "./box-work.ts"
import { discardState, isGone, namedPlaces, sweepStates } from "./states.ts"
import { type BoxTree, MOST_FOLDERS_WALKED, syncedTrees } from "./trees.ts"

const PULSE_MS = 500

/** Dest, the dests inside it, and what boxsync made for it. They are sorted, so that all take their locks in one order. */
const treesOf = (root: string, place: RelPath): Array<BoxTree> => {
  const folder = under(root, place)
  if (place === TOP) throw new Refusal("dest", `${folder} is the box's root, which is never removed.`)
  const trees = syncedTrees(root).filter((tree) => isWithin(tree.dest, place) || ownerOf(tree) === place)
  const isThere = !isGone(root, place)
  if (isThere ? trees.some(({ dest }) => dest === place) : trees.length > 0)
    return trees.sort((a, b) => (a.dest < b.dest ? -1 : 1))
  throw new Refusal("dest", isThere ? `No sync made ${folder}, so it is left alone.` : `The box has no dest ${folder}.`)
}

/** Some tools, such as Go, leave folders that their owner may not write in. */
export const removeTree = async (folder: string): Promise<void> => {
  const remove = (): Promise<void> => rm(folder, { recursive: true, force: true })
  const unlock = (): Promise<unknown> =>
    promisify(execFile)("find", [folder, "-type", "d", "!", "-perm", "-700", "-exec", "chmod", "u+rwx", "{}", ";"])
  try {
    await remove().catch(() => unlock().then(remove, remove))
  } catch (cause) {
    throw new Error(`${folder} is only partly removed: ${messageOf(cause)}`)
  }
}

/** What would be lost, counted from `place`. Only boxsync's own commands work in a scratch tree. */
const workIn = async (
  agent: Agent,
  place: RelPath,
  trees: ReadonlyArray<BoxTree>,
  slices: Slices,
): Promise<Array<string>> => {
  const work: Array<Array<string>> = []
  for (const tree of trees) {
    const owner = ownerOf(tree)
    const isOutermost = !isWithin(parentOf(tree.dest), place)
    if (!isOutermost || (owner !== undefined && tree.dest !== baselineOf(owner))) continue
    const paths = await findBoxWork(agent, tree.dest, slices)
    work.push(tree.dest === place ? paths : paths.map((path) => `../${nameOf(tree.dest)}/${path}`))
  }
  return work.flat()
}

const removeLocked = async (
  agent: Agent,
  place: RelPath,
  trees: ReadonlyArray<BoxTree>,
  force: boolean,
  slices: Slices,
): Promise<WireMessage> => {
  const { root } = agent
  const findWork = async (): Promise<Array<string>> => (force ? [] : workIn(agent, place, trees, slices))
  const jobs = allJobs(root).filter(({ cwd }) => trees.some(({ dest }) => isWithin(cwd, dest)))
  const stoppedJobs = jobs.filter(({ state }) => state === "running").length

  let work = await findWork()
  if (work.length === 0) {
    const stops = await Promise.all(jobs.map(({ jobId }) => stopJob(root, jobId)))
    if (stops.includes(false)) throw new Error(`A job in ${under(root, place)} does not stop, so nothing was removed.`)
    // A job may have saved something as it ended.
    if (stoppedJobs > 0) work = await findWork()
  }
  if (work.length > 0) return { type: "destHasWork", count: work.length, paths: work.slice(0, PATHS_SHOWN) }

  // The state goes last, so that a removal which is cut short can be repeated. Until then, no baseline is compared with.
  for (const { dest, status } of trees) if (status.isBaseline) writeStatus(root, dest, { ...status, isSynced: false })
  for (const { dest } of trees) await removeTree(under(root, dest))
  for (const { jobId } of jobs) removeAll(jobFolder(root, jobId))
  const removed = trees.map(({ dest }) => dest)
  for (const state of removed.map((dest) => stateFolderOf(root, dest)))
    if (existsSync(state) && (force || !hasKeptCopies(state))) discardState(state)
  forgetBursts(root, removed)
  return { type: "destRemoved", removed, stoppedJobs }
}

export const removeDest = async (agent: Agent, { dest, force }: Message<typeof RemoveDest>): Promise<void> => {
  const { root, channel } = agent
  const place = realPlace(root, dest, "dest")
  const slices = new Slices(channel.ended)
  const locks: Array<Lock> = []
  const pulse = setInterval(() => {
    for (const lock of locks) lock.touch()
    agent.beat()
  }, PULSE_MS)
  let answer: WireMessage
  try {
    await sweepStates(root, MOST_FOLDERS_WALKED, slices)
    const trees = treesOf(root, place)
    for (const tree of trees) {
      const lock = new Lock(stateFolderOf(root, tree.dest), randomId())
      await lock.take(channel.ended, agent.beat)
      locks.push(lock)
    }
    answer = await removeLocked(agent, place, trees, force, slices)
  } finally {
    clearInterval(pulse)
    for (const lock of locks) lock.release()
  }
  await channel.send(answer)
}

/** Tells what would be lost with the whole root. If that is nothing, the jobs are stopped first, as for one dest. */
export const vacateRoot = async (agent: Agent): Promise<void> => {
  const { root, channel } = agent
  const slices = new Slices(channel.ended, agent.beat)
  const findWork = async (): Promise<Array<string>> => {
    const trees = syncedTrees(root)
    const own = new Set([STATE_FOLDER as RelPath, ...trees.filter(isCheckTree).map(({ dest }) => dest)])
    const withCopies = namedPlaces(root).filter((dest) => hasKeptCopies(stateFolderOf(root, dest)))
    return [
      ...(await findBoxWork(agent, TOP, slices, own)),
      ...withCopies.map((dest) => `copies kept from ${shown(dest)}`),
    ]
  }
  let work = await findWork()
  const running = allJobs(root).filter(({ state }) => state === "running")
  if (work.length === 0 && running.length > 0) {
    await Promise.all(running.map(({ jobId }) => stopJob(root, jobId)))
    work = await findWork()
  }
  await channel.send({ type: "destHasWork", count: work.length, paths: work.slice(0, PATHS_SHOWN) })
}
