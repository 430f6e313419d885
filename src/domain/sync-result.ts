import * as Schema from "effect/Schema"
import { noteFields } from "./notes.ts"
import { field, optional, Strings } from "./schema.ts"

const SomePaths = Schema.Struct({ count: Schema.Number, paths: Strings })

export const LargeFolder = Schema.Struct({
  path: Schema.String,
  MB: Schema.Number,
  files: Schema.Number,
  mostly: Schema.optional(Schema.String),
})
export type LargeFolder = typeof LargeFolder.Type

const treeFields = {
  ok: field(Schema.Boolean, "The box holds the selected bytes. False if the baseline failed."),
  dest: field(Schema.String, "dest, normalised."),
  remotePath: field(Schema.String, "The absolute path on the box."),
  selected: field(Schema.String, "How the files were picked."),
  files: field(Schema.Number, "The size of the selection."),
  sentFiles: field(Schema.Number, "How many files differed."),
  sentPaths: field(Strings, "The first 50 of them, sorted."),
  changedOnBox: field(Schema.Number, "How many files the box rewrote, as it counted them."),
  uploadedBytes: field(Schema.Number, "Bytes of file content that crossed the wire, after compression."),
  skipped: field(Strings, "Top-level names of which nothing was selected."),
  staleInDest: optional(
    Schema.Struct({ ...SomePaths.fields, countIsPartial: Schema.optional(Schema.Boolean) }),
    "Files left in dest that are neither selected nor protected: the first 20, counted up to 1000.",
  ),
  pruned: optional(Schema.Number, "How many stale files were deleted."),
  overwritten: optional(
    SomePaths,
    "Files made or edited on the box that this sync replaced or deleted: the first 20. A note brings them back.",
  ),
  excluded: optional(SomePaths, "What was excluded: the first 20."),
  uncommitted: optional(SomePaths, "Uncommitted changes that went: the first 20, each with its git status code."),
  deps: optional(
    Schema.Array(Schema.Struct({ dir: Schema.String, lock: Schema.String, state: Schema.Literal("missing", "stale") })),
    "Folders whose install on the box does not match their lockfile.",
  ),
  commitSha: optional(Schema.String, "The full id of the commit that was sent."),
  submodules: optional(
    Schema.Array(Schema.Struct({ path: Schema.String, commit: Schema.String })),
    "Submodules that went at their recorded commits.",
  ),
  submodulesMissing: optional(
    Schema.Array(Schema.Struct({ path: Schema.String, reason: Schema.String })),
    "Submodules that could not go, with the cure.",
  ),
  dryRun: optional(Schema.Boolean, "Nothing was sent: the result tells what a real sync would do."),
  sendMB: optional(Schema.Number, "In a dry run, the size on disk of the files to upload."),
  totalMB: optional(Schema.Number, "In a dry run, the size of the selection."),
  largest: optional(Schema.Array(LargeFolder), "In a dry run, the largest top-level folders of the upload."),
  ...noteFields,
}

/** The result for one tree: dest's or the baseline's. */
export const TreeResult = Schema.Struct(treeFields)
export type TreeResult = typeof TreeResult.Type

export const BaselineResult = Schema.Struct({
  ...treeFields,
  commit: field(Schema.String, "The revision, as asked."),
  depsCopied: field(Strings, "What was cloned from dest."),
  cloneMethod: optional(Schema.Literal("reflink", "copy"), "How it was cloned."),
  cloneError: optional(
    Schema.Struct({ tag: Schema.Literal("CloneError", "CloneTimeoutError"), message: Schema.String, paths: Strings }),
    "Why cloning failed. The baseline's own files are in place.",
  ),
})
export type BaselineResult = typeof BaselineResult.Type

export const BaselineFailure = Schema.Struct({ dest: Schema.String, commit: Schema.String, error: Schema.String })
export type BaselineFailure = typeof BaselineFailure.Type

export const SyncResult = Schema.Struct({
  ...treeFields,
  baseline: optional(Schema.Union(BaselineResult, BaselineFailure), "The baseline's result, or why it failed."),
  note: optional(Schema.String, "How to compare the two trees."),
})
export type SyncResult = typeof SyncResult.Type
