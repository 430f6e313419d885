// The command's side of a call: it lends the resident process its output, input and signals.
import type { Socket } from "node:net"
import type { Invocation } from "../cli/invocation.ts"
import { BEAT_MS, converse, type FromCommand, type FromResident, type Screens } from "./messages.ts"

/** Beats are counted, not timed, so that neither Ctrl-Z nor a closed laptop looks like a process that is stuck. */
const MOST_MISSED_BEATS = 15

const screensOf = ({ stdout, stderr }: Invocation): Screens => ({
  stdout: { isTTY: stdout.isTTY, columns: stdout.columns },
  stderr: { isTTY: stderr.isTTY, columns: stderr.columns },
})

const nextInput = (pieces: AsyncIterator<Buffer>): Promise<FromCommand> =>
  pieces.next().then(
    (piece) => ({ type: "input", bytes: piece.done ? undefined : piece.value.toString("base64") }),
    ({ message }: Error) => ({ type: "input", error: message }),
  )

/** Gives the exit code, or nothing if the resident process was lost. The command may then have begun. */
export const handOver = (invocation: Invocation, socket: Socket): Promise<number | undefined> =>
  new Promise((resolve) => {
    const { args, cwd, env, stop } = invocation
    let pieces: AsyncIterator<Buffer> | undefined
    let missedBeats = 0

    const send = converse<FromResident, FromCommand>(socket, (message) => {
      missedBeats = 0
      switch (message.type) {
        case "write": {
          const { stream, bytes } = message
          return invocation[stream].write(Buffer.from(bytes, "base64"), () => send({ type: "written", stream }))
        }
        case "read":
          pieces ??= invocation.stdin[Symbol.asyncIterator]()
          return void nextInput(pieces).then(send)
        case "exit":
          return resolve(message.code)
      }
    })
    send({ type: "call", args, cwd, env, screens: screensOf(invocation) })

    stop.addEventListener("abort", () => send({ type: "stop", signal: stop.reason }))
    for (const screen of [process.stdout, process.stderr])
      screen.on("resize", () => send({ type: "resized", screens: screensOf(invocation) }))
    setInterval(() => ++missedBeats > MOST_MISSED_BEATS && socket.destroy(), BEAT_MS).unref()
    socket.on("close", () => resolve(undefined))
  })
