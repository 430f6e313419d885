import { NO_BYTES } from "../wire/frames.ts"

/** The rest of a longer line is dropped, which bounds both memory and the time that a pattern can take. */
const MOST_LINE_BYTES = 1000
const NEWLINE = 10

/** Cuts bytes into lines. Each is decoded by itself, so that keeping one does not keep its whole chunk. */
export class LineSplitter {
  private open = NO_BYTES

  constructor(private readonly onLine: (line: string) => void) {}

  add(bytes: Buffer): void {
    let start = 0
    for (let end = bytes.indexOf(NEWLINE); end !== -1; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
      if (this.open.length === 0) this.onLine(bytes.toString("utf8", start, Math.min(end, start + MOST_LINE_BYTES)))
      else {
        this.extend(bytes.subarray(start, end))
        this.end()
      }
    }
    this.extend(bytes.subarray(start))
  }

  /** Gives out a last line that has no newline. */
  end(): void {
    if (this.open.length > 0) this.onLine(this.open.toString())
    this.open = NO_BYTES
  }

  private extend(bytes: Buffer): void {
    this.open = Buffer.concat([this.open, bytes.subarray(0, MOST_LINE_BYTES - this.open.length)])
  }
}
