import * as Schema from "effect/Schema"
import { noteFields } from "./notes.ts"
import { forwardedPorts } from "./ports.ts"
import { BoxId, field, optional, Positive, Text } from "./schema.ts"

export const wholeNumber = (least: number, most: number, complaint: string): Schema.Schema<number> =>
  Schema.Number.pipe(
    Schema.filter((number) => (Number.isInteger(number) && number >= least && number <= most) || complaint, {
      jsonSchema: { minimum: least },
    }),
  )

export const Port: Schema.Schema<number> = wholeNumber(1, 65_535, "must be a port, from 1 to 65535")

export const backgroundFields = {
  background: optional(Schema.Boolean, "Return once it has started, or is ready, and leave it running as a job."),
  readyPort: optional(Port, "In the background, it is ready when this port on the box accepts."),
  readyLog: optional(Text, "In the background, it is ready when its output has this text."),
}

export const waitField = {
  waitSec: optional(Positive, "Return after this many seconds with running: true. The work goes on as a job."),
}

export const outputFields = {
  stdout: field(Schema.String, "Its standard output: the head and the tail, if it is long."),
  stderr: field(Schema.String, "Its standard error: the head and the tail, if it is long."),
  truncated: field(Schema.Boolean, "The middle of stdout or stderr was left out."),
}

const stateFields = {
  jobId: field(Schema.String, "Names the job, to read its log, wait for it or stop it."),
  running: field(Schema.Boolean, "It has not ended yet."),
  lost: optional(Schema.Boolean, "It is gone and recorded no end, as after a restart of the box."),
}

/** What a call gives in place of its result while there is no exit code. */
export const UnfinishedResult = Schema.Struct({
  ok: field(Schema.Boolean, "True only for a background job that has just started, or become ready."),
  ...stateFields,
  cwd: optional(Schema.String, "Where it runs, relative to the root."),
  ...outputFields,
  durationMs: field(Schema.Number, "How long ago it began."),
  ports: forwardedPorts,
  ...noteFields,
  warning: optional(Schema.String, "Why the command may not run on your present files."),
})
export type UnfinishedResult = typeof UnfinishedResult.Type

const exitCode = optional(Schema.Number, "Its exit code, once it has ended.")

const summaryFields = {
  ...stateFields,
  cmd: field(Schema.String, "The beginning of its shell line."),
  cwd: field(Schema.String, "Where it runs, relative to the root."),
  exitCode,
  background: optional(Schema.Boolean, "It outlives the client that started it."),
  ageSec: field(Schema.Number, "How long ago it began."),
}

export const JobSummary = Schema.Struct(summaryFields)
export type JobSummary = typeof JobSummary.Type

export const ListJobsRequest = Schema.Struct({
  id: BoxId,
  all: optional(Schema.Boolean, "List every job that the box keeps, and not only the latest."),
})
export type ListJobsRequest = typeof ListJobsRequest.Type

export const JobList = Schema.Struct({
  jobs: field(Schema.Array(JobSummary), "All running jobs and the latest 20 others, newest first."),
  older: optional(Schema.Number, "How many more the box keeps."),
})
export type JobList = typeof JobList.Type

const JobId = Schema.String.pipe(
  Schema.filter((text) => /^[0-9a-f]{8,64}$/.test(text) || "must be a job's id, as a result or the list gives it", {
    jsonSchema: {},
  }),
)

export const StopJobRequest = Schema.Struct({ id: BoxId, jobId: field(JobId, "The job.") })
export type StopJobRequest = typeof StopJobRequest.Type

export const StoppedJob = Schema.Struct({ ok: field(Schema.Boolean, "It has ended."), ...summaryFields, ...noteFields })
export type StoppedJob = typeof StoppedJob.Type

export const WaitJobRequest = Schema.Struct({ ...StopJobRequest.fields, ...waitField })
export type WaitJobRequest = typeof WaitJobRequest.Type

export const JobLogsRequest = Schema.Struct({
  ...StopJobRequest.fields,
  follow: optional(Schema.Boolean, "Go on until the job ends."),
  grep: optional(Text, "Only lines that hold this text. It is no pattern."),
  tail: optional(wholeNumber(0, 100_000, "must be a whole number, from 0 to 100000"), "Only the last so many lines."),
})
export type JobLogsRequest = typeof JobLogsRequest.Type

export const JobLogs = Schema.Struct({ ...stateFields, exitCode, ...outputFields, ...noteFields })
export type JobLogs = typeof JobLogs.Type
