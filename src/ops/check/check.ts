// Is this change good? Sync, set up and run. If that does not pass, compare with the baseline. Then explain.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import type * as Scope from "effect/Scope"
import { callerTerms, emit } from "../../domain/caller.ts"
import type { CheckRequest, CheckResult } from "../../domain/check.ts"
import type { Unworded } from "../../domain/notes.ts"
import { baselineOf, child, shown, TOP, under } from "../../domain/path.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import { Git } from "../../git/service.ts"
import type { WeighedDoubt } from "../../results/judge/doubts.ts"
import { judge } from "../../results/judge/judge.ts"
import { Crossing } from "../../results/read/crossing.ts"
import { commandCall, type ExecDefaults, timeoutOf, withWarnings } from "../exec/exec.ts"
import { endedResult } from "../exec/result.ts"
import { holdUntilStart } from "../exec/run.ts"
import { forwardAny } from "../ports.ts"
import { setupOf } from "../prepare/setup.ts"
import { hasRunIn, leftToSetup } from "../prepare/trees.ts"
import { trackChanges } from "../pull/after-command.ts"
import { baselineChoice, syncBaseline } from "../sync/baseline.ts"
import { checkoutOf, type SyncOutcome, syncTrees } from "../sync/sync.ts"
import { compare } from "./compare.ts"
import { explain } from "./explain.ts"
import { changeBetween } from "./mixture.ts"
import { type CheckPlan, commandOf, planCheck } from "./plan.ts"
import { checkResult, dryResult, type FirstRun, type Judged, syncShown } from "./report.ts"
import { type Check, type Checking, openSite, placeIn } from "./site.ts"

/** Where the change branched off. */
interface Base {
  readonly revision: string
  readonly snapshot: Snapshot
}

const revisionOf = ({ localPath, base, commit }: CheckPlan): Checking<string> =>
  Effect.flatMap(Git, (git) => git.branchPoint(localPath, base, commit))

const baseOf = (plan: CheckPlan, { task }: SyncOutcome): Checking<Base> =>
  Effect.gen(function* () {
    const revision = yield* revisionOf(plan)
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

const judgeChange = (check: Check, own: FirstRun, findBase: Checking<Base>): Checking<Judged, Scope.Scope> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    const alone = judge({ mine: own.evidence }, terms)
    // Only the baseline can tell whether an install that does not match its lockfile hides part of the change.
    const isInstallStale = check.synced.result.deps?.some(({ state }) => state === "stale")
    if (alone.verdict === "passed" && !isInstallStale) return { judgement: alone }
    const without = (why: string): Judged => ({
      judgement: judge(
        { mine: own.evidence, doubts: [withoutBaseline(why, isInstallStale ? "mine" : "baseline")] },
        terms,
      ),
    })
    const base = yield* Effect.either(findBase)
    if (Either.isLeft(base)) return without(base.left.message)
    const { revision, snapshot } = base.right
    const { within } = check.plan
    if (within !== TOP && !snapshot.tree.holdsFolder(within))
      return without(`The folder ${within} is new since ${revision}. Check from a folder above it.`)
    const { fields, tree, error } = yield* syncBaseline(check.synced, revision, Effect.succeed(snapshot))
    if (tree === undefined) return { ...without(error ?? ""), baselineSync: fields.baseline }
    const comparison = yield* compare(check, own, tree)
    const commitSha = snapshot.selection.facts.commitSha as string
    return { judgement: comparison.judgement, baselineSync: fields.baseline, comparison, base: { revision, commitSha } }
  })

export const check = (request: CheckRequest, defaults: ExecDefaults = {}): Checking<Unworded<CheckResult>> =>
  Effect.gen(function* () {
    const plan = yield* planCheck(request)
    // A wrong name must not wait for the first failing test to be noticed.
    if (plan.base !== undefined) yield* revisionOf(plan)
    const { heldFor, releasing } = yield* holdUntilStart
    const synced = yield* syncTrees(plan, {
      isTidy: true,
      isFullScan: true,
      heldFor,
      madeLater: leftToSetup(plan),
      guard: { observe: (snapshot) => commandOf(plan, snapshot), approve: () => Effect.void },
    })
    const { snapshot, opened } = synced.own
    const [sync, cmd] = [syncShown(plan, synced), yield* commandOf(plan, snapshot)]
    yield* emit({ type: "synced", result: sync })
    if (plan.dryRun) return dryResult(sync, cmd)

    const { project } = snapshot.selection
    const cwd = shown(child(opened.folder, plan.within))
    const call = yield* commandCall({ ...plan, cmd, cwd, shell: plan.shell ?? project.shell, baseline: true }, defaults)
    const setup = setupOf(project, { ...plan, timeoutSec: timeoutOf(plan, defaults) })
    const check: Check = { plan, synced, call, setup }
    yield* forwardAny(plan)

    const findBase = yield* Effect.cached(baseOf(plan, synced))
    // Read before the tests run, since the user may edit meanwhile.
    const change =
      plan.blame || plan.prove
        ? yield* Effect.either(Effect.flatMap(findBase, (base) => changeBetween(base.snapshot, snapshot)))
        : undefined
    const first = yield* runFirst(check, releasing)
    const judged = yield* judgeChange(check, first, findBase)
    const explained = change && (yield* explain(check, first, judged, change))
    return checkResult({ sync, cmd, first, judged, explained })
  }).pipe(Effect.scoped)
