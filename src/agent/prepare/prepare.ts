import { readdirSync } from "node:fs"
import { sameContent } from "../../domain/entry.ts"
import { MB, PATHS_SHOWN } from "../../domain/limits.ts"
import { child, type RelPath, relativeTo, shown, under } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { deriveInstalls, isInstallFolder } from "../../ecosystems/all.ts"
import { lstatIfPresent, randomId, removeAll } from "../../fs/disk.ts"
import { type Message, parse } from "../../wire/fields.ts"
import { Answered, type Prepare, type StepBusy, type StepDone, type StepSpec } from "../../wire/prepare-messages.ts"
import { type Agent, Refusal } from "../context.ts"
import { commandPath } from "../exec/environment.ts"
import { destAround } from "../exec/places.ts"
import { realPlace } from "../place.ts"
import { readStatus } from "../status.ts"
import { cacheFolderOf, StepCache } from "./cache.ts"
import { BEAT_MS, holding } from "./holding.ts"
import { forgetMade, isCurrent, madePaths, recordMade } from "./made.ts"
import { startServices } from "./services.ts"
import { namesItsTree, stampOutside } from "./sharing.ts"
import { keyOfStep, type PlacedStep, placeStep, type Surroundings } from "./step.ts"
import { StepTree } from "./tree.ts"

/** One step on its way to being current in one tree. */
interface StepWork {
  readonly agent: Agent
  readonly cache: StepCache
  readonly step: PlacedStep
  readonly around: Surroundings
}

type StepOutcome = Pick<Message<typeof StepDone>, "state" | "unsteady"> & { readonly key: string }

const tell = ({ agent, step }: StepWork, doing: Message<typeof StepBusy>["doing"]): Promise<unknown> =>
  agent.channel.send({ type: "stepBusy", cmd: step.cmd, doing })

const destWithin = (root: string, place: RelPath): RelPath | undefined => {
  if (isInstallFolder(place) || !lstatIfPresent(under(root, place))?.isDirectory()) return undefined
  if (readStatus(root, place) !== undefined) return place
  for (const item of readdirSync(under(root, place), { withFileTypes: true })) {
    const found = item.isDirectory() ? destWithin(root, child(place, item.name)) : undefined
    if (found !== undefined) return found
  }
  return undefined
}

/** A step starts from nothing, so that its output owes nothing to an earlier run and it writes through no hard link. */
const clearOut = ({ agent, step, around: { tree } }: StepWork): void => {
  for (const path of step.out) {
    const dest = destWithin(agent.root, child(tree.place, path))
    if (dest !== undefined)
      throw new Refusal("out", `out ${path} covers the synced folder ${dest}, and a step replaces its out.`)
  }
  forgetMade(tree, step)
  for (const path of step.out) removeAll(under(tree.folder, path))
}

const runStep = async (work: StepWork, inputs: Tree, key: string): Promise<StepOutcome> => {
  const { agent, cache, step } = work
  const { tree } = work.around
  const outside = await stampOutside(tree, step)
  await agent.channel.send({ type: "stepDue", cwd: child(tree.place, step.dir), cmd: step.cmd, env: step.env })
  if (!parse(await agent.channel.receive(), Answered).ok) return { state: "failed", key, unsteady: [] }

  const now = await tree.entries(step.inputs, false)
  const unsteady = step.inputs.filter((path) => {
    const before = inputs.get(path)
    const after = now.get(path)
    return before && after ? !sameContent(before, after) : before !== after
  })
  // No key describes this output, so those of the steps after it must match nothing either.
  if (unsteady.length > 0) return { state: "ran", key: randomId(), unsteady: unsteady.slice(0, PATHS_SHOWN) }
  const made = step.out.filter((path) => lstatIfPresent(under(tree.folder, path)) !== undefined)
  if (made.length > 0 && outside === (await stampOutside(tree, step)) && !(await namesItsTree(tree, made))) {
    await tell(work, "storing")
    await cache.store(key, tree, made)
  }
  await recordMade(tree, step, key)
  return { state: "ran", key, unsteady: [] }
}

