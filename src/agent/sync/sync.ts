import { baselineOf, type RelPath, TOP } from "../../domain/path.ts"
import { decodeChanges } from "../../domain/rows.ts"
import { Slices } from "../../domain/slices.ts"
import { Tree } from "../../domain/tree.ts"
import { malformed, WireError } from "../../domain/wire-error.ts"
import { UnsteadyError } from "../../fs/hash.ts"
import type { Message } from "../../wire/fields.ts"
import { HAS_ZSTD } from "../../wire/packing.ts"
import { Compare, type Open } from "../../wire/sync-messages.ts"
import { type Agent, Refusal } from "../context.ts"
import { nameState, sweepStates } from "../dests/states.ts"
import { lendersFor } from "../dests/trees.ts"
import { realPlace } from "../place.ts"
import { readStatus } from "../status.ts"
import { atMostEvery } from "../timer.ts"
import { converse } from "./converse.ts"
import type { Dest } from "./dest.ts"
import { DestScan } from "./dest-scan.ts"
import { Lock, listen } from "./lock.ts"
import { OverwrittenFiles } from "./overwritten.ts"
import { Staging } from "./staging.ts"
import { findTarget, type SyncTarget } from "./target.ts"

const PULSE_MS = 1000
/** How far a sync looks for the dests of the first release. It must not hold the sync up. */
const MOST_FOLDERS_WALKED = 2000

const twinOf = (agent: Agent, open: Message<typeof Open>, place: RelPath): Dest | undefined => {
  if (open.baselineOf !== undefined) return agent.dests.at(realPlace(agent.root, open.baselineOf, "dest"))
  return place !== TOP && readStatus(agent.root, baselineOf(place)) ? agent.dests.at(baselineOf(place)) : undefined
}

/** A first sync that was cut short has left no status, but a record of the files that were arriving. */
const isBoxsyncsOwn = (root: string, place: RelPath, dest: Dest): boolean =>
  readStatus(root, place)?.isBaseline ?? dest.holdsWritten(TOP)

/** Scans dest while the client scans its side, then takes the tree that it wants. */
const serve = async (
  agent: Agent,
  open: Message<typeof Open>,
  target: SyncTarget,
  dest: Dest,
  lock: Lock,
  staging: Staging,
): Promise<void> => {
  const slices = new Slices(agent.channel.ended, () => {
    lock.touch()
    agent.beat()
  })
  const place = target.folder
  const twin = twinOf(agent, open, place)
  const isNew = dest.isEmpty()
  nameState(agent.root, place)
  const lenders = isNew && twin === undefined && !open.isPartial ? lendersFor(agent.root, place) : []
  const isBare = isNew && twin === undefined && lenders.length === 0 && staging.oldStages.length === 0
  dest.load()
  if (open.scratch !== undefined && !isNew && !isBoxsyncsOwn(agent.root, place, dest))
    throw new Refusal(
      "dest",
      `boxsync needs ${dest.folder} for a tree of its own, and did not make it. Move it, or pass another dest.`,
    )
  const sent = open.isPartial ? { tree: Tree.empty, id: undefined } : dest.sent.read()
  const knowsBase = open.base !== undefined && open.base === sent.id
  await agent.channel.send({
    type: "opened",
    ...target,
    knowsBase,
    isNew,
    isBare,
    takesAll: isBare || undefined,
    takesZstd: HAS_ZSTD || undefined,
    source: readStatus(agent.root, place)?.source,
  })

  // State grows with each new dest, so this is when to clear it. The client is busy with its own scan.
  if (isNew && twin === undefined) await sweepStates(agent.root, MOST_FOLDERS_WALKED, slices, place)
  const scan = open.isPartial ? new DestScan(dest.cache) : dest.wholeScan(open.useJournal)
  await scan.refresh(sent.tree, slices)
  let request = await listen(agent, lock, Compare)
  if (request.base !== undefined && !knowsBase) request = await listen(agent, lock, Compare)
  if (request.sendsAll && !isBare) throw malformed("every file, unasked")
  const listed = decodeChanges(request.body)
  const isAgainstSent = request.base !== undefined || sent.tree.size === 0
  const changes = isAgainstSent ? listed : sent.tree.changesTo(Tree.empty.with(listed))
  const wanted = sent.tree.with(changes)
  if (wanted.size !== request.files) throw malformed("a tree of the wrong size")
  const overwritten = new OverwrittenFiles({ agent, open, place, dest, wanted })
  await converse(
    { agent, open, request, place, dest, twin, lenders, lock, staging, scan, overwritten, wanted, changes },
    slices,
  )
}

const serveLocked = async (agent: Agent, open: Message<typeof Open>, target: SyncTarget, dest: Dest): Promise<void> => {
  const lock = new Lock(dest.stateFolder, open.syncId)
  await lock.take(agent.channel.ended, agent.beat)
  // On a very slow link one frame takes long to arrive, and both the lock and the client must know that it is moving.
  let heard = agent.channel.receivedBytes
  const pulse = setInterval(() => {
    if (agent.channel.receivedBytes - heard < 1024) return
    heard = agent.channel.receivedBytes
    lock.touch()
    agent.beat()
  }, PULSE_MS)
  let staging: Staging | undefined
  try {
    staging = new Staging(dest.stateFolder, lock.token)
    await serve(agent, open, target, dest, lock, staging)
  } catch (cause) {
    // What arrived is kept for the next attempt, unless the box itself failed, perhaps for want of space.
    if (cause instanceof UnsteadyError) await agent.channel.send({ type: "unsteady", path: cause.path })
    else if (!(cause instanceof WireError && cause.reason === "cut")) staging?.sweep()
    throw cause
  } finally {
    clearInterval(pulse)
    lock.release()
  }
}

/** The box's side of the sync of one tree. */
export const sync = (agent: Agent, open: Message<typeof Open>): Promise<void> => {
  const target = findTarget(agent.root, open)
  const beat = atMostEvery(open.beatMs, agent.beat)
  return agent.dests.use(target.folder, (dest) => serveLocked({ ...agent, beat }, open, target, dest))
}
