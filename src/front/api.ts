// What both of the library's entry points export. Every name here is a promise to its users.
import type { CallOptions } from "../domain/progress.ts"
import type * as Exec from "../ops/exec/options.ts"
import type * as Run from "../ops/exec/run.ts"

export { CloneError, CloneTimeoutError } from "../domain/clone-errors.ts"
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
export type { ExecRequest, ExecResult, RunRequest, RunResult } from "../domain/exec.ts"
export type { Progress } from "../domain/progress.ts"
export type { PullRequest, PullResult } from "../domain/pull.ts"
export type { SyncRequest } from "../domain/sync-request.ts"
export type { SyncResult } from "../domain/sync-result.ts"
export type { WhyRequest, WhyResult } from "../domain/why.ts"
export type { OutputChunk } from "../ops/exec/options.ts"
export type { WatchEvent, WatchRequest } from "../ops/watch/watch.ts"

export type Options = Pick<CallOptions, "onProgress" | "progressMs">

export type ExecOptions = Options & Pick<Exec.ExecOptions, "onOutput">

export type RunOptions = ExecOptions & Pick<Run.RunOptions, "onSynced">
