import { parseArgs } from "node:util"
import * as AutoCorrect from "@effect/cli/AutoCorrect"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Either from "effect/Either"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { type Command, type Parameter, placed } from "./command.ts"

const MOST_TYPOS = 2

/** A command line, checked and made unambiguous. */
export interface Words {
  /** Flags and arguments, each value as a JSON string. */
  readonly quoted: ReadonlyArray<string>
  readonly trailing: ReadonlyArray<string>
}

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

/**
 * Left to itself, `@effect/cli` takes an unknown flag for an argument, lets a switch swallow a following `1` or `n`,
 * and trims or drops the values of a repeated flag. So it gets only known flags, and values that are quoted.
 */
export const checkWords = (
  name: string,
  command: Command,
  args: ReadonlyArray<string>,
): Either.Either<Words, InvalidRequestError> => {
  const flags = new Map(placed(command, "flag").map((parameter) => [parameter.flag, parameter]))
  const [takesTrailing] = placed(command, "trailing")
  const options = Object.fromEntries(
    [...flags].map(([flag, { kind }]) => [flag.slice(2), { type: kind === "switch" ? "boolean" : "string" } as const]),
  )
  const quoted: Array<string> = []
  for (const token of parseArgs({ args: [...args], options, strict: false, tokens: true }).tokens) {
    if (token.kind === "option-terminator") {
      if (takesTrailing) return Either.right({ quoted, trailing: args.slice(token.index + 1) })
    } else if (token.kind === "positional") quoted.push(JSON.stringify(token.value))
    else {
      const parameter = flags.get(token.rawName)
      if (parameter === undefined) {
        const field = args[token.index]?.split("=")[0] ?? token.rawName
        const cure = suggestion(field, [...flags.keys()]) || (takesTrailing ? " A command to run goes after --." : "")
        const message = `Unknown flag ${field}.${cure} See boxsync ${name} --help.`
        return refuse(field, message)
      }
      const isRepeat = quoted.includes(parameter.flag)
      const message = complaintAbout(parameter, token, isRepeat)
      if (message !== undefined) return refuse(parameter.field, message)
      if (token.value !== undefined) quoted.push(parameter.flag, JSON.stringify(token.value))
      else if (!isRepeat) quoted.push(parameter.flag)
    }
  }
  return Either.right({ quoted, trailing: [] })
}
