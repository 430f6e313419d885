// A judgement, as a result shows it.
import type { ExecResult } from "../../domain/exec.ts"
import { type Note, notesAmong } from "../../domain/notes.ts"
import type { Verdict } from "../../domain/verdict.ts"
import type { FailureLists, Judgement } from "../../verdict/judge.ts"
import { clipped } from "../../verdict/words.ts"
import type { FinishedCommand } from "../exec/command.ts"

const LISTS = ["onlyMine", "alreadyFailing", "fixedByMine", "notRun"] as const
const MOST_LISTED = 50
const MOST_LIST_LENGTH = 4000
/** Of each of the baseline's outputs. */
const TAIL_BYTES = 1500

export interface ComparisonFields
  extends Pick<ExecResult, "doubts" | "comparedBy" | "parts" | "baseline">,
    FailureLists {
  readonly verdict: Verdict
  readonly notes: ReadonlyArray<Note>
}

export const firstOf = (entries: ReadonlyArray<string>): Array<string> => {
  let room = MOST_LIST_LENGTH
  return entries
    .slice(0, MOST_LISTED)
    .map((entry) => clipped(entry, 300))
    .filter((entry) => {
      room -= entry.length
      return room >= 0
    })
}

const MOST_PARTS = 20

/** Where there are too many, those that passed make room. */
const partsOf = ({ parts }: Judgement): ExecResult["parts"] =>
  parts.length < 2
    ? undefined
    : (parts.length > MOST_PARTS ? parts.filter(({ verdict }) => verdict !== "passed") : parts)
        .slice(0, MOST_PARTS)
        .map((part) => ({ ...part, name: clipped(part.name, 100) }))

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
    parts: partsOf(judgement),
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

/** The baseline's run. */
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
