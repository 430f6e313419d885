import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import { Box, type SyncNews } from "../../box/service.ts"
import { type Caller, enterPhase, withProgressTicks } from "../../domain/caller.ts"
import { DEFAULT_TIMEOUT_SEC, type ExecRequest, type ExecResult } from "../../domain/exec.ts"
import { type Note, notesAmong, type Unworded } from "../../domain/notes.ts"
import { shown } from "../../domain/path.ts"
import { someOf } from "../../domain/text.ts"
import { type ComparedRuns, runInBoth } from "./baseline.ts"
import { type CommandCall, runCommand } from "./command.ts"
import { bounded } from "./excerpt.ts"

/** What a front end takes a request's silence to mean. */
export interface ExecDefaults {
  /** Without `timeoutSec`, let the command run as long as it takes. */
  readonly noDefaultTimeout?: boolean | undefined
  /** Without `cwd`, run in this folder if the box has it, else in the root. */
  readonly preferredCwd?: string | undefined
}

const namesOf = (dests: SyncNews["failed"]): Array<string> =>
  dests.map((dest) => (dest === undefined ? "a folder" : shown(dest)))

const report = (
  { box, command, purpose }: CommandCall,
  { mine, comparison }: ComparedRuns,
  news: SyncNews,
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
    news.running.length > 0 && { code: "sync-running", paths: namesOf(news.running) },
    mine.timedOut && { code: "timed-out", timeoutSec: command.timeoutSec },
    ...(comparison?.notes ?? []).map((text): Note => ({ code: "comparison", text })),
  ),
  warning:
    news.failed.length === 0
      ? undefined
      : `NOT SYNCED: the last sync to ${someOf(namesOf(news.failed))} on box ${box.id} did not succeed, so this command may have run on old files. Sync again before you trust its result.`,
})

/** Runs a command on a box. A command that fails is a result with `ok: false`, not an error. */
export const exec = (
  request: ExecRequest,
  { noDefaultTimeout, preferredCwd }: ExecDefaults = {},
): Effect.Effect<Unworded<ExecResult>, BoxFault, Box | Caller> =>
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
    const call: CommandCall = { box, endpoint, command, purpose: request.note }
    const running = request.baseline ? runInBoth(call) : Effect.map(runCommand(call, "mine"), (mine) => ({ mine }))
    return yield* (yield* boxes.unsynced(box)).tell((news) => Effect.map(running, (ran) => report(call, ran, news)))
  }).pipe(Effect.scoped, withProgressTicks())
