import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { sync } from "../../operations/sync.ts"
import { type Command, command, Json } from "../command.ts"
import { syncText } from "../render/sync.ts"
import { nameBox, servicesFor, syncFields, tellIfInterrupted, withPaths } from "./shared.ts"

export const syncCommand: Command = command({
  summary: "Make a folder on a box hold your files.",
  details:
    "In a git checkout it sends tracked files, and untracked ones that git does not ignore. Only what differs goes, and nothing is deleted without --prune.",
  input: Schema.Struct({ ...syncFields, json: Json }),
  arguments: ["localPath", "dest"],
  examples: [
    ["Sync this folder to the default box", "boxsync sync"],
    ["Sync it to app/ in a running container", "boxsync sync . app --box docker://dev"],
    ["Send the last commit, with only your own edits on top", "boxsync sync --commit HEAD --also src/login.ts"],
    ["See what would be sent and deleted", "boxsync sync --prune --exclude '*.mp4' --dry-run"],
  ],
  run: ({ json: _, ...input }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(input.id, output, input.localPath)
      const result = yield* sync(withPaths(input, output), output.call).pipe(
        tellIfInterrupted(box, output, () => !input.dryRun),
      )
      output.result(result, (style) => syncText(result, box, style))
      return result.ok ? 0 : 1
    }).pipe(Effect.provide(servicesFor(output, input.localPath))),
})
