// Whether a run on a mixture of hunks has the failure that is being traced.
import { type Failure, failuresOf, hasFailed, type RunEvidence } from "../evidence.ts"
import { withoutNumbers } from "../normalise.ts"
import { sightingsIn } from "../reruns/history.ts"
import type { TrialOutcome } from "./culprit.ts"

/** A test that fails for another cause, such as a function that the mixture lacks, proves nothing. */
const ofNamed = (failure: Failure, whole: RunEvidence, run: RunEvidence, isNarrowed: boolean): TrialOutcome => {
  const seen = sightingsIn(whole, run, isNarrowed).get(failure)
  if (seen?.failure === undefined) return seen === undefined ? "unknown" : "passed"
  return withoutNumbers(seen.failure.reason) === withoutNumbers(failure.reason) ? "failed" : "unknown"
}

const alarmsOf = ({ lines }: RunEvidence): Array<string> => lines.alarming.map(([line]) => withoutNumbers(line))

const ofCommand = (whole: RunEvidence, run: RunEvidence): TrialOutcome => {
  if (!hasFailed(run)) return "passed"
  const known = new Set(alarmsOf(whole))
  const isSame = run.exitCode === whole.exitCode && alarmsOf(run).every((line) => known.has(line))
  return isSame && failuresOf(run).length === failuresOf(whole).length ? "failed" : "unknown"
}

/** `whole` is the run with every hunk, and `failure` one of its own. Without one, it is the command that failed. */
export const trialOutcome = (
  failure: Failure | undefined,
  whole: RunEvidence,
  run: RunEvidence,
  isNarrowed: boolean,
): TrialOutcome => (failure === undefined ? ofCommand(whole, run) : ofNamed(failure, whole, run, isNarrowed))
