// The verdict on two trees whose failing tests have been run again.
import type { FlakyTest } from "../../domain/check.ts"
import type { Terms } from "../../domain/voice.ts"
import { type Failure, hasFailed, labelOf, type Report, type RunEvidence } from "../evidence.ts"
import type { TreeEvidence, WeighedDoubt } from "../judge/doubts.ts"
import { type Judgement, judge } from "../judge/judge.ts"
import { someFailures } from "../judge/words.ts"
import { normalise, withoutMeasured, withoutNumbers } from "../normalise.ts"
import { failedTestsOf, type History, historiesIn, sightingsIn, type TreeRuns } from "./history.ts"

export interface RerunJudgement extends Judgement {
  readonly flaky: ReadonlyArray<FlakyTest>
}

interface Flake {
  readonly failure: Failure
  readonly mine: History
  readonly baseline: History
}

const withFailure = (report: Report, failure: Failure, replaced: Failure | undefined): Report => {
  const isThisTest = ({ title, outcome }: Report["tests"][number]): boolean =>
    outcome === "passed" && withoutMeasured(title) === withoutMeasured(failure.title)
  const at = replaced === undefined ? report.tests.findIndex(isThisTest) : -1
  return {
    ...report,
    tests: report.tests.map((test, nth) => (nth === at ? { ...test, outcome: "failed" } : test)),
    failures: [...report.failures.filter((one) => one !== replaced), failure],
  }
}

/**
 * The baseline's run as it would have been had each flaky test failed there too. Judged against that, those tests are
 * neither new nor old, and all else that the user's run failed for is still seen.
 */
const asIfFailed = (baseline: RunEvidence, mine: RunEvidence, flakes: ReadonlyArray<Flake>): RunEvidence => {
  const counterparts = sightingsIn(mine, baseline, false)
  const withFlake = (run: RunEvidence, { failure, baseline: history }: Flake): RunEvidence => {
    const runner = mine.reports.find(({ failures }) => failures.includes(failure))?.runner
    const replaced = counterparts.get(failure)?.failure
    // Where the baseline never failed it, a doubt already rules out an acquittal.
    const failing = history.sightings.find((one) => one.failure !== undefined)?.run ?? mine
    const alarming = new Map(run.lines.alarming)
    for (const [line, count] of replaced ? [] : failing.lines.alarming)
      alarming.set(line, Math.max(count, alarming.get(line) ?? 0))
    return {
      ...run,
      reports: run.reports.map((report) =>
        report.runner === runner ? withFailure(report, failure, replaced) : report,
      ),
      exitCode: hasFailed(run) ? run.exitCode : failing.exitCode,
      lines: { ...run.lines, alarming: [...alarming] },
      packages: { ...run.packages, failed: [...new Set([...run.packages.failed, ...failing.packages.failed])] },
    }
  }
  return flakes.reduce(withFlake, baseline)
}

/** A runner whose only tests are flaky has passed one, if not in this run. */
const withPasses = (run: RunEvidence, flakes: ReadonlyArray<Flake>): RunEvidence => ({
  ...run,
  reports: run.reports.map(({ counts, ...report }) => ({
    ...report,
    counts: counts?.passed === 0 && flakes.length > 0 ? { ...counts, passed: flakes.length } : counts,
  })),
})

const doubtAbout = (flakes: ReadonlyArray<Flake>, where: string, terms: Terms): Array<WeighedDoubt> => {
  const [first] = flakes
  if (first === undefined) return []
  const share = ({ failed, runs }: History): string => `${failed} of ${runs}`
  const counts = `${flakes.length > 1 ? "The first" : "It"} failed ${share(first.mine)} runs with your change, and ${share(first.baseline)} without`
  const more = terms.set({ reruns: Math.max(10, 2 * first.mine.runs) })
  return [
    {
      code: "flaky",
      about: "both",
      message: `Flaky ${where} only: ${someFailures(flakes.map(({ failure }) => failure))}. ${counts}. To see whether that is chance, pass ${more}, and ${terms.set({ fresh: true })} to forget the baseline's earlier runs.`,
    },
  ]
}

/** What a filter changes of a message comes after its first line, and chance changes its numbers. */
const gistOf = ({ message }: Failure): string => withoutNumbers(normalise(message.split("\n", 1).join("")))

const doubtAboutWays = (flakes: ReadonlyArray<Flake>): Array<WeighedDoubt> => {
  const gistsIn = ({ sightings }: History): Array<string> =>
    sightings.flatMap(({ failure }) => (failure ? gistOf(failure) : []))
  const others = flakes
    .filter(({ mine, baseline }) => mine.isMixed && baseline.isMixed)
    .filter(({ mine, baseline }) => gistsIn(mine).some((gist) => !gistsIn(baseline).includes(gist)))
  const message = `Flaky in both trees, but with your change it also fails in another way: ${someFailures(others.map(({ failure }) => failure))}. Read its message in the log, and decide whether that is chance.`
  return others.length === 0 ? [] : [{ code: "different-failure", about: "both", message }]
}

const shown = ({ failure, mine, baseline }: Flake): FlakyTest => ({
  test: labelOf(failure),
  mine: { failed: mine.failed, runs: mine.runs },
  baseline: { failed: baseline.failed, runs: baseline.runs },
})

/** Follows the tests that failed in `first` through both trees, and keeps those with mixed outcomes. */
const flakesOf = (first: RunEvidence, mine: TreeRuns, baseline: TreeRuns): Array<Flake> => {
  const inMine = historiesIn(first, mine)
  const inBaseline = historiesIn(first, baseline)
  return failedTestsOf(first)
    .map((failure) => ({ failure, mine: inMine(failure), baseline: inBaseline(failure) }))
    .filter((test) => test.mine.isMixed || test.baseline.isMixed)
}

/** Flaky in both trees is no new failure, and flaky in one only is a doubt. */
export const judgeReruns = (mine: TreeRuns, baseline: TreeRuns, trees: TreeEvidence, terms: Terms): RerunJudgement => {
  const [ours] = mine.whole
  const [theirs] = baseline.whole
  const flakes = flakesOf(ours, mine, baseline)
  const inMineOnly = flakes.filter((test) => !test.baseline.isMixed)
  const inBaselineOnly = flakes.filter((test) => !test.mine.isMixed)
  const doubts = [
    ...doubtAbout(inMineOnly, "in your tree", terms),
    ...doubtAbout(inBaselineOnly, "in the baseline", terms),
    ...doubtAboutWays(flakes),
  ]
  const against = { baseline: withPasses(asIfFailed(theirs, ours, flakes), flakes), trees }
  const judgement = judge({ mine: withPasses(ours, flakes), against, doubts }, terms)
  // A flaky test that happened to pass was not fixed.
  const lucky = flakesOf(theirs, mine, baseline).filter(({ failure }) =>
    judgement.fixedByMine.includes(labelOf(failure)),
  )
  const flaky = [...flakes, ...lucky].map(shown)
  const withoutFlaky = (labels: ReadonlyArray<string>): Array<string> => {
    const rest = [...labels]
    // One for each, since a namesake may be no flake.
    for (const { test } of flaky) if (rest.includes(test)) rest.splice(rest.indexOf(test), 1)
    return rest
  }
  return {
    ...judgement,
    alreadyFailing: withoutFlaky(judgement.alreadyFailing),
    fixedByMine: withoutFlaky(judgement.fixedByMine),
    flaky,
  }
}
