import * as Effect from "effect/Effect"
import type { BuildResult } from "../../domain/build.ts"
import type { CheckResult } from "../../domain/check.ts"
import { ExecRequest, type ExecResult, type RunResult, type StartedRun } from "../../domain/exec.ts"
import {
  type JobList,
  type JobLogs,
  JobLogsRequest,
  ListJobsRequest,
  StopJobRequest,
  type StoppedJob,
  type UnfinishedResult,
  WaitJobRequest,
} from "../../domain/jobs.ts"
import type { Unworded } from "../../domain/notes.ts"
import * as Exec from "../../ops/exec/exec.ts"
import * as Jobs from "../../ops/jobs/jobs.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { frontOperation } from "./call.ts"

/** The result of whichever operation the job is. */
export type JobResult = ExecResult | BuildResult | CheckResult | RunResult | StartedRun | UnfinishedResult

export const exec = frontOperation<ExecResult | UnfinishedResult>()(ExecRequest, waitable(Exec.exec))
export const listJobs = frontOperation<JobList>()(ListJobsRequest, Jobs.listJobs)
export const jobLogs = frontOperation<JobLogs>()(JobLogsRequest, Jobs.jobLogs)
export const waitForJob = frontOperation<JobResult>()(WaitJobRequest, (request) =>
  Effect.map(Jobs.waitForJob(request), (result) => result as Unworded<JobResult>),
)
export const stopJob = frontOperation<StoppedJob>()(StopJobRequest, Jobs.stopJob)
