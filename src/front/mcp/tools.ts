import { isAbsolute, resolve } from "node:path"
import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { BoxList } from "../../domain/boxes.ts"
import { BuildRequest, BuildResult } from "../../domain/build.ts"
import { ExecRequest, ExecResult } from "../../domain/exec.ts"
import { UnfinishedResult } from "../../domain/jobs.ts"
import { PullRequest, PullResult } from "../../domain/pull.ts"
import { field, optional, Text } from "../../domain/schema.ts"
import { SyncRequest } from "../../domain/sync-request.ts"
import { SyncResult } from "../../domain/sync-result.ts"
import { termsOf } from "../../domain/voice.ts"
import { type Failure, failure } from "../failure.ts"
import { noteText } from "../notes/word.ts"
import { build, exec, listBoxes, pull, sync } from "../operations/operations.ts"
import { chooseBox } from "./choose-box.ts"
import { BUILD, EXEC, LIST, PULL, SYNC } from "./descriptions.ts"
import { type Tool, tool } from "./tool.ts"

const id = optional(Text, "The box, as sandbox_list names it. Leave it out for the default box.")

/** A caller cannot see the server's folder, so it is told where a relative path led, whatever came of it. */
const withPathNote =
  (localPath: string) =>
  <A extends { readonly [Key in "notes" | "noteCodes"]?: ReadonlyArray<string> | undefined }, R>(
    work: Effect.Effect<A, Failure, R>,
  ): Effect.Effect<A, Failure, R> => {
    if (isAbsolute(localPath)) return work
    const code = "relative-path"
    const note = noteText({ code, path: resolve(localPath) }, termsOf("mcp"))
    return Effect.mapBoth(work, {
      onFailure: ({ _tag, message }) => failure(_tag, `${message}\n${note}`),
      onSuccess: (result) => ({
        ...result,
        notes: [note, ...(result.notes ?? [])],
        noteCodes: [code, ...(result.noteCodes ?? [])],
      }),
    })
  }

const syncTool = tool({
  name: "sandbox_sync",
  title: "Sync files to a box",
  description: SYNC,
  annotations: { readOnlyHint: false, destructiveHint: true, idempotentHint: true, openWorldHint: false },
  input: Schema.Struct({
    ...SyncRequest.fields,
    id,
    localPath: field(Text, "The absolute path of the local folder, or one file, to send."),
  }),
  output: [SyncResult],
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
  input: Schema.Struct({ ...BuildRequest.fields, id }),
  output: [BuildResult, UnfinishedResult],
  call: (request, { defaultBox, options }) =>
    chooseBox(request.id, defaultBox).pipe(
      Effect.flatMap((id) => build.decoded({ ...request, id, waitSec: request.waitSec ?? 50 }, options)),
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
  input: Schema.Struct({}),
  output: [BoxList],
  call: (_, { defaultBox }) => Effect.map(listBoxes({ id: defaultBox }), (result) => ({ result })),
})

export const TOOLS: ReadonlyArray<Tool> = [syncTool, execTool, buildTool, pullTool, listTool]
