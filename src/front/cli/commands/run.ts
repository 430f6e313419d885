import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { pullField } from "../../../domain/pull.ts"
import { optional, Strings } from "../../../domain/schema.ts"
import type { SetupResult } from "../../../domain/setup.ts"
import type { SyncResult } from "../../../domain/sync-result.ts"
import { oneShotLayer } from "../../layer.ts"
import { runToItsResult } from "../../operations/operations.ts"
import { type Command, command, Json } from "../command.ts"
import { exitCodeOf, outcomeText } from "../render/jobs.ts"
import { notes } from "../render/parts.ts"
import { changesText } from "../render/pull.ts"
import { failedStepCode, setupText } from "../render/setup.ts"
import { briefSyncText } from "../render/sync.ts"
import {
  CMD_DESCRIPTION,
  commandFields,
  inputOptions,
  lineOf,
  liveOptions,
  onceFields,
  setupFlags,
  variablesOf,
  withSetup,
} from "./running.ts"
import { nameBox, syncFields, tellIfInterrupted, withPaths } from "./shared.ts"

export const runCommand: Command = command({
  summary: "Sync, then run a command there.",
  details:
    "Nothing runs unless the sync succeeded. Files that an earlier sync wrote and that you have since deleted are removed first, and the steps and services in boxsync.json come before the command. With --baseline the command runs in both trees, and their failures are compared. It exits with the command's code.",
  input: Schema.Struct({
    ...syncFields,
    ...commandFields,
    cmd: optional(Strings, `${CMD_DESCRIPTION} The default is the one in boxsync.json.`),
    ...setupFlags,
    ...onceFields,
    ...pullField,
    json: Json,
  }),
  arguments: ["localPath", "dest"],
  trailing: "cmd",
  examples: [
    ["Test your working tree on a box", "boxsync run --box ssh://dev@build-host -- npm test"],
    ["Install, build and test, as boxsync.json says", "boxsync run"],
    ["Update snapshots there, and bring them here", "boxsync run --pull -- npx vitest run -u"],
    ["Start a dev server, and leave it running", "boxsync run --background --ready-port 5173 -- npm run dev"],
    ["Tell your failures from old ones", "boxsync run --baseline origin/main -- npm test"],
    ["Test only your own edit, in a shared checkout", "boxsync run --commit HEAD --also src/login.ts -- npm test"],
  ],
  run: ({ json: _, stdin, ...input }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(input.id, output, input.localPath)
      const cmd = input.cmd && lineOf(input.cmd)
      let isSyncing = !input.dryRun
      const onSynced = (synced: SyncResult): void => {
        isSyncing = false
        output.remark((style) => briefSyncText(synced, box, style))
      }
      const onPrepared = (setup: SetupResult): void => output.remark((style) => setupText(setup, box, style))
      const request = { ...withPaths(withSetup(input)), cmd, env: variablesOf(input.env) }
      const result = yield* runToItsResult(request, {
        ...liveOptions(output),
        ...inputOptions(stdin),
        onSynced,
        onPrepared,
      }).pipe(tellIfInterrupted(box, output, () => isSyncing))
      const { exec } = result
      output.result(
        result,
        (style) =>
          exec
            ? [...changesText(result, box, style), ...outcomeText(exec, box, style)]
            : [...notes(result.notes, style), "The command was not run."],
        "stderr",
      )
      return (exec ? exitCodeOf(exec) : failedStepCode(result)) || (result.ok ? 0 : 1)
    }).pipe(Effect.provide(oneShotLayer)),
})
