import * as Effect from "effect/Effect"
import type { BoxFault, FoundBaseline } from "../../box/endpoint.ts"
import { Box } from "../../box/service.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { refuse } from "../../domain/errors.ts"
import type { ExecResult } from "../../domain/exec.ts"
import { type Note, notesAmong } from "../../domain/notes.ts"
import { baselineOf, under } from "../../domain/path.ts"
import type { Verdict } from "../../domain/verdict.ts"
import type { RunEvidence } from "../../results/evidence.ts"
import type { TreeEvidence } from "../../results/judge/doubts.ts"
import { type Judgement, judge } from "../../results/judge/judge.ts"
import type { FailureLists } from "../../results/judge/sort.ts"
import { clipped } from "../../results/judge/words.ts"
import { Crossing } from "../../results/read/crossing.ts"
import type { CommandCall, FinishedCommand } from "./command.ts"
import { type RunPlace, survey, treeEvidence, witness } from "./evidence.ts"

const LISTS = ["onlyMine", "alreadyFailing", "fixedByMine", "notRun"] as const
const MOST_LISTED = 50
const MOST_LIST_LENGTH = 4000
/** Of each of the baseline's outputs. */
const TAIL_BYTES = 1500

export interface ComparisonFields extends Pick<ExecResult, "doubts" | "comparedBy" | "baseline">, FailureLists {
  readonly verdict: Verdict
  readonly notes: ReadonlyArray<Note>
}

export interface RunsToCompare {
  readonly mine: RunEvidence
  readonly baseline: RunEvidence
  readonly trees: TreeEvidence
}

export interface ComparedRuns {
  readonly mine: FinishedCommand
  readonly compared?: RunsToCompare
  readonly comparison?: ComparisonFields
}

const findBaseline = ({ box, endpoint, command }: CommandCall): Effect.Effect<FoundBaseline, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const found = yield* endpoint.findBaseline(command)
    const baseline = baselineOf(found.dest)
    const unsynced = yield* (yield* Box).unsynced(box)
    if (!(yield* unsynced.has(baseline))) return found
    return yield* refuse("baseline", `The last sync to the baseline ${baseline} did not succeed.`)
  }).pipe(
    Effect.catchIf(
      (error) => error._tag === "InvalidRequestError" && error.field === "baseline",
      ({ message }) =>
        Effect.flatMap(callerTerms, (terms) =>
          refuse("baseline", `${message} Sync with ${terms.set({ baseline: "HEAD" })} (or another revision) first.`),
        ),
    ),
  )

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

/** A judgement as a result shows it. */
export const comparisonFields = (judgement: Judgement): ComparisonFields => {
  const { verdict, doubts, comparedBy, newlySkipped } = judgement
  const cut = LISTS.map((list): Note | false => {
    const shown = firstOf(judgement[list]).length
    const count = judgement[list].length
    return shown < count && { code: "list-cut", list, shown, count }
  })
  return {
    verdict,
    doubts: doubts.length > 0 ? doubts : undefined,
    comparedBy,
    onlyMine: firstOf(judgement.onlyMine),
    alreadyFailing: firstOf(judgement.alreadyFailing),
    fixedByMine: firstOf(judgement.fixedByMine),
    notRun: firstOf(judgement.notRun),
    notes: notesAmong(
      doubts.length > 0 && verdict !== "passed" && { code: "read-doubts" },
      newlySkipped > 0 && { code: "tests-skipped", count: newlySkipped },
      ...cut,
    ),
  }
}

/** The baseline's run as a result shows it. */
export const baselineFields = (
  { cwd, jobId, exitCode, timedOut, output }: FinishedCommand,
  commitSha: string,
  { isBaselineInDoubt }: Judgement,
): ExecResult["baseline"] => ({
  cwd,
  jobId,
  commitSha,
  exitCode,
  timedOut: timedOut || undefined,
  ...(isBaselineInDoubt && { stdout: output.stdout.end(TAIL_BYTES), stderr: output.stderr.end(TAIL_BYTES) }),
})

/** Runs the command in the user's tree, then at the same place in its baseline, and judges the change. */
export const runInBoth = (call: CommandCall): Effect.Effect<ComparedRuns, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const { command, endpoint } = call
    const found = yield* findBaseline(call)
    const { dest, cwd, baselineCwd, commitSha } = found
    const here: RunPlace = { name: "mine", tree: dest, cwd, other: baselineOf(dest) }
    const there: RunPlace = { name: "baseline", tree: baselineOf(dest), cwd: baselineCwd, other: dest }
    const [ours, theirs, trees] = yield* Effect.all(
      [survey(call, here), survey(call, there), treeEvidence(call, found)],
      {
        concurrency: "unbounded",
      },
    )
    const crossing = new Crossing(under(endpoint.root, dest), under(endpoint.root, baselineCwd), command)
    crossing.readSteps(theirs.steps)

    const mine = yield* witness(call, here, ours, crossing.inMine)
    const old = yield* witness(call, there, theirs, crossing.inBaseline)
    // A sync may have moved the baseline before its run began.
    const now = yield* Effect.orElseSucceed(endpoint.findBaseline({ cwd, orRoot: false }), () => undefined)
    const baseline: RunEvidence = {
      ...old.evidence,
      treeChanged: old.evidence.treeChanged || now?.commitSha !== commitSha,
      foreignCode: theirs.foreignCode ?? crossing.sign,
    }
    const judgement = judge({ mine: mine.evidence, against: { baseline, trees } }, yield* callerTerms)
    return {
      mine: mine.ran,
      compared: { mine: mine.evidence, baseline, trees },
      comparison: { baseline: baselineFields(old.ran, commitSha, judgement), ...comparisonFields(judgement) },
    }
  })
