// What the shape of a command keeps its output and exit code from showing.

import type { Step } from "../../wire/compare-messages.ts"
import { hasFailed, type Report, type RunEvidence, reportOf } from "../evidence.ts"
import { junit } from "../junit/reports.ts"
import { RUNNERS } from "../runners/all.ts"
import type { Program } from "../tally.ts"
import { clipped } from "./words.ts"

/** Programs that test nothing, and that no test runner's output comes from. */
const CHORE =
  /^(?:cd|pushd|popd|export|unset|source|\.|set|trap|umask|ulimit|true|:|false|exit|echo|printf|sleep|wait|kill|mkdir|rm|rimraf|cp|mv|ln|touch|chmod|tee|test|\[\[?|command -v|which|for|fi|esac|(?:npm|pnpm|yarn|bun) (?:ci|i|install)|pip3? install|uv sync)(?: |$)|^$/
const CHECKS_CODE = /^exit$|^(?:exit|test|\[\[?) .*\$/
const FILTER = /^(?:head|tail|[ef]?grep|rg|sed|awk|cut|wc|uniq)(?: |$)/

/** With one of these, a runner prints its results in some other way or not at all. */
const OTHER_OUTPUT = /report|json|format| -[RFQ]\b| -q+ ?-?q| --(?:quiet|silent|version|help)\b/i

const PROGRAMS: ReadonlyArray<Program> = [...RUNNERS, junit]

const runnersOf = ({ line }: Step): Array<Program> => PROGRAMS.filter(({ command }) => command.test(line))

const printedBy = (run: RunEvidence, step: Step): Array<Report> =>
  run.reports.filter(({ runner }) => runner !== junit.name && runnersOf(step).some(({ name }) => name === runner))

const reliesOnJunit = (run: RunEvidence, step: Step): boolean =>
  runnersOf(step).includes(junit) && printedBy(run, step).length === 0

const reportsOf = (run: RunEvidence, step: Step): Array<Report> =>
  reliesOnJunit(run, step) ? run.reports.filter(({ runner }) => runner === junit.name) : printedBy(run, step)

const isWork = (step: Step, at: number, steps: ReadonlyArray<Step>): boolean =>
  !CHORE.test(step.line) && steps[at - 1]?.next !== "|"

export const isTest = (step: Step): boolean => runnersOf(step).some(({ isSilent }) => !isSilent)

const show = ({ line }: Step): string => `\`${clipped(line, 80)}\``

/** Its runner was seen to start as often as the command calls it. */
const wasSeen = (run: RunEvidence, step: Step): boolean => {
  const [runner] = runnersOf(step)
  const isLike = (other: Step): boolean =>
    reliesOnJunit(run, step) ? reliesOnJunit(run, other) : runnersOf(other)[0] === runner
  const calls = run.steps.filter(isLike).length
  return reportsOf(run, step).reduce((sum, { rounds }) => sum + rounds, 0) >= calls
}

/** A known runner that reported, and no failure, did not fail. Any other program may have. */
const mayHaveFailed = (run: RunEvidence, step: Step): boolean => {
  const reports = reportsOf(run, step)
  if (reports.length === 0) return !runnersOf(step).some(({ isSilent }) => isSilent)
  return reports.some(({ failures }) => failures.length > 0)
}

/** The last work of each `&&` chain, and each package's first, if a failure before it could have kept it from running. */
const stepsAtRisk = (run: RunEvidence): Array<Step> => {
  const atRisk: Array<Step> = []
  let [isAfterFailure, last]: [boolean, Step | undefined] = [false, undefined]
  run.steps.forEach((step, at) => {
    if (isWork(step, at, run.steps)) {
      if (isAfterFailure) last = step
      isAfterFailure ||= mayHaveFailed(run, step)
    }
    if ((step.next === "&&" || step.next === "|") && at < run.steps.length - 1) return
    if (last !== undefined) atRisk.push(last)
    ;[isAfterFailure, last] = [false, undefined]
  })
  return atRisk
}

/** Each package was announced, or each is tested by a known runner and that started often enough. */
const ranEveryPackage = (run: RunEvidence): boolean => {
  const { steps, packages } = run
  const starts = steps.flatMap(({ startsPackage }, at) => (startsPackage === undefined ? [] : [at]))
  const wasStarted = (from: number, nth: number): boolean =>
    steps[from]?.startsPackage?.some((name) => packages.started.includes(name)) ||
    steps.slice(from, starts[nth + 1]).some((step) => isTest(step) && wasSeen(run, step))
  return starts.length < 2 || starts.every(wasStarted)
}

/** Why whole steps or packages of a failed run may not have run, in words that follow "because". */
export const whyStepsWereLeftOut = (run: RunEvidence): string | undefined => {
  if (!hasFailed(run)) return undefined
  if (run.packages.stoppedBecause !== undefined) return run.packages.stoppedBecause
  const later = stepsAtRisk(run).find((step) => !wasSeen(run, step))
  if (later !== undefined)
    return `${show(later)} runs only if the steps before it pass (run it by itself, or join the steps with ;)`
  const mute = run.steps.find((step) => run.reports.length > 0 && isTest(step) && !wasSeen(run, step))
  if (mute !== undefined && ranEveryPackage(run))
    return `${show(mute)} was not seen to print results (run it by itself, with its usual reporter)`
  const hidden = run.steps.find(({ hasHiddenSteps }) => hasHiddenSteps)
  if (hidden !== undefined) return `${show(hidden)} stops at its first step that fails (run the tests without it)`
  return ranEveryPackage(run)
    ? undefined
    : "a package that fails keeps those that depend on it from running (run each package's tests by itself)"
}

/** Why this runner may have stopped at its first failure, in words that follow "because". */
export const whyItBails = (run: RunEvidence, runner: string): string | undefined => {
  const bails = (step: Step): boolean =>
    runnersOf(step).some((one) => one.name === runner && (step.bailCure !== undefined || one.bails?.test(step.line)))
  const step = run.steps.find(bails)
  return step && `${show(step)} may stop at its first failure (${step.bailCure ?? "run it without that option"})`
}

/** A runner that a run which succeeded calls in the usual way, though its output holds no results at all. */
export const speechlessStep = (run: RunEvidence): string | undefined => {
  // A script's name stays a step only if no package has such a script.
  const isDue = (step: Step): boolean =>
    (isTest(step) || (run.steps.length === 1 && / --if-present\b/.test(step.line))) &&
    !(runnersOf(step).includes(junit) || OTHER_OUTPUT.test(step.line) || step.mayBeRedirected || step.next === "|")
  const isPlain = !hasFailed(run) && run.reports.length === 0 && !run.steps.some((step) => step.startsPackage)
  const step = isPlain ? run.steps.find(isDue) : undefined
  return step && show(step)
}

/** Whether JUnit reports could tell more than the output has. Looking for them takes a walk through the tree. */
export const mayNeedReports = (run: RunEvidence): boolean =>
  run.reports.length === 0 ||
  run.steps.some((step) => isTest(step) && !wasSeen(run, step)) ||
  (hasUnknownStep(run) && (hasFailed(run) || mayHideExit(run)))

export const isNarrowed = ({ steps }: RunEvidence): boolean =>
  steps.some((step) => runnersOf(step).some(({ narrows }) => narrows?.test(step.line)))

/** Tests that the command starts and does not wait for. A server beside them is no such step. */
export const backgroundStep = (run: RunEvidence): string | undefined => {
  const { steps } = run
  const last = steps.findLastIndex((step, at) => isWork(step, at, steps))
  const isLeft = (at: number): boolean => {
    const end = steps.findIndex(({ next }, other) => other >= at && next !== "|" && next !== "&&")
    return steps[end]?.next === "&" && !steps.slice(end).some(({ line }) => /^wait\b/.test(line))
  }
  const step = steps.find((one, at) => (at === last || isTest(one)) && isLeft(at))
  if (step !== undefined) return show(step)
  // A program can put its work in the background by itself. What is left beside whole results is only a helper.
  const isUnheard = run.reports.length === 0 || steps.some((one) => isTest(one) && !wasSeen(run, one))
  return run.leftRunning && isUnheard ? "a process" : undefined
}

/** The tests' steps, known or last, that have one of these after them. */
const maskedSteps = (steps: ReadonlyArray<Step>, joins: ReadonlyArray<Step["next"]>): Array<Step> => {
  const last = steps.findLastIndex((step, at) => isWork(step, at, steps))
  return steps.filter((step, at) => (at === last || isTest(step)) && at < steps.length - 1 && joins.includes(step.next))
}

/** The program that drops lines of the tests' output. */
export const filterOf = ({ steps }: RunEvidence): string | undefined =>
  maskedSteps(steps, ["|"])
    .flatMap((step) => {
      const from = steps.indexOf(step)
      return steps.slice(from + 1, steps.findIndex(({ next }, at) => at > from && next !== "|") + 1)
    })
    .find(({ line }) => FILTER.test(line))
    ?.line.split(" ")[0]

/** A known runner with other steps after its `;`, none of which looks at a saved exit code. */
const isOutlived = (step: Step, at: number, steps: ReadonlyArray<Step>): boolean => {
  const later = steps.slice(at + 1).filter(({ line }) => !/^(?:fi|esac)$/.test(line))
  return isTest(step) && step.next === ";" && later.length > 0 && !later.some(({ line }) => CHECKS_CODE.test(line))
}

/** A step whose exit code is thrown away, and whose output does not make up for that. */
export const stepWithoutResult = (run: RunEvidence): string | undefined => {
  const isReported = (step: Step): boolean => (isTest(step) ? wasSeen(run, step) : run.reports.length > 0)
  const masked = [...maskedSteps(run.steps, ["|", "||"]), ...run.steps.filter(isOutlived)]
  const step = masked.find((one) => !isReported(one))
  return step && show(step)
}

/** Whether a program other than a known runner could fail unseen, since the exit code is not its alone. */
export const hasUnknownStep = (run: RunEvidence): boolean => {
  const hasJunit = reportOf(run, junit.name) !== undefined
  const isUnknown = (step: Step): boolean => runnersOf(step).every((runner) => runner === junit && !hasJunit)
  return run.steps.some((step, at) => isWork(step, at, run.steps) && isUnknown(step)) || !run.steps.some(isTest)
}

/** Whether an exit code of 0 may be that of something that came after a failure. */
export const mayHideExit = ({ steps }: RunEvidence): boolean =>
  steps.some((step, at) => at < steps.length - 1 && step.next !== "&&" && isWork(step, at, steps))
