import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { BoxFault } from "../../box/endpoint.ts"
import { Box } from "../../box/service.ts"
import { type Caller, enterPhase, withProgressTicks } from "../../domain/caller.ts"
import { DEFAULT_TIMEOUT_SEC, type ExecRequest, type ExecResult } from "../../domain/exec.ts"
import type { UnfinishedResult } from "../../domain/jobs.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import type { VariableMap } from "../../domain/project.ts"
import type { Terminal } from "../../domain/terminal.ts"
import { checkBackground, startInBackground } from "../jobs/background.ts"
import { mainJobId } from "../jobs/waitable.ts"
import { forwardAny, notForwardedNote } from "../ports.ts"
import type { ComparedRuns } from "./baseline.ts"
import { type CommandCall, type FinishedCommand, runCommand } from "./command.ts"
import { type CommandInput, wholeInput } from "./input.ts"
import { endedResult, finishedOf, unfinishedResult } from "./result.ts"
import { destNames, notSyncedWarning, overrunWarning, treeChangedWarning, unsentWarning } from "./warnings.ts"

/** What a front end takes a request's silence to mean. */
export interface ExecDefaults {
  /** Without `timeoutSec`, let the command run as long as it takes. */
  readonly noDefaultTimeout?: boolean | undefined
  /** Without `cwd`, run in this folder if the box has it, else in the root. */
  readonly preferredCwd?: string | undefined
  /** Without `stdin`, the command gets this input. */
  readonly input?: CommandInput | undefined
  /** The command gets a terminal like this one. */
  readonly terminal?: Terminal | undefined
  /** This process ends with the call, so it cannot forward the ports of a background job. */
  readonly isLastCall?: boolean | undefined
  /** In a comparison, these variables have other values in the baseline. */
  readonly baselineEnv?: VariableMap | undefined
}

export const timeoutOf = (
  { timeoutSec }: Pick<ExecRequest, "timeoutSec">,
  defaults: ExecDefaults,
): number | undefined => timeoutSec ?? (defaults.noDefaultTimeout ? undefined : DEFAULT_TIMEOUT_SEC)

/** A command's result, and whether a sync from another checkout than `ownSource` changed its tree. */
export interface ExecOutcome<Result = ExecResult> {
  readonly result: Unworded<Result>
  readonly isOverrun: boolean
  readonly ledger: ComparedRuns["ledger"]
}

/** What came of a command, and where it ran. */
interface Ran<Result> {
  readonly result: Unworded<Result>
  readonly mine: Pick<FinishedCommand, "cwd" | "dest" | "changedBy">
  readonly ledger?: ComparedRuns["ledger"]
}

type Running<A> = Effect.Effect<A, BoxFault, Box | Caller>

/** Connects, and works out the command that a request means. */
export const commandCall = (
  request: ExecRequest,
  defaults: ExecDefaults,
): Effect.Effect<CommandCall, BoxFault, Box | Caller | Scope.Scope> =>
  Effect.gen(function* () {
    const { cmd, shell, stdin, background, baseline } = request
    const { preferredCwd, terminal, input: streamed, baselineEnv } = defaults
    const given = stdin === undefined ? streamed : Buffer.from(stdin)
    const input = given && baseline ? yield* wholeInput(given) : given
    const boxes = yield* Box
    const box = yield* boxes.resolve(request.id)
    yield* enterPhase("connecting")
    const endpoint = yield* boxes.connect(box)
    const command = {
      jobId: yield* mainJobId,
      cwd: yield* endpoint.pathOf("cwd", request.cwd ?? preferredCwd ?? "."),
      orRoot: request.cwd === undefined,
      cmd,
      shell,
      env: Object.entries({ ...(terminal && { TERM: terminal.name }), ...request.env }),
      timeoutSec: background ? request.timeoutSec : timeoutOf(request, defaults),
    }
    return { box, endpoint, command, input, terminal, baselineEnv, report: request.report, purpose: request.note }
  })

/** The judge and its readers are loaded on demand, since they would slow every command's start. */
const inBothTrees = (call: CommandCall): Running<ComparedRuns> =>
  Effect.flatMap(
    Effect.promise(() => import("./baseline.ts")),
    ({ runInBoth }) => runInBoth(call),
  )

