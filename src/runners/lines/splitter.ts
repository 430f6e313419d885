/** The rest of a longer line is dropped, which bounds both memory and the time that a pattern can take. */
const MOST_LINE_BYTES = 1000
const NO_BYTES: Buffer = Buffer.alloc(0)
const NEWLINE = 10
const SPACE = 32

// biome-ignore lint/suspicious/noControlCharactersInRegex: a terminal's sequences start with one.
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\))/g

const TO_FIRST_COLUMN = "\x1b[1G"

export const withoutColours = (text: string): string =>
  text.includes("\x1b") ? text.replaceAll(TO_FIRST_COLUMN, "\r").replace(ESCAPES, "") : text

/** Cuts bytes into lines as a terminal would show them, and drops the blank ones. */
export class LineSplitter {
  private open = NO_BYTES

  /** `isDull` is asked about many whole lines at once, and spares the work on each if it says yes. */
  constructor(
    private readonly onLine: (line: string) => void,
    private readonly isDull: (lines: Buffer) => boolean,
  ) {}

  add(bytes: Buffer): void {
    const first = bytes.indexOf(NEWLINE)
    const last = bytes.lastIndexOf(NEWLINE)
    if (first !== -1) {
      this.extend(bytes.subarray(0, first))
      this.end()
      if (!this.isDull(bytes.subarray(first, last))) this.split(bytes, first + 1, last)
    }
    this.extend(bytes.subarray(last + 1))
  }

  /** Gives out a last line that has no newline. */
  end(): void {
    this.give(this.open.toString())
    this.open = NO_BYTES
  }

  /** Each line is decoded by itself, so that keeping one does not keep its whole chunk. */
  private split(bytes: Buffer, from: number, last: number): void {
    for (let start = from; start < last; ) {
      let end = start
      while (end < last && bytes[end] !== NEWLINE && (bytes[end] as number) <= SPACE) end++
      if (bytes[end] !== NEWLINE) {
        end = bytes.indexOf(NEWLINE, end)
        this.give(bytes.toString("utf8", start, Math.min(end, start + MOST_LINE_BYTES)))
      }
      start = end + 1
    }
  }

  private give(raw: string): void {
    const plain = withoutColours(raw).trimEnd()
    if (plain !== "") this.onLine(plain.includes("\r") ? plain.slice(plain.lastIndexOf("\r") + 1) : plain)
  }

  private extend(bytes: Buffer): void {
    if (bytes.length > 0 && this.open.length < MOST_LINE_BYTES)
      this.open = Buffer.concat([this.open, bytes.subarray(0, MOST_LINE_BYTES - this.open.length)])
  }
}
