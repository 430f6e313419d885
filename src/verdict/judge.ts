// The verdict that a ledger supports. Each part is judged by itself, and the worst verdict stands.
import { distinct, groupBy, printable } from "../domain/text.ts"
import { DOUBT_CODES, type Doubt, type Verdict, worstVerdict } from "../domain/verdict.ts"
import type { Terms } from "../domain/voice.ts"
import {
  type Attempt,
  failedParts,
  failuresIn,
  failuresOf,
  hasFailedIn,
  labelOf,
  nameOfPart,
  type Part,
  partOf,
  type Result,
  runsTests,
  type Totals,
  testsOf,
  totalsOf,
} from "./attempt.ts"
import { judgeDemands } from "./change/demands.ts"
import { judgeOldTests, type OldTests } from "./change/old-tests.ts"
import { among, doubtsAboutRun, doubtsAboutTrees, idleRunners, noTests } from "./doubts.ts"
import { decide, judgePart, type NamelessFailure, NOTHING_SHOWN } from "./judge-part.ts"
import {
  entriesOf,
  type Finding,
  findingOf,
  firstWhole,
  hasReached,
  historyOf,
  isComplete,
  type Ledger,
  partsLike,
  type WeighedDoubt,
} from "./ledger.ts"
import { alarmsOnlyIn, linesOnlyIn, withoutBookkeeping } from "./lines.ts"
import { seeminglyFixed, suspectsOf } from "./next.ts"
import { counterpartIn, type Seen, seenIn } from "./pairing.ts"

export type FailureLists = Readonly<
  Record<"onlyMine" | "alreadyFailing" | "fixedByMine" | "notRun", ReadonlyArray<string>>
>

export interface Judgement extends FailureLists {
  readonly verdict: Verdict
  readonly doubts: ReadonlyArray<Doubt>
  /** The runners that were read, or `lines`. */
  readonly comparedBy: string
  readonly parts: ReadonlyArray<{
    readonly name: string
    readonly verdict: Verdict
    readonly tests?: Totals | undefined
  }>
  /** What `onlyMine` is made of. */
  readonly newFailures: ReadonlyArray<Seen>
  readonly namelessFailures: ReadonlyArray<NamelessFailure>
  /** What `alreadyFailing` names. */
  readonly oldFailures: ReadonlyArray<Result>
  readonly flaky: ReadonlyArray<Pick<Finding, "result" | "own" | "baseline">>
  readonly oldTests: OldTests | undefined
  /** How many more tests the user's run skipped or lacked than the baseline's. */
  readonly newlySkipped: number
  /** A doubt is about the baseline's run, so the user will want its output. */
  readonly isBaselineInDoubt: boolean
}

/** What became of the baseline's own failures. */
const fatesOf = (
  ledger: Ledger,
  mine: Attempt,
  isUnfit: boolean,
): Pick<Judgement, "fixedByMine" | "notRun" | "flaky"> => {
  const baseline = firstWhole(ledger, "baseline")
  if (baseline === undefined) return { fixedByMine: [], notRun: [], flaky: [] }
  const flaky = seeminglyFixed(ledger, mine)
    .map((test) => ({ ...test, own: historyOf(ledger, "mine", test), baseline: historyOf(ledger, "baseline", test) }))
    .filter((test) => test.baseline.isMixed)
  const fateOf = (old: Seen): string => {
    const { result: now, isSure } = counterpartIn(mine, old, "numbers") ?? {}
    if (now?.outcome === "failed" || flaky.some(({ result }) => result === old.result)) return "still"
    const hasPassed =
      old.result.kind === "test"
        ? now?.outcome === "passed" && isSure && !now.expectsFailure
        : hasReached(mine, old) && partsLike(old.result.source.part, baseline, mine).length > 0
    return hasPassed ? "fixed" : "notRun"
  }
  const fates = groupBy(failuresOf(baseline).map(seenIn(baseline)), fateOf)
  const labels = (fate: string): Array<string> => fates.get(fate)?.map(({ result }) => labelOf(result)) ?? []
  const goneLines = failedParts(baseline)
    .filter((part) => failuresIn(part).length === 0)
    .flatMap((part) => {
      const ours = partsLike(part.id, baseline, mine)
      const alarms = withoutBookkeeping(alarmsOnlyIn(part, ours))
      const isOver = !mine.timedOut && ours.length > 0 && ours.every(({ exitCode }) => exitCode !== undefined)
      const lines = alarms.length > 0 || ours.some((one) => hasFailedIn(mine, one)) ? alarms : linesOnlyIn(part, ours)
      return lines.map((line) => ({ line, isOver }))
    })
  const lines = (isOver: boolean): Array<string> =>
    goneLines.filter((one) => one.isOver === isOver).map(({ line }) => line)
  return {
    fixedByMine: isUnfit ? [] : [...labels("fixed"), ...lines(true)],
    notRun: [...labels("notRun"), ...lines(false)],
    flaky,
  }
}

