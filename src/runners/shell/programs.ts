// What the words of a command tell about the program that it starts.
import { posix } from "node:path"
import { RUNNERS } from "../all.ts"
import { JUNIT_PROGRAM } from "../junit/runner.ts"

export type Words = ReadonlyArray<string>

const ASSIGNMENT = /^[A-Za-z_]\w*=/

/** Programs that only start the one that follows. */
const LAUNCHER =
  /^(?:(?:env|exec|command|time|nice|nohup|setsid|cross-env|npx|pnpx|bunx|c8|nyc|xvfb-run|corepack)|timeout(?: -\S+)* \d\S*|(?:npm|pnpm|yarn|bundle) exec|(?:uv|poetry|pipenv|pdm|coverage) run|python[\d.]*(?: -[^m ]\S*)* -m)(?: (?:-r|--reporter|-u|-n) \S+| -\S*)* /

const INSTALLED_FILE =
  /node_modules\/|vendor\/|^\/.*\/(?:bin|dist)\/[^.]+$|^\/.*\/(?:p?npm|yarn)\.[cm]?js$|yarn[^/]*\/lib\/cli\.js$/
const PACKAGE_MANAGER = /^(?:npm|pnpm|pn|yarn|yarnpkg)$/
const SCRIPT_LISTER = /^(?:run-[sp]|npm-run-all2?)$/

const BUILTIN =
  /^(?:cd|pushd|popd|export|unset|set|shopt|trap|umask|ulimit|readonly|local|declare|alias|shift|read|:|true|wait|exit|return|exec)$/
const PRINTER = /^(?:echo|printf)$/
const CONDITION = /^(?:test|\[\[?|which|type|-[vV])$/
const CHORE =
  /^(?:false|sleep|kill|mkdir|rm|rimraf|cp|mv|ln|touch|chmod|tee|cat|find|ls|yes|[ef]?grep|rg|sed|awk|sort)$/

const isRunnerName = (name: string): boolean => RUNNERS.some(({ programs }) => programs.includes(name))

const baseOf = (word: string): string => posix.basename(word).replace(/(?:-cli)?\.[cm]?js$/, "")

/** Takes variables and launchers off the front of a command, and the folder off its program. */
export const programOf = (all: Words): Words => {
  const [first = "", ...rest] = all
  if (all.length === 0) return all
  if (ASSIGNMENT.test(first)) return programOf(rest)
  const words = [baseOf(first), ...rest]
  const launcher = LAUNCHER.exec(words.map((word) => word.replace(/\s/g, "_")).join(" "))?.[0]
  if (launcher !== undefined && !/^command -[vV]/.test(launcher))
    return programOf(words.slice(launcher.split(" ").length - 1))
  // Node is often given an installed program's file, and Yarn, pnpm and Bun start one by its name.
  const at = rest.findIndex((word) => !word.startsWith("-"))
  const operand = rest[at] ?? ""
  if (/^(?:node|php)$/.test(words[0] ?? "") && INSTALLED_FILE.test(operand))
    return programOf([operand.replace(/\/(?:index|lib\/cli)\.js$/, ""), ...rest.slice(at + 1)])
  const isInstalled = at === 0 && (isRunnerName(operand) || SCRIPT_LISTER.test(operand) || operand === "turbo")
  return /^(?:yarn|pnpm|bun)$/.test(words[0] ?? "") && isInstalled ? rest : words
}

const nameOf = (words: Words): string => words[0] ?? ""

/** It only changes the shell's state. A command without words sets variables. */
export const isBuiltin = (words: Words): boolean => words.length === 0 || BUILTIN.test(nameOf(words))

export const onlyPrints = (words: Words): boolean => PRINTER.test(nameOf(words))

export const isCondition = (words: Words): boolean => CONDITION.test(words[words[0] === "command" ? 1 : 0] ?? "")

/** It tests nothing, and no runner's results come from it. */
export const isChore = (words: Words): boolean =>
  isBuiltin(words) || onlyPrints(words) || isCondition(words) || CHORE.test(nameOf(words))

export const isShell = (program: string): boolean => /^(?:ba|da|a|z|k)?sh$/.test(posix.basename(program))

/** A test runner that something should be heard from. */
export const isTestRunner = (words: Words): boolean =>
  /^(?:(?:node|tsx) (?:\S+ )*?--test|(?:go|cargo(?: \+\S+)?) (?:test|nextest))(?: |$)/.test(words.join(" ")) ||
  (!/^(?:node|go|cargo|python[\d.]*)$/.test(nameOf(words)) &&
    RUNNERS.some(({ programs, diagnoses }) => !diagnoses && programs.includes(nameOf(words))))

/** A runner, compiler or linter, which starts no other after it. */
export const isRunner = (words: Words): boolean =>
  isTestRunner(words) ||
  JUNIT_PROGRAM.test(nameOf(words)) ||
  RUNNERS.some(({ programs, diagnoses }) => diagnoses && programs.includes(nameOf(words)))

export const listsScripts = (words: Words): boolean => SCRIPT_LISTER.test(nameOf(words))

/** It does nothing with the success of a script but start the next. */
export const runsScripts = (words: Words): boolean => {
  const options = words.slice(1, words.includes("--") ? words.indexOf("--") : undefined)
  if (PACKAGE_MANAGER.test(nameOf(words)))
    return !options.some((word) => /^(?:publish|version|pack|deploy|exec|dlx|x)$/.test(word))
  // These options make Turborepo store what it takes for a success.
  if (nameOf(words) === "turbo") return !options.some((word) => /^--(?:force|cache|remote-only)(?:=|$)/.test(word))
  return listsScripts(words)
}

/** It is known to run steps that are not seen, and to stop at one that fails. */
export const runsSteps = (words: Words): boolean =>
  /^(?:g?make|just|task|tox|nox|nx|rake|lerna|turbo|xargs|bun|eval|source|\.)$/.test(nameOf(words)) ||
  isShell(nameOf(words)) ||
  words.join(" ").startsWith("node --run") ||
  runsScripts(words)

export const looksLikeTests = (words: Words): boolean =>
  isRunner(words) || (!isChore(words) && words.slice(0, 3).some((word) => /test|spec\b|^t$/i.test(word)))
