import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { optional, Text } from "../../../domain/schema.ts"
import { printable } from "../../../domain/text.ts"
import { WhyRequest, type WhyResult } from "../../../domain/why.ts"
import { oneShotLayer } from "../../layer.ts"
import { why } from "../../operations/sync.ts"
import { type Command, command, Json } from "../command.ts"
import { paragraph, type Style } from "../style.ts"

const whyText = (result: WhyResult, style: Style): Array<string> =>
  result.paths.flatMap(({ path, sent, reason }) => [
    `${style.bold(printable(path))}: ${sent ? style.good("sent") : style.warn("not sent")}`,
    paragraph(" ", reason, style),
  ])

export const whyCommand: Command = command({
  summary: "Tell whether a sync would send a path, and why.",
  details: "It names the deciding rule, with its file and line. The flags that pick files mean what they do for sync.",
  input: Schema.Struct({
    ...WhyRequest.fields,
    localPath: optional(Text, "The folder that would be synced. The default is the current folder."),
    json: Json,
  }),
  arguments: ["paths"],
  examples: [
    ["Find the rule that keeps a file home", "boxsync why .env.local dist"],
    ["Try out an exclusion", "boxsync why docs/intro.mp4 --exclude '*.mp4'"],
  ],
  run: ({ json: _, localPath = ".", ...input }, output) =>
    Effect.gen(function* () {
      const result = yield* why({ ...input, localPath }, output.call)
      output.result(result, (style) => whyText(result, style))
      return 0
    }).pipe(Effect.provide(oneShotLayer)),
})
