import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { refuse } from "../../../domain/errors.ts"
import { PullRequest } from "../../../domain/pull.ts"
import { decodeRequest, optional, Text } from "../../../domain/schema.ts"
import { termsOf } from "../../../domain/voice.ts"
import { pull } from "../../operations/pull.ts"
import { type Command, command, Json } from "../command.ts"
import type { Output } from "../output.ts"
import { pullText } from "../render/pull.ts"
import { defaultDest, nameBox, servicesFor } from "./shared.ts"

/** With `--changed` both paths have a sync's defaults. */
const withPaths = (
  input: { readonly [Key in keyof PullRequest]?: PullRequest[Key] | undefined },
  output: Output,
): object => {
  const localPath = input.localPath ?? "."
  return input.changed ? { ...input, localPath, path: input.path ?? defaultDest(localPath, output) } : input
}

export const pullCommand: Command = command({
  summary: "Copy a file or folder back from a box.",
  details:
    "PATH counts from the box's root, so it starts with the sync's dest. Only what differs comes, and local edits are not overwritten without --force. With --changed, PATH is a dest and LOCAL its checkout, both with a sync's defaults: what the box changed since the last sync comes, deletions too.",
  input: Schema.Struct({
    ...PullRequest.fields,
    path: optional(Text, "The file or folder to fetch, relative to the box's root. It is required without --changed."),
    localPath: optional(
      Text,
      "Where it goes. A folder's contents go into this folder. A file goes to this path, or inside it if it is a folder or ends in a slash. It is required without --changed.",
    ),
    json: Json,
  }),
  arguments: ["path", "localPath"],
  examples: [
    ["Bring back what a formatter or a snapshot update changed", "boxsync pull --changed"],
    ["Fetch the lockfile that an install on the box wrote", "boxsync pull app/package-lock.json ."],
    ["Fetch a report", "boxsync pull app/coverage coverage --box docker://dev"],
  ],
  run: ({ json: _, ...input }, output) =>
    Effect.gen(function* () {
      if (!input.changed && input.localPath === undefined)
        return yield* refuse(
          "localPath",
          `${input.path ? "LOCAL is" : "PATH and LOCAL are"} required, unless you pass --changed.`,
        )
      const request = yield* decodeRequest(PullRequest, withPaths(input, output), termsOf("cli"))
      const box = yield* nameBox(request.id, output, request.localPath)
      const result = yield* pull(request, output.call)
      output.result(result, (style) => pullText(result, box, style))
      return 0
    }).pipe(Effect.provide(servicesFor(output, input.changed ? input.localPath : "."))),
})
