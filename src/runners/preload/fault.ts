// Makes a `Fault` of what a test threw, or of what a runner kept of that.
import * as fs from "node:fs"
import { relative, resolve } from "node:path"
import { fileURLToPath } from "node:url"
import { inspect } from "node:util"
import { type Fault, MOST_MESSAGE_LENGTH } from "../events.ts"

// Taken now, since a test may replace it.
const { readFileSync } = fs

interface Frame {
  readonly file: string
  readonly line: number
}

/** An error, or its copy from a worker. */
interface Thrown {
  readonly name?: unknown
  readonly message?: unknown
  readonly stack?: unknown
  readonly cause?: unknown
  readonly errors?: unknown
  readonly expected?: unknown
  readonly actual?: unknown
  /** `node:assert` sets it where the message shows the values. */
  readonly generatedMessage?: boolean
  /** Vitest's account of the values. In `node:assert` it is one word, a setting. */
  readonly diff?: unknown
  /** Frames that the runner has led back through source maps. */
  readonly stacks?: ReadonlyArray<Frame>
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: A colour starts with one.
const COLOUR = /\u001b\[[\d;]*m/g
const FRAME = /^\s+at (?:.*? \(|async )?(.+?):(\d+):\d+\)?(?: \{)?$/
const STACK_LINE = /^\s+at .*(?::\d+:\d+|<anonymous>|\(index \d+|\(native)\)?(?: \{)?$/
/** Node starts the stack of a syntax error with its place. */
const SYNTAX_PLACE = /^(\/.+):(\d+)\n/
const MOST_CAUSES = 3
const MOST_STATEMENT_LINES = 5
const MOST_STATEMENT_LENGTH = 300

const isObject = (value: unknown): value is Thrown => typeof value === "object" && value !== null

const shown = (value: unknown): string => inspect(value, { depth: 8, breakLength: Infinity, sorted: true })

const valuesOf = (error: Thrown): ReadonlyArray<string> => {
  if (typeof error.diff === "string" && error.diff.includes("\n")) return [error.diff]
  if (error.generatedMessage || (error.expected === undefined && error.actual === undefined)) return []
  const values = { expected: shown(error.expected), actual: shown(error.actual) }
  if (Object.values(values).every((value) => String(error.message).includes(value))) return []
  return [`expected: ${values.expected}`, `actual: ${values.actual}`]
}

const textOf = (error: unknown, depth = 0): string => {
  if (!isObject(error)) return String(error)
  if (typeof error.message !== "string") return shown(error)
  const heading = [error.name, error.message].filter(Boolean).join(": ")
  const causes = depth < MOST_CAUSES ? [error.cause, error.errors].flat().filter(Boolean) : []
  return [heading, ...valuesOf(error), ...causes.map((cause) => `Caused by: ${textOf(cause, depth + 1)}`)].join("\n")
}

const messageOf = (error: unknown): string =>
  textOf(error)
    .replace(COLOUR, "")
    .split("\n")
    .filter((line) => !STACK_LINE.test(line))
    .join("\n")
    .trim()

const framesOf = (error: unknown): ReadonlyArray<Frame> => {
  if (isObject(error) && error.stacks?.length) return error.stacks
  const stack = String(isObject(error) ? error.stack : error).replace(COLOUR, "")
  const matches = [SYNTAX_PLACE.exec(stack), ...stack.split("\n").map((line) => FRAME.exec(line))]
  return matches.flatMap((match) => (match?.[1] ? [{ file: match[1], line: Number(match[2]) }] : []))
}

const pathOf = (file: string, folder: string): string =>
  file.startsWith("file:///") ? fileURLToPath(file) : resolve(folder, file)

const isProjects = ({ file }: Frame): boolean =>
  !/^node:|\/node_modules\/|<anonymous>/.test(file) && !file.startsWith(resolve(__dirname, ".."))

/** Goes on while a bracket is open, since the first line of a long call may be no more than `assert.equal(`. */
const statementAt = ({ file, line }: Frame): string | undefined => {
  try {
    const lines = readFileSync(file, "utf8").split("\n")
    let statement = ""
    for (const text of lines.slice(line - 1, line - 1 + MOST_STATEMENT_LINES)) {
      statement = `${statement} ${text.trim()}`.trim()
      if (statement.split("(").length <= statement.split(")").length) break
    }
    return statement.slice(0, MOST_STATEMENT_LENGTH)
  } catch {
    return undefined
  }
}

/** Each of `errors` is a thrown value, or the text of one with its stack. `testFile` may count from `folder`. */
export const faultOf = (errors: ReadonlyArray<unknown>, folder: string, testFile: string): Fault => {
  const message = [...new Set(errors.map(messageOf))].join("\n").slice(0, MOST_MESSAGE_LENGTH)
  const frames = errors
    .flatMap(framesOf)
    .filter(isProjects)
    .map(({ file, line }) => ({ file: pathOf(file, folder), line }))
  const frame = frames.find(({ file }) => file === resolve(folder, testFile)) ?? frames[0]
  if (frame === undefined) return { message }
  return { message, file: relative(folder, frame.file), line: frame.line, statement: statementAt(frame) }
}
