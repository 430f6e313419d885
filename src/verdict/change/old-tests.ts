// The base's tests on the user's code: what was silenced, rewritten or removed to make a change pass.
import { groupBy } from "../../domain/text.ts"
import type { Picked } from "../../runners/settings.ts"
import {
  type Attempt,
  canRunAlone,
  failedParts,
  failuresIn,
  failuresOf,
  fileOf,
  hasFailedIn,
  isFailed,
  keptWith,
  labelOf,
  nameOfPart,
  type Part,
  partOf,
  type Result,
  testsOf,
} from "../attempt.ts"
import { findingOf, firstWhole, isComplete, type Ledger } from "../ledger.ts"
import { alarmsOf, couldNotStart, hasRunATest, linesOnlyIn } from "../lines.ts"
import { counterpartIn, covers, keyOfPick, pickOf, type Seen, seenIn } from "../pairing.ts"
import { quoted, someTexts } from "../words.ts"
import type { ChangedFile } from "./hunks.ts"
import { hasName, mayBeIn, type TestSide } from "./test-side.ts"

export interface OldTests {
  /** Tests that are still there, and no longer run or count. */
  readonly silenced: ReadonlyArray<Result>
  /** Those of them that fail on the user's code, and did not at the base. */
  readonly failing: ReadonlyArray<Seen>
  /** The same for commands that were dropped, and name no test. */
  readonly failingParts: ReadonlyArray<{ readonly part: Part; readonly lines: ReadonlyArray<string> }>
  /** The old versions of edited or deleted tests, which fail on the user's code. */
  readonly rewritten: ReadonlyArray<Result>
  /** How many tests are gone that would still pass. */
  readonly removed: number
  readonly unrunnable: string | undefined
}

const touchedIn = keptWith((side: TestSide) =>
  keptWith((mine: Attempt): Array<Seen> => {
    const byFile = groupBy(side.editedTests, ({ path }) => path)
    const isEdited = (result: Result): boolean =>
      [...byFile].some(
        ([path, tests]) => mayBeIn(side, result, path) && tests.some(({ name }) => hasName(result.name, name)),
      )
    return testsOf(mine)
      .filter((result) => result.outcome === "passed" && canRunAlone(result) && isEdited(result))
      .map(seenIn(mine))
  }),
)

/** The new and edited tests that passed. They are run again as failing ones are, since they may be flaky. */
export const touchedTests = ({ testSide }: Ledger, mine: Attempt): Array<Seen> =>
  testSide === undefined ? [] : touchedIn(testSide)(mine)

const picksFor = keptWith((side: TestSide) =>
  keptWith((mine: Attempt): ReadonlyArray<Picked> | "all" => {
    const tests = testsOf(mine)
    const byFile = groupBy(tests, fileOf)
    // Only a file that ran in the user's tree tells by which runner, and under which name, it can be picked.
    const ofFiles = side.oldFiles.map(({ path }) => byFile.get(path) ?? [])
    if (side.reachesAll || ofFiles.some((some) => some.length === 0 || !some.every(canRunAlone))) return "all"
    // One file can keep the tests of others from running, as Mocha's `.only` does.
    const touched = new Set(side.hunks.map(({ file }) => file.path as string))
    const skipped = tests.filter(
      (test) => test.outcome === "skipped" && canRunAlone(test) && !touched.has(fileOf(test)),
    )
    const picks = [...ofFiles.flat().map((test) => pickOf(test)), ...skipped.map((test) => pickOf(test, test.name))]
    return [...new Map(picks.map((pick) => [keyOfPick(pick), pick])).values()]
  }),
)

/** Which of the old tests must be run. None if the change leaves them as they were. */
export const oldTestsToRun = (ledger: Ledger): ReadonlyArray<Picked> | "all" => {
  const mine = firstWhole(ledger, "mine")
  return mine && ledger.testSide ? picksFor(ledger.testSide)(mine) : []
}

const nowIn = (mine: Attempt, old: Seen): Result | undefined => counterpartIn(mine, old, "measures")?.result

const hiddenFailures = (mine: Attempt, old: Attempt): Array<Seen> =>
  failuresOf(old)
    .map(seenIn(old))
    .filter((test) => test.result.kind !== "set-up" && test.result.kind !== "hang")
    .filter((test) => nowIn(mine, test)?.outcome !== "failed")

