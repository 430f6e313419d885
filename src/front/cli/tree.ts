// The commands as a tree of `@effect/cli`, which routes, parses, and writes the help and the completions.
import * as Args from "@effect/cli/Args"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import * as Options from "@effect/cli/Options"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type Command, descriptionOf, type Parameter } from "./command.ts"
import { unwrap } from "./guard.ts"

export type Commands = ReadonlyMap<string, Command>

export type Fields = Record<string, unknown>

/** What a command line comes to: a command's fields, or a level of the tree with what was chosen below it. */
export type Choice =
  { readonly fields: Fields } | { readonly subcommand: Option.Option<readonly [name: string, Choice]> }

export type Tree = Descriptor.Command<Choice>

/** For a value that is declared as text, the completions would offer nothing. One declared as a path is made absolute. */
type Values = "text" | "path"

const typedValue = ({ kind }: Parameter, word: string): string | number =>
  kind === "number" ? Number(unwrap(word)) : unwrap(word)

const valuesOf = (words: ReadonlyArray<string>): Array<string> | undefined =>
  words.length === 0 ? undefined : words.map(unwrap)

// All are optional here, since the Schema says better what is missing.
const optionOf = (parameter: Parameter, values: Values): Options.Options<unknown> => {
  const { flag, short, kind, placeholder } = parameter
  const described = Options.withDescription(descriptionOf(parameter))
  if (kind === "switch") {
    const aliases = short === undefined ? [] : [short.slice(1)]
    const isGiven = described(Options.boolean(flag.slice(2), { aliases }))
    return Options.map(isGiven, (is) => (is ? !flag.startsWith("--no-") : undefined))
  }
  const declared = values === "path" ? Options.file(flag.slice(2)) : Options.text(flag.slice(2))
  const option = described(Options.withPseudoName(declared, placeholder))
  return kind === "list"
    ? Options.map(Options.repeated(option), valuesOf)
    : Options.map(Options.optional(option), (word) =>
        Option.isSome(word) ? typedValue(parameter, word.value) : undefined,
      )
}

const argumentOf = (parameter: Parameter, values: Values): Args.Args<unknown> => {
  const declared = (values === "path" ? Args.path : Args.text)({ name: parameter.placeholder })
  const argument = Args.withDescription(declared, parameter.description)
  return parameter.kind === "list"
    ? Args.map(Args.repeated(argument), valuesOf)
    : Args.map(Args.optional(argument), (word) => (Option.isSome(word) ? typedValue(parameter, word.value) : undefined))
}

const leafOf = (name: string, command: Command, values: Values): Tree => {
  const [positions, flags] = Arr.partition(command.parameters, ({ place }) => place === "flag")
  const options = Options.all(flags.map((flag) => optionOf(flag, values)))
  const args = Args.all(positions.map((position) => argumentOf(position, values)))
  const leaf = Descriptor.withDescription(Descriptor.make(name, options, args), command.summary)
  // Of no parameters, the library gives no list.
  return Descriptor.map(leaf, ({ options = [], args = [] }) => {
    const all = [...Arr.zip(flags, options), ...Arr.zip(positions, args)]
    const given = all.flatMap(([{ field }, value]) => (value === undefined ? [] : [[field, value]]))
    return { fields: Object.fromEntries(given) }
  })
}

type Below = readonly [words: ReadonlyArray<string>, command: Command]

const branchOf = (name: string, commands: Arr.NonEmptyReadonlyArray<Below>, values: Values): Tree => {
  const [words, command] = commands[0]
  if (words.length === 0) return leafOf(name, command, values)
  const children = Arr.map(
    Arr.groupWith(commands, ([a], [b]) => a[0] === b[0]),
    (group) => {
      const [first = ""] = group[0][0]
      const below = Arr.map(group, ([words, command]): Below => [words.slice(1), command])
      return [first, branchOf(first, below, values)] as const
    },
  )
  return Descriptor.withSubcommands(Descriptor.make(name), children)
}

export const treeOf = (commands: Commands, values: Values = "text"): Tree => {
  const named = [...commands].map(([name, command]): Below => [name.split(" "), command])
  return branchOf("boxsync", named as Arr.NonEmptyArray<Below>, values)
}

const SCRIPTS = {
  bash: Descriptor.getBashCompletions,
  zsh: Descriptor.getZshCompletions,
  fish: Descriptor.getFishCompletions,
}

/** `@effect/cli` offers these with every command, where boxsync does not take them. */
const BUILT_IN = "(wizard|log-level|completions)"

/** A shell's script, with the faults of `@effect/cli`'s corrected. */
export const completions = (shell: keyof typeof SCRIPTS, commands: Commands): Effect.Effect<Array<string>> =>
  Effect.map(SCRIPTS[shell](treeOf(commands, "path"), "boxsync"), (lines) =>
    lines
      .map((line) => line.replace(new RegExp(` --${BUILT_IN}`, "g"), ""))
      .filter((line) => !new RegExp(`(--|-l )${BUILT_IN}`).test(line))
      .map((line) =>
        line
          // bash: a subcommand's subcommands are never reached.
          .replace(/boxsync,(\w+),/, "boxsync__$1,")
          // zsh: an argument has a field too many, which zsh tries to run, and what may be repeated lacks its star.
          .replace(/'(--.* Repeatable\.\])/, "'*$1")
          .replace(/'(:?):<(\w+)>(?: -- [^:]*)?:PATH:/, (_, optional, name) => `'${optional || "*"}:${name}:`),
      ),
  )
