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
import { mergeShards, mergeTrees, worstShard } from "../../results/shards.ts"
import { treeEvidence } from "../exec/evidence.ts"
import { digestOf } from "../prepare/setup.ts"
import type { SyncedTree } from "../sync/task.ts"
import { rerun, type Watched } from "./reruns.ts"
import { type Attempt, type Check, type Checking, onEach, openSite, placeIn, type Site } from "./site.ts"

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

/** One box, whose baseline has just been synced. */
export interface BothTrees {
  readonly check: Check
  readonly first: OwnRun
  readonly baseline: SyncedTree
}

export interface Comparison {
  readonly judgement: RerunJudgement
  readonly site: Site
  /** The baseline's first run on each box. None if that was remembered. */
  readonly attempts: ReadonlyArray<Attempt>
  /** Whether a test is known to end otherwise when it runs alone. */
  readonly needsOthers: (failure: Failure) => boolean
}

interface OpenBaseline extends BothTrees {
  readonly site: Site
  readonly trees: TreeEvidence
  readonly hasChanged: Checking<boolean>
}

const openBaseline = (part: BothTrees): Checking<OpenBaseline, Scope.Scope> =>
  Effect.gen(function* () {
    const { check, first } = part
    const dest = check.synced.own.opened.folder
    const hasChanged = yield* check.call.endpoint.watchTree(baselineOf(dest))
    const site = yield* openSite(check, placeIn(check, "baseline", baselineOf(dest)))
    const trees = yield* treeEvidence(first.site.call, { dest, cwd: placeIn(check, "mine", dest).cwd })
    return { ...part, site, trees, hasChanged }
  })

const mayRecall = ({ check, baseline, site }: OpenBaseline): boolean =>
  !check.plan.fresh &&
  site.prepared.ok &&
  site.surveyed.foreignCode === undefined &&
  !baseline.opened.isNew &&
  !baseline.applied.clone?.cloned.length

const runInBaseline = ({ site, first: { crossing } }: OpenBaseline): Checking<Attempt> =>
  Effect.gen(function* () {
    crossing.readSteps(site.surveyed.steps)
    const { ran, evidence } = yield* site.attempt(crossing.inBaseline)
    return { ran, evidence: { ...evidence, foreignCode: site.surveyed.foreignCode ?? crossing.sign } }
  })

/** All that could change what the baseline shows. */
const memoryKey = ({ check, baseline: { snapshot, opened }, site }: OpenBaseline): unknown => {
  const { plan, call, setup, shard } = check
  const { selection, tree } = snapshot
  const { cmd, shell } = call.command
  const included = [...selection.fromDisk.keys()].sort().map((path: RelPath) => [path, tree.get(path)?.hash])
  return [
    [call.box.key, opened.folder, plan.within, selection.facts, included, plan.git ?? selection.project.git],
    [
      cmd,
      shard,
      shell,
      selection.project.env,
      plan.env,
      Buffer.isBuffer(call.input) && hashBytes(call.input),
      plan.report,
    ],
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
  const [ours] = mine.whole
  const [theirs] = baseline.whole
  const inMine = historiesIn(ours, mine)
  const inBaseline = historiesIn(ours, baseline)
  const reach = new Reach(theirs, ours, trees.changes, false)
  const ofMine = failedTestsOf(ours).flatMap((failure) => {
    const here = inMine(failure)
    const there = inBaseline(failure)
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
  lead: OpenBaseline,
  first: RunEvidence,
  known: TreeRuns,
  trees: TreeEvidence,
  times: number,
): Checking<[mine: TreeRuns, baseline: TreeRuns]> =>
  Effect.gen(function* () {
    const inBaseline = historiesIn(first, known)
    const isSettled = (failure: Failure): boolean => inBaseline(failure).failed > times && !inBaseline(failure).isMixed
    const tests = failedTestsOf(first).filter((failure) => !isSettled(failure))
    if (times > 0 && tests.length > 0)
      yield* enterStage(`Running ${plural(tests.length, "failing test")} again, to tell flaky ones.`)
    const watched = tests.map((failure) => ({ failure, first, wanted: times + 1 }))
    const mine = yield* rerun(lead.first.site, { whole: [first], narrowed: [] }, watched, times)
    return [mine, yield* rerun(lead.site, known, watchedInBaseline(mine, known, trees, times), times)]
  })

const inChangedTree = (runs: TreeRuns, hasChanged: boolean): TreeRuns =>
  hasChanged ? { whole: [{ ...runs.whole[0], treeChanged: true }], narrowed: [] } : runs

/** Shards are merged before they are compared. Reruns are made on one box: the first whose shard failed. */
export const compare = (parts: ReadonlyArray<BothTrees>): Checking<Comparison, Scope.Scope> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    const boxes = yield* onEach(parts, openBaseline)
    const lead = worstShard(boxes, ({ first }) => first.evidence)
    const own = mergeShards(boxes.map(({ first }) => first.evidence))
    const trees = mergeTrees(boxes.map((box) => box.trees))

    const memory = yield* (yield* Fs).baselineMemory(boxes.map(memoryKey))
    const recalled = boxes.every(mayRecall) ? ((yield* memory.recall) as TreeRuns | undefined) : undefined
    // A doubt may have been mended since, so a run that raises one is made again.
    const isBelieved =
      recalled !== undefined &&
      !judge({ mine: own, against: { baseline: recalled.whole[0], trees } }, terms).isBaselineInDoubt
    const attempts = isBelieved ? [] : yield* Effect.andThen(memory.forget, onEach(boxes, runInBaseline))
    const known: TreeRuns = isBelieved
      ? recalled
      : { whole: [mergeShards(attempts.map(({ evidence }) => evidence))], narrowed: [] }

    const isWorthRerunning = [own, known.whole[0]].every((run) => !run.timedOut && !run.treeChanged)
    const times = isWorthRerunning ? (lead.check.plan.reruns ?? DEFAULT_RERUNS) : 0
    const runs = yield* lead.check.doing(rerunInBoth(lead, own, known, trees, times))
    const mine = inChangedTree(runs[0], (yield* onEach(boxes, ({ first }) => first.hasChanged)).includes(true))
    const theirs = inChangedTree(runs[1], (yield* onEach(boxes, ({ hasChanged }) => hasChanged)).includes(true))
    if (boxes.every(({ site }) => site.prepared.ok) && theirs !== recalled) yield* memory.keep(trimmed(theirs))

    const histories = runs.map((ofTree) => historiesIn(own, ofTree))
    return {
      judgement: judgeReruns(mine, theirs, trees, terms),
      site: (boxes.find(({ site }) => !site.prepared.ok) ?? lead).site,
      attempts,
      needsOthers: (failure) =>
        histories.some((of) => of(failure).narrowed.length > 0 && !of(failure).isNarrowingFaithful),
    }
  })
