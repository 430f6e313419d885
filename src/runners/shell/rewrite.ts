// Puts a call to the observer before and after each part of a line. No newline is added, so line numbers stay.
import { posix } from "node:path"
import { RUNNERS } from "../all.ts"
import { JUNIT_PROGRAM } from "../junit/runner.ts"
import { callerFor, type Descriptors } from "./calls.ts"
import { definesFunction, type Part, type Plan } from "./plan.ts"
import { isRunner } from "./programs.ts"
import { SHIMMED, THROUGH } from "./runner.ts"

export interface Step {
  readonly part: Part
  readonly id: string
  readonly isSkipped: boolean
  /** The observer may answer its failure with a success. */
  readonly mayGoOn: boolean
}

/** A script of the project's own, whose steps the observer may be able to see. */
const mayBeShellScript = ({ program, words, text }: Part): boolean =>
  program !== undefined &&
  (/(?:^|\/)(?:ba|da)?sh$/.test(program.word) ||
    /^[^/].*\/[^.]*$|^\.?\.\/[^.]*$|\/.*\.(?:ba)?sh$/.test(program.word)) &&
  !/node_modules\/|venv\/|\$/.test(program.word) &&
  !isRunner(words) &&
  !JUNIT_PROGRAM.test(words[0] ?? "") &&
  // Further descriptors would not reach it.
  !/\b[3-9][<>]/.test(text)

const SHIMS: ReadonlyMap<string, string> = new Map(RUNNERS.flatMap(({ shims = {} }) => Object.entries(shims)))

/** What the stub is told, if it is to start the part's program. */
const detourFor = (part: Part, line: string): string | undefined => {
  const word = part.program?.word ?? ""
  const probe = word.includes("/") ? SHIMS.get(posix.basename(word)) : undefined
  if (probe !== undefined) return `${SHIMMED} ${probe}`
  return mayBeShellScript(part) && !/\bexec +[3-9][<>]/.test(line) ? THROUGH : undefined
}

const commandOf = (line: string, { part, isSkipped }: Step, stub: string): string => {
  const { from, to, program } = part
  const text = line.slice(from, to)
  // The text stays, since a here-document may belong to it.
  if (isSkipped) return `: || { ${text}${part.shape === "background" ? "" : ";"} }`
  const detour = detourFor(part, line)
  if (program === undefined || detour === undefined) return text
  return `${line.slice(from, program.at)}${stub} ${detour} ${line.slice(program.at, to)}`
}

/** Keeps `set -e` from acting on an exit code. Here and below, `2>/dev/null` keeps a command out of `set -x`. */
const UNCHECKED = " && { :; } 2>/dev/null"

const bracketed = (
  command: string,
  { part, id, mayGoOn }: Step,
  at: number,
  { calls, answers }: Descriptors,
  line: string,
): string => {
  // It would also turn `set -e` off within a function, which a file that was read with `.` may have defined.
  const isCaught = mayGoOn && !definesFunction(line) && !/^(?:\.|source|eval)$/.test(part.words[0] ?? "")
  const isBackground = part.shape === "background" && command.endsWith("&")
  const start = `{ _boxsync start ${at} ${id}; } 2>/dev/null${UNCHECKED}`
  const work = `{ ${command}${isBackground ? "" : ";"} } ${calls}>&- ${answers}<&-${isCaught || part.isNegated ? UNCHECKED : ""}`
  const end = `{ _boxsync end ${at}; } 2>/dev/null${part.isNegated ? UNCHECKED : ""}`
  return `{ ${start}; ${work}; ${end}; }${part.shape === "background" ? ";" : ""}`
}

/** Without descriptors the line has one part, whose start and end are the shell's own. */
export const rewritten = (
  { line }: Plan,
  steps: ReadonlyArray<Step>,
  stub: string,
  descriptors: Descriptors | undefined,
): string => {
  let text = descriptors === undefined ? "" : callerFor(descriptors)
  let done = 0
  steps.forEach((step, at) => {
    const command = commandOf(line, step, stub)
    text += line.slice(done, step.part.from)
    text += descriptors === undefined ? command : bracketed(command, step, at, descriptors, line)
    done = step.part.to
  })
  return text + line.slice(done)
}
