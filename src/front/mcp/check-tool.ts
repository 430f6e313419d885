import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { CheckRequest, CheckResult } from "../../domain/check.ts"
import { ExecResult, RunRequest } from "../../domain/exec.ts"
import { UnfinishedResult } from "../../domain/jobs.ts"
import type { Unworded } from "../../domain/notes.ts"
import { field, optional, Text } from "../../domain/schema.ts"
import { SyncResult } from "../../domain/sync-result.ts"
import { check } from "../../ops/check/check.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { type CallOptions, frontOperation } from "../operations/call.ts"
import { chooseBox } from "./choose-box.ts"
import { CHECK } from "./descriptions.ts"
import { dest, id, USUAL_WAIT_SEC, waitSec, withPathNote } from "./fields.ts"
import { withoutColours } from "./plain.ts"
import { type Tool, tool } from "./tool.ts"

const Input = Schema.Struct({
  ...CheckRequest.fields,
  id,
  localPath: field(Text, "Absolute path of the folder to test."),
  dest,
  cmd: optional(Text, "Default: the project's test command."),
  setup: RunRequest.fields.setup.annotations({ description: "false: install nothing." }),
  waitSec,
})

/** The rest is in the job's log. */
const BriefResult = Schema.Struct({
  ...CheckResult.omit("baselineSetup", "baselineServices").fields,
  sync: SyncResult.pick("ok", "dest", "sentFiles", "overwritten", "notes", "noteCodes"),
  exec: Schema.optional(ExecResult),
})
type BriefResult = typeof BriefResult.Type

const MOST_OLD_LISTED = 10
/** Of each output: little where the lists tell what happened, and more where they may not. */
const TAIL_LENGTH = { explained: 160, unexplained: 1500 }

const tailOf = (text: string, most: number): string => withoutColours(text).trimEnd().slice(-most)

const brief = ({ baselineSetup, baselineServices, ...result }: Unworded<CheckResult>): Unworded<BriefResult> => {
  const { sync, exec, verdict, failures, cmd, notes = [] } = result
  const isExplained =
    verdict !== "inconclusive" && failures.every(({ test, message }) => test !== cmd && message !== "")
  const most = isExplained ? TAIL_LENGTH.explained : TAIL_LENGTH.unexplained
  const long = (["alreadyFailing", "fixedByMine", "notRun"] as const).filter(
    (list) => result[list].length > MOST_OLD_LISTED,
  )
  const countOf = (list: (typeof long)[number]): number =>
    Math.max(
      result[list].length,
      ...notes.map((note) => (note.code === "list-cut" && note.list === list ? note.count : 0)),
    )
  return {
    ...result,
    ...Object.fromEntries(long.map((list) => [list, result[list].slice(0, MOST_OLD_LISTED)])),
    sync: { ok: sync.ok, dest: sync.dest, sentFiles: sync.sentFiles, overwritten: sync.overwritten, notes: sync.notes },
    exec: exec && {
      ...exec,
      stdout: tailOf(exec.stdout, most),
      stderr: tailOf(exec.stderr, most),
      truncated: exec.truncated || Math.max(exec.stdout.length, exec.stderr.length) > most,
    },
    notes: [
      ...notes.filter((note) => note.code !== "list-cut" || !long.some((list) => list === note.list)),
      ...long.map((list) => ({ code: "list-cut", list, shown: MOST_OLD_LISTED, count: countOf(list) }) as const),
    ],
  }
}

const checkBriefly = frontOperation<BriefResult | UnfinishedResult>()(
  Input,
  waitable((request: typeof Input.Type, options: CallOptions) => Effect.map(check(request, options), brief)),
)

export const checkTool: Tool = tool({
  name: "sandbox_check",
  title: "Tell whether a change is good",
  description: CHECK,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: Input,
  output: [BriefResult, UnfinishedResult],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => checkBriefly.decoded({ waitSec: USUAL_WAIT_SEC, ...request, id }, options)),
      withPathNote(request.localPath),
      Effect.map((result) => ({ result })),
    ),
})