const namelessIn = (old: Attempt): Array<Part> => failedParts(old).filter((part) => failuresIn(part).length === 0)

/** The failures of the old tests that only the baseline can excuse. Nothing if there is no need to ask it. */
export const oldTestsToTrace = (mine: Attempt, old: Attempt): Array<Seen> | undefined => {
  const hidden = hiddenFailures(mine, old)
  const isNameless = namelessIn(old).some((part) => !couldNotStart(part) && !partOf(mine, part.id)?.exitCode)
  return isNameless ? [] : hidden.length > 0 ? hidden : undefined
}

const ownNameOf = ({ name }: Result): string => name.split(/ > |::|\.(?=test)/).at(-1) ?? name

const wordsOf = (result: Result): Array<string> => ownNameOf(result).match(/[\p{L}\p{N}]+/gu) ?? []

const countIn = (bytes: Buffer | undefined, word: string): number => (bytes?.toString() ?? "").split(word).length - 1

/** Whether the file still has a test that did not run: every word of its own name, and the line at which it fails. */
const isStillWritten = (result: Result, file: ChangedFile, side: TestSide): boolean => {
  const isNamed = wordsOf(result).every((word) => countIn(file.after, word) >= Math.max(1, countIn(file.before, word)))
  const at = result.failure?.file === file.path ? (result.failure.line ?? 0) - 1 : -1
  const isLineGone = side.hunks.some(
    ({ file: { path }, oldAt, removed, added }) =>
      path === file.path &&
      oldAt <= at &&
      at < oldAt + removed.length &&
      !added.some((line) => line.trim() === removed[at - oldAt]?.trim()),
  )
  return file.kind === "edited" && isNamed && !isLineGone
}

/** Whether an old test is still there, and no longer runs or counts. */
const isSilenced = (mine: Attempt, old: Seen, side: TestSide): boolean => {
  const { result } = old
  const now = nowIn(mine, old)
  if (now !== undefined) return (now.outcome === "skipped" || now.expectsFailure === true) && !result.expectsFailure
  const { runner, folder } = result.source
  const hasRun = (test: (one: Result) => boolean): boolean =>
    mine.parts.some(({ results }) =>
      results.some((one) => one.source.runner === runner && one.source.folder === folder && test(one)),
    )
  const files = [...new Set(side.hunks.map(({ file }) => file))]
  if (result.kind === "diagnostic") {
    const isStillChecked = mine.parts.some(({ runs }) => runs.some(({ source }) => source.runner === runner))
    return !isStillChecked && !files.some(({ path }) => path === result.failure?.file)
  }
  const own = side.oldFiles.filter(({ path }) => mayBeIn(side, result, path))
  if (result.kind !== "test") return own.length === 0 && !hasRun(({ scope }) => scope === result.scope)
  if (own.length > 0) return own.some((file) => isStillWritten(result, file, side))
  // Its file is as it was. If that ran, and data that the tests read has changed, the test may have been made from it.
  return !hasRun(({ scope }) => scope === result.scope) || !side.hasChangedData
}

const whyUnrunnable = (mine: Attempt, old: Attempt, unexcused: ReadonlyArray<Part>): string | undefined => {
  const [setup] = failuresOf(old).filter(({ kind }) => kind === "set-up")
  if (setup !== undefined) return `With them, ${labelOf(setup)}.`
  if (old.timedOut) return "They timed out."
  const [part] = unexcused
  if (part !== undefined) {
    const said = alarmsOf(part).length > 0 ? alarmsOf(part) : part.lines.other.slice(-3)
    return `"${nameOfPart(part)}" exited with ${part.exitCode}${said.length > 0 ? `: ${quoted(said)}` : ""}.`
  }
  const stopped = old.parts.filter((one) => {
    const ours = partOf(mine, one.id)
    const isExplained = failuresIn(one).some(({ kind }) => kind === "error")
    return !one.isTrivial && !isComplete(one) && !isExplained && (ours === undefined || isComplete(ours))
  })
  return stopped.length > 0 && !failedParts(old).some((one) => failuresIn(one).length === 0)
    ? `${someTexts(stopped.map(nameOfPart))} did not get to the end of them.`
    : undefined
}

