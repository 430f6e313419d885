// What the formats have in common: how they are given lines, and how they make events of them.
import type { RunEvent } from "../emit.ts"
import { type Fault, MOST_MESSAGE_LENGTH, type TestName, type TestOutcome } from "../events.ts"
import type { Cue } from "./cues.ts"
import { normalise } from "./normalise.ts"

/** Results that a program prints, for where no probe is inside it. */
export interface Format {
  /** Of its row in `all.ts`. */
  readonly name: string
  /** The lines that matter to a reader that is not busy, as they are printed. Others are not shown to it. */
  readonly cue: Cue
  /** While its reader is busy, the lines are a test's output, in which no other results count. */
  readonly quotesOthers?: boolean
  /** The order of lines between stdout and stderr is lost on the way, so each has a reader. They share the tally. */
  readonly read: (tally: Tally) => LineReader
}

/** How the part that printed the lines ended. `words` are those of its program, without launchers. */
export interface Ending {
  readonly words: ReadonlyArray<string>
  readonly exitCode: number
}

export interface LineReader {
  /** Gets lines without colours or the tree's path, and never a blank one. */
  readonly line: (line: string) => void
  /** Whether it wants every line for now, as it does inside a failure's message. */
  readonly isBusy: () => boolean
  readonly end?: (ending: Ending) => void
}

const MOST_FAILURES = 5000
const MOST_EVENTS = 250_000
const MOST_RUNS = 10_000
/** Leaves room for the digest. */
const MOST_SAID = MOST_MESSAGE_LENGTH - 20

/** What a failure said, and where, gathered line by line. */
export class Explanation {
  private message = ""
  /** Of what did not fit, so that a change far down still makes another message. */
  private digest: number | undefined
  private place: Pick<Fault, "file" | "line"> | undefined

  say(line: string): this {
    if (this.digest === undefined && this.message.length + line.length < MOST_SAID)
      this.message = `${this.message}\n${line.trim()}`.trim()
    else
      for (const character of normalise(line))
        this.digest = Math.imul((this.digest ?? 0) ^ character.charCodeAt(0), 16_777_619)
    return this
  }

  /** The first place that is named counts. */
  at(file: string | undefined, line: string | undefined): this {
    if (file !== undefined && line !== undefined) this.place ??= { file, line: Number(line) }
    return this
  }

  get fault(): Fault {
    // In letters, since a number could be taken for one that differs from run to run.
    const letters = this.digest?.toString(16).replace(/\d/g, (digit) => "ghijklmnop".charAt(Number(digit)))
    return { message: letters === undefined ? this.message : `${this.message}\n… (${letters})`, ...this.place }
  }
}

/** What one format's readers have found. Events are made last, since a failure is explained after it is named. */
export class Tally {
  /** The format's runner has started, and its end has not been seen. */
  isRunning = false
  /** What Node printed as an exception ended it. That comes on stderr, and the results on stdout. */
  uncaught: Explanation | undefined
  private readonly rounds: Array<Array<() => RunEvent>> = []
  private open: Array<() => RunEvent> = []
  private failures = 0
  private events = 0

  constructor(private readonly runner: string) {}

  /** `test` is looked at only when the events are made. */
  tested(test: TestName, outcome: TestOutcome, explanation?: Explanation): void {
    const isFailure = outcome === "failed"
    const fault = (): Fault | undefined => (isFailure ? (explanation ?? new Explanation()).fault : undefined)
    this.add(() => ({ type: "ended", ...test, outcome, fault: fault() }), isFailure)
  }

  /** A scope failed as a whole, so that its tests did not run. */
  broke(scope: string, how: string, explanation: Explanation): void {
    this.add(() => ({ type: "error", scope, how, fault: explanation.fault, stopsTests: true }), true)
  }

  /** A compiler or a linter found fault with a file. */
  complained(explanation: Explanation): void {
    this.isRunning = true
    this.add(() => ({ type: "diagnostic", fault: explanation.fault }), true)
  }

  leftOut(why: string): void {
    this.add(() => ({ type: "gap", why }), false)
  }

  /** The runner has stated its end. */
  finish(): void {
    this.open.push(() => ({ type: "finished" }))
    this.isRunning = true
    this.abandon()
  }

  /** For an end that only the exit code states, which the readers of both outputs see. */
  finishOnce(): void {
    if (this.rounds.length === 0) this.finish()
  }

  /** Ends a start of the runner. What only looked like a line of results is forgotten. */
  abandon(): void {
    if (this.isRunning && this.rounds.length < MOST_RUNS) this.rounds.push(this.open)
    this.open = []
    this.isRunning = false
  }

  /** The events of each start of the runner. */
  runs(): Array<Array<RunEvent>> {
    this.abandon()
    const runs = this.rounds.map((round) => round.map((event) => event()))
    if (this.isFull) runs.at(-1)?.unshift({ type: "gap", why: `${this.runner} printed too much to read it all` })
    return runs
  }

  private get isFull(): boolean {
    return this.failures > MOST_FAILURES || this.events > MOST_EVENTS || this.rounds.length === MOST_RUNS
  }

  private add(event: () => RunEvent, isFailure: boolean): void {
    this.events++
    if (isFailure) this.failures++
    if (!this.isFull) this.open.push(event)
  }
}
