import * as CliConfig from "@effect/cli/CliConfig"
import * as Descriptor from "@effect/cli/CommandDescriptor"
import type { CommandDirective, UserDefined } from "@effect/cli/CommandDirective"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { InvalidRequestError, refuse } from "../../domain/errors.ts"
import type { Failure } from "../failure.ts"
import { VERSION } from "../version.ts"
import { type Command, type Parameter, placed, usageOf } from "./command.ts"
import { guard, suggestion, unwrap } from "./guard.ts"
import { commandHelp, overview } from "./help.ts"
import { ownWords } from "./invocation.ts"
import type { Output, Printout } from "./output.ts"
import type { Style } from "./style.ts"
import { type Choice, type Commands, completions, type Fields, type Tree, treeOf } from "./tree.ts"

/** A command's code is loaded only when it is wanted. */
const COMMANDS = new Map<string, () => Promise<Command>>([
  ["check", async () => (await import("./commands/check.ts")).checkCommand],
  ["sync", async () => (await import("./commands/sync.ts")).syncCommand],
  ["run", async () => (await import("./commands/run.ts")).runCommand],
  ["exec", async () => (await import("./commands/exec.ts")).execCommand],
  ["shell", async () => (await import("./commands/run.ts")).shellCommand],
  ["watch", async () => (await import("./commands/watch.ts")).watchCommand],
  ["pull", async () => (await import("./commands/pull.ts")).pullCommand],
  ["forward", async () => (await import("./commands/forward.ts")).forwardCommand],
  ["doctor", async () => (await import("./commands/doctor.ts")).doctorCommand],
  ["why", async () => (await import("./commands/why.ts")).whyCommand],
  ["jobs list", async () => (await import("./commands/jobs.ts")).listCommand],
  ["jobs logs", async () => (await import("./commands/jobs.ts")).logsCommand],
  ["jobs wait", async () => (await import("./commands/jobs.ts")).waitCommand],
  ["jobs stop", async () => (await import("./commands/jobs.ts")).stopCommand],
  ["init", async () => (await import("./commands/project.ts")).initCommand],
  ["allow", async () => (await import("./commands/project.ts")).allowCommand],
  ["build", async () => (await import("./commands/build.ts")).buildCommand],
  ["dests list", async () => (await import("./commands/dests.ts")).listCommand],
  ["dests remove", async () => (await import("./commands/dests.ts")).removeCommand],
  ["box add", async () => (await import("./commands/box.ts")).addCommand],
  ["box list", async () => (await import("./commands/box.ts")).listCommand],
  ["box use", async () => (await import("./commands/project.ts")).useCommand],
  ["box stop", async () => (await import("./commands/box.ts")).stopCommand],
  ["box remove", async () => (await import("./commands/box.ts")).removeCommand],
  ["box check", async () => (await import("./commands/box.ts")).checkCommand],
  ["resident status", async () => (await import("./commands/resident.ts")).statusCommand],
  ["resident stop", async () => (await import("./commands/resident.ts")).stopCommand],
  ["serve", async () => (await import("./commands/serve.ts")).serveCommand],
  ["hook", async () => (await import("./commands/hook.ts")).hookCommand],
  ["mcp", async () => (await import("./commands/mcp.ts")).mcpCommand],
])

export const allCommands: Effect.Effect<Commands> = Effect.promise(
  async () => new Map(await Promise.all([...COMMANDS].map(async ([name, load]) => [name, await load()] as const))),
)

/** The guard offers the nearest flag, so the library need not measure each word against each flag. */
const CONFIG = CliConfig.make({ isCaseSensitive: true, showBuiltIns: false, autoCorrectLimit: Infinity })

/** No value is declared as a path and nothing prompts, so the library asks for none of its services. */
const directiveOf = (tree: Tree, words: ReadonlyArray<string>): Effect.Effect<CommandDirective<Choice>, unknown> =>
  Descriptor.parse(tree, ["boxsync", ...words], CONFIG) as Effect.Effect<CommandDirective<Choice>, unknown>

/** What a command line asks for. */
export type Wish = { readonly command: Command; readonly fields: Fields } | { readonly show: Printout }

type Wishing = Effect.Effect<Wish, InvalidRequestError>

const fieldsOf = (choice: Choice): Fields =>
  "fields" in choice ? choice.fields : fieldsOf(Option.getOrThrow(choice.subcommand)[1])

const absenceOf = ({ place, flag, placeholder }: Parameter): string =>
  place === "trailing" ? "The command to run goes after --." : `${place === "flag" ? flag : placeholder} is required.`

