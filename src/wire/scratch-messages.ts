import * as v from "valibot"
import { Id, message, Path } from "./fields.ts"

// Both last as long as their stream.
//   holdScratch, then release → scratchRemoved. A stream that ends without that has the tree removed too.
//   watchTree, then any number of treeNews → treeNews.

export const HoldScratch = message("holdScratch", { dest: Path, id: Id })
export const ScratchRemoved = message("scratchRemoved", {})

export const WatchTree = message("watchTree", { tree: Path })
export const TreeNews = message("treeNews", { hasChanged: v.optional(v.boolean()) })
