import { printedShellLine } from "./text.ts"

/** The front end that a call came through. Cures are given in its terms. */
export type Voice = "cli" | "mcp" | "library"

export type Operation = "sync" | "exec" | "pull" | "forward" | "build" | "jobs wait" | "jobs logs" | "jobs stop"

export type FieldValue = string | number | boolean | ReadonlyArray<string>
export type Fields = Readonly<Record<string, FieldValue | undefined>>

const FLAGS: Readonly<Record<string, string>> = {
  id: "--box",
  alsoPaths: "--also",
  maxMB: "--max-mb",
  baselineDeps: "--no-baseline-deps",
  timeoutSec: "--timeout",
  ports: "--port",
}

/** The fields that the CLI takes as arguments, in their order there. */
const ARGUMENTS: ReadonlyArray<string> = ["path", "localPath", "dest", "jobId"]

export const flagOf = (field: string): string =>
  FLAGS[field] ?? `--${field.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`

const flagWords = (field: string, value: FieldValue): Array<string> => {
  if (field === "git") return [value === "full" ? "--git-full" : value ? "--git" : "--no-git"]
  const flag = flagOf(field)
  if (typeof value === "boolean") return value === flag.startsWith("--no-") ? [] : [flag]
  return (typeof value === "object" ? value : [value]).flatMap((item) =>
    String(item).startsWith("-") ? [`${flag}=${item}`] : [flag, String(item)],
  )
}

const given = (fields: Fields): Array<[string, FieldValue]> =>
  Object.entries(fields).filter((pair): pair is [string, FieldValue] => pair[1] !== undefined)

export interface Terms {
  /** A field's name: `--max-mb` or `maxMB`. */
  readonly field: (name: string) => string
  /** Fields with their values: `--commit HEAD --also a.ts` or `commit: "HEAD", alsoPaths: ["a.ts"]`. */
  readonly set: (fields: Fields) => string
  /** A whole call that can be run as printed. */
  readonly call: (operation: Operation, fields: Fields) => string
}

const cliTerms: Terms = {
  field: (name) => (ARGUMENTS.includes(name) || name === "cmd" ? name : flagOf(name)),
  set: (fields) => printedShellLine(given(fields).flatMap(([name, value]) => flagWords(name, value))),
  call: (operation, { cmd, ...fields }) =>
    printedShellLine([
      "boxsync",
      ...operation.split(" "),
      ...ARGUMENTS.flatMap((name) => (fields[name] === undefined ? [] : [String(fields[name]).replace(/^-/, "./-")])),
      ...given(fields).flatMap(([name, value]) => (ARGUMENTS.includes(name) ? [] : flagWords(name, value))),
      ...(cmd === undefined ? [] : ["--", String(cmd)]),
    ]),
}

const LIBRARY_NAMES: Partial<Record<Operation, string>> = {
  "jobs wait": "waitForJob",
  "jobs logs": "jobLogs",
  "jobs stop": "stopJob",
}

const libraryCall: Terms["call"] = (operation, fields) =>
  `${LIBRARY_NAMES[operation] ?? operation}(${JSON.stringify(fields)})`

/** What the CLI has as a subcommand is a tool's `action`. */
const toolCall: Terms["call"] = (operation, fields) => {
  const [name, action] = operation.split(" ")
  return `sandbox_${name}(${JSON.stringify({ action, ...fields })})`
}

const fieldTerms = (call: Terms["call"]): Terms => ({
  field: (name) => name,
  set: (fields) =>
    given(fields)
      .map(([name, value]) => `${name}: ${JSON.stringify(value)}`)
      .join(", "),
  call,
})

const TERMS: Readonly<Record<Voice, Terms>> = {
  cli: cliTerms,
  mcp: fieldTerms(toolCall),
  library: fieldTerms(libraryCall),
}

export const termsOf = (voice: Voice = "library"): Terms => TERMS[voice]
