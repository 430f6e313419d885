// What the shape of a line kept its parts from showing.
import type { PartEvent } from "../events.ts"
import type { Part, Plan } from "./plan.ts"
import { isChore, isRunner, isTestRunner, looksLikeTests } from "./programs.ts"
import { type Ended, shown, whyItStopped } from "./stops.ts"

export type Doubt = Pick<Extract<PartEvent, { type: "partDoubt" }>, "code" | "message">

const FILTER = /^(?:head|tail|[ef]?grep|rg|sed|awk|cut|wc|uniq)$/

/** With one of these, a runner tests nothing, or tells its results in some other way. */
const OTHER_PURPOSE =
  /^\S+ (?:list|-v)$| (?:-[chQN]|--(?:version|help|list\S*|count|collect-only|co|no-run|show-only|output-junit))(?:[ =]|$)|junit|xunit/

/** A line as it has run. */
export interface Course {
  readonly plan: Plan
  readonly exitCode: number
  /** It is meant to test something, and no results at all have come from it. */
  readonly isUnproven: boolean
  /** Whether any results are known of the part with this id, or from below it. */
  readonly hasResults: (id: string) => boolean
}

/** Tests by their name, or else the last thing that the line does, which is what it is for. */
const matters = (part: Part, { plan, isUnproven }: Course): boolean =>
  part.commands.some(looksLikeTests) || (isUnproven && part === plan.parts.findLast(({ words }) => !isChore(words)))

const isAwaited = (part: Part, { parts }: Plan): boolean =>
  parts.slice(parts.indexOf(part)).some(({ words }) => words[0] === "wait")

const inBackground = ({ part, name }: Ended, course: Course): string | undefined => {
  const { plan } = course
  const isLeft = part.shape === "background" ? !isAwaited(part, plan) : /\bsetsid +(?:-f|--fork)\b/.test(part.text)
  // A server beside the tests may have "test" in its name.
  const isWork =
    part.commands.some(isRunner) || !plan.parts.some((other) => other.from > part.from && looksLikeTests(other.words))
  return isLeft && isWork && matters(part, course)
    ? `${shown(name)} is started in the background, so its result is not awaited. Run it in the foreground.`
    : undefined
}

/** Whether the part's exit code may be that of something which came after its work. */
const losesExitCode = (part: Part, { line }: Plan): boolean => {
  if (part.shape === "background") return true
  if (/\bpipefail\b|PIPESTATUS/.test(line)) return false
  if (part.shape === "pipeline") return part.words !== part.commands.at(-1) && part.commands.at(-1)?.[0] !== "xargs"
  return (
    part.shape === "compound" &&
    part.commands.some(looksLikeTests) &&
    (/^(?:for|while|until) |\|/.test(part.text) || looksLikeTests(part.commands[0] ?? []))
  )
}

const hiddenExit = (ended: Ended, course: Course): string | undefined => {
  const { plan, exitCode, hasResults } = course
  const { part, name, id, runs, notes } = ended
  if (isChore(part.words) || !matters(part, course)) return undefined
  const filter =
    part.shape === "pipeline"
      ? part.commands.slice(part.commands.indexOf(part.words) + 1).find(([program = ""]) => FILTER.test(program))
      : undefined
  if (filter !== undefined && runs.some(({ pid, failures }) => pid === undefined && failures.length > 0))
    return `${shown(filter[0] ?? "")} may drop results from the output of ${shown(name)}. Run the tests without it.`
  if (hasResults(id)) return undefined
  const hasFailed = ended.exitCode !== 0 || notes.some(({ type }) => type === "failed")
  if (hasFailed && exitCode === 0 && !part.isNegated)
    return `${shown(name)} failed, and what follows it hides that. Let its exit code be the command's.`
  if (
    !hasFailed &&
    notes.length === 0 &&
    losesExitCode(part, plan) &&
    (part.shape !== "background" || isAwaited(part, plan))
  )
    return `The exit code of the work in ${shown(name)} is lost, and no results were seen. Run it plainly.`
  if (hasFailed && part.isRedirected && isTestRunner(part.words))
    return `${shown(name)} failed, and its output is sent away. Run it without the redirection.`
  return undefined
}

const noTests = ({ part, name, id, exitCode, notes }: Ended, { plan, hasResults }: Course): string | undefined => {
  if (exitCode !== 0 || hasResults(id) || notes.length > 0 || part.shape !== "simple") return undefined
  const command = part.words.join(" ")
  if (plan.parts.length === 1 && / --if-present\b/.test(command))
    return `${shown(name)} found no script to run. Check the script's name.`
  if (/^turbo .*--cache=/.test(command)) return `${shown(name)} may have replayed its results. Run it without --cache.`
  return isTestRunner(part.words) && !part.isRedirected && !OTHER_PURPOSE.test(command)
    ? `${shown(name)} succeeded, but no test was seen to run. Check its filters, and have it print TAP or write JUnit XML.`
    : undefined
}

const unparsed = ({ name }: Ended, { plan }: Course): string | undefined =>
  plan.isParsed
    ? undefined
    : `The steps of ${shown(name)} could not be told apart. Write it for a POSIX shell, or name each step in boxsync.json: "checks": {"NAME": "COMMAND"}.`

/** The first doubt of each kind about a part that has ended. */
export const doubtsAbout = (ended: Ended, course: Course): Array<Doubt> => {
  const messages: ReadonlyArray<readonly [Doubt["code"], string | undefined]> = [
    ["stopped-early", unparsed(ended, course) ?? whyItStopped(ended)],
    ["background", inBackground(ended, course)],
    ["hidden-exit", hiddenExit(ended, course)],
    ["no-tests", noTests(ended, course)],
  ]
  return messages.flatMap(([code, message]) => (message === undefined ? [] : [{ code, message }]))
}
