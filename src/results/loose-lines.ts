import { normalise } from "./normalise.ts"

/** Each of the two kinds of line gets this many characters, so that a flood of chatter cannot crowd out a failure. */
const MOST_KEPT = 2_000_000
/** What a kept line costs beside its text. */
const LINE_COST = 40

const ALARMING =
  /fail|error|panic|fatal|exception|assert|expected|not (?:ok|found|met|passed)|cannot|denied|abort|segmentation|killed|timed out|[✗✖✘×]/i
/** A verdict at a line's start, or set apart at its end. "1) answers 200 OK" has none. */
const REASSURING =
  /^\s*(?:ok\b|PASS(?:ED)?\b|--- PASS|[✓✔√])|(?:\.\.|:) *(?:ok|OK|[Pp]assed)$| PASSED(?: +\[ *\d+%\])?$|^\W*(?:0|[Nn]o) (?:errors|failures)\W*$/

/** The normalised lines of an output, for when no runner is recognised. */
export class LooseLines {
  /** Lines that look like a failure, each with how often it came. */
  readonly alarming = new Map<string, number>()
  readonly other = new Map<string, number>()
  private readonly room = { alarming: MOST_KEPT, other: MOST_KEPT }

  add(line: string): void {
    const kind = ALARMING.test(line) ? "alarming" : "other"
    if (this.isFull(kind) || REASSURING.test(line)) return
    const text = normalise(line)
    const count = this[kind].get(text) ?? 0
    if (count === 0 && !/[\p{L}\d]/u.test(text)) return
    if (count === 0) this.room[kind] -= line.length + LINE_COST
    this[kind].set(text, count + 1)
  }

  /** Whether lines of this kind may have been left out. */
  isFull(kind: "alarming" | "other"): boolean {
    return this.room[kind] <= 0
  }
}
