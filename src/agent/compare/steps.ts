import { posix } from "node:path"
import { shellLine } from "../../domain/text.ts"
import type { Step } from "../../wire/compare-messages.ts"
import { type Project, smallText } from "./project.ts"
import { listedScripts, makeScripts, packageScripts, type Script } from "./scripts.ts"
import { bailCureOf } from "./settings.ts"
import { commandsIn } from "./shell-words.ts"

/** A step, with what it takes to start the same program again. */
export interface PlacedStep extends Step {
  readonly words: ReadonlyArray<string>
  /** Absolute. */
  readonly folder: string
  /** What the command has set by then, as `NAME=value`, with nothing expanded. */
  readonly variables: ReadonlyArray<string>
  /** Programs such as `uv run` that start it. */
  readonly launcher: string
}

const MOST_DEPTH = 8
const MOST_STEPS = 2000
const MOST_LINE_LENGTH = 1000

const ASSIGNMENT = /^[A-Za-z_]\w*=/
/** Programs that only start the one that follows. */
const LAUNCHER =
  /^(?:(?:\S*\/)?(?:env|exec|time|nice|nohup|setsid|cross-env|npx|bunx|c8|nyc|xvfb-run|if|elif|while)|timeout(?: -\S+)* \d\S*|(?:npm|pnpm|yarn|bundle) exec|(?:uv|poetry|pipenv|pdm) run)(?: -\S*)* /
