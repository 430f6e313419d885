import type { Readable } from "node:stream"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { BoxError } from "../domain/errors.ts"
import { MOST_SAID } from "./pipe.ts"
import { type Program, type ProgramLaunch, startProgram } from "./program.ts"
import { failIfStalled, Stalled } from "./stall.ts"

/** Shorter than the stall limit, so that this error, which shows what the box said, comes first. */
const START_SECONDS = 60

export interface Starting {
  readonly program: Program
  /** Reads past the first of these markers to come. Gives nothing if the output ends first. */
  readonly reached: (...markers: ReadonlyArray<string>) => Effect.Effect<string | undefined>
  /** What the box and the program have said besides the markers. */
  readonly said: () => string
  /** Shows that a long step is getting on, which gives the start its full time again. */
  readonly advance: () => void
}

export const notStarted = (what: string, said: string, cure = ""): BoxError =>
  new BoxError({
    reason: "unreachable",
    message: [said ? `${what}:\n${said.replace(/^/gm, "  ")}` : `${what}.`, cure].filter(Boolean).join("\n"),
  })

/**
 * Reads past the first of `markers` to come, and gives it, or nothing if the stream ends first.
 * What came before is added to `heard`.
 */
const skipTo = (
  input: Readable,
  markers: ReadonlyArray<string>,
  heard: { text: string },
): Effect.Effect<string | undefined> =>
  Effect.async((resume) => {
    const earlier = heard.text
    let skipped = Buffer.alloc(0)
    const stop = (): void => void input.pause().off("data", onData).off("close", onClose)
    const onClose = (): void => resume(Effect.succeed(undefined))
    const onData = (chunk: Buffer): void => {
      const bytes = Buffer.concat([skipped, chunk])
      const [marker] = markers.filter((one) => bytes.includes(one)).sort((a, b) => bytes.indexOf(a) - bytes.indexOf(b))
      const at = marker === undefined ? bytes.length : bytes.indexOf(marker)
      skipped = bytes.subarray(0, at).subarray(-MOST_SAID)
      heard.text = earlier + skipped.toString()
      if (marker === undefined) return
      stop()
      input.unshift(bytes.subarray(at + marker.length))
      resume(Effect.succeed(marker))
    }
    if (input.destroyed) onClose()
    else input.on("data", onData).on("close", onClose).resume()
    return Effect.sync(stop)
  })

/** Starts a program and takes it through `steps`, in a bounded time. It is ended at once unless they succeed. */
export const bringUp = <E, R>(
  launch: ProgramLaunch,
  steps: (starting: Starting) => Effect.Effect<void, E, R>,
): Effect.Effect<Program, E | BoxError, Scope.Scope | R> =>
  Effect.flatMap(
    Effect.acquireRelease(startProgram(launch), ({ close }) => close),
    (program) => {
      const heard = { text: "" }
      const said = (): string => [heard.text.trim(), program.complaints()].filter(Boolean).join("\n")
      const late = `boxsync's agent did not start on the box within ${START_SECONDS} s`
      const cure = "Check that the box runs a command without asking for input, and that stdin reaches it."
      let advances = 0
      const advance = (): void => void advances++
      return steps({ program, said, advance, reached: (...markers) => skipTo(program.input, markers, heard) }).pipe(
        failIfStalled(() => advances, START_SECONDS * 1000),
        Effect.mapError((error) => (error instanceof Stalled ? notStarted(late, said(), cure) : error)),
        Effect.onError(() => program.close),
        Effect.as(program),
      )
    },
  )