/** Takes the tree's lock and then the key's, so that trees which ask at once share one run. */
const makeCurrent = (work: StepWork): Promise<StepOutcome> => {
  const { agent, cache, step, around } = work
  const { tree } = around
  const keyed = async (): Promise<[Tree, string]> => {
    const inputs = await tree.entries(step.inputs, false)
    return [inputs, keyOfStep(step, inputs, around)]
  }
  return holding(agent, step.cmd, `${tree.stateFolder}/steps`, async () => {
    for (;;) {
      const [inputs, key] = await keyed()
      if (isCurrent(tree, key)) return { state: "current", key, unsteady: [] }
      const outcome = await holding<StepOutcome | undefined>(
        agent,
        step.cmd,
        `${cacheFolderOf(agent.root)}/lock_${key}`,
        async () => {
          // The wait may have been long.
          if ((await keyed())[1] !== key) return undefined
          clearOut(work)
          if (cache.has(key)) {
            await tell(work, "restoring")
            if (await cache.restore(key, tree)) {
              await recordMade(tree, step, key)
              return { state: "restored", key, unsteady: [] }
            }
            clearOut(work)
          }
          return runStep(work, inputs, key)
        },
      )
      if (outcome !== undefined) return outcome
    }
  })
}

const prepareTree = async (agent: Agent, request: Message<typeof Prepare>): Promise<void> => {
  const { root } = agent
  const folder = realPlace(root, request.folder, "dir")
  if (!lstatIfPresent(under(root, folder))?.isDirectory())
    throw new Refusal("dir", `dir ${shown(folder)} is not a folder on the box. Sync to it first, or pass another.`)
  const tree = new StepTree(agent, destAround(root, folder)?.folder ?? folder)
  const at = relativeTo(tree.place, folder)
  const { deriveWith: env, shell, isJustSynced } = request
  const derived = env === undefined ? [] : deriveInstalls(tree.manifests()).map((step) => ({ ...step, env, out: [] }))
  const cache = new StepCache(agent, request.cacheMB * MB)
  const searchPath = await commandPath(root)
  let keyBefore = ""
  let isAsSynced = isJustSynced
  const specs: Array<StepSpec> = [...derived, ...request.steps]
  for (const spec of specs) {
    const startedAt = performance.now()
    const step = await placeStep(root, tree, at, spec)
    const around: Surroundings = { tree, shell, searchPath, keyBefore }
    if (step.isGone) {
      // What was built from a folder that has been deleted could keep an import working.
      clearOut({ agent, cache, step, around })
      await agent.channel.send({ type: "stepSkipped", dir: spec.dir, cmd: step.cmd })
      continue
    }
    const hadOutput =
      step.readsSources && spec.inputs === undefined && madePaths(tree).some((path) => step.out.includes(path))
    const known = keyOfStep(step, await tree.entries(step.inputs, isAsSynced), around)
    const outcome: StepOutcome = isCurrent(tree, known)
      ? { state: "current", key: known, unsteady: [] }
      : await makeCurrent({ agent, cache, step, around })
    const { cmd, out, unmatched } = step
    const durationMs = Math.round(performance.now() - startedAt)
    const isReinstall = hadOutput && outcome.state === "ran"
    await agent.channel.send({
      type: "stepDone",
      dir: spec.dir,
      cmd,
      out,
      unmatched,
      isReinstall,
      durationMs,
      ...outcome,
    })
    if (outcome.state === "failed") return
    keyBefore = outcome.key
    isAsSynced &&= outcome.state === "current"
  }
  if (request.services !== undefined) await startServices(agent, tree, request.services, shell)
}

/** Makes each step current in one tree, in order, and then starts its services. It stops at a failure. */
export const prepare = async (agent: Agent, request: Message<typeof Prepare>): Promise<void> => {
  const timer = setInterval(agent.beat, BEAT_MS)
  await prepareTree(agent, request).finally(() => clearInterval(timer))
  await agent.channel.send({ type: "prepared" })
}
