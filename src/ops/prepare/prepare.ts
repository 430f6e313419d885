import * as Config from "effect/Config"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { BoxFault, Endpoint, PrepareEvent, PrepareOrder } from "../../box/endpoint.ts"
import type { BoxRef } from "../../box/service.ts"
import { type Caller, emit, hearing, withProgressTicks } from "../../domain/caller.ts"
import type { TreeName } from "../../domain/events.ts"
import { PATHS_SHOWN } from "../../domain/limits.ts"
import { type Note, notesAmong } from "../../domain/notes.ts"
import { type RelPath, shown } from "../../domain/path.ts"
import type { VariableMap } from "../../domain/project.ts"
import type { ServiceResult, StepResult, ToolResult } from "../../domain/setup.ts"
import { printable } from "../../domain/text.ts"
import { installerOf } from "../../ecosystems/all.ts"
import type { Fs } from "../../fs/service.ts"
import { type FinishedCommand, runCommand } from "../exec/command.ts"
import { bounded } from "../exec/excerpt.ts"
import { mainJobId } from "../jobs/waitable.ts"
import { keptNotes } from "../sync/box-work.ts"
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
  readonly tools: ReadonlyArray<ToolResult>
  readonly setup: ReadonlyArray<StepResult>
  /** One for each of `setup`. Two trees with the same keys have the same output. */
  readonly keys: ReadonlyArray<string>
  readonly services: ReadonlyArray<ServiceResult>
  /** What tools, installs and services add to the command's environment. */
  readonly env: VariableMap
  /** The `PATH` that a command has on the box when nothing sets one. */
  readonly searchPath?: string
  /** The paths that are made from this tree's own files. */
  readonly made: ReadonlyArray<RelPath>
  /** The last command that set-up ran. */
  readonly lastRun?: FinishedCommand | undefined
  readonly notes: ReadonlyArray<Note>
}

type EventOf<Type> = Extract<PrepareEvent, { type: Type }>

const NOTHING_YET: PreparedTree = {
  ok: true,
  tools: [],
  setup: [],
  keys: [],
  services: [],
  env: {},
  made: [],
  notes: [],
}

const pairsOf = (env: VariableMap): Array<[string, string]> => Object.entries(env).sort(([a], [b]) => (a < b ? -1 : 1))

/** A variable that makes no sense counts as unset. */
const setting = (name: string, usual: number, isValid: (value: number) => boolean): Effect.Effect<number> =>
  Config.number(name).pipe(
    Effect.filterOrFail((value) => Number.isFinite(value) && isValid(value)),
    Effect.orElseSucceed(() => usual),
  )

