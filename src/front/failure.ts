import * as Cause from "effect/Cause"
import type * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"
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

/** How a fiber ends. `signal` interrupts it, and the promise still waits for its clean-up. */
export const settle = <A, E>(fiber: Fiber.RuntimeFiber<A, E>, signal?: AbortSignal): Promise<Exit.Exit<A, E>> =>
  new Promise((resolve) => {
    const interrupt = (): void => fiber.unsafeInterruptAsFork(FiberId.none)
    if (signal?.aborted) interrupt()
    else signal?.addEventListener("abort", interrupt)
    fiber.addObserver((exit) => {
      signal?.removeEventListener("abort", interrupt)
      resolve(exit)
    })
  })
