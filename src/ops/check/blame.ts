// Traces each new failure to the hunks that bring it about.
import * as Effect from "effect/Effect"
import type { Culprit } from "../../domain/check.ts"
import { type Mixture, searchCulprit } from "../../results/change/culprit.ts"
import { type Hunk, shownHunk } from "../../results/change/hunks.ts"
import { trialOutcome } from "../../results/change/trial.ts"
import { type Failure, labelOf, type RunEvidence } from "../../results/evidence.ts"
import { sightingsIn } from "../../results/reruns/history.ts"
import type { Scratch } from "./scratch.ts"
import type { Checking } from "./site.ts"

const MOST_RUNS = 40
const MOST_HUNKS_SHOWN = 10

/** What is traced: a failure of the user's run, or else the command's failing. */
export interface Suspect {
  readonly test: string
  readonly failure: Failure | undefined
}

/** Runs one line on mixtures, each once, however many searches ask. */
class Trials {
  private readonly known = new Map<string, RunEvidence>()

  constructor(
    private readonly scratch: Scratch,
    readonly hunks: ReadonlyArray<Hunk>,
    /** None for the whole command. */
    readonly narrowed: string | undefined,
  ) {}

  of(mixture: Mixture, test: string): Checking<RunEvidence> {
    const known = this.known.get(mixture.join())
    if (known !== undefined) return Effect.succeed(known)
    const purpose = `${mixture.length} of ${this.hunks.length} hunks, to find what broke ${test}`
    const running = this.scratch.run(this.hunksAt(mixture), purpose, this.narrowed)
    return Effect.tap(running, (run) => void this.known.set(mixture.join(), run))
  }

  hunksAt(mixture: Mixture): Array<Hunk> {
    return mixture.map((at) => this.hunks[at] as Hunk)
  }
}

/** Gives nothing if the failure does not show in the scratch tree, or shows there without any hunk. */
const trace = ({ test, failure }: Suspect, mine: RunEvidence, trials: Trials): Checking<Culprit | undefined> =>
  Effect.gen(function* () {
    const isNarrowed = trials.narrowed !== undefined
    const whole = yield* trials.of([...trials.hunks.keys()], test)
    // Later runs are held against this one, since a filter can change how a runner words a failure.
    const there = failure && sightingsIn(mine, whole, isNarrowed).get(failure)?.failure
    if (failure ? there === undefined : whole.exitCode !== mine.exitCode) return undefined
    const search = searchCulprit(trials.hunks.map(({ file }) => file.path))
    let step = search.next("unknown")
    let runs = 1
    for (; !step.done && runs < MOST_RUNS; runs++)
      step = search.next(trialOutcome(there, whole, yield* trials.of(step.value.mixture, test), isNarrowed))
    const found = step.done ? step.value : step.value.smallest
    if (found === undefined) return undefined
    const hunks = trials.hunksAt(found.slice(0, MOST_HUNKS_SHOWN)).map(shownHunk)
    const moreHunks = found.length - hunks.length || undefined
    return { test, hunks, moreHunks, runs, isPartial: !step.done || undefined }
  })

export const suspectOf = (failure: Failure): Suspect => ({ test: labelOf(failure), failure })

/** `linesFor` gives the lines that may run a suspect's test alone. Where they show nothing, the whole command is tried. */
export const blame = (
  scratch: Scratch,
  hunks: ReadonlyArray<Hunk>,
  suspects: ReadonlyArray<Suspect>,
  mine: RunEvidence,
  linesFor: (suspect: Suspect) => ReadonlyArray<string>,
): Checking<Array<Culprit>> =>
  Effect.gen(function* () {
    const byLine = new Map<string | undefined, Trials>()
    const culprits: Array<Culprit> = []
    for (const suspect of suspects)
      for (const line of [...linesFor(suspect), undefined]) {
        const trials = byLine.get(line) ?? new Trials(scratch, hunks, line)
        byLine.set(line, trials)
        const culprit = yield* trace(suspect, mine, trials)
        if (culprit === undefined) continue
        culprits.push(culprit)
        break
      }
    return culprits
  })