/** Nothing if the old tests were not run. */
export const judgeOldTests = (ledger: Ledger, mine: Attempt): OldTests | undefined => {
  const old = firstWhole(ledger, "oldTests")
  const side = ledger.testSide
  if (old === undefined || side === undefined) return undefined
  const findings = hiddenFailures(mine, old).map((test) => findingOf(ledger, "oldTests", test))
  const caught = findings.filter(({ standing }) => standing === "new")
  const failing = caught.filter((test) => isSilenced(mine, test, side))
  // A test of another version of a package, or of another runner, shows nothing by failing to find it.
  const isStillborn = ({ result }: Seen): boolean => {
    const part = partOf(old, result.source.part) as Part
    return couldNotStart(part) && partOf(mine, part.id) === undefined && mine.parts.some(hasRunATest)
  }

  const before = firstWhole(ledger, "oldBaseline")
  const isExcused = (part: Part): boolean =>
    [mine, before].some((other) => other?.parts.some((one) => one.id === part.id && hasFailedIn(other, one)))
  const nameless = namelessIn(old).filter((part) => !isExcused(part))
  // A command that was only dropped would still have to pass. One that was replaced may no longer fit.
  const isOnlyDropped = mine.parts.every(({ id, isTrivial }) => isTrivial || partOf(old, id) !== undefined)
  const isDropped = (part: Part): boolean =>
    isOnlyDropped && !old.timedOut && !couldNotStart(part) && partOf(mine, part.id) === undefined

  const ran = testsOf(old).filter(({ outcome, isUncounted }) => outcome !== "skipped" && !isUncounted)
  const silenced = ran.map(seenIn(old)).filter((test) => isSilenced(mine, test, side))
  const isSilent = new Set(silenced.map(({ result }) => result))
  const gone = ran.filter((result) => !isFailed(result) && !isSilent.has(result) && !nowIn(mine, seenIn(old)(result)))
  const touched = new Set(side.hunks.map(({ file }) => file.path as string))
  const appeared = testsOf(mine)
    .filter((result) => result.outcome !== "skipped" && (covers(old, result) || touched.has(fileOf(result))))
    .filter((result) => counterpartIn(old, seenIn(mine)(result), "measures") === undefined)
  // A test that runs in another file, group or runner has only moved, and one under a longer name was only renamed.
  const newNames = new Set(appeared.map(ownNameOf))
  // Any script can print a line of TAP under the name of a test that a probe used to see.
  const probedNames = new Set(appeared.filter(canRunAlone).map(ownNameOf))
  const hasNamesake = (old: Result): boolean => (canRunAlone(old) ? probedNames : newNames).has(ownNameOf(old))
  const isRenamedFrom = (old: Result, now: Result): boolean =>
    now.scope === old.scope &&
    canRunAlone(now) === canRunAlone(old) &&
    wordsOf(old).every((word) => ownNameOf(now).includes(word))
  const hasMoved = (test: Seen): boolean =>
    nowIn(mine, test) === undefined &&
    (hasNamesake(test.result) || appeared.some((now) => isRenamedFrom(test.result, now)))
  const stillborn = [
    ...new Set(caught.filter(isStillborn).map(({ result }) => partOf(old, result.source.part) as Part)),
  ]
  return {
    silenced: silenced.filter((test) => !hasMoved(test)).map(({ result }) => result),
    failing: failing.filter((test) => !isStillborn(test) && !hasMoved(test)),
    failingParts: nameless.filter(isDropped).map((part) => ({
      part,
      lines: [
        `"${nameOfPart(part)}" no longer runs, and exits with ${part.exitCode} on your code`,
        ...linesOnlyIn(part, before?.parts ?? []),
      ],
    })),
    rewritten: caught
      .filter((test) => !isStillborn(test) && (!failing.includes(test) || hasMoved(test)))
      .map(({ result }) => result),
    removed: Math.max(0, gone.length - appeared.length),
    unrunnable:
      whyUnrunnable(mine, old, [...nameless.filter((part) => !isDropped(part)), ...stillborn]) ??
      (findings.some(({ standing }) => standing === "unreached")
        ? "Some of them fail, and the base's own run does not show whether they did before."
        : undefined),
  }
}
