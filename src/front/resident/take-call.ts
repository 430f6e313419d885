// The resident's side of a call: it makes a connection look like the process that the command was typed for.
import type { Socket } from "node:net"
import type { StreamName } from "../../domain/events.ts"
import type { Invocation, Screen } from "../cli/invocation.ts"
import { BEAT_MS, type Call, converse, type FromCommand, type FromResident, type Screens } from "./messages.ts"

type Input = Extract<FromCommand, { type: "input" }>

class RemoteCommand {
  private readonly stop = new AbortController()
  private readonly unwritten: Record<StreamName, Array<(() => void) | undefined>> = { stdout: [], stderr: [] }
  private screens: Screens = { stdout: {}, stderr: {} }
  private onInput: ((input: Input) => void) | undefined
  readonly send: (message: FromResident) => void

  constructor(
    private readonly socket: Socket,
    private readonly onCall: (invocation: Invocation | undefined) => void,
  ) {
    this.send = converse<FromCommand, FromResident>(socket, (message) => this.hear(message))
    const beating = setInterval(() => this.send({ type: "beat" }), BEAT_MS)
    this.send({ type: "beat" })
    socket.on("close", () => {
      clearInterval(beating)
      onCall(undefined)
      this.stop.abort("SIGHUP")
      for (const onWritten of Object.values(this.unwritten).flat()) onWritten?.()
    })
  }

  private hear(message: FromCommand): void {
    if (message.type === "written") this.unwritten[message.stream].shift()?.()
    else if (message.type === "input") this.onInput?.(message)
    else if (message.type === "stop") this.stop.abort(message.signal)
    else this.screens = message.screens
    if (message.type === "call") this.onCall(this.invocationOf(message))
  }

  private invocationOf({ args, cwd, env }: Call): Invocation {
    const stdout = this.screen("stdout")
    const stderr = this.screen("stderr")
    return { args, cwd, env, stdout, stderr, stdin: this.input(), stop: this.stop.signal }
  }

  private screen(stream: StreamName): Screen {
    const now = (): Screens[StreamName] => this.screens[stream]
    return {
      isTTY: now().isTTY,
      get columns() {
        return now().columns
      },
      write: (data, onWritten) => {
        if (this.socket.destroyed) return onWritten?.()
        this.unwritten[stream].push(onWritten)
        this.send({ type: "write", stream, bytes: Buffer.from(data).toString("base64") })
      },
    }
  }

  /** A caller that is gone never answers, so its command is stopped, and does not see an early end of its input. */
  private async *input(): AsyncIterable<Buffer> {
    for (;;) {
      const { bytes, error } = await new Promise<Input>((resolve) => {
        this.onInput = resolve
        this.send({ type: "read" })
      })
      if (error !== undefined) throw new Error(error)
      if (bytes === undefined) return
      yield Buffer.from(bytes, "base64")
    }
  }
}

/** Serves one connection. It returns once the command has ended and tidied up, also if its caller has gone. */
export const takeCall = async (socket: Socket, run: (invocation: Invocation) => Promise<number>): Promise<void> => {
  let command: RemoteCommand | undefined
  const invocation = await new Promise<Invocation | undefined>((resolve) => {
    command = new RemoteCommand(socket, resolve)
  })
  if (invocation !== undefined) command?.send({ type: "exit", code: await run(invocation) })
  socket.end()
}
