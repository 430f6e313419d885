// Every attempt of one comparison, and what they say about each test.
import type { RelPath } from "../domain/path.ts"
import type { BaselineAhead, Doubt } from "../domain/verdict.ts"
import { normalise, withoutNumbers } from "../runners/lines/normalise.ts"
import type { Picked } from "../runners/settings.ts"
import type { SharedInstall } from "../wire/compare-messages.ts"
import {
  type Attempt,
  canRunAlone,
  failedParts,
  failuresIn,
  failuresOf,
  fileOf,
  isFailed,
  keptWith,
  type Part,
  partOf,
  type Result,
} from "./attempt.ts"
import type { TestSide } from "./change/test-side.ts"
import { counterpartIn, covers, coversScope, type Leeway, type Seen, seenIn, valueIn } from "./pairing.ts"

/** What is judged: your tests on your code, or the base's tests on your code. */
export type Subject = "mine" | "oldTests"

/** Each subject is held against the base's code under the same command. */
export const REFERENCE = { mine: "baseline", oldTests: "oldBaseline" } as const

export type Role = Subject | (typeof REFERENCE)[Subject]

export interface Entry {
  readonly role: Role
  readonly attempt: Attempt
  /** It was made to see a few tests again. Any other entry is a whole run of its role. */
  readonly isNarrowed: boolean
  /** An earlier check made it. */
  readonly isRemembered?: boolean | undefined
}

/** A doubt with its weight. Each rules out `no-new-failures` for the parts that it touches. */
export interface WeighedDoubt extends Doubt {
  /** One about the user's own run rules out `passed`, and one about the baseline's has that run's output shown. */
  readonly about: "mine" | "baseline" | "both"
  /** It could account for any new failure, which rules out `broken`. */
  readonly explainsFailures?: boolean | undefined
  /** The id of the one part that it touches. */
  readonly part?: string | undefined
}

/** What is known of the two trees. */
export interface TreeFacts {
  /** The box's id, and the trees' places on it, for the calls that cures give. */
  readonly box: string
  readonly dest: RelPath
  readonly baseline: RelPath
  /** They are the trees of a check, in which nothing lasts that is done by hand. */
  readonly isClean?: boolean
  /** The paths at which they differ. None if the box could not tell. */
  readonly changed: ReadonlyArray<string> | undefined
  /** A test file that has gained a `.only`. `check` needs no such hint, since it runs the old tests. */
  readonly focused?: string | undefined
  readonly sharedInstalls: ReadonlyArray<SharedInstall>
  readonly ahead: BaselineAhead | undefined
}

/** What the caller asks of the verdict. */
export interface Rules {
  readonly reruns: number
  readonly strict?: boolean | undefined
  readonly expect?: ReadonlyArray<string> | undefined
  readonly accept?: ReadonlyArray<string> | undefined
}

/** Plain data, which is only ever added to. */
export interface Ledger {
  readonly rules: Rules
  readonly entries: ReadonlyArray<Entry>
  /** What is in doubt for reasons that lie outside the runs. */
  readonly doubts: ReadonlyArray<WeighedDoubt>
  readonly trees?: TreeFacts | undefined
  /** Why there can be no baseline, in whole sentences. */
  readonly noBaseline?: string | undefined
  /** Test files that have passed on what they read, and are left out of every whole run. */
  readonly spared?: ReadonlyArray<Picked> | undefined
  /** What the change does to the tests, if anything. */
  readonly testSide?: TestSide | undefined
}

/** One run of each tree, as `run` and `exec` make. */
export const ledgerOfTwo = (mine: Attempt, baseline: Attempt, trees: TreeFacts): Ledger => ({
  rules: { reruns: 0 },
  entries: [
    { role: "mine", attempt: mine, isNarrowed: false },
    { role: "baseline", attempt: baseline, isNarrowed: false },
  ],
  doubts: [],
  trees,
})

const isSameWay = (one: Result, other: Result): boolean => one.failure?.reason === other.failure?.reason

