import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { PROJECT_FILE } from "../../../domain/project.ts"
import { optional, Text } from "../../../domain/schema.ts"
import { InitRequest, type InitResult, UseBoxRequest } from "../../../domain/setup.ts"
import { printable } from "../../../domain/text.ts"
import { oneShotLayer } from "../../layer.ts"
import { allow, init, useBox } from "../../operations/setup.ts"
import { type Command, command, Json } from "../command.ts"
import { notes, onBox } from "../render/parts.ts"

const input = Schema.Struct({
  localPath: optional(Text, "The top of the checkout. The default is the current folder."),
  json: Json,
})

const writtenText = ({ file, changed = [file] }: InitResult): Array<string> =>
  changed.length === 0 ? ["All is there already."] : changed.map((one) => `Wrote ${printable(one)}.`)

export const initCommand: Command = command({
  summary: `Write a ${PROJECT_FILE} from the checkout, or an agent's settings.`,
  details:
    "It finds the test command, the installs and the build. It runs nothing, and never replaces a file. With --agent it keeps all that the settings hold.",
  input: Schema.Struct({ ...InitRequest.fields, ...input.fields }),
  arguments: ["localPath"],
  examples: [
    ["Have boxsync run install, build and test by itself", "boxsync init"],
    ["Have Claude Code check its change before it stops", "boxsync init --agent claude"],
  ],
  run: ({ localPath = ".", agent }, output) =>
    Effect.gen(function* () {
      const result = yield* init({ localPath, agent }, output.call)
      output.result(result, (style) => [
        ...writtenText(result),
        ...result.steps.map((cmd) => `  Step:    ${printable(cmd)}`),
        ...(result.cmd === undefined ? [] : [`  Command: ${printable(result.cmd)}`, "Try it: boxsync run"]),
        ...notes(result.notes, style),
      ])
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const allowCommand: Command = command({
  summary: `Let ${PROJECT_FILE} send the ignored files and history that it names.`,
  details:
    "It stores the file's present include and git in your own config, for this checkout alone. Read them first. A value that the file gains later needs it again.",
  input,
  arguments: ["localPath"],
  examples: [["Consent to what the file asks for", "boxsync allow"]],
  run: ({ localPath = "." }, output) =>
    Effect.gen(function* () {
      const result = yield* allow({ localPath }, output.call)
      output.result(result, () => [
        `Allowed, in ${printable(result.file)}:`,
        `  include: ${printable(result.include.join(", ")) || "nothing"}`,
        `  git: ${result.git}`,
      ])
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const useCommand: Command = command({
  summary: "Make a box this checkout's default.",
  details: "The choice is kept in your own config. --box and BOXSYNC_BOX win over it.",
  input: Schema.Struct({ ...UseBoxRequest.fields, json: Json }),
  arguments: ["name", "localPath"],
  examples: [["Go back to this machine", "boxsync box use local"]],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      const result = yield* useBox(request, output.call)
      output.result(result, (style) => [
        `${onBox(result.id, style)} Now the default in ${printable(result.checkout)}.`,
        ...notes(result.notes, style),
      ])
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})
