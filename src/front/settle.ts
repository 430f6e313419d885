import type * as Exit from "effect/Exit"
import type * as Fiber from "effect/Fiber"
import * as FiberId from "effect/FiberId"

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
