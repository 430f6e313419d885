import { type Command, type Parameter, placed } from "./command.ts"
import { type Style, wrapped } from "./style.ts"

const WIDTH = 80

/** A parameter as help shows it: `--commit REV`, `PATH...` or `-- CMD...`. */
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

const wrap = (text: string, indent = 0): string => wrapped(text, WIDTH - indent).join(`\n${" ".repeat(indent)}`)

const table = (rows: ReadonlyArray<readonly [string, string]>): Array<string> => {
  const width = Math.max(...rows.map(([label]) => label.length))
  return rows.map(([label, text]) => `  ${label.padEnd(width)}  ${wrap(text, width + 4)}`)
}

const section = (title: string, lines: ReadonlyArray<string>, style: Style): Array<string> =>
  lines.length === 0 ? [] : ["", style.bold(title), ...lines]

const examples = (list: Command["examples"], style: Style): Array<string> =>
  list.flatMap(([purpose, line]) => [style.dim(`  # ${purpose}`), `  ${line}`])

export const commandHelp = (name: string, command: Command, style: Style): Array<string> => {
  const described = (...parameters: Array<Parameter>): Array<string> =>
    table(parameters.map((parameter) => [labelOf(parameter), descriptionOf(parameter)]))
  return [
    wrap(command.summary),
    ...(command.details === undefined ? [] : ["", wrap(command.details)]),
    ...section("Usage", [`  ${usageOf(name, command)}`], style),
    ...section("Arguments", described(...placed(command, "argument"), ...placed(command, "trailing")), style),
    ...section("Flags", described(...placed(command, "flag")), style),
    ...section("Examples", examples(command.examples, style), style),
  ]
}

const GENERAL_FLAGS = [
  ["-h, --help", "Show a command's flags and examples."],
  ["--version", "Show boxsync's version."],
  ["--completions SHELL", "Print the completion script for bash, zsh or fish."],
] as const

const BOXES = [
  ["local", "A separate folder on this machine, with no isolation."],
  ["dir:/root", "Any folder on this machine."],
  ["ssh://[user@]host[/root]", "A machine that your ssh reaches."],
  ["docker://name[/root]", "A running container. podman:// works too."],
  ["k8s://namespace/pod[/root]", "A pod, through kubectl."],
  ["https://host", "A sandbox that runs boxsync serve."],
  ["NAME", "One that you named with boxsync box add."],
] as const

const FIRST_STEPS = [
  ["Sync this folder to a box", "boxsync sync --box ssh://dev@build-host"],
  ["Sync, run the tests, and see which failures are yours", "boxsync run --baseline origin/main -- npm test"],
  ["Complete commands and flags in bash, from ~/.bashrc", "source <(boxsync --completions bash)"],
] as const

export const overview = (commands: ReadonlyMap<string, Command>, style: Style): Array<string> => [
  wrap("boxsync makes a folder on a box hold the files of your checkout, and runs commands there."),
  ...section("Usage", ["  boxsync COMMAND [arguments] [flags]"], style),
  ...section("Commands", table([...commands].map(([name, { summary }]) => [name, summary])), style),
  ...section("Boxes (--box BOX, else BOXSYNC_BOX, else local)", table(BOXES), style),
  ...section("Flags", table(GENERAL_FLAGS), style),
  ...section("Examples", examples(FIRST_STEPS, style), style),
]
