import { MB, MOST_FRAME_BYTES } from "../domain/limits.ts"
import { malformed } from "../domain/wire-error.ts"
import { type Codec, type Packing, pack, unpack } from "./packing.ts"

// A frame is a tag byte, the payload's length and the length of its JSON head (4 bytes each), then the payload:
// the head followed by a body of bytes. A packed payload is compressed as a whole, as the tag says.
const PLAIN = 0xb5
const TAGS: Readonly<Record<Codec, number>> = { brotli: 0xb6, zstd: 0xb7 }
const CODECS = new Map(Object.entries(TAGS).map(([codec, tag]) => [tag, codec as Codec]))
const HEADER_BYTES = 9
/** Long lists travel in the body, so a head stays small and parsing it stays cheap. */
const MOST_HEAD_BYTES = 16 * MB
const LEAST_WORTH_PACKING = 512

export const NO_BYTES: Buffer = Buffer.alloc(0)

export interface Frame {
  readonly head: unknown
  readonly body: Buffer
  /** Its size on the wire. */
  readonly wireBytes: number
}

/** A frame that is ready to be written. */
export type Encoded = ReadonlyArray<Buffer>

export const sizeOf = (parts: ReadonlyArray<Buffer>): number => parts.reduce((sum, part) => sum + part.length, 0)

const header = (tag: number, payloadBytes: number, headBytes: number): Buffer => {
  const bytes = Buffer.allocUnsafe(HEADER_BYTES)
  bytes.writeUInt8(tag, 0)
  bytes.writeUInt32BE(payloadBytes, 1)
  bytes.writeUInt32BE(headBytes, 5)
  return bytes
}

/** `payload` is the head and the body together. Nothing, if compression loses. */
export const packFrame = async (payload: Buffer, headBytes: number, packing: Packing): Promise<Encoded | undefined> => {
  const packed = payload.length < LEAST_WORTH_PACKING ? payload : await pack(payload, packing)
  return packed.length < payload.length ? [header(TAGS[packing.codec], packed.length, headBytes), packed] : undefined
}

export const plainFrame = (headBytes: number, ...payload: ReadonlyArray<Buffer>): Encoded => [
  header(PLAIN, sizeOf(payload), headBytes),
  ...payload,
]

/** `quality` is Brotli's. Without one, or where compression loses, the frame goes plain. */
export const encodeFrame = async (head: object, body: Buffer = NO_BYTES, quality?: number): Promise<Encoded> => {
  const json = Buffer.from(JSON.stringify(head))
  const size = json.length + body.length
  if (size > MOST_FRAME_BYTES || json.length > MOST_HEAD_BYTES)
    throw new RangeError(`A message of ${size} bytes is past the frame limit. Sync fewer files at a time.`)
  const packed =
    quality === undefined
      ? undefined
      : await packFrame(Buffer.concat([json, body]), json.length, { codec: "brotli", level: quality })
  return packed ?? plainFrame(json.length, json, body)
}

const decode = async (tag: number, headBytes: number, stored: Buffer): Promise<Frame> => {
  try {
    const codec = CODECS.get(tag)
    const payload = codec === undefined ? stored : await unpack(stored, codec)
    if (headBytes > payload.length) throw new RangeError("the head is longer than the frame")
    const head: unknown = JSON.parse(payload.toString("utf8", 0, headBytes))
    return { head, body: payload.subarray(headBytes), wireBytes: HEADER_BYTES + stored.length }
  } catch {
    throw malformed("a damaged frame")
  }
}

/** Cuts a stream of bytes into frames. */
export class FrameSplitter {
  private chunks: Array<Buffer> = []
  private length = 0

  get bufferedBytes(): number {
    return this.length
  }

  push(chunk: Buffer): void {
    this.chunks.push(chunk)
    this.length += chunk.length
  }

  /** The next frame, if all of it has arrived. A large one is unpacked on another thread. */
  next(): Promise<Frame> | undefined {
    if (this.length < HEADER_BYTES) return undefined
    const start = this.front(HEADER_BYTES)
    const tag = start.readUInt8(0)
    const payloadBytes = start.readUInt32BE(1)
    const headBytes = start.readUInt32BE(5)
    if (tag !== PLAIN && !CODECS.has(tag))
      throw malformed(`text in place of a frame: ${JSON.stringify(start.toString("utf8", 0, 200))}`)
    if (payloadBytes > MOST_FRAME_BYTES || headBytes > MOST_HEAD_BYTES)
      throw malformed(`a frame past the limit of ${MOST_FRAME_BYTES / MB} MB`)
    const size = HEADER_BYTES + payloadBytes
    if (this.length < size) return undefined
    const bytes = this.front(size)
    if (bytes.length > size) this.chunks[0] = bytes.subarray(size)
    else this.chunks.shift()
    this.length -= size
    return decode(tag, headBytes, bytes.subarray(HEADER_BYTES, size))
  }

  /** Joins chunks until the first one holds `size` bytes. */
  private front(size: number): Buffer {
    let count = 0
    for (let joined = 0; joined < size; count++) joined += (this.chunks[count] as Buffer).length
    if (count > 1) this.chunks.unshift(Buffer.concat(this.chunks.splice(0, count)))
    return this.chunks[0] as Buffer
  }
}
