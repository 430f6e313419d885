import * as Args from "@effect/cli/Args"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import * as Options from "@effect/cli/Options"
import * as Arr from "effect/Array"
import * as Effect from "effect/Effect"
import { InvalidRequestError } from "../../domain/errors.ts"
import { type Command, placed } from "./command.ts"

const SCRIPTS = new Map([
  ["bash", Descriptor.getBashCompletions],
  ["zsh", Descriptor.getZshCompletions],
  ["fish", Descriptor.getFishCompletions],
])

// Every value is declared as a path: most are, and for plain text the scripts would offer nothing.
const descriptorOf = (name: string, command: Command): Descriptor.Command<unknown> => {
  const options = placed(command, "flag").map(({ flag, kind, description }) => {
    const option: Options.Options<unknown> = (kind === "switch" ? Options.boolean : Options.file)(flag.slice(2))
    return Options.withDescription(option, description)
  })
  const args = placed(command, "argument").map(({ placeholder, kind }): Args.Args<unknown> => {
    const path = Args.path({ name: placeholder })
    return kind === "list" ? Args.repeated(path) : Args.optional(path)
  })
  return Descriptor.withDescription(Descriptor.make(name, Options.all(options), Args.all(args)), command.summary)
}

type Subcommand = readonly [words: ReadonlyArray<string>, command: Command]

const treeOf = (name: string, commands: Arr.NonEmptyReadonlyArray<Subcommand>): Descriptor.Command<unknown> => {
  const [words, command] = commands[0]
  if (words.length === 0) return descriptorOf(name, command)
  const children = Arr.map(
    Arr.groupWith(commands, ([a], [b]) => a[0] === b[0]),
    (group) => {
      const [first = ""] = group[0][0]
      const below = Arr.map(group, ([words, command]): Subcommand => [words.slice(1), command])
      return [first, treeOf(first, below)] as const
    },
  )
  return Descriptor.withSubcommands(Descriptor.make(name), children)
}

/** `@effect/cli` offers these with every command, where boxsync does not take them. */
const BUILT_IN = "(wizard|log-level|completions)"

/** Corrects the faults of `@effect/cli`'s scripts. */
const mended = (lines: ReadonlyArray<string>, repeatable: ReadonlySet<string>): Array<string> =>
  lines
    .map((line) => line.replace(new RegExp(` --${BUILT_IN}`, "g"), ""))
    .filter((line) => !new RegExp(`(--|-l )${BUILT_IN}`).test(line))
    .map((line) =>
      line
        // bash: a subcommand's subcommands are never reached.
        .replace(/boxsync,(\w+),/, "boxsync__$1,")
        // zsh: an argument has a field too many, which zsh tries to run, and what may be repeated lacks its star.
        .replace(/'(:?):<(\w+)>:PATH:/, (_, optional, name) => `'${optional || "*"}:${name}:`)
        .replace(/'(--[a-z-]+)\[/, (spec, flag) => (repeatable.has(flag) ? `'*${flag}[` : spec)),
    )

export const completions = (
  shell: string,
  commands: ReadonlyMap<string, Command>,
): Effect.Effect<Array<string>, InvalidRequestError> => {
  const script = SCRIPTS.get(shell)
  const named = [...commands].map(([name, command]): Subcommand => [name.split(" "), command])
  const flags = [...commands.values()].flatMap((command) => placed(command, "flag"))
  const repeatable = new Set(flags.filter(({ kind }) => kind === "list").map(({ flag }) => flag))
  return script === undefined || !Arr.isNonEmptyArray(named)
    ? new InvalidRequestError({ field: "completions", message: "--completions needs a shell: bash, zsh or fish." })
    : Effect.map(script(treeOf("boxsync", named), "boxsync"), (lines) => mended(lines, repeatable))
}
