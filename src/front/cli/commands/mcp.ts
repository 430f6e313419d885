import { isatty } from "node:tty"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { optional, Text } from "../../../domain/schema.ts"
import { layer } from "../../layer.ts"
import { type Command, command } from "../command.ts"

export const mcpCommand: Command = command({
  summary: "Serve sync, exec and pull to a coding agent, over MCP.",
  details:
    "It speaks on stdin and stdout, and ends when stdin does. A caller can use local, the named boxes and the default box, but no other address.",
  input: Schema.Struct({
    id: optional(Text, "The box for calls that name none. The default is BOXSYNC_BOX, else local."),
  }),
  examples: [
    ["Add it to Claude Code", "claude mcp add --transport stdio boxsync -- boxsync mcp --box docker://dev"],
    ["Add it to Codex", "codex mcp add boxsync -- boxsync mcp --box docker://dev"],
  ],
  run: ({ id }, output) =>
    Effect.gen(function* () {
      if (isatty(0))
        output.remark(() => ["Waiting for an MCP client on stdin. For the set-up, see boxsync mcp --help."])
      const { serveMcp } = yield* Effect.promise(() => import("../../mcp/server.ts"))
      yield* serveMcp(id)
      return 0
    }).pipe(Effect.provide(layer)),
})
