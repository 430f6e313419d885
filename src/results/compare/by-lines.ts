import { alarmsOnlyIn, hasFailed, type Run, type Verdict, withoutBookkeeping } from "./run.ts"

const CAUTION =
  "No test runner's failures were recognised, so the lists hold normalised lines of output, not tests. The same line can have another cause in each tree: read the output too."

const TOO_LONG = "The output was too long to compare whole, so a new failure may be missing from onlyMine."

/** What `run` printed and `other` did not: lines that look like failures first. */
export const linesOnlyIn = (run: Run, other: Run): Array<string> => {
  // A line that the other run had no room for would look new.
  const plain = other.lines.isFull("other") ? [] : [...run.lines.other.keys()]
  return [...alarmsOnlyIn(run, other), ...plain.filter((line) => !other.lines.other.has(line))]
}

const linesInBoth = (mine: Run, baseline: Run): Array<string> => {
  const kind = baseline.lines.alarming.size > 0 ? "alarming" : "other"
  return [...mine.lines[kind].keys()].filter((line) => baseline.lines[kind].has(line))
}

/** The comparison for output that no recogniser knows. Only a run that failed has failures. */
export const byLines = (mine: Run, baseline: Run): Verdict => {
  const alarmsGone = withoutBookkeeping(alarmsOnlyIn(baseline, mine))
  const isCut = [mine, baseline].some(({ lines }) => lines.isFull("alarming") || lines.isFull("other"))
  return {
    onlyMine: hasFailed(mine) ? linesOnlyIn(mine, baseline) : [],
    alreadyFailing: hasFailed(mine) && hasFailed(baseline) ? linesInBoth(mine, baseline) : [],
    fixedByMine:
      !hasFailed(baseline) || mine.timedOut
        ? []
        : alarmsGone.length > 0 || hasFailed(mine)
          ? alarmsGone
          : linesOnlyIn(baseline, mine),
    notes: hasFailed(mine) || hasFailed(baseline) ? [CAUTION, ...(isCut && hasFailed(mine) ? [TOO_LONG] : [])] : [],
  }
}
