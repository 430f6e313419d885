// Lays out the help that `@effect/cli` writes. Its own layout gives each flag seven lines.
import * as HelpDoc from "@effect/cli/HelpDoc"
import * as Span from "@effect/cli/HelpDoc/Span"
import { type Command, usageOf } from "./command.ts"
import { type Style, wrapped } from "./style.ts"

const WIDTH = 80

type Rows = ReadonlyArray<readonly [label: string, text: string]>

const textOf = (span: Span.Span): string => {
  if (Span.isSequence(span)) return textOf(span.left) + textOf(span.right)
  return typeof span.value === "string" ? span.value : textOf(span.value)
}

const blocksOf = (doc: HelpDoc.HelpDoc): Array<HelpDoc.HelpDoc> =>
  HelpDoc.isSequence(doc) ? [...blocksOf(doc.left), ...blocksOf(doc.right)] : [doc]

const rowsOf = (block: HelpDoc.HelpDoc): Rows => {
  // A parameter's first paragraph names its type, and its last ones say that it is optional.
  if (HelpDoc.isDescriptionList(block))
    return block.definitions.map(([label, about]) => [
      textOf(label)
        .replace(/[(<>)]/g, "")
        .replace(/^(-.*)\.{3}$/, "$1"),
      textOf(HelpDoc.getSpan(blocksOf(about)[1] ?? HelpDoc.empty)),
    ])
  // A command is listed with all its flags. A group of commands has no summary.
  const lines = HelpDoc.isEnumeration(block) ? block.elements.map((line) => textOf(HelpDoc.getSpan(line))) : []
  return lines.flatMap((line) => {
    const [, name, summary] = /^([a-z]+(?: [a-z]+)?).* {2}(\S.*)$/.exec(line) ?? []
    return name && summary ? [[name, summary] as const] : []
  })
}

/** The rows below one of the library's headings. */
const rowsBelow = (heading: string, doc: HelpDoc.HelpDoc): Rows => {
  const blocks = blocksOf(doc)
  const start = blocks.findIndex((block) => HelpDoc.isHeader(block) && textOf(block.value) === heading)
  const end = blocks.findIndex((block, at) => at > start && HelpDoc.isHeader(block))
  return start < 0 ? [] : blocks.slice(start, end < 0 ? undefined : end).flatMap(rowsOf)
}

const wrap = (text: string, indent = 0): string => wrapped(text, WIDTH - indent).join(`\n${" ".repeat(indent)}`)

const table = (rows: Rows): Array<string> => {
  const width = Math.max(...rows.map(([label]) => label.length))
  return rows.map(([label, text]) => `  ${label.padEnd(width)}  ${wrap(text, width + 4)}`)
}

const section = (title: string, lines: ReadonlyArray<string>, style: Style): Array<string> =>
  lines.length === 0 ? [] : ["", style.bold(title), ...lines]

const examples = (list: Command["examples"], style: Style): Array<string> =>
  list.flatMap(([purpose, line]) => [style.dim(`  # ${purpose}`), `  ${line}`])

export const commandHelp = (name: string, command: Command, doc: HelpDoc.HelpDoc, style: Style): Array<string> => [
  wrap(command.summary),
  ...(command.details === undefined ? [] : ["", wrap(command.details)]),
  ...section("Usage", [`  ${usageOf(name, command)}`], style),
  ...section("Arguments", table(rowsBelow("ARGUMENTS", doc)), style),
  ...section("Flags", table(rowsBelow("OPTIONS", doc)), style),
  ...section("Examples", examples(command.examples, style), style),
]

const GENERAL_FLAGS = [
  ["-h, --help", "Show a command's flags and examples."],
  ["--version", "Show boxsync's version."],
  ["--completions SHELL", "Print the completion script for bash, zsh or fish."],
] as const

const BOXES = [
  ["local", "A separate folder on this machine, with no isolation."],
  ["sandbox", "This machine under bubblewrap, without your home folder or secrets."],
  ["image://node:22", "A container of that image, which boxsync starts."],
  ["devcontainer", "The same, from the project's devcontainer.json."],
  ["dir:/root", "Any folder on this machine."],
  ["ssh://[user@]host[/root]", "A machine that your ssh reaches."],
  ["docker://name[/root]", "A running container. podman:// works too."],
  ["k8s://namespace/pod[/root]", "A pod, through kubectl."],
  ["https://host", "A sandbox that runs boxsync serve."],
  ["NAME", "One that you named with boxsync box add."],
] as const

const FIRST_STEPS = [
  ["Sync this folder to a box", "boxsync sync --box ssh://dev@build-host"],
  ["Run the tests, and see which failures are yours", "boxsync check"],
  ["Complete commands and flags in bash, from ~/.bashrc", "source <(boxsync --completions bash)"],
] as const

export const overview = (doc: HelpDoc.HelpDoc, style: Style): Array<string> => [
  wrap("boxsync makes a folder on a box hold the files of your checkout, and runs commands there."),
  ...section("Usage", ["  boxsync COMMAND [arguments] [flags]"], style),
  ...section("Commands", table(rowsBelow("COMMANDS", doc)), style),
  ...section("Boxes (--box BOX, else BOXSYNC_BOX, else local)", table(BOXES), style),
  ...section("Flags", table(GENERAL_FLAGS), style),
  ...section("Examples", examples(FIRST_STEPS, style), style),
]
