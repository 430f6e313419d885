import type { ContentOutlet, ContentWriter } from "../domain/content.ts"
import { MB } from "../domain/limits.ts"
import type { RelPath } from "../domain/path.ts"
import type { Channel } from "./channel.ts"
import { DeltaEncoder } from "./delta.ts"
import { type Encoded, packFrame, plainFrame, sizeOf } from "./frames.ts"
import type { Codec } from "./packing.ts"
import { RecordWriter } from "./records.ts"

/** `same`: a pipe on this machine. `near`: a round trip of a few ms. `far`: anything slower. */
export type Distance = "same" | "near" | "far"

/** From the fastest to the smallest. */
const LEVELS = {
  brotli: { near: 0, starved: 2, busy: 3, jammed: 5 },
  zstd: { near: 1, starved: 3, busy: 4, jammed: 9 },
} as const
/**
 * Frames are compressed on other threads while earlier ones are written and later ones are read. What waits for the link
 * keeps it busy through files that shrink faster than they can be read. In a crowd, the others keep threads and link busy.
 */
const ROOMS = {
  alone: { frameBytes: MB, packing: 3, waitingBytes: 4 * MB },
  crowded: { frameBytes: MB / 4, packing: 1, waitingBytes: MB / 2 },
}
/** A frame that shrank to almost nothing still holds the buffer that it was packed into. */
const MOST_WAITING_FRAMES = 32
/** The buffers on the way take about this much at once, so until then even a slow link seems to be starved. */
const BUFFERED_BYTES = 4 * MB
/** After a frame that did not shrink, this many go plain before the next try. */
const PLAIN_RUN = 8
const DATA_HEAD = Buffer.from(JSON.stringify({ type: "data" }))

/** Writes files as data frames: in order, with back-pressure, compressed as hard as the link's speed repays. */
export class Outflow implements ContentOutlet {
  /** What has been written, after compression. */
  wireBytes = 0
  private readonly records = new RecordWriter(undefined, DATA_HEAD)
  private readonly packing: Array<Promise<unknown>> = []
  /** Each settles when its frame has been written, and leaves unless that failed. */
  private readonly writing: Array<Promise<void>> = []
  private waitingBytes = 0
  private plainLeft = 0

  constructor(
    private readonly channel: Channel,
    private readonly distance: Distance,
    private readonly codec: Codec = "brotli",
    /** Whether many others flow at the same time, so that it should take little memory. */
    private readonly isCrowded: () => boolean = () => false,
  ) {}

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
      const { room } = this
      this.records.frameBytes = room.frameBytes
      const frame = this.pack(this.records.full.shift() as Buffer)
      const written = this.write(frame, this.writing.at(-1))
      // The failure is delivered when this frame's turn comes to be awaited.
      written.catch(() => {})
      this.writing.push(written)
      this.packing.push(frame)
      while (this.packing.length >= room.packing) await this.packing.shift()
      while (this.waitingBytes > room.waitingBytes || this.writing.length > MOST_WAITING_FRAMES) await this.writing[0]
    }
  }

  async finish(): Promise<void> {
    this.records.finish()
    await this.drain()
    await this.writing.at(-1)
  }

  private get room(): (typeof ROOMS)["alone"] {
    return this.isCrowded() ? ROOMS.crowded : ROOMS.alone
  }

  /** A link that frames wait for has time to spare for compression. */
  private pressure(): keyof (typeof LEVELS)[Codec] {
    if (this.distance !== "far") return "near"
    if (this.waitingBytes > this.room.waitingBytes / 2) return "jammed"
    return this.waitingBytes > 0 || this.wireBytes < BUFFERED_BYTES ? "busy" : "starved"
  }

  private async pack(payload: Buffer): Promise<Encoded> {
    const { codec } = this
    const isTried = this.distance !== "same" && this.plainLeft-- <= 0
    const level = LEVELS[codec][this.pressure()]
    const packed = isTried ? await packFrame(payload, DATA_HEAD.length, { codec, level }) : undefined
    if (packed !== undefined) this.records.reuse(payload)
    const frame = packed ?? plainFrame(DATA_HEAD.length, payload)
    if (isTried && sizeOf(frame) > 0.97 * payload.length) this.plainLeft = PLAIN_RUN
    this.waitingBytes += sizeOf(frame)
    return frame
  }

  private async write(packing: Promise<Encoded>, before: Promise<void> | undefined): Promise<void> {
    const [frame] = await Promise.all([packing, before])
    const size = await this.channel.write(frame)
    this.wireBytes += size
    this.waitingBytes -= size
    this.writing.shift()
  }
}
