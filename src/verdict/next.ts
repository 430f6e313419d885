// What to run next, given all that has been run.
import { plural } from "../domain/text.ts"
import type { Picked } from "../runners/settings.ts"
import { type Attempt, canRunAlone, failuresOf, hasFailed, isFailed, type Part, runsTests } from "./attempt.ts"
import { oldTestsToRun, oldTestsToTrace, touchedTests } from "./change/old-tests.ts"
import {
  canAllRunAlone,
  type Entry,
  entriesOf,
  findingOf,
  firstWhole,
  hasReached,
  historyOf,
  type Ledger,
  leewayOf,
  REFERENCE,
  type Role,
  type Subject,
  sightings,
} from "./ledger.ts"
import { counterpartIn, covers, coversScope, keyOfPick, pickOf, type Seen, seenIn } from "./pairing.ts"

/** A rare flake takes many runs to show, so the baseline gets this many times the usual number before a doubt is raised. */
const FLAKE_PATIENCE = 4

/** How to run less than the whole command. */
export interface Narrowing {
  readonly only: ReadonlyArray<Picked>
  /** The parts that hold none of those tests. */
  readonly skippedParts: ReadonlyArray<string>
  /** The parts before them that run no tests, and may make what they need. A tree that has run these skips them too. */
  readonly makers: ReadonlyArray<string>
}

export interface Trial {
  readonly role: Role
  readonly narrowing?: Narrowing | undefined
  /** It is made to see a few tests again, and is no whole run of its role. */
  readonly isNarrowed: boolean
  /** Its set-up is all that is in question. */
  readonly isSetupOnly?: boolean | undefined
  /** What it runs, for progress. None for the first whole run of a role. */
  readonly purpose?: string | undefined
}

/** Runs these tests of an attempt, by name or with the rest of their scopes. */
export const narrowingTo = (tests: ReadonlyArray<Seen>, isByScope: (test: Seen) => boolean): Narrowing => {
  const picks = tests.map((test) => pickOf(test.result, isByScope(test) ? undefined : test.result.name))
  const wanted = new Set(tests.map(({ result }) => result.source.part))
  const parts = tests[0]?.attempt.parts.filter(({ isTrivial }) => !isTrivial) ?? []
  const last = parts.findLastIndex(({ id }) => wanted.has(id))
  const isMaker = (part: Part, at: number): boolean => at < last && !wanted.has(part.id) && !part.runs.some(runsTests)
  return {
    only: [...new Map(picks.map((pick) => [keyOfPick(pick), pick])).values()],
    skippedParts: parts.filter((part, at) => !wanted.has(part.id) && !isMaker(part, at)).map(({ id }) => id),
    makers: parts.filter(isMaker).map(({ id }) => id),
  }
}

/** A test to see again. */
interface Watched extends Seen {
  /** How many runs of it the role should have in all. */
  readonly wanted: number
}

const freshEntries = (ledger: Ledger, role: Role): Array<Entry> =>
  entriesOf(ledger, role).filter(({ isRemembered }) => !isRemembered)

const wholeRun = (ledger: Ledger, role: Role, purpose?: string): Trial => {
  const only = role === "oldTests" || role === "oldBaseline" ? oldTestsToRun(ledger) : "all"
  const narrowing = only === "all" ? undefined : { only, skippedParts: [], makers: [] }
  const usual = { oldTests: "the old tests on your code", oldBaseline: "the old tests on the code as it was" }
  return {
    role,
    narrowing,
    isNarrowed: false,
    purpose: purpose ?? (role in usual ? usual[role as keyof typeof usual] : undefined),
  }
}

/** Tests are picked by name. One that this misses is picked with its scope, and one that needs the others by a whole run. */
const rerun = (ledger: Ledger, role: Role, watched: ReadonlyArray<Watched>): Trial | undefined => {
  const entries = entriesOf(ledger, role)
  const fresh = freshEntries(ledger, role)
  const isAbsent = (test: Seen): boolean =>
    sightings(entries, test, leewayOf(ledger, role, test)).length === 0 &&
    entries.some(({ attempt, isNarrowed }) => !isNarrowed || hasReached(attempt, test))
  const pending = watched.filter((test) => historyOf(ledger, role, test).runs < test.wanted && !isAbsent(test))
  if (pending.length === 0 || fresh.some(({ attempt }) => attempt.timedOut || attempt.treeChanged)) return undefined

  const triesOf = (test: Seen): Array<Entry> =>
    fresh.filter(({ attempt, isNarrowed }) => isNarrowed && covers(attempt, test.result))
  const missesOf = (test: Seen): Array<Entry> =>
    triesOf(test).filter((entry) => sightings([entry], test, leewayOf(ledger, role, test)).length === 0)
  const mayRunAlone = (test: Watched): boolean => {
    const misses = missesOf(test)
    // One narrowed run that ends otherwise could be a flaky test, or one that needs the others. A second can tell.
    const most = historyOf(ledger, role, test).isNarrowingFaithful ? test.wanted : Math.max(test.wanted - 1, 2)
    const isLost = misses.some(({ attempt }) => coversScope(attempt, test.result))
    return canRunAlone(test.result) && !isLost && triesOf(test).length - misses.length < most
  }
  const alone = pending.filter(mayRunAlone)
  const needsWhole = pending.some(({ result }) => !canRunAlone(result))
  const wholeRuns = fresh.filter(({ isNarrowed }) => !isNarrowed).length
  const mayRunWhole = wholeRuns <= ledger.rules.reruns && pending.some(({ result }) => isFailed(result))
  if (mayRunWhole && (needsWhole || alone.length === 0))
    return wholeRun(ledger, role, wholeRuns > 0 ? `the whole command again (${wholeRuns})` : undefined)
  if (alone.length === 0) return undefined
  const narrowing = narrowingTo(alone, (test) => missesOf(test).length > 0)
  const kind = alone.some(({ result }) => isFailed(result)) ? "failing test" : "new or edited test"
  return { role, narrowing, isNarrowed: true, purpose: `${plural(alone.length, kind)} again` }
}

