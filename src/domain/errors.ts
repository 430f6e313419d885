import * as Data from "effect/Data"
import * as Either from "effect/Either"
import { printable } from "./text.ts"

/** What an operation is doing, or was when it failed. */
export type Phase =
  | "connecting"
  | "selecting"
  | "hashing"
  | "comparing"
  | "uploading"
  | "applying"
  | "cloning"
  | "running"
  | "downloading"

/** The request was refused before anything was sent or run. The message says what to pass. */
export class InvalidRequestError extends Data.TaggedError("InvalidRequestError")<{
  readonly field: string
  readonly message: string
}> {}

/** An `Either`, so that it serves in pure code and in an Effect alike. The message is one line, whatever it names. */
export const refuse = (field: string, message: string): Either.Either<never, InvalidRequestError> =>
  Either.left(new InvalidRequestError({ field, message: printable(message) }))

/** What each NOT SYNCED error carries. */
export interface Unsynced {
  readonly message: string
  readonly remotePath: string
  /** The first 50 files that were to go. */
  readonly files: ReadonlyArray<string>
  /** Whether dest may hold part of this sync. If not, it has its old files. */
  readonly partial: boolean
}

/** The files to upload are larger than `maxMB`. Nothing was sent. */
export class SizeLimitError extends Data.TaggedError("SizeLimitError")<
  Unsynced & {
    readonly sendMB: number
    readonly maxMB: number
    readonly largest: ReadonlyArray<{
      readonly path: string
      readonly MB: number
      readonly files: number
      readonly mostly?: string | undefined
    }>
  }
> {}

/** Nothing moved for `BOXSYNC_STALL_MS`, or the box had everything and gave no answer for `BOXSYNC_REPLY_MS`. */
export class StalledUploadError extends Data.TaggedError("StalledUploadError")<Unsynced & { readonly phase: Phase }> {}

/** A sync failed for any other reason. */
export class NotSyncedError extends Data.TaggedError("NotSyncedError")<
  Unsynced & { readonly phase: Phase; readonly cause: unknown }
> {}

/**
 * Why a box with no Node got no runtime. Here: `fetch` (from the registry or the named file) and `hash`. There: `tools`
 * (a program such as `head` is missing), `platform`, `disk` (full or not writable), `noexec` and `unrunnable`.
 */
export type RuntimeFault = "fetch" | "hash" | "tools" | "platform" | "disk" | "noexec" | "unrunnable"

/** The box could not be reached, or could not do what it was asked. */
export class BoxError extends Data.TaggedError("BoxError")<{
  /**
   * `cut`: the connection broke, which a sync tries once more. `unreachable`: the agent could not be started.
   * `protocol`: the box said something that makes no sense. `failed`: the box reported an error of its own.
   */
  readonly reason: "cut" | "unreachable" | "protocol" | "failed"
  readonly runtime?: RuntimeFault
  readonly message: string
  readonly cause?: unknown
}> {}

/** A git command failed. A sync reports it as the cause of a `NotSyncedError`. */
export class GitError extends Data.TaggedError("GitError")<{ readonly message: string; readonly cause?: unknown }> {}

/** A local file could not be read or written. A sync reports it as the cause of a `NotSyncedError`. */
export class FsError extends Data.TaggedError("FsError")<{ readonly message: string; readonly cause?: unknown }> {}

/** A pull failed, or would have overwritten local edits, which `paths` names. */
export class PullError extends Data.TaggedError("PullError")<{
  readonly message: string
  readonly paths: ReadonlyArray<string>
  readonly cause?: unknown
}> {}

export type SyncError = InvalidRequestError | SizeLimitError | StalledUploadError | NotSyncedError
