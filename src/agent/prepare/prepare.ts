import { MB } from "../../domain/limits.ts"
import { type RelPath, relativeTo, shown, under } from "../../domain/path.ts"
import { deriveInstalls } from "../../ecosystems/all.ts"
import { usualTestCommand } from "../../ecosystems/test-command.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import type { Message } from "../../wire/fields.ts"
import type { Prepare, StepSpec } from "../../wire/prepare-messages.ts"
import { type Agent, Refusal } from "../context.ts"
import { commandPath } from "../exec/environment.ts"
import { destAround } from "../exec/places.ts"
import { realPlace } from "../place.ts"
import { StepCache } from "./cache.ts"
import { BEAT_MS } from "./client.ts"
import { isCurrent, makeCurrent, type StepOutcome, type StepWork } from "./current.ts"
import { keyOfStep, toolsOfStep } from "./key.ts"
import { madePaths, readMade, spoil } from "./made.ts"
import { clearOut, type Room } from "./output.ts"
import { startServices, stopServices } from "./services.ts"
import { idOfStep, placeStep } from "./step.ts"
import { provideTools } from "./tools.ts"
import { StepTree } from "./tree.ts"
import { AddedVariables } from "./variables.ts"

/** The steps of one request, in one tree. */
interface Chain {
  readonly agent: Agent
  readonly room: Room
  readonly request: Message<typeof Prepare>
  /** The request's folder, counted from the tree's top. */
  readonly at: RelPath
  readonly specs: ReadonlyArray<StepSpec>
}

const workFor = async (chain: Chain, spec: StepSpec, added: AddedVariables, keyBefore: string): Promise<StepWork> => {
  const { agent, room, request, at, specs } = chain
  const { root, tree } = room
  const step = await placeStep(root, tree, at, spec)
  const env = added.over(step.env)
  const place = { root, tree, dir: step.dir, env: { PATH: added.searchPath, ...Object.fromEntries(env) } }
  // Any step but a plain install may read what else lies in its tree, so a clean room takes no output from dest.
  const isSealed = step.installer !== undefined && !step.readsSources
  const clones = readMade(tree).flatMap(({ borrowed, id, key }) => (borrowed ? `${id} ${key}` : []))
  const company = isSealed ? [] : [room.isClean, clones.sort()]
  const around = [request.shell, keyBefore, company, step.isGone || (await toolsOfStep(step, request.shell, place))]
  const earlier = specs.slice(0, specs.indexOf(spec)).map((other) => idOfStep(at, other))
  return { agent, room, step, earlier, env, keyFor: (inputs) => keyOfStep(step, inputs, around, place) }
}

/** Whether these steps, which wrote into the output of others, are current, and all before them too. */
const areSettled = async (chain: Chain, ids: ReadonlyArray<string>, added: AddedVariables): Promise<boolean> => {
  const left = new Set(ids)
  let keyBefore = ""
  for (const spec of chain.specs) {
    if (left.size === 0) break
    const work = await workFor(chain, spec, added, keyBefore)
    if (work.step.isGone) continue
    keyBefore = work.keyFor(await chain.room.tree.entries(work.step.inputs, false))
    if (!(await isCurrent(work, keyBefore))) return false
    left.delete(work.step.id)
    added.addFrom(chain.room.tree, work.step)
  }
  return left.size === 0
}

/** Takes back what steps have done that no later run would undo by itself. */
const undoOutdated = async (chain: Chain, added: AddedVariables): Promise<void> => {
  const { room, at, specs } = chain
  const ids = specs.map((spec) => idOfStep(at, spec))
  const steps = readMade(room.tree).filter(({ borrowed }) => !borrowed)
  const gone = room.isClean ? steps.filter(({ id }) => !ids.includes(id)) : []
  const amenders = steps.flatMap(({ id, amends }) => (amends && ids.includes(id) ? id : []))
  for (const made of gone) await clearOut(room, made)
  if (gone.length > 0 || !(await areSettled(chain, amenders, added.copy())))
    spoil(room.tree, ({ id, borrowed }) => !borrowed && ids.includes(id))
}

