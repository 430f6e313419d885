import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { type DestList, ListDestsRequest, RemoveDestRequest } from "../../../domain/dests.ts"
import { plural, printable, someOf } from "../../../domain/text.ts"
import { oneShotLayer } from "../../layer.ts"
import { listDests, removeDest } from "../../operations/boxes.ts"
import { type Command, command, Json } from "../command.ts"
import { onBox, sizeInMB } from "../render/parts.ts"
import type { Style } from "../style.ts"
import { nameBox } from "./shared.ts"

/** To the minute, in this machine's time zone. Sweden writes dates as ISO does. */
const localTime = (time: string): string => new Date(time).toLocaleString("sv-SE").slice(0, -":00".length)

const listText = ({ dests }: DestList, box: string, style: Style): Array<string> => {
  const widest = (texts: ReadonlyArray<string>): number => Math.max(...texts.map(({ length }) => length))
  const names = widest(dests.map(({ dest }) => printable(dest)))
  const sizes = widest(dests.map(({ MB }) => sizeInMB(MB)))
  return [
    `${onBox(box, style)} ${dests.length === 0 ? "No dests." : plural(dests.length, "dest")}`,
    ...dests.map(
      ({ dest, MB, syncedAt, source = "" }) =>
        `  ${style.bold(printable(dest).padEnd(names))}  ${sizeInMB(MB).padStart(sizes)}  ${localTime(syncedAt)}  ${style.dim(printable(source))}`,
    ),
  ]
}

export const listCommand: Command = command({
  summary: "List the folders that syncs made on a box.",
  details:
    "Each has its size, and the time and checkout of its last sync. The trees that check keeps are among them, and baselines are left out.",
  input: Schema.Struct({ ...ListDestsRequest.fields, json: Json }),
  examples: [["See what takes up room on a box", "boxsync dests list --box build"]],
  run: ({ id }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(id, output)
      const result = yield* listDests({ id }, output.call)
      output.result(result, (style) => listText(result, box, style))
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})

export const removeCommand: Command = command({
  summary: "Remove a dest, with its baseline, jobs and state.",
  details: "It refuses the root and a folder that no sync made, and needs --force for work that only the box has.",
  input: Schema.Struct({ ...RemoveDestRequest.fields, json: Json }),
  arguments: ["dest"],
  examples: [["Clear up after a worktree", "boxsync dests remove fix-login"]],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(request.id, output)
      const result = yield* removeDest(request, output.call)
      const stopped = result.stoppedJobs > 0 ? `, and stopped ${plural(result.stoppedJobs, "job")}` : ""
      output.result(result, (style) => [`${onBox(box, style)} Removed ${printable(someOf(result.removed))}${stopped}.`])
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})
