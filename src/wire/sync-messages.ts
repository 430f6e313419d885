import { createHash } from "node:crypto"
import * as v from "valibot"
import type { Difference, Extra } from "../domain/comparison.ts"
import { PATHS_SHOWN } from "../domain/limits.ts"
import type { RelPath } from "../domain/path.ts"
import { CHECK_TREES } from "../domain/path.ts"
import { decodeKinds, encodeKinds } from "../domain/rows.ts"
import { CloneOutcome, CloneRequest, DepsTrouble } from "./clone-messages.ts"
import { Count, EntryPath, Id, message, Path } from "./fields.ts"

// The sync of one tree. The client does not wait between messages on one line.
//
//   client                        box
//   open, compare            →    opened, differences, extras; and finished if nothing differs or in a dry run
//   explore                  →    extras          as often as stale folders need
//   sign                     →    signature…, signed          only before a large upload
//   data…, apply             →    received, bursting, finished
//   release                                       in place of apply, if there is nothing to do
//
// A box that `takesAll` need not be asked what it lacks:
//
//   open                     →    opened
//   compare, data…, apply    →    received, bursting, finished

/** The machine and folder that a sync came from. */
export const SourceName = v.pipe(v.string(), v.maxLength(5000))

export const BaselineAhead = v.object({ revision: v.string(), head: v.string(), commits: Count })

export const Open = message("open", {
  dest: Path,
  /** For one file: its name, and whether dest is meant as the folder to put it in. */
  file: v.optional(v.object({ name: EntryPath, isInside: v.boolean() })),
  /** The same in every attempt of one sync. */
  syncId: Id,
  /** The tree that the client remembers sending. */
  base: v.optional(Id),
  /** Some paths only: the box keeps the tree that it remembers. */
  isPartial: v.boolean(),
  /** For a baseline: the dest that it belongs to. */
  baselineOf: v.optional(Path),
  /** With that: it is this scratch tree of the dest, and not its baseline. */
  scratch: v.optional(v.picklist(CHECK_TREES)),
  /** A baseline will follow, so its place is checked now. */
  hasBaseline: v.optional(v.boolean()),
  /** On the client's own machine: the ids of localPath and of each folder above it. */
  lineage: v.optional(v.array(v.string())),
  /** Other users cannot read the checkout, so a folder that is made for it is closed to them too. */
  isPrivate: v.optional(v.boolean()),
  /** Whether the client will be back, and lets the box watch dest. */
  useJournal: v.boolean(),
  /** The box need not look at the files that no event has named. */
  trustsEvents: v.optional(v.boolean()),
  /** The lock stays after the sync, until the stream ends, so that a command can start on this very tree. */
  isHeld: v.optional(v.boolean()),
  /** How often the client must hear that the box is at work. More would be most of what a small sync sends. */
  beatMs: Count,
})

export const Opened = message("opened", {
  /** The folder that paths count from, as its real place, and for one file its name there. */
  folder: Path,
  fileName: v.optional(EntryPath),
  knowsBase: v.boolean(),
  /** The folder is absent or empty. */
  isNew: v.boolean(),
  /** The box has nothing to copy from, so every file must be uploaded whatever its hash. */
  isBare: v.boolean(),
  /** It is bare, and knows `sendsAll`. */
  takesAll: v.optional(v.boolean()),
  /** Its Node can unpack zstd. */
  takesZstd: v.optional(v.boolean()),
  /** Where the last good sync came from. */
  source: v.optional(SourceName),
})

