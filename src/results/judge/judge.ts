import { DOUBT_CODES, type Doubt, type Verdict } from "../../domain/verdict.ts"
import type { Terms } from "../../domain/voice.ts"
import { type Failure, failuresOf, hasFailed, labelOf, type RunEvidence } from "../evidence.ts"
import {
  doubtsAboutFailures,
  doubtsAboutRun,
  doubtsAboutTrees,
  type TreeEvidence,
  unfitBaseline,
  type WeighedDoubt,
} from "./doubts.ts"
import { Reach } from "./reach.ts"
import { type FailureLists, listsOf, runnersIn, type Side, type SortedFailures, sortFailures } from "./sort.ts"

export interface Evidence {
  readonly mine: RunEvidence
  /** Without it, a run can pass and nothing else can be told. */
  readonly against?: { readonly baseline: RunEvidence; readonly trees: TreeEvidence }
  /** What else is known to be in doubt. */
  readonly doubts?: ReadonlyArray<WeighedDoubt>
}

export interface Judgement extends FailureLists {
  readonly verdict: Verdict
  readonly doubts: ReadonlyArray<Doubt>
  /** The runners that were read, or `lines`. */
  readonly comparedBy: string
  /** The entries of `onlyMine` that a runner named, with their messages. */
  readonly newFailures: ReadonlyArray<Failure>
  /** How many more tests the user's run skipped or lacked than the baseline's. */
  readonly newlySkipped: number
  /** A doubt is about the baseline's run, so the user will want its output. */
  readonly isBaselineInDoubt: boolean
}

/** What must be shown for each verdict. Whatever is not shown is `inconclusive`. */
interface Proof {
  readonly hasSucceeded: boolean
  readonly hasNewFailure: boolean
  readonly isEveryFailureOld: boolean
}

const decide = (proof: Proof, doubts: ReadonlyArray<WeighedDoubt>): Verdict => {
  if (proof.hasSucceeded && doubts.every(({ about }) => about !== "mine")) return "passed"
  if (proof.hasNewFailure && doubts.every(({ explainsFailures }) => !explainsFailures)) return "broken"
  return proof.isEveryFailureOld && doubts.length === 0 ? "no-new-failures" : "inconclusive"
}

const proofOf = ({ run: mine }: Side, baseline: Side, sorted: SortedFailures): Proof => {
  const named = failuresOf(mine)
  // A failure without a name is new if the baseline's complete run has none such.
  const isBaselineClear =
    baseline.reach.shortfalls.length === 0 && (!hasFailed(baseline.run) || failuresOf(baseline.run).length > 0)
  return {
    hasSucceeded: !hasFailed(mine),
    hasNewFailure:
      sorted.proven.length > 0 ||
      (hasFailed(mine) &&
        !mine.timedOut &&
        named.length === 0 &&
        isBaselineClear &&
        (!hasFailed(baseline.run) || mine.reports.length === 0)),
    isEveryFailureOld: named.length > 0 && sorted.same.length === named.length,
  }
}

/** An inconclusive verdict always says why. */
const LAST_DOUBT: WeighedDoubt = {
  code: "unexplained-failure",
  about: "baseline",
  message:
    "Your run failed, and the baseline's does not show whether it would fail for the same cause. Read both runs' output.",
}

