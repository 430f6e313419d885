// Each reason not to believe a run or a pair of trees, with its cure.

import { child, type RelPath, shown } from "../domain/path.ts"
import { distinct, plural } from "../domain/text.ts"
import type { Doubt } from "../domain/verdict.ts"
import type { Terms } from "../domain/voice.ts"
import { isTestFile } from "../ecosystems/all.ts"
import type { SharedInstall } from "../wire/compare-messages.ts"
import { type Attempt, failuresIn, nameOfPart, type Part, runnerOf, runsTests, testsOf } from "./attempt.ts"
import type { Finding, Ledger, TreeFacts, WeighedDoubt } from "./ledger.ts"
import { alarmsOf, couldNotStart, hasRunATest, notInstalledIn } from "./lines.ts"
import { counterpartIn } from "./pairing.ts"
import { quoted, someResults, someTexts } from "./words.ts"

type Side = "mine" | "baseline"

const WHOSE = { mine: "Your run", baseline: "The baseline's run" }

export const among = (...doubts: ReadonlyArray<WeighedDoubt | false | undefined>): Array<WeighedDoubt> =>
  doubts.filter((doubt) => doubt !== false && doubt !== undefined)

/** One that the shell or a probe raised. */
const weighed = (about: Side, { code, message }: Doubt, hasFailed: boolean): WeighedDoubt => ({
  code,
  about,
  message: about === "mine" ? message : `In the baseline: ${message}`,
  explainsFailures:
    code === "background" ||
    (code === "foreign-code" && about === "mine") ||
    (code === "hidden-exit" && about === "baseline" && !hasFailed),
})

const stoppedEarly = (about: Side, whys: ReadonlyArray<string>): WeighedDoubt | false =>
  whys.length > 0 && {
    code: "stopped-early",
    about,
    message: `${WHOSE[about]} may not have reached every test, because ${someTexts(distinct(whys), 400)}. ${about === "mine" ? "A new failure could be hidden" : "A failure of yours could be old"} there: mend that, or run the other tests by themselves.`,
  }

/** The `checks` that would run each of these parts, whatever the others do. */
const checksFor = (parts: ReadonlyArray<Part>): string => {
  const own = parts.filter((part) => !part.isTrivial && part.package === "").slice(0, 6)
  return JSON.stringify(Object.fromEntries(own.map(({ command }, at) => [`part${at + 1}`, command])))
}

const notStarted = (about: Side, { parts, timedOut }: Attempt): WeighedDoubt | false => {
  const names = parts.filter(({ exitCode, isTrivial }) => exitCode === undefined && !isTrivial).map(nameOfPart)
  const cure = timedOut
    ? "Give it more time."
    : `To have each part run whatever the others do, name them in boxsync.json: "checks": ${checksFor(parts)}`
  const message = `${WHOSE[about]} never started ${quoted(names)}, since it stopped before that. ${cure}`
  return names.length > 0 && { code: "stopped-early", about, message }
}

/** Those that a run raises as a whole. */
export const doubtsAboutRun = (about: Side, attempt: Attempt): Array<WeighedDoubt> => {
  const isInTest = attempt.parts.some(({ runs }) => runs.some(({ gaps }) => gaps.length > 0))
  return among(
    attempt.treeChanged && {
      code: "tree-changed",
      about,
      explainsFailures: true,
      message: `A sync changed ${about === "mine" ? "your tree" : "the baseline"} while the command ran there. Run it again, in a dest that nothing else syncs to.`,
    },
    ...attempt.doubts.map((doubt) => weighed(about, doubt, attempt.exitCode !== 0)),
    attempt.timedOut && !isInTest && stoppedEarly(about, ["it timed out (give it more time)"]),
  )
}

/** Those that one part of a run raises. */
export const doubtsAboutPart = (about: Side, attempt: Attempt, part: Part): Array<WeighedDoubt> => {
  const hangs = failuresIn(part).filter(({ kind }) => kind === "hang")
  return among(
    ...part.doubts.map((doubt) => weighed(about, doubt, attempt.exitCode !== 0)),
    part.exitCode === undefined && !part.isTrivial && notStarted(about, attempt),
    stoppedEarly(
      about,
      part.runs.flatMap(({ gaps }) => gaps.map(({ why }) => why)),
    ),
    hangs.length > 0 && {
      code: "never-exits",
      about,
      message: `In ${WHOSE[about].toLowerCase()}, ${someTexts(hangs.map(({ source }) => source.runner))} finished its tests and did not exit, so it was ended. Close the server, timer or connection that a test leaves open.`,
    },
  )
}

/** Tests of the baseline that a failing part did not report, though the change touches no test. */
export const lostTests = (
  mine: Attempt,
  part: Part,
  baseline: Attempt,
  trees: TreeFacts | undefined,
): WeighedDoubt | false => {
  const runners = part.runs.filter(({ source }) => runnerOf(source)?.isPiecemeal).map(({ source }) => source.runner)
  if (!part.exitCode || runners.length === 0 || trees?.changed?.some((path) => isTestFile(path as RelPath)))
    return false
  const lost = testsOf(baseline).filter(
    (result) =>
      runners.includes(result.source.runner) && !counterpartIn(mine, { attempt: baseline, result }, "anything"),
  )
  const why = `${plural(lost.length, "test")} of the baseline did not run (${someResults(lost)}), though your change touches no test file`
  return stoppedEarly("mine", lost.length > 0 ? [why] : [])
}

