// The client's side of the messages that `wire/history-messages.ts` draws.
import { open } from "node:fs/promises"
import * as Effect from "effect/Effect"
import { Caller } from "../../domain/caller.ts"
import type { FsError } from "../../domain/errors.ts"
import type { HistoryUpdate } from "../../domain/history.ts"
import { toMB } from "../../domain/text.ts"
import { inSlices } from "../../fs/service.ts"
import { encodeState } from "../../wire/history-messages.ts"
import { LIST_QUALITY } from "../../wire/sync-messages.ts"
import type { BoxStep } from "../endpoint.ts"
import type { Link } from "../link.ts"
import { failIfStalled, stallMs } from "../stall.ts"

const PIECE_BYTES = 128 * 1024

/** Streams the pack, which git has compressed, then the state. `onSent` hears of the pack's bytes as they go. */
export const sendHistory = (
  link: Link,
  { pack, state }: HistoryUpdate,
  onSent: (bytes: number) => void,
): BoxStep<void, FsError> =>
  Effect.gen(function* () {
    const { emit } = yield* Caller
    const sendPack = Effect.acquireUseRelease(
      inSlices(() => open(pack.file)),
      (file) =>
        Effect.gen(function* () {
          for (let at = 0; at < pack.bytes; at += PIECE_BYTES) {
            const doneMB = toMB(at)
            const totalMB = toMB(pack.bytes)
            const message = `uploading ${doneMB} of ${totalMB} MB of git history`
            void emit({ type: "progress", progress: { phase: "uploading", message, doneMB, totalMB } })
            const piece = Buffer.alloc(Math.min(PIECE_BYTES, pack.bytes - at))
            yield* inSlices(() => file.read(piece, 0, piece.length, at))
            yield* link.send({ type: "pack" }, piece)
            onSent(piece.length)
          }
        }),
      (file) => Effect.promise(() => file.close()),
    )
    const sending = Effect.andThen(
      pack.bytes > 0 ? sendPack : Effect.void,
      link.send({ type: "history" }, encodeState(state), LIST_QUALITY),
    )
    yield* failIfStalled(() => link.channel.sentBytes + link.channel.receivedBytes, yield* stallMs)(sending)
  })
