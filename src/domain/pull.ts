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
  changed: optional(Schema.Boolean, "Bring only what changed in this dest since the last sync, deletions too."),
  exclude: optional(Schema.Array(Text), "Globs to leave out, as in a sync."),
  dryRun: optional(Schema.Boolean, "Compare and report. Write nothing."),
  force: optional(Schema.Boolean, "Overwrite local edits too. What they held is kept for a week."),
})
export type PullRequest = typeof PullRequest.Type

export const PullResult = Schema.Struct({
  ok: field(Schema.Boolean, "The local files hold the box's bytes, but for keptPaths."),
  localPath: field(Schema.String, "The absolute path of the local file or folder."),
  files: field(Schema.Number, "How many files the box has there. With changed, how many it changed."),
  receivedFiles: field(Schema.Number, "How many of them were written here."),
  receivedPaths: field(Strings, "The first 50 of those, sorted."),
  deletedFiles: optional(Schema.Number, "How many files were deleted here because the box had deleted them."),
  deletedPaths: optional(Strings, "The first 50 of those, sorted."),
  keptPaths: optional(Strings, "Files that were left as they are, since they changed only here: the first 50."),
  dryRun: optional(Schema.Boolean, "Nothing was written: the result tells what a real pull would do."),
  ...noteFields,
})
export type PullResult = typeof PullResult.Type

export const PullFailure = Schema.Struct({ ok: Schema.Literal(false), error: Schema.String, paths: Strings })
export type PullFailure = typeof PullFailure.Type

/** For a request that runs a command in dest. */
export const pullField = { pull: optional(Schema.Boolean, "Bring back what the command changed in dest.") }

/** For its result. */
export const changeFields = {
  changedInDest: optional(
    Schema.Struct({ count: Schema.Number, paths: Strings }),
    "Unprotected files that the command added (A), edited (M) or deleted (D): the first 20, each with its letter.",
  ),
  pull: optional(Schema.Union(PullResult, PullFailure), "What pull brought back, or why it did not."),
}
