// Runs failing tests again in one tree, until each has been seen often enough.
import * as Effect from "effect/Effect"
import { plural } from "../../domain/text.ts"
import type { Failure, RunEvidence } from "../../results/evidence.ts"
import { historiesIn, sightingsIn, type TreeRuns } from "../../results/reruns/history.ts"
import type { Checking, Site } from "./site.ts"

/** A test to run again. */
export interface Watched {
  readonly failure: Failure
  /** The run that `failure` is from, in either tree. */
  readonly first: RunEvidence
  /** How many runs of it this tree should have in all. */
  readonly wanted: number
}

const stillWanted = (watched: ReadonlyArray<Watched>, runs: TreeRuns): Array<Watched> =>
  [...new Set(watched.map(({ first }) => first))].flatMap((first) => {
    const historyOf = historiesIn(first, runs)
    return watched.filter((test) => test.first === first && historyOf(test.failure).runs < test.wanted)
  })

/** Makes up to `times` narrowed runs that show the tests, and then whole ones for whatever those did not settle. */
export const rerun = (
  site: Site,
  before: TreeRuns,
  watched: ReadonlyArray<Watched>,
  times: number,
): Checking<TreeRuns> =>
  Effect.gen(function* () {
    let runs = before
    const tests = stillWanted(watched, runs)
    if (tests.length === 0 || times === 0) return runs
    const purpose = (what: string, nth: number): string => `${what} again (${nth})`

    const lines = yield* site.narrowedTo(tests.map(({ failure }) => failure))
    // One narrowed run that ends otherwise could be a flaky test, or one that needs the others. A second can tell.
    for (let nth = 1; nth <= Math.max(times, 2) && lines[0] !== undefined && stillWanted(tests, runs).length > 0; ) {
      const run = yield* site.run(purpose(plural(tests.length, "failing test"), nth), lines[0])
      if (tests.every(({ first, failure }) => sightingsIn(first, run, true).has(failure))) {
        runs = { ...runs, narrowed: [...runs.narrowed, run] }
        nth++
      } else lines.shift()
    }

    for (let nth = 1; nth <= times && stillWanted(tests, runs).length > 0; nth++) {
      const run = yield* site.run(purpose("the whole command", nth))
      runs = { ...runs, whole: [...runs.whole, run] }
      if (run.timedOut) break
    }
    return runs
  })
