import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import { Box, type SyncNews } from "../../box/service.ts"
import { type Caller, enterPhase, withProgressTicks } from "../../domain/caller.ts"
import { DEFAULT_TIMEOUT_SEC, type ExecRequest, type ExecResult } from "../../domain/exec.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import { shown } from "../../domain/path.ts"
import { forwardAny } from "../ports.ts"
import { type ComparedRuns, runInBoth } from "./baseline.ts"
import { type CommandCall, runCommand } from "./command.ts"
import { bounded } from "./excerpt.ts"
import { destNames, notSyncedWarning, overrunWarning, treeChangedWarning, unsentWarning } from "./warnings.ts"

/** What a front end takes a request's silence to mean. */
export interface ExecDefaults {
  /** Without `timeoutSec`, let the command run as long as it takes. */
  readonly noDefaultTimeout?: boolean | undefined
  /** Without `cwd`, run in this folder if the box has it, else in the root. */
  readonly preferredCwd?: string | undefined
}

/** A command's result, and whether a sync from another checkout than `ownSource` changed its tree. */
export interface ExecOutcome {
  readonly result: Unworded<ExecResult>
  readonly isOverrun: boolean
}

const report = (
  { command, purpose }: CommandCall,
  { mine, comparison }: ComparedRuns,
  news: SyncNews,
  warnings: ReadonlyArray<string | false>,
): Unworded<ExecResult> => ({
  ok: mine.exitCode === 0,
  exitCode: mine.exitCode,
  cwd: shown(mine.cwd),
  note: purpose,
  ...bounded(mine.output.stdout, mine.output.stderr),
  durationMs: mine.durationMs,
  timedOut: mine.timedOut,
  ...comparison,
  notes: notesAmong(
    news.running.length > 0 && { code: "sync-running", paths: destNames(news.running) },
    mine.timedOut && { code: "timed-out", timeoutSec: command.timeoutSec },
    ...(comparison?.notes ?? []),
  ),
  treeChanged: mine.changedBy?.length ? true : undefined,
  warning: warnings.filter(Boolean).join("\n") || undefined,
})

/** `ownSource` is the checkout that has just been synced to the command's folder, if one has. */
export const execOn = (
  request: ExecRequest,
  { noDefaultTimeout, preferredCwd }: ExecDefaults,
  ownSource?: string,
): Effect.Effect<ExecOutcome, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const box = yield* boxes.resolve(request.id)
    yield* enterPhase("connecting")
    const endpoint = yield* boxes.connect(box)
    const command = {
      cwd: yield* endpoint.pathOf("cwd", request.cwd ?? preferredCwd ?? "."),
      orRoot: request.cwd === undefined,
      cmd: request.cmd,
      env: Object.entries(request.env ?? {}),
      timeoutSec: request.timeoutSec ?? (noDefaultTimeout ? undefined : DEFAULT_TIMEOUT_SEC),
    }
    const ports = yield* forwardAny(request)
    const call: CommandCall = { box, endpoint, command, purpose: request.note }
    const running = request.baseline ? runInBoth(call) : Effect.map(runCommand(call, "mine"), (mine) => ({ mine }))
    return yield* (yield* boxes.unsynced(box)).tell(command.cwd, (news) =>
      Effect.gen(function* () {
        const unsent = ownSource === undefined && news.failed.length === 0 && (yield* unsentWarning(box, command.cwd))
        const ran = yield* running
        const warnings = [
          notSyncedWarning(box, news),
          (ownSource === undefined && (yield* overrunWarning(box, ran.mine.dest))) || unsent,
          treeChangedWarning(ran.mine, ownSource),
        ]
        const isOverrun = ran.mine.changedBy?.some((source) => source !== ownSource) ?? false
        return { result: { ports, ...report(call, ran, news, warnings) }, isOverrun }
      }),
    )
  }).pipe(Effect.scoped, withProgressTicks())

/** Runs a command on a box. A command that fails is a result with `ok: false`, not an error. */
export const exec = (
  request: ExecRequest,
  defaults: ExecDefaults = {},
): Effect.Effect<Unworded<ExecResult>, BoxFault, Box | Caller> =>
  Effect.map(execOn(request, defaults), ({ result }) => result)
