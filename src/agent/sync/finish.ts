import type { RelPath } from "../../domain/path.ts"
import { under } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { isLockfile } from "../../ecosystems/node/lockfiles.ts"
import { removeAll } from "../../fs/disk.ts"
import type { CloneOutcome } from "../../wire/clone-messages.ts"
import type { Message } from "../../wire/fields.ts"
import type { Finished, Overwritten } from "../../wire/sync-messages.ts"
import { checkDeps } from "../deps/check.ts"
import { isOwnRepository } from "../git/record.ts"
import { readStatus, touchStatus, writeStatus } from "../status.ts"
import { hasKeptModes } from "./differ.ts"
import type { SyncTask } from "./task.ts"

/** A baseline that is being changed must not be compared with. */
export const markUnsynced = ({ agent, place, open }: SyncTask): void => {
  const status = open.baselineOf === undefined ? undefined : readStatus(agent.root, place)
  if (status?.isSynced) writeStatus(agent.root, place, { ...status, isSynced: false })
}

/** A test that is sent into a baseline, to see it fail there, stays the user's own and leaves it a baseline. */
export const isGuest = ({ agent, place, open }: SyncTask): boolean =>
  open.isPartial && readStatus(agent.root, place)?.isBaseline === true

const markSynced = (task: SyncTask): void => {
  const { agent, place, open, request } = task
  if (open.file !== undefined || isGuest(task)) return
  const old = readStatus(agent.root, place)
  const status = {
    isSynced: true,
    isBaseline: open.baselineOf !== undefined,
    commitSha: request.commitSha,
    ahead: request.ahead,
    source: request.source,
    exclude: open.isPartial ? old?.exclude : request.exclude,
  }
  if (JSON.stringify(old) !== JSON.stringify({ version: 1, ...status })) writeStatus(agent.root, place, status)
  touchStatus(agent.root, place)
}

/** Records that dest holds `wanted`, and gives a baseline its dependencies. */
export const settle = async (
  task: SyncTask,
  wanted: Tree,
  litter: ReadonlyArray<RelPath>,
): Promise<CloneOutcome | undefined> => {
  const { agent, dest, open, request, staging } = task
  if (open.isPartial) {
    if (!isGuest(task)) dest.didAgreeOn(wanted.toMap())
  } else {
    const changes = wanted === task.wanted ? task.changes : dest.sent.read().tree.changesTo(wanted)
    dest.didSyncWhole(wanted, request.next, changes)
    task.scan.rebase(wanted, changes)
    dest.cache.trim(wanted)
  }
  dest.cache.save()
  let clone: CloneOutcome | undefined
  if (request.clone !== undefined) {
    await agent.channel.send({ type: "cloning" })
    const beat = (): void => {
      task.lock.touch()
      agent.beat()
    }
    const { borrowFromDest } = await import("../prepare/borrow.ts")
    clone = await borrowFromDest({ ...agent, beat }, task.place, request.clone, staging.scratch())
  }
  markSynced(task)
  for (const path of litter) removeAll(under(dest.folder, path))
  staging.sweep()
  return clone
}

/** `foretold` is for a dry run: what a real one would overwrite. */
export const sendFinished = async (
  task: SyncTask,
  outcome: Pick<Message<typeof Finished>, "changed" | "pruned" | "clone" | "keptBranches" | "hasMissed">,
  foretold?: Array<Overwritten>,
): Promise<void> => {
  const { agent, dest, wanted } = task
  const deps = checkDeps(agent, dest.folder, wanted.pathsNamed(isLockfile))
  const overwritten = foretold ?? task.overwritten.untold()
  const rest = {
    overwritten: overwritten.length > 0 ? overwritten : undefined,
    hasKeptModes: hasKeptModes(task) || undefined,
    hasRepository: isOwnRepository(dest.folder) || undefined,
  }
  await agent.channel.send({ type: "finished", ...outcome, deps, ...rest })
  if (foretold === undefined) task.overwritten.tidy()
}
