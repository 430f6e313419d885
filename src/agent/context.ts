import type { Channel } from "../wire/channel.ts"
import type { ParsedFiles } from "./deps/parsed-files.ts"
import type { Dests } from "./sync/dest.ts"

/** What all streams of one agent share. */
export interface AgentState {
  /** The real, absolute root. */
  readonly root: string
  readonly dests: Dests
  readonly parsedFiles: ParsedFiles
}

/** What every operation on the box is given: the shared state, and its own stream. */
export interface Agent extends AgentState {
  readonly channel: Channel
  /** Tells the client that work is going on. It is throttled, so call it freely. */
  readonly beat: () => void
  /** For an operation that may flood its stream: keeps it from delaying the others on a slow link. */
  readonly pace: () => void
}

/** Thrown for a request that the box will not carry out. The client sees an `InvalidRequestError`. */
export class Refusal extends Error {
  constructor(
    readonly field: string,
    message: string,
  ) {
    super(message)
  }
}
