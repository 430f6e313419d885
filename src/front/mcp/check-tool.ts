import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { CheckRequest, CheckResult } from "../../domain/check.ts"
import { ExecResult, RunRequest } from "../../domain/exec.ts"
import { BOXES_DESCRIPTION, FailedBox, type GroupCheckResult } from "../../domain/group.ts"
import { UnfinishedResult } from "../../domain/jobs.ts"
import type { Unworded } from "../../domain/notes.ts"
import { field, optional, Text } from "../../domain/schema.ts"
import { SyncResult } from "../../domain/sync-result.ts"
import { waitable } from "../../ops/jobs/waitable.ts"
import { type CallOptions, frontOperation } from "../operations/call.ts"
import { checkAnywhere } from "../operations/check.ts"
import { CHECK } from "./descriptions.ts"
import { chooseBox, dest, id, USUAL_WAIT_SEC, waitSec, withPathNote } from "./fields.ts"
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

/** What a sync or a run needs is no help here, and only draws an agent to change how it is judged. */
const LISTED = [
  "localPath",
  "id",
  "cmd",
  "base",
  "expect",
  "strict",
  "accept",
  "only",
  "affected",
  "failFast",
  "blame",
  "prove",
  "cover",
  "include",
  "exclude",
  "timeoutSec",
  "waitSec",
] as const

const BriefBox = Schema.Struct({
  id: Schema.String,
  ok: Schema.Boolean,
  ...ExecResult.pick("verdict", "onlyMine", "warning", "notes", "noteCodes").fields,
  jobId: Schema.optional(Schema.String),
})

/** The rest is in the job's log. */
const BriefResult = Schema.Struct({
  ...CheckResult.omit("baselineSetup", "baselineServices").fields,
  sync: SyncResult.pick("ok", "dest", "sentFiles", "overwritten", "notes", "noteCodes"),
  exec: Schema.optional(ExecResult),
  boxes: optional(Schema.Array(Schema.Union(BriefBox, FailedBox)), BOXES_DESCRIPTION),
})
type BriefResult = typeof BriefResult.Type

const MOST_OLD_LISTED = 10
/** Of each output: little where the lists tell what happened, and more where they may not. */
const TAIL_LENGTH = { explained: 160, unexplained: 1500 }

const tailOf = (text: string, most: number): string => withoutColours(text).trimEnd().slice(-most)

const briefBox = (box: Unworded<GroupCheckResult>["boxes"][number]): Unworded<typeof BriefBox.Type | FailedBox> => {
  if ("error" in box) return box
  const { id, ok, jobId, sync, exec } = box
  const judged = "verdict" in box && { verdict: box.verdict, onlyMine: box.onlyMine.slice(0, MOST_OLD_LISTED) }
  return { id, ok, ...judged, jobId, warning: exec?.warning, notes: sync.notes }
}

const brief = ({
  baselineSetup,
  baselineServices,
  boxes,
  ...result
}: Unworded<CheckResult & Partial<GroupCheckResult>>): Unworded<BriefResult> => {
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
    boxes: boxes?.map(briefBox),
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
  waitable((request: typeof Input.Type, options: CallOptions) => Effect.map(checkAnywhere(request, options), brief)),
)

export const checkTool: Tool = tool({
  name: "sandbox_check",
  title: "Tell whether a change is good",
  description: CHECK,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: Input,
  listed: LISTED,
  output: [BriefResult, UnfinishedResult],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => checkBriefly.decoded({ waitSec: USUAL_WAIT_SEC, ...request, id }, options)),
      withPathNote(request.localPath),
      Effect.map((result) => ({ result })),
    ),
})
