import type { StreamName } from "../domain/events.ts"
import type { Failure, Gap, ListedTest, TestOutcome } from "./evidence.ts"
import { normalise } from "./normalise.ts"
import type { Cue } from "./read/cues.ts"

/** Knows how a program that runs tests is called. */
export interface Program {
  readonly name: string
  /** Matches a command line that starts it. */
  readonly command: RegExp
  /** Matches its options that end a run at the first failure without a word. */
  readonly bails?: RegExp
  /** Matches its options that pick tests by name. */
  readonly narrows?: RegExp
  /** It prints nothing when all is well, as a compiler does. */
  readonly isSilent?: boolean
}

/** Knows one runner's output. To add one, write its file and give it a row in `runners/all.ts`. */
export interface Runner extends Program {
  /** Variables that make it say more, and change nothing else. */
  readonly env?: ReadonlyArray<[name: string, value: string]>
  /** While its reader is busy, the lines are a test's output, in which no other runner's results count. */
  readonly quotesOthers?: boolean
  /** The lines that matter to a reader that is not busy. Others are not shown to it. */
  readonly cue: Cue
  /** More of them, which are too common in any output to look for unless the command is seen to call it. */
  readonly cueIfCalled?: Cue
  /** The order of lines between stdout and stderr is lost on the way, so each has its reader. */
  readonly read: (tally: Tally) => Readonly<Record<StreamName, LineReader>>
}

export interface LineReader {
  /** Gets lines without colours or the tree's path, and never a blank one. */
  readonly line: (line: string) => void
  /** Whether it wants every line for now, as it does inside a failure's message. */
  readonly isBusy: () => boolean
  readonly end?: () => void
}

/** For a runner whose two outputs can be read each by itself. */
export const eachStream =
  (read: (tally: Tally) => LineReader): Runner["read"] =>
  (tally) => ({ stdout: read(tally), stderr: read(tally) })

/** A reason that is longer than this ends in a digest of the rest. */
export const MOST_REASON_LENGTH = 400
const MOST_MESSAGE_LENGTH = 1000

const digestOf = (text: string): string => {
  let digest = 0
  for (let at = 0; at < text.length; at++) digest = Math.imul(digest ^ text.charCodeAt(at), 16_777_619)
  return digest.toString(36)
}

/** What a failure said, and where, gathered line by line. */
export class Explanation {
  message = ""
  reason = ""
  place: { readonly file: string; readonly line: number } | undefined

  say(line: string): this {
    if (this.message.length < MOST_MESSAGE_LENGTH)
      this.message = `${this.message}\n${line.trim()}`.trim().slice(0, MOST_MESSAGE_LENGTH)
    return this.distinguish(line)
  }

  /** Takes what tells two failures apart but is no part of the message, such as the statement that failed. */
  distinguish(line: string): this {
    const all = `${this.reason} ${normalise(line)}`.trim()
    this.reason =
      all.length > MOST_REASON_LENGTH ? all.slice(0, MOST_REASON_LENGTH) + digestOf(all.slice(MOST_REASON_LENGTH)) : all
    return this
  }

  /** The first place that is named counts. */
  at(file: string | undefined, line: string | undefined): this {
    if (file !== undefined && line !== undefined) this.place ??= { file, line: Number(line) }
    return this
  }
}

/** The workspace package that printed something. npm names it only afterwards. */
export interface Origin {
  name: string
}

/** A failure while its lines are still coming. */
export interface OpenFailure extends Pick<Failure, "kind" | "name" | "title" | "scope"> {
  readonly origin: Origin
  round: number
  explanation: Explanation
}

/** How much more of one runner's results may be remembered, whatever number of packages print them. */
export class Allowance {
  failures = 5000
  tests = 100_000
  /** Whatever else a reader keeps until a later line gives it meaning. */
  held = 10_000
  isExceeded = false
}

/** What a runner's readers have found so far. */
export class Tally {
  readonly counts: Record<TestOutcome, number> = { passed: 0, failed: 0, skipped: 0 }
  readonly tests: Array<ListedTest> = []
  readonly failures: Array<OpenFailure> = []
  readonly gaps: Array<Gap> = []
  readonly silentFiles: Array<string> = []
  /** How many of the runner's starts are over. */
  rounds = 0
  /** It has started, and its end has not been seen. */
  isRunning = false
  /** Turned off by a runner that ran tests without saying how many. */
  hasCounts = true
  hidesExits = false
  /** Where the line that is being read comes from. */
  origin: Origin = { name: "" }

  constructor(
    readonly runner: string,
    private readonly allowance: Allowance,
  ) {}

  start(): void {
    this.abandon()
    this.isRunning = true
  }

  finish(): void {
    this.rounds++
    this.isRunning = false
  }

  /** Ends a start whose last lines never came. */
  abandon(): void {
    if (!this.isRunning) return
    this.leftOut({ why: `${this.runner} did not reach its end` })
    this.finish()
  }

  /** Takes a line of totals such as "1 failed, 2 passed". */
  count(totals: string): void {
    for (const [, count, word] of totals.matchAll(/\b(\d+) (x?passed|x?failed|errors?|skipped|todo|ignored)\b/g)) {
      const outcome = word?.endsWith("passed") ? "passed" : /^(?:failed|error)/.test(word ?? "") ? "failed" : "skipped"
      this.counts[outcome] += Number(count)
    }
  }

  list(title: string, outcome: TestOutcome): void {
    if (this.allowance.tests-- > 0) this.tests.push({ title, outcome })
  }

  /** A test failed. `scope` may be empty. */
  failed(scope: string, title: string, explanation = new Explanation()): OpenFailure {
    return this.add({ kind: "test", scope, title, name: scope === "" ? title : `${scope} > ${title}` }, explanation)
  }

  /** A test failed whose name holds its file wherever the runner prints it. */
  named(scope: string, name: string, explanation = new Explanation()): OpenFailure {
    return this.add({ kind: "test", scope, title: name, name }, explanation)
  }

  /** A whole file or package failed, so that its tests did not run. `how` is a phrase such as "did not load". */
  broke(scope: string, how: string, explanation = new Explanation(), label: string = scope): OpenFailure {
    this.leftOut({ why: `${label} ${how}`, only: scope })
    return this.add({ kind: "whole", scope, title: label, name: `${label} (${how})` }, explanation)
  }

  /** A compiler found fault with a file, which may be empty. */
  complained(file: string, line: string | undefined, text: string): OpenFailure {
    const name = file === "" ? text : `${file}: ${text}`
    return this.add({ kind: "diagnostic", scope: file, title: name, name }, new Explanation().say(text).at(file, line))
  }

  add(identity: Pick<Failure, "kind" | "name" | "title" | "scope">, explanation: Explanation): OpenFailure {
    const failure = { ...identity, origin: this.origin, round: this.rounds, explanation }
    if (this.allowance.failures-- > 0) this.failures.push(failure)
    else this.allowance.isExceeded = true
    return failure
  }

  leftOut(gap: Gap): void {
    if (this.hold()) this.gaps.push(gap)
  }

  /** Whether a reader may remember one more test or line. */
  hold(): boolean {
    const hasRoom = this.allowance.held > 0
    if (hasRoom) this.allowance.held--
    else this.allowance.isExceeded = true
    return hasRoom
  }

  release(count: number): void {
    this.allowance.held += count
  }
}
