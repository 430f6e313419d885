import type { OutputLines } from "../events.ts"
import { normalise } from "./normalise.ts"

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

/** Beside a runner's results, only what else may have failed is of use, such as a threshold of coverage at the end. */
const MOST_BESIDE_RESULTS = 500

export const besideResults = ({ alarming, isCut }: OutputLines): OutputLines => ({
  alarming: alarming.slice(-MOST_BESIDE_RESULTS),
  other: [],
  isCut: { alarming: isCut.alarming || alarming.length > MOST_BESIDE_RESULTS, other: true },
})