/** Memory only spares a whole run. It is dropped if a failure cannot be run alone, or a fresh run tells otherwise. */
const isMemoryBelieved = keptWith(({ entries }: Ledger): boolean => {
  const [mine] = entries.filter(({ role }) => role === "mine")
  const remembered = entries.filter(({ isRemembered }) => isRemembered)
  const fresh = entries.filter(({ role, isRemembered }) => role === "baseline" && !isRemembered)
  if (mine === undefined || !canAllRunAlone(mine.attempt) || fresh.some(({ isNarrowed }) => !isNarrowed)) return false
  return failuresOf(mine.attempt)
    .map(seenIn(mine.attempt))
    .every((test) => {
      const before = sightings(remembered, test, "measures")
      const now = sightings(fresh, test, "measures")
      const wasFlaky = before.some(isFailed) && !before.every(isFailed)
      return wasFlaky || now.every((one) => before.some((old) => isSameWay(one, old)))
    })
})

export const entriesOf = (ledger: Ledger, role: Role): Array<Entry> =>
  ledger.entries.filter((entry) => entry.role === role && (!entry.isRemembered || isMemoryBelieved(ledger)))

/** The attempt that stands for a role. */
export const firstWhole = (ledger: Ledger, role: Role): Attempt | undefined =>
  entriesOf(ledger, role).find(({ isNarrowed }) => !isNarrowed)?.attempt

/** Whether narrowed runs can show all that went wrong in it. */
export const canAllRunAlone = (attempt: Attempt): boolean =>
  !attempt.timedOut &&
  failedParts(attempt).every((part) => failuresIn(part).length > 0 && failuresIn(part).every(canRunAlone))

/** The runs of a test among these entries. */
export const sightings = (entries: ReadonlyArray<Entry>, test: Seen, leeway: Leeway): Array<Result> => {
  const runs: Array<Result> = []
  for (const { attempt } of entries) {
    const isUsable = attempt === test.attempt || (!attempt.treeChanged && covers(attempt, test.result))
    const found = isUsable ? counterpartIn(attempt, test, leeway)?.result : undefined
    if (found !== undefined && found.outcome !== "skipped") runs.push(found)
  }
  return runs
}

/** Keeps what is worked out for a test, for all ledgers that have the same entries and trees. */
const keptByTest = <A>(workOut: (ledger: Ledger, role: Role, test: Seen) => A): typeof workOut => {
  const known = keptWith(() => keptWith(() => new Map<Role, Map<Result, A>>()))
  return (ledger, role, test) => {
    const ofRole = valueIn(known(ledger.entries)(ledger.trees ?? ledger.entries), role, () => new Map())
    return valueIn(ofRole, test.result, () => workOut(ledger, role, test))
  }
}

/** In its own tree a test may have any name. In another, only if it has been seen to change its name in its own. */
export const leewayOf = keptByTest((ledger, role, test): Leeway => {
  const own = ledger.entries.find(({ attempt }) => attempt === test.attempt)?.role
  if (own === undefined || own === role) return "anything"
  const isRenamed = sightings(entriesOf(ledger, own), test, "anything").some(({ name }) => name !== test.result.name)
  if (isRenamed) return "anything"
  const file = test.result.failure?.file ?? fileOf(test.result)
  return ledger.trees?.changed?.includes(file) === false ? "numbers" : "measures"
})

/** One test's runs in one role. */
export interface History {
  readonly results: ReadonlyArray<Result>
  readonly runs: number
  readonly failed: number
  readonly isMixed: boolean
  /** A test can pass alone and fail after another. So narrowed runs count only if one ended as a whole run did. */
  readonly isNarrowingFaithful: boolean
}

export const historyOf: (ledger: Ledger, role: Role, test: Seen) => History = keptByTest((ledger, role, test) => {
  const entries = entriesOf(ledger, role)
  const leeway = leewayOf(ledger, role, test)
  const among = (isNarrowed: boolean): Array<Result> =>
    sightings(
      entries.filter((entry) => entry.isNarrowed === isNarrowed),
      test,
      leeway,
    )
  const whole = among(false)
  const narrowed = among(true)
  // Without a whole run, failing alone shows itself, and passing alone counts if the test fails alone in its own tree.
  const subject = role === "baseline" ? "mine" : role === "oldBaseline" ? "oldTests" : undefined
  const isNarrowingFaithful =
    whole.length > 0 || subject === undefined
      ? narrowed.some((one) => whole.some((other) => isFailed(one) === isFailed(other)))
      : narrowed.some(isFailed) || historyOf(ledger, subject, test).isNarrowingFaithful
  const results = isNarrowingFaithful ? [...whole, ...narrowed] : whole
  const failed = results.filter(isFailed).length
  return { results, runs: results.length, failed, isMixed: failed > 0 && failed < results.length, isNarrowingFaithful }
})