/** A test that was deleted, or whose file the runner no longer picks, is left out as much as one that is skipped. */
const newlyLeftOut = (mine: Attempt, baseline: Attempt): number => {
  const countOf = (attempt: Attempt, isSkipped: boolean): number =>
    testsOf(attempt).filter(({ outcome }) => (outcome === "skipped") === isSkipped).length
  const fewer = mine.parts.every((part) => isComplete(part)) ? countOf(baseline, false) - countOf(mine, false) : 0
  return Math.max(0, fewer, countOf(mine, true) - countOf(baseline, true))
}

/** Doubts that touch every part. */
const commonDoubts = (ledger: Ledger, mine: Attempt, terms: Terms): Array<WeighedDoubt> => {
  const baseline = firstWhole(ledger, "baseline")
  const isCompared = entriesOf(ledger, "baseline").length > 0
  const runnersOf = (attempt?: Attempt): Array<string> =>
    attempt?.parts.flatMap(({ runs }) => runs.filter(runsTests).map(({ source }) => source.runner)) ?? []
  const [vanished] = mine.exitCode === 0 && runnersOf(mine).length === 0 ? runnersOf(baseline) : []
  const message = `There is no baseline, so no failure can be told to be new or old. ${ledger.noBaseline}`
  const own = doubtsAboutRun("mine", mine)
  const isExplained = [...own, ...mine.parts.flatMap(({ doubts }) => doubts)].length > 0
  return among(
    ...ledger.doubts,
    ...own,
    ...(baseline ? doubtsAboutRun("baseline", baseline) : []),
    ...(ledger.trees && isCompared ? doubtsAboutTrees(ledger.trees, mine, terms) : []),
    ledger.noBaseline !== undefined &&
      ledger.rules.strict &&
      mine.exitCode === 0 && {
        code: "no-baseline",
        about: "mine",
        message: `There is no baseline, so nothing shows that the tests are as they were. ${ledger.noBaseline}`,
      },
    vanished !== undefined && !isExplained && noTests(vanished),
    ledger.noBaseline !== undefined &&
      failedParts(mine).length > 0 && { code: "no-baseline", about: "baseline", message },
  )
}

/** An inconclusive verdict always says why. */
const LAST_DOUBT: WeighedDoubt = {
  code: "unexplained-failure",
  about: "baseline",
  message:
    "Your run failed, and the baseline's does not show whether it would fail for the same cause. Read both runs' output.",
}

const MOST_OF_A_CODE = 3

