// The requests and results of setting a tree up.
import * as Schema from "effect/Schema"
import { noteFields } from "./notes.ts"
import { GitSetting } from "./project.ts"
import { field, optional, Strings, Text } from "./schema.ts"

export const StepState = Schema.Literal("current", "restored", "ran", "failed")

const failureFields = {
  exitCode: Schema.optional(Schema.Number),
  stdout: Schema.optional(Schema.String),
  stderr: Schema.optional(Schema.String),
  jobId: Schema.optional(Schema.String),
}

export const StepResult = Schema.Struct({
  dir: Schema.String,
  cmd: Schema.String,
  state: StepState,
  durationMs: Schema.Number,
  overwritten: Schema.optional(Schema.Struct({ count: Schema.Number, paths: Schema.Array(Schema.String) })),
  ...failureFields,
})
export type StepResult = typeof StepResult.Type

export const ServiceResult = Schema.Struct({
  name: Schema.String,
  state: Schema.Literal("running", "started", "failed"),
  port: Schema.Number,
  ...failureFields,
})
export type ServiceResult = typeof ServiceResult.Type

export const ToolResult = Schema.Struct({
  name: Schema.String,
  wanted: Schema.String,
  version: Schema.optional(Schema.String),
  state: Schema.Literal("found", "installed", "missing"),
})
export type ToolResult = typeof ToolResult.Type

export const setupFields = {
  tools: optional(
    Schema.Array(ToolResult),
    "The tools that your files ask for. A missing one has the version that was used in its place, if any.",
  ),
  setup: optional(
    Schema.Array(StepResult),
    "Dest's steps, each current, restored, ran or failed. One that failed has its output, and nothing ran after it.",
  ),
  services: optional(Schema.Array(ServiceResult), "Dest's services. One that failed to start has its output."),
  baselineTools: optional(Schema.Array(ToolResult), "The baseline's tools, where they differ."),
  baselineSetup: optional(Schema.Array(StepResult), "The baseline's steps."),
  baselineServices: optional(Schema.Array(ServiceResult), "The baseline's services."),
}

export const SetupResult = Schema.Struct({
  ok: field(Schema.Boolean, "Each tree is ready for the command."),
  ...setupFields,
  ...noteFields,
})
export type SetupResult = typeof SetupResult.Type

export const setupField = {
  setup: optional(
    Schema.Boolean,
    "true: with no steps in boxsync.json, install what the manifests call for. false: no steps or services.",
  ),
}

export const ProjectRequest = Schema.Struct({ localPath: field(Text, "The top of the checkout.") })
export type ProjectRequest = typeof ProjectRequest.Type

const AGENTS = ["claude", "codex"] as const
export type Agent = (typeof AGENTS)[number]

const isAgent = (name: string): name is Agent => AGENTS.some((agent) => agent === name)

export const InitRequest = Schema.Struct({
  ...ProjectRequest.fields,
  agent: optional(
    Schema.String.pipe(Schema.filter(isAgent, { message: () => `must be ${AGENTS.join(" or ")}` })),
    "claude or codex: add the Stop hook, the MCP server and a skill to its settings, and write no boxsync.json.",
  ),
})
export type InitRequest = typeof InitRequest.Type

export const InitResult = Schema.Struct({
  ok: Schema.Literal(true),
  file: field(Schema.String, "The file that was written. With agent, the one that holds the hook."),
  changed: optional(Strings, "With agent: the files that were made or added to."),
  cmd: optional(Schema.String, "The test command that was found."),
  steps: field(Strings, "The commands of the steps that were found."),
  ...noteFields,
})
export type InitResult = typeof InitResult.Type

export const AllowResult = Schema.Struct({
  ok: Schema.Literal(true),
  file: field(Schema.String, "The file in your own config that holds the values."),
  include: field(Strings, "The globs that now count."),
  git: field(GitSetting, "The value of git that now counts."),
})
export type AllowResult = typeof AllowResult.Type

export const UseBoxRequest = Schema.Struct({
  name: field(Text, "The box's name."),
  localPath: optional(Text, "The checkout. The default is the one around the current folder."),
})
export type UseBoxRequest = typeof UseBoxRequest.Type

export const UseBoxResult = Schema.Struct({
  ok: Schema.Literal(true),
  id: field(Schema.String, "The box."),
  checkout: field(Schema.String, "The folder whose default it now is."),
  file: field(Schema.String, "The file in your own config that says so."),
  ...noteFields,
})
export type UseBoxResult = typeof UseBoxResult.Type
