// What is known of a run. All of it is plain data: it survives JSON, and reads the same whichever tree it came from.

import type { Step } from "../wire/compare-messages.ts"

export type TestOutcome = "passed" | "failed" | "skipped"

export interface ListedTest {
  /** Its name with its groups, and with its file where the runner prints that for passing tests too. */
  readonly title: string
  readonly outcome: TestOutcome
}

export interface Failure {
  /** A test; a file or package that failed as a whole, so that its tests did not run; or a compiler's complaint. */
  readonly kind: "test" | "whole" | "diagnostic"
  /** What results call it, after its package. */
  readonly name: string
  /** As in the report's `tests`. */
  readonly title: string
  /** The file, package or binary that it belongs to. */
  readonly scope: string
  /** The workspace package that printed it, or nothing if the output does not say. */
  readonly package: string
  /** Which of the runner's starts it comes from, counted from 0. */
  readonly round: number
  readonly file?: string
  readonly line?: number
  /** What it said, for a reader. */
  readonly message: string
  /** What it said, without all that differs between two runs that fail in the same way. */
  readonly reason: string
}

/** Something that kept tests from running. Without `only` or `except`, any test may have been left out. */
export interface Gap {
  /** Words that follow "because". */
  readonly why: string
  /** The one scope that it touches. */
  readonly only?: string
  /** The scopes that it does not touch. */
  readonly except?: ReadonlyArray<string>
}

/** One runner's results in one run. */
export interface Report {
  readonly runner: string
  /** How often the runner was seen to start. */
  readonly rounds: number
  /** None where the runner does not print them. */
  readonly counts?: Readonly<Record<TestOutcome, number>>
  /** The tests that it printed by name, in its order. Many runners name only failures. */
  readonly tests: ReadonlyArray<ListedTest>
  readonly failures: ReadonlyArray<Failure>
  /** Empty only if the runner was seen to reach its end. */
  readonly gaps: ReadonlyArray<Gap>
  /** It says nothing when a test file exits halfway, as `node --test` does. */
  readonly hidesExits: boolean
  /** Files that it counts as one passing test each, because they reported none. */
  readonly silentFiles: ReadonlyArray<string>
}

/** Normalised lines of output, for failures that no runner names. */
export interface OutputLines {
  /** Those that look like a failure, each with how often it came. */
  readonly alarming: ReadonlyArray<readonly [line: string, count: number]>
  readonly other: ReadonlyArray<string>
  /** Whether lines of each kind were left out. */
  readonly isCut: Readonly<Record<"alarming" | "other", boolean>>
}

/** What a tool that runs a script in many packages said about them. */
export interface Packages {
  readonly started: ReadonlyArray<string>
  readonly failed: ReadonlyArray<string>
  /** Why some may not have run, in words that follow "because". */
  readonly stoppedBecause?: string
}

/** What a run's output said. */
export interface Reading {
  readonly reports: ReadonlyArray<Report>
  readonly lines: OutputLines
  readonly packages: Packages
}

export interface RunEvidence extends Reading {
  readonly exitCode: number
  readonly timedOut: boolean
  /** A sync changed its tree while it ran. */
  readonly treeChanged: boolean
  /** Some of its processes outlived its shell. */
  readonly leftRunning?: boolean | undefined
  /** The programs that the command starts, as the tree's own files tell. */
  readonly steps: ReadonlyArray<Step>
  /** A sign that it ran code from outside its own tree, and the cure. */
  readonly foreignCode?: string | undefined
}

export const failuresOf = (run: Reading): Array<Failure> => run.reports.flatMap(({ failures }) => failures)

export const reportOf = (run: Reading, runner: string): Report | undefined =>
  run.reports.find((report) => report.runner === runner)

/** A command such as `npm test || true` fails tests and still exits with 0. */
export const hasFailed = (run: RunEvidence): boolean => run.exitCode !== 0 || failuresOf(run).length > 0

/** Whether a test that is not in `tests` is known not to have run. */
export const listsEveryTest = ({ counts, tests }: Report): boolean =>
  counts !== undefined && counts.passed <= tests.filter(({ outcome }) => outcome === "passed").length

export const labelOf = (failure: Failure): string =>
  failure.package === "" ? failure.name : `${failure.package}: ${failure.name}`
