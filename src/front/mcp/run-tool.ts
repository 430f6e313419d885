import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { RunRequest, RunResult, StartedRun } from "../../domain/exec.ts"
import { GroupRunResult } from "../../domain/group.ts"
import { UnfinishedResult } from "../../domain/jobs.ts"
import { optional, Text } from "../../domain/schema.ts"
import { chooseDest } from "../../ops/choose-dest.ts"
import { run } from "../../ops/exec/run.ts"
import { orOnGroup } from "../../ops/group/choose.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { type CallOptions, frontOperation } from "../operations/call.ts"
import { loadRunGroup } from "../operations/run.ts"
import { RUN } from "./descriptions.ts"
import { chooseBox, dest, id, localPath, USUAL_WAIT_SEC, waitSec, withPathNote } from "./fields.ts"
import { type Tool, tool } from "./tool.ts"

const Input = Schema.Struct({
  ...RunRequest.fields,
  id,
  localPath,
  dest,
  baseline: optional(Text, "A revision to run in too, and compare with."),
  waitSec,
})

const runInChosenDest = frontOperation<RunResult | GroupRunResult | StartedRun | UnfinishedResult>()(
  Input,
  waitable(
    orOnGroup(
      (request: typeof Input.Type, options: CallOptions) =>
        Effect.flatMap(chooseDest(request), (dest) => run({ ...request, dest }, options)),
      loadRunGroup,
    ),
  ),
)

export const runTool: Tool = tool({
  name: "sandbox_run",
  title: "Sync, then run a command on a box",
  description: RUN,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: Input,
  output: [RunResult, GroupRunResult, StartedRun, UnfinishedResult],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => runInChosenDest.decoded({ waitSec: USUAL_WAIT_SEC, ...request, id }, options)),
      withPathNote(request.localPath),
      Effect.map((result) => ({ result, isError: "sync" in result && !result.sync.ok })),
    ),
})
