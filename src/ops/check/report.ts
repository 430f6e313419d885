// A check's result, from what its trials showed.

import * as Either from "effect/Either"
import type { CheckResult, NewFailure } from "../../domain/check.ts"
import type { ExecResult } from "../../domain/exec.ts"
import { type Note, notesAmong, type Unworded } from "../../domain/notes.ts"
import { plural } from "../../domain/text.ts"
import { type Attempt, labelOf, nameOfPart, type Result, resultsOf, totalsOf } from "../../verdict/attempt.ts"
import { unaccepted } from "../../verdict/change/demands.ts"
import type { OldTests } from "../../verdict/change/old-tests.ts"
import type { Judgement } from "../../verdict/judge.ts"
import { entriesOf, firstWhole } from "../../verdict/ledger.ts"
import { worstShard } from "../../verdict/shards.ts"
import { clipped, someResults } from "../../verdict/words.ts"
import { endedResult } from "../exec/result.ts"
import { wrongToolsWarning } from "../prepare/prepare.ts"
import { setupResult } from "../prepare/trees.ts"
import type { ChangesReport } from "../pull/after-command.ts"
import { baselineFields, comparisonFields, firstOf } from "../trial/fields.ts"
import type { Explained } from "./explain.ts"
import type { FirstRun, Inquiry } from "./inquiry.ts"
import type { OpenCheck } from "./open.ts"

const MOST_FAILURES = 20
const MOST_FLAKY = 50

const cmdOf = ({ own, box }: OpenCheck): string =>
  own.commands
    .map(({ cmd, folder }) =>
      own.commands.length === 1 || folder === box.plan.within ? cmd : `${cmd} (in ${folder || "."})`,
    )
    .join("; ")

export const dryResult = (open: OpenCheck): Unworded<CheckResult> => ({
  ok: false,
  verdict: "inconclusive",
  doubts: [{ code: "no-tests", message: "This was a dry run, so nothing ran." }],
  onlyMine: [],
  alreadyFailing: [],
  fixedByMine: [],
  notRun: [],
  flaky: [],
  failures: [],
  cmd: cmdOf(open),
  sync: open.sync,
  setup: [],
})

const failureOf = (result: Result): NewFailure => {
  const { file, line, message = "" } = result.failure ?? {}
  return { test: clipped(labelOf(result), 300), file, line, message }
}

const newFailuresOf = ({ newFailures, namelessFailures }: Judgement): Array<NewFailure> =>
  [
    ...newFailures.slice(0, MOST_FAILURES).map(({ result }) => failureOf(result)),
    ...namelessFailures.map(({ part, lines }) => ({
      test: clipped(nameOfPart(part), 300),
      message: clipped(lines.slice(0, 10).join("\n"), 1000),
    })),
  ].slice(0, MOST_FAILURES)

/** Nothing where the old tests show nothing. */
const oldTestsOf = (found: OldTests | undefined): CheckResult["oldTests"] => {
  if (found === undefined) return undefined
  const { removed, unrunnable } = found
  const failing = found.failing.map(({ result }) => result)
  const silenced = [...new Set([...failing, ...found.silenced])].map(labelOf)
  const parts = found.failingParts.map(({ part }) => nameOfPart(part))
  const rewritten = found.rewritten.slice(0, MOST_FAILURES).map(failureOf)
  const isQuiet = silenced.length + parts.length + rewritten.length + removed === 0 && unrunnable === undefined
  return isQuiet ? undefined : { silenced: firstOf([...parts, ...silenced]), rewritten, removed, unrunnable }
}

/** The next trial cleans the tree, so what the command changed can be had only from the check itself. */
const changesOf = ({ first }: FirstRun): ChangesReport => ({
  ...first.changes,
  notes: first.changes?.notes?.map(
    (note): Note => (note.code === "changed-in-dest" ? { code: "changed-by-tests" } : note),
  ),
})

export const execOf = (run: FirstRun): Unworded<ExecResult> | undefined =>
  run.first.ran &&
  endedResult(
    { ...run.box.call.command, cmd: cmdOf(run), shell: run.box.plan.shell ?? run.own.project.shell },
    run.first.ran,
  )

export const checkResult = (
  inquiry: Inquiry,
  judgement: Judgement,
  explained: Explained = {},
): Unworded<CheckResult> => {
  const { lead, shards, ledger, baselines } = inquiry
  const { notes, comparedBy, ...compared } = comparisonFields(judgement)
  const { verdict } = compared
  const theirs = baselines.length > 0 ? worstShard(baselines, ({ attempt }) => attempt) : undefined
  const {
    ok: _,
    notes: _notes,
    ...setup
  } = setupResult({
    mine: lead.first.prepared,
    baseline: theirs?.prepared,
  })
  const change = Either.getOrUndefined(lead.against)?.change
  const commitSha = change?.base.selection.facts.commitSha as string
  const isCompared = ledger.entries.some(({ role }) => role !== "mine")
  const isRemembered = entriesOf(ledger, "baseline").some((entry) => entry.isRemembered) || undefined
  const exec = execOf(lead)
  const changes = changesOf(lead)
  const rewritten = unaccepted(ledger.rules, judgement.oldTests)
  const warnings = [
    wrongToolsWarning(lead.first.prepared.tools),
    rewritten.length > 0 &&
      `TESTS CHANGED: the old version of ${plural(rewritten.length, "test")} fails on your code: ${someResults(rewritten)}. That is right only if the behaviour is meant to change.`,
  ]
  const unrunnable = judgement.oldTests?.unrunnable
  return {
    ok: (verdict === "passed" || verdict === "no-new-failures") && changes.pull?.ok !== false,
    ...compared,
    warning: warnings.filter(Boolean).join("\n") || undefined,
    tests: totalsOf(resultsOf(firstWhole(ledger, "mine") as Attempt)),
    comparedBy,
    flaky: judgement.flaky.slice(0, MOST_FLAKY).map(({ result, own, baseline }) => ({
      test: clipped(labelOf(result), 300),
      mine: { failed: own.failed, runs: own.runs },
      baseline: { failed: baseline.failed, runs: baseline.runs },
    })),
    failures: newFailuresOf(judgement),
    oldTests: oldTestsOf(judgement.oldTests),
    ...explained,
    cmd: cmdOf(lead),
    base: change && isCompared ? { revision: change.revision, commitSha, isRemembered } : undefined,
    jobId: exec?.jobId ?? lead.first.prepared.lastRun?.jobId,
    sync: lead.sync,
    ...setup,
    setup: lead.first.prepared.setup,
    exec: exec && {
      ...exec,
      durationMs: Math.max(...shards.map(({ first }) => first.ran?.durationMs ?? 0)),
      baseline: theirs?.ran && baselineFields(theirs.ran, commitSha, judgement),
    },
    ...changes,
    notes: notesAmong(
      ...lead.first.prepared.notes,
      ...notes,
      unrunnable !== undefined && { code: "old-tests-unrunnable", because: unrunnable },
      ...(changes.notes ?? []),
      ...(explained.notes ?? []),
    ),
  }
}
