// Puts a call to the observer before and after each part of a line. No newline is added, so line numbers stay.
import { JUNIT_PROGRAM } from "../junit/runner.ts"
import { PART_VARIABLE } from "../settings.ts"
import type { Part, Plan } from "./plan.ts"
import { isRunner, isShell } from "./programs.ts"
import { THROUGH } from "./runner.ts"

export interface Step {
  readonly part: Part
  readonly id: string
  readonly isSkipped: boolean
  /** The observer may answer its failure with a success. */
  readonly mayGoOn: boolean
}

/** A descriptor that the line has no use for. A POSIX shell knows only those of one digit. */
export const freeDescriptorIn = (line: string): number | undefined =>
  [9, 8, 7, 6, 5].find((one) => !new RegExp(`\\b${one}[<>]|[<>]& *${one}`).test(line))

/**
 * Each call sends `start` or `end`, the part's index, `$?`, `$-` and the folder, and waits for the exit code to go on
 * with. So the observer has all of one part's output before the next begins.
 */
const preludeFor = (descriptor: number): string =>
  `_boxsync() { printf '%s\\0' "$1 $2 $? x$- $PWD" >&${descriptor}; IFS= read -r _boxsync_code <&${descriptor} || exit; ` +
  `[ -z "\${3-}" ] || export ${PART_VARIABLE}="$3"; return "$_boxsync_code"; }; `

/** A script of the project's own, whose steps the observer may be able to see. */
const mayBeShellScript = ({ program, words, text }: Part): boolean =>
  program !== undefined &&
  (isShell(program.word) || /^[^/].*\/[^.]*$|^\.?\.\/[^.]*$|\/.*\.(?:ba)?sh$/.test(program.word)) &&
  !/node_modules\/|venv\/|\$/.test(program.word) &&
  !isRunner(words) &&
  !JUNIT_PROGRAM.test(words[0] ?? "") &&
  // Further descriptors would not reach it.
  !/\b[3-9][<>]/.test(text)

const commandOf = (line: string, { part, isSkipped }: Step, stub: string): string => {
  const { from, to, program } = part
  const text = line.slice(from, to)
  // The text stays, since a here-document may belong to it.
  if (isSkipped) return `: || { ${text}${part.shape === "background" ? "" : ";"} }`
  if (program === undefined || !mayBeShellScript(part) || /\bexec +[3-9][<>]/.test(line)) return text
  return `${line.slice(from, program.at)}${stub} ${THROUGH} ${line.slice(program.at, to)}`
}

/** `&& :` keeps `set -e` from acting on an exit code, and `2>/dev/null` keeps the calls out of `set -x`. */
const bracketed = (
  command: string,
  { part, id, mayGoOn }: Step,
  at: number,
  descriptor: number,
  line: string,
): string => {
  // It would also turn `set -e` off within a function, which a file that was read with `.` may have defined.
  const isCaught = mayGoOn && !/\(\) *[{(]|\bfunction /.test(line) && !/^(?:\.|source|eval)$/.test(part.words[0] ?? "")
  const isBackground = part.shape === "background" && command.endsWith("&")
  const start = `{ _boxsync start ${at} ${id}; } 2>/dev/null && :`
  const work = `{ ${command}${isBackground ? "" : ";"} } ${descriptor}>&-${isCaught || part.isNegated ? " && :" : ""}`
  const end = `{ _boxsync end ${at}; } 2>/dev/null${part.isNegated ? " && :" : ""}`
  return `{ ${start}; ${work}; ${end}; }${part.shape === "background" ? ";" : ""}`
}

/** Without a descriptor the line has one part, whose start and end are the shell's own. */
export const rewritten = (
  { line }: Plan,
  steps: ReadonlyArray<Step>,
  stub: string,
  descriptor: number | undefined,
): string => {
  let text = descriptor === undefined ? "" : preludeFor(descriptor)
  let done = 0
  steps.forEach((step, at) => {
    const command = commandOf(line, step, stub)
    text += line.slice(done, step.part.from)
    text += descriptor === undefined ? command : bracketed(command, step, at, descriptor, line)
    done = step.part.to
  })
  return text + line.slice(done)
}
