import type { StreamName } from "../domain/events.ts"
import { normalise } from "./normalise.ts"

/** The most failures that are read of one runner. */
export const MOST_FAILURES = 5000
/** The most that all readers of one runner may remember beside its failures. */
const MOST_HELD = 2 * MOST_FAILURES
/** A reason that is longer than this ends in a digest of the rest. */
export const MOST_REASON_LENGTH = 400

/** The workspace package that printed something. npm names it only afterwards. */
export interface Origin {
  name: string
}

export interface Failure {
  /** It holds the file or package, and nothing that differs from run to run. */
  readonly name: string
  /** The file, package or binary that it belongs to. */
  readonly scope: string
  readonly origin: Origin
  /** Its message, normalised. */
  reason: string
}

/** Something that kept tests from running, in words that follow "because". */
export interface Gap {
  readonly why: string
  readonly covers: (scope: string) => boolean
}

/** What one runner's recogniser has seen in one run. */
export class Findings {
  /** At least one test ran, to pass or to fail. */
  testsRan = false
  /** How many failures the runner's own totals give. */
  counted = 0
  /** How many tests ran, for a runner that can drop some without a word. */
  total: number | undefined
  /** Where the line that is being read comes from. */
  origin: Origin = { name: "" }
  readonly failures: Array<Failure> = []
  readonly gaps: Array<Gap> = []
  private held = 0

  /** `name` is a test in `scope`, which may be empty. */
  failed(scope: string, name: string, reason = ""): Failure {
    this.testsRan = true
    return this.add(scope, scope === "" ? name : `${scope} > ${name}`, reason)
  }

  /** A whole file or package failed, so that its tests did not run. `how` is a phrase such as "did not load". */
  broke(scope: string, how: string, reason = "", label: string = scope): Failure {
    this.skipped(`${label} ${how}`, (other) => other === scope)
    return this.add(scope, `${label} (${how})`, reason)
  }

  /** Without `covers`, any test may have been left out. */
  skipped(why: string, covers?: Gap["covers"]): void {
    const room = MOST_FAILURES - this.gaps.length
    // The last gap that is kept stands for all later ones.
    if (room > 0) this.gaps.push({ why, covers: covers !== undefined && room > 1 ? covers : () => true })
  }

  /** `name` is taken as it is. */
  add(scope: string, name: string, reason = ""): Failure {
    const failure = { name, scope, origin: this.origin, reason }
    if (this.failures.length < MOST_FAILURES && this.failures.push(failure) === MOST_FAILURES)
      this.skipped(`only its first ${MOST_FAILURES} failures were read`)
    return failure
  }

  /** Whether a reader may remember one more test or line. */
  hold(): boolean {
    if (this.held >= MOST_HELD) return false
    if (++this.held === MOST_HELD) this.skipped("there was too much output to read it all")
    return true
  }

  release(count: number): void {
    this.held -= count
  }

  /** Takes the line in which `node --test` counts its tests. */
  countTests(line: string): void {
    const count = /^[#ℹ] tests (\d+)$/.exec(line)?.[1]
    if (count !== undefined) this.total = (this.total ?? 0) + Number(count)
  }

  /** Takes a runner's line of totals. */
  totals(line: string): void {
    this.testsRan ||= /[1-9]\d* (?:passed|failed)/.test(line)
    for (const [, count] of line.matchAll(/\b(\d+) (?:failed|errors?)\b/g)) this.counted += Number(count)
  }
}

const digestOf = (text: string): string => {
  let digest = 0
  for (let at = 0; at < text.length; at++) digest = Math.imul(digest ^ text.charCodeAt(at), 16_777_619)
  return digest.toString(36)
}

/** Adds a line to what a failure is known to have said. */
export const explain = (failure: { reason: string } | undefined, line: string): void => {
  if (failure === undefined || line === "") return
  const all = `${failure.reason} ${normalise(line)}`.trim()
  failure.reason =
    all.length > MOST_REASON_LENGTH ? all.slice(0, MOST_REASON_LENGTH) + digestOf(all.slice(MOST_REASON_LENGTH)) : all
}

export interface Reader {
  /** Gets each line of one output, cleaned. */
  readonly line: (line: string) => void
  readonly end?: () => void
}

/** Knows one runner's output. The order of lines between stdout and stderr is lost on the way, so each has its reader. */
export interface Recogniser {
  readonly runner: string
  readonly read: (findings: Findings) => Readonly<Record<StreamName, Reader>>
}

/** For a runner whose two outputs can be read each by itself. */
export const recogniser = (runner: string, read: (findings: Findings) => Reader): Recogniser => ({
  runner,
  read: (findings) => ({ stdout: read(findings), stderr: read(findings) }),
})
