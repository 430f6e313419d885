import type { Readable, Writable } from "node:stream"
import { MB } from "../domain/limits.ts"
import { WireError } from "../domain/wire-error.ts"
import { type Encoded, encodeFrame, type Frame, FrameSplitter, sizeOf } from "./frames.ts"
import type { WireMessage } from "./messages.ts"

/** Reading pauses while this much waits for a receiver, which is what pushes back on the sender. */
const MOST_BUFFERED = 4 * MB

/** Frames are unpacked on other threads while the receiver works through earlier ones. */
const MOST_UNPACKED_AHEAD = 2

export const connectionCut = (): WireError => new WireError("cut", "the connection was cut")

/** Frames over a pair of byte streams. Both sides use it. Callers await each `send` and each `receive` in turn. */
export class Channel {
  sentBytes = 0
  receivedBytes = 0
  private readonly splitter = new FrameSplitter()
  private readonly ahead: Array<Promise<Frame>> = []
  private readonly ending = new AbortController()
  private wake: (() => void) | undefined

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
  ) {
    const end = (cause?: unknown): void => {
      this.ending.abort(cause instanceof WireError ? cause : connectionCut())
      this.wakeReceiver()
    }
    input.on("data", this.onData).on("end", end).on("close", end).on("error", end)
    // A failed write is reported to its writer. What the other side said before it left can still be read.
    output.on("error", () => {})
    if (input.destroyed) end()
    else input.resume()
  }

  /** Aborts when the other side has gone. */
  get ended(): AbortSignal {
    return this.ending.signal
  }

  /** Resolves, with the frame's size, when the stream has taken it. */
  async send(head: WireMessage, body?: Buffer, quality?: number): Promise<number> {
    return this.write(await encodeFrame(head, body, quality))
  }

  write(frame: Encoded): Promise<number> {
    const size = sizeOf(frame)
    return new Promise((resolve, reject) => {
      const done = (error?: Error | null): void => {
        this.sentBytes += size
        if (error) reject(connectionCut())
        else resolve(size)
      }
      this.output.cork()
      for (const [at, part] of frame.entries()) this.output.write(part, at === frame.length - 1 ? done : undefined)
      this.output.uncork()
    })
  }

  /** The next frame. Frames that arrived before the connection ended are still delivered. */
  async receive(signal?: AbortSignal): Promise<Frame> {
    for (;;) {
      signal?.throwIfAborted()
      this.unpackAhead()
      if (this.ahead.length > 0) {
        const frame = await (this.ahead[0] as Promise<Frame>)
        // A receiver that has given up leaves the frame for the next one.
        signal?.throwIfAborted()
        this.ahead.shift()
        this.unpackAhead()
        return frame
      }
      this.ended.throwIfAborted()
      this.input.resume()
      await new Promise<void>((resolve) => {
        this.wake = resolve
      })
    }
  }

  /** Stops reading, so that another reader can take the input over. */
  detach(): void {
    this.input.pause().off("data", this.onData)
  }

  /** A fault is delivered when its turn comes. */
  private unpackAhead(): void {
    while (this.ahead.length < MOST_UNPACKED_AHEAD) {
      let frame: Promise<Frame> | undefined
      try {
        frame = this.splitter.next()
      } catch (cause) {
        frame = Promise.reject(cause)
      }
      if (frame === undefined) return
      frame.catch(() => {})
      this.ahead.push(frame)
    }
  }

  private readonly onData = (chunk: Buffer): void => {
    this.receivedBytes += chunk.length
    this.splitter.push(chunk)
    if (this.wake === undefined && this.splitter.bufferedBytes > MOST_BUFFERED) this.input.pause()
    this.wakeReceiver()
  }

  private wakeReceiver(): void {
    const wake = this.wake
    this.wake = undefined
    wake?.()
  }
}