/** The baseline's failures that the user's run passed. A flaky test that happened to pass was not fixed. */
export const seeminglyFixed = (ledger: Ledger, mine: Attempt): Array<Seen> => {
  const baseline = firstWhole(ledger, "baseline")
  if (baseline === undefined) return []
  return failuresOf(baseline)
    .map(seenIn(baseline))
    .filter((test) => counterpartIn(mine, test, "measures")?.result.outcome === "passed")
}

/** Runs the baseline, and the failing tests again in both trees, until each of these failures has its standing. */
const settle = (ledger: Ledger, subject: Subject, first: Attempt, suspects: ReadonlyArray<Seen>): Trial | undefined => {
  const reference = REFERENCE[subject]
  const wanted = ledger.rules.reruns + 1
  const whole = firstWhole(ledger, reference)
  const isByTests = subject === "mine" ? canAllRunAlone(first) : suspects.every(({ result }) => canRunAlone(result))
  if (whole === undefined && (!isByTests || suspects.length === 0 || wanted === 1))
    return { ...wholeRun(ledger, reference), isSetupOnly: suspects[0]?.result.kind === "set-up" }
  if (first.timedOut || first.treeChanged) return undefined

  const tests = suspects.filter(({ result }) => result.kind === "test")
  const fresh = freshEntries(ledger, reference)
  const unseen = tests.filter(({ result }) => !fresh.some(({ attempt }) => covers(attempt, result)))
  if (unseen.length > 0) {
    const purpose = `${plural(unseen.length, "failing test")} in the baseline`
    return { role: reference, narrowing: narrowingTo(unseen, () => false), isNarrowed: true, purpose }
  }

  const findings = tests.map((test) => findingOf(ledger, subject, test))
  const unsteady = findings.filter(({ standing }) => standing !== "old" && standing !== "different")
  const again = rerun(
    ledger,
    subject,
    unsteady.map((test) => ({ ...test, wanted })),
  )
  if (again !== undefined) return again

  const remembered = entriesOf(ledger, reference).filter(({ isRemembered }) => isRemembered)
  const watched = findings.map((test): Watched => {
    const { own, baseline } = test
    const known = sightings(remembered, test, leewayOf(ledger, reference, test)).length
    // Remembered runs may have had one outcome by chance, and they never acquit by themselves.
    if (!own.isMixed || baseline.isMixed) return { ...test, wanted: Math.max(wanted, known + 1) }
    return { ...test, wanted: Math.max(FLAKE_PATIENCE * wanted, known + wanted - 1) }
  })
  // A new failure is confirmed by narrowed runs alone. Only an acquittal takes the whole baseline.
  const mayBeNew = findings.some(
    ({ standing, own }) => standing === "new" || (standing === "unreached" && own.isNarrowingFaithful),
  )
  const mustAcquit = whole === undefined && subject === "mine" && hasFailed(first)
  if (mustAcquit && !mayBeNew) return wholeRun(ledger, reference)
  const lucky = subject === "mine" ? seeminglyFixed(ledger, first).map((test) => ({ ...test, wanted })) : []
  const isUnreached = whole === undefined && findings.some(({ standing }) => standing === "unreached")
  const isConfirmed = findings.some(({ standing }) => standing === "new")
  return (
    rerun(ledger, reference, watched) ??
    rerun(ledger, reference, lucky) ??
    (isUnreached && !isConfirmed ? wholeRun(ledger, reference) : undefined)
  )
}

/** The tests of the user's run that are in question: those that failed, and touched ones that failed when run again. */
export const suspectsOf = (ledger: Ledger, mine: Attempt): Array<Seen> => [
  ...failuresOf(mine).map(seenIn(mine)),
  ...touchedTests(ledger, mine).filter((test) => historyOf(ledger, "mine", test).isMixed),
]

/** Nothing once the ledger holds all that its verdict needs. */
export const next = (ledger: Ledger): Trial | undefined => {
  const mine = firstWhole(ledger, "mine")
  if (mine === undefined) return wholeRun(ledger, "mine")
  if (ledger.noBaseline !== undefined || ledger.doubts.some(({ explainsFailures }) => explainsFailures))
    return undefined
  const suspects = suspectsOf(ledger, mine)
  const settling = (hasFailed(mine) || suspects.length > 0) && settle(ledger, "mine", mine, suspects)
  if (settling) return settling
  // A broken change stays broken, whatever it did to its tests.
  const isBroken = suspects.some((test) => findingOf(ledger, "mine", test).standing === "new")
  if (isBroken || mine.timedOut || mine.treeChanged || mine.commands.length === 0) return undefined

  const touched = touchedTests(ledger, mine).map((test) => ({ ...test, wanted: ledger.rules.reruns + 1 }))
  const again = rerun(ledger, "mine", touched)
  if (again !== undefined || oldTestsToRun(ledger).length === 0) return again
  const old = firstWhole(ledger, "oldTests")
  if (old === undefined) return wholeRun(ledger, "oldTests")
  const traced = oldTestsToTrace(mine, old)
  return traced && settle(ledger, "oldTests", old, traced)
}
