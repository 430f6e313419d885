import * as v from "valibot"
import { message, Path } from "./fields.ts"

// holdTrees → treesHeld, once no other check of that dest holds them. They are held for as long as the stream lasts.
// cleanTree → treeCleaned.

export const HoldTrees = message("holdTrees", { dest: Path })
export const TreesHeld = message("treesHeld", {})

/** Removes from one of a check's trees all that its last sync did not write, but for these paths and globs. */
export const CleanTree = message("cleanTree", {
  tree: Path,
  keep: v.array(Path),
  keepGlobs: v.array(v.object({ regex: v.string(), isPath: v.boolean() })),
})
export const TreeCleaned = message("treeCleaned", {})
