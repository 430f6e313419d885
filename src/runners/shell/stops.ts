// Whether a part's failure may have kept something from running that no shell could list.

import { posix } from "node:path"
import { smallText } from "../../fs/disk.ts"
import type { Note } from "./family.ts"
import type { HeardRun } from "./heard.ts"
import { globPattern, hasOwnShell, membersAround, packageAround, scriptOf, scriptsAfter } from "./packages.ts"
import { isMissedIfLeftOut, type Part, planOf, printsTap } from "./plan.ts"
import type { Words } from "./programs.ts"
import { isChore, isRunner, listsScripts, runsScripts, runsSteps } from "./programs.ts"

/** All that was seen of a part that has ended. */
export interface Ended {
  readonly part: Part
  readonly id: string
  readonly name: string
  /** Absolute. */
  readonly folder: string
  /** What the real shell saw, which is 0 if a failure was handed up instead. */
  readonly seenCode: number
  readonly exitCode: number
  readonly isByTests: boolean
  /** Its own runs, and those with the runs of the scripts that it started. */
  readonly runs: ReadonlyArray<HeardRun>
  readonly runsWithin: ReadonlyArray<HeardRun>
  readonly notes: ReadonlyArray<Note>
  /** The end of its error output, as it was written. */
  readonly lastWords: string
  readonly shellPid: number | undefined
}

const MOST_SHOWN = 80

export const shown = (text: string): string => {
  const tight = text.replace(/\s+/g, " ")
  return `\`${tight.length > MOST_SHOWN ? `${tight.slice(0, MOST_SHOWN)}…` : tight}\``
}

/** The setting that runs each of these commands by itself. */
const checksFor = (commands: ReadonlyArray<string>): string => {
  const names = commands.map((text) => /[\w:.-]+(?= *$)/.exec(text.replace(/ -.*/s, ""))?.[0] ?? "check")
  const entries = commands.map((text, at) => {
    const name = names.indexOf(names[at] ?? "") === at ? names[at] : `${names[at]}-${at + 1}`
    return `${JSON.stringify(name)}: ${JSON.stringify(text)}`
  })
  return `"checks": {${entries.join(", ")}}`
}

const SOME_CHECKS = '"checks": {"first": "COMMAND", "second": "COMMAND"}'

/** Tools that start a script in each member of a workspace, and how they are kept from stopping at a failure. */
const WORKSPACE_TOOLS: ReadonlyArray<{ command: RegExp; goesOn?: RegExp; cure: string }> = [
  {
    command: /^pn(?:pm)? (?:.* )?(?:-r|--recursive|recursive|-F|--filter\S*)(?: |$)/,
    // Even with --no-bail, pnpm 12 leaves out the members that depend on one which failed.
    cure: `Pass --no-bail to pnpm or, where members depend on each other, name each in boxsync.json, as in "checks": {"NAME": "pnpm --filter NAME test"}.`,
  },
  { command: /^turbo /, goesOn: / --continue(?:=always)?(?: |$)/, cure: "Pass --continue=always to Turborepo." },
  { command: /^lerna /, goesOn: / --no-bail\b/, cure: "Pass --no-bail to Lerna." },
  {
    command: /^yarn workspaces /,
    cure: `Name each member's tests in boxsync.json, as in "checks": {"NAME": "yarn workspace NAME test"}.`,
  },
  { command: /^nx /, cure: `Name each project's tests in boxsync.json, as in "checks": {"NAME": "nx test NAME"}.` },
]

const begunOf = ({ notes }: Ended): Array<Extract<Note, { type: "began" }>> =>
  notes.filter((note) => note.type === "began")

const ranEveryMember = (ended: Ended): boolean => {
  const begun = begunOf(ended)
  const all = membersAround(ended.folder)
  const filters = [...ended.part.words.join(" ").matchAll(/ (?:-F|--filter)[ =](\S+)/g)].map(([, name]) => name)
  const picked = all?.filter(({ name }) => filters.includes(name))
  const members = filters.length > 0 && picked?.length === filters.length ? picked : all
  const scripts = [...begun.flatMap(({ script }) => script ?? []), ...ended.part.words]
  const hasBegun = (folder: string, script: string): boolean =>
    begun.some((one) => one.folder === folder && one.script === script)
  return (
    begun.length > 0 &&
    members?.every((one) => scripts.every((name) => !scriptOf(one, name) || hasBegun(one.folder, name))) === true
  )
}

const ranEveryListed = (ended: Ended): boolean => {
  const patterns = ended.part.words
    .slice(1)
    .filter((word) => !word.startsWith("-"))
    .map((word) => globPattern(word.split(" ")[0] ?? "", "[^:]*"))
  const listed = Object.keys(packageAround(ended.folder)?.scripts ?? {}).filter((name) =>
    patterns.some((one) => one.test(name)),
  )
  return listed.every((name) => begunOf(ended).some(({ script }) => script === name))
}

/** The commands of a line that something else ran, unless they are just one runner with nothing after it. */
const chainIn = (line: string, { runs }: Ended): Array<string> | undefined => {
  const parts = planOf(line).parts.filter((part) => isMissedIfLeftOut(part))
  const first = parts.findIndex(({ words }) => !isChore(words))
  const work = parts.slice(Math.max(0, first))
  const [only] = work
  // What prints its own results, and is not known to run steps, is the runner.
  const printsResults = (words: Words): boolean =>
    runs.every(({ pid }) => pid === undefined) && !runsSteps(words) && !/\.sh$/.test(words[0] ?? "")
  const isAlone =
    work.length === 1 &&
    only?.shape === "simple" &&
    (isRunner(only.words) || printsResults(only.words) || /^(?:npm|pnpm) (?:run \S+|test)$/.test(only.words.join(" ")))
  return isAlone ? undefined : work.map(({ text }) => text)
}

