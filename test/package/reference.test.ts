// Writes docs/reference.md under `npm run snapshots`, and otherwise checks that it is up to date.
import * as Option from "effect/Option"
import * as Schema from "effect/Schema"
import * as AST from "effect/SchemaAST"
import { expect, it } from "vitest"
import { BoxList } from "../../src/domain/boxes.ts"
import { checkFields } from "../../src/domain/check.ts"
import { ExecResult } from "../../src/domain/exec.ts"
import { PullResult } from "../../src/domain/pull.ts"
import { ServiceResult, StepResult } from "../../src/domain/setup.ts"
import { BaselineResult, SyncResult, TreeResult } from "../../src/domain/sync-result.ts"
import { PathExplanation } from "../../src/domain/why.ts"
import { descriptionOf, labelOf, usageOf } from "../../src/front/cli/command.ts"
import { NOTES } from "../../src/front/notes/word.ts"
import { commands, errorTags, operations, plainOperations, typeOf, variables } from "./surface.ts"

const UNSYNCED = "`remotePath`, `files`, `partial`"

const ERRORS = {
  InvalidRequestError: ["The request was refused before anything was sent or run.", "`field`"],
  SizeLimitError: ["The files to upload are larger than `maxMB`.", `${UNSYNCED}, \`sendMB\`, \`maxMB\`, \`largest\``],
  StalledUploadError: ["A sync stopped moving, or the box gave no answer.", `${UNSYNCED}, \`phase\``],
  NotSyncedError: ["A sync failed in any other way.", `${UNSYNCED}, \`phase\`, \`cause\``],
  BoxError: ["The box could not be reached, or could not do what was asked.", "`reason`, `cause`"],
  PullError: ["A pull failed, or would have overwritten local edits.", "`paths`, `cause`"],
  GitError: ["A git command failed. In a sync it is the cause of a `NotSyncedError`.", "`cause`"],
  FsError: ["A local file could not be read or written. In a sync, likewise.", "`cause`"],
  CloneError: ["Cloning into the baseline failed. It shows as `baseline.cloneError`.", "`paths`, `cause`"],
  CloneTimeoutError: ["Cloning ran out of `cloneTimeoutMs`. It shows there too.", "`paths`, `timeoutMs`"],
}

const VARIABLES = {
  BOXSYNC_BOX: "The box for calls that name none. The default is `local`.",
  BOXSYNC_HOME: "Moves boxsync's folders to `config/`, `cache/` and `data/` in this one, from their XDG places.",
  BOXSYNC_ENGINE: "`docker` or `podman`, for a new container box. The default is the first of them that answers.",
  BOXSYNC_CONTAINER_IDLE_SEC: "How long a container that boxsync starts stays up unused. The default is 3600.",
  BOXSYNC_SSH_CONFIG: "An ssh config file to use in place of yours.",
  BOXSYNC_RUNTIME: "The archive of the runtime for a box with no Node, or a folder of them. Nothing is fetched then.",
  BOXSYNC_TOKEN: "The secret of an HTTP box, for `boxsync serve` and for its clients.",
  BOXSYNC_STALL_MS: "How long a transfer may stand still. The default is 120000.",
  BOXSYNC_REPLY_MS: "How long a box that has everything may take to answer. The default is 600000.",
  BOXSYNC_PROGRESS_MS: "The time between progress reports. The default is 10000, and 100 for the terminal's bar.",
  BOXSYNC_JOURNAL: "`1` has a sync trust change events alone, and not look at each file. `0` turns the events off.",
  BOXSYNC_RESIDENT: "`0` turns the resident process off, and `1` turns it on under `CI` and on macOS.",
  BOXSYNC_RESIDENT_IDLE_MS: "How long the resident process stays unused. The default is 900000.",
  BOXSYNC_CACHE_MB: "The size of a box's cache of set-up output. The default is 5000.",
  BOXSYNC_IDLE_SEC:
    "In a command's variables: how long a test runner that has finished may stay idle. The default is 20.",
  BOXSYNC_SERVICE_IDLE_SEC: "How long a service stays up unused. The default is 3600.",
  BOXSYNC_TREE: "Set by boxsync for a command that is compared: `mine`, `baseline` or `scratch`.",
  BOXSYNC_INDEX: "Set by boxsync for a command of `check`, or of `run` on a group: its shard, counted from 1.",
  BOXSYNC_TOTAL: "Set along with it: the number of shards.",
  BOXSYNC_DATA: "Set by boxsync for a service: an empty folder of its own.",
}

