// A trial in one of the check's own trees, which holds what a fresh clone would: the files, what the steps make of them, and no more.

import * as Deferred from "effect/Deferred"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import type { BoxFault } from "../../box/endpoint.ts"
import type { Box } from "../../box/service.ts"
import { type Caller, emit, hearing, withProgressTicks } from "../../domain/caller.ts"
import type { SyncError } from "../../domain/errors.ts"
import { type CheckTree, checkTreeOf, child, type RelPath, under } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import { type Shard, shardVariables, UNSHARDED, withShard } from "../../domain/shard.ts"
import { keptInCleanRoom } from "../../ecosystems/all.ts"
import { INSTALLED_PROGRAMS } from "../../ecosystems/node/lockfiles.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { hasFailed, inSequence } from "../../verdict/attempt.ts"
import type { Narrowing } from "../../verdict/next.ts"
import type { CommandCall } from "../exec/command.ts"
import { type PreparedTree, prepareClean } from "../prepare/prepare.ts"
import { outputsOf, type Setup, setupOf } from "../prepare/setup.ts"
import { hasRunIn, setupResult } from "../prepare/trees.ts"
import { type ChangesReport, trackChanges } from "../pull/after-command.ts"
import { syncSeeded } from "../sync/baseline.ts"
import type { SyncOutcome } from "../sync/sync.ts"
import type { SyncedTree } from "../sync/task.ts"
import { type Cover, type Room, type Tried, trial, withNewJob } from "../trial/trial.ts"
import type { CheckPlan } from "./plan.ts"
import type { Version } from "./versions.ts"

export type Checking<A, R = never> = Effect.Effect<A, SyncError | BoxFault | SelectError, Box | Git | Fs | Caller | R>

/** One box of a check, once dest is synced there. */
export interface CheckBox {
  readonly plan: CheckPlan
  readonly synced: SyncOutcome
  /** What every command of the check has in common: the box, the caller's variables, input and timeout. */
  readonly call: CommandCall
  readonly shard: Shard
  /** The test files that the change cannot reach. No whole run has them, in any tree. */
  readonly spared?: Room["spared"]
  /** Marks work as this box's, where one check has several. */
  readonly doing: <A, R>(work: Checking<A, R>) => Checking<A, R>
  readonly filled: Map<CheckTree, FilledTree>
}

/** What a tree last held, and what its runs have found. */
interface FilledTree {
  readonly version: Version
  readonly synced: SyncedTree
  readonly shortcuts: Room["shortcuts"]
}

export interface Order {
  readonly tree: CheckTree
  readonly version: Version
  readonly narrowing?: Narrowing | undefined
  readonly isNarrowed?: boolean | undefined
  /** What it runs, for progress. Without one, the caller gets its output, and it runs this box's shard. */
  readonly purpose?: string | undefined
  readonly isSharded?: boolean | undefined
  readonly isSetupOnly?: boolean | undefined
  /** It is the run that is judged: it has the call's job, and what it changes is told or pulled. */
  readonly isFirst?: boolean | undefined
  readonly timeoutSec?: number | undefined
  readonly cover?: Cover | undefined
  readonly hearReading?: Room["hearReading"]
  readonly hearFailure?: Room["hearFailure"]
  /** It is got ready while the commands run: from their first failure on or, if it is likely, from their start. */
  readonly baseline?: { readonly version: Version; readonly isLikely: boolean } | undefined
}

export interface CleanTried extends Tried {
  readonly synced: SyncedTree
  readonly prepared: PreparedTree
  readonly changes?: ChangesReport | undefined
}

const NAMES = { mine: "mine", base: "baseline", mix: "scratch" } as const

/** Shows this message as the work's progress, in place of its own events. */
const unheard =
  (message: string) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R | Caller> =>
    hearing((event, passOn) =>
      event.type === "progress"
        ? passOn({ type: "progress", progress: { phase: "comparing", message }, isTimed: true })
        : undefined,
    )(work)

/** Makes the tree hold these files, and nothing that an earlier command left. */
const fill = (
  { plan, synced, call }: CheckBox,
  { tree, version }: Pick<Order, "tree" | "version">,
): Checking<SyncedTree> =>
  Effect.gen(function* () {
    const { snapshot, project, manifests } = version
    const madeLater = Effect.sync(() => outputsOf(setupOf(project, plan), manifests))
    const sync = syncSeeded({ ...synced, madeLater }, Effect.succeed(snapshot), tree)
    const clean = call.endpoint.cleanTree({
      tree: checkTreeOf(synced.own.opened.folder, tree),
      keep: [...keptInCleanRoom(manifests), ...(synced.own.history ? [".git" as RelPath] : [])],
      keepGlobs: [...(project.keep ?? [])],
    })
    // What a command left may stand where a file must go.
    const filled = yield* Effect.catchAll(sync, (error) =>
      Effect.andThen(
        Effect.mapError(clean, () => error),
        sync,
      ),
    )
    return yield* Effect.as(clean, filled)
  })

