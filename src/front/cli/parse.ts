import * as Args from "@effect/cli/Args"
import * as CliConfig from "@effect/cli/CliConfig"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import type { CommandDirective } from "@effect/cli/CommandDirective"
import * as Options from "@effect/cli/Options"
import * as Effect from "effect/Effect"
import { InvalidRequestError } from "../../domain/errors.ts"
import { type Command, type Parameter, placed } from "./command.ts"
import { usageOf } from "./help.ts"
import { checkWords } from "./words.ts"

type Fields = Record<string, unknown>

const unquote = (word: string): string => JSON.parse(word)

const listOf = (words: ReadonlyArray<string>): Array<string> | undefined =>
  words.length === 0 ? undefined : words.map(unquote)

/** What reads one value. */
export interface Readers {
  readonly option: (name: string) => Options.Options<string>
  readonly argument: (config: { readonly name: string }) => Args.Args<string>
}

const TEXT: Readers = { option: Options.text, argument: Args.text }

const optionOf = ({ flag, kind, description }: Parameter, readers: Readers): Options.Options<unknown> => {
  const name = flag.slice(2)
  if (kind === "switch")
    return Options.map(Options.withDescription(Options.boolean(name), description), (isGiven) =>
      isGiven ? !name.startsWith("no-") : undefined,
    )
  const text = Options.withDescription(readers.option(name), description)
  if (kind === "list") return Options.map(Options.repeated(text), listOf)
  const value = (word: string): unknown => (kind === "number" ? Number(unquote(word)) : unquote(word))
  return Options.withDefault(Options.map(text, value), undefined)
}

const argumentOf = ({ placeholder, kind }: Parameter, readers: Readers): Args.Args<unknown> => {
  const text = readers.argument({ name: placeholder })
  return kind === "list" ? Args.map(Args.repeated(text), listOf) : Args.withDefault(Args.map(text, unquote), undefined)
}

const byField = <A>(parameters: ReadonlyArray<Parameter>, make: (parameter: Parameter) => A): Record<string, A> =>
  Object.fromEntries(parameters.map((parameter) => [parameter.field, make(parameter)]))

export const descriptorOf = (name: string, command: Command, readers: Readers = TEXT): Descriptor.Command<Fields> => {
  const options = byField(placed(command, "flag"), (flag) => optionOf(flag, readers))
  const args = byField(placed(command, "argument"), (argument) => argumentOf(argument, readers))
  const allArgs: Args.Args<Fields> = Object.keys(args).length > 0 ? Args.all(args) : Args.map(Args.none, () => ({}))
  return Descriptor.make(name, Options.all(options), allArgs).pipe(
    Descriptor.withDescription(command.summary),
    Descriptor.map(({ options, args }) => ({ ...options, ...args })),
  )
}

const absenceOf = ({ place, flag, placeholder }: Parameter): string =>
  place === "trailing" ? "The command to run goes after --." : `${place === "flag" ? flag : placeholder} is required.`

/** The fields that a command's words give. Their Schema has yet to check them. */
export const parse = (
  name: string,
  command: Command,
  args: ReadonlyArray<string>,
): Effect.Effect<Fields, InvalidRequestError> =>
  Effect.gen(function* () {
    const refuse = (field: string, problem: string): InvalidRequestError =>
      new InvalidRequestError({ field, message: `${problem} Usage: ${usageOf(name, command)}` })

    const { quoted, trailing } = yield* checkWords(name, command, args)
    const parsing = Descriptor.parse(descriptorOf(name, command), [name, ...quoted], CliConfig.defaultConfig)
    // Only path options and prompts use the platform's services, and loading those would slow every start.
    const directive = yield* Effect.orDie(parsing) as Effect.Effect<CommandDirective<Fields>>
    if (directive._tag !== "UserDefined") return yield* Effect.dieMessage("A built-in flag reached the parser.")

    const all = { ...directive.value, ...(trailing.length > 0 && byField(placed(command, "trailing"), () => trailing)) }
    const missing = command.parameters.find(({ field, isOptional }) => !isOptional && all[field] === undefined)
    if (missing !== undefined) return yield* refuse(missing.field, absenceOf(missing))
    const [extra] = directive.leftover
    if (extra !== undefined) {
      // `--baseline` takes a revision in `run`, and none in `exec`.
      const before = quoted[quoted.lastIndexOf(extra) - 1]
      const aside = before?.startsWith("--") ? ` In ${name}, ${before} takes no value.` : ""
      return yield* refuse("arguments", `Unexpected argument ${extra}.${aside}`)
    }
    return Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined))
  })
