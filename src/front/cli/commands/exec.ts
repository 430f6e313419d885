import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import * as Struct from "effect/Struct"
import { ExecRequest } from "../../../domain/exec.ts"
import { optional, Text } from "../../../domain/schema.ts"
import { exec } from "../../operations/exec.ts"
import { type Command, command, Json } from "../command.ts"
import { exitCodeOf, outcomeText } from "../render/jobs.ts"
import { commandFields, lineOf, liveOptions, onceFields, variablesOf, withInput } from "./running.ts"
import { defaultDest, nameBox, servicesFor } from "./shared.ts"

export const execCommand: Command = command({
  summary: "Run a command on a box, without syncing.",
  details: "It exits with the command's code. boxsync's own lines go to stderr.",
  input: Schema.Struct({
    ...Struct.omit(ExecRequest.fields, "waitSec"),
    ...commandFields,
    ...onceFields,
    cwd: optional(
      Text,
      "The folder to run in, relative to the box's root. The default is the dest that sync would pick here if the box has it, else the root.",
    ),
    json: Json,
  }),
  trailing: "cmd",
  examples: [
    ["Install dependencies where this folder was synced", "boxsync exec -- npm ci"],
    ["Run a shell line in another folder", "boxsync exec --cwd app/web -- 'npm run build && ls dist'"],
    ["Give a command input", "boxsync exec -i -- psql app < dump.sql"],
    ["Use a full-screen program", "boxsync exec -t -- top"],
    ["Compare with the baseline that a sync sent", "boxsync exec --baseline --env CI=1 --timeout 300 -- npm test"],
  ],
  run: ({ json: _, stdin, tty, ...input }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(input.id, output)
      const cmd = lineOf(input.cmd)
      const preferredCwd = input.cwd === undefined ? defaultDest(".", output) || undefined : undefined
      const result = yield* withInput({ ...input, stdin, tty }, output, liveOptions(output, preferredCwd), (options) =>
        exec({ ...input, cmd, env: variablesOf(input.env) }, options),
      )
      output.result(result, (style) => outcomeText(result, box, style), "stderr")
      return exitCodeOf(result)
    }).pipe(Effect.provide(servicesFor(output))),
})
