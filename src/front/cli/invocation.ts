import type { Origin } from "../../domain/caller.ts"
import type { StreamName } from "../../domain/events.ts"

/** A caller's stdout or stderr. */
export interface Screen {
  readonly isTTY?: boolean | undefined
  readonly columns?: number | undefined
  write(data: string | Buffer, onWritten?: () => void): void
}

export type StopSignal = "SIGINT" | "SIGTERM" | "SIGHUP" | "SIGPIPE"

/** One command line, with all that it may ask of the process that it was typed for. That may be another than this one. */
export interface Invocation extends Origin, Readonly<Record<StreamName, Screen>> {
  readonly args: ReadonlyArray<string>
  /** Nothing is read until this is iterated. */
  readonly stdin: AsyncIterable<Buffer>
  /** Aborts with a `StopSignal` when the command is told to stop, or its output is closed. */
  readonly stop: AbortSignal
}

/** Words after `--` belong to the user's command. */
export const ownWords = (args: ReadonlyArray<string>): ReadonlyArray<string> =>
  args.includes("--") ? args.slice(0, args.indexOf("--")) : args

/** `NodeRuntime.runMain` hears neither SIGHUP nor a closed pipe, and does not tell which signal came. */
const stopSignal = (): AbortSignal => {
  const stop = new AbortController()
  // Each is heard once, so that a second Ctrl-C ends a process that is slow to clean up.
  for (const name of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(name, () => stop.abort(name))
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => stop.abort("SIGPIPE"))
  return stop.signal
}

/** This process's own command line. From here on, signals go to it. */
export const ownInvocation = (): Invocation => ({
  args: process.argv.slice(2),
  get cwd() {
    return process.cwd()
  },
  env: process.env,
  stdout: process.stdout,
  stderr: process.stderr,
  stdin: { [Symbol.asyncIterator]: () => process.stdin[Symbol.asyncIterator]() },
  stop: stopSignal(),
})
