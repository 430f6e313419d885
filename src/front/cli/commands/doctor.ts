import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ISOLATED_KINDS } from "../../../domain/boxes.ts"
import { DoctorRequest, type DoctorResult } from "../../../domain/doctor.ts"
import { optional, Strings, Text } from "../../../domain/schema.ts"
import type { ToolResult } from "../../../domain/setup.ts"
import { plural, someOf } from "../../../domain/text.ts"
import { doctor } from "../../operations/check.ts"
import { type Command, command, Json } from "../command.ts"
import { notes, onBox } from "../render/parts.ts"
import { paragraph, type Style } from "../style.ts"
import { CMD_DESCRIPTION, lineOf } from "./running.ts"
import { nameBox, servicesFor } from "./shared.ts"

const MOST_IN_A_ROW = 6

const toolText = ({ name, wanted, version, state }: ToolResult): string =>
  state === "missing" ? `${name} ${wanted} (to be downloaded)` : `${name} ${version}`

const lineText = ({ dir, cmd }: DoctorResult["steps"][number]): string => (dir === "." ? cmd : `${cmd} (in ${dir})`)

const isolationOf = (kind: string): string =>
  ISOLATED_KINDS.includes(kind) ? " (isolated)" : kind === "local" || kind === "dir" ? " (not isolated)" : ""

const doctorText = (result: DoctorResult, style: Style): Array<string> => {
  const { kind, remotePath, base, changedFiles = 0, faults } = result
  const rows = {
    Box: [`${kind}${isolationOf(kind)}`, remotePath ?? []].flat(),
    Change: base === undefined ? [] : [`${plural(changedFiles, "file")} since ${base.slice(0, 7)}`],
    Tools: result.tools.map(toolText),
    Steps: result.steps.map(lineText),
    Services: result.services,
    Command: result.commands.map(lineText),
    "Stays home": result.staysHome,
  }
  const verdict = result.ok ? style.good("Ready for boxsync check.") : style.bad(`${plural(faults.length, "fault")}.`)
  return [
    `${onBox(result.id, style)} ${verdict}`,
    ...Object.entries(rows).flatMap(([name, items]) =>
      remotePath === undefined ? [] : paragraph(`  ${name.padEnd(11)}`, someOf(items, MOST_IN_A_ROW) || "none", style),
    ),
    ...(result.staysHome.length > 0 ? [style.dim("  If the tests need one of those, send it with --include.")] : []),
    ...faults.slice(0, MOST_IN_A_ROW).map((fault) => paragraph(style.bad("fault:"), fault, style)),
    ...notes(result.notes, style),
  ]
}

export const doctorCommand: Command = command({
  summary: "Tell what check would do here, and what is in its way.",
  details: "It syncs the repository, and runs no step and no test. It exits with 1 if it finds a fault.",
  input: Schema.Struct({
    ...DoctorRequest.fields,
    localPath: optional(Text, "The folder whose tests would run. The default is the current folder."),
    cmd: optional(Strings, CMD_DESCRIPTION),
    json: Json,
  }),
  arguments: ["localPath"],
  trailing: "cmd",
  examples: [["Before the first check on a box", "boxsync doctor --box sandbox"]],
  run: ({ json: _, localPath = ".", cmd, ...input }, output) =>
    Effect.gen(function* () {
      yield* nameBox(input.id, output, localPath)
      const result = yield* doctor({ ...input, localPath, cmd: cmd?.length ? lineOf(cmd) : undefined }, output.call)
      output.result(result, (style) => doctorText(result, style))
      return result.ok ? 0 : 1
    }).pipe(Effect.provide(servicesFor(output, localPath))),
})