const NAMED = { SyncResult, ExecResult, BaselineResult, PathExplanation, PullResult, StepResult, ServiceResult }
const nameOf = (ast: AST.AST) => Object.entries(NAMED).find(([, schema]) => schema.ast === ast)?.[0]

const prose = (text: string) => text.replace(/<dest>-baseline|https?:\/\/\S*[\w\]]/g, "`$&`")

const table = (head: string[], rows: string[][]) =>
  [head, head.map(() => "---"), ...rows]
    .map((cells) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`)
    .join("\n")

const fieldTable = (title: string, { ast }: { ast: AST.AST }, leftOut: object = {}) =>
  table(
    [title, "Type", "Meaning"],
    AST.getPropertySignatures(ast)
      .filter(({ name }) => !(name in leftOut))
      .map((field) => [
        `\`${String(field.name)}${field.isOptional ? "?" : ""}\``,
        `\`${typeOf(field.type, nameOf)}\``,
        prose(Option.getOrElse(AST.getDescriptionAnnotation(field), () => "")),
      ]),
  )

const commandSection = ([name, command]) => {
  const isAsInSync = (one) =>
    ["run", "check", "watch", "shell"].includes(name) &&
    commands.get("sync").parameters.some(({ description }) => description === one.description)
  const own = command.parameters.filter((one) => !isAsInSync(one))
  return [
    `### boxsync ${name}`,
    prose([command.summary, command.details].filter(Boolean).join(" ")),
    `\`${usageOf(name, command)}\``,
    ...(own.length < command.parameters.length ? ["It takes the arguments and flags of `sync`, and these."] : []),
    table(
      ["Argument or flag", "Meaning"],
      own.map((one) => [`\`${labelOf(one)}\``, prose(descriptionOf(one))]),
    ),
    ["```sh", ...command.examples.flatMap(([purpose, line]) => [`# ${purpose}`, line]), "```"].join("\n"),
  ]
}

const { sync, exec, run, check, pull, why, waitForJob } = operations

