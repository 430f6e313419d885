import * as Effect from "effect/Effect"
import { BoxError } from "../../domain/errors.ts"
import { PREPARE_EVENTS, Released } from "../../wire/prepare-messages.ts"
import type { Preparation, PrepareOrder } from "../endpoint.ts"
import type { Link } from "../link.ts"
import { failIfStalled, stallMs } from "../stall.ts"

/** After this long the caller is let go, and the box finishes by itself. */
const RELEASE_MS = 10_000

/** The client's side of the messages that `wire/prepare-messages.ts` draws. */
export const prepareOn = (link: Link, order: PrepareOrder): Effect.Effect<Preparation, BoxError> =>
  Effect.gen(function* () {
    const unlessStalled = failIfStalled(() => link.channel.receivedBytes, yield* stallMs)
    yield* link.send({ type: "prepare", ...order })
    return {
      next: unlessStalled(link.receive(...PREPARE_EVENTS)).pipe(
        Effect.catchTag("Stalled", ({ message }) => new BoxError({ reason: "cut", message })),
      ),
      answer: (ok) => link.send({ type: "answered", ok }),
      release: Effect.andThen(link.send({ type: "release" }), link.receive(Released)).pipe(
        Effect.interruptible,
        Effect.timeout(RELEASE_MS),
        Effect.ignore,
      ),
    }
  })
