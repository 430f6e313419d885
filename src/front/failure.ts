import * as Cause from "effect/Cause"
import * as Option from "effect/Option"

/** Any of boxsync's typed errors. */
export type Failure = Error & { readonly _tag: string }

export const failure = (_tag: string, message: string): Failure => Object.assign(new Error(message), { _tag })

/** What to tell the caller of an operation that did not succeed. */
export const failureOf = (cause: Cause.Cause<Failure>): Failure =>
  Option.getOrElse(Cause.failureOption(cause), () =>
    Cause.isInterruptedOnly(cause)
      ? failure("Interrupted", "The call was stopped before it had finished.")
      : failure("InternalError", `This is a bug in boxsync. ${Cause.pretty(cause)}`),
  )
