// A check's result, from what its parts found.
import type { CheckResult, NewFailure } from "../../domain/check.ts"
import type { ExecResult } from "../../domain/exec.ts"
import { type Note, type NoteCode, notesAmong, type Unworded } from "../../domain/notes.ts"
import { TOP } from "../../domain/path.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { failuresOf, labelOf, type RunEvidence, type TestOutcome } from "../../results/evidence.ts"
import type { Judgement } from "../../results/judge/judge.ts"
import { clipped } from "../../results/judge/words.ts"
import { worstShard } from "../../results/shards.ts"
import { baselineFields, comparisonFields } from "../exec/baseline.ts"
import { setupResult } from "../prepare/trees.ts"
import type { ChangesReport } from "../pull/after-command.ts"
import type { SyncOutcome } from "../sync/sync.ts"
import type { Comparison, OwnRun } from "./compare.ts"
import type { Explained } from "./explain.ts"
import type { CheckPlan } from "./plan.ts"

const MOST_FAILURES = 20
const MOST_FLAKY = 50

export interface FirstRun extends OwnRun {
  /** None if set-up failed. */
  readonly exec?: Unworded<ExecResult>
  readonly changes?: ChangesReport
}

export interface Judged {
  readonly judgement: Judgement
  readonly baselineSync?: Unworded<SyncResult>["baseline"]
  readonly base?: { readonly revision: string; readonly commitSha: string }
  readonly comparison?: Comparison
}

/** A check is about uncommitted changes, and starts its command anew. */
const BESIDE_THE_POINT: ReadonlySet<NoteCode> = new Set(["uncommitted"])

export const syncShown = ({ within }: CheckPlan, { result, own }: SyncOutcome): Unworded<SyncResult> => {
  // A sync of the top would send what only the subfolder's own rules keep home.
  const mustNotSync = within !== TOP && own.snapshot.selection.facts.excluded.length > 0
  const isKept = ({ code, fix }: Note): boolean =>
    !BESIDE_THE_POINT.has(code) && !(mustNotSync && fix?.operation === "sync")
  return { ...result, notes: result.notes?.filter(isKept) }
}

export const dryResult = (sync: Unworded<SyncResult>, cmd: string): Unworded<CheckResult> => ({
  ok: false,
  verdict: "inconclusive",
  doubts: [{ code: "no-tests", message: "This was a dry run, so nothing ran." }],
  onlyMine: [],
  alreadyFailing: [],
  fixedByMine: [],
  notRun: [],
  flaky: [],
  failures: [],
  cmd,
  sync,
  setup: [],
})

const totalsOf = ({ reports }: RunEvidence): CheckResult["tests"] => {
  const counts = reports.flatMap((report) => report.counts ?? [])
  const sum = (outcome: TestOutcome): number => counts.reduce((total, one) => total + one[outcome], 0)
  const totals = { passed: sum("passed"), failed: sum("failed"), skipped: sum("skipped") }
  return counts.length === reports.length && Object.values(totals).some(Boolean) ? totals : undefined
}

const newFailuresOf = (cmd: string, mine: RunEvidence, { newFailures, onlyMine }: Judgement): Array<NewFailure> =>
  failuresOf(mine).length === 0 && onlyMine.length > 0
    ? [{ test: clipped(cmd, 300), message: clipped(onlyMine.slice(0, 10).join("\n"), 1000) }]
    : newFailures.slice(0, MOST_FAILURES).map((failure) => {
        const { file, line, message } = failure
        return { test: clipped(labelOf(failure), 300), file, line, message }
      })

interface Findings {
  readonly sync: Unworded<SyncResult>
  readonly cmd: string
  readonly first: FirstRun
  readonly judged: Judged
  readonly explained?: Explained | undefined
}

export const checkResult = ({ sync, cmd, first, judged, explained }: Findings): Unworded<CheckResult> => {
  const { judgement, comparison, base, baselineSync } = judged
  const { verdict, doubts, onlyMine, alreadyFailing, fixedByMine, notRun, notes } = comparisonFields(judgement)
  const { ok: _, ...setup } = setupResult({ mine: first.site.prepared, baseline: comparison?.site.prepared })
  const attempts = comparison?.attempts ?? []
  const ran = attempts.length === 0 ? undefined : worstShard(attempts, ({ evidence }) => evidence).ran
  const baseline = ran && base && baselineFields(ran, base.commitSha, judgement)
  return {
    ok: (verdict === "passed" || verdict === "no-new-failures") && first.changes?.pull?.ok !== false,
    verdict,
    doubts,
    tests: totalsOf(first.evidence),
    onlyMine,
    alreadyFailing,
    fixedByMine,
    notRun,
    flaky: comparison?.judgement.flaky.slice(0, MOST_FLAKY) ?? [],
    failures: newFailuresOf(cmd, first.evidence, judgement),
    ...explained,
    cmd,
    base: base && { ...base, isRemembered: attempts.length === 0 || undefined },
    jobId: first.exec?.jobId ?? first.site.prepared.lastRun?.jobId,
    sync: { ...sync, baseline: baselineSync },
    ...setup,
    setup: first.site.prepared.setup,
    exec: first.exec && { ...first.exec, baseline },
    ...first.changes,
    notes: notesAmong(
      ...first.site.prepared.notes,
      ...notes,
      ...(first.changes?.notes ?? []),
      ...(explained?.notes ?? []),
    ),
  }
}