const setupFor = ({ plan, call }: CheckBox, { project, commands }: Version): Setup => ({
  ...setupOf(project, { ...plan, timeoutSec: call.command.timeoutSec }),
  commands: commands.map(({ cmd }) => cmd),
})

/** Its own steps and services wait for its trial, since they might reach what the tests under way are using. */
const readyBaseline = (box: CheckBox, version: Version): Checking<void> =>
  Effect.gen(function* () {
    yield* fill(box, { tree: "base", version })
    const setup = setupFor(box, version)
    if (!setup.isDerived) return
    const folder = checkTreeOf(box.synced.own.opened.folder, "base")
    yield* prepareClean({ ...box.call, folder, tree: "baseline", isJustSynced: true }, { ...setup, services: {} })
  }).pipe(
    Effect.scoped,
    hearing(() => {}),
  )

/** Makes the order's trial, and gets its baseline ready meanwhile. */
const besideBaseline = (
  box: CheckBox,
  { baseline, hearFailure }: Order,
  run: (hearFailure: Room["hearFailure"]) => Checking<Tried>,
): Checking<Tried, Scope.Scope> =>
  Effect.gen(function* () {
    if (baseline === undefined) return yield* run(hearFailure)
    const due = yield* Deferred.make<void>()
    if (baseline.isLikely) yield* Deferred.done(due, Exit.void)
    const readying = yield* Effect.forkScoped(Effect.andThen(due, readyBaseline(box, baseline.version)))
    const tried = yield* run((failure) => {
      Deferred.unsafeDone(due, Exit.void)
      return hearFailure?.(failure)
    })
    // If that went wrong, so will the baseline's trial, which says how.
    if (hasFailed(tried.attempt) && (yield* Deferred.isDone(due))) yield* Fiber.await(readying)
    return tried
  })

const inCleanRoom = (box: CheckBox, order: Order): Checking<CleanTried, Scope.Scope> =>
  Effect.gen(function* () {
    const { plan, call } = box
    const { tree, version, narrowing } = order
    const dest = box.synced.own.opened.folder
    const last = box.filled.get(tree)
    const same = last?.version.snapshot === version.snapshot ? last : undefined
    // The parts before the failing one have run here, and it may need what they made.
    const isMade = same !== undefined && (narrowing?.makers.length ?? 0) > 0
    const synced = isMade ? same.synced : yield* fill(box, order)
    const shortcuts = same?.shortcuts ?? new Map()
    box.filled.set(tree, { version, synced, shortcuts })

    const folder = checkTreeOf(dest, tree)
    const role = tree === "mine" ? "mine" : "baseline"
    const prepared = yield* prepareClean({ ...call, folder, tree: role, isJustSynced: true }, setupFor(box, version))
    yield* emit({ type: "prepared", result: setupResult({ [role]: prepared }) })
    const failed = [...prepared.setup, ...prepared.services].find(({ state }) => state === "failed")
    if (order.isSetupOnly && failed === undefined) return { synced, prepared, attempt: inSequence([]) }

    const shard = order.isSharded ? box.shard : UNSHARDED
    const env: Record<string, string> = {
      ...version.project.env,
      ...prepared.env,
      ...plan.env,
      ...shardVariables(shard),
    }
    // Like a package's script, a named check finds the programs that are installed in its tree.
    if (version.commands.some(({ isCheck }) => isCheck))
      env.PATH = `${under(call.endpoint.root, child(folder, INSTALLED_PROGRAMS))}:${env.PATH ?? prepared.searchPath}`
    const other = tree === "mine" ? checkTreeOf(dest, "base") : checkTreeOf(dest, "mine")
    const { cover, hearReading, isNarrowed } = order
    const watching = { cover, hearReading, spared: box.spared, shortcuts, isNarrowed }
    const room: Room = { name: NAMES[tree], tree: folder, dest, other, env, isClean: true, failed, ...watching }
    const command = {
      ...call.command,
      shell: plan.shell ?? version.project.shell,
      timeoutSec: order.timeoutSec ?? call.command.timeoutSec,
    }
    const commands = version.commands.map((one) => ({ ...one, cmd: withShard(one.cmd, shard) }))
    const skippedParts = [...(narrowing?.skippedParts ?? []), ...(isMade ? (narrowing?.makers ?? []) : [])]
    const reportChanges = order.isFirst && !failed ? yield* trackChanges(plan, synced, hasRunIn(prepared)) : undefined
    const there = order.isFirst ? { ...call, command } : withNewJob({ ...call, command })
    const tried = yield* besideBaseline(box, failed ? { ...order, baseline: undefined } : order, (hearFailure) =>
      trial(there, { ...room, hearFailure }, commands, narrowing && { ...narrowing, skippedParts }),
    )
    return { ...tried, synced, prepared, changes: reportChanges && (yield* reportChanges(tried.attempt)) }
  })

/** Its services end with it. */
export const cleanTrial = (box: CheckBox, order: Order): Checking<CleanTried> =>
  inCleanRoom(box, order).pipe(
    Effect.scoped,
    (work) => (order.purpose === undefined ? work : unheard(`running ${order.purpose}`)(work)),
    withProgressTicks(),
    box.doing,
  )