const toItsEnd = (call: CommandCall, { baseline, note }: ExecRequest): Running<Ran<ExecResult>> =>
  Effect.gen(function* () {
    const runs: ComparedRuns = baseline ? yield* inBothTrees(call) : { mine: yield* runCommand(call, "mine") }
    const { mine, ledger, comparison } = runs
    const ended = endedResult(call.command, mine)
    const notes = [...(ended.notes ?? []), ...(comparison?.notes ?? [])]
    return { mine, ledger, result: { ...ended, note, ...comparison, notes } }
  })

const untilReady = (
  call: CommandCall,
  { readyPort, readyLog, note }: ExecRequest,
  { noDefaultTimeout }: ExecDefaults,
): Running<Ran<ExecResult | UnfinishedResult>> =>
  Effect.gen(function* () {
    const readyWithinSec = noDefaultTimeout ? undefined : DEFAULT_TIMEOUT_SEC
    const job = yield* startInBackground(call, { readyPort, readyLog, readyWithinSec })
    const mine = finishedOf(job)
    if (mine === undefined)
      return { mine: { cwd: job.cwd, dest: job.dest }, result: unfinishedResult(call.box.id, job) }
    const ended = endedResult(call.command, mine)
    const notes = notesAmong(!job.isReady && { code: "ended-early" }, ...(ended.notes ?? []))
    return { mine, result: { ...ended, ok: ended.ok && job.isReady === true, note, notes } }
  })

/**
 * Adds to what came of a command why it may not have run on the caller's files.
 * `ownSource` is the checkout that has just been synced to the command's folder, if one has.
 */
export const withWarnings = <Outcome extends Ran<ExecResult | UnfinishedResult>, E, R>(
  { box, command }: CommandCall,
  running: Effect.Effect<Outcome, E, R>,
  ownSource: string | undefined,
): Effect.Effect<Outcome, E, R | Box | Caller> =>
  Effect.flatMap(
    Effect.flatMap(Box, ({ unsynced }) => unsynced(box)),
    ({ tell }) =>
      tell(command.cwd, (news) =>
        Effect.gen(function* () {
          const unsent = ownSource === undefined && news.failed.length === 0 && (yield* unsentWarning(box, command.cwd))
          const outcome = yield* running
          const { result, mine } = outcome
          const notes = notesAmong(
            news.running.length > 0 && { code: "sync-running", paths: destNames(news.running) },
            ...(result.notes ?? []),
          )
          const warnings = [
            notSyncedWarning(box, news),
            (ownSource === undefined && (yield* overrunWarning(box, mine.dest))) || unsent,
            treeChangedWarning(mine, ownSource),
          ]
          return { ...outcome, result: { ...result, notes, warning: warnings.filter(Boolean).join("\n") || undefined } }
        }),
      ),
  )

/** Runs a request's command in some way, with its ports and its warnings. */
const execWith =
  <Result extends ExecResult | UnfinishedResult>(
    running: (call: CommandCall, request: ExecRequest, defaults: ExecDefaults) => Running<Ran<Result>>,
  ) =>
  (request: ExecRequest, defaults: ExecDefaults, ownSource?: string): Running<ExecOutcome<Result>> =>
    Effect.gen(function* () {
      const call = yield* commandCall(request, defaults)
      const isTooBrief = request.background && defaults.isLastCall
      const ports = isTooBrief ? undefined : yield* forwardAny(request)
      const ran = running(call, request, defaults) as Running<Ran<Result> & Ran<ExecResult>>
      const { result, mine, ledger } = yield* withWarnings(call, ran, ownSource)
      const isOverrun = mine.changedBy?.some((source) => source !== ownSource) ?? false
      const unforwarded = isTooBrief && "running" in result && notForwardedNote(call.box.id, request.ports)
      const notes = notesAmong(...(result.notes ?? []), unforwarded)
      return { result: { ...result, ports, notes }, isOverrun, ledger }
    }).pipe(Effect.scoped, withProgressTicks())

/** Runs a command to its end. */
export const execOn = execWith(toItsEnd)

/** The same, unless the request is for the background. */
export const execOrStartOn = execWith<ExecResult | UnfinishedResult>((call, request, defaults) =>
  request.background ? untilReady(call, request, defaults) : toItsEnd(call, request),
)

/** Runs a command on a box. A command that fails is a result with `ok: false`, not an error. */
export const exec = (
  request: ExecRequest,
  defaults: ExecDefaults = {},
): Running<Unworded<ExecResult | UnfinishedResult>> =>
  Effect.andThen(checkBackground(request), execOrStartOn(request, defaults)).pipe(Effect.map(({ result }) => result))