/** Works out, a failure at a time, most of what `next` and `judge` will ask. They give the same answers without it. */
export function* studyOf(ledger: Ledger): Generator<void> {
  for (const [subject, reference] of Object.entries(REFERENCE) as Array<[Subject, Role]>) {
    const attempt = firstWhole(ledger, subject)
    for (const test of attempt ? failuresOf(attempt).map(seenIn(attempt)) : []) {
      historyOf(ledger, subject, test)
      historyOf(ledger, reference, test)
      yield
    }
  }
}

/** The parts of `other` that may do what this one does. */
export const partsLike = (id: string, own: Attempt, other: Attempt): Array<Part> => {
  const same = partOf(other, id)
  return same ? [same] : other.parts.filter((part) => partOf(own, part.id) === undefined)
}

/** Whether nothing kept a part from any test of this scope, or with none from any test. */
export const isComplete = (part: Part, scope?: string): boolean =>
  part.exitCode !== undefined &&
  part.doubts.length === 0 &&
  part.runs.every(({ gaps }) => gaps.every((gap) => scope !== undefined && (gap.scope ?? scope) !== scope)) &&
  // One that fails and names no failure may have done so before its tests.
  (part.exitCode === 0 || failuresIn(part).some(({ kind }) => kind !== "set-up"))

/** Whether `other` would have shown this result, had its tree had it. */
export const hasReached = (other: Attempt, { attempt, result }: Seen): boolean => {
  if (other.treeChanged || !coversScope(other, result)) return false
  if (result.kind === "set-up") return true
  const parts = partsLike(result.source.part, attempt, other)
  const isOwnPart = parts[0]?.id === result.source.part
  const mayLackParts = !isOwnPart && (other.doubts.length > 0 || other.timedOut || other.only !== undefined)
  const scope = result.kind === "hang" ? undefined : result.scope
  return !mayLackParts && parts.every((part) => isComplete(part, scope))
}

/** What a filter changes of a message comes after its first line, and chance changes its numbers. */
export const gistOf = ({ failure }: Result): string =>
  withoutNumbers(normalise(failure?.message.split("\n", 1).join("") ?? ""))

export interface Finding extends Seen {
  /**
   * - `new`: the baseline passes it, or lacks it.
   * - `unreached`: no run of the baseline shows it.
   * - `old`, `different`: the baseline fails it too, in the same way or in another.
   * - `unsure`: the baseline fails it, or a namesake.
   * - `flaky`: it has mixed outcomes in either tree.
   */
  readonly standing: "new" | "unreached" | "old" | "different" | "unsure" | "flaky"
  readonly own: History
  readonly baseline: History
  /** How it fails in the baseline. */
  readonly before?: Result | undefined
}

/** What the ledger says of one result of a subject's first run. */
export const findingOf = (ledger: Ledger, subject: Subject, test: Seen): Finding => {
  const reference = REFERENCE[subject]
  const own = historyOf(ledger, subject, test)
  const baseline = historyOf(ledger, reference, test)
  const { attempt, result } = test
  // Written out, since a spread is slow, and there may be very many failures.
  const found = (standing: Finding["standing"], before?: Result): Finding => ({
    attempt,
    result,
    own,
    baseline,
    standing,
    before,
  })
  if (test.result.kind === "test" && (own.isMixed || baseline.isMixed)) return found("flaky")
  const entries = entriesOf(ledger, reference)
  const before = baseline.results.find(isFailed)
  if (before === undefined) {
    const lacksIt = entries.some(
      ({ attempt, isNarrowed }) => (!isNarrowed || own.isNarrowingFaithful) && hasReached(attempt, test),
    )
    return found(baseline.runs > 0 || lacksIt ? "new" : "unreached")
  }
  const leeway = leewayOf(ledger, reference, test)
  const isUnsure = entries.some(({ attempt }) => counterpartIn(attempt, test, leeway)?.isSure === false)
  // A message that differs between the baseline's own runs holds something that is made anew each time.
  const isSame =
    baseline.results.some((one) => isSameWay(one, test.result)) ||
    (baseline.results.some((one) => !isSameWay(one, before)) && gistOf(before) === gistOf(test.result))
  return found(isUnsure ? "unsure" : isSame ? "old" : "different", before)
}
