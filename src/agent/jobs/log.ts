// A job's output, in the order in which it came, as the files log.0, log.1, … Each starts with how many bytes of stdout
// and of stderr came before it. Pieces follow: a byte for the stream, a length, and that many bytes.
import * as fs from "node:fs"
import type { StreamName } from "../../domain/events.ts"
import { MB } from "../../domain/limits.ts"
import { ifPresent } from "../../fs/disk.ts"
import { NO_BYTES } from "../../wire/frames.ts"

const PART_BYTES = 8 * MB
/** The first part is kept, and the latest ones: at least 64 MB. */
const LATEST_PARTS = 8
const COUNT_BYTES = 6
const PIECE_HEAD_BYTES = 5
const READ_BYTES = 256 * 1024
const STREAMS = ["stdout", "stderr"] as const

export interface LogPiece {
  readonly stream: StreamName
  readonly bytes: Buffer
  /** So many bytes before these are no longer kept. */
  readonly skipped?: number
}

/** A log leaves most of a tight disk to the command. Node has statfs from 18.15. */
const roomIn = (folder: string): number => {
  const stats = fs.statfsSync?.(folder)
  return stats?.blocks ? (stats.bavail * stats.bsize) / 4 : Number.POSITIVE_INFINITY
}

/** Never fails: when the disk takes no more, the log ends there and `onCut` is told. */
export class LogWriter {
  isCut = false
  private readonly sizes = { stdout: 0, stderr: 0 }
  private part: { readonly number: number; readonly fd: number; readonly room: number; size: number } | undefined

  constructor(
    private readonly folder: string,
    private readonly onCut: () => void,
  ) {}

  get size(): number {
    return this.sizes.stdout + this.sizes.stderr
  }

  add(stream: StreamName, bytes: Buffer): void {
    if (this.isCut) return
    try {
      if (this.part === undefined || this.part.size >= PART_BYTES) this.startPart()
      const head = Buffer.alloc(PIECE_HEAD_BYTES, STREAMS.indexOf(stream))
      head.writeUInt32BE(bytes.length, 1)
      this.write([head, bytes])
      this.sizes[stream] += bytes.length
    } catch {
      this.isCut = true
      this.onCut()
    }
  }

  close(): void {
    if (this.part !== undefined) fs.closeSync(this.part.fd)
    this.part = undefined
  }

  private startPart(): void {
    const number = (this.part?.number ?? -1) + 1
    this.close()
    if (number > LATEST_PARTS) fs.rmSync(`${this.folder}/log.${number - LATEST_PARTS}`)
    this.part = { number, room: roomIn(this.folder), size: 0, fd: fs.openSync(`${this.folder}/log.${number}`, "w") }
    const counts = Buffer.alloc(2 * COUNT_BYTES)
    for (const [at, stream] of STREAMS.entries()) counts.writeUIntBE(this.sizes[stream], at * COUNT_BYTES, COUNT_BYTES)
    this.write([counts])
  }

  private write(buffers: Array<Buffer>): void {
    const size = buffers.reduce((sum, { length }) => sum + length, 0)
    if (
      this.part === undefined ||
      this.part.size + size > this.part.room ||
      fs.writevSync(this.part.fd, buffers) < size
    )
      throw new Error("The disk is full.")
    this.part.size += size
  }
}

/** Reads a log that may still be growing, and losing its middle. */
export class LogReader {
  private readonly seen = { stdout: 0, stderr: 0 }
  private number = -1
  private fd: number | undefined
  private unparsed = NO_BYTES
  private hasCounts = false

  constructor(private readonly folder: string) {}

  /** The next pieces. None means that it has all that is there now. */
  read(): Array<LogPiece> {
    for (;;) {
      // Asked first, since a part is complete once a later one exists.
      const next = this.nextPart()
      const chunk = Buffer.allocUnsafe(READ_BYTES)
      const size = this.fd === undefined ? 0 : fs.readSync(this.fd, chunk)
      if (size === 0 && next === undefined) return []
      if (size === 0) this.open(next as number)
      const pieces = this.parse(chunk.subarray(0, size))
      if (pieces.length > 0) return pieces
    }
  }

  close(): void {
    if (this.fd !== undefined) fs.closeSync(this.fd)
    this.fd = undefined
  }

  private nextPart(): number | undefined {
    const numbers = (ifPresent(() => fs.readdirSync(this.folder)) ?? []).map((name) => Number(name.split("log.")[1]))
    return numbers.filter((number) => number > this.number).sort((a, b) => a - b)[0]
  }

  private open(number: number): void {
    this.close()
    this.fd = ifPresent(() => fs.openSync(`${this.folder}/log.${number}`, "r"))
    this.number = number
    this.unparsed = NO_BYTES
    this.hasCounts = false
  }

  private parse(chunk: Buffer): Array<LogPiece> {
    const pieces: Array<LogPiece> = []
    let rest = Buffer.concat([this.unparsed, chunk])
    if (!this.hasCounts && rest.length >= 2 * COUNT_BYTES) {
      for (const [at, stream] of STREAMS.entries()) {
        const skipped = rest.readUIntBE(at * COUNT_BYTES, COUNT_BYTES) - this.seen[stream]
        if (skipped > 0) pieces.push({ stream, bytes: NO_BYTES, skipped })
        this.seen[stream] += skipped
      }
      rest = rest.subarray(2 * COUNT_BYTES)
      this.hasCounts = true
    }
    while (this.hasCounts && rest.length >= PIECE_HEAD_BYTES) {
      const stream = rest[0] === 0 ? STREAMS[0] : STREAMS[1]
      const end = PIECE_HEAD_BYTES + rest.readUInt32BE(1)
      if (rest.length < end) break
      pieces.push({ stream, bytes: rest.subarray(PIECE_HEAD_BYTES, end) })
      this.seen[stream] += end - PIECE_HEAD_BYTES
      rest = rest.subarray(end)
    }
    this.unparsed = rest
    return pieces
  }
}
