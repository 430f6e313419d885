import * as v from "valibot"
import { message, Path } from "./fields.ts"

// compareTrees → treesCompared.

const Lines = v.array(v.string())

/** `cwd` counts from the trees' top. `lines` are the commands that were seen to run there. */
export const CompareTrees = message("compareTrees", {
  dest: Path,
  baseline: Path,
  cwd: Path,
  lines: Lines,
  env: v.array(v.tuple([v.string(), v.string()])),
})

/** Manifests that differ between the trees, where nothing shows that each tree has an install of its own. */
const SharedInstall = v.object({
  /** The project's folder, counted from the tree's top. */
  dir: Path,
  manifests: Lines,
  /** The command that installs there, if one serves. */
  installer: v.optional(v.string()),
  /** Dest's install is known not to match dest's own manifests. */
  isMineStale: v.boolean(),
})
export type SharedInstall = v.InferOutput<typeof SharedInstall>

/** There is no `changed` if the box has no record of what the trees were sent. */
export const TreesCompared = message("treesCompared", {
  changed: v.optional(Lines),
  /** A test file that has a `.only` in dest alone. */
  focused: v.optional(Path),
  sharedInstalls: v.array(SharedInstall),
})