const page = [
  "# Reference",
  "Generated from boxsync's Schemas by `npm run snapshots`. A `?` marks a field that may be left out, and an MB is 1,048,576 bytes.",
  "[Commands](#commands) · [Exit codes](#exit-codes) · [Requests and results](#requests-and-results) · [Notes](#notes) · [Errors](#errors) · [Variables](#variables)",
  "## Commands",
  "`boxsync COMMAND --help` prints a command's section. For completions, add a line to your shell's start-up file.",
  table(
    ["File", "Line"],
    [
      ["`~/.bashrc`", "`source <(boxsync --completions bash)`"],
      ["`~/.zshrc`, after `compinit`", "`source <(boxsync --completions zsh)`"],
      ["`~/.config/fish/config.fish`", "`boxsync --completions fish | source`"],
    ],
  ),
  ...[...commands].flatMap(commandSection),
  "## Exit codes",
  table(
    ["Code", "Meaning"],
    [
      ["0", "Success."],
      ["1", "A failure, such as NOT SYNCED, a baseline that failed, or the verdict `broken` of `check`."],
      ["2", "An invalid request. Nothing was sent or run."],
      ["3", "The verdict `inconclusive` of `check`."],
      ["130", "Interrupted by Ctrl-C. Other signals also give 128 plus their number."],
      ["Any", "Once their command has run, `exec` and `run` exit with its code, or 124 after a timeout."],
    ],
  ),
  "## Requests and results",
  "These fields are the same in the library and over MCP, and `--json` prints the same results. An unknown field is refused.",
  "### sync and sandbox_sync",
  fieldTable("Request", sync.request),
  fieldTable("SyncResult", sync.result),
  "A `BaselineResult` has a sync result's fields, for the baseline's tree, and these.",
  fieldTable("BaselineResult", BaselineResult, TreeResult.fields),
  "### exec and sandbox_exec",
  fieldTable("Request", exec.request),
  fieldTable("ExecResult", exec.result),
  "### run and sandbox_run",
  "The request has a sync's fields, and these.",
  fieldTable("Request", run.request, sync.request.fields),
  fieldTable("RunResult", run.result),
  "A `StepResult` is `{dir, cmd, state, durationMs}`, and a `ServiceResult` `{name, state, port}`. One that failed adds `exitCode`, `stdout`, `stderr` and `jobId`.",
  "### check and sandbox_check",
  "The request has a run's fields but `baseline`, `background`, `readyPort` and `readyLog`, and these. Only `localPath` is required.",
  fieldTable("Request", Schema.Struct(checkFields)),
  fieldTable("CheckResult", check.result),
  "### On a group",
  "The results of `sync`, `run` and `check` also have `boxes`: for each box, its `id` with its own result, or with `ok: false` and `error: {tag, message}`. See [Groups](boxes.md#groups).",
  "### pull and sandbox_pull",
  fieldTable("Request", pull.request),
  fieldTable("PullResult", pull.result),
  "### why",
  fieldTable("Request", why.request),
  fieldTable("WhyResult", why.result),
  fieldTable("PathExplanation", PathExplanation),
  "### waitForJob",
  fieldTable("Request", waitForJob.request),
  "It gives the result of the call that started the job. Until there is one, that call and this one give the following.",
  fieldTable("UnfinishedResult", waitForJob.result),
  ...Object.entries(plainOperations).flatMap(([name, { request, result }]) => [
    `### ${name}`,
    fieldTable("Request", request),
    fieldTable("Result", result),
  ]),
  "### sandbox_list",
  "It gives `{boxes}`, and with an `id` that box's `dests` too.",
  fieldTable("Each box", BoxList.fields.boxes.value),
  "## Notes",
  "A result with `notes` has `noteCodes`, in the same order. Match the code: a note's text may change. A call that a note prints is safe to run as printed.",
  table(
    ["Code", "Meaning"],
    Object.entries(NOTES)
      .sort(([a], [b]) => a.localeCompare(b))
      .map(([code, [meaning]]) => [`\`${code}\``, meaning]),
  ),
  "## Errors",
  "The library has a class for each. `--json` prints `{ok: false, error: {tag, message, …}}`, and MCP gives the text `tag: message`. Those two also use the tags `Interrupted`, and `InternalError` for a bug in boxsync.",
  table(
    ["Tag", "When", "Fields beside `message`"],
    Object.entries(ERRORS).map(([tag, cells]) => [`\`${tag}\``, ...cells]),
  ),
  "`files` is the first 50 files that were to go. `partial` tells whether dest may hold part of this sync; if not, it has its old files.",
  "## Variables",
  table(
    ["Variable", "Meaning"],
    [...Object.entries(VARIABLES), ["NO_COLOR", "Turns the command's colours off."]].map(([name, meaning]) => [
      `\`${name}\``,
      meaning,
    ]),
  ),
]

it("has a reference that is up to date", async () => {
  expect(Object.keys(ERRORS).sort()).toEqual(errorTags)
  expect(Object.keys(VARIABLES).sort()).toEqual(variables)
  await expect(`${page.join("\n\n")}\n`).toMatchFileSnapshot("../../docs/reference.md")
})
