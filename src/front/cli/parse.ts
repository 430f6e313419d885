// `@effect/cli` does not parse here, because it changes what was typed: it trims the values of a repeated flag and drops
// empty ones, lets a switch swallow a following `1` or `n`, and takes an unknown flag for an argument.
import { parseArgs } from "node:util"
import * as AutoCorrect from "@effect/cli/AutoCorrect"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Either from "effect/Either"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { type Command, type Parameter, placed } from "./command.ts"
import { usageOf } from "./help.ts"

const MOST_TYPOS = 2

/** A sentence that offers the known word nearest to a mistyped one, if any is near. */
export const suggestion = (typed: string, known: ReadonlyArray<string>): string => {
  const typos = (word: string): number =>
    AutoCorrect.levensteinDistance(typed.slice(0, 40), word, CliConfig.defaultConfig)
  const [nearest] = known.filter((word) => typos(word) <= MOST_TYPOS).sort((a, b) => typos(a) - typos(b))
  return nearest === undefined ? "" : ` Did you mean ${nearest}?`
}

const complaintAbout = (
  { flag, kind, placeholder }: Parameter,
  given: { readonly value?: string | undefined; readonly inlineValue?: boolean | undefined },
  isRepeat: boolean,
): string | undefined => {
  if (kind === "switch") return given.value === undefined ? undefined : `${flag} takes no value.`
  // `--exclude --dry-run` must not exclude a file of that name and really sync.
  if (given.value === undefined || (!given.inlineValue && given.value.startsWith("--")))
    return `${flag} needs a value: ${flag} ${placeholder}. Write one that starts with -- as ${flag}=${placeholder}.`
  return isRepeat && kind !== "list" ? `${flag} was given twice. Give it once.` : undefined
}

const absenceOf = ({ place, flag, placeholder }: Parameter): string =>
  place === "trailing" ? "The command to run goes after --." : `${place === "flag" ? flag : placeholder} is required.`

/** The fields that a command's words give. Their Schema has yet to check them. */
export const parse = (
  name: string,
  command: Command,
  args: ReadonlyArray<string>,
): Either.Either<Record<string, unknown>, InvalidRequestError> => {
  const flags = new Map(placed(command, "flag").map((parameter) => [parameter.flag, parameter]))
  const [trailing] = placed(command, "trailing")
  const options = Object.fromEntries(
    [...flags].map(([flag, { kind }]) => [flag.slice(2), { type: kind === "switch" ? "boolean" : "string" } as const]),
  )
  const fields: Record<string, unknown> = {}
  const take = ({ field, flag, kind }: Parameter, value: string | undefined): void => {
    if (kind === "switch") fields[field] = !flag.startsWith("--no-")
    else if (kind === "list") fields[field] = [fields[field] ?? [], value].flat()
    else fields[field] = kind === "number" ? Number(value) : value
  }

  let surplus: string | undefined
  for (const token of parseArgs({ args: [...args], options, strict: false, tokens: true }).tokens) {
    if (token.kind === "option") {
      const parameter = flags.get(token.rawName) ?? command.parameters.find(({ short }) => short === token.rawName)
      if (parameter === undefined) {
        const typed = args[token.index]?.split("=")[0] ?? token.rawName
        const cure = suggestion(typed, [...flags.keys()]) || (trailing ? " A command to run goes after --." : "")
        return refuse(typed, `Unknown flag ${typed}.${cure} See boxsync ${name} --help.`)
      }
      const complaint = complaintAbout(parameter, token, parameter.field in fields)
      if (complaint !== undefined) return refuse(parameter.field, complaint)
      take(parameter, token.value)
    } else if (token.kind === "positional") {
      const parameter = placed(command, "argument").find(({ field, kind }) => kind === "list" || !(field in fields))
      // `--baseline` takes a revision in `run`, and none in `exec`.
      const before = flags.get(args[token.index - 1] ?? "")
      const aside = before?.kind === "switch" ? ` In ${name}, ${before.flag} takes no value.` : ""
      if (parameter === undefined) surplus ??= `Unexpected argument ${JSON.stringify(token.value)}.${aside}`
      else take(parameter, token.value)
    } else if (trailing !== undefined) {
      if (token.index + 1 < args.length) fields[trailing.field] = args.slice(token.index + 1)
      break
    }
  }

  const usage = `Usage: ${usageOf(name, command)}`
  const missing = command.parameters.find(({ field, isOptional }) => !isOptional && !(field in fields))
  if (missing !== undefined) return refuse(missing.field, `${absenceOf(missing)} ${usage}`)
  return surplus === undefined ? Either.right(fields) : refuse("arguments", `${surplus} ${usage}`)
}
