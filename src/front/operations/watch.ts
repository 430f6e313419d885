import * as Effect from "effect/Effect"
import * as Mailbox from "effect/Mailbox"
import * as Stream from "effect/Stream"
import type { InvalidRequestError } from "../../domain/errors.ts"
import { decodeRequest } from "../../domain/schema.ts"
import { termsOf } from "../../domain/voice.ts"
import { type WatchEvent, WatchRequest } from "../../domain/watch.ts"
import { keepSynced } from "../../ops/watch/watch.ts"
import type { Services } from "../layer.ts"
import { worded } from "../notes/word.ts"
import { asCall, type CallOptions } from "./call.ts"

/** Past this many unread events, the watch waits for its reader. */
const MOST_UNREAD = 16

/** Syncs now and after every change, until the stream is let go. */
export const watch = (
  input: WatchRequest,
  options: CallOptions = {},
): Stream.Stream<WatchEvent, InvalidRequestError, Services> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const terms = termsOf(options.voice)
      const request = yield* decodeRequest(WatchRequest, input, terms)
      const events = yield* Mailbox.make<WatchEvent, InvalidRequestError>(MOST_UNREAD)
      yield* keepSynced(request, (event) => events.offer(worded<WatchEvent>(event, terms))).pipe(
        Effect.scoped,
        asCall({ ...options, localPath: request.localPath }),
        Mailbox.into(events),
        Effect.forkScoped,
      )
      return Mailbox.toStream(events)
    }),
  )
