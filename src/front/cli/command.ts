import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import { decodeRequest, optional } from "../../domain/schema.ts"
import { flagOf, termsOf } from "../../domain/voice.ts"
import type { Failure } from "../failure.ts"
import type { Output } from "./output.ts"

/** A field of a command's input, as the user types it on the command line. */
export interface Parameter {
  readonly field: string
  /** `trailing` is the words after `--`. */
  readonly place: "flag" | "argument" | "trailing"
  readonly kind: "switch" | "text" | "number" | "list"
  readonly flag: string
  /** A switch's one letter, such as `-i`. */
  readonly short: string | undefined
  /** What stands for its value in help. */
  readonly placeholder: string
  readonly isOptional: boolean
  readonly description: string
}

interface Manual {
  readonly summary: string
  readonly details?: string
  readonly examples: ReadonlyArray<readonly [purpose: string, line: string]>
}

/** A command's parser, help, completions and page of the reference all come from this. */
export interface Command extends Manual {
  readonly parameters: ReadonlyArray<Parameter>
  /** Gives the exit code. */
  readonly run: (fields: Record<string, unknown>, output: Output) => Effect.Effect<number, Failure>
}

interface CommandDefinition<A, I> extends Manual {
  readonly input: Schema.Schema<A, I> & { readonly fields: object }
  /** The fields that are given by position, in their order. */
  readonly arguments?: ReadonlyArray<keyof A & string>
  readonly trailing?: keyof A & string
  readonly run: (input: A, output: Output) => Effect.Effect<number, Failure>
}

const PLACEHOLDERS: Readonly<Record<string, string>> = {
  id: "BOX",
  localPath: "LOCAL",
  commit: "REV",
  baseline: "REV",
  base: "REV",
  reruns: "N",
  paths: "PATH",
  alsoPaths: "PATH",
  baselineCopy: "PATH",
  exclude: "GLOB",
  report: "GLOB",
  include: "GLOB",
  inputs: "GLOB",
  out: "PATH",
  cloneTimeoutMs: "MS",
  maxMB: "MB",
  timeoutSec: "SECONDS",
  env: "NAME=VALUE",
  cwd: "DIR",
  root: "DIR",
  node: "PATH",
  tokenEnv: "VARIABLE",
  note: "TEXT",
  readyPort: "PORT",
  readyLog: "TEXT",
  jobId: "JOB",
  grep: "TEXT",
  tail: "LINES",
  ports: "[LOCAL:]BOX",
  pairs: "PORT",
  junit: "FILE",
  expect: "TEST",
  accept: "TEST",
  only: "NAME",
}

const SHORT_FLAGS: Readonly<Record<string, string>> = { stdin: "-i", tty: "-t" }

const kindOf = (type: AST.AST): Parameter["kind"] => {
  if (AST.isUnion(type)) return kindOf(type.types[0])
  if (AST.isRefinement(type)) return kindOf(type.from)
  if (AST.isTupleType(type)) return "list"
  return AST.isBooleanKeyword(type) ? "switch" : AST.isNumberKeyword(type) ? "number" : "text"
}

export const Json = optional(Schema.Boolean, "Print the result, or the error, as one JSON object.")

export const command = <A, I>(definition: CommandDefinition<A, I>): Command => {
  const { input, arguments: positions = [], trailing, run, ...manual } = definition
  const parameters = AST.getPropertySignatures(input.ast).map((property): Parameter => {
    const field = property.name as keyof A & string
    return {
      field,
      place: field === trailing ? "trailing" : positions.includes(field) ? "argument" : "flag",
      kind: kindOf(property.type),
      flag: flagOf(field),
      short: SHORT_FLAGS[field],
      placeholder: PLACEHOLDERS[field] ?? field.toUpperCase(),
      isOptional: property.isOptional,
      description: Option.getOrElse(AST.getDescriptionAnnotation(property), () => ""),
    }
  })
  const rank = ({ field, place }: Parameter): number =>
    place === "argument" ? positions.indexOf(field as keyof A & string) : positions.length + Number(place === "flag")
  return {
    ...manual,
    parameters: parameters.sort((a, b) => rank(a) - rank(b)),
    run: (fields, output) =>
      Effect.flatMap(decodeRequest(input, fields, termsOf("cli")), (input) => run(input, output)),
  }
}

export const placed = (command: Command, place: Parameter["place"]): Array<Parameter> =>
  command.parameters.filter((parameter) => parameter.place === place)

/** A parameter as it is written: `--commit REV`, `PATH...` or `-- CMD...`. */
export const labelOf = ({ place, kind, flag, short, placeholder }: Parameter): string => {
  if (short !== undefined) return `${short}, ${flag}`
  if (place === "flag") return kind === "switch" ? flag : `${flag} ${placeholder}`
  return `${place === "trailing" ? "-- " : ""}${placeholder}${kind === "list" ? "..." : ""}`
}

export const descriptionOf = ({ place, kind, description }: Parameter): string =>
  place === "flag" && kind === "list" ? `${description} Repeatable.` : description

export const usageOf = (name: string, command: Command): string => {
  const word = (parameter: Parameter): string => (parameter.isOptional ? `[${labelOf(parameter)}]` : labelOf(parameter))
  const required = placed(command, "flag").filter(({ isOptional }) => !isOptional)
  const before = [...placed(command, "argument"), ...required].map(word)
  return ["boxsync", name, ...before, "[flags]", ...placed(command, "trailing").map(word)].join(" ")
}
