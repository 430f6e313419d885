import * as Micro from "effect/Micro"

// The tags of a baseline's `cloneError`, for a program that wants to fail with one.

/** No method could clone into the baseline. `paths` did not arrive, not even in part. */
export class CloneError extends Micro.TaggedError("CloneError")<{
  readonly message: string
  readonly paths: ReadonlyArray<string>
  readonly cause: unknown
}> {}

/** Cloning ran out of `cloneTimeoutMs` and was stopped. `paths` did not arrive, not even in part. */
export class CloneTimeoutError extends Micro.TaggedError("CloneTimeoutError")<{
  readonly message: string
  readonly paths: ReadonlyArray<string>
  readonly timeoutMs: number
}> {}
