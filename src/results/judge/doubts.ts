// Each reason not to believe a comparison, with its cure.

import { child, type RelPath, shown } from "../../domain/path.ts"
import { plural } from "../../domain/text.ts"
import type { BaselineAhead, Doubt } from "../../domain/verdict.ts"
import type { Terms } from "../../domain/voice.ts"
import type { FileChanges, SharedInstall } from "../../wire/compare-messages.ts"
import { failuresOf, hasFailed, type RunEvidence } from "../evidence.ts"
import { normalise } from "../normalise.ts"
import { alarmsOnlyIn, type FailureLists, type Side, type SortedFailures, withoutBookkeeping } from "./sort.ts"
import {
  backgroundStep,
  filterOf,
  hasUnknownStep,
  isNarrowed,
  mayHideExit,
  speechlessStep,
  stepWithoutResult,
} from "./steps.ts"
import { contrast, quoted, someFailures, someTexts } from "./words.ts"

/** What is known of the two trees. */
export interface TreeEvidence {
  /** The box's id, and the trees' places on it, for the calls that cures give. */
  readonly box: string
  readonly dest: RelPath
  readonly baseline: RelPath
  /** None if the box could not tell. */
  readonly changes: FileChanges | undefined
  /** Whoever has made each tree's install from its own files vouches for that by leaving its folder out. */
  readonly sharedInstalls: ReadonlyArray<SharedInstall>
  readonly ahead: BaselineAhead | undefined
}

/** A doubt with its weight. Every doubt rules out `no-new-failures`. */
export interface WeighedDoubt extends Doubt {
  /** One about the user's own run rules out `passed`, and one about the baseline's has that run's output shown. */
  readonly about: "mine" | "baseline" | "both"
  /** It could account for any new failure, which rules out `broken`. */
  readonly explainsFailures?: boolean
}

/** A package or a program that is not installed. A relative import is the project's own. */
const NOT_INSTALLED =
  /Cannot find (?:module|package) '[^./]|No module named|: (?:command )?not found$|could not determine executable|no required module provides|no matching package named/

/** The command needs something that only the user's tree has, or that neither has. */
const NOT_THERE =
  /Missing script|Could not read package\.json|No rule to make target|can't open file|cannot open \S+: No such file/

/** A runner can fail for these though none of its tests does. */
const FAILS_BESIDE_TESTS = /coverage.*(?:threshold|not met|not reached)|threshold.*coverage|segmentation fault/i

const notInstalled = (lines: ReadonlyArray<string>): Array<string> => lines.filter((line) => NOT_INSTALLED.test(line))

const among = (...doubts: ReadonlyArray<WeighedDoubt | false | undefined>): Array<WeighedDoubt> =>
  doubts.filter((doubt) => doubt !== false && doubt !== undefined)

const ranTests = ({ reports }: RunEvidence): boolean =>
  reports.some(
    ({ counts, failures }) => counts === undefined || counts.passed > 0 || failures.some(({ kind }) => kind === "test"),
  )

/** The runner that was seen to pass no test, or that only the other run has results from. */
const idleRunner = (run: RunEvidence, other: RunEvidence | undefined): string | undefined =>
  (
    run.reports.find(({ counts, silentFiles }) => counts?.passed === (isNarrowed(run) ? silentFiles.length : 0)) ??
    other?.reports.find(({ counts }) => !hasFailed(run) && run.reports.length === 0 && counts !== undefined)
  )?.runner ?? speechlessStep(run)

