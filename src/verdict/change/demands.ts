// What the caller has asked for beyond "no new failures": `expect`, and `strict`.
import { plural } from "../../domain/text.ts"
import type { Terms } from "../../domain/voice.ts"
import { type Attempt, isFailed, labelOf, type Result, resultsOf, testsOf } from "../attempt.ts"
import { among } from "../doubts.ts"
import type { Rules, WeighedDoubt } from "../ledger.ts"
import { type Seen, seenIn } from "../pairing.ts"
import { clipped, quoted } from "../words.ts"
import type { OldTests } from "./old-tests.ts"

export const ACCEPT_ALL = "all"

export interface Demands {
  /** Failures of tests that had to pass. */
  readonly unmet: ReadonlyArray<Seen>
  readonly doubts: ReadonlyArray<WeighedDoubt>
}

const isNamedBy = (words: string) => (result: Result) => labelOf(result).includes(words)

/** The rewritten tests that the caller has not said to be meant. */
export const unaccepted = ({ accept = [] }: Rules, oldTests: OldTests | undefined): Array<Result> =>
  accept.includes(ACCEPT_ALL)
    ? []
    : (oldTests?.rewritten ?? []).filter((result) => !accept.some((words) => isNamedBy(words)(result)))

const strictDoubts = (
  rules: Rules,
  mine: Attempt,
  oldTests: OldTests | undefined,
  terms: Terms,
): Array<WeighedDoubt> => {
  const rewritten = unaccepted(rules, oldTests)
  const all = terms.set({ accept: [ACCEPT_ALL] })
  const accept =
    rewritten.length === 1 ? terms.set({ accept: [clipped(labelOf(rewritten[0] as Result)).replace(/…$/, "")] }) : all
  return among(
    rewritten.length > 0 && {
      code: "tests-changed",
      about: "mine",
      message: `${plural(rewritten.length, "test")} that you edited or deleted would fail on your code. Mend the code and put the tests back. Only if the new behaviour is meant, pass ${accept}`,
    },
    oldTests?.unrunnable !== undefined &&
      !rules.accept?.includes(ACCEPT_ALL) && {
        code: "tests-changed",
        about: "mine",
        message: `Your change touches the tests, and the old ones could not be run on it. ${oldTests.unrunnable} If that is meant, pass ${all}`,
      },
    mine.exitCode === 0 &&
      mine.parts.every(({ runs }) => runs.length === 0) && {
        code: "no-tests",
        about: "mine",
        message:
          "The command succeeded, and no test was seen to run. Use a runner that boxsync reads, or have the tests print TAP or write JUnit XML.",
      },
  )
}

export const judgeDemands = (rules: Rules, mine: Attempt, oldTests: OldTests | undefined, terms: Terms): Demands => {
  const { expect = [], strict } = rules
  const hasCounted = ({ outcome, expectsFailure }: Result): boolean => outcome !== "skipped" && !expectsFailure
  const unmet =
    expect.length === 0
      ? []
      : resultsOf(mine).filter((one) => isFailed(one) && expect.some((words) => isNamedBy(words)(one)))
  const unrun = expect.filter((words) => {
    const named = testsOf(mine).filter(isNamedBy(words))
    // A test that has just been silenced is not made up for by another of a like name.
    const isSilenced = oldTests?.silenced.some(isNamedBy(words)) === true
    return !unmet.some(isNamedBy(words)) && (isSilenced || !named.some(hasCounted))
  })
  const doubts = among(
    unrun.length > 0 && {
      code: "no-tests",
      about: "mine",
      message: `${quoted(unrun)} had to pass, and was not run: it is skipped, expected to fail, or has another name.`,
    },
    ...(strict ? strictDoubts(rules, mine, oldTests, terms) : []),
  )
  return { unmet: unmet.map(seenIn(mine)), doubts }
}