/** Tells whether all steps have succeeded. */
const runChain = async (chain: Chain, added: AddedVariables): Promise<boolean> => {
  const { agent, room } = chain
  const { tree } = room
  let keyBefore = ""
  let isAsSynced = chain.request.isJustSynced
  await undoOutdated(chain, added)
  for (const spec of chain.specs) {
    const startedAt = performance.now()
    const work = await workFor(chain, spec, added, keyBefore)
    const { step } = work
    const { cmd, out, unmatched } = step
    if (step.isGone) {
      // What was built from a folder that has been deleted could keep an import working.
      await clearOut(room, step)
      await agent.channel.send({ type: "stepSkipped", dir: spec.dir, cmd, kept: room.kept.splice(0) })
      continue
    }
    const hadOutput = step.readsSources && !spec.inputs && madePaths(tree).some((path) => out.includes(path))
    const key = work.keyFor(await tree.entries(step.inputs, isAsSynced))
    const outcome: StepOutcome = (await isCurrent(work, key)) ? { state: "current", key } : await makeCurrent(work)
    await agent.channel.send({
      type: "stepDone",
      dir: spec.dir,
      cmd,
      out: [...out, ...(readMade(tree).find(({ id }) => id === step.id)?.strays ?? [])],
      unmatched,
      isReinstall: hadOutput && outcome.state === "ran",
      durationMs: Math.round(performance.now() - startedAt),
      kept: room.kept.splice(0),
      unsteady: [],
      ...outcome,
    })
    if (outcome.state === "failed") return false
    keyBefore = outcome.key
    isAsSynced &&= outcome.state === "current"
    added.addFrom(tree, step)
  }
  return true
}

const openChain = (agent: Agent, request: Message<typeof Prepare>): Chain => {
  const { root } = agent
  const { isClean = false, force = false, deriveWith: env } = request
  const folder = realPlace(root, request.folder, "dir")
  if (!lstatIfPresent(under(root, folder))?.isDirectory())
    throw new Refusal("dir", `dir ${shown(folder)} is not a folder on the box. Sync to it first, or pass another.`)
  const tree = new StepTree(agent, destAround(root, folder)?.folder ?? folder)
  const derived = env ? deriveInstalls(tree.manifests()).map((step) => ({ ...step, env, out: [] })) : []
  const room = { root, tree, cache: new StepCache(agent, request.cacheMB * MB), isClean, force, kept: [] }
  return { agent, room, request, at: relativeTo(tree.place, folder), specs: [...derived, ...request.steps] }
}

/** All that is to run. A call that names no command may get the usual one. */
const linesOf = ({ room, specs, request }: Chain, commands: ReadonlyArray<string>): Array<string> => [
  ...specs.map(({ cmd }) => cmd),
  ...(request.services?.specs ?? []).flatMap(({ cmd, prepare = "" }) => [cmd, prepare]),
  ...(commands.length > 0 ? commands : [usualTestCommand(room.tree.manifests()) ?? ""]),
]

/**
 * Gives one tree its tools, makes each step current there, in order, and then starts its services. It stops at a failure. A clean room's
 * services last until the client says so, or leaves.
 */
export const prepare = async (agent: Agent, request: Message<typeof Prepare>): Promise<void> => {
  const { root, channel } = agent
  const { services: order, shell, env = [], commands, isClean, isPlan = false } = request
  const chain = openChain(agent, request)
  const { room, specs } = chain
  const started: Array<string> = []
  const setUp = async (added: AddedVariables): Promise<void> => {
    const lines = commands && linesOf(chain, commands)
    if (lines && !(await provideTools({ agent, tree: room.tree, added, env, lines, isPlan }))) return
    if (isPlan || !(await runChain(chain, added))) return
    if (order !== undefined) await startServices({ agent, room, order, shell, env: order.env, added, started })
  }
  try {
    const added = new AddedVariables(await commandPath(root))
    const timer = setInterval(agent.beat, BEAT_MS)
    await setUp(added).finally(() => clearInterval(timer))
    const steps = specs.map(({ dir, cmd }) => ({ dir, cmd }))
    await channel.send({ type: "prepared", env: added.over(env, true), searchPath: added.searchPath, steps })
    if (isClean) await channel.receive()
  } finally {
    if (isClean) await stopServices(root, started)
  }
  if (isClean) await channel.send({ type: "released" })
}
