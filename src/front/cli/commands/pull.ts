import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { PullRequest, type PullResult } from "../../../domain/pull.ts"
import { plural } from "../../../domain/text.ts"
import { oneShotLayer } from "../../layer.ts"
import { pull } from "../../operations/operations.ts"
import { type Command, command, Json } from "../command.ts"
import { listed, notes, onBox } from "../render/parts.ts"
import { printable, type Style } from "../style.ts"
import { nameBox } from "./shared.ts"

const pullText = (result: PullResult, box: string, style: Style): Array<string> => {
  const place = printable(result.localPath)
  const share = `${result.receivedFiles} of ${plural(result.files, "file")}`
  const headline = result.dryRun
    ? `${style.warn("Dry run")} for ${place}: would receive ${share}`
    : `${style.good("Pulled")} ${place}: received ${share}`
  return [
    `${onBox(box, style)} ${headline}`,
    ...listed(result.receivedPaths, result.receivedFiles, style),
    ...notes(result.notes, style),
  ]
}

export const pullCommand: Command = command({
  summary: "Copy a file or folder back from a box.",
  details:
    "PATH counts from the box's root, so it starts with the sync's dest. Only what differs comes, and nothing is deleted. Local edits are not overwritten without --force.",
  input: Schema.Struct({ ...PullRequest.fields, json: Json }),
  arguments: ["path", "localPath"],
  examples: [
    ["Fetch the lockfile that an install on the box wrote", "boxsync pull app/package-lock.json ."],
    ["Fetch a report", "boxsync pull app/coverage coverage --box docker://dev"],
  ],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(request.id, output)
      const result = yield* pull(request, output.call)
      output.result(result, (style) => pullText(result, box, style))
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})
