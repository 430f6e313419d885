import type { Readable, Writable } from "node:stream"
import { MB } from "../domain/limits.ts"
import { WireError } from "../domain/wire-error.ts"
import { type Encoded, encodeFrame, type Frame, FrameSplitter, sizeOf } from "./frames.ts"

/** Reading pauses while this much waits for a receiver, which is what pushes back on the sender. */
const MOST_BUFFERED = 4 * MB

/** Frames over a pair of byte streams. Both sides use it. Callers await each `send` and each `receive` in turn. */
export class Channel {
  sentBytes = 0
  receivedBytes = 0
  private readonly splitter = new FrameSplitter()
  private readonly ending = new AbortController()
  private wake: (() => void) | undefined

  constructor(
    private readonly input: Readable,
    private readonly output: Writable,
  ) {
    input.on("data", (chunk: Buffer) => {
      this.receivedBytes += chunk.length
      this.splitter.push(chunk)
      if (this.wake === undefined && this.splitter.bufferedBytes > MOST_BUFFERED) input.pause()
      this.wakeReceiver()
    })
    const end = (cause?: unknown): void => {
      this.ending.abort(cause instanceof WireError ? cause : new WireError("cut", "the connection was cut"))
      this.wakeReceiver()
    }
    input.on("end", end).on("close", end).on("error", end)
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
  async send(head: object, body?: Buffer, quality?: number): Promise<number> {
    return this.write(await encodeFrame(head, body, quality))
  }

  write(frame: Encoded): Promise<number> {
    const size = sizeOf(frame)
    return new Promise((resolve, reject) => {
      const done = (error?: Error | null): void => {
        this.sentBytes += size
        if (error) reject(new WireError("cut", "the connection was cut"))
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
      const frame = this.splitter.next()
      if (frame !== undefined) return frame
      this.ended.throwIfAborted()
      this.input.resume()
      await new Promise<void>((resolve) => {
        this.wake = resolve
      })
    }
  }

  private wakeReceiver(): void {
    const wake = this.wake
    this.wake = undefined
    wake?.()
  }
}
