import { NO_BYTES } from "../../wire/frames.ts"
import type { OutputLines } from "../evidence.ts"
import { normalise } from "../normalise.ts"

/** The rest of a longer line is dropped, which bounds both memory and the time that a pattern can take. */
const MOST_LINE_BYTES = 1000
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

/** How many characters of each kind of line are read, so that a flood of chatter cannot crowd out a failure. */
const MOST_READ = 2_000_000
/** What a line costs beside its text. */
const LINE_COST = 40

export const ALARMING =
  /fail|error|panic|fatal|exception|assert|expected|not (?:ok|found|met|passed)|cannot|denied|abort|segmentation|killed|timed out|[✗✖✘×]/i
const PASS_AT_START = /^\s*(?:ok\b|PASS(?:ED)?\b|--- (?:PASS|SKIP)|=== RUN|# Subtest: |[✓✔√▶﹣↓○])/
/** It must be set apart: "1) answers 200 OK" has no verdict. */
const PASS_AT_END = /(?:\.\.|:) *(?:ok|OK|[Pp]assed)$| PASSED(?: +\[ *\d+%\])?$|^\W*(?:0|[Nn]o) (?:errors|failures)\W*$/

/** Gathers the normalised lines of an output, for failures that no runner names. */
export class LineCollector {
  private readonly kept = { alarming: new Map<string, number>(), other: new Map<string, number>() }
  private readonly room = { alarming: MOST_READ, other: MOST_READ }

  add(line: string): void {
    if ((this.isFull("alarming") && this.isFull("other")) || PASS_AT_START.test(line)) return
    const kind = ALARMING.test(line) ? "alarming" : "other"
    if (this.isFull(kind) || PASS_AT_END.test(line)) return
    this.room[kind] -= line.length + LINE_COST
    const text = normalise(line)
    if (/[\p{L}\d]/u.test(text)) this.kept[kind].set(text, (this.kept[kind].get(text) ?? 0) + 1)
  }

  isFull(kind: "alarming" | "other"): boolean {
    return this.room[kind] <= 0
  }

  get lines(): OutputLines {
    const isCut = { alarming: this.isFull("alarming"), other: this.isFull("other") }
    return { alarming: [...this.kept.alarming], other: [...this.kept.other.keys()], isCut }
  }
}
