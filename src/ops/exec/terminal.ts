import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import type { Process } from "../../box/endpoint.ts"
import type { Terminal } from "../../domain/terminal.ts"

/** Keeps a command's terminal at the size of the caller's, for as long as the scope lasts. */
export const followSize = (terminal: Terminal, resize: Process["resize"]): Effect.Effect<void, never, Scope.Scope> =>
  Effect.gen(function* () {
    const fork = yield* FiberSet.makeRuntime<never>()
    const tell = (): void => void fork(resize(terminal.size()))
    yield* Effect.acquireRelease(
      Effect.sync(() => terminal.onResize(tell)),
      (stop) => Effect.sync(stop),
    )
    // It may have changed while the command was starting.
    tell()
  })