const conclude = (
  proof: Proof,
  found: ReadonlyArray<WeighedDoubt>,
): Pick<Judgement, "verdict" | "doubts" | "isBaselineInDoubt"> => {
  const verdict = decide(proof, found)
  const all = verdict === "inconclusive" && found.length === 0 ? [LAST_DOUBT] : found
  // What holds for both runs in the same words is said once.
  const gist = ({ code, message }: Doubt): string =>
    code + message.replace(/your run|the baseline's run|\. A (?:new )?failure .*/gi, "")
  const doubts = all
    .filter((doubt, at) => all.findIndex((other) => gist(other) === gist(doubt)) === at)
    .toSorted((a, b) => DOUBT_CODES.indexOf(a.code) - DOUBT_CODES.indexOf(b.code))
    .map(({ code, message }) => ({ code, message }))
  return { verdict, doubts, isBaselineInDoubt: all.some(({ about }) => about === "baseline") }
}

const skippedIn = ({ reports }: RunEvidence): number =>
  reports.reduce((sum, { counts }) => sum + (counts?.skipped ?? 0), 0)

/** A group that fails through its tests may be listed and not counted, though it is counted when it passes. */
const ranIn = ({ reports }: RunEvidence): number =>
  reports
    .map(({ counts, tests }) =>
      counts ? Math.max(counts.passed + counts.failed, tests.filter(({ outcome }) => outcome !== "skipped").length) : 0,
    )
    .reduce((sum, count) => sum + count, 0)

/** A test that was deleted, or whose file the runner no longer picks, is left out as much as one that is skipped. */
const newlyLeftOut = ({ run, reach }: Side, baseline: RunEvidence): number => {
  const isCounted = reach.shortfalls.length === 0 && run.reports.length === baseline.reports.length
  const fewer = isCounted ? ranIn(baseline) - ranIn(run) : 0
  return Math.max(0, fewer, skippedIn(run) - skippedIn(baseline))
}

const judgeAlone = (run: RunEvidence, known: ReadonlyArray<WeighedDoubt>): Judgement => {
  const doubts = [...known, ...doubtsAboutRun("mine", { run, reach: new Reach(run, undefined, undefined, true) })]
  const newFailures = failuresOf(run)
  return {
    ...conclude({ hasSucceeded: !hasFailed(run), hasNewFailure: false, isEveryFailureOld: false }, doubts),
    comparedBy: runnersIn(run).join(", ") || "lines",
    onlyMine: newFailures.map(labelOf),
    alreadyFailing: [],
    fixedByMine: [],
    notRun: [],
    newFailures,
    newlySkipped: 0,
  }
}

/** Tells whether the user's change broke something. `terms` only words the cures. */
export const judge = ({ mine: ours, against, doubts: known = [] }: Evidence, terms: Terms): Judgement => {
  if (against === undefined) return judgeAlone(ours, known)
  const { baseline: theirs, trees } = against
  const mine: Side = { run: ours, reach: new Reach(ours, theirs, trees.changes, true) }
  const baseline: Side = { run: theirs, reach: new Reach(theirs, ours, trees.changes, false) }
  const sorted = sortFailures(mine, baseline, trees.changes)
  const lists = listsOf(ours, theirs, sorted)
  const unfit = unfitBaseline(ours, theirs)
  const doubts = [
    ...known,
    ...doubtsAboutRun("mine", mine, theirs),
    ...doubtsAboutTrees(trees, ours, terms),
    ...(unfit === undefined ? [] : [unfit]),
    // That it could not start is all there is to say of it.
    ...(unfit?.explainsFailures
      ? []
      : [...doubtsAboutRun("baseline", baseline, ours), ...doubtsAboutFailures(ours, theirs, sorted, lists)]),
  ]
  // A baseline that could not start, or that ran the user's code, shows no failure to be old.
  const isNoneOld = unfit?.explainsFailures === true || theirs.foreignCode !== undefined
  const isByLines = failuresOf(ours).length + failuresOf(theirs).length === 0 && (hasFailed(ours) || hasFailed(theirs))
  return {
    ...conclude(proofOf(mine, baseline, sorted), doubts),
    comparedBy: (isByLines ? "" : runnersIn(ours, theirs).join(", ")) || "lines",
    onlyMine: isNoneOld ? [...lists.onlyMine, ...lists.alreadyFailing] : lists.onlyMine,
    alreadyFailing: isNoneOld ? [] : lists.alreadyFailing,
    fixedByMine: unfit === undefined ? lists.fixedByMine : [],
    notRun: lists.notRun,
    newlySkipped: unfit === undefined ? newlyLeftOut(mine, theirs) : 0,
    newFailures: isNoneOld
      ? failuresOf(ours)
      : [...sorted.proven, ...sorted.unproven, ...sorted.unsure.map(([one]) => one)],
  }
}
