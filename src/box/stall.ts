import * as Clock from "effect/Clock"
import * as Config from "effect/Config"
import * as Data from "effect/Data"
import * as Effect from "effect/Effect"

/** Nothing moved for `ms`. Each operation turns it into its own error. */
export class Stalled extends Data.TaggedError("Stalled")<{ readonly ms: number; readonly message: string }> {}

/** A time in ms from the caller's environment. Anything but a number above 0 counts as unset. */
export const timeSetting = (variable: string, usual: number): Effect.Effect<number> =>
  Effect.match(Config.number(variable), { onFailure: () => usual, onSuccess: (ms) => (ms > 0 ? ms : usual) })

export const stallMs: Effect.Effect<number> = timeSetting("BOXSYNC_STALL_MS", 120_000)

export const replyMs: Effect.Effect<number> = timeSetting("BOXSYNC_REPLY_MS", 600_000)

/** Interrupts the work, and fails, once `movement` has given the same number for `ms`. */
export const failIfStalled =
  (movement: () => number, ms: number) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E | Stalled, R> =>
    Effect.raceFirst(
      work,
      Effect.gen(function* () {
        let last = movement()
        let movedAt = yield* Clock.currentTimeMillis
        for (;;) {
          yield* Effect.sleep(Math.min(ms / 8, 1000))
          const now = yield* Clock.currentTimeMillis
          if (movement() !== last) [last, movedAt] = [movement(), now]
          else if (now - movedAt >= ms) return yield* new Stalled({ ms, message: `Nothing moved for ${ms / 1000} s.` })
        }
      }).pipe(Effect.interruptible),
    )
