import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import type { Box } from "../../box/service.ts"
import { type Caller, emit } from "../../domain/caller.ts"
import type { SyncError } from "../../domain/errors.ts"
import type { ExecResult, RunRequest, RunResult } from "../../domain/exec.ts"
import type { Unworded } from "../../domain/notes.ts"
import { shown } from "../../domain/path.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { type SyncOutcome, syncTrees } from "../sync/sync.ts"
import { type ExecDefaults, exec } from "./exec.ts"

/** Runs a command where a sync has landed, which for one file is the folder that it went into. */
export const execInDest = (
  { id, cmd, env, timeoutSec, baseline }: RunRequest,
  { own }: SyncOutcome,
  defaults: ExecDefaults,
): Effect.Effect<Unworded<ExecResult>, BoxFault, Box | Caller> =>
  exec({ id, cmd, env, timeoutSec, cwd: shown(own.opened.folder), baseline: baseline !== undefined }, defaults)

/** Syncs, removing files that were deleted here, then runs the command in dest. Nothing runs unless all is synced. */
export const run = (
  request: RunRequest,
  defaults: ExecDefaults = {},
): Effect.Effect<Unworded<RunResult>, SyncError | BoxFault, Box | Git | Fs | Caller> =>
  Effect.gen(function* () {
    const outcome = yield* syncTrees(request, true)
    const sync = outcome.result
    yield* emit({ type: "synced", result: sync })
    if (!sync.ok || request.dryRun) return { ok: sync.ok, sync }
    const ran = yield* execInDest(request, outcome, defaults)
    return { ok: ran.ok, sync, exec: ran }
  })
