import { once } from "node:events"
import { constants } from "node:os"
import { setTimeout } from "node:timers/promises"
import type * as Cause from "effect/Cause"
import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import { type Failure, failureOf } from "../failure.ts"
import { dispatch, hasFlag } from "./dispatch.ts"
import { Output, type Printout } from "./output.ts"
import { failureJson, failureText } from "./render/parts.ts"

const FAILED = 1
const INVALID = 2
/** How long output may take to get out once the process has been told to stop. */
const LAST_WORDS_MS = 500

/**
 * Aborts, with a signal's name as the reason, when the process is told to stop or its output is closed.
 * `NodeRuntime.runMain` hears neither SIGHUP nor a closed pipe, and does not tell which signal came.
 */
const stopSignal = (): AbortSignal => {
  const stop = new AbortController()
  // Each is heard once, so that a second Ctrl-C ends a process that is slow to clean up.
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => stop.abort(name))
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => stop.abort("SIGPIPE"))
  return stop.signal
}

/** Runs a command line, and gives its exit code once all of its output is out. */
export const main = async (args: ReadonlyArray<string>): Promise<number> => {
  const output = new Output(hasFlag(args, "--json"))
  process.once("SIGINT", () => output.endCtrlCLine())
  const signal = stopSignal()

  const stopped = once(signal, "abort")
  const signalCode = (): number => 128 + constants.signals[signal.reason as NodeJS.Signals]

  const report = (cause: Cause.Cause<Failure>): number => {
    const failure = failureOf(cause)
    const text: Printout = (style) => (signal.aborted ? [] : failureText(failure, output.box, style))
    output.result({ ok: false, error: failureJson(failure) }, text, "stderr")
    if (signal.aborted) return signalCode()
    return failure._tag === "InvalidRequestError" ? INVALID : FAILED
  }

  const exitCode = Exit.getOrElse(await Effect.runPromiseExit(dispatch(args, output), { signal }), report)
  // A reader that has stopped would keep the process here for ever.
  return Promise.race([
    output.finish().then(() => exitCode),
    stopped.then(() => setTimeout(LAST_WORDS_MS, signalCode())),
  ])
}
