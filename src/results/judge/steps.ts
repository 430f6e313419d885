// What the shape of a command keeps its output and exit code from showing.

import type { Step } from "../../wire/compare-messages.ts"
import { hasFailed, type Report, type RunEvidence } from "../evidence.ts"
import { RUNNERS } from "../runners/all.ts"
import type { Runner } from "../tally.ts"
import { clipped } from "./words.ts"

/** Programs that test nothing, and that no test runner's output comes from. */
const CHORE =
  /^(?:cd|pushd|popd|export|unset|source|\.|set|trap|umask|ulimit|true|:|false|exit|echo|printf|sleep|wait|kill|mkdir|rm|rimraf|cp|mv|ln|touch|chmod|tee|test|\[\[?|command -v|which|for|fi|esac|(?:npm|pnpm|yarn|bun) (?:ci|i|install)|pip3? install|uv sync)(?: |$)|^$/
const FILTER = /^(?:head|tail|[ef]?grep|rg|sed|awk|cut|wc|uniq)(?: |$)/

const runnersOf = ({ line }: Step): Array<Runner> => RUNNERS.filter(({ command }) => command.test(line))

const reportsOf = (run: RunEvidence, step: Step): Array<Report> =>
  run.reports.filter((report) => runnersOf(step).some(({ name }) => name === report.runner))

const isWork = (step: Step, at: number, steps: ReadonlyArray<Step>): boolean =>
  !CHORE.test(step.line) && steps[at - 1]?.next !== "|"

const isTest = (step: Step): boolean => runnersOf(step).some(({ isSilent }) => !isSilent)

const show = ({ line }: Step): string => `\`${clipped(line, 80)}\``

/** Its runner was seen to start as often as the command calls it. */
const wasSeen = (run: RunEvidence, step: Step): boolean => {
  const [runner] = runnersOf(step)
  const calls = run.steps.filter((other) => runnersOf(other)[0] === runner).length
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

/** The step that tells this runner to stop at its first failure. */
export const bailingStep = (run: RunEvidence, runner: string): string | undefined => {
  const bails = (step: Step): boolean =>
    runnersOf(step).some((one) => one.name === runner && one.bails?.test(step.line))
  const step = run.steps.find(bails)
  return step && show(step)
}

export const isNarrowed = ({ steps }: RunEvidence): boolean =>
  steps.some((step) => runnersOf(step).some(({ narrows }) => narrows?.test(step.line)))

/** Tests that the command starts and does not wait for. A server beside them is no such step. */
export const backgroundStep = ({ steps }: RunEvidence): string | undefined => {
  const last = steps.findLastIndex((step, at) => isWork(step, at, steps))
  const isLeft = (at: number): boolean => {
    const end = steps.findIndex(({ next }, other) => other >= at && next !== "|" && next !== "&&")
    return steps[end]?.next === "&" && !steps.slice(end).some(({ line }) => /^wait\b/.test(line))
  }
  const step = steps.find((one, at) => (at === last || isTest(one)) && isLeft(at))
  return step && show(step)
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

/** A step whose exit code is thrown away, and whose output does not make up for that. */
export const stepWithoutResult = (run: RunEvidence): string | undefined => {
  const isReported = (step: Step): boolean => (isTest(step) ? wasSeen(run, step) : run.reports.length > 0)
  const step = maskedSteps(run.steps, ["|", "||"]).find((one) => !isReported(one))
  return step && show(step)
}

/** Whether a program other than a known runner could fail unseen, since the exit code is not its alone. */
export const hasUnknownStep = (run: RunEvidence): boolean =>
  run.steps.some((step, at) => isWork(step, at, run.steps) && runnersOf(step).length === 0) || !run.steps.some(isTest)

/** Whether an exit code of 0 may be that of something that came after a failure. */
export const mayHideExit = ({ steps }: RunEvidence): boolean =>
  steps.some((step, at) => at < steps.length - 1 && step.next !== "&&" && isWork(step, at, steps))
