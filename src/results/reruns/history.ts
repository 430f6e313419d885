// What became of a failure's test in other runs.
import { type Failure, failuresOf, type RunEvidence } from "../evidence.ts"
import { Reach } from "../judge/reach.ts"
import { sortFailures } from "../judge/sort.ts"

/** The runs of one command in one tree. */
export interface TreeRuns {
  /** The first is the one that is judged. */
  readonly whole: readonly [RunEvidence, ...Array<RunEvidence>]
  /** Each was told to run only some tests. */
  readonly narrowed: ReadonlyArray<RunEvidence>
}

/** One run of a test. */
export interface Sighting {
  readonly run: RunEvidence
  /** How it failed there. None if it did not. */
  readonly failure: Failure | undefined
}

/** What `run` shows of each failure of `first`. One that it may not have got to is left out. */
export const sightingsIn = (first: RunEvidence, run: RunEvidence, isNarrowed: boolean): Map<Failure, Sighting> => {
  if (run === first) return new Map(failuresOf(first).map((failure) => [failure, { run, failure }]))
  if (run.treeChanged) return new Map()
  const reach = new Reach(run, first, undefined, false)
  const sorted = sortFailures({ run: first, reach: new Reach(first, run, undefined, true) }, { run, reach }, undefined)
  // A filter that matches nothing is a success to most runners, so there only a name is proof.
  const isNamed = (failure: Failure): boolean => run.reports.some((report) => reach.isListedAsPassed(report, failure))
  const passed = isNarrowed ? [...sorted.proven, ...sorted.unproven].filter(isNamed) : sorted.proven
  return new Map<Failure, Sighting>([
    ...[...sorted.same, ...sorted.different].map(([one, failure]) => [one, { run, failure }] as const),
    ...passed.map((one) => [one, { run, failure: undefined }] as const),
  ])
}

const hasFailedIn = ({ failure }: Sighting): boolean => failure !== undefined

/** One test's runs in one tree. */
export class History {
  /** A test can pass alone and fail after another. So narrowed runs count only if one ended as a whole run did. */
  readonly isNarrowingFaithful: boolean
  readonly sightings: ReadonlyArray<Sighting>

  constructor(
    whole: ReadonlyArray<Sighting>,
    readonly narrowed: ReadonlyArray<Sighting>,
  ) {
    this.isNarrowingFaithful = narrowed.some((one) => whole.some((other) => hasFailedIn(one) === hasFailedIn(other)))
    this.sightings = this.isNarrowingFaithful ? [...whole, ...narrowed] : whole
  }

  get runs(): number {
    return this.sightings.length
  }

  get failed(): number {
    return this.sightings.filter(hasFailedIn).length
  }

  get isMixed(): boolean {
    return this.failed > 0 && this.failed < this.runs
  }
}

/** Follows the failures of `first` through a tree's runs. */
export const historiesIn = (first: RunEvidence, runs: TreeRuns): ((failure: Failure) => History) => {
  const [whole = [], narrowed = []] = [runs.whole, runs.narrowed].map((some) =>
    some.map((run) => sightingsIn(first, run, some === runs.narrowed)),
  )
  return (failure) =>
    new History(
      whole.flatMap((seen) => seen.get(failure) ?? []),
      narrowed.flatMap((seen) => seen.get(failure) ?? []),
    )
}

export const failedTestsOf = (run: RunEvidence): Array<Failure> => failuresOf(run).filter(({ kind }) => kind === "test")
