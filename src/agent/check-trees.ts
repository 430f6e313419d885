// The trees that `check` has beside a dest. Nobody's work is in them, so what is not expected there is removed.

import { readdirSync, unlinkSync } from "node:fs"
import { excluderOf } from "../domain/glob.ts"
import { child, foldersOf, type RelPath, STATE_FOLDER, TOP, under } from "../domain/path.ts"
import { Slices } from "../domain/slices.ts"
import { ifPresent, keyOf, randomId } from "../fs/disk.ts"
import type { CleanTree, HoldTrees } from "../wire/check-tree-messages.ts"
import type { Message } from "../wire/fields.ts"
import { forgetBursts } from "./bursts.ts"
import { type Agent, Refusal } from "./context.ts"
import { removeTree } from "./dests/remove.ts"
import { syncedTrees } from "./dests/trees.ts"
import { realPlace } from "./place.ts"
import { madePaths } from "./prepare/made.ts"
import { isCheckTree, isCheckTreeAt, ownerOf, stateFolderOf } from "./status.ts"
import { Lock } from "./sync/lock.ts"

const IDLE_MS = 7 * 24 * 3600 * 1000
const PULSE_MS = 500

const lockOf = (root: string, dest: RelPath): Lock =>
  new Lock(`${root}/${STATE_FOLDER}/checks/${keyOf(dest)}`, randomId())

/** Removes the trees that no check has used for a week, whichever dest they are for. */
const clearIdleTrees = async (root: string): Promise<void> => {
  for (const tree of syncedTrees(root)) {
    if (!isCheckTree(tree) || Date.now() - tree.syncedAtMs < IDLE_MS) continue
    const lock = lockOf(root, ownerOf(tree) as RelPath)
    // One that a check holds is about to be used.
    const isFree = await lock
      .take(AbortSignal.abort(), () => {})
      .then(
        () => true,
        () => false,
      )
    if (!isFree) continue
    try {
      for (const folder of [under(root, tree.dest), stateFolderOf(root, tree.dest)]) await removeTree(folder)
      forgetBursts(root, [tree.dest])
    } finally {
      lock.release()
    }
  }
}

export const holdTrees = async ({ root, channel, beat }: Agent, { dest }: Message<typeof HoldTrees>): Promise<void> => {
  const lock = lockOf(root, realPlace(root, dest, "dest"))
  await lock.take(channel.ended, beat)
  const pulse = setInterval(lock.touch, PULSE_MS)
  try {
    await channel.send({ type: "treesHeld" })
    await clearIdleTrees(root).catch(() => {})
    await channel.receive()
  } finally {
    clearInterval(pulse)
    lock.release()
  }
}

export const cleanTree = async (agent: Agent, request: Message<typeof CleanTree>): Promise<void> => {
  const { root, channel } = agent
  const place = realPlace(root, request.tree, "dest")
  if (!isCheckTreeAt(root, place))
    throw new Refusal("dest", `No check made ${under(root, place)}, so it is left alone.`)
  const sent = agent.dests.at(place).sent.read().tree
  const kept = new Set([...request.keep, ...madePaths(agent.dests.at(place))])
  const leadsToKept = new Set([...kept].flatMap(foldersOf))
  const isKeptByGlob = excluderOf(request.keepGlobs)
  const slices = new Slices(channel.ended, agent.beat)

  /** Says whether anything is left in the folder. */
  const clean = async (folder: RelPath): Promise<boolean> => {
    let isLeft = false
    const entries = ifPresent(() => readdirSync(under(root, child(place, folder)), { withFileTypes: true })) ?? []
    for (const entry of entries) {
      const path = child(folder, entry.name)
      const absolute = under(root, child(place, path))
      const isFolder = entry.isDirectory()
      const isNeeded = isFolder ? sent.holdsFolder(path) || sent.has(path) : sent.has(path)
      const mayHoldKept = isFolder && (leadsToKept.has(path) || request.keepGlobs.length > 0)
      if (!isFolder && isNeeded) isLeft = true
      else if (kept.has(path) || isKeptByGlob(path)) isLeft = true
      else if (isFolder && (isNeeded || mayHoldKept) && ((await clean(path)) || isNeeded)) isLeft = true
      else if (isFolder) await removeTree(absolute)
      else unlinkSync(absolute)
    }
    if (slices.isOver()) await slices.pause()
    return isLeft
  }
  await clean(TOP)
  await channel.send({ type: "treeCleaned" })
}
