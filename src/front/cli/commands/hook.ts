import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { Caller, callerPath } from "../../../domain/caller.ts"
import { CheckRequest, type CheckResult } from "../../../domain/check.ts"
import { InvalidRequestError } from "../../../domain/errors.ts"
import { MB } from "../../../domain/limits.ts"
import { optional, Strings } from "../../../domain/schema.ts"
import { Fs } from "../../../fs/service.ts"
import { objectionToStop } from "../../../ops/agents/stop.ts"
import { type Failure, failureOf } from "../../failure.ts"
import { asCall } from "../../operations/call.ts"
import { checkToItsResult } from "../../operations/check.ts"
import { type Command, command } from "../command.ts"
import type { Output } from "../output.ts"
import { checkText } from "../render/check-text.ts"
import { styleOf } from "../style.ts"
import { CMD_DESCRIPTION, lineOf } from "./running.ts"
import { nameBox, servicesFor } from "./shared.ts"

const MOST_INPUT_BYTES = 16 * MB
const MOST_REPORT_LENGTH = 3000

/** What Claude Code and Codex both tell a Stop hook. */
const Stop = Schema.Struct({ cwd: Schema.optional(Schema.String), stop_hook_active: Schema.optional(Schema.Boolean) })

/** What both take from one. `systemMessage` is shown to the user. */
type Answer = { readonly decision: "block"; readonly reason: string } | { readonly systemMessage: string }

const readStop = (stdin: AsyncIterable<Buffer>): Effect.Effect<typeof Stop.Type, InvalidRequestError> =>
  Effect.tryPromise({
    try: async () => {
      const pieces: Array<Buffer> = []
      let size = 0
      for await (const piece of stdin) {
        pieces.push(piece)
        size += piece.length
        if (size > MOST_INPUT_BYTES) break
      }
      return Schema.decodeUnknownSync(Schema.parseJson(Stop))(Buffer.concat(pieces).toString().trim() || "{}")
    },
    catch: () => new InvalidRequestError({ field: "stdin", message: "The input is not the JSON of a Stop hook." }),
  })

/** Claude Code's `cwd` follows the agent's `cd`, which must not narrow the check. In another worktree it counts. */
const folderOf = (cwd: string): Effect.Effect<string, never, Fs | Caller> =>
  Effect.gen(function* () {
    const { repositoryAround } = yield* Fs
    const here = yield* callerPath(cwd)
    const project = (yield* Caller).env.CLAUDE_PROJECT_DIR
    return project && repositoryAround(project) === repositoryAround(here) ? project : here
  })

/** What matters most comes last. */
const shortReport = (result: CheckResult, box: string): string => {
  const text = checkText(result, box, styleOf(false, undefined)).join("\n")
  return text.length <= MOST_REPORT_LENGTH ? text : text.slice(-MOST_REPORT_LENGTH).replace(/.*/, "…")
}

const ADVICE =
  "Mend the code, and do not skip or weaken a test. If this is meant, or you cannot mend it, tell the user so and stop: the same files are not blocked twice."

const Input = Schema.Struct({
  ...CheckRequest.pick("id", "base", "reruns", "only", "blame", "timeoutSec").fields,
  cmd: optional(Strings, `${CMD_DESCRIPTION} The default is that of check.`),
})

const answer = (input: typeof Input.Type, output: Output): Effect.Effect<Answer | undefined, Failure> =>
  Effect.flatMap(readStop(output.invocation.stdin), ({ cwd = ".", stop_hook_active = false }) =>
    Effect.gen(function* () {
      const localPath = yield* asCall()(folderOf(cwd))
      const box = yield* nameBox(input.id, output, localPath)
      const request = { ...input, localPath, cmd: input.cmd && lineOf(input.cmd), strict: true }
      const options = { voice: "cli", localPath } as const
      const objection = yield* asCall(options)(
        objectionToStop(request, stop_hook_active, checkToItsResult(request, options)),
      )
      if (objection === undefined) return undefined
      const report = `boxsync check --strict is not ok.\n${shortReport(objection.result, box)}`
      return objection.blocks
        ? ({ decision: "block", reason: `${report}\n${ADVICE}` } as const)
        : { systemMessage: report }
    }).pipe(Effect.provide(servicesFor(output, cwd))),
  )

export const hookCommand: Command = command({
  summary: "Keep a coding agent from stopping on a bad change.",
  details:
    "It is a Stop hook for Claude Code and Codex, and reads their JSON on stdin. It runs a strict check, and blocks the stop with the report if that is not ok. It is silent if nothing has changed, and never blocks twice for the same files. An error blocks nothing.",
  input: Input,
  trailing: "cmd",
  examples: [
    ["Add it to this project's settings", "boxsync init --agent claude"],
    ["See what it would tell an agent here", "echo '{}' | boxsync hook"],
  ],
  run: (input, output) =>
    answer(input, output).pipe(
      Effect.catchAllCause((cause) => {
        const why = failureOf(cause).message.slice(0, MOST_REPORT_LENGTH)
        return Effect.succeed({ systemMessage: `boxsync could not check this change. ${why}` })
      }),
      Effect.map((said) => {
        if (said !== undefined) output.print("stdout", () => [JSON.stringify(said)])
        return 0
      }),
    ),
})
