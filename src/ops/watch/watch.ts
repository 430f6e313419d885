import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as FiberHandle from "effect/FiberHandle"
import * as Mailbox from "effect/Mailbox"
import * as Schema from "effect/Schema"
import type * as Scope from "effect/Scope"
import * as Stream from "effect/Stream"
import * as Struct from "effect/Struct"
import type { Box } from "../../box/service.ts"
import type { Caller } from "../../domain/caller.ts"
import { InvalidRequestError, type SyncError } from "../../domain/errors.ts"
import { type ExecResult, RunRequest } from "../../domain/exec.ts"
import { decodeRequest, optional, Text } from "../../domain/schema.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { termsOf } from "../../domain/voice.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import type { ExecError, ExecOptions } from "../exec/exec.ts"
import { COMMAND_FIELDS, execInDest } from "../exec/run.ts"
import { type Outcome, syncBoth } from "../sync/sync.ts"
import { untilDue } from "./due.ts"

export const WatchRequest = Schema.Struct({
  ...RunRequest.fields,
  cmd: optional(Text, "A shell line to run in dest after each sync that changed something."),
})
export type WatchRequest = typeof WatchRequest.Type

export type WatchEvent =
  | { readonly type: "synced"; readonly result: SyncResult }
  | { readonly type: "notSynced"; readonly error: SyncError }
  | { readonly type: "running"; readonly cmd: string }
  | { readonly type: "ran"; readonly result: ExecResult }
  | { readonly type: "notRun"; readonly error: ExecError }

type Tell = (event: WatchEvent) => Effect.Effect<unknown>

const FIRST_PAUSE_MS = 500
const LONGEST_PAUSE_MS = 5000
/** A failure that lasts is told again this often. */
const REMINDER_MS = 30_000
/** Past this many unread events, the watch waits for its reader. */
const MOST_UNREAD = 16

const hasChanged = ({ sentFiles, pruned = 0 }: SyncResult): boolean => sentFiles + pruned > 0

const keepSynced = (
  input: WatchRequest,
  options: ExecOptions,
  tell: Tell,
): Effect.Effect<never, InvalidRequestError, Box | Caller | Git | Fs | Scope.Scope> =>
  Effect.gen(function* () {
    const terms = termsOf(options.voice)
    const whole = yield* decodeRequest(WatchRequest, input, terms)
    const [{ cmd }, request] = [whole, Struct.omit(whole, ...COMMAND_FIELDS)]
    const running = yield* FiberHandle.make()
    const runAfter = (outcome: Outcome, cmd: string): Effect.Effect<unknown, never, Box | Fs> =>
      tell({ type: "running", cmd }).pipe(
        Effect.andThen(execInDest({ ...whole, cmd }, outcome, { noDefaultTimeout: true, ...options })),
        Effect.matchEffect({
          onSuccess: (result) => tell({ type: "ran", result }),
          onFailure: (error) => tell({ type: "notRun", error }),
        }),
      )

    let [isFirst, isRunOwed, pauseMs] = [true, true, FIRST_PAUSE_MS]
    let complaint = { message: "", at: 0 }
    for (; ; isFirst = false) {
      const outcome = yield* Effect.either(syncBoth(request, options, true))
      if (Either.isLeft(outcome)) {
        const error = outcome.left
        if (isFirst && error instanceof InvalidRequestError) return yield* error
        if (error.message !== complaint.message || performance.now() - complaint.at > REMINDER_MS) {
          complaint = { message: error.message, at: performance.now() }
          yield* tell({ type: "notSynced", error })
        }
        isRunOwed ||= "partial" in error && error.partial
        yield* Effect.sleep(pauseMs)
        pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)
        continue
      }
      const { result } = outcome.right
      complaint = { message: "", at: 0 }
      pauseMs = FIRST_PAUSE_MS
      isRunOwed ||= hasChanged(result)
      const mayRun = cmd !== undefined && isRunOwed && result.ok && !request.dryRun
      // The run before must be over, so that its output and its ports are not the new one's.
      if (mayRun) yield* FiberHandle.clear(running)
      yield* tell({ type: "synced", result })
      if (mayRun) yield* FiberHandle.run(running, runAfter(outcome.right, cmd))
      if (mayRun) isRunOwed = false
      yield* untilDue(outcome.right, terms)
    }
  })

/**
 * Syncs now and after every change, until the stream is let go. A failed sync is an event, and is tried again. Only a
 * request that is refused at the start fails the stream.
 */
export const watch = (
  request: WatchRequest,
  options: ExecOptions = {},
): Stream.Stream<WatchEvent, InvalidRequestError, Box | Caller | Git | Fs> =>
  Stream.unwrapScoped(
    Effect.gen(function* () {
      const events = yield* Mailbox.make<WatchEvent, InvalidRequestError>(MOST_UNREAD)
      yield* keepSynced(request, options, (event) => events.offer(event)).pipe(
        Effect.scoped,
        Mailbox.into(events),
        Effect.forkScoped,
      )
      return Mailbox.toStream(events)
    }),
  )