/** GNU make names the line that failed. Nothing is left out if that is the last one of the only goal. */
const failedAtLastRecipe = (ended: Ended): boolean => {
  const { part, folder, lastWords } = ended
  const failures = [...lastWords.matchAll(/^g?make(\[\d+\])?: \*\*\* \[(.+):(\d+): (.+)\] Error \d+$/gm)]
  const [, nesting, file, number, target] = failures[0] ?? []
  const goals = part.words.slice(1).filter((word) => !/^-[sj]\d*$|=/.test(word))
  if (failures.length !== 1 || nesting !== undefined || goals.length !== 1 || goals[0] !== target) return false
  const text = smallText(`${folder}/${file}`) ?? ""
  const fromFailure = text
    .split("\n")
    .slice(Number(number) - 1)
    .join("\n")
  const [recipe = "", ...later] = fromFailure.replaceAll("\\\n", " ").split("\n")
  const next = later.find((line) => !/^\s*(?:#|$)/.test(line)) ?? ""
  if (/^(?:\t|if|else|endif)/.test(next) || /::|\.ONESHELL/.test(text) || recipe.includes("$")) return false
  return chainIn(recipe.replace(/^\t[@+ ]*/, ""), ended) === undefined
}

/** Yarn 2 and later, Bun and `node --run` give a script to no other shell. */
const CALLS_SCRIPT = /^(?:(?:yarn|bun|pnpm|npm)(?: run)?|node --run) ([^-\s]\S*)/

const whyScriptStopped = (ended: Ended, script: string): string | undefined => {
  const owner = packageAround(ended.folder)
  const texts = [script, ...scriptsAfter(owner, script)].map((name) => scriptOf(owner, name))
  const chain = chainIn(texts.join(" && "), ended)
  if (chain === undefined) return undefined
  const launcher = ended.part.words[0] === "yarn" ? "yarn exec " : ""
  const checks = checksFor(
    chain.map((text) => (/^(?:yarn|bun|p?npm|node) /.test(text) ? text : (launcher || "npx ") + text)),
  )
  return `${shown(ended.name)} runs its script in a shell of its own, which stops at a step that fails. Name the steps in boxsync.json: ${checks}.`
}

/** One that was not observed, so that nothing is known of its steps. */
const callsShellScript = ({ part, folder }: Ended): boolean => {
  const path = part.text.split(/["'\s]+/).find((word) => word.endsWith(`/${part.words[0]}`))
  return path !== undefined && (path.includes("$") || /^#!.*sh\b/.test(smallText(posix.resolve(folder, path)) ?? ""))
}

/** Whether all that the part could run is known: it is a runner, or it gave each of its scripts to this shell. */
const isSeenWhole = (ended: Ended): boolean => {
  const { part, runs, folder, shellPid } = ended
  const scripts = begunOf(ended).map(({ script }) => script)
  if (part.shape === "compound")
    return printsTap(part.commands) && scripts.length === 0 && runs.every(({ pid }) => pid === undefined)
  if (isRunner(part.words) || scripts.includes(undefined)) return true
  if (scripts.length === 0)
    return (
      !runsSteps(part.words) &&
      !callsShellScript(ended) &&
      runs.every(({ pid, parentPid }) => [undefined, shellPid].includes(pid) || parentPid === shellPid)
    )
  if (runs.length > 0) return false
  if (runsScripts(part.words)) return part.words[0] === "npm" || !hasOwnShell(folder)
  return scripts[0] === "npx" && /\b(?:npx|npm exec) /.test(part.text)
}

const whyToolStopped = (ended: Ended, { goesOn, cure }: (typeof WORKSPACE_TOOLS)[number]): string | undefined => {
  const { part, name, notes, folder } = ended
  if (notes.length === 0 || hasOwnShell(folder))
    return `${shown(name)} runs scripts in a way that cannot be followed. Name each package's tests in boxsync.json: ${SOME_CHECKS}.`
  if (goesOn?.test(part.words.join(" ")) || ranEveryMember(ended)) return undefined
  return `${shown(name)} may leave packages out after one that fails. ${cure}`
}

/** The sentences of a `stopped-early` doubt. */
export const whyItStopped = (ended: Ended): string | undefined => {
  const { part, name, seenCode, runsWithin, notes, folder } = ended
  const hasFailedRun = runsWithin.some(({ failures }) => failures.length > 0)
  if (seenCode === 0 && (ended.exitCode !== 0 || !hasFailedRun)) return undefined
  const command = part.shape === "compound" ? "" : part.words.join(" ")
  const tool = WORKSPACE_TOOLS.find((one) => one.command.test(command))
  if (tool !== undefined) return whyToolStopped(ended, tool)
  // With no results it is compared by its lines, which acquit nothing.
  if (runsWithin.length === 0 && notes.length === 0) return undefined
  if (listsScripts(part.words) && !/ (?:-c|--continue-on-error)\b/.test(command) && !ranEveryListed(ended))
    return `${shown(name)} stops at the first script that fails. Pass --continue-on-error to it.`
  if (isSeenWhole(ended) || (/^g?make /.test(command) && failedAtLastRecipe(ended))) return undefined
  const script = CALLS_SCRIPT.exec(command)?.[1]
  if (script !== undefined && scriptOf(packageAround(folder), script) !== undefined)
    return whyScriptStopped(ended, script)
  return `${shown(name)} may have more to run after what failed in it. Run the tests directly, or name each of its steps in boxsync.json: ${SOME_CHECKS}.`
}
