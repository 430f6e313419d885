// What the last check of a dest met. It tells what to show and prepare early, and has no say in a verdict.
import * as Effect from "effect/Effect"
import { Caller } from "../../domain/caller.ts"
import { type BaselineMemory, Fs } from "../../fs/service.ts"
import { canRunAlone, labelOf, type Result } from "../../verdict/attempt.ts"
import { clipped } from "../../verdict/words.ts"
import type { CheckBox, Checking, Order } from "./clean-room.ts"

const MOST_REMEMBERED = 1000
const MOST_SHOWN = 10

interface LastCheck {
  readonly oldFailures: ReadonlyArray<string>
}

const memoryOf = ({ call, synced }: CheckBox): Checking<BaselineMemory> =>
  Effect.flatMap(Fs, (fs) => fs.baselineMemory(["last", call.box.key, synced.own.opened.folder]))

/** Nothing unless it needed a baseline. */
export const lastCheckOn = (box: CheckBox): Checking<LastCheck | undefined> =>
  Effect.flatMap(memoryOf(box), ({ recall }) => recall as Effect.Effect<LastCheck | undefined>)

export const keepLastCheck = (box: CheckBox, hadBaseline: boolean, old: ReadonlyArray<Result>): Checking<void> =>
  Effect.flatMap(memoryOf(box), ({ keep, forget }) =>
    hadBaseline ? keep({ oldFailures: old.slice(0, MOST_REMEMBERED).map(labelOf) } satisfies LastCheck) : forget,
  )

/** Tells the caller of the first few failures that the last check did not find to be old. */
export const failureListener = (last: LastCheck | undefined, failsFast = false): Checking<Order["hearFailure"]> =>
  Effect.map(Caller, (caller) => {
    const known = new Set(last?.oldFailures)
    let room = MOST_SHOWN
    return (result) => {
      const label = labelOf(result)
      if (known.has(label)) return undefined
      if (room-- > 0) {
        known.add(label)
        void caller.emit({ type: "stage", message: `Failed, and may be new: ${clipped(label)}` })
      }
      // To confirm any other takes whole runs, so stopping would save nothing.
      return failsFast && result.kind === "test" && canRunAlone(result) ? "stop" : undefined
    }
  })
