import * as Schema from "effect/Schema"
import type { Fix } from "./notes.ts"
import { GitSetting } from "./project.ts"
import { BoxId, field, optional, Positive, Text } from "./schema.ts"

export const DEFAULT_MAX_MB = 100
export const DEFAULT_CLONE_TIMEOUT_MS = 60_000

// Some hosts refuse a tool whose schema has a union, so theirs shows only the usual form.
const GitField = GitSetting.annotations({ jsonSchema: { type: "boolean" } })

export const SyncRequest = Schema.Struct({
  id: BoxId,
  localPath: field(Text, "The local folder, or one file, to send."),
  dest: field(Text, "Where it goes, relative to the box's root. `.` is the root."),
  commit: optional(Text, "Send this revision's tree in place of the working tree."),
  alsoPaths: optional(
    Schema.Array(Text),
    "Paths below the local folder to take from the working tree: on top of the commit if one is given, else only these.",
  ),
  includeIgnored: optional(Schema.Boolean, "Send ignored files too, everything but .git."),
  include: optional(Schema.Array(Text), "Globs of ignored files to send too, also to the baseline."),
  exclude: optional(
    Schema.Array(Text),
    "Globs to leave alone on both sides. One without a slash matches that name at any depth.",
  ),
  prune: optional(Schema.Boolean, "Delete stale files: those in dest that are neither selected nor protected."),
  submodules: optional(Schema.Boolean, "With a commit or a baseline: send submodules at their recorded commits."),
  baseline: optional(Text, "Also send this revision to <dest>-baseline, to compare test runs with."),
  baselineDeps: optional(Schema.Boolean, "Give the baseline dest's node_modules folders. On by default."),
  baselineCopy: optional(Schema.Array(Text), "Further paths to clone from dest into the baseline, such as .env."),
  cloneTimeoutMs: optional(Positive, "The time that cloning into the baseline may take. The default is 60000."),
  git: optional(
    GitField,
    'Make each tree a git repository at its commit, with recent history. "full" sends all of it.',
  ),
  inPlace: optional(Schema.Boolean, "Write into existing files, for watchers and mounts that follow an inode."),
  force: optional(
    Schema.Boolean,
    "Replace or delete the box's own files even if they are too large to keep a copy of.",
  ),
  dryRun: optional(Schema.Boolean, "Compare and report. Send, delete and create nothing."),
  maxMB: optional(Positive, "Refuse when the files to upload are larger than this on disk. The default is 100."),
})
export type SyncRequest = typeof SyncRequest.Type

/** The caller's own sync, with these changes. */
export const syncAgain = (request: SyncRequest, changes: Partial<SyncRequest> = {}): Fix => {
  const all = { ...request, ...changes }
  const names = Object.keys(SyncRequest.fields) as Array<keyof SyncRequest>
  return { operation: "sync", fields: Object.fromEntries(names.map((name) => [name, all[name]])) }
}
