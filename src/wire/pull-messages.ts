import * as v from "valibot"
import { PATHS_SHOWN } from "../domain/limits.ts"
import { Count, EntryPath, Id, message, Path } from "./fields.ts"
import { listOf, SourceName } from "./sync-messages.ts"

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

// What the box changed in a dest since the last sync.
//
//   survey     →   surveyed, extras        then explore → extras, as in a sync. Dest is locked until the stream ends.
//   look       →   held, written
//   adopt      →   adopted

export const Survey = message("survey", {
  /** A dest, or a folder in one. */
  path: Path,
  useJournal: v.boolean(),
  /** The client holds dest's lock already, on another stream. */
  isHeld: v.boolean(),
  /** As in `compare`. */
  explore: v.array(EntryPath),
  extras: v.optional(Id),
  beatMs: Count,
})

/** The body is the `CHANGED` files. Without `source` the box knows of no sync there, and lists nothing. */
export const Surveyed = message("surveyed", {
  /** The real places of `path` and of the dest that holds it. */
  place: Path,
  dest: Path,
  source: v.optional(SourceName),
  treeId: v.optional(Id),
  /** What the last whole sync left alone. */
  exclude: v.array(v.string()),
  isEmpty: v.boolean(),
})

/** `sent`: the last whole sync selected it. `other`: it is only known from some other sync, or stands in a folder's place. */
export const CHANGED = listOf<"sent" | "other">("sent", "other")

/**
 * The body is the paths, as a tree of removals. A file that no sync wrote can be told by its stats in place of its
 * hash: with `stats` each is, and with `quick` the large ones. With `none` only `written` has entries.
 */
export const Look = message("look", { dest: Path, reading: v.picklist(["none", "stats", "quick", "content"]) })

/** The body is what those paths hold now. */
export const Held = message("held", {})

/** The body is what a sync or a pull last made them hold. */
export const Written = message("written", { treeId: v.optional(Id) })

/** The body is what a pull has made the checkout hold. It counts as synced, unless another tree was sent meanwhile. */
export const Adopt = message("adopt", { dest: Path, source: SourceName, treeId: v.optional(Id) })

export const Adopted = message("adopted", {})