/** The body is the changes from `base` to the wanted tree. The box ignores one whose base it does not know. */
export const Compare = message("compare", {
  base: v.optional(Id),
  next: Id,
  files: Count,
  /** Where extras are sought. */
  scope: v.array(Path),
  /** Extra folders to list as well, since the client needed that last time. */
  explore: v.array(EntryPath),
  /** The digest of the extras that the client remembers. */
  extras: v.optional(Id),
  dryRun: v.optional(v.boolean()),
  source: v.string(),
  commitSha: v.optional(v.string()),
  ahead: v.optional(BaselineAhead),
  clone: v.optional(CloneRequest),
  /** The box only remembers these, for a pull of what it changed. */
  exclude: v.optional(v.array(v.string())),
  inPlace: v.optional(v.boolean()),
  force: v.optional(v.boolean()),
  /** The stamp of the repository that dest is to be, if it is to be one. */
  history: v.optional(Id),
  /** Every file follows unasked, and the box answers with neither differences nor extras. */
  sendsAll: v.optional(v.boolean()),
})

export const Differences = message("differences", {})
/** Without a body if they are the ones that the client remembers. */
export const Extras = message("extras", {
  isSame: v.boolean(),
  ignoreFiles: v.optional(v.array(v.object({ folder: Path, text: v.string() }))),
  written: v.optional(v.array(EntryPath)),
  made: v.optional(v.array(EntryPath)),
})
export const Explore = message("explore", { folders: v.array(EntryPath) })
export const Sign = message("sign", { paths: v.array(EntryPath) })
export const Signature = message("signature", { path: EntryPath })
export const Signed = message("signed", {})
/** The body is the files to delete. `next` is new if a file went that was not as `compare` had it. */
export const Apply = message("apply", { next: Id })
export const Release = message("release", {})
/** The box has all that was sent. */
export const Received = message("received", {})
/** A file on the box changed under the sync, which must start again. Dest is untouched. */
export const Unsteady = message("unsteady", { path: v.string() })
/** From here on dest may hold part of the sync. */
export const Bursting = message("bursting", {})
export const Cloning = message("cloning", {})

export const Overwritten = v.object({
  count: Count,
  paths: v.pipe(v.array(EntryPath), v.maxLength(PATHS_SHOWN)),
  /** Some of them have no free place in the checkout. */
  isContested: v.boolean(),
  /** The folder that a pull gets them back from. A dry run has none. */
  keptIn: v.optional(Path),
})
/** The box's work that one call replaced or deleted. */
export type Overwritten = v.InferOutput<typeof Overwritten>

export const Finished = message("finished", {
  changed: Count,
  pruned: Count,
  deps: v.array(DepsTrouble),
  clone: v.optional(CloneOutcome),
  overwritten: v.optional(v.array(Overwritten)),
  /** A file in dest has changed with no event. Dest is right only after one more sync. */
  hasMissed: v.optional(v.boolean()),
  /** Some file has stayed executable on the box alone. */
  hasKeptModes: v.optional(v.boolean()),
  /** Dest has a repository that a sync made. */
  hasRepository: v.optional(v.boolean()),
  /** The branches that this sync made there, for commits that only the box has. */
  keptBranches: v.optional(v.array(v.pipe(v.string(), v.maxLength(100)))),
})

/** `blocking`: in a folder whose place a file takes. `ours`: only if it is still as a sync wrote it. */
export type Deletion = "stale" | "ours" | "blocking"

export const listOf = <Kind extends string>(
  ...kinds: ReadonlyArray<Kind>
): { encode: (paths: ReadonlyMap<RelPath, Kind>) => Buffer; decode: (bytes: Buffer) => Map<RelPath, Kind> } => ({
  encode: (paths) => encodeKinds(new Map([...paths].sort(([a], [b]) => (a < b ? -1 : 1))), kinds),
  decode: (bytes) => decodeKinds(bytes, kinds),
})

export const DIFFERENCES = listOf<Difference>("upload", "delta", "onBox")
export const EXTRAS = listOf<Extra>("file", "ours", "folder", "explored", "repository", "unreadable")
export const DELETIONS = listOf<Deletion>("stale", "ours", "blocking")

export const digestOf = (bytes: Buffer): string => createHash("sha1").update(bytes).digest("hex").slice(0, 16)

/** Lists are packed harder than file content: they are small, and a round trip waits on them. */
export const LIST_QUALITY = 1
