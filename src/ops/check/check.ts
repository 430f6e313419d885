// Is this change good? Sync, set up and run. If that does not pass, compare with the baseline. Then explain.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { callerTerms, emit } from "../../domain/caller.ts"
import type { CheckRequest, CheckResult } from "../../domain/check.ts"
import type { Unworded } from "../../domain/notes.ts"
import { baselineOf, child, shown, TOP, under } from "../../domain/path.ts"
import { type Shard, UNSHARDED } from "../../domain/shard.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { Git } from "../../git/service.ts"
import type { WeighedDoubt } from "../../results/judge/doubts.ts"
import { judge } from "../../results/judge/judge.ts"
import { Crossing } from "../../results/read/crossing.ts"
import { mergeShards, worstShard } from "../../results/shards.ts"
import { commandCall, type ExecDefaults, timeoutOf, withWarnings } from "../exec/exec.ts"
import { endedResult } from "../exec/result.ts"
import { holdUntilStart } from "../exec/run.ts"
import { forwardAny } from "../ports.ts"
import { setupOf } from "../prepare/setup.ts"
import { commandOfShard, hasRunIn, leftToSetup } from "../prepare/trees.ts"
import { trackChanges } from "../pull/after-command.ts"
import { baselineChoice, syncBaseline } from "../sync/baseline.ts"
import { checkoutOf, type SyncOutcome, syncTrees } from "../sync/sync.ts"
import type { SyncGuard } from "../sync/task.ts"
import { compare } from "./compare.ts"
import { explain } from "./explain.ts"
import { type Change, changeBetween } from "./mixture.ts"
import { type CheckPlan, commandOf, planCheck } from "./plan.ts"
import { checkResult, dryResult, type FirstRun, type Judged, syncShown } from "./report.ts"
import { type Check, type Checking, onEach, openSite, placeIn } from "./site.ts"

/** Where the change branched off. */
interface Base {
  readonly revision: string
  readonly snapshot: Snapshot
}

/** A check on one box, up to the end of its first run. */
export interface Begun {
  readonly check: Check
  readonly sync: Unworded<SyncResult>
  readonly first: FirstRun
  readonly findBase: Checking<Base>
  /** For blame and prove. */
  readonly change: Either.Either<Change, { readonly message: string }> | undefined
}

const baseOf = (plan: CheckPlan, { task }: SyncOutcome, revision: string): Checking<Base> =>
  Effect.gen(function* () {
    const checkout = yield* checkoutOf(task.from, baselineChoice({ ...plan, baseline: revision }), "baseline")
    return { revision, snapshot: yield* Effect.flatMap(checkout.fullSnapshot, ({ hashed }) => hashed) }
  })

const runFirst = (check: Check, releasing: Releasing): Checking<FirstRun, Scope.Scope> =>
  Effect.gen(function* () {
    const { plan, synced } = check
    const { root, watchTree } = check.call.endpoint
    const dest = synced.own.opened.folder
    const hasChanged = yield* watchTree(dest)
    const site = yield* openSite(check, placeIn(check, "mine", dest))
    const { prepared, call } = site
    const crossing = new Crossing(under(root, dest), under(root, child(baselineOf(dest), plan.within)), call.command)
    if (!prepared.ok) return { site, crossing, hasChanged, ...(yield* site.attempt()) }
    const reportChanges = yield* trackChanges(plan, synced.own, hasRunIn(prepared))
    const running = Effect.map(site.attempt(crossing.inMine), ({ ran, evidence }) => {
      const mine = ran as NonNullable<typeof ran>
      return { mine, evidence, result: endedResult(call.command, mine) }
    })
    const { result, evidence } = yield* releasing(withWarnings(call, running, synced.own.opened.source))
    return { site, crossing, hasChanged, evidence, exec: result, changes: yield* reportChanges(result) }
  })

type Releasing = Effect.Effect.Success<typeof holdUntilStart>["releasing"]

const withoutBaseline = (why: string, about: WeighedDoubt["about"]): WeighedDoubt => ({
  code: "no-baseline",
  about,
  message: `There is no baseline, so no failure can be told to be new or old. ${why}`,
})

