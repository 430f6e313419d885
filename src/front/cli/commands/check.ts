import * as Effect from "effect/Effect"
import * as Schema from "effect/Schema"
import { CheckRequest, type CheckResult } from "../../../domain/check.ts"
import { optional, Strings, Text } from "../../../domain/schema.ts"
import { printable } from "../../../domain/text.ts"
import { checkToItsResult } from "../../operations/check.ts"
import { type Command, command, Json } from "../command.ts"
import { checkMarkdown } from "../render/check-markdown.ts"
import { checkText } from "../render/check-text.ts"
import { groupCheckText } from "../render/group.ts"
import { onBox } from "../render/parts.ts"
import { changesText } from "../render/pull.ts"
import { setupText } from "../render/setup.ts"
import { briefSyncText } from "../render/sync.ts"
import {
  CMD_DESCRIPTION,
  commandFields,
  inputOptions,
  lineOf,
  liveOptions,
  onceFields,
  setupFlags,
  variablesOf,
  withSetup,
} from "./running.ts"
import { nameBox, servicesFor, syncFields, tellIfInterrupted, withNewNotes } from "./shared.ts"

const exitCodeOf = ({ ok, verdict }: CheckResult): number => (ok ? 0 : verdict === "inconclusive" ? 3 : 1)

export const checkCommand: Command = command({
  summary: "Tell whether your change is good, even if main is red.",
  details:
    "It syncs the repository, sets it up and runs the tests. If any fail, it runs them where you branched off too, and runs the failing ones again to tell flaky ones. It exits with 0 for passed and no-new-failures, 1 for broken, and 3 for inconclusive.",
  input: Schema.Struct({
    ...CheckRequest.omit("waitSec").fields,
    localPath: optional(Text, "The folder whose tests to run. The default is the current folder."),
    cmd: optional(Strings, `${CMD_DESCRIPTION} The default is the one in boxsync.json, else the usual test command.`),
    baselineDeps: syncFields.baselineDeps,
    env: commandFields.env,
    timeoutSec: commandFields.timeoutSec,
    stdin: onceFields.stdin,
    noSetup: setupFlags.noSetup,
    markdown: optional(Schema.Boolean, "Print the report as Markdown, for a pull request or a CI summary."),
    format: optional(
      Schema.String.pipe(Schema.filter((name) => name === "github" || "must be github")),
      "github: add annotations and a job summary, for GitHub Actions.",
    ),
    json: Json,
  }),
  arguments: ["localPath", "dest"],
  trailing: "cmd",
  examples: [
    ["Judge your change against the default branch", "boxsync check"],
    ["Run only the test files that your change can reach", "boxsync check --affected"],
    ["Find the lines that broke a test", "boxsync check --blame"],
    ["See whether your new test catches the bug", "boxsync check --prove"],
    ["Find the changed lines that no test runs", "boxsync check --cover"],
    ["Make sure that a test is fixed", "boxsync check --expect 'adds the tax'"],
    ["Refuse tests that were rewritten to fit, but for one", "boxsync check --strict --accept 'rounds half up'"],
    ["Run one of the checks in boxsync.json", "boxsync check --only types"],
    ["Report to CI", "boxsync check --strict --format github --junit results.xml"],
    ["Share the tests among three boxes", "boxsync check --box a,b,c -- npx vitest run --shard={index}/{total}"],
    ["Judge only what is not committed", "boxsync check --base HEAD -- npm test"],
  ],
  run: ({ json: _, markdown, format, stdin, localPath = ".", ...input }, output) =>
    Effect.gen(function* () {
      const wantsGithub = format !== undefined && !output.isJson
      const github = wantsGithub ? yield* Effect.promise(() => import("../github.ts")) : undefined
      const annotate = github?.startGithubReport(output)
      const box = yield* nameBox(input.id, output, localPath)
      let isSyncing = !input.dryRun
      const news = withNewNotes()
      const request = {
        ...withSetup(input),
        localPath,
        cmd: input.cmd && lineOf(input.cmd),
        env: variablesOf(input.env),
      }
      const result = yield* checkToItsResult(request, {
        ...liveOptions(output),
        // The report has stdout to itself, so that it can be piped.
        onOutput: ({ tree, bytes }, member) =>
          output.isJson || tree !== "mine" ? undefined : output.relay("stderr", bytes, member),
        ...inputOptions(stdin, output),
        onSynced: (synced, member = box) => {
          isSyncing = false
          output.remark((style) => briefSyncText(news(synced), member, style))
        },
        onPrepared: (setup, member = box) => output.remark((style) => setupText(setup, member, style)),
        onStage: (message, member = box) => output.remark((style) => [`${onBox(member, style)} ${printable(message)}`]),
      }).pipe(tellIfInterrupted(box, output, () => isSyncing))
      if (!("boxes" in result)) output.remark((style) => changesText({ ...result, notes: undefined }, box, style))
      output.result(result, (style) => {
        if (markdown) return checkMarkdown(result)
        return "boxes" in result ? groupCheckText(result, style) : checkText(result, box, style)
      })
      if (annotate) yield* annotate(result)
      return exitCodeOf(result)
    }).pipe(Effect.provide(servicesFor(output, localPath))),
})
