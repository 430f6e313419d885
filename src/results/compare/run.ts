import { someOf } from "../../domain/text.ts"
import type { Transcript } from "../transcript.ts"

/** One tree's run, as the comparison sees it. */
export interface Run extends Transcript {
  readonly exitCode: number
  readonly timedOut: boolean
}

/** Failures by whose they are, and what a reader must know to trust that. */
export interface Verdict {
  readonly onlyMine: ReadonlyArray<string>
  readonly alreadyFailing: ReadonlyArray<string>
  readonly fixedByMine: ReadonlyArray<string>
  readonly notes: ReadonlyArray<string>
}

export const NOTHING: Verdict = { onlyMine: [], alreadyFailing: [], fixedByMine: [], notes: [] }

export const hasFailed = (run: Run): boolean => run.exitCode !== 0

export const ranTests = (run: Run): boolean => [...run.findings.values()].some(({ testsRan }) => testsRan)

/** A total such as "2 failed, 5 passed", or npm's own lines. They differ between trees without being failures. */
const BOOKKEEPING = /\b\d+ (?:passed|failed|errors?)\b|\b(?:failures|errors)=\d|^(?:#|ℹ) fail \d|^npm (?:error|ERR!)|^⎯/

export const withoutBookkeeping = (lines: ReadonlyArray<string>): Array<string> =>
  lines.filter((line) => !BOOKKEEPING.test(line))

/** The lines that look like failures and that `run` printed more often than `other`. */
export const alarmsOnlyIn = (run: Run, other: Run): Array<string> =>
  [...run.lines.alarming].filter(([line, count]) => count > (other.lines.alarming.get(line) ?? 0)).map(([line]) => line)

export const clipped = (text: string, most = 200): string => (text.length > most ? `${text.slice(0, most)}…` : text)

/** A few lines of output, for a note. */
export const quoted = (lines: ReadonlyArray<string>): string =>
  someOf(
    lines.slice(0, 3).map((line) => `"${clipped(line)}"`),
    3,
    lines.length,
  )