/** A runner that passed no test anywhere in the run. Where it has a new failure, that is news enough. */
export const idleRunners = (
  attempt: Attempt,
  findings: ReadonlyArray<Finding>,
  spared: Ledger["spared"] = [],
): Array<WeighedDoubt> => {
  const runs = attempt.parts.flatMap((part) => part.runs).filter(runsTests)
  const active = new Set([
    ...spared.map(({ runner }) => runner),
    ...attempt.parts.flatMap(({ results }) =>
      results.filter(({ outcome }) => outcome === "passed").map(({ source }) => source.runner),
    ),
    ...findings.filter(({ standing }) => standing !== "old").map(({ result }) => result.source.runner),
    ...findings.filter(({ result }) => result.kind !== "test").map(({ result }) => result.source.runner),
  ])
  return runs
    .filter(({ source, gaps }) => !active.has(source.runner) && gaps.length === 0)
    .map(({ source }) => ({ ...noTests(source.runner), part: source.part }))
}

export const noTests = (runner: string): WeighedDoubt => ({
  code: "no-tests",
  about: "mine",
  message: `In your run, ${runner} passed no test. Check the command's filters (one such as --changed needs git on the box), and that the tests can run there.`,
})

/** A baseline that cannot run its tests fails some that no change has fixed, and some that a change may have broken. */
export const unfitBaseline = (theirs: Part, ours: ReadonlyArray<Part>): WeighedDoubt | undefined => {
  const failures = failuresIn(theirs)
  if ((theirs.exitCode ?? 0) === 0 && failures.length === 0) return undefined
  const [setup] = failures.filter(({ kind }) => kind === "set-up")
  const isStillborn =
    setup !== undefined ||
    couldNotStart(theirs) ||
    (failures.length === 0 && !hasRunATest(theirs) && ours.some(hasRunATest))
  const missing = notInstalledIn(theirs, isStillborn ? [] : ours)
  if (!isStillborn && missing.length === 0) return undefined
  const said = [missing, setup?.failure?.message.split("\n") ?? [], alarmsOf(theirs), theirs.lines.other.slice(-3)]
  const signs = said.find(({ length }) => length > 0)
  const how = `exit code ${theirs.exitCode}${signs ? `: ${quoted(signs)}` : ""}`
  const what = isStillborn
    ? `The comparison shows nothing: ${setup ? `in the baseline, ${setup.scope} failed` : "the baseline's run could not start its tests"} (${how}).`
    : `The baseline seems to lack dependencies (${quoted(missing)}), so it shows nothing about the tests that need them.`
  const cure = missing.length > 0 ? "Install the dependencies in the baseline" : "Make the command work in the baseline"
  return {
    code: "baseline-unfit",
    about: "baseline",
    explainsFailures: isStillborn,
    message: `${what} ${cure}, then run it again.`,
  }
}

const installDoubt = (trees: TreeFacts, install: SharedInstall, mine: Attempt, terms: Terms): WeighedDoubt => {
  const { dir, manifests, installer, isMineStale } = install
  const cwd = shown(child(isMineStale ? trees.dest : trees.baseline, dir))
  const cure = trees.isClean
    ? 'Have set-up install in each tree: leave it on, or add the step to "setup" in boxsync.json.'
    : installer === undefined
      ? "Give each tree an install of its own, inside it, and have the command use that."
      : `Install there, then run it again: ${terms.call("exec", { id: trees.box, cwd, cmd: installer })}`
  const fault = isMineStale
    ? "your tree's install does not match yours"
    : "nothing shows that the baseline has an install of its own"
  return {
    code: "shared-install",
    about: isMineStale ? "mine" : "both",
    explainsFailures: isMineStale || mine.parts.some((part) => notInstalledIn(part).length > 0),
    message: `The trees differ in ${someTexts(manifests)}, but ${fault}. ${cure}`,
  }
}

export const doubtsAboutTrees = (trees: TreeFacts, mine: Attempt, terms: Terms): Array<WeighedDoubt> => {
  const { changed, ahead } = trees
  const against = (tip: string, head = "HEAD"): string =>
    terms.set(trees.isClean ? { base: tip } : { baseline: `${tip}...${head}` })
  const installs = trees.sharedInstalls.toSorted((a, b) => Number(b.isMineStale) - Number(a.isMineStale))
  return among(
    ...installs.slice(0, 3).map((install) => installDoubt(trees, install, mine, terms)),
    ahead !== undefined && {
      code: "baseline-ahead",
      about: "both",
      explainsFailures: true,
      message: `The baseline ${ahead.revision} holds ${plural(ahead.commits, "commit")} that ${ahead.head} lacks, so the trees differ by more than your change. Compare with where you branched off: ${against(ahead.revision, ahead.head)}`,
    },
    trees.focused !== undefined &&
      testsOf(mine).some(({ outcome }) => outcome === "skipped") &&
      stoppedEarly("mine", [`your change adds a \`.only\` to ${trees.focused}, which leaves out other tests`]),
    changed === undefined && {
      code: "unknown-trees",
      about: "both",
      message: "The box has no record of the files that the two trees were sent. Sync with the baseline again.",
    },
    changed?.length === 0 && {
      code: "same-files",
      about: "both",
      explainsFailures: true,
      message: `Both trees hold the same files, so there is no change to judge. ${trees.isClean ? "If yours is" : "Sync your edits, or if they are"} committed, name an earlier revision, as in ${against(trees.isClean ? "HEAD~1" : "origin/main")}.`,
    },
  )
}
