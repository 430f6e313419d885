// Sorts the failures of two runs into the result's lists.

import type { FileChanges } from "../../wire/compare-messages.ts"
import { type Failure, failuresOf, hasFailed, labelOf, type Report, type RunEvidence, reportOf } from "../evidence.ts"
import { type FailurePair, match } from "./match.ts"
import type { Reach } from "./reach.ts"

/** A total such as "2 failed, 5 passed", or a tool's own lines. They differ between trees without being failures. */
const BOOKKEEPING =
  /\b\d+ (?:passed|failed|errors?)\b|\b(?:failures|errors)=\d|^(?:#|ℹ) fail \d|^npm (?:error|ERR!|notice)|^⎯|^[>$] /

/** The lines that look like failures and that `run` printed more often than `other`. */
export const alarmsOnlyIn = (run: RunEvidence, other: RunEvidence | undefined): Array<string> => {
  const others = new Map(other?.lines.alarming)
  return run.lines.alarming.flatMap(([line, count]) => (count > (others.get(line) ?? 0) ? [line] : []))
}

export const withoutBookkeeping = (lines: ReadonlyArray<string>): Array<string> =>
  lines.filter((line) => !BOOKKEEPING.test(line))

/** What `run` printed and `other` did not: lines that look like failures first. */
const linesOnlyIn = (run: RunEvidence, other: RunEvidence): Array<string> => {
  const others = new Set(other.lines.other)
  // A line that the other run had no room for would look new.
  const plain = other.lines.isCut.other ? [] : run.lines.other.filter((line) => !others.has(line))
  return [...alarmsOnlyIn(run, other), ...plain]
}

export interface SortedFailures {
  /** New, where the baseline's run is known to have got to. */
  readonly proven: ReadonlyArray<Failure>
  /** New, or old where the baseline's run did not get to. */
  readonly unproven: ReadonlyArray<Failure>
  readonly same: ReadonlyArray<FailurePair>
  readonly different: ReadonlyArray<FailurePair>
  readonly unsure: ReadonlyArray<FailurePair>
  readonly fixed: ReadonlyArray<Failure>
  readonly notRun: ReadonlyArray<Failure>
}

export interface Side {
  readonly run: RunEvidence
  readonly reach: Reach
}

export const runnersIn = (...runs: ReadonlyArray<RunEvidence>): Array<string> => [
  ...new Set(runs.flatMap(({ reports }) => reports.map(({ runner }) => runner))),
]

export const sortFailures = (mine: Side, baseline: Side, changes: FileChanges | undefined): SortedFailures => {
  const isEdited = (file: string): boolean => changes?.paths.some((path) => `/${path}`.endsWith(`/${file}`)) ?? true
  const byRunner = runnersIn(mine.run, baseline.run).map((runner): SortedFailures => {
    const silence: Report = { runner, rounds: 0, tests: [], failures: [], gaps: [], hidesExits: false, silentFiles: [] }
    const found = match(reportOf(mine.run, runner) ?? silence, reportOf(baseline.run, runner) ?? silence, isEdited)
    const reached = new Set(found.onlyMine.filter((failure) => baseline.reach.reached(runner, failure)))
    const fixed = new Set(found.onlyBaseline.filter((failure) => mine.reach.passed(runner, failure)))
    return {
      ...found,
      proven: [...reached],
      unproven: found.onlyMine.filter((failure) => !reached.has(failure)),
      fixed: [...fixed],
      notRun: found.onlyBaseline.filter((failure) => !fixed.has(failure)),
    }
  })
  return {
    proven: byRunner.flatMap(({ proven }) => proven),
    unproven: byRunner.flatMap(({ unproven }) => unproven),
    same: byRunner.flatMap(({ same }) => same),
    different: byRunner.flatMap(({ different }) => different),
    unsure: byRunner.flatMap(({ unsure }) => unsure),
    fixed: byRunner.flatMap(({ fixed }) => fixed),
    notRun: byRunner.flatMap(({ notRun }) => notRun),
  }
}

export type FailureLists = Readonly<
  Record<"onlyMine" | "alreadyFailing" | "fixedByMine" | "notRun", ReadonlyArray<string>>
>

/** For output that no runner's reader knows. Only a run that failed has failures. */
const listsOfLines = (mine: RunEvidence, baseline: RunEvidence): FailureLists => {
  const linesOf = ({ lines }: RunEvidence): ReadonlyArray<string> =>
    baseline.lines.alarming.length > 0 ? lines.alarming.map(([line]) => line) : lines.other
  const old = new Set(hasFailed(baseline) ? linesOf(baseline) : [])
  const alarmsGone = withoutBookkeeping(alarmsOnlyIn(baseline, mine))
  const gone = !hasFailed(baseline)
    ? []
    : alarmsGone.length > 0 || hasFailed(mine)
      ? alarmsGone
      : linesOnlyIn(baseline, mine)
  return {
    onlyMine: hasFailed(mine) ? linesOnlyIn(mine, baseline) : [],
    alreadyFailing: hasFailed(mine) ? linesOf(mine).filter((line) => old.has(line)) : [],
    fixedByMine: mine.timedOut ? [] : gone,
    notRun: mine.timedOut ? gone : [],
  }
}

/** What stands in `onlyMine` for a failure of the user's run that no test accounts for. */
const unnamedFailure = (mine: RunEvidence, baseline: RunEvidence): Array<string> => {
  if (!hasFailed(mine) || mine.timedOut) return []
  const exit = `The command exited with ${mine.exitCode}, and in the baseline with ${baseline.exitCode}`
  if (failuresOf(mine).length === 0 && failuresOf(baseline).length > 0) {
    const alarms = withoutBookkeeping(alarmsOnlyIn(mine, baseline))
    return [alarms, linesOnlyIn(mine, baseline)].find(({ length }) => length > 0) ?? [exit]
  }
  const packages = mine.packages.failed.filter((name) => !baseline.packages.failed.includes(name))
  if (packages.length > 0) return packages.map((name) => `${name} (failed as a whole)`)
  // Some runners exit with the number of their failures.
  const areCounts = [mine, baseline].every((run) => run.exitCode === failuresOf(run).length)
  return !hasFailed(baseline) || (mine.exitCode !== baseline.exitCode && !baseline.timedOut && !areCounts) ? [exit] : []
}

export const listsOf = (mine: RunEvidence, baseline: RunEvidence, sorted: SortedFailures): FailureLists => {
  const lists: FailureLists =
    failuresOf(mine).length + failuresOf(baseline).length === 0
      ? listsOfLines(mine, baseline)
      : {
          onlyMine: [...sorted.proven, ...sorted.unproven, ...sorted.unsure.map(([one]) => one)].map(labelOf),
          alreadyFailing: [...sorted.different, ...sorted.same].map(([one]) => labelOf(one)),
          fixedByMine: sorted.fixed.map(labelOf),
          notRun: sorted.notRun.map(labelOf),
        }
  const timeout = mine.timedOut && !baseline.timedOut ? ["The command timed out, and in the baseline it did not"] : []
  const named = lists.onlyMine.length > 0 ? lists.onlyMine : unnamedFailure(mine, baseline)
  return { ...lists, onlyMine: [...timeout, ...named] }
}
