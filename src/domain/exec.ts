import * as Schema from "effect/Schema"
import { backgroundFields, outputFields, UnfinishedResult, waitField } from "./jobs.ts"
import { noteFields } from "./notes.ts"
import { forwardedPorts, portsToForward } from "./ports.ts"
import { changeFields, pullField } from "./pull.ts"
import { BoxId, field, optional, Positive, Strings, Text, Variables } from "./schema.ts"
import { setupField, setupFields } from "./setup.ts"
import { SyncRequest } from "./sync-request.ts"
import { SyncResult } from "./sync-result.ts"
import { DOUBT_CODES, VERDICTS } from "./verdict.ts"

export const DEFAULT_TIMEOUT_SEC = 600

export const commandFields = {
  cmd: field(Text, "A shell line."),
  shell: optional(Text, "The shell that runs it, such as bash. The default is sh."),
  env: optional(Variables, "Variables to add to the command's environment."),
  timeoutSec: optional(Positive, "End the command after this many seconds. The default is 600, and none in the CLI."),
  ports: portsToForward,
}

/** For a command that runs once, and not under `watch`. */
const onceFields = {
  stdin: optional(Schema.String, "Text for the command's input. Without it there is none."),
  report: optional(
    Text,
    "For a comparison: a glob for the JUnit XML that the command writes, if it is not found by itself.",
  ),
  ...backgroundFields,
  ...waitField,
}

export const ExecRequest = Schema.Struct({
  id: BoxId,
  ...commandFields,
  ...onceFields,
  cwd: optional(
    Text,
    "The folder to run in, relative to the box's root: usually a sync's dest. The default is the root.",
  ),
  note: optional(Schema.String, "What the command is for. It is echoed in progress and in the result."),
  baseline: optional(
    Schema.Boolean,
    "Run it again at the same place in <dest>-baseline, and tell new failures from old ones. Sync with a baseline first.",
  ),
})
export type ExecRequest = typeof ExecRequest.Type

export const Totals = Schema.Struct({ passed: Schema.Number, failed: Schema.Number, skipped: Schema.Number })

export const ExecResult = Schema.Struct({
  ok: field(Schema.Boolean, "The command exited with 0."),
  exitCode: field(
    Schema.Number,
    "Its exit code: 124 after a timeout, and 128 plus the number of a signal that ended it.",
  ),
  jobId: field(Schema.String, "Names its whole log on the box."),
  cwd: field(Schema.String, "Where it ran, relative to the root."),
  note: optional(Schema.String, "The request's note."),
  ...outputFields,
  durationMs: field(Schema.Number, "How long it ran."),
  timedOut: field(Schema.Boolean, "It was ended by the timeout."),
  ports: forwardedPorts,
  baseline: optional(
    Schema.Struct({
      cwd: Schema.String,
      jobId: Schema.optional(Schema.String),
      commitSha: Schema.String,
      exitCode: Schema.Number,
      timedOut: Schema.optional(Schema.Boolean),
      stdout: Schema.optional(Schema.String),
      stderr: Schema.optional(Schema.String),
    }),
    "The run in the baseline, with the end of its output if there is a doubt about it.",
  ),
  verdict: optional(Schema.Literal(...VERDICTS), "What the comparison shows about your change."),
  doubts: optional(
    Schema.Array(Schema.Struct({ code: Schema.Literal(...DOUBT_CODES), message: Schema.String })),
    "What the comparison cannot tell, and how to settle it.",
  ),
  comparedBy: optional(Schema.String, "The test runners whose failures were compared, or `lines` for other output."),
  parts: optional(
    Schema.Array(
      Schema.Struct({ name: Schema.String, verdict: Schema.Literal(...VERDICTS), tests: Schema.optional(Totals) }),
    ),
    "Where the tests are several commands, the verdict on each.",
  ),
  onlyMine: optional(Strings, "Failures that the baseline's run does not have: the first 50."),
  alreadyFailing: optional(Strings, "Failures that both runs have: the first 50."),
  fixedByMine: optional(Strings, "Failures of the baseline's run that yours passed: the first 50."),
  notRun: optional(
    Strings,
    "Failures of the baseline's run that yours skipped, lacks or may not have reached: the first 50.",
  ),
  ...noteFields,
  treeChanged: optional(Schema.Boolean, "A sync changed its tree while it ran."),
  warning: optional(Schema.String, "Why the command may not have run on your present files."),
})
export type ExecResult = typeof ExecResult.Type

export const RunRequest = Schema.Struct({
  ...SyncRequest.fields,
  ...commandFields,
  cmd: optional(Text, "A shell line. The default is the one in boxsync.json."),
  ...setupField,
  ...onceFields,
  ...pullField,
})
export type RunRequest = typeof RunRequest.Type

export const RunResult = Schema.Struct({
  ok: field(
    Schema.Boolean,
    "The sync succeeded and, unless this was a dry run, the command exited with 0, no other checkout synced over it, and no pull failed.",
  ),
  jobId: optional(Schema.String, "The command's job."),
  sync: field(SyncResult, "The sync's result."),
  ...setupFields,
  exec: optional(
    ExecResult,
    "The command's result. There is none after a dry run, a failed baseline or failed set-up.",
  ),
  ports: forwardedPorts,
  ...changeFields,
  ...noteFields,
})
export type RunResult = typeof RunResult.Type

/** A run whose command goes on in the background. */
export const StartedRun = Schema.Struct({
  ...RunResult.fields,
  running: UnfinishedResult.fields.running,
  exec: field(UnfinishedResult, "The job so far."),
})
export type StartedRun = typeof StartedRun.Type
