import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import { MOST_REPORT_BYTES, MOST_REPORTS } from "../../domain/limits.ts"
import type { RelPath } from "../../domain/path.ts"
import { toMB } from "../../domain/text.ts"
import type { RunEvidence } from "../../results/evidence.ts"
import { mayNeedReports } from "../../results/judge/steps.ts"
import { ReportsReader } from "../../results/junit/reports.ts"
import type { CommandCall, FinishedCommand } from "./command.ts"

const TOO_MANY = `only ${toMB(MOST_REPORT_BYTES)} MB of reports are read, in ${MOST_REPORTS} files`

/** Adds the results in the JUnit reports that a command has written in its tree. */
export const withReports = (
  { endpoint, report }: CommandCall,
  { tree, cwd, startedAtMs }: Pick<FinishedCommand, "cwd" | "startedAtMs"> & { readonly tree: RelPath },
  evidence: RunEvidence,
  clean: (line: string) => string,
): Effect.Effect<RunEvidence, BoxFault> =>
  Effect.gen(function* () {
    if (startedAtMs === undefined || (report === undefined && !mayNeedReports(evidence))) return evidence
    const reader = new ReportsReader(clean)
    const named = report === undefined ? undefined : { cwd, glob: report }
    const { count, isCut } = yield* endpoint.readReports({ tree, sinceMs: startedAtMs, named }, reader)
    const missing = report && count === 0 ? `it wrote no JUnit report that matches ${report}` : undefined
    return { ...evidence, ...reader.addTo(evidence, isCut ? TOO_MANY : missing) }
  })
