import * as v from "valibot"
import { PATHS_SHOWN } from "../domain/limits.ts"
import { Count, message, Path } from "./fields.ts"
import { SourceName } from "./sync-messages.ts"

// list → listed. Then, if anything differs: fetch → data…, fetched.

export const List = message("list", {
  path: Path,
  exclude: v.optional(v.array(v.object({ regex: v.string(), isPath: v.boolean() }))),
})

/** The body is a tree: a folder's contents, or one file under its own name. */
export const Listed = message("listed", {
  isFile: v.boolean(),
  /** The real place, and the synced folders around and below it. */
  place: v.optional(Path),
  dests: v.optional(v.array(v.object({ dest: Path, source: SourceName }))),
  /** These are files that a sync overwrote, and `written` follows with what they were edits of. */
  isOverwritten: v.optional(v.boolean()),
  /** What a pull cannot bring, such as sockets: how many, and the first few. */
  leftOut: Count,
  leftOutPaths: v.pipe(v.array(v.pipe(v.string(), v.maxLength(4096))), v.maxLength(PATHS_SHOWN)),
})

/** The body is the tree that is wanted. One file is sent under whatever name it has there. */
export const Fetch = message("fetch", { path: Path, isFile: v.boolean(), distance: v.picklist(["same", "far"]) })

export const Fetched = message("fetched", {})
