import { alarmsOnlyIn, hasFailed, NOTHING, quoted, type Run, ranTests, type Verdict } from "./run.ts"

/** A package or a program that is not installed. A relative import is the project's own. */
const NOT_INSTALLED =
  /Cannot find (?:module|package) '[^./]|No module named|: (?:command )?not found$|could not determine executable|no required module provides|no matching package named/

/** The command needs something that only the user's tree has, or that neither has. */
const NOT_THERE =
  /Missing script|Could not read package\.json|No rule to make target|can't open file|cannot open \S+: No such file/

const notInstalled = (lines: Iterable<string>): Array<string> => [...lines].filter((line) => NOT_INSTALLED.test(line))

export const couldNotStart = (baseline: Run, mine: Run): boolean =>
  hasFailed(baseline) &&
  !baseline.timedOut &&
  !ranTests(baseline) &&
  (baseline.exitCode === 126 ||
    baseline.exitCode === 127 ||
    ranTests(mine) ||
    baseline.findings.size > 0 ||
    notInstalled(baseline.lines.alarming.keys()).length > 0 ||
    [...baseline.lines.alarming.keys(), ...baseline.lines.other.keys()].some((line) => NOT_THERE.test(line)))

/** Nothing is known to be old or fixed, so every failure counts as the user's. */
export const withoutBaseline = (mine: Run, baseline: Run): Verdict => {
  const named = mine.failures.map(({ name }) => name)
  const said = [...baseline.lines.alarming.keys()]
  const missing = notInstalled(said)
  const evidence = [missing, said, [...baseline.lines.other.keys()].slice(-3)].find(({ length }) => length > 0)
  return {
    ...NOTHING,
    onlyMine: named.length > 0 || !hasFailed(mine) ? named : [...mine.lines.alarming.keys()],
    notes: [
      `The comparison shows nothing: the baseline's run could not start its tests (exit code ${baseline.exitCode}${evidence ? `: ${quoted(evidence)}` : ""}). Whatever onlyMine lists may be old. ${missing.length > 0 ? "Install the dependencies in the baseline" : "Make the command work in the baseline"}, then run it again.`,
    ],
  }
}

/** A baseline that lacks a dependency fails tests that no change has fixed, and tests that a change may have broken. */
export const doubtBaseline = (verdict: Verdict, mine: Run, baseline: Run): Verdict => {
  const missing = notInstalled(alarmsOnlyIn(baseline, mine))
  if (missing.length === 0 || verdict.fixedByMine.length + verdict.alreadyFailing.length === 0) return verdict
  const note = `The baseline seems to lack dependencies (${quoted(missing)}). For the tests that need them the comparison shows nothing: they may be in alreadyFailing, and none is counted as fixed. Install them in the baseline, then run it again.`
  return { ...verdict, fixedByMine: [], notes: [note, ...verdict.notes] }
}
