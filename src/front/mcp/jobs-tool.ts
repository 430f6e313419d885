import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { StopJobRequest } from "../../domain/jobs.ts"
import { field, optional } from "../../domain/schema.ts"
import type { Failure } from "../failure.ts"
import type { Services } from "../layer.ts"
import type { CallOptions } from "../operations/call.ts"
import { jobLogs, listJobs, stopJob, waitForJob } from "../operations/exec.ts"
import { JOBS } from "./descriptions.ts"
import { chooseBox, id, USUAL_WAIT_SEC, waitSec } from "./fields.ts"
import { type Tool, tool } from "./tool.ts"

const Input = Schema.Struct({
  action: field(Schema.Literal("list", "logs", "wait", "stop"), "What to do."),
  jobId: optional(Schema.String, "For all but list."),
  id,
  grep: optional(Schema.String, "logs: only lines with this text."),
  tail: optional(Schema.Number, "logs: only the last lines."),
  waitSec,
})

/** Each operation checks the fields that it takes, a missing `jobId` among them. */
const act = (
  { action, grep, tail, waitSec = USUAL_WAIT_SEC, ...job }: typeof Input.Type,
  options: CallOptions,
): Effect.Effect<Record<string, unknown>, Failure, Services> => {
  const request = job as StopJobRequest
  switch (action) {
    case "list":
      return listJobs({ id: job.id }, options)
    case "logs":
      return jobLogs({ ...request, grep, tail }, options)
    case "wait":
      return waitForJob({ ...request, waitSec }, options)
    case "stop":
      return stopJob(request, options)
  }
}

export const jobsTool: Tool = tool({
  name: "sandbox_jobs",
  title: "List, read, wait for or stop jobs",
  description: JOBS,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: Input,
  // `wait` gives the result of whichever tool started the job.
  output: [Schema.Record({ key: Schema.String, value: Schema.Unknown })],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => act({ ...request, id }, options)),
      Effect.map((result) => ({ result })),
    ),
})
