// What both of the library's entry points export. Every name here is a promise to its users.
import type { CallOptions } from "./operations/call.ts"

export type {
  BoxChange,
  BoxList,
  CheckBoxRequest as ListBoxesRequest,
  RemoveBoxRequest,
  StopBoxRequest,
  StoppedBox,
} from "../domain/boxes.ts"
export type { BuildRequest, BuildResult } from "../domain/build.ts"
export type { CheckRequest, CheckResult } from "../domain/check.ts"
export { CloneError, CloneTimeoutError } from "../domain/clone-errors.ts"
export type { DestList, ListDestsRequest, RemoveDestRequest, RemoveDestResult } from "../domain/dests.ts"
export type { DoctorRequest, DoctorResult } from "../domain/doctor.ts"
export {
  BoxError,
  FsError,
  GitError,
  InvalidRequestError,
  NotSyncedError,
  PullError,
  SizeLimitError,
  StalledUploadError,
  type SyncError,
} from "../domain/errors.ts"
export type { OutputChunk, Progress } from "../domain/events.ts"
export type {
  ExecRequest,
  ExecResult,
  RunRequest,
  RunResult,
  StartedRun,
} from "../domain/exec.ts"
export type { FailedBox, GroupCheckResult, GroupRunResult, GroupSyncResult } from "../domain/group.ts"
export type {
  JobList,
  JobLogs,
  JobLogsRequest,
  JobSummary,
  ListJobsRequest,
  StopJobRequest,
  StoppedJob,
  UnfinishedResult,
  WaitJobRequest,
} from "../domain/jobs.ts"
export type { ForwardRequest, ForwardResult, PortPair } from "../domain/ports.ts"
export type { PullRequest, PullResult } from "../domain/pull.ts"
export type {
  AllowResult,
  InitRequest,
  InitResult,
  ProjectRequest,
  SetupResult,
  UseBoxRequest,
  UseBoxResult,
} from "../domain/setup.ts"
export type { SyncRequest } from "../domain/sync-request.ts"
export type { SyncResult } from "../domain/sync-result.ts"
export type { WatchEvent, WatchRequest } from "../domain/watch.ts"
export type { WhyRequest, WhyResult } from "../domain/why.ts"
export type { JobResult } from "./operations/exec.ts"

/** A request with one of these may be answered while its work goes on, and so without an exit code. */
export type MayGoOn = { readonly background: boolean } | { readonly waitSec: number }

export type Options = Pick<CallOptions, "onProgress" | "progressMs">

export type ExecOptions = Options & Pick<CallOptions, "onOutput" | "onForwarded" | "onNotForwarded">

export type RunOptions = ExecOptions & Pick<CallOptions, "onSynced" | "onPrepared">

export type ForwardOptions = Pick<CallOptions, "onNotForwarded">
