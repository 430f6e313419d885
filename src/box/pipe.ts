import type { Readable, Writable } from "node:stream"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller } from "../domain/caller.ts"
import type { BoxError } from "../domain/errors.ts"

/** Bytes to and from one agent. */
export interface Pipe {
  readonly input: Readable
  readonly output: Writable
  /** Sets whether the pipe keeps this process alive. */
  readonly hold: (isHeld: boolean) => void
  /** The transport's account of a connection that is over. */
  readonly whyEnded: Effect.Effect<BoxError>
}

/** The way to one box, for one caller. */
export interface Transport {
  /** What decides the connection besides the address. Calls share a connection only if this is the same. */
  readonly key: unknown
  /** Starts an agent. Closing the scope ends its input, and does not wait for it to exit. */
  readonly open: Effect.Effect<Pipe, BoxError, Scope.Scope | Caller>
}

/** How much of what a box says outside the protocol is kept to show. */
export const MOST_SAID = 2000
