// The user's run beside the baseline's, with failing tests run again in both.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { callerTerms, enterStage } from "../../domain/caller.ts"
import { DEFAULT_RERUNS } from "../../domain/check.ts"
import { baselineOf, type RelPath } from "../../domain/path.ts"
import { plural } from "../../domain/text.ts"
import { hashBytes } from "../../fs/hash.ts"
import { Fs } from "../../fs/service.ts"
import type { Failure, RunEvidence } from "../../results/evidence.ts"
import type { TreeEvidence } from "../../results/judge/doubts.ts"
import { judge } from "../../results/judge/judge.ts"
import { Reach } from "../../results/judge/reach.ts"
import type { Crossing } from "../../results/read/crossing.ts"
import { judgeReruns, type RerunJudgement } from "../../results/reruns/flaky.ts"
import { failedTestsOf, historiesIn, sightingsIn, type TreeRuns } from "../../results/reruns/history.ts"
import { treeEvidence } from "../exec/evidence.ts"
import { digestOf } from "../prepare/setup.ts"
import type { SyncedTree } from "../sync/pipeline.ts"
import { rerun, type Watched } from "./reruns.ts"
import { type Attempt, type Check, type Checking, openSite, placeIn, type Site } from "./site.ts"

/** Of each kind of rerun, only the latest are remembered. */
const MOST_REMEMBERED = { whole: 10, narrowed: 100 }

/** The user's tree, after its first run. */
export interface OwnRun {
  readonly site: Site
  readonly evidence: RunEvidence
  readonly crossing: Crossing
  /** Whether a sync has changed dest since the check's own. */
  readonly hasChanged: Checking<boolean>
}

export interface Comparison {
  readonly judgement: RerunJudgement
  readonly site: Site
  /** The baseline's first run. None if that was remembered. */
  readonly attempt: Attempt | undefined
  /** Whether a test is known to end otherwise when it runs alone. */
  readonly needsOthers: (failure: Failure) => boolean
}

/** All that could change what the baseline shows. */
const memoryKey = ({ plan, call, setup }: Check, { snapshot, opened }: SyncedTree, site: Site): unknown => {
  const { selection, tree } = snapshot
  const { cmd, shell } = call.command
  const included = [...selection.fromDisk.keys()].sort().map((path: RelPath) => [path, tree.get(path)?.hash])
  return [
    [call.box.key, opened.folder, plan.within, selection.facts, included, plan.git ?? selection.project.git],
    [cmd, shell, selection.project.env, plan.env, Buffer.isBuffer(call.input) && hashBytes(call.input), plan.report],
    [digestOf(setup), site.prepared.keys, site.surveyed.copies],
  ]
}

const trimmed = ({ whole: [first, ...others], narrowed }: TreeRuns): TreeRuns => {
  const brief = (run: RunEvidence): RunEvidence => ({ ...run, lines: { ...run.lines, other: [] } })
  return {
    whole: [first, ...others.slice(-MOST_REMEMBERED.whole).map(brief)],
    narrowed: narrowed.slice(-MOST_REMEMBERED.narrowed).map(brief),
  }
}

/** What the baseline must still show of the tests that failed in either tree's first run. */
const watchedInBaseline = (mine: TreeRuns, baseline: TreeRuns, trees: TreeEvidence, times: number): Array<Watched> => {
  const [[ours], [theirs]] = [mine.whole, baseline.whole]
  const [inMine, inBaseline] = [historiesIn(ours, mine), historiesIn(ours, baseline)]
  const reach = new Reach(theirs, ours, trees.changes, false)
  const ofMine = failedTestsOf(ours).flatMap((failure) => {
    const [here, there] = [inMine(failure), inBaseline(failure)]
    if (there.runs === 0 || (!here.isMixed && there.failed === 0 && reach.lacks(failure))) return []
    // Runs that were remembered may have had the same outcome by chance.
    const isUnsettled = here.isMixed && !there.isMixed && there.runs > times
    return { failure, first: ours, wanted: isUnsettled ? there.runs + times : times + 1 }
  })
  const inMyRun = sightingsIn(theirs, ours, false)
  const passedByMe = failedTestsOf(theirs).filter((one) => inMyRun.has(one) && !inMyRun.get(one)?.failure)
  return [...ofMine, ...passedByMe.map((failure) => ({ failure, first: theirs, wanted: times + 1 }))]
}

