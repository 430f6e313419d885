// What one run of a command showed. All of it is plain data, and reads the same whichever tree it came from.
import { posix } from "node:path"
import type { Doubt } from "../domain/verdict.ts"
import { RUNNERS } from "../runners/all.ts"
import type { OutputLines, TestOutcome } from "../runners/events.ts"
import type { Runner } from "../runners/runner.ts"
import type { Picked } from "../runners/settings.ts"

/** What a result belongs to: one runner, started by one part in one folder of the tree. */
export interface Source {
  readonly part: string
  /** The workspace member or project that the part is of. Empty for the one that was asked about. */
  readonly package: string
  readonly runner: string
  /** Counted from the tree's top. */
  readonly folder: string
}

export interface Result {
  /** A test; a failure outside any test; a compiler's or linter's complaint; a runner that does not exit; or set-up. */
  readonly kind: "test" | "error" | "diagnostic" | "hang" | "set-up"
  readonly source: Source
  readonly scope: string
  /** For all but a test, what is wrong. */
  readonly name: string
  readonly outcome: TestOutcome
  /** Its own file, counted from the tree's top, where that is not its scope. */
  readonly file?: string | undefined
  readonly expectsFailure?: boolean | undefined
  /** Another result already counts for it in totals. */
  readonly isUncounted?: boolean | undefined
  readonly failure?: Failure | undefined
}

export interface Failure {
  readonly message: string
  /** The message and the statement, without all that differs between two runs that fail in the same way. */
  readonly reason: string
  /** Counted from the tree's top. */
  readonly file?: string | undefined
  readonly line?: number | undefined
}

/** Something that kept tests from running: those of one scope, or any. `why` follows "because". */
export interface Gap {
  readonly scope?: string | undefined
  readonly why: string
}

/** One start of a runner. */
export interface RunnerRun {
  readonly source: Source
  /** It was seen from inside, and not by what it printed. */
  readonly isProbed: boolean
  /** Empty only if it said that it had finished, and every test that it found is accounted for. */
  readonly gaps: ReadonlyArray<Gap>
}

/** One command that has its own exit code. */
export interface Part {
  readonly id: string
  readonly command: string
  readonly package: string
  /** The one of `checks`, or the project, that it belongs to. */
  readonly check?: string | undefined
  /** None if it was never started. */
  readonly exitCode: number | undefined
  readonly runs: ReadonlyArray<RunnerRun>
  readonly results: ReadonlyArray<Result>
  readonly lines: OutputLines
  /** It only prints or changes the shell's state, so it is no news while it succeeds. */
  readonly isTrivial: boolean
  /** What the shell could not see of it. */
  readonly doubts: ReadonlyArray<Doubt>
}

export interface Attempt {
  readonly exitCode: number
  readonly timedOut: boolean
  /** A sync changed its tree while it ran. */
  readonly treeChanged: boolean
  readonly parts: ReadonlyArray<Part>
  /** Every command that was seen, also those that only start others. */
  readonly commands: ReadonlyArray<string>
  /** Those that are about no one part. */
  readonly doubts: ReadonlyArray<Doubt>
  /** The tests that it was limited to, with folders counted from the tree's top. */
  readonly only?: ReadonlyArray<Picked> | undefined
}

export const NO_LINES: OutputLines = { alarming: [], other: [], isCut: { alarming: false, other: false } }

/** Attempts never change, so what is worked out from one is kept with it. */
export const keptWith = <Key extends object, A>(workOut: (key: Key) => A): ((key: Key) => A) => {
  const known = new WeakMap<Key, A>()
  return (key) => {
    const kept = known.get(key)
    if (kept !== undefined || known.has(key)) return kept as A
    const value = workOut(key)
    known.set(key, value)
    return value
  }
}

export const isFailed = ({ outcome }: Result): boolean => outcome === "failed"

export const resultsOf: (attempt: Attempt) => ReadonlyArray<Result> = keptWith(({ parts }) =>
  parts.flatMap(({ results }) => results),
)

export const failuresIn: (part: Part) => ReadonlyArray<Result> = keptWith(({ results }) => results.filter(isFailed))

export const failuresOf = ({ parts }: Attempt): Array<Result> => parts.flatMap(failuresIn)

export const testsOf = (attempt: Attempt): Array<Result> => resultsOf(attempt).filter(({ kind }) => kind === "test")

/** `npm test || true` fails tests and still exits with 0. A part that names no failure counts only if the command failed. */
export const hasFailedIn = (attempt: Attempt, part: Part): boolean =>
  failuresIn(part).length > 0 || (attempt.exitCode !== 0 && (part.exitCode ?? 0) !== 0)

export const failedParts = (attempt: Attempt): Array<Part> => attempt.parts.filter((part) => hasFailedIn(attempt, part))

export const hasFailed = (attempt: Attempt): boolean => attempt.exitCode !== 0 || failuresOf(attempt).length > 0

export const partOf = ({ parts }: Attempt, id: string): Part | undefined => parts.find((part) => part.id === id)

export const runnerOf = ({ runner }: Pick<Source, "runner">): Runner | undefined =>
  RUNNERS.find(({ name }) => name === runner)

export const canRunAlone = ({ kind, source }: Result): boolean => kind === "test" && runnerOf(source)?.narrows === true

/** Its runner's tests, and not its diagnostics or set-up, are what it reports. */
export const runsTests = ({ source }: RunnerRun): boolean => runnerOf(source)?.diagnoses !== true

export const fileOf = ({ file, source, scope }: Result): string => file ?? posix.join(source.folder, scope)

const inPackage = (name: string, text: string): string => (name === "" ? text : `${name}: ${text}`)

const entryOf = (result: Result): string => {
  const { kind, scope, name, source } = result
  if (kind === "test") return runnerOf(source)?.entry(result) ?? name
  if (kind === "diagnostic") return scope === "" ? name : `${scope}: ${name}`
  return `${scope || source.runner} (${name})`
}

/** What results call it. */
export const labelOf = (result: Result): string => inPackage(result.source.package, entryOf(result))

export const nameOfPart = (part: Part): string => inPackage(part.package, part.command)

export type Totals = Readonly<Record<TestOutcome, number>>

/** Nothing if there is no test among them. */
export const totalsOf = (results: ReadonlyArray<Result>): Totals | undefined => {
  const totals = { passed: 0, failed: 0, skipped: 0 }
  for (const { kind, outcome, isUncounted } of results) if (kind === "test" && !isUncounted) totals[outcome]++
  return Object.values(totals).some(Boolean) ? totals : undefined
}

/** The attempts of several commands, as one. */
export const inSequence = (attempts: ReadonlyArray<Attempt>): Attempt => ({
  exitCode: attempts.find(({ exitCode }) => exitCode !== 0)?.exitCode ?? 0,
  timedOut: attempts.some(({ timedOut }) => timedOut),
  treeChanged: attempts.some(({ treeChanged }) => treeChanged),
  parts: attempts.flatMap(({ parts }) => parts),
  commands: attempts.flatMap(({ commands }) => commands),
  doubts: attempts.flatMap(({ doubts }) => doubts),
  only: attempts[0]?.only,
})
