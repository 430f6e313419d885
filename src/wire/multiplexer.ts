import { Readable, Writable } from "node:stream"
import { MB } from "../domain/limits.ts"
import { malformed, WireError } from "../domain/wire-error.ts"
import { connectionCut } from "./channel.ts"
import { encodeHeader, type PacketHeader, packetReader } from "./packets.ts"

/** The most of one stream that may be sent and not yet read. It fills a link of 1 Gbit/s and 130 ms. */
export const WINDOW_BYTES = 16 * MB
/** Streams take turns by packet. */
const MOST_PACKET_BYTES = 2 * MB
/** A paced stream may have this much under way, plus what was read of it in about the last `PACE_MS`. */
const LEAST_PACED_BYTES = 256 * 1024
const PACE_MS = 300
/** Only the accepting side paces its streams, so it needs small grants and can give large ones. */
const LEAST_GRANT_BYTES = { opener: LEAST_PACED_BYTES / 2, acceptor: WINDOW_BYTES / 8 }

/** What a stream needs of its connection. */
interface Carrier {
  readonly leastGrant: number
  readonly send: (header: Buffer, content: Buffer) => Promise<void>
  readonly sendSoon: (header: Buffer) => void
  readonly forget: (id: number) => void
}

/** Bytes in both directions. A reader that stops holds up this stream's writer, and nothing else. */
export class MuxStream {
  readonly input: Readable = new Readable({ read: () => this.grant() })
  readonly output: Writable = new Writable({
    writev: (chunks, done) => void this.write(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(() => done(), done),
  })
  private isOver = false
  private isPaced = false
  private sentUngranted = 0
  private receivedUngranted = 0
  private lately = { granted: 0, at: 0 }
  private wakeWriter: (() => void) | undefined

  constructor(
    private readonly id: number,
    private readonly carrier: Carrier,
    private isKnownToPeer: boolean,
  ) {}

  /** For a writer that may flood: keeps its bytes from filling a slow link's buffers, ahead of other streams'. */
  pace(): void {
    this.isPaced = true
  }

  /** The other side still reads what has been written, and then finds the stream ended. */
  close(): void {
    if (this.isKnownToPeer && !this.isOver) this.carrier.sendSoon(encodeHeader("close", this.id))
    this.onEnd()
    this.input.destroy()
  }

  onContent(bytes: Buffer): void {
    this.receivedUngranted += bytes.length
    if (this.receivedUngranted > WINDOW_BYTES) throw malformed("more than a stream's window")
    this.input.push(bytes)
  }

  onGrant(count: number): void {
    const now = performance.now()
    this.lately = { granted: count + this.lately.granted * Math.exp((this.lately.at - now) / PACE_MS), at: now }
    this.sentUngranted -= count
    this.wakeWriter?.()
  }

  onEnd(fault?: WireError): void {
    if (this.isOver) return
    this.isOver = true
    this.carrier.forget(this.id)
    this.wakeWriter?.()
    if (fault?.reason === "protocol") this.input.destroy(fault)
    else this.input.push(null)
  }

  private grant(): void {
    if (this.isOver || this.receivedUngranted < this.carrier.leastGrant) return
    this.carrier.sendSoon(encodeHeader("grant", this.id, this.receivedUngranted))
    this.receivedUngranted = 0
  }

  private async write(bytes: Buffer): Promise<void> {
    for (let at = 0; at < bytes.length; ) {
      if (this.isOver) throw connectionCut()
      const window = this.isPaced ? LEAST_PACED_BYTES + Math.floor(this.lately.granted) : WINDOW_BYTES
      const room = Math.min(window, WINDOW_BYTES) - this.sentUngranted
      if (room <= 0) {
        await new Promise<void>((resolve) => {
          this.wakeWriter = resolve
        })
        continue
      }
      const content = bytes.subarray(at, at + Math.min(room, MOST_PACKET_BYTES))
      const header = encodeHeader(this.isKnownToPeer ? "data" : "open", this.id, content.length)
      this.isKnownToPeer = true
      this.sentUngranted += content.length
      at += content.length
      await this.carrier.send(header, content)
    }
  }
}

/** Many streams over one pair of byte streams. One side opens them, which costs no round trip. The other has `accept`. */
export class Multiplexer {
  private readonly streams = new Map<number, MuxStream>()
  private readonly ending = new AbortController()
  private readonly carrier: Carrier
  /** Packets without content. They go with the next write, or at the end of this turn of the event loop. */
  private readonly waiting: Array<Buffer> = []
  private readonly awaitingLife = new Set<(isAlive: boolean) => void>()
  private readonly awaitingPong = new Set<(isInTime: boolean) => void>()
  private lastId = 0
  /** By the wall clock, which goes on while the machine sleeps. */
  private heardAt = Date.now()