/** Syncs, sets up and runs one shard. A dry run ends at once, with its result. */
export const begin = (
  request: CheckRequest,
  defaults: ExecDefaults,
  shard: Shard,
): Checking<Begun | Unworded<CheckResult>, Scope.Scope> =>
  Effect.gen(function* () {
    const git = yield* Git
    const plan = yield* planCheck(request)
    const findRevision = yield* Effect.cached(git.branchPoint(plan.localPath, plan.base, plan.commit))
    // A wrong name must not wait for the first failing test to be noticed.
    if (plan.base !== undefined) yield* findRevision
    const { heldFor, releasing } = yield* holdUntilStart
    // It is worked out from the snapshot, so that nothing is sent for want of one.
    let cmd = ""
    const observe: SyncGuard["observe"] = (snapshot) =>
      Effect.flatMap(commandOf(plan, snapshot), (found) => {
        cmd = found
        return commandOfShard(found, shard)
      })
    const synced = yield* syncTrees(plan, {
      isTidy: true,
      isFullScan: true,
      heldFor,
      findMadeLater: leftToSetup(plan),
      guard: { observe, approve: () => Effect.void },
    })
    const { snapshot, opened } = synced.own
    const sync = syncShown(plan, synced)
    yield* emit({ type: "synced", result: sync })
    if (plan.dryRun) return dryResult(sync, cmd)

    const { project } = snapshot.selection
    const cwd = shown(child(opened.folder, plan.within))
    const call = yield* commandCall({ ...plan, cmd, cwd, shell: plan.shell ?? project.shell, baseline: true }, defaults)
    const setup = setupOf(project, { ...plan, timeoutSec: timeoutOf(plan, defaults) })
    const check: Check = { plan, synced, call, setup, shard, doing: (work) => work }
    yield* forwardAny(plan)

    const findBase = yield* Effect.cached(Effect.flatMap(findRevision, (revision) => baseOf(plan, synced, revision)))
    // Read before the tests run, since the user may edit meanwhile.
    const change =
      plan.blame || plan.prove
        ? yield* Effect.either(Effect.flatMap(findBase, (base) => changeBetween(base.snapshot, snapshot)))
        : undefined
    return { check, sync, findBase, change, first: yield* runFirst(check, releasing) }
  })

/** The shard that stands for all, with the evidence of all. */
export const together = (shards: ReadonlyArray<Begun>): Begun => {
  const lead = worstShard(shards, ({ first }) => first.evidence)
  const durationMs = Math.max(...shards.map(({ first }) => first.exec?.durationMs ?? 0))
  const evidence = mergeShards(shards.map(({ first }) => first.evidence))
  return { ...lead, first: { ...lead.first, evidence, exec: lead.first.exec && { ...lead.first.exec, durationMs } } }
}

export const judgeChange = (shards: ReadonlyArray<Begun>): Checking<Judged, Scope.Scope> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    const { check, first, findBase } = together(shards)
    const alone = judge({ mine: first.evidence }, terms)
    // Only the baseline can tell whether an install that does not match its lockfile hides part of the change.
    const isInstallStale = shards.some(({ sync }) => sync.deps?.some(({ state }) => state === "stale"))
    if (alone.verdict === "passed" && !isInstallStale) return { judgement: alone }
    const without = (why: string): Judged => ({
      judgement: judge(
        { mine: first.evidence, doubts: [withoutBaseline(why, isInstallStale ? "mine" : "baseline")] },
        terms,
      ),
    })
    const base = yield* Effect.either(findBase)
    if (Either.isLeft(base)) return without(base.left.message)
    const { revision, snapshot } = base.right
    const { within } = check.plan
    if (within !== TOP && !snapshot.tree.holdsFolder(within))
      return without(`The folder ${within} is new since ${revision}. Check from a folder above it.`)
    const synced = yield* onEach(shards, (shard) =>
      Effect.map(syncBaseline(shard.check.synced, revision, Effect.succeed(snapshot)), (one) => ({ ...shard, ...one })),
    )
    const failed = synced.find(({ tree }) => tree === undefined)
    if (failed !== undefined) return { ...without(failed.error ?? ""), baselineSync: failed.fields.baseline }
    const comparison = yield* compare(
      synced.flatMap(({ tree, ...shard }) => (tree ? { ...shard, baseline: tree } : [])),
    )
    const baselineSync = synced.find((shard) => shard.check === check)?.fields.baseline
    const commitSha = snapshot.selection.facts.commitSha as string
    return { judgement: comparison.judgement, baselineSync, comparison, base: { revision, commitSha } }
  })

export const conclude = ({ check, sync, first, change }: Begun, judged: Judged): Checking<Unworded<CheckResult>> =>
  Effect.gen(function* () {
    const explained = change && (yield* check.doing(explain(check, first, judged, change)))
    return checkResult({ sync, cmd: check.call.command.cmd, first, judged, explained })
  })

/** The rest of a check on one box. */
export const finish = (begun: Begun): Checking<Unworded<CheckResult>, Scope.Scope> =>
  Effect.flatMap(judgeChange([begun]), (judged) => conclude(begun, judged))

export const check = (request: CheckRequest, defaults: ExecDefaults = {}): Checking<Unworded<CheckResult>> =>
  begin(request, defaults, UNSHARDED).pipe(
    Effect.flatMap((begun) => ("verdict" in begun ? Effect.succeed(begun) : finish(begun))),
    Effect.scoped,
  )
