import { stripVTControlCharacters } from "node:util"
import type { StreamName } from "../../domain/events.ts"
import { NO_BYTES } from "../../wire/frames.ts"
import type { LogPiece } from "./log.ts"

const NEWLINE = Buffer.from("\n")
/** A longer line counts as several. */
const MOST_LINE_BYTES = 64 * 1024

/** Colours would split the text that the user saw. */
export const hasText = (bytes: Buffer, text: string): boolean =>
  bytes.includes(text) || (bytes.includes(0x1b) && stripVTControlCharacters(bytes.toString()).includes(text))

/** Picks a log's lines by `grep` and `tail`. It works on the box, so that only they cross the wire. */
export class Sieve {
  private readonly unfinished = { stdout: NO_BYTES, stderr: NO_BYTES }
  private picked: Array<LogPiece> = []

  constructor(
    private readonly grep: string | undefined,
    private tail: number | undefined,
  ) {}

  /** What can be passed on now. Under `tail` that is nothing, until `caughtUp`. */
  add(pieces: ReadonlyArray<LogPiece>): ReadonlyArray<LogPiece> {
    if (this.grep === undefined && this.tail === undefined) return pieces
    for (const piece of pieces) {
      if (piece.skipped) {
        this.unfinished[piece.stream] = NO_BYTES
        this.picked.push(piece)
      } else this.split(piece)
    }
    if (this.tail === undefined) return this.picked.splice(0)
    this.keepTail()
    return []
  }

  /** The log has been read as far as it goes. With `isLast`, no line will be finished later. */
  caughtUp(isLast: boolean): ReadonlyArray<LogPiece> {
    if (isLast || this.grep === undefined)
      for (const stream of ["stdout", "stderr"] as const) {
        const line = this.unfinished[stream]
        if (line.length > 0) this.pick(stream, line)
        this.unfinished[stream] = NO_BYTES
      }
    this.keepTail()
    this.tail = undefined
    return this.picked.splice(0)
  }

  private keepTail(): void {
    if (this.tail !== undefined) this.picked = this.picked.slice(Math.max(0, this.picked.length - this.tail))
  }

  private split({ stream, bytes }: LogPiece): void {
    const text = Buffer.concat([this.unfinished[stream], bytes])
    let start = 0
    for (let end = text.indexOf(0x0a); end !== -1; end = text.indexOf(0x0a, start)) {
      this.pick(stream, text.subarray(start, end + 1))
      start = end + 1
    }
    const isTooLong = text.length - start > MOST_LINE_BYTES
    if (isTooLong) this.pick(stream, Buffer.concat([text.subarray(start), NEWLINE]))
    this.unfinished[stream] = isTooLong ? NO_BYTES : text.subarray(start)
  }

  private pick(stream: StreamName, line: Buffer): void {
    if (this.grep === undefined || hasText(line, this.grep)) this.picked.push({ stream, bytes: line })
  }
}