/** Doubts that one run raises, whichever tree's it is. */
export const doubtsAboutRun = (
  about: "mine" | "baseline",
  { run, reach }: Side,
  other?: RunEvidence,
): Array<WeighedDoubt> => {
  const [Whose, isMine] = about === "mine" ? ["Your run", true] : ["The baseline's run", false]
  const background = backgroundStep(run)
  const unreported = stepWithoutResult(run)
  const filter = filterOf(run)
  const idle = background === undefined ? idleRunner(run, isMine ? other : undefined) : undefined
  const { shortfalls } = reach
  const alarms =
    isMine && !hasFailed(run) && mayHideExit(run) && hasUnknownStep(run)
      ? withoutBookkeeping(alarmsOnlyIn(run, other))
      : []
  const hidden =
    filter !== undefined && (hasFailed(run) || unreported !== undefined)
      ? `pipes its output into ${filter}, so failures and the exit code may be lost. Run it without that: long output is shortened anyway.`
      : unreported !== undefined
        ? `throws away the exit code of ${unreported}. Run that by itself.`
        : alarms.length > 0 &&
          `printed ${quoted(alarms)}, and its exit code of 0 may be that of a later step. Join the steps with &&.`
  return among(
    run.treeChanged && {
      code: "tree-changed",
      about,
      explainsFailures: true,
      message: `A sync changed ${isMine ? "your tree" : "the baseline"} while the command ran there. Run it again, in a dest that nothing else syncs to.`,
    },
    run.foreignCode !== undefined && {
      code: "foreign-code",
      about,
      explainsFailures: isMine,
      message: `${Whose} may have used ${isMine ? "another copy of the project" : "your code"}: ${run.foreignCode}`,
    },
    background !== undefined && {
      code: "background",
      about,
      explainsFailures: true,
      message: `${Whose} left ${background} in the background, so its result is unknown. Run it without the &, or end with wait, and stop any server that it starts.`,
    },
    hidden !== false && {
      code: "hidden-exit",
      about,
      explainsFailures: !isMine && !hasFailed(run),
      message: `${Whose} ${hidden}`,
    },
    idle !== undefined && {
      code: "no-tests",
      about,
      message: `In ${Whose.toLowerCase()}, ${idle} passed no test. Check the command's filters (one such as --changed needs git on the box), and that the tests can run there.`,
    },
    shortfalls.length > 0 && {
      code: "stopped-early",
      about,
      message: `${Whose} may not have reached every test, because ${someTexts(shortfalls, 400)}. ${isMine ? "A new failure could be hidden" : "A failure of yours could be old"} there: mend that, or run the other tests by themselves.`,
    },
  )
}

/** A baseline that cannot run its tests fails some that no change has fixed, and some that a change may have broken. */
export const unfitBaseline = (mine: RunEvidence, baseline: RunEvidence): WeighedDoubt | undefined => {
  if (!hasFailed(baseline) || baseline.timedOut) return undefined
  const said = baseline.lines.alarming.map(([line]) => line)
  const couldNotStart =
    !ranTests(baseline) &&
    ([126, 127].includes(baseline.exitCode) ||
      (ranTests(mine) && failuresOf(baseline).length === 0) ||
      [...said, ...baseline.lines.other].some((line) => NOT_THERE.test(line) || NOT_INSTALLED.test(line)))
  const missing = notInstalled(couldNotStart ? said : alarmsOnlyIn(baseline, mine))
  const signs = [missing, said, baseline.lines.other.slice(-3)].find(({ length }) => length > 0)
  const what = couldNotStart
    ? `The comparison shows nothing: the baseline's run could not start its tests (exit code ${baseline.exitCode}${signs ? `: ${quoted(signs)}` : ""}).`
    : `The baseline seems to lack dependencies (${quoted(missing)}), so it shows nothing about the tests that need them.`
  const cure = missing.length > 0 ? "Install the dependencies in the baseline" : "Make the command work in the baseline"
  if (!couldNotStart && missing.length === 0) return undefined
  return {
    code: "baseline-unfit",
    about: "baseline",
    explainsFailures: couldNotStart,
    message: `${what} ${cure}, then run it again.`,
  }
}

const installDoubt = (trees: TreeEvidence, install: SharedInstall, mine: RunEvidence, terms: Terms): WeighedDoubt => {
  const { dir, manifests, installer, isMineStale } = install
  const cwd = shown(child(isMineStale ? trees.dest : trees.baseline, dir))
  const cure =
    installer === undefined
      ? "Give each tree an install of its own, inside it, and have the command use that."
      : `Install there, then run it again: ${terms.call("exec", { id: trees.box, cwd, cmd: installer })}`
  const fault = isMineStale
    ? "your tree's install does not match yours"
    : "nothing shows that the baseline has an install of its own"
  return {
    code: "shared-install",
    about: isMineStale ? "mine" : "both",
    explainsFailures: isMineStale || notInstalled(alarmsOnlyIn(mine, undefined)).length > 0,
    message: `The trees differ in ${someTexts(manifests)}, but ${fault}. ${cure}`,
  }
}

