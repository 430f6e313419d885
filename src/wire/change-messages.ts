import * as v from "valibot"
import { Count, EntryPath, Id, message, Path } from "./fields.ts"
import { listOf, SourceName } from "./sync-messages.ts"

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
