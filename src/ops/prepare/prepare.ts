import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import type { BoxFault, Endpoint, PrepareEvent, PrepareOrder } from "../../box/endpoint.ts"
import type { BoxRef } from "../../box/service.ts"
import { type Caller, emit, hearing, withProgressTicks } from "../../domain/caller.ts"
import type { TreeName } from "../../domain/events.ts"
import { type Note, notesAmong } from "../../domain/notes.ts"
import { type RelPath, shown } from "../../domain/path.ts"
import type { VariableMap } from "../../domain/project.ts"
import type { ServiceResult, StepResult } from "../../domain/setup.ts"
import { installerOf } from "../../ecosystems/all.ts"
import { type FinishedCommand, runCommand } from "../exec/command.ts"
import { bounded } from "../exec/excerpt.ts"
import { mainJobId } from "../jobs/waitable.ts"
import { hasWork, type Setup } from "./setup.ts"

const DEFAULT_CACHE_MB = 5000
const DEFAULT_IDLE_SEC = 3600
const READY_WITHIN_SEC = 180
const NOT_FOUND = 127

/** A folder that a sync has filled: dest, its baseline, or a scratch copy. */
export interface TreeOnBox {
  readonly box: BoxRef
  readonly endpoint: Endpoint
  readonly folder: RelPath
  readonly tree: TreeName
  /** Whether nothing has run there since a sync of the whole tree. If not, the box looks at each input. */
  readonly isJustSynced: boolean
}

export interface PreparedTree {
  /** If not, the last of `setup` or `services` failed, and no command should run. */
  readonly ok: boolean
  readonly setup: ReadonlyArray<StepResult>
  /** One for each of `setup`. Two trees with the same keys have the same output. */
  readonly keys: ReadonlyArray<string>
  readonly services: ReadonlyArray<ServiceResult>
  /** What the services add to the command's environment. */
  readonly env: VariableMap
  /** The paths that are made from this tree's own files. */
  readonly made: ReadonlyArray<RelPath>
  /** The command of the last step that ran. */
  readonly lastRun?: FinishedCommand | undefined
  readonly notes: ReadonlyArray<Note>
}

const NOTHING_YET: PreparedTree = { ok: true, setup: [], keys: [], services: [], env: {}, made: [], notes: [] }

const pairsOf = (env: VariableMap): Array<[string, string]> => Object.entries(env).sort(([a], [b]) => (a < b ? -1 : 1))

/** A variable that makes no sense counts as unset. */
const setting = (name: string, usual: number, isValid: (value: number) => boolean): Effect.Effect<number> =>
  Config.number(name).pipe(
    Effect.filterOrFail((value) => Number.isFinite(value) && isValid(value)),
    Effect.orElseSucceed(() => usual),
  )

const orderFor = ({ folder, isJustSynced }: TreeOnBox, setup: Setup): Effect.Effect<PrepareOrder> =>
  Effect.gen(function* () {
    const { shell, steps, services, timeoutSec } = setup
    const env = pairsOf(setup.env)
    return {
      folder,
      isJustSynced,
      shell,
      steps: steps.map((step) => ({
        ...step,
        out: [...step.out],
        inputs: step.inputs?.slice(),
        env: pairsOf(step.env),
      })),
      deriveWith: setup.isDerived ? env : undefined,
      cacheMB: yield* setting("BOXSYNC_CACHE_MB", DEFAULT_CACHE_MB, (size) => size >= 0),
      services: services && {
        specs: Object.entries(services).map(([name, service]) => ({
          ...service,
          name,
          env: pairsOf(service.env ?? {}),
        })),
        env,
        readyWithinSec: Math.min(timeoutSec ?? READY_WITHIN_SEC, READY_WITHIN_SEC),
        idleSec: yield* setting("BOXSYNC_SERVICE_IDLE_SEC", DEFAULT_IDLE_SEC, (seconds) => seconds > 0),
      },
    }
  })

