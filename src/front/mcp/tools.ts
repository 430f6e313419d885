import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { BoxList } from "../../domain/boxes.ts"
import { BuildRequest, BuildResult } from "../../domain/build.ts"
import { ListedDest } from "../../domain/dests.ts"
import { ExecRequest, ExecResult } from "../../domain/exec.ts"
import { GroupSyncResult } from "../../domain/group.ts"
import { UnfinishedResult } from "../../domain/jobs.ts"
import { PullRequest, PullResult } from "../../domain/pull.ts"
import { optional, Text } from "../../domain/schema.ts"
import { SyncRequest } from "../../domain/sync-request.ts"
import { SyncResult } from "../../domain/sync-result.ts"
import { listBoxes, listDests } from "../operations/boxes.ts"
import { exec } from "../operations/exec.ts"
import { pull } from "../operations/pull.ts"
import { build } from "../operations/setup.ts"
import { sync } from "../operations/sync.ts"
import { checkTool } from "./check-tool.ts"
import { BUILD, EXEC, LIST, PULL, SYNC } from "./descriptions.ts"
import { chooseBox, id, localPath, USUAL_WAIT_SEC, waitSec, withPathNote } from "./fields.ts"
import { jobsTool } from "./jobs-tool.ts"
import { runTool } from "./run-tool.ts"
import { type Tool, tool } from "./tool.ts"

const syncTool = tool({
  name: "sandbox_sync",
  title: "Sync files to a box",
  description: SYNC,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: Schema.Struct({ ...SyncRequest.fields, id, localPath }),
  output: [SyncResult, GroupSyncResult],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => sync.decoded({ ...request, id }, options)),
      withPathNote(request.localPath),
      Effect.map((result) => ({ result, isError: !result.ok })),
    ),
})

const execTool = tool({
  name: "sandbox_exec",
  title: "Run a command on a box",
  description: EXEC,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: false, openWorldHint: true },
  input: Schema.Struct({ ...ExecRequest.fields, id }),
  output: [ExecResult, UnfinishedResult],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => exec.decoded({ ...request, id }, options)),
      Effect.map((result) => ({ result })),
    ),
})

const buildTool = tool({
  name: "sandbox_build",
  title: "Install or build on a box, with a cache",
  description: BUILD,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: true },
  input: Schema.Struct({ ...BuildRequest.fields, id, waitSec }),
  output: [BuildResult, UnfinishedResult],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => build.decoded({ waitSec: USUAL_WAIT_SEC, ...request, id }, options)),
      Effect.map((result) => ({ result })),
    ),
})

const pullTool = tool({
  name: "sandbox_pull",
  title: "Copy files back from a box",
  description: PULL,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: Schema.Struct({ ...PullRequest.fields, id }),
  output: [PullResult],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => pull.decoded({ ...request, id }, options)),
      withPathNote(request.localPath),
      Effect.map((result) => ({ result })),
    ),
})

const listTool = tool({
  name: "sandbox_list",
  title: "List the boxes",
  description: LIST,
  annotations: { readOnlyHint: true, openWorldHint: false },
  input: Schema.Struct({ id: optional(Text, "Also list this box's dests.") }),
  output: [
    Schema.Struct({ ...BoxList.fields, dests: optional(Schema.Array(ListedDest), "With an id: that box's dests.") }),
  ],
  call: ({ id }, { defaultBox, options }) =>
    Effect.gen(function* () {
      const boxes = yield* listBoxes({ id: defaultBox })
      const dests = id === undefined ? {} : yield* listDests({ id: yield* chooseBox(id, defaultBox) }, options)
      return { result: { ...boxes, ...dests } }
    }),
})

export const TOOLS: ReadonlyArray<Tool> = [
  syncTool,
  execTool,
  runTool,
  checkTool,
  buildTool,
  jobsTool,
  pullTool,
  listTool,
]
