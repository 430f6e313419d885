import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { pullField } from "../../../domain/pull.ts"
import { optional, Strings, Text } from "../../../domain/schema.ts"
import type { SetupResult } from "../../../domain/setup.ts"
import type { SyncResult } from "../../../domain/sync-result.ts"
import type { Failure } from "../../failure.ts"
import { runToItsResult } from "../../operations/run.ts"
import { type Command, command, Json } from "../command.ts"
import type { Output, Printout } from "../output.ts"
import { groupRunText } from "../render/group.ts"
import { exitCodeOf, outcomeText } from "../render/jobs.ts"
import { notes } from "../render/parts.ts"
import { changesText } from "../render/pull.ts"
import { failedStepCode, setupText } from "../render/setup.ts"
import { briefSyncText } from "../render/sync.ts"
import {
  CMD_DESCRIPTION,
  commandFields,
  lineOf,
  liveOptions,
  onceFields,
  setupFlags,
  variablesOf,
  withInput,
  withSetup,
} from "./running.ts"
import { nameBox, servicesFor, syncFields, tellIfInterrupted, withNewNotes, withPaths } from "./shared.ts"

const RunInput = Schema.Struct({
  ...syncFields,
  ...commandFields,
  cmd: optional(Strings, `${CMD_DESCRIPTION} The default is the one in boxsync.json.`),
  ...setupFlags,
  ...onceFields,
  ...pullField,
  json: Json,
})

const runAsTyped = (
  { json: _, stdin, tty, ...input }: typeof RunInput.Type,
  output: Output,
): Effect.Effect<number, Failure> =>
  Effect.gen(function* () {
    const box = yield* nameBox(input.id, output, input.localPath)
    const cmd = input.cmd && lineOf(input.cmd)
    let isSyncing = !input.dryRun
    const news = withNewNotes()
    const onSynced = (synced: SyncResult, member = box): void => {
      isSyncing = false
      output.remark((style) => briefSyncText(news(synced), member, style))
    }
    const onPrepared = (setup: SetupResult, member = box): void =>
      output.remark((style) => setupText(setup, member, style))
    const request = { ...withPaths(withSetup(input), output), cmd, env: variablesOf(input.env) }
    const result = yield* withInput(
      { ...input, stdin, tty },
      output,
      {
        ...liveOptions(output),
        onSynced,
        onPrepared,
      },
      (options) => runToItsResult(request, options),
    ).pipe(tellIfInterrupted(box, output, () => isSyncing))
    const { exec } = result
    const text: Printout = (style) => {
      if ("boxes" in result) return groupRunText(result, style)
      return exec
        ? [...changesText(result, box, style), ...outcomeText(exec, box, style)]
        : [...notes(result.notes, style), "The command was not run."]
    }
    output.result(result, text, "stderr")
    return (exec ? exitCodeOf(exec) : failedStepCode(result)) || (result.ok ? 0 : 1)
  }).pipe(Effect.provide(servicesFor(output, input.localPath)))

export const runCommand: Command = command({
  summary: "Sync, then run a command there.",
  details:
    "Nothing runs unless the sync succeeded. Files that an earlier sync wrote and that you have since deleted are removed first, and the steps and services in boxsync.json come before the command. With --baseline the command runs in both trees, and their failures are compared. It exits with the command's code.",
  input: RunInput,
  arguments: ["localPath", "dest"],
  trailing: "cmd",
  examples: [
    ["Test your working tree on a box", "boxsync run --box ssh://dev@build-host -- npm test"],
    ["Install, build and test, as boxsync.json says", "boxsync run"],
    ["Update snapshots there, and bring them here", "boxsync run --pull -- npx vitest run -u"],
    ["Start a dev server, and leave it running", "boxsync run --background --ready-port 5173 -- npm run dev"],
    ["Run a shard on each of three boxes", "boxsync run --box a,b,c -- npx jest --shard={index}/{total}"],
    ["Tell your failures from old ones", "boxsync run --baseline origin/main -- npm test"],
    ["Test only your own edit, in a shared checkout", "boxsync run --commit HEAD --also src/login.ts -- npm test"],
  ],
  run: runAsTyped,
})

/** A container seldom sets SHELL. It is no login shell, since a profile may reset the PATH that commands get. */
const USUAL_SHELL = 'exec "$(command -v "$SHELL" || command -v bash || echo sh)"'

export const shellCommand: Command = command({
  summary: "Sync, then open a shell there.",
  details:
    "It is run with a terminal, so the steps, services and variables in boxsync.json are ready. It exits with the shell's code.",
  input: Schema.Struct({
    ...Struct.omit(syncFields, "baseline", "baselineDeps", "baselineCopy", "cloneTimeoutMs"),
    ...Struct.pick(commandFields, "env", "ports"),
    shell: optional(Text, "The shell to open. The default is the box's SHELL, else bash, else sh."),
    ...setupFlags,
    ...pullField,
  }),
  arguments: ["localPath", "dest"],
  examples: [
    ["Look around in your working tree on a box", "boxsync shell --box ssh://dev@build-host"],
    ["Start a server by hand, and open it here", "boxsync shell --port 3000"],
  ],
  run: ({ shell, ...input }, output) =>
    runAsTyped({ ...input, shell, tty: true, cmd: shell === undefined ? [USUAL_SHELL] : ["exec", shell] }, output),
})