/** Tells the caller that a command's start and output are set-up's, and not those of the command that it asked for. */
const asSetup = (step: string): (<A, E, R>(work: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R | Caller>) =>
  hearing((event, passOn) => {
    if (event.type === "started") return passOn({ ...event, start: { ...event.start, step } })
    return passOn(event.type === "output" ? { ...event, chunk: { ...event.chunk, step } } : event)
  })

const runStep = (
  { box, endpoint, tree }: TreeOnBox,
  { shell, timeoutSec, isOwnCommand }: Setup,
  { cwd, cmd, env }: Extract<PrepareEvent, { type: "stepDue" }>,
): Effect.Effect<FinishedCommand, BoxFault, Caller> => {
  // uv would link each file to its own cache, which it never checks, so that one edit in place would outlive every rerun.
  const command = {
    cwd,
    orRoot: false,
    cmd,
    shell,
    timeoutSec,
    env: [["UV_LINK_MODE", "copy"] as [string, string], ...env],
  }
  const run = (jobId?: string): Effect.Effect<FinishedCommand, BoxFault, Caller> =>
    runCommand({ box, endpoint, command: { ...command, jobId }, purpose: cmd }, tree)
  return isOwnCommand ? Effect.flatMap(mainJobId, run) : asSetup(cmd)(run())
}

const withStep = (
  sofar: PreparedTree,
  done: Extract<PrepareEvent, { type: "stepDone" }>,
  { timeoutSec }: Setup,
): PreparedTree => {
  const { cmd, state, durationMs, unmatched, unsteady } = done
  const failed = state === "failed" ? sofar.lastRun : undefined
  const { stdout, stderr } = failed
    ? bounded(failed.output.stdout, failed.output.stderr)
    : { stdout: undefined, stderr: undefined }
  const installer = installerOf(cmd)?.name
  const step = {
    dir: shown(done.dir),
    cmd,
    state,
    durationMs,
    exitCode: failed?.exitCode,
    stdout,
    stderr,
    jobId: failed?.jobId,
  }
  return {
    ...sofar,
    ok: state !== "failed",
    setup: [...sofar.setup, step],
    keys: [...sofar.keys, done.key],
    made: [...sofar.made, ...done.out],
    notes: notesAmong(
      ...sofar.notes,
      unmatched.length > 0 && { code: "inputs-unmatched", cmd, paths: unmatched },
      unsteady.length > 0 && { code: "inputs-changed", cmd, paths: unsteady },
      done.isReinstall && { code: "install-reads-sources", cmd },
      failed?.timedOut && { code: "timed-out", timeoutSec },
      failed?.exitCode === NOT_FOUND &&
        installer !== undefined &&
        stderr?.includes(`${installer}: `) && { code: "installer-missing", installer },
    ),
  }
}

const withService = (
  sofar: PreparedTree,
  { name, state, port, jobId, env, failure }: Extract<PrepareEvent, { type: "serviceDone" }>,
  { givenNames }: Setup,
): PreparedTree => ({
  ...sofar,
  ok: failure === undefined,
  services: [...sofar.services, { name, state, port, jobId, ...failure }],
  env: { ...sofar.env, ...Object.fromEntries(env.filter(([variable]) => !givenNames.includes(variable))) },
  notes: notesAmong(...sofar.notes, failure && { code: "service-failed", name, exitCode: failure.exitCode }),
})

const DOING = {
  starting: "starting the service",
  waiting: "waiting for another call's run of",
  restoring: "restoring the output of",
  storing: "caching the output of",
}

/** Runs a tree's steps from that tree's own files, and starts its services. If all is current, that is one round trip. */
export const prepare = (place: TreeOnBox, setup: Setup): Effect.Effect<PreparedTree, BoxFault, Caller> =>
  Effect.gen(function* () {
    const { next, answer } = yield* place.endpoint.prepare(yield* orderFor(place, setup))
    for (let prepared = NOTHING_YET; ; ) {
      const event = yield* next
      if (event.type === "prepared") return prepared
      if (event.type === "stepDone") prepared = withStep(prepared, event, setup)
      else if (event.type === "serviceDone") prepared = withService(prepared, event, setup)
      else if (event.type === "stepSkipped")
        prepared = { ...prepared, notes: [...prepared.notes, { code: "step-skipped", dir: event.dir, cmd: event.cmd }] }
      else if (event.type === "stepBusy") {
        const message = `${DOING[event.doing]} "${event.cmd}"`
        yield* emit({ type: "progress", progress: { phase: "cloning", message }, isTimed: true })
      } else {
        const lastRun = yield* runStep(place, setup, event)
        prepared = { ...prepared, lastRun }
        yield* answer(lastRun.exitCode === 0)
      }
    }
  }).pipe(Effect.scoped, withProgressTicks(), (work) => (hasWork(setup) ? work : Effect.succeed(NOTHING_YET)))
