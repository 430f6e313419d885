import { once } from "node:events"
import { constants } from "node:os"
import { setTimeout } from "node:timers/promises"
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { BoxError } from "../../domain/errors.ts"
import { type Failure, failureOf } from "../failure.ts"
import type { WarmSource } from "../layer.ts"
import { comingFrom } from "../origin.ts"
import { dispatch } from "./dispatch.ts"
import type { Invocation, StopSignal } from "./invocation.ts"
import { Output, type Printout } from "./output.ts"
import { failureJson, failureText } from "./render/parts.ts"

const FAILED = 1
const INVALID = 2
/** How long output may take to get out once the command has been told to stop. */
const LAST_WORDS_MS = 500

const LOST =
  "The resident process ended or stopped answering, so this command was cut off. It may have run, in part or in full. Run it again if that is safe."

/** Runs a program that prints to `output`, and gives its exit code once all that it printed is out. */
const finish = async (output: Output, program: Effect.Effect<number, Failure>): Promise<number> => {
  const signal = output.invocation.stop
  signal.addEventListener("abort", () => signal.reason === "SIGINT" && output.endCtrlCLine())
  const stopped = signal.aborted ? Promise.resolve() : once(signal, "abort")
  const signalCode = (): number => 128 + constants.signals[signal.reason as StopSignal]

  const report = (cause: Cause.Cause<Failure>): number => {
    const failure = failureOf(cause)
    const text: Printout = (style) => (signal.aborted ? [] : failureText(failure, output.box, style))
    output.result({ ok: false, error: failureJson(failure) }, text, "stderr")
    if (signal.aborted) return signalCode()
    // To an agent's client, 2 from a hook means "go on working", which a mistyped flag would say for ever.
    return failure._tag === "InvalidRequestError" && output.invocation.args[0] !== "hook" ? INVALID : FAILED
  }

  const exit = await Effect.runPromiseExit(signal.aborted ? Effect.interrupt : program, { signal })
  const exitCode = Exit.getOrElse(exit, report)
  // A reader that has stopped would keep the command here for ever.
  return Promise.race([
    output.finish().then(() => exitCode),
    stopped.then(() => setTimeout(LAST_WORDS_MS, signalCode())),
  ])
}

/** Runs a command line. */
export const main = (invocation: Invocation, warm?: WarmSource): Promise<number> => {
  const output = new Output(invocation, warm)
  return finish(output, comingFrom(invocation)(dispatch(invocation.args, output)))
}

/** Ends a command that a resident process did not see through. */
export const tellOfLoss = (invocation: Invocation): Promise<number> =>
  finish(new Output(invocation), new BoxError({ reason: "cut", message: LOST }))

/** Runs other processes' command lines. `onSuccess` is called when one has succeeded. */
export const mainOfResident = async (name: string, onSuccess: () => void): Promise<void> =>
  (await import("../resident/reside.ts")).reside(name, async (invocation, warm) => {
    const exitCode = await main(invocation, warm)
    if (exitCode === 0) onSuccess()
    return exitCode
  })
