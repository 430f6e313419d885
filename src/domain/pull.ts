import * as Schema from "effect/Schema"
import { noteFields } from "./notes.ts"
import { BoxId, field, optional, Strings, Text } from "./schema.ts"

export const PullRequest = Schema.Struct({
  id: BoxId,
  path: field(Text, "The file or folder to fetch, relative to the box's root."),
  localPath: field(
    Text,
    "Where it goes. A folder's contents go into this folder. A file goes to this path, or inside it if it is a folder or ends in a slash.",
  ),
  dryRun: optional(Schema.Boolean, "Compare and report. Write nothing."),
  force: optional(Schema.Boolean, "Overwrite local edits too. What they held is kept for a week."),
})
export type PullRequest = typeof PullRequest.Type

export const PullResult = Schema.Struct({
  ok: field(Schema.Boolean, "The local files hold the box's bytes."),
  localPath: field(Schema.String, "The absolute path of the local file or folder."),
  files: field(Schema.Number, "How many files the box has there."),
  receivedFiles: field(Schema.Number, "How many of them differed."),
  receivedPaths: field(Strings, "The first 50 of those, sorted."),
  dryRun: optional(Schema.Boolean, "Nothing was written: the result tells what a real pull would do."),
  ...noteFields,
})
export type PullResult = typeof PullResult.Type
