import * as Effect from "effect/Effect"
import { InvalidRequestError } from "../../domain/errors.ts"
import type { Failure } from "../failure.ts"
import { VERSION } from "../version.ts"
import type { Command } from "./command.ts"
import { commandHelp, overview } from "./help.ts"
import { ownWords } from "./invocation.ts"
import type { Output, Printout } from "./output.ts"
import { parse, suggestion } from "./parse.ts"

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
  ["box remove", async () => (await import("./commands/box.ts")).removeCommand],
  ["box check", async () => (await import("./commands/box.ts")).checkCommand],
  ["resident status", async () => (await import("./commands/resident.ts")).statusCommand],
  ["resident stop", async () => (await import("./commands/resident.ts")).stopCommand],
  ["serve", async () => (await import("./commands/serve.ts")).serveCommand],
  ["mcp", async () => (await import("./commands/mcp.ts")).mcpCommand],
])

export const allCommands: Effect.Effect<ReadonlyMap<string, Command>> = Effect.promise(
  async () => new Map(await Promise.all([...COMMANDS].map(async ([name, load]) => [name, await load()] as const))),
)

const hasFlag = (args: ReadonlyArray<string>, flag: string): boolean => ownWords(args).includes(flag)

const unknownCommand = (name: string, args: ReadonlyArray<string>): InvalidRequestError => {
  const isFlagFirst = name.startsWith("-") && args.length > 1
  const known = [...COMMANDS.keys(), "--help", "--version", "--completions"]
  const cure = isFlagFirst ? " Flags go after the command." : suggestion(name, known)
  return new InvalidRequestError({ field: "command", message: `Unknown command ${name}.${cure} See boxsync --help.` })
}

/** Runs the command that `args` name, and gives its exit code. */
export const dispatch = (args: ReadonlyArray<string>, output: Output): Effect.Effect<number, Failure> =>
  Effect.gen(function* () {
    const show = (text: Printout): number => {
      output.print("stdout", text)
      return 0
    }
    if (args[0] === "help") return yield* dispatch([...args.slice(1), "--help"], output)
    if (hasFlag(args, "--version")) return show(() => [VERSION])
    if (args[0]?.split("=")[0] === "--completions") {
      const { completions } = yield* Effect.promise(() => import("./completions.ts"))
      const script = yield* completions(args[0].split("=")[1] ?? args[1] ?? "", yield* allCommands)
      return show(() => script)
    }

    const wantsHelp = hasFlag(args, "--help") || hasFlag(args, "-h")
    const isGroup = [...COMMANDS.keys()].some((name) => name.startsWith(`${args[0]} `))
    const nameLength = isGroup ? 2 : 1
    const name = args.slice(0, nameLength).join(" ")
    const load = COMMANDS.get(name)
    if (load === undefined) {
      if (!/^(--help|-h)?$/.test(args[nameLength - 1] ?? "")) return yield* unknownCommand(name, args)
      const commands = yield* allCommands
      return show((style) => overview(commands, style))
    }

    const command = yield* Effect.promise(load)
    if (wantsHelp) return show((style) => commandHelp(name, command, style))
    return yield* command.run(yield* parse(name, command, args.slice(nameLength)), output)
  })