/** `--baseline` takes a revision in `run`, and none in `exec`. */
const surplusText = (word: string, name: string, command: Command, args: ReadonlyArray<string>): string => {
  const before = placed(command, "flag").find(({ flag }) => flag === args[args.indexOf(word) - 1])
  const aside = before?.kind === "switch" ? ` In ${name}, ${before.flag} takes no value.` : ""
  return `Unexpected argument ${JSON.stringify(word)}.${aside}`
}

const wishOfCommand = (name: string, command: Command, args: ReadonlyArray<string>): Wishing =>
  Effect.gen(function* () {
    const wantsHelp = ownWords(args).some((word) => word === "--help" || word === "-h")
    const { words, trailing } = wantsHelp ? { words: ["--help"], trailing: [] } : yield* guard(name, command, args)
    // The library tries each flag that it knows on each word, which a warm sync would feel.
    const parameters = command.parameters.filter(
      ({ place, flag }) => wantsHelp || place !== "flag" || words.includes(flag),
    )
    const tree = treeOf(new Map([[name, { ...command, parameters }]]))
    const directive = yield* Effect.orDie(directiveOf(tree, [...name.split(" "), ...words]))
    if (directive._tag === "BuiltIn" && directive.option._tag === "ShowHelp") {
      const { helpDoc } = directive.option
      return { show: (style) => commandHelp(name, command, helpDoc, style) }
    }

    const { value, leftover } = directive as UserDefined<Choice>
    const cmdField = placed(command, "trailing")[0]?.field ?? ""
    const { [cmdField]: beforeDashes = leftover.map(unwrap), ...fields } = fieldsOf(value)
    if (trailing.length > 0) fields[cmdField] = trailing
    const usage = `Usage: ${usageOf(name, command)}`
    const missing = command.parameters.find(({ field, isOptional }) => !isOptional && !(field in fields))
    if (missing !== undefined) return yield* refuse(missing.field, `${absenceOf(missing)} ${usage}`)
    const [surplus] = beforeDashes as ReadonlyArray<string>
    if (surplus !== undefined)
      return yield* refuse("arguments", `${surplusText(surplus, name, command, args)} ${usage}`)
    return { command, fields }
  })

/** How many of the words would name the command. */
const nameLengthOf = ([first]: ReadonlyArray<string>): number =>
  [...COMMANDS.keys()].some((name) => name.startsWith(`${first} `)) ? 2 : 1

const unknownCommand = (args: ReadonlyArray<string>): InvalidRequestError => {
  if (/^--completions(=|$)/.test(args[0] ?? ""))
    return new InvalidRequestError({ field: "completions", message: "--completions needs a shell: bash, zsh or fish." })
  const name = args.slice(0, nameLengthOf(args)).join(" ")
  const isFlagFirst = name.startsWith("-") && args.length > 1
  const known = [...COMMANDS.keys(), "--help", "--version", "--completions"]
  const cure = isFlagFirst ? " Flags go after the command." : suggestion(name, known)
  return new InvalidRequestError({ field: "command", message: `Unknown command ${name}.${cure} See boxsync --help.` })
}

/** For a line that names no command. */
const wishOfTheWhole = (args: ReadonlyArray<string>): Wishing =>
  Effect.gen(function* () {
    const commands = yield* allCommands
    const tree = treeOf(commands)
    const directive = yield* Effect.mapError(directiveOf(tree, args), () => unknownCommand(args))
    const option = directive._tag === "BuiltIn" ? directive.option : undefined
    if (option?._tag === "ShowCompletions") {
      const script = yield* completions(option.shellType, commands)
      return { show: () => script }
    }
    // The library overlooks an unknown word beside --help, and has flags of its own.
    if (!/^(--help|-h)?$/.test(args[nameLengthOf(args) - 1] ?? "")) return yield* unknownCommand(args)
    return { show: (style: Style) => overview(Descriptor.getHelp(tree, CONFIG), style) }
  })

export const wishOf = (args: ReadonlyArray<string>): Wishing => {
  if (args[0] === "help") return wishOf([...args.slice(1), "--help"])
  if (ownWords(args).includes("--version")) return Effect.succeed({ show: () => [VERSION] })
  const nameLength = nameLengthOf(args)
  const name = args.slice(0, nameLength).join(" ")
  const load = COMMANDS.get(name)
  if (load === undefined) return wishOfTheWhole(args)
  return Effect.flatMap(Effect.promise(load), (command) => wishOfCommand(name, command, args.slice(nameLength)))
}

/** Does what `args` ask for, and gives the exit code. */
export const dispatch = (args: ReadonlyArray<string>, output: Output): Effect.Effect<number, Failure> =>
  Effect.flatMap(wishOf(args), (wish) => {
    if ("command" in wish) return wish.command.run(wish.fields, output)
    output.print("stdout", wish.show)
    return Effect.succeed(0)
  })
