import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { BuildRequest } from "../../../domain/build.ts"
import { optional, Text } from "../../../domain/schema.ts"
import { oneShotLayer } from "../../layer.ts"
import { buildToItsResult } from "../../operations/setup.ts"
import { type Command, command, Json } from "../command.ts"
import { notes, onBox } from "../render/parts.ts"
import { stepText } from "../render/setup.ts"
import { paragraph } from "../style.ts"
import { commandFields, lineOf, liveOptions, variablesOf } from "./running.ts"
import { defaultDest, nameBox } from "./shared.ts"

const { id, out, inputs } = BuildRequest.fields
const { cmd, env, timeoutSec } = commandFields

export const buildCommand: Command = command({
  summary: "Run an install or a build on a box, unless its output is there or cached.",
  details: "It does not sync. Trees whose inputs are the same share one run. It exits with the command's code.",
  input: Schema.Struct({
    dir: optional(
      Text,
      "The folder to run in, relative to the box's root. The default is the dest that sync would pick here.",
    ),
    id,
    out,
    inputs,
    cmd,
    env,
    timeoutSec,
    json: Json,
  }),
  trailing: "cmd",
  examples: [
    ["Install, or clone an equal install", "boxsync build --out node_modules -- npm ci"],
    [
      "Build only when the sources have changed",
      "boxsync build --dir app/web --inputs 'src/**' --out dist -- npm run build",
    ],
  ],
  run: ({ json: _, ...input }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(input.id, output)
      const cmd = lineOf(input.cmd)
      const request = { ...input, dir: input.dir ?? defaultDest(".", output), cmd, env: variablesOf(input.env) }
      const result = yield* buildToItsResult(request, liveOptions(output))
      output.result(
        result,
        (style) => [
          `${onBox(box, style)} ${stepText({ ...result, dir: result.cwd, cmd }, style)}`,
          ...notes(result.notes, style),
          ...(result.warning === undefined ? [] : [paragraph(style.bad("warning:"), result.warning, style)]),
        ],
        "stderr",
      )
      return result.exitCode
    }).pipe(Effect.provide(oneShotLayer)),
})
