import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { ServeRequest } from "../../../domain/boxes.ts"
import { optional } from "../../../domain/schema.ts"
import { serve } from "../../operations/serve.ts"
import { type Command, command } from "../command.ts"

export const serveCommand: Command = command({
  summary: "Make this machine a box that is reached over HTTP.",
  details:
    "Run it inside a hosted sandbox that exposes only a port. It prints its URL, and needs a secret in BOXSYNC_TOKEN: whoever has that can run commands here.",
  input: Schema.Struct({ ...ServeRequest.fields, json: optional(Schema.Boolean, "Print the URL in a JSON object.") }),
  examples: [
    ["Make a token, which the client needs too", "export BOXSYNC_TOKEN=$(openssl rand -hex 32)"],
    ["Serve /work behind the sandbox's HTTPS proxy", "boxsync serve --root /work --host 0.0.0.0 --port 8080"],
  ],
  run: ({ json: _, ...request }, output) =>
    Effect.gen(function* () {
      const url = yield* serve(request, output.call)
      output.result({ ok: true, url }, () => [url])
      return yield* Effect.never
    }).pipe(Effect.scoped),
})
