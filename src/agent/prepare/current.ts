// Makes one step current in one tree: by finding it so, by mending or restoring its output from the cache, or by running it.
import { sameContent } from "../../domain/entry.ts"
import { PATHS_SHOWN } from "../../domain/limits.ts"
import { child, under } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { lstatIfPresent, randomId } from "../../fs/disk.ts"
import type { Message } from "../../wire/fields.ts"
import type { StepBusy, StepDone } from "../../wire/prepare-messages.ts"
import type { Agent } from "../context.ts"
import { holding, runByClient } from "./client.ts"
import { isAsCloned } from "./clone.ts"
import type { Drift } from "./inventory.ts"
import { driftOf, type Made, readMade, recordMade } from "./made.ts"
import { clearOut, namesItsTree, type Room, removeKeepingWork, watchStrays } from "./output.ts"
import type { PlacedStep } from "./step.ts"

export interface StepWork {
  readonly agent: Agent
  readonly room: Room
  readonly step: PlacedStep
  /** The ids of the steps before it. */
  readonly earlier: ReadonlyArray<string>
  /** The step's own variables, with what set-up adds. */
  readonly env: Array<[string, string]>
  readonly keyFor: (inputs: Tree) => string
}

export type StepOutcome = Pick<Message<typeof StepDone>, "state" | "key"> &
  Partial<Pick<Message<typeof StepDone>, "unsteady" | "strays">>

const tell = ({ agent, step }: StepWork, doing: Message<typeof StepBusy>["doing"]): Promise<unknown> =>
  agent.channel.send({ type: "stepBusy", cmd: step.cmd, doing })

/** The tree's record of the step, if that is for this key, and what has happened to its output. */
const findOutput = async ({ room: { tree }, step }: StepWork, key: string): Promise<[Made, Drift] | undefined> => {
  const made = readMade(tree).find((one) => one.id === step.id && one.key === key)
  const drift = made && (await driftOf(tree, made))
  return drift && [made, drift]
}

/** Whether each file that the step left is unchanged. What was added does not count, and in a clean room is removed. */
export const isCurrent = async (work: StepWork, key: string): Promise<boolean> => {
  const [, drift] = (await findOutput(work, key)) ?? []
  if (work.room.isClean) work.room.tree.remove(drift?.added ?? [])
  return drift?.altered.length === 0
}

const record = async ({ room: { tree }, step }: StepWork, facts: Omit<Made, "id" | "out">): Promise<void> => {
  const manifests = step.installer && (await tree.digestOfManifests(step.dir))
  await recordMade(tree, { id: step.id, out: [...step.out], manifests, ...facts })
}

/** Gives a way to learn whether a step has written into an earlier output, which then counts as it now is. */
const watchEarlier = async ({ room: { tree }, step, earlier }: StepWork): Promise<() => Promise<boolean>> => {
  const outputs = readMade(tree).filter(({ id, borrowed }) => borrowed || earlier.includes(id))
  const before = await Promise.all(outputs.map((made) => driftOf(tree, made, step.out)))
  return async () => {
    let amends = false
    for (const [at, made] of outputs.entries()) {
      const old = before[at]
      if (old === undefined || JSON.stringify(old) === JSON.stringify(await driftOf(tree, made, step.out))) continue
      amends = true
      // What somebody else had changed stays their work.
      if (old.altered.length === 0) await recordMade(tree, made, [...old.added, ...step.out])
    }
    return amends
  }
}

const runStep = async (work: StepWork, inputs: Tree, key: string): Promise<StepOutcome> => {
  const { agent, room, step } = work
  const { tree, cache, isClean } = room
  const findStrays = await watchStrays(tree, step.out)
  const findAmends = await watchEarlier(work)
  const ok = await runByClient(agent, { cwd: child(tree.place, step.dir), cmd: step.cmd, env: work.env })
  const strays = await findStrays()
  // Only in a clean room is it certain that nobody else wrote them.
  const facts = { strays: isClean ? strays : undefined, amends: await findAmends() }
  const now = await tree.entries(step.inputs, false)
  const unsteady = step.inputs.filter((path) => {
    const before = inputs.get(path)
    const after = now.get(path)
    return before && after ? !sameContent(before, after) : before !== after
  })
  await record(work, { ...facts, key: ok && unsteady.length === 0 ? key : "" })
  if (!ok) return { state: "failed", key }
  // No key describes this output, so those of the steps after it must match nothing either.
  if (unsteady.length > 0) return { state: "ran", key: randomId(), unsteady: unsteady.slice(0, PATHS_SHOWN) }
  const made = step.out.filter((path) => lstatIfPresent(under(tree.folder, path)) !== undefined)
  if (made.length === 0) return { state: "ran", key }
  if (strays.length === 0 && !facts.amends && !(await namesItsTree(tree, made))) {
    await tell(work, "storing")
    await cache.store(key, tree, made)
  }
  return { state: "ran", key, strays: strays.slice(0, PATHS_SHOWN) }
}

/** Puts back only the files that differ from the cache's. Gives nothing if the whole output has to be made anew. */
const mend = async (work: StepWork, key: string): Promise<StepOutcome["state"] | undefined> => {
  const { room } = work
  const { tree, cache } = room
  const [made, drift] = (await findOutput(work, key)) ?? []
  if (made === undefined || drift === undefined || readMade(tree).some(({ amends }) => amends)) return undefined
  const differing = drift.altered.filter((path) => !isAsCloned({ from: cache.treeOf(key), to: tree.folder }, path))
  await removeKeepingWork(room, differing)
  if (!(await cache.restore(key, tree, differing))) return undefined
  await recordMade(tree, made, drift.added)
  return differing.length === 0 ? "current" : "restored"
}

const restoreOrRun = async (work: StepWork, inputs: Tree, key: string): Promise<StepOutcome> => {
  const { room, step } = work
  const stored = await room.cache.check(key, room.tree)
  if (stored !== undefined) {
    await tell(work, "restoring")
    const state = await mend(work, key)
    if (state !== undefined) return { state, key }
    await clearOut(room, step)
    const isRestored = await room.cache.restore(key, room.tree, stored)
    await record(work, { key: isRestored ? key : "" })
    if (isRestored) return { state: "restored", key }
  }
  await clearOut(room, step)
  return runStep(work, inputs, key)
}

/** Takes the tree's lock and then the key's, so that trees which ask at once share one run. */
export const makeCurrent = (work: StepWork): Promise<StepOutcome> => {
  const { agent, step, keyFor } = work
  const { tree, cache } = work.room
  const readInputs = (): Promise<Tree> => tree.entries(step.inputs, false)
  return holding(agent, step.cmd, `${tree.stateFolder}/steps`, async () => {
    for (;;) {
      const inputs = await readInputs()
      const key = keyFor(inputs)
      if (await isCurrent(work, key)) return { state: "current", key }
      // The wait may have been long.
      const outcome = await holding(agent, step.cmd, cache.lockOf(key), async () =>
        keyFor(await readInputs()) === key ? restoreOrRun(work, inputs, key) : undefined,
      )
      if (outcome !== undefined) return outcome
    }
  })
}