/** What holds for both runs in the same words is said once. */
const listed = (doubts: ReadonlyArray<WeighedDoubt>): Array<Doubt> => {
  const gistOf = ({ code, message }: Doubt): string =>
    code + message.replace(/^In the baseline: |your run|the baseline's run|\. A (?:new )?failure .*/gi, "")
  // Where tests cannot run at all, it is beside the point that nothing has changed.
  const isUnrunnable = doubts.some(({ code }) => code === "setup-failed" || code === "load-failure")
  const telling = doubts.filter(({ code }) => !isUnrunnable || code !== "same-files")
  const once = [...groupBy(telling, gistOf).values()].map(([first]) => first as WeighedDoubt)
  return DOUBT_CODES.flatMap((code) => once.filter((doubt) => doubt.code === code).slice(0, MOST_OF_A_CODE)).map(
    // No name or command in it may start a line. Only a set-up's output has several.
    ({ code, message }) => ({ code, message: code === "setup-failed" ? message : printable(message) }),
  )
}

/** Tells whether the user's change broke something. The ledger must hold the user's run. `terms` only words the cures. */
export const judge = (ledger: Ledger, terms: Terms): Judgement => {
  const mine = firstWhole(ledger, "mine") as Attempt
  const baseline = firstWhole(ledger, "baseline")
  const findings = suspectsOf(ledger, mine).map((test) => findingOf(ledger, "mine", test))
  const ofParts = groupBy(findings, ({ result }) => result.source.part)
  const judged = mine.parts.map((part) => judgePart(ledger, mine, part, ofParts.get(part.id) ?? [], terms))
  const oldTests = judgeOldTests(ledger, mine)
  const demands = judgeDemands(ledger.rules, mine, oldTests, terms)
  const common = [...commonDoubts(ledger, mine, terms), ...idleRunners(mine, findings, ledger.spared)]
  const verdicts = judged.map(({ part, proof, doubts }) => {
    const isUnmet = demands.unmet.some(({ result }) => partOf(mine, result.source.part) === part)
    const own = [...doubts, ...common.filter((doubt) => (doubt.part ?? part.id) === part.id)]
    return { part, verdict: isUnmet ? "broken" : decide(proof, own) }
  })
  const isSilencedBroken = (oldTests?.failing.length ?? 0) + (oldTests?.failingParts.length ?? 0) > 0
  const verdict = worstVerdict([
    ...verdicts.map((one) => one.verdict),
    isSilencedBroken ? "broken" : decide({ ...NOTHING_SHOWN, hasSucceeded: true }, [...common, ...demands.doubts]),
  ])
  const found = [...common, ...judged.flatMap(({ doubts }) => doubts), ...demands.doubts]
  const doubts = verdict === "inconclusive" && found.length === 0 ? [LAST_DOUBT] : found

  const isUnmet = ({ result }: Seen): boolean => demands.unmet.some((one) => one.result === result)
  const fresh = judged.flatMap((part) => part.fresh).filter((test) => !isUnmet(test))
  const newFailures = [...demands.unmet, ...fresh, ...(oldTests?.failing ?? [])]
  const namelessFailures = [...judged.flatMap(({ nameless }) => nameless ?? []), ...(oldTests?.failingParts ?? [])]
  const oldFailures = judged.flatMap(({ old }) => old.filter((test) => !isUnmet(test)).map(({ result }) => result))
  const isUnfit = doubts.some(({ code }) => code === "baseline-unfit")
  const fates = fatesOf(ledger, mine, isUnfit)
  const runners = [mine, baseline].flatMap((one) => one?.parts.flatMap(({ runs }) => runs) ?? [])
  const isByLines = runners.length === 0 || namelessFailures.some(({ part }) => part.runs.length === 0)
  const shownParts = verdicts.filter(({ part, verdict }) => !part.isTrivial || verdict === "broken")
  return {
    ...fates,
    verdict,
    doubts: listed(doubts),
    comparedBy: distinct([...runners.map(({ source }) => source.runner), ...(isByLines ? ["lines"] : [])]).join(", "),
    parts: [...groupBy(shownParts, ({ part }) => part.check ?? part.id).values()].map((some) => ({
      name: some[0]?.part.check ?? nameOfPart(some[0]?.part as Part),
      verdict: worstVerdict(some.map((one) => one.verdict)),
      tests: totalsOf(some.flatMap(({ part }) => part.results)),
    })),
    onlyMine: [...newFailures.map(({ result }) => labelOf(result)), ...namelessFailures.flatMap(({ lines }) => lines)],
    alreadyFailing: [...oldFailures.map(labelOf), ...judged.flatMap(({ oldLines = [] }) => oldLines)],
    newFailures,
    namelessFailures: namelessFailures.filter(({ lines }) => lines.length > 0),
    oldFailures,
    flaky: [...findings.filter(({ standing }) => standing === "flaky"), ...fates.flaky],
    oldTests,
    newlySkipped: baseline === undefined || isUnfit || oldTests !== undefined ? 0 : newlyLeftOut(mine, baseline),
    isBaselineInDoubt: doubts.some(({ about }) => about === "baseline"),
  }
}
