import * as Schema from "effect/Schema"
import { ExecResult, RunRequest, Totals } from "./exec.ts"
import { wholeNumber } from "./jobs.ts"
import { noteFields } from "./notes.ts"
import { changeFields } from "./pull.ts"
import { field, optional, Strings, Text } from "./schema.ts"
import { setupFields } from "./setup.ts"
import { SyncResult } from "./sync-result.ts"
import { VERDICTS } from "./verdict.ts"

export const DEFAULT_RERUNS = 3

export const checkFields = {
  base: optional(Text, "Compare with where HEAD branched off this. The default is the repository's default branch."),
  reruns: optional(
    wholeNumber(0, 100, "must be a whole number, from 0 to 100"),
    `Run each failing test this many more times in each tree, to tell flaky ones. The default is ${DEFAULT_RERUNS}.`,
  ),
  expect: optional(Strings, "Tests that must now pass, even if they failed before: any part of each one's name."),
  strict: optional(
    Schema.Boolean,
    "For gates and agents: be in doubt if tests were rewritten to fit, or none was seen.",
  ),
  accept: optional(Strings, "With strict: tests whose rewrite is meant, by any part of their names, or all."),
  only: optional(Strings, "Run only these of the checks in boxsync.json."),
  affected: optional(Schema.Boolean, "Run only the test files that your change can reach, by what they last read."),
  failFast: optional(
    Schema.Boolean,
    "First run the test files that failed last time or that your change reaches, and end there if one fails anew.",
  ),
  blame: optional(Schema.Boolean, "Find the hunks that bring each new failure about."),
  prove: optional(Schema.Boolean, "Run your new and changed tests on the code as it was."),
  cover: optional(Schema.Boolean, "Find the changed lines that no test ran."),
  junit: optional(Text, "Write all results to this local file as JUnit XML, with old and flaky failures as skipped."),
  fresh: optional(Schema.Boolean, "Run the baseline again, though its results are remembered."),
}

export const CheckRequest = Schema.Struct({
  ...RunRequest.omit("baseline", "background", "readyPort", "readyLog").fields,
  localPath: field(Text, "A local folder. Its whole repository is synced, and the command runs in this folder."),
  dest: optional(Text, "Where it goes, relative to the box's root. The default is the repository's name."),
  cmd: optional(Text, "A shell line. The default is the one in boxsync.json, else the project's usual test command."),
  setup: optional(
    Schema.Boolean,
    "Run the steps in boxsync.json, else the installs that manifests call for. On by default.",
  ),
  ...checkFields,
})
export type CheckRequest = typeof CheckRequest.Type

const Outcomes = Schema.Struct({ failed: Schema.Number, runs: Schema.Number })

const FlakyTest = Schema.Struct({ test: Schema.String, mine: Outcomes, baseline: Outcomes })
export type FlakyTest = typeof FlakyTest.Type

const NewFailure = Schema.Struct({
  test: Schema.String,
  file: Schema.optional(Schema.String),
  line: Schema.optional(Schema.Number),
  message: Schema.String,
})
export type NewFailure = typeof NewFailure.Type

const Culprit = Schema.Struct({
  test: Schema.String,
  hunks: Schema.Array(
    Schema.Struct({ path: Schema.String, startLine: Schema.Number, endLine: Schema.Number, diff: Schema.String }),
  ),
  moreHunks: Schema.optional(Schema.Number),
  runs: Schema.Number,
  isPartial: Schema.optional(Schema.Boolean),
})
export type Culprit = typeof Culprit.Type

const Proof = Schema.Struct({ failWithoutChange: Strings, passAnyway: Strings, unproven: Schema.optional(Strings) })
export type Proof = typeof Proof.Type

const LineRange = Schema.Struct({ path: Schema.String, startLine: Schema.Number, endLine: Schema.Number })
export type LineRange = typeof LineRange.Type

export const CheckResult = Schema.Struct({
  ok: field(Schema.Boolean, "The verdict is passed or no-new-failures, and no pull failed."),
  verdict: field(Schema.Literal(...VERDICTS), "What the runs show about your change."),
  doubts: ExecResult.fields.doubts,
  warning: optional(Schema.String, "What to read before you trust the verdict."),
  tests: optional(Totals, "The totals of your first run, if any test was seen."),
  affected: optional(
    Schema.Struct({ ran: Schema.Number, total: Schema.Number }),
    "With affected, or where failFast ended early: how many of the test files ran.",
  ),
  comparedBy: ExecResult.fields.comparedBy,
  parts: ExecResult.fields.parts,
  onlyMine: field(Strings, "Failures that the baseline does not have: the first 50."),
  alreadyFailing: field(Strings, "Failures that both trees have: the first 50."),
  fixedByMine: field(Strings, "Failures of the baseline that your run passed: the first 50."),
  notRun: field(
    Strings,
    "Failures of the baseline that your run skipped, lacks or may not have reached: the first 50.",
  ),
  flaky: field(Schema.Array(FlakyTest), "Tests with mixed outcomes: the first 50."),
  failures: field(Schema.Array(NewFailure), "The first 20 new failures, each with its own message."),
  oldTests: optional(
    Schema.Struct({
      silenced: Strings,
      rewritten: Schema.Array(NewFailure),
      removed: Schema.Number,
      unrunnable: Schema.optional(Schema.String),
    }),
    "What the base's tests show on your code: those that no longer run, those that fail in their old version, and how many are gone.",
  ),
  culprits: optional(
    Schema.Array(Culprit),
    "With blame: for each of the first 10 new failures, a smallest set of hunks that brings it about.",
  ),
  proof: optional(Proof, "With prove: what your new and changed tests do on the code as it was."),
  untested: optional(
    Schema.Array(LineRange),
    "With cover: the changed lines that no test ran, as the first 50 ranges.",
  ),
  cover: optional(
    Schema.Struct({ changedLines: Schema.Number, coveredLines: Schema.Number }),
    "With cover: how many lines of code your change adds or edits, and how many of those ran.",
  ),
  cmd: field(Schema.String, "The shell line that was judged."),
  base: optional(
    Schema.Struct({ revision: Schema.String, commitSha: Schema.String, isRemembered: Schema.optional(Schema.Boolean) }),
    "What your change was compared with, and whether that run was remembered from an earlier check.",
  ),
  jobId: optional(Schema.String, "Names the whole log of your first run."),
  sync: field(SyncResult, "The sync's result."),
  ...setupFields,
  exec: optional(ExecResult, "The result of your first run. There is none after a dry run or a failed set-up."),
  ...changeFields,
  ...noteFields,
})
export type CheckResult = typeof CheckResult.Type
