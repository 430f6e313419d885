import type { ContentOutlet, ContentWriter } from "../domain/content.ts"
import type { RelPath } from "../domain/path.ts"
import type { Channel } from "./channel.ts"
import { DeltaEncoder } from "./delta.ts"
import { packFrame, plainFrame, sizeOf } from "./frames.ts"
import { RecordWriter } from "./records.ts"

/** `same`: a pipe on this machine. `near`: a round trip of a few ms. `far`: anything slower. */
export type Distance = "same" | "near" | "far"

/** Brotli qualities, each slower and smaller than the one before. */
const QUALITIES: ReadonlyArray<number> = [0, 2, 4, 5]
/** Frames are compressed on other threads while earlier ones are written and later ones are read. */
const MOST_IN_FLIGHT = 3
/** After a frame that did not shrink, this many go plain before the next try. */
const PLAIN_RUN = 8
const DATA_HEAD = Buffer.from(JSON.stringify({ type: "data" }))

/** Writes files as data frames: in order, with back-pressure, compressed as hard as the link's speed repays. */
export class Outflow implements ContentOutlet {
  /** What has been written, after compression. */
  wireBytes = 0
  private readonly records = new RecordWriter(undefined, DATA_HEAD)
  private readonly inFlight: Array<Promise<void>> = []
  private level: number
  private plainLeft = 0
  /** A running sum of how much longer frames waited for the link than for compression, in ms. */
  private slack = 0

  constructor(
    private readonly channel: Channel,
    private readonly distance: Distance,
  ) {
    this.level = distance === "far" ? 1 : 0
  }

  begin(path: RelPath, mode: number, size: number, signature: Buffer | undefined): ContentWriter {
    this.records.begin(path, mode, size)
    if (signature !== undefined) return new DeltaEncoder(signature, this.records)
    return { push: (bytes) => this.records.data(bytes), end: () => {} }
  }

  end(hash: string): void {
    this.records.end(hash)
  }

  async drain(): Promise<void> {
    while (this.records.full.length > 0) {
      const written = this.write(this.records.full.shift() as Buffer, this.inFlight.at(-1))
      // The failure is delivered when this frame's turn comes to be awaited.
      written.catch(() => {})
      this.inFlight.push(written)
      if (this.inFlight.length >= MOST_IN_FLIGHT) await this.inFlight.shift()
    }
  }

  async finish(): Promise<void> {
    this.records.finish()
    await this.drain()
    await this.inFlight.splice(0).at(-1)
  }

  private async write(payload: Buffer, before: Promise<void> | undefined): Promise<void> {
    const quality = this.distance === "same" || this.plainLeft-- > 0 ? undefined : QUALITIES[this.level]
    const began = performance.now()
    const packed = quality === undefined ? undefined : await packFrame(payload, DATA_HEAD.length, quality)
    if (packed !== undefined) this.records.reuse(payload)
    const frame = packed ?? plainFrame(DATA_HEAD.length, payload)
    const packMs = performance.now() - began
    if (quality !== undefined && sizeOf(frame) > 0.97 * payload.length) this.plainLeft = PLAIN_RUN
    await before
    const ready = performance.now()
    const size = await this.channel.write(frame)
    this.wireBytes += size
    if (this.distance === "far" && quality !== undefined) this.adapt(packMs, performance.now() - ready)
  }

  /** A link that makes the writer wait has time to spare for compression. One that never does is being starved. */
  private adapt(packMs: number, writeMs: number): void {
    this.slack = 0.8 * this.slack + (writeMs - packMs / 2)
    if (Math.abs(this.slack) < 60) return
    this.level = Math.max(0, Math.min(QUALITIES.length - 1, this.level + Math.sign(this.slack)))
    this.slack = 0
  }
}
