// Trees that last only as long as the stream that asked for them.
import { readdirSync } from "node:fs"
import { child, isWithin, nameOf, parentOf, type RelPath, scratchOf, under } from "../domain/path.ts"
import { lstatIfPresent, quietly } from "../fs/disk.ts"
import { type Message, parse } from "../wire/fields.ts"
import { type HoldScratch, TreeNews, type WatchTree } from "../wire/scratch-messages.ts"
import { forgetBursts, watchBursts } from "./bursts.ts"
import type { Agent } from "./context.ts"
import { removeTree } from "./dests/remove.ts"
import { allJobs, stopJob } from "./jobs/store.ts"
import { realPlace } from "./place.ts"
import { readStatus, stateFolderOf } from "./status.ts"

/** Only an agent that was killed leaves a scratch tree behind. */
const ABANDONED_MS = 24 * 3600 * 1000

const remove = async ({ root }: Agent, place: RelPath): Promise<void> => {
  const running = allJobs(root).filter(({ state, cwd }) => state === "running" && isWithin(cwd, place))
  await Promise.all(running.map(({ jobId }) => stopJob(root, jobId)))
  for (const folder of [under(root, place), stateFolderOf(root, place)]) await removeTree(folder)
  forgetBursts(root, [place])
}

const abandonedBeside = (root: string, dest: RelPath): Array<RelPath> =>
  (quietly(() => readdirSync(under(root, parentOf(dest)))) ?? [])
    .filter((name) => name.replace(/[0-9a-f]{16}$/, "") === nameOf(scratchOf(dest, "")))
    .map((name) => child(parentOf(dest), name))
    .filter((place) => readStatus(root, place)?.isBaseline)
    .filter((place) => Date.now() - (lstatIfPresent(stateFolderOf(root, place))?.mtimeMs ?? 0) > ABANDONED_MS)

export const holdScratch = async (agent: Agent, request: Message<typeof HoldScratch>): Promise<void> => {
  const dest = realPlace(agent.root, request.dest, "dest")
  try {
    for (const place of abandonedBeside(agent.root, dest)) await remove(agent, place)
    await agent.channel.receive()
  } finally {
    await remove(agent, scratchOf(dest, request.id))
  }
  await agent.channel.send({ type: "scratchRemoved" })
}

/** Tells, each time that it is asked, whether a sync has changed the tree since this began. */
export const watchTree = async ({ root, channel }: Agent, { tree }: Message<typeof WatchTree>): Promise<void> => {
  const changedBy = watchBursts(root, realPlace(root, tree, "dest"))
  for (;;) {
    parse(await channel.receive(), TreeNews)
    await channel.send({ type: "treeNews", hasChanged: changedBy().length > 0 })
  }
}
