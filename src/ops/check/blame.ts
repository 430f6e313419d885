// Traces each new failure to the hunks that bring it about.
import * as Effect from "effect/Effect"
import type { Culprit } from "../../domain/check.ts"
import {
  type Attempt,
  canRunAlone,
  hasFailedIn,
  labelOf,
  nameOfPart,
  type Part,
  partOf,
} from "../../verdict/attempt.ts"
import {
  type Mixture,
  type MixtureOutcome,
  outcomeOfPart,
  outcomeOfTest,
  searchCulprit,
} from "../../verdict/change/culprit.ts"
import { type Hunk, shownHunk } from "../../verdict/change/hunks.ts"
import type { Judgement } from "../../verdict/judge.ts"
import { firstWhole, historyOf, type Ledger } from "../../verdict/ledger.ts"
import { type Narrowing, narrowingTo } from "../../verdict/next.ts"
import { counterpartIn, type Seen } from "../../verdict/pairing.ts"
import type { Checking } from "./clean-room.ts"

const MOST_BLAMED = 10
const MOST_RUNS = 40
const MOST_HUNKS_SHOWN = 10

/** Runs the base's files with some hunks. */
export type MixtureTrial = (hunks: ReadonlyArray<Hunk>, purpose: string, narrowing?: Narrowing) => Checking<Attempt>

/** What is traced. Given the run with every hunk, it says how to read the others, or nothing if that run lacks it. */
export interface Suspect {
  readonly name: string
  readonly test?: Seen
  readonly readerFor: (whole: Attempt) => ((attempt: Attempt) => MixtureOutcome) | undefined
}

const ofTest = (test: Seen): Suspect => ({
  name: labelOf(test.result),
  test,
  readerFor: (whole) => {
    const result = counterpartIn(whole, test, "anything")?.result
    return result?.failure && ((attempt) => outcomeOfTest({ attempt: whole, result }, attempt))
  },
})

const ofPart = (part: Part): Suspect => ({
  name: nameOfPart(part),
  readerFor: (whole) => {
    const there = partOf(whole, part.id)
    return there && hasFailedIn(whole, there) ? (attempt) => outcomeOfPart(there, attempt) : undefined
  },
})

/** The failures of the user's own run that its change brought about. */
export const suspectsIn = (ledger: Ledger, { verdict, newFailures, namelessFailures }: Judgement): Array<Suspect> => {
  const mine = firstWhole(ledger, "mine") as Attempt
  const parts = verdict === "broken" ? namelessFailures.filter(({ part }) => mine.parts.includes(part)) : []
  const tests = newFailures.filter((test) => test.attempt === mine && historyOf(ledger, "baseline", test).failed === 0)
  return [...tests.map(ofTest), ...parts.map(({ part }) => ofPart(part))].slice(0, MOST_BLAMED)
}

/** Runs each mixture once, however many searches ask. */
const runnerOf = (run: MixtureTrial, hunks: ReadonlyArray<Hunk>, narrowing?: Narrowing) => {
  const known = new Map<string, Attempt>()
  return (mixture: Mixture, name: string): Checking<Attempt> => {
    const found = known.get(mixture.join())
    if (found !== undefined) return Effect.succeed(found)
    const purpose = `${mixture.length} of ${hunks.length} hunks, to find what broke ${name}`
    const some = mixture.map((at) => hunks[at] as Hunk)
    return Effect.tap(run(some, purpose, narrowing), (attempt) => void known.set(mixture.join(), attempt))
  }
}

/** Gives nothing if the failure does not show with every hunk, or shows without any. */
const trace = (
  { name, readerFor }: Suspect,
  hunks: ReadonlyArray<Hunk>,
  run: ReturnType<typeof runnerOf>,
): Checking<Culprit | undefined> =>
  Effect.gen(function* () {
    const outcomeOf = readerFor(yield* run([...hunks.keys()], name))
    if (outcomeOf === undefined) return undefined
    const search = searchCulprit(hunks.map(({ file }) => file.path))
    let step = search.next("unknown")
    let runs = 1
    for (; !step.done && runs < MOST_RUNS; runs++) step = search.next(outcomeOf(yield* run(step.value.mixture, name)))
    const found = step.done ? step.value : step.value.smallest
    if (found === undefined) return undefined
    const shown = found.slice(0, MOST_HUNKS_SHOWN).map((at) => shownHunk(hunks[at] as Hunk))
    return {
      test: name,
      hunks: shown,
      moreHunks: found.length - shown.length || undefined,
      runs,
      isPartial: !step.done || undefined,
    }
  })

/** Tests are run alone where they can be. Where that shows nothing, the whole command is tried. */
export const blame = (
  ledger: Ledger,
  suspects: ReadonlyArray<Suspect>,
  hunks: ReadonlyArray<Hunk>,
  run: MixtureTrial,
): Checking<Array<Culprit>> =>
  Effect.gen(function* () {
    const failsAlone = (test: Seen): boolean =>
      canRunAlone(test.result) && (ledger.rules.reruns === 0 || historyOf(ledger, "mine", test).isNarrowingFaithful)
    const alone = suspects.flatMap(({ test }) => (test && failsAlone(test) ? test : []))
    const narrowed = runnerOf(
      run,
      hunks,
      narrowingTo(alone, () => false),
    )
    const whole = runnerOf(run, hunks)
    const culprits: Array<Culprit> = []
    for (const suspect of suspects) {
      const quick = suspect.test && alone.includes(suspect.test) ? yield* trace(suspect, hunks, narrowed) : undefined
      const culprit = quick ?? (yield* trace(suspect, hunks, whole))
      if (culprit !== undefined) culprits.push(culprit)
    }
    return culprits
  })
