import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as ExecutionStrategy from "effect/ExecutionStrategy"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import type { BoxFault } from "../../box/endpoint.ts"
import type { Box } from "../../box/service.ts"
import { type Caller, emit, hearing } from "../../domain/caller.ts"
import type { SyncError } from "../../domain/errors.ts"
import type { ExecRequest, RunRequest, RunResult, StartedRun } from "../../domain/exec.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import { shown } from "../../domain/path.ts"
import { shardVariables, UNSHARDED } from "../../domain/shard.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { checkBackground } from "../jobs/background.ts"
import { commandFor, commandOfShard, leftToSetup, type PreparedTrees, prepareTrees } from "../prepare/trees.ts"
import { checkPullable, trackChanges } from "../pull/after-command.ts"
import { type SyncOutcome, syncTrees } from "../sync/sync.ts"
import { type ExecDefaults, type ExecOutcome, execOrStartOn, timeoutOf } from "./exec.ts"

/**
 * A run's command, with what the project and dest's services add to it. It runs where the sync has landed, which for
 * one file is the folder that it went into.
 */
export const requestInDest = (
  request: RunRequest & Pick<ExecRequest, "cmd">,
  { own }: SyncOutcome,
  prepared: Pick<PreparedTrees, "env">,
): ExecRequest => {
  const { env, shell } = own.snapshot.selection.project
  return {
    ...request,
    cwd: shown(own.opened.folder),
    env: { ...env, ...prepared.env, ...request.env },
    shell: request.shell ?? shell,
    baseline: request.baseline !== undefined,
  }
}

/** A scope for a sync to hold its dest in, and a wrapper for the work whose first command lets go of it. */
export const holdUntilStart: Effect.Effect<
  {
    readonly heldFor: Scope.Scope
    readonly releasing: <A, E, R>(work: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R | Caller>
  },
  never,
  Scope.Scope
> = Effect.gen(function* () {
  const heldFor = yield* Scope.fork(yield* Effect.scope, ExecutionStrategy.sequential)
  const started = yield* Deferred.make<void>()
  yield* Effect.forkScoped(Effect.andThen(Deferred.await(started), Scope.close(heldFor, Exit.void)))
  const releasing = hearing((event, passOn) => {
    if (event.type === "started") Deferred.unsafeDone(started, Effect.void)
    return passOn(event)
  })
  return { heldFor, releasing }
})

type Running<A> = Effect.Effect<A, SyncError | BoxFault, Box | Git | Fs | Caller>

/** A run's result, with what a group needs to set it beside others. */
export interface RunOutcome extends Partial<Pick<ExecOutcome, "ledger">> {
  readonly result: Unworded<RunResult | StartedRun>
  readonly tree: Tree
}

export const runOn = (request: RunRequest, defaults: ExecDefaults): Running<RunOutcome> =>
  Effect.gen(function* () {
    yield* checkBackground(request)
    yield* checkPullable(request)
    const cmd = request.cmd ?? (yield* commandOfShard(yield* commandFor(request), UNSHARDED))
    const env = request.cmd === undefined ? { ...shardVariables(UNSHARDED), ...request.env } : request.env
    const { heldFor, releasing } = yield* holdUntilStart
    const outcome = yield* syncTrees(request, {
      isTidy: true,
      isFullScan: true,
      heldFor,
      findMadeLater: leftToSetup(request),
    })
    const { tree, selection } = outcome.own.snapshot
    const { folder, repositoryTop: top = folder } = selection
    const notes = notesAmong(...(outcome.result.notes ?? []), top !== folder && { code: "subfolder", folder, top })
    const sync = { ...outcome.result, notes }
    yield* emit({ type: "synced", result: sync })
    if (!sync.ok || request.dryRun) return { tree, result: { ok: sync.ok, sync } }
    const timeoutSec = timeoutOf(request, defaults)
    const prepared = yield* prepareTrees({ ...request, timeoutSec }, outcome.own)
    const { result: setup, baselineEnv, hasRun } = prepared
    if (setup?.ok === false) return { tree, result: { ...setup, sync } }
    const reportChanges = yield* trackChanges(request, outcome.own, hasRun)
    const {
      result: ended,
      isOverrun,
      ledger,
    } = yield* releasing(
      execOrStartOn(
        requestInDest({ ...request, cmd, env }, outcome, prepared),
        { ...defaults, baselineEnv },
        outcome.own.opened.source,
      ),
    )
    const result = { ...ended, warning: [ended.warning, prepared.warning].filter(Boolean).join("\n") || undefined }
    const { jobId, ports } = result
    if ("running" in result)
      return { tree, result: { ...setup, ok: result.ok, running: result.running, jobId, sync, exec: result, ports } }
    const changes = yield* reportChanges(result)
    const ok = result.ok && !isOverrun && changes.pull?.ok !== false
    const told = [...(setup?.notes ?? []), ...(changes.notes ?? [])]
    return { tree, ledger, result: { ...setup, ok, jobId, sync, exec: result, ports, ...changes, notes: told } }
  }).pipe(Effect.scoped)

/** Syncs, removing files that were deleted here, sets the trees up, and runs the command in dest. Nothing runs unless all is synced. */
export const run = (request: RunRequest, defaults: ExecDefaults = {}): Running<Unworded<RunResult | StartedRun>> =>
  Effect.map(runOn(request, defaults), ({ result }) => result)
