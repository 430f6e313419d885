import * as Effect from "effect/Effect"
import type { Process } from "../../box/endpoint.ts"
import { InvalidRequestError, refuse } from "../../domain/errors.ts"
import { MB } from "../../domain/limits.ts"
import { messageOf } from "../../domain/text.ts"

/** Bytes that can be given to any number of runs, or a stream that serves one. */
export type CommandInput = Buffer | AsyncIterable<Buffer>

const MOST_HELD_MB = 64

/** A failed read is an error, since the command would take it for the end of its input. */
const eachPiece = <E>(
  input: CommandInput,
  take: (bytes: Buffer) => Effect.Effect<unknown, E>,
): Effect.Effect<void, E | InvalidRequestError> =>
  Effect.gen(function* () {
    if (Buffer.isBuffer(input)) return void (yield* take(input))
    const pieces = input[Symbol.asyncIterator]()
    const next = Effect.tryPromise({
      try: () => pieces.next(),
      catch: (cause) =>
        new InvalidRequestError({ field: "stdin", message: `The input could not be read: ${messageOf(cause)}` }),
    })
    for (let piece = yield* next; !piece.done; piece = yield* next) yield* take(piece.value)
  })

/** Reads the input to its end, for a command that runs twice or outlives its client. */
export const wholeInput = (input: CommandInput): Effect.Effect<Buffer, InvalidRequestError> =>
  Effect.suspend(() => {
    const pieces: Array<Buffer> = []
    let size = 0
    const keep = (bytes: Buffer): Effect.Effect<unknown, InvalidRequestError> => {
      pieces.push(bytes)
      size += bytes.length
      if (size <= MOST_HELD_MB * MB) return Effect.void
      return refuse(
        "stdin",
        `A comparison or a background job takes at most ${MOST_HELD_MB} MB of input. Sync it as a file, and read that with <.`,
      )
    }
    return Effect.map(eachPiece(input, keep), () => Buffer.concat(pieces))
  })

/** Passes input on for as long as `work` lasts. A command need not read all of it. */
export const feeding =
  (stdin: Process["stdin"], input: CommandInput | undefined) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E | InvalidRequestError, R> =>
    input === undefined
      ? work
      : Effect.raceFirst(
          work,
          eachPiece(input, stdin.write).pipe(Effect.andThen(stdin.end), Effect.andThen(Effect.never)),
        )
