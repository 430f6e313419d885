import type { ContentSink } from "../domain/content.ts"
import { FOLDER, MODES } from "../domain/entry.ts"
import { MB } from "../domain/limits.ts"
import type { RelPath } from "../domain/path.ts"
import { checkedPath } from "../domain/rows.ts"
import { malformed } from "../domain/wire-error.ts"

// The body of a data frame is a run of whole records. A file is BEGIN, any BYTES and COPY, then END with its hash.
const BEGIN = 1
const BYTES = 2
const COPY = 3
const END = 4

/** A body goes once it asks for this much to be copied, so that the other side copies while this one reads on. */
export const MOST_COPY_BYTES: number = 4 * MB

/** Packs records into frame bodies, many small files to a body, so that compression works across files. */
export class RecordWriter implements ContentSink {
  /** Bodies that are ready to go. The caller takes them. */
  readonly full: Array<Buffer> = []
  /** The size that bodies grow to. It may change at any time. */
  frameBytes: number = MB
  private body: Buffer
  private at: number
  private copiedBytes = 0
  private readonly spare: Array<Buffer> = []

  /**
   * The first bodies are small, so that the other side can start, and a small edit allocates little. Each starts with
   * `lead`, which spares a copy to put a frame's head before it.
   */
  constructor(
    private capacity: number = 32 * 1024,
    private readonly lead: Buffer = Buffer.alloc(0),
  ) {
    this.body = Buffer.allocUnsafe(capacity)
    this.at = lead.copy(this.body)
  }

  /** Takes back a body that nothing reads any more. Fresh memory costs as much as the copy into it, and brings on collections. */
  reuse({ buffer }: Buffer): void {
    if (buffer.byteLength === this.frameBytes) this.spare.push(Buffer.from(buffer))
  }

  begin(path: RelPath, mode: number, size: number): void {
    const length = Buffer.byteLength(path)
    this.start(BEGIN, 10 + length)
    this.at = this.body.writeUInt16BE(mode, this.at)
    this.at = this.body.writeUIntBE(size, this.at, 6)
    this.at = this.body.writeUInt16BE(length, this.at)
    this.at += this.body.write(path, this.at)
  }

  data(bytes: Buffer): void {
    for (let from = 0; from < bytes.length; ) {
      this.start(BYTES, 5)
      const length = bytes.copy(this.body, this.at + 4, from)
      this.at = this.body.writeUInt32BE(length, this.at) + length
      from += length
    }
  }

  copy(offset: number, length: number): void {
    this.start(COPY, 12)
    this.at = this.body.writeUIntBE(offset, this.at, 6)
    this.at = this.body.writeUIntBE(length, this.at, 6)
    this.copiedBytes += length
    if (this.copiedBytes >= MOST_COPY_BYTES) this.nextBody()
  }

  end(hash: string): void {
    this.start(END, 20)
    this.at += this.body.write(hash, this.at, "hex")
  }

  /** Ends the last body. */
  finish(): void {
    if (this.at > this.lead.length) this.full.push(this.body.subarray(0, this.at))
    this.at = this.lead.length
  }

  private start(record: number, length: number): void {
    if (this.at + 1 + length > this.body.length) {
      this.capacity = Math.min(this.frameBytes, this.capacity * 4)
      this.nextBody()
    }
    this.body[this.at++] = record
  }

  private nextBody(): void {
    this.finish()
    this.body = this.spare.pop() ?? Buffer.allocUnsafe(this.capacity)
    this.lead.copy(this.body)
    this.copiedBytes = 0
  }
}

export const readRecords = async (body: Buffer, into: ContentSink): Promise<void> => {
  let at = 0
  const skip = (length: number): number => {
    if (at + length > body.length) throw malformed("file data that is cut short")
    at += length
    return at - length
  }
  const number = (length: number): number => body.readUIntBE(skip(length), length)
  const text = (length: number, encoding: "utf8" | "hex"): string => body.toString(encoding, skip(length), at)
  const bytes = (length: number): Buffer => body.subarray(skip(length), at)
  while (at < body.length) {
    const record = number(1)
    if (record === BEGIN) {
      const mode = number(2)
      const size = number(6)
      if (!MODES.has(mode) || mode === FOLDER) throw malformed("a file with an impossible mode")
      into.begin(checkedPath(text(number(2), "utf8")), mode, size)
    } else if (record === BYTES) into.data(bytes(number(4)))
    else if (record === COPY) await into.copy(number(6), number(6))
    else if (record === END) into.end(text(20, "hex"))
    else throw malformed("file data of an unknown kind")
  }
}
