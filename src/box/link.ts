import * as Effect from "effect/Effect"
import { BoxError, InvalidRequestError } from "../domain/errors.ts"
import { messageOf } from "../domain/text.ts"
import { WireError } from "../domain/wire-error.ts"
import type { Channel } from "../wire/channel.ts"
import { type Message, type MessageSchema, parse, type Received, typeOf } from "../wire/fields.ts"
import { Failed, type Hello, Refused, type WireMessage } from "../wire/messages.ts"

export type LinkError = BoxError | InvalidRequestError

/** One operation's stream of messages to a box's agent. */
export interface Link {
  readonly hello: Message<typeof Hello>
  /** Whether a round trip to the box takes less than this. Finding out takes no longer. */
  readonly answersWithin: (ms: number) => Promise<boolean>
  /** For loops over many frames, and for counting bytes. */
  readonly channel: Channel
  readonly send: (message: WireMessage, body?: Buffer, quality?: number) => Effect.Effect<void, BoxError>
  /** The next message but for beats, which must be one of `expected`. A refusal or failure arrives as an error. */
  readonly receive: <const S extends ReadonlyArray<MessageSchema>>(
    ...expected: S
  ) => Effect.Effect<Received<S[number]>, LinkError>
  /** The typed error for something that `channel` or a decoder threw. */
  readonly explain: (cause: unknown) => Effect.Effect<never, BoxError>
}

export const unwritableRoot = (root: string, writeError: string): string =>
  `The box's root ${root} is not writable (${writeError}). Let the box's user write there, or give the box another root.`

const asBoxError = (cause: unknown): BoxError =>
  cause instanceof WireError && cause.reason === "protocol"
    ? new BoxError({ reason: "protocol", message: `The box broke the protocol: ${cause.message}`, cause })
    : new BoxError({ reason: "failed", message: messageOf(cause), cause })

/** `whyEnded` is the transport's account of a connection that is over: its program's last words, or an HTTP status. */
export const makeExchange = (
  channel: Channel,
  whyEnded: Effect.Effect<BoxError>,
): Omit<Link, "hello" | "answersWithin"> => {
  const explain = (cause: unknown): Effect.Effect<never, BoxError> =>
    cause instanceof WireError && cause.reason === "cut" ? Effect.flip(whyEnded) : Effect.fail(asBoxError(cause))

  const attempt = <A>(work: (signal: AbortSignal) => Promise<A>): Effect.Effect<A, BoxError> =>
    Effect.catchAll(Effect.tryPromise({ try: work, catch: (cause) => cause }), explain)

  const receive: Link["receive"] = (...expected) =>
    Effect.flatMap(
      attempt(async (signal) => {
        let frame = await channel.receive(signal)
        while (typeOf(frame) === "beat") frame = await channel.receive(signal)
        if (typeOf(frame) === "failed") return new BoxError({ reason: "failed", message: parse(frame, Failed).message })
        if (typeOf(frame) !== "refused") return parse(frame, ...expected)
        const { field, message } = parse(frame, Refused)
        return new InvalidRequestError({ field, message })
      }),
      (reply) =>
        reply instanceof BoxError || reply instanceof InvalidRequestError ? Effect.fail(reply) : Effect.succeed(reply),
    )

  return {
    channel,
    send: (message, body, quality) => Effect.asVoid(attempt(() => channel.send(message, body, quality))),
    receive,
    explain,
  }
}
