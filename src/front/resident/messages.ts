// What a command and the resident process say to each other: one JSON object a line, with bytes in base64.
// Both sides are the same build and the same user, so nothing here has a version or is checked.
import type { Socket } from "node:net"
import { createInterface } from "node:readline"
import type { Environment } from "../../domain/caller.ts"
import type { StreamName } from "../../domain/events.ts"
import type { Screen, StopSignal } from "../cli/invocation.ts"

export type Screens = Readonly<Record<StreamName, Pick<Screen, "isTTY" | "columns">>>

export interface Call {
  readonly type: "call"
  readonly args: ReadonlyArray<string>
  readonly cwd: string
  readonly env: Environment
  readonly screens: Screens
}

export type FromCommand =
  | Call
  | { readonly type: "resized"; readonly screens: Screens }
  | { readonly type: "stop"; readonly signal: StopSignal }
  /** Answers the oldest `write` to that stream. */
  | { readonly type: "written"; readonly stream: StreamName }
  /** Answers `read`. It has neither field at the end of the input. */
  | { readonly type: "input"; readonly bytes?: string | undefined; readonly error?: string }

export type FromResident =
  /** It comes at once, and then every `BEAT_MS`. A command sends its call only after the first. */
  | { readonly type: "beat" }
  | { readonly type: "write"; readonly stream: StreamName; readonly bytes: string }
  | { readonly type: "read" }
  | { readonly type: "exit"; readonly code: number }

export const BEAT_MS = 1000

/** Hands each message to `hear`, and gives the function that sends one. Trouble shows as the socket's `close`. */
export const converse = <Heard, Said>(socket: Socket, hear: (message: Heard) => void): ((message: Said) => void) => {
  // A process that is killed may leave half a line.
  createInterface({ input: socket })
    .on("line", (line) => socket.readableEnded || hear(JSON.parse(line)))
    .on("error", () => {})
  socket.on("error", () => {})
  return (message) => void socket.write(`${JSON.stringify(message)}\n`)
}
