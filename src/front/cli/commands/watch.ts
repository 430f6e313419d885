import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Stream from "effect/Stream"
import { optional, Strings } from "../../../domain/schema.ts"
import type { SyncResult } from "../../../domain/sync-result.ts"
import { type WatchEvent, WatchRequest } from "../../../domain/watch.ts"
import { planSync } from "../../../ops/check/plan.ts"
import { layer } from "../../layer.ts"
import { asCall } from "../../operations/call.ts"
import { watch } from "../../operations/watch.ts"
import { type Command, command } from "../command.ts"
import { checkText } from "../render/check-text.ts"
import { execText } from "../render/exec.ts"
import { failureJson, failureText, notes as notesText } from "../render/parts.ts"
import { setupText } from "../render/setup.ts"
import { briefSyncText } from "../render/sync.ts"
import type { Style } from "../style.ts"
import { CMD_DESCRIPTION, commandFields, lineOf, liveOptions, setupFlags, variablesOf, withSetup } from "./running.ts"
import { nameBox, syncFields, withPaths } from "./shared.ts"

/** Tells only what is new: a note that stays true, or a sync that found nothing to do, is not shown again. */
const eventText = (box: string): ((event: WatchEvent, style: Style) => Array<string>) => {
  let last: SyncResult | undefined
  let hasFailedSince = false
  return (event, style) => {
    if (event.type === "notSynced") hasFailedSince = true
    if ("error" in event) return failureText(event.error, box, style)
    if (event.type === "ran") return execText(event.result, box, style)
    if (event.type === "checked") return checkText(event.result, box, style)
    if (event.type === "prepared")
      return [...setupText(event.result, box, style), ...notesText(event.result.notes, style)]
    if (event.type === "running" || event.type === "forwarded") return []
    const { result } = event
    const notes = result.notes?.filter((note) => !last?.notes?.includes(note)) ?? []
    const isNews =
      hasFailedSince || result.ok !== last?.ok || result.sentFiles + (result.pruned ?? 0) + notes.length > 0
    const greeting = last === undefined ? [style.dim("Watching for changes. Ctrl-C stops it.")] : []
    last = result
    hasFailedSince = false
    return isNews ? [...briefSyncText({ ...result, notes }, box, style), ...greeting] : []
  }
}

export const watchCommand: Command = command({
  summary: "Sync on every change, and rerun a command.",
  details:
    "It goes on until you stop it, and reconnects by itself. A command runs after each sync that changed something, and never after NOT SYNCED. A run that is still going is ended first.",
  input: Schema.Struct({
    ...syncFields,
    ...commandFields,
    cmd: optional(Strings, CMD_DESCRIPTION),
    check: WatchRequest.fields.check,
    ...setupFlags,
    json: optional(Schema.Boolean, "Print each event as one line of JSON."),
  }),
  arguments: ["localPath", "dest"],
  trailing: "cmd",
  examples: [
    ["Keep a dev server's folder up to date", "boxsync watch . app --box docker://dev"],
    ["Rerun the tests on every save", "boxsync watch -- npm test"],
    ["Judge your change on every save", "boxsync watch --check"],
  ],
  run: ({ json: _, ...input }, output) =>
    Effect.gen(function* () {
      const textOf = eventText(yield* nameBox(input.id, output, input.localPath))
      const cmd = input.cmd && lineOf(input.cmd)
      const { localPath = "." } = input
      // A check's dest is named for its whole repository.
      const whole = input.check ? yield* asCall({ localPath })(planSync({ localPath })) : input
      const events = watch(
        {
          ...withPaths({ ...withSetup(input), localPath: whole.localPath }, output),
          localPath,
          cmd,
          env: variablesOf(input.env),
        },
        liveOptions(output),
      )
      yield* Stream.runForEach(events, (event) =>
        Effect.sync(() => {
          const value = "error" in event ? { ...event, error: failureJson(event.error) } : event
          output.result(value, (style) => textOf(event, style), "stderr")
        }),
      )
      return 0
    }).pipe(Effect.provide(layer)),
})