  constructor(
    input: Readable,
    private readonly output: Writable,
    private readonly accept?: (stream: MuxStream) => void,
  ) {
    this.carrier = {
      leastGrant: LEAST_GRANT_BYTES[accept ? "acceptor" : "opener"],
      send: (header, content) => this.send(header, content),
      sendSoon: (header) => this.sendSoon(header),
      forget: (id) => this.streams.delete(id),
    }
    const read = packetReader(
      (header) => this.onHeader(header),
      (id, bytes) => this.streams.get(id)?.onContent(bytes),
    )
    const onData = (chunk: Buffer): void => {
      try {
        this.heardAt = Date.now()
        for (const tell of this.awaitingLife) tell(true)
        read(chunk)
      } catch (cause) {
        input.off("data", onData)
        this.end(cause)
      }
    }
    const end = (cause?: unknown): void => this.end(cause)
    input.on("data", onData).on("end", end).on("close", end).on("error", end)
    this.ended.addEventListener("abort", () => {
      for (const tell of this.awaitingLife) tell(false)
    })
    // The streams stay readable, since the other side may have said why it left.
    output.on("error", () => this.ending.abort(connectionCut()))
    if (input.destroyed) end()
    else input.resume()
  }

  /** Aborts when the connection is over. */
  get ended(): AbortSignal {
    return this.ending.signal
  }

  get isUnused(): boolean {
    return this.lastId === 0
  }

  get silentMs(): number {
    return Math.abs(Date.now() - this.heardAt)
  }

  /** Whether anything more comes from the other side in time. It is pinged if it has nothing to say. */
  signOfLife({ pingAfterMs, giveUpAfterMs }: { pingAfterMs: number; giveUpAfterMs: number }): Promise<boolean> {
    return new Promise((resolve) => {
      const tell = (isAlive: boolean): void => {
        for (const timer of timers) clearTimeout(timer)
        this.awaitingLife.delete(tell)
        resolve(isAlive)
      }
      const timers = [
        setTimeout(() => this.sendSoon(encodeHeader("ping")), pingAfterMs).unref(),
        // If this process was busy, the answer may be waiting to be read.
        setTimeout(() => setImmediate(tell, false), giveUpAfterMs).unref(),
      ]
      if (this.ended.aborted) tell(false)
      else this.awaitingLife.add(tell)
    })
  }

  /** Whether a round trip takes less than this. Finding out takes no longer. */
  answersWithin(ms: number): Promise<boolean> {
    return new Promise((resolve) => {
      const tell = (isInTime: boolean): void => {
        clearTimeout(timer)
        this.awaitingPong.delete(tell)
        resolve(isInTime)
      }
      const timer = setTimeout(() => setImmediate(tell, false), ms)
      this.awaitingPong.add(tell)
      this.send(encodeHeader("ping")).catch(() => {})
    })
  }

  open(): MuxStream {
    const stream = this.add(++this.lastId, false)
    if (this.ended.aborted) stream.onEnd()
    return stream
  }

  private add(id: number, isKnownToPeer: boolean): MuxStream {
    const stream = new MuxStream(id, this.carrier, isKnownToPeer)
    this.streams.set(id, stream)
    return stream
  }

  /** A packet for an unknown stream is dropped: it crossed this side's `close`. */
  private onHeader({ kind, id, count }: PacketHeader): void {
    const stream = this.streams.get(id)
    if (kind === "grant") stream?.onGrant(count)
    else if (kind === "close") stream?.onEnd()
    else if (kind === "ping") this.sendSoon(encodeHeader("pong"))
    else if (kind === "pong") for (const tell of this.awaitingPong) tell(true)
    else if (kind === "open") {
      if (this.accept === undefined || stream !== undefined) throw malformed("a stream that cannot be opened")
      this.accept(this.add(id, true))
    }
  }

  private send(...parts: ReadonlyArray<Buffer>): Promise<void> {
    const all = [...this.waiting.splice(0), ...parts]
    return new Promise((resolve, reject) => {
      const done = (error?: Error | null): void => {
        if (error) this.ending.abort(connectionCut())
        error ? reject(connectionCut()) : resolve()
      }
      this.output.cork()
      for (const [at, part] of all.entries()) this.output.write(part, at === all.length - 1 ? done : undefined)
      this.output.uncork()
    })
  }

  private sendSoon(header: Buffer): void {
    if (this.waiting.push(header) === 1) setImmediate(() => this.waiting.length > 0 && this.send().catch(() => {}))
  }

  private end(cause: unknown): void {
    const fault = cause instanceof WireError ? cause : connectionCut()
    this.ending.abort(fault)
    for (const stream of this.streams.values()) stream.onEnd(fault)
  }
}
