import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { ExecRequest, ExecResult } from "./exec.ts"
import { waitField } from "./jobs.ts"
import { OutPath } from "./project.ts"
import { field, optional, Text } from "./schema.ts"
import { StepState } from "./setup.ts"

const { id, env, timeoutSec } = ExecRequest.fields

export const BuildRequest = Schema.Struct({
  id,
  dir: field(Text, "The folder to run in, relative to the box's root."),
  cmd: field(Text, "A shell line."),
  out: field(Schema.Array(OutPath), "The paths below dir that it makes. They are removed before it runs."),
  inputs: optional(
    Schema.Array(Text),
    "Globs of what it reads. The default is an installer's manifests, else all synced files.",
  ),
  env,
  timeoutSec,
  force: optional(Schema.Boolean, "Replace what somebody made in out even if it is too large to keep a copy of."),
  ...waitField,
})
export type BuildRequest = typeof BuildRequest.Type

const execFields = Struct.pick(
  ExecResult.fields,
  "ok",
  "exitCode",
  "cwd",
  "stdout",
  "stderr",
  "truncated",
  "durationMs",
  "timedOut",
  "notes",
  "noteCodes",
  "warning",
)

export const BuildResult = Schema.Struct({
  ...execFields,
  jobId: optional(Schema.String, "Names its whole log on the box, if it ran."),
  state: field(
    StepState,
    "current: the tree had it. restored: it was cloned from the box's cache. Else ran or failed.",
  ),
})
export type BuildResult = typeof BuildResult.Type