const TO_FILE = /(?<![=-])>(?!&)|\$\(/
const SHELL = /^(?:ba|da|z|k)?sh$/
const SHELL_SCRIPT = /^#!.*\b(?:ba|da|z|k)?sh\b(.*)/
const PACKAGE_TOOL = /^(?:npm|pnpm|yarn|bun|turbo|lerna)$/
/** They run steps that are not read here, and stop at the first that fails. */
const STEPPER = /^(?:g?make|just|task|tox|nox|nx|rake|turbo|lerna|run-[sp]|npm-run-all2?)$/

const stopsOnError = (options: string): boolean => /(?:^| )-[a-z]*e|errexit/.test(options)

/** The script that a shell is given, or that a program turns out to be. */
const shellScript = (project: Project, words: ReadonlyArray<string>, folder: string): Script | undefined => {
  const isShell = SHELL.test(posix.basename(words[0] ?? ""))
  const at = isShell ? words.findIndex((word, nth) => nth > 0 && !/^[-+]|^pipefail$/.test(word)) : 0
  const [options, word = ""] = [words.slice(1, Math.max(1, at)).join(" "), words[at]]
  const path = posix.resolve(folder, word)
  const isOwn =
    path.startsWith(`${project.folder}/`) && !path.includes("/node_modules/") && (isShell || word.includes("/"))
  const text = /(?:^| )-[a-z]*c/.test(options) ? word : isOwn ? smallText(path) : undefined
  const firstLine = SHELL_SCRIPT.exec(text ?? "")?.[1]
  if (text === undefined || !(isShell || firstLine !== undefined)) return undefined
  return { text: `set ${options} ${firstLine ?? ""}\n${text}`, folder }
}

const scriptsRunBy = (project: Project, words: ReadonlyArray<string>, folder: string): Array<Script> | undefined => {
  const program = posix.basename(words[0] ?? "")
  const named = [program, ...words.slice(1)]
  if (PACKAGE_TOOL.test(program)) return packageScripts(project, named, folder)
  if (program === "node" && words[1] === "--run") return packageScripts(project, ["npm", ...words.slice(2)], folder)
  if (/^(?:run-[sp]|npm-run-all2?)$/.test(program)) return listedScripts(project, named, folder)
  if (/^g?make$/.test(program)) return makeScripts(named, folder)
  const script = shellScript(project, words, folder)
  return script && [script]
}

/** Takes variables and launchers off the front of a command. */
const unwrap = (all: ReadonlyArray<string>): { words: Array<string>; assignments: Array<string>; launcher: string } => {
  const [words, assignments, launchers]: [Array<string>, Array<string>, Array<string>] = [[...all], [], []]
  for (;;) {
    const launcher = LAUNCHER.exec(words.map((word) => word.replace(/\s/g, "_")).join(" "))?.[0]
    if (ASSIGNMENT.test(words[0] ?? "")) assignments.push(...words.splice(0, 1))
    else if (launcher !== undefined) launchers.push(...words.splice(0, launcher.split(" ").length - 1))
    else return { words, assignments, launcher: launchers.join(" ") }
  }
}

const lineOf = ([program = "", ...rest]: ReadonlyArray<string>): string =>
  [posix.basename(program), ...rest]
    .join(" ")
    // Yarn and pnpm start an installed program by its name, and Node is often given the program's file.
    .replace(
      /^(?:yarn|pnpm) (?=vitest|jest|mocha|tsc)|^node (?:-\S+ )*\S*node_modules\/\S*?([^/\s]+?)(?:\.[cm]?js)?(?= |$)/,
      "$1",
    )
    .slice(0, MOST_LINE_LENGTH)

/** The programs that `cmd` starts in the absolute `cwd`, in order, with the project's scripts in place of their names. */
export const stepsOf = (project: Project, cmd: string, cwd: string): Array<PlacedStep> => {
  const steps: Array<PlacedStep> = []
  const amend = (at: number, change: Partial<Step>): void => {
    const step = steps[at]
    if (step !== undefined) steps[at] = { ...step, ...change }
  }

  const read = (script: Script, inherited: ReadonlyArray<string>, depth: number): void => {
    let { folder } = script
    let exported = inherited
    let isStrict = false
    let hasPipefail = false
    const commands = commandsIn(script.text)
    const firstStep = steps.length
    commands.forEach((command, at) => {
      const { words, assignments, launcher } = unwrap(command.words)
      const [program, first = ""] = words
      const variables = [...exported, ...assignments]
      if (program === "cd") folder = posix.resolve(folder, first)
      else if (program === undefined || program === "export")
        exported = [...variables, ...words.filter((word) => ASSIGNMENT.test(word))]
      else if (/^(?:\.|source)$/.test(program) && first.endsWith("/activate"))
        exported = [...exported, `PATH=${posix.resolve(folder, first, "..")}:$PATH`]
      else if (program === "set") {
        isStrict = stopsOnError(words.join(" ")) || (isStrict && first !== "+e")
        hasPipefail ||= words.includes("pipefail")
      }

      const from = steps.length
      const hasRoom = depth < MOST_DEPTH && steps.length < MOST_STEPS
      for (const inner of (hasRoom && scriptsRunBy(project, words, folder)) || []) {
        const start = steps.length
        read(inner, variables, depth + 1)
        if (inner.packageNames !== undefined) amend(start, { startsPackage: inner.packageNames })
      }
      if (steps.length === from && steps.length <= MOST_STEPS) {
        const hasHiddenSteps = !hasRoom || STEPPER.test(posix.basename(program ?? "")) || undefined
        const line = lineOf(words)
        steps.push({
          line,
          next: ";",
          hasHiddenSteps,
          bailCure: bailCureOf(line, folder),
          words,
          folder,
          variables,
          launcher,
        })
      }
      const following = commands[at + 1]?.words[0]
      const stops =
        (command.next === ";" && (isStrict || program === "exit")) ||
        (command.next === "||" && following === "exit") ||
        (command.next === "|" && hasPipefail && following === "tee")
      const isDetached = /setsid (?:-f|--fork)/.test(launcher)
      // A script that ends in the background is still there when it returns.
      if (steps.at(-1)?.next !== "&") amend(steps.length - 1, { next: isDetached ? "&" : stops ? "&&" : command.next })
    })
    if (TO_FILE.test(script.text))
      for (let at = firstStep; at < steps.length; at++) amend(at, { mayBeRedirected: true })
  }
  read({ text: cmd, folder: cwd }, [], 0)
  return steps
}

/** For a `cmd` that only calls one package's script: a line that runs the same in any tree, with the script in it. */
export const writtenOut = (project: Project, cmd: string, cwd: string): string | undefined => {
  const [command, ...others] = commandsIn(cmd)
  const isCall = others.length === 0 && PACKAGE_TOOL.test(command?.words[0] ?? "")
  const [script, ...more] = (command && isCall && packageScripts(project, command.words, cwd)) || []
  if (script === undefined || more.length > 0) return undefined
  const top = posix.relative(script.folder, project.folder) || "."
  const enter = shellLine(["cd", `./${posix.relative(cwd, script.folder)}`])
  return `${enter} || exit; PATH="$PWD/node_modules/.bin:$PWD/${top}/node_modules/.bin:$PATH"; ${script.text}`
}
