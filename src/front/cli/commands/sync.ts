import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import type { SyncResult } from "../../../domain/sync-result.ts"
import { sync } from "../../operations/sync.ts"
import { type Command, command, Json } from "../command.ts"
import { groupText } from "../render/group.ts"
import { briefSyncText, syncText } from "../render/sync.ts"
import { nameBox, servicesFor, syncFields, tellIfInterrupted, withNewNotes, withPaths } from "./shared.ts"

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
      const textOf = input.dryRun ? syncText : briefSyncText
      const news = withNewNotes()
      // Only a group calls this, for each box as soon as it is done.
      const onSynced = (synced: SyncResult, member = box): void => {
        if (!output.isJson) output.print("stdout", (style) => textOf(news(synced), member, style))
      }
      const result = yield* sync(withPaths(input, output), { ...output.call, onSynced }).pipe(
        tellIfInterrupted(box, output, () => !input.dryRun),
      )
      output.result(result, (style) =>
        "boxes" in result ? groupText(result, () => [], style) : syncText(result, box, style),
      )
      return result.ok ? 0 : 1
    }).pipe(Effect.provide(servicesFor(output, input.localPath))),
})