export const doubtsAboutTrees = (trees: TreeEvidence, mine: RunEvidence, terms: Terms): Array<WeighedDoubt> => {
  const { changes, ahead } = trees
  const installs = trees.sharedInstalls.toSorted((a, b) => Number(b.isMineStale) - Number(a.isMineStale))
  return among(
    ...installs.slice(0, 3).map((install) => installDoubt(trees, install, mine, terms)),
    ahead !== undefined && {
      code: "baseline-ahead",
      about: "both",
      explainsFailures: true,
      message: `The baseline ${ahead.revision} holds ${plural(ahead.commits, "commit")} that ${ahead.head} lacks, so the trees differ by more than your change. Compare with where you branched off: ${terms.set({ baseline: `${ahead.revision}...${ahead.head}` })}`,
    },
    changes === undefined && {
      code: "unknown-trees",
      about: "both",
      message: "The box has no record of the files that the two trees were sent. Sync with the baseline again.",
    },
    changes?.paths.length === 0 && {
      code: "same-files",
      about: "both",
      explainsFailures: true,
      message: `Both trees hold the same files, so there is no change to judge. Sync your edits, or if they are committed, name an earlier revision, as in ${terms.set({ baseline: "origin/main...HEAD" })}.`,
    },
  )
}

/** What the user's run failed for, beside the tests that the baseline failed too. */
const unexplained = (mine: RunEvidence, baseline: RunEvidence, lists: FailureLists): string | undefined => {
  if (lists.onlyMine.length > 0) return `${quoted(lists.onlyMine)}, which no test accounts for. Read both runs' output.`
  const named = new Set(failuresOf(mine).map((failure) => failure.package))
  const silent = named.has("") ? [] : mine.packages.failed.filter((name) => !named.has(name))
  if (silent.length > 0) return `a failure in ${someTexts(silent)}, which names no test. Run that package by itself.`
  // A test's name may differ from run to run.
  const titles = failuresOf(mine)
    .map(({ title }) => normalise(title.split(" > ").at(-1) ?? ""))
    .filter((title) => /\d/.test(title))
  const alarms = withoutBookkeeping(alarmsOnlyIn(mine, baseline))
    .filter((line) => !titles.some((title) => line.endsWith(title)))
    .filter((line) => hasUnknownStep(mine) || FAILS_BESIDE_TESTS.test(line))
  if (alarms.length > 0)
    return `no new failing test, but only it printed ${quoted(alarms)}. Check that this is harmless, or run the test runner by itself.`
  const isBlind = hasUnknownStep(mine) && mine.lines.isCut.alarming
  return isBlind
    ? "too many lines that look like failures to compare them all. Run the test runner by itself."
    : undefined
}

/** Doubts about the failures of a run that failed, where the baseline's failed too. */
export const doubtsAboutFailures = (
  mine: RunEvidence,
  baseline: RunEvidence,
  sorted: SortedFailures,
  lists: FailureLists,
): Array<WeighedDoubt> => {
  if (!hasFailed(mine) || !hasFailed(baseline)) return []
  const unloaded = [...sorted.same, ...sorted.different].map(([one]) => one).filter(({ kind }) => kind === "whole")
  const different = sorted.different.filter(([{ kind }]) => kind !== "whole")
  const [first] = different
  const isNamed = failuresOf(mine).length > 0
  const isAllOld = isNamed && !mine.timedOut && sorted.same.length === failuresOf(mine).length
  const rest = isAllOld ? unexplained(mine, baseline, lists) : undefined
  return among(
    unloaded.length > 0 && {
      code: "load-failure",
      about: "baseline",
      message: `In both trees, ${someFailures(unloaded)}, so its tests show nothing. Mend that, or leave it out of the command.`,
    },
    first !== undefined && {
      code: "different-failure",
      about: "baseline",
      message: `${plural(different.length, "test")} of alreadyFailing failed in another way than in the baseline, so your change may have a part in it: ${someFailures(different.map(([one]) => one))}. ${contrast(first[0].reason, first[1].reason)} Decide whether that is intended.`,
    },
    sorted.unsure.length > 0 && {
      code: "ambiguous-name",
      about: "baseline",
      message: `The baseline has a failure with a like name, which may be the same test or another: ${someFailures(sorted.unsure.map(([one]) => one))}. Run that package or file by itself, or give the tests fixed names of their own.`,
    },
    !isNamed &&
      failuresOf(baseline).length === 0 && {
        code: "matched-by-lines",
        about: "baseline",
        message:
          "Both runs failed and no test runner's failures were recognised, so the lists hold lines of output, and the same line can have another cause in each tree. Read both outputs, or have the tests print TAP.",
      },
    rest !== undefined && { code: "unexplained-failure", about: "baseline", message: `Your run has ${rest}` },
  )
}
