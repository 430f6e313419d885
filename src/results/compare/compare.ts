import type { ExecResult } from "../../domain/exec.ts"
import { byLines, linesOnlyIn } from "./by-lines.ts"
import { byName } from "./by-name.ts"
import { alarmsOnlyIn, clipped, hasFailed, quoted, type Run, type Verdict, withoutBookkeeping } from "./run.ts"
import { couldNotStart, doubtBaseline, withoutBaseline } from "./unfit-baseline.ts"

const MOST_LISTED = 50
const MOST_LIST_LENGTH = 4000

const CHAIN_NOTE =
  "The command has steps that run only if those before them pass (&&, pretest, make). Any that come after the old failure may hide a new one: run them by themselves."

const countedIn = (run: Run): number => [...run.findings.values()].reduce((sum, { counted }) => sum + counted, 0)

/** The user's run can fail for more than the failures that were recognised. */
const accountForExit = (verdict: Verdict, mine: Run, baseline: Run): Verdict => {
  if (mine.timedOut) {
    const note = "Both runs timed out, so the comparison covers only what they printed by then. Give them more time."
    return baseline.timedOut
      ? { ...verdict, notes: [note, ...verdict.notes] }
      : { ...verdict, onlyMine: ["The command timed out, and in the baseline it did not", ...verdict.onlyMine] }
  }
  if (!hasFailed(mine) || verdict.onlyMine.length > 0) return verdict
  const exit = `The command exited with ${mine.exitCode}, and in the baseline with ${baseline.exitCode}`
  const alarms = withoutBookkeeping(alarmsOnlyIn(mine, baseline))
  if (mine.failures.length === 0 && baseline.failures.length > 0) {
    const lines = alarms.length > 0 ? alarms : linesOnlyIn(mine, baseline)
    const note = "No failing test was recognised in your run, so onlyMine holds normalised lines of its output."
    return { ...verdict, onlyMine: lines.length > 0 ? lines : [exit], notes: [note, ...verdict.notes] }
  }
  if (!hasFailed(baseline) || (mine.exitCode !== baseline.exitCode && !baseline.timedOut))
    return { ...verdict, onlyMine: [exit] }
  if (countedIn(mine) > Math.max(countedIn(baseline), mine.failures.length))
    return {
      ...verdict,
      onlyMine: [`The totals count ${countedIn(mine)} failures, and in the baseline ${countedIn(baseline)}`],
    }
  if (verdict.alreadyFailing.length === 0)
    return {
      ...verdict,
      notes: [`${exit}. Their output does not show whether the cause is the same.`, ...verdict.notes],
    }
  const notes = [...verdict.notes]
  if (alarms.length > 0)
    notes.push(`No new test fails, but only your run printed ${quoted(alarms)}. Check that it is harmless.`)
  if (mine.script.isChain) notes.push(CHAIN_NOTE)
  return { ...verdict, notes }
}

const judge = (mine: Run, baseline: Run, areNamed: boolean): Verdict => {
  if (couldNotStart(baseline, mine)) {
    const verdict = withoutBaseline(mine, baseline)
    const isUnexplained = hasFailed(mine) && verdict.onlyMine.length === 0
    return isUnexplained ? { ...verdict, onlyMine: [`The command exited with ${mine.exitCode}`] } : verdict
  }
  const verdict = accountForExit(
    doubtBaseline((areNamed ? byName : byLines)(mine, baseline), mine, baseline),
    mine,
    baseline,
  )
  if (!baseline.timedOut || mine.timedOut) return verdict
  const note =
    "The baseline's run timed out, so the comparison covers only what it printed by then, and a failure in onlyMine may be old."
  return { ...verdict, notes: [note, ...verdict.notes] }
}

/** A command such as `npm test | tail` hides both its failures and its exit code. */
const pipeNotes = (verdict: Verdict, mine: Run, baseline: Run): Array<string> => {
  const { filter, mayHideExit } = mine.script
  if (filter !== undefined)
    return [
      `The command pipes into ${filter}, so failures and the exit code may be lost to the comparison. Run it without that: long output is shortened anyway.`,
    ]
  if (!mayHideExit || hasFailed(mine) || verdict.onlyMine.length > 0) return []
  const alarms = withoutBookkeeping(alarmsOnlyIn(mine, baseline))
  return alarms.length === 0
    ? []
    : [`Only your run printed ${quoted(alarms)}. Its exit code of 0 may be that of a later part of the command.`]
}

/** A baseline that ran the user's code fails as the user's tree does, so nothing is known to be old. */
const withCrossing = (verdict: Verdict, sign: string): Verdict => ({
  ...verdict,
  onlyMine: [...verdict.onlyMine, ...verdict.alreadyFailing],
  alreadyFailing: [],
  notes: [
    `Failures that both runs have count as yours, since the baseline's run may have used your code: ${sign}`,
    ...verdict.notes,
  ],
})

const firstOf = (entries: ReadonlyArray<string>): Array<string> => {
  let room = MOST_LIST_LENGTH
  return entries
    .slice(0, MOST_LISTED)
    .map((entry) => clipped(entry, 300))
    .filter((entry) => {
      room -= entry.length
      return room >= 0
    })
}

export type Comparison = Required<Pick<ExecResult, "comparedBy">> & Verdict

/** Tells the user's failures from the baseline's. In doubt, a failure is the user's and a note says why. */
export const compare = (mine: Run, baseline: Run, crossingSign?: string): Comparison => {
  const areNamed = mine.failures.length + baseline.failures.length > 0
  const judged = judge(mine, baseline, areNamed)
  const verdict = crossingSign === undefined ? judged : withCrossing(judged, crossingSign)
  const notes = [...pipeNotes(verdict, mine, baseline), ...verdict.notes]
  const list = (name: "onlyMine" | "alreadyFailing" | "fixedByMine"): Array<string> => {
    const first = firstOf(verdict[name])
    if (first.length < verdict[name].length)
      notes.push(`${name} shows the first ${first.length} of ${verdict[name].length}.`)
    return first
  }
  const runners = [...new Set([...mine.findings.keys(), ...baseline.findings.keys()])]
  const usedLines = runners.length === 0 || (!areNamed && (hasFailed(mine) || hasFailed(baseline)))
  return {
    comparedBy: usedLines ? "lines" : runners.join(", "),
    onlyMine: list("onlyMine"),
    alreadyFailing: list("alreadyFailing"),
    fixedByMine: list("fixedByMine"),
    notes,
  }
}
