import * as Schema from "effect/Schema"
import { field, optional, Text } from "./schema.ts"
import { SyncRequest } from "./sync-request.ts"

const { localPath, commit, alsoPaths, includeIgnored, include, exclude, submodules } = SyncRequest.fields

export const WhyRequest = Schema.Struct({
  localPath,
  paths: field(Schema.Array(Text), "The paths to explain, counted from the local folder or absolute."),
  commit,
  alsoPaths,
  includeIgnored,
  include,
  exclude,
  submodules,
})
export type WhyRequest = typeof WhyRequest.Type

export const PathRule = Schema.Struct({
  pattern: field(Schema.String, "The rule, as written."),
  file: optional(Schema.String, "The file that holds it, counted from the local folder or absolute."),
  line: optional(Schema.Number, "Its line in that file."),
})
export type PathRule = typeof PathRule.Type

export const ruleText = ({ pattern, file, line }: PathRule): string =>
  file === undefined ? pattern : `${pattern} (${file}:${line})`

export const PathExplanation = Schema.Struct({
  path: field(Schema.String, "The path, counted from the local folder."),
  sent: field(Schema.Boolean, "Whether a sync would send it or, for a folder, anything inside it."),
  reason: field(Schema.String, "One sentence on why, with the deciding rule and the way round it."),
  rule: optional(PathRule, "The ignore rule or glob that decides, if one does."),
})
export type PathExplanation = typeof PathExplanation.Type

export const WhyResult = Schema.Struct({
  selected: field(Schema.String, "How the files would be picked."),
  paths: field(Schema.Array(PathExplanation), "One verdict for each path, in the order asked."),
})
export type WhyResult = typeof WhyResult.Type