const rerunInBoth = (
  own: OwnRun,
  site: Site,
  known: TreeRuns,
  trees: TreeEvidence,
  times: number,
): Checking<[mine: TreeRuns, baseline: TreeRuns]> =>
  Effect.gen(function* () {
    const first = own.evidence
    const inBaseline = historiesIn(first, known)
    const isSettled = (failure: Failure): boolean => inBaseline(failure).failed > times && !inBaseline(failure).isMixed
    const tests = failedTestsOf(first).filter((failure) => !isSettled(failure))
    if (times > 0 && tests.length > 0)
      yield* enterStage(`Running ${plural(tests.length, "failing test")} again, to tell flaky ones.`)
    const watched = tests.map((failure) => ({ failure, first, wanted: times + 1 }))
    const mine = yield* rerun(own.site, { whole: [first], narrowed: [] }, watched, times)
    return [mine, yield* rerun(site, known, watchedInBaseline(mine, known, trees, times), times)]
  })

const inChangedTree = (runs: TreeRuns, hasChanged: boolean): TreeRuns =>
  hasChanged ? { whole: [{ ...runs.whole[0], treeChanged: true }], narrowed: [] } : runs

/** `baseline` has just been synced. */
export const compare = (check: Check, own: OwnRun, baseline: SyncedTree): Checking<Comparison, Scope.Scope> =>
  Effect.gen(function* () {
    const { plan, call, synced } = check
    const [terms, dest] = [yield* callerTerms, synced.own.opened.folder]
    const hasBaselineChanged = yield* call.endpoint.watchTree(baselineOf(dest))
    const site = yield* openSite(check, placeIn(check, "baseline", baselineOf(dest)))
    const trees = yield* treeEvidence(own.site.call, { dest, cwd: placeIn(check, "mine", dest).cwd })

    const memory = yield* (yield* Fs).baselineMemory(memoryKey(check, baseline, site))
    const isStale = plan.fresh || !site.prepared.ok || baseline.opened.isNew || baseline.applied.clone?.cloned.length
    const recalled = isStale ? undefined : ((yield* memory.recall) as TreeRuns | undefined)
    // A doubt may have been mended since, so a run that raises one is made again.
    const isBelieved =
      recalled !== undefined &&
      site.surveyed.foreignCode === undefined &&
      !judge({ mine: own.evidence, against: { baseline: recalled.whole[0], trees } }, terms).isBaselineInDoubt
    const runAfresh = Effect.gen(function* () {
      yield* memory.forget
      own.crossing.readSteps(site.surveyed.steps)
      const attempt = yield* site.attempt(own.crossing.inBaseline)
      const first = { ...attempt.evidence, foreignCode: site.surveyed.foreignCode ?? own.crossing.sign }
      return { attempt, known: { whole: [first], narrowed: [] } as TreeRuns }
    })
    const { attempt, known } = isBelieved ? { attempt: undefined, known: recalled } : yield* runAfresh

    const isWorthRerunning = [own.evidence, known.whole[0]].every((run) => !run.timedOut && !run.treeChanged)
    const times = isWorthRerunning ? (plan.reruns ?? DEFAULT_RERUNS) : 0
    const runs = yield* rerunInBoth(own, site, known, trees, times)
    const [mine, theirs] = [
      inChangedTree(runs[0], yield* own.hasChanged),
      inChangedTree(runs[1], yield* hasBaselineChanged),
    ]
    if (site.prepared.ok && theirs !== recalled) yield* memory.keep(trimmed(theirs))

    const histories = runs.map((ofTree) => historiesIn(own.evidence, ofTree))
    return {
      judgement: judgeReruns(mine, theirs, trees, terms),
      site,
      attempt,
      needsOthers: (failure) =>
        histories.some((of) => of(failure).narrowed.length > 0 && !of(failure).isNarrowingFaithful),
    }
  })
