import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { BoxId, optional, Strings } from "../../../domain/schema.ts"
import { oneShotLayer } from "../../layer.ts"
import { forward } from "../../operations/boxes.ts"
import { type Command, command, Json } from "../command.ts"
import { portsText } from "../render/parts.ts"
import { forwardOptions } from "./running.ts"
import { nameBox } from "./shared.ts"

export const forwardCommand: Command = command({
  summary: "Reach ports of a box at localhost.",
  details: "It goes on until you stop it, and reconnects by itself. Only this machine can use the local ports.",
  input: Schema.Struct({
    pairs: optional(Strings, "A port of the box, and the local port if that differs. A LOCAL of 0 picks a free one."),
    id: BoxId,
    ports: optional(Strings, "The same, as exec and run take it."),
    json: Json,
  }),
  arguments: ["pairs"],
  examples: [
    ["Open the box's dev server in your browser", "boxsync forward 5173"],
    ["Reach its database at another port", "boxsync forward 15432:5432 --box docker://dev"],
  ],
  run: ({ id, pairs = [], ports = [] }, output) =>
    Effect.gen(function* () {
      const box = yield* nameBox(id, output)
      const { onNotForwarded } = forwardOptions(output)
      const result = yield* forward({ id, ports: [...pairs, ...ports] }, { ...output.call, onNotForwarded })
      output.result(result, (style) => [...portsText(result.ports, box, style), style.dim("Ctrl-C stops it.")])
      return yield* Effect.never
    }).pipe(Effect.provide(oneShotLayer)),
})
