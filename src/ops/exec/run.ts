import * as Effect from "effect/Effect"
import * as Struct from "effect/Struct"
import type { Box } from "../../box/service.ts"
import type { Caller } from "../../domain/caller.ts"
import type { SyncError } from "../../domain/errors.ts"
import { type ExecResult, RunRequest, type RunResult } from "../../domain/exec.ts"
import { shown } from "../../domain/path.ts"
import { decodeRequest } from "../../domain/schema.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { termsOf } from "../../domain/voice.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { type Outcome, syncBoth } from "../sync/sync.ts"
import { type ExecError, type ExecOptions, exec } from "./exec.ts"

export interface RunOptions extends ExecOptions {
  /** Called between the sync and the command. */
  readonly onSynced?: ((result: SyncResult) => void) | undefined
}

/** What a run's request has beyond a sync's. */
export const COMMAND_FIELDS = ["cmd", "env", "timeoutSec"] as const

/** Runs a command where a sync has landed, which for one file is the folder that it went into. */
export const execInDest = (
  { id, cmd, env, timeoutSec, baseline }: RunRequest,
  { own }: Outcome,
  options: ExecOptions,
): Effect.Effect<ExecResult, ExecError, Box | Fs> =>
  exec(
    { id, cmd, env, timeoutSec, cwd: shown(own.comparison.opened.folder), baseline: baseline !== undefined },
    options,
  )

/** Syncs, removing files that were deleted here, then runs the command in dest. Nothing runs unless all is synced. */
export const run = (
  input: RunRequest,
  options: RunOptions = {},
): Effect.Effect<RunResult, SyncError | ExecError, Box | Caller | Git | Fs> =>
  Effect.gen(function* () {
    const whole = yield* decodeRequest(RunRequest, input, termsOf(options.voice))
    const outcome = yield* syncBoth(Struct.omit(whole, ...COMMAND_FIELDS), options, true)
    const synced = outcome.result
    options.onSynced?.(synced)
    if (!synced.ok || whole.dryRun) return { ok: synced.ok, sync: synced }
    const ran = yield* execInDest(whole, outcome, { ...options, purpose: "sync" })
    return { ok: ran.ok, sync: synced, exec: ran }
  })