const orderFor = ({ folder, isJustSynced }: TreeOnBox, setup: Setup, isClean: boolean): Effect.Effect<PrepareOrder> =>
  Effect.gen(function* () {
    const { shell, steps, services, timeoutSec, isDerived, force } = setup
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
      deriveWith: isDerived ? env : undefined,
      env,
      isClean,
      commands: hasWork(setup) ? [...setup.commands] : undefined,
      force,
      cacheMB: yield* setting("BOXSYNC_CACHE_MB", DEFAULT_CACHE_MB, (size) => size >= 0),
      services: services && {
        specs: Object.entries(services).map(([name, service]) => ({
          ...service,
          name,
          inputs: service.inputs?.slice(),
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
  { cwd, cmd, env }: EventOf<"stepDue">,
): Effect.Effect<FinishedCommand, BoxFault, Caller> => {
  const command = { cwd, orRoot: false, cmd, shell, timeoutSec, env }
  const run = (jobId?: string): Effect.Effect<FinishedCommand, BoxFault, Caller> =>
    runCommand({ box, endpoint, command: { ...command, jobId }, purpose: cmd }, tree)
  return isOwnCommand ? Effect.flatMap(mainJobId, run) : asSetup(cmd)(run())
}

const failureOf = (ran: FinishedCommand | undefined): Pick<StepResult, "exitCode" | "stdout" | "stderr" | "jobId"> => {
  if (ran === undefined) return {}
  const { stdout, stderr } = bounded(ran.output.stdout, ran.output.stderr)
  return { exitCode: ran.exitCode, stdout, stderr, jobId: ran.jobId }
}

const withNotes = (sofar: PreparedTree, ...notes: ReadonlyArray<Note | false | undefined>): PreparedTree => ({
  ...sofar,
  notes: notesAmong(...sofar.notes, ...notes),
})

/** A call's own variables win. */
const withVariables = (sofar: PreparedTree, env: ReadonlyArray<[string, string]>, setup: Setup): PreparedTree => ({
  ...sofar,
  env: { ...sofar.env, ...Object.fromEntries(env.filter(([name]) => !setup.givenNames.includes(name))) },
})

const withStep = (sofar: PreparedTree, done: EventOf<"stepDone">, { timeoutSec, isDerived }: Setup): PreparedTree => {
  const { cmd, state, durationMs, unmatched, kept, unsteady, strays = [] } = done
  const failed = state === "failed" ? sofar.lastRun : undefined
  const count = kept.reduce((sum, one) => sum + one.count, 0)
  const overwritten = count > 0 ? { count, paths: kept.flatMap(({ paths }) => paths).slice(0, PATHS_SHOWN) } : undefined
  const step = { dir: shown(done.dir), cmd, state, durationMs, overwritten, ...failureOf(failed) }
  const installer = installerOf(cmd)?.name
  return withNotes(
    {
      ...sofar,
      ok: state !== "failed",
      setup: [...sofar.setup, step],
      keys: [...sofar.keys, done.key],
      made: [...sofar.made, ...done.out],
    },
    unmatched.length > 0 && { code: "inputs-unmatched", cmd, paths: unmatched },
    unsteady.length > 0 && { code: "inputs-changed", cmd, paths: unsteady },
    strays.length > 0 && !isDerived && { code: "wrote-outside-out", cmd, paths: strays },
    done.isReinstall && { code: "install-reads-sources", cmd },
    failed?.timedOut && { code: "timed-out", timeoutSec },
    failed?.exitCode === NOT_FOUND &&
      installer !== undefined &&
      step.stderr?.includes(`${installer}: `) && { code: "installer-missing", installer },
  )
}

const toolOf = ({ name, wanted, version, state }: EventOf<"toolDone">): ToolResult => ({ name, wanted, version, state })

/** A tool that the tree cannot do without fails as a step would. */
const withTool = (sofar: PreparedTree, done: EventOf<"toolDone">): PreparedTree => {
  const { name, wanted, version, lack } = done
  const told = withNotes(
    { ...sofar, tools: [...sofar.tools, toolOf(done)] },
    lack && { code: "tool-missing", name, wanted, version, ...lack },
  )
  if (!lack?.isFatal) return told
  const output = { exitCode: NOT_FOUND, stdout: "", stderr: lack.reason }
  return {
    ...told,
    ok: false,
    setup: [{ dir: ".", cmd: `get ${name} ${wanted}`, state: "failed", durationMs: 0, ...output }],
  }
}

const withService = (sofar: PreparedTree, done: EventOf<"serviceDone">): PreparedTree => {
  const { name, state, port, jobId } = done
  const ok = state !== "failed"
  const failure = ok ? {} : (done.failure ?? failureOf(sofar.lastRun))
  const service: ServiceResult = { name, state, port, jobId, ...failure }
  return withNotes(
    { ...sofar, ok, services: [...sofar.services, service] },
    !ok && { code: "service-failed", name, exitCode: service.exitCode, isReady: done.failure === undefined },
  )
}

const DOING = {
  starting: "starting the service",
  downloading: "downloading",
  waiting: "waiting for another call's run of",
  restoring: "restoring the output of",
  storing: "caching the output of",
}

type Preparing<R = never> = Effect.Effect<PreparedTree, BoxFault, Fs | Caller | R>

const converse = (place: TreeOnBox, setup: Setup, isClean: boolean): Preparing<Scope.Scope> =>
  Effect.gen(function* () {
    const { next, answer, release } = yield* place.endpoint.prepare(yield* orderFor(place, setup, isClean))
    let prepared = NOTHING_YET
    for (;;) {
      const event = yield* next
      if ("kept" in event) prepared = withNotes(prepared, ...(yield* keptNotes(place.box.id, event.kept)))
      switch (event.type) {
        case "stepBusy": {
          const message = `${DOING[event.doing]} "${event.cmd}"`
          yield* emit({ type: "progress", progress: { phase: "cloning", message }, isTimed: true })
          break
        }
        case "stepDue": {
          const lastRun = yield* runStep(place, setup, event)
          prepared = { ...prepared, lastRun }
          yield* answer(lastRun.exitCode === 0)
          break
        }
        case "toolDone":
          prepared = withTool(prepared, event)
          break
        case "stepDone":
          prepared = withStep(prepared, event, setup)
          break
        case "stepSkipped":
          prepared = withNotes(prepared, { code: "step-skipped", dir: event.dir, cmd: event.cmd })
          break
        case "serviceDone":
          prepared = withVariables(withService(prepared, event), event.env, setup)
          break
        case "prepared":
          if (isClean) yield* Effect.addFinalizer(() => release)
          return withVariables({ ...prepared, searchPath: event.searchPath }, event.env, setup)
      }
    }
  }).pipe(withProgressTicks())

/** Runs a tree's steps from that tree's own files, and starts its services. If all is current, that is one round trip. */
export const prepare = (place: TreeOnBox, setup: Setup): Preparing =>
  hasWork(setup) ? Effect.scoped(converse(place, setup, false)) : Effect.succeed(NOTHING_YET)

/**
 * As `prepare`, for a tree that is boxsync's alone. What runs have done to the steps' output is undone, and the output
 * of a step that is gone is removed. Its services start with empty data, and end with the scope.
 */
export const prepareClean = (place: TreeOnBox, setup: Setup): Preparing<Scope.Scope> => converse(place, setup, true)

export interface SetupPlan {
  /** A `missing` one would be downloaded. */
  readonly tools: ReadonlyArray<ToolResult>
  readonly steps: ReadonlyArray<Pick<StepResult, "dir" | "cmd">>
}

/** What `prepare` would do in a synced tree. It downloads nothing, and runs none of the project's code. */
export const foresee = (place: TreeOnBox, setup: Setup): Effect.Effect<SetupPlan, BoxFault> =>
  Effect.gen(function* () {
    const { next } = yield* place.endpoint.prepare({ ...(yield* orderFor(place, setup, false)), isPlan: true })
    const tools: Array<ToolResult> = []
    for (;;) {
      const event = yield* next
      if (event.type === "toolDone") tools.push(toolOf(event))
      if (event.type === "prepared")
        return { tools, steps: event.steps.map(({ dir, cmd }) => ({ dir: shown(dir), cmd })) }
    }
  }).pipe(Effect.scoped)

/** For a result's `warning`, if the tree ran with other tools than it asks for. */
export const wrongToolsWarning = (tools: ReadonlyArray<ToolResult>): string | undefined =>
  tools
    .filter(({ state, version }) => state === "missing" && version !== undefined)
    .map(
      ({ name, wanted, version }) => `This ran on ${name} ${version}, and the project asks for ${printable(wanted)}.`,
    )
    .join(" ") || undefined
