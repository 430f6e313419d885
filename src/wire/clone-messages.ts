import * as v from "valibot"
import { LOCKFILE_NAMES } from "../ecosystems/node/lockfiles.ts"
import { Count, EntryPath, Path } from "./fields.ts"

/** What to clone from dest into its baseline. Paths count from dest. */
export const CloneRequest = v.object({
  /** dest's real place, counted from the root. */
  from: Path,
  /** Where dest may have installed dependencies. Empty without `baselineDeps`. */
  nodeModules: v.array(EntryPath),
  copy: v.array(EntryPath),
  /** The tree is a clean room, so its clones are made equal to dest's whatever has happened to them. */
  isClean: v.optional(v.boolean()),
  timeoutMs: v.pipe(v.number(), v.gtValue(0)),
})
export type CloneRequest = v.InferOutput<typeof CloneRequest>

export const CloneMethod = v.picklist(["reflink", "copy"])
export type CloneMethod = v.InferOutput<typeof CloneMethod>

export const CloneOutcome = v.object({
  /** What this sync cloned: the result's `depsCopied`. */
  cloned: v.array(EntryPath),
  /** `copy` if any file was copied. Absent if no file was cloned. */
  method: v.optional(CloneMethod),
  /** `copy` paths that dest lacks. */
  skipped: v.array(EntryPath),
  /** `copy` paths that were left, because the baseline has another version that no clone put there. */
  kept: v.array(EntryPath),
  /** Cloned paths that hold a Prisma client, which was generated from dest's schema. */
  withPrisma: v.array(EntryPath),
  /** The result's `cloneError`. */
  error: v.optional(
    v.object({ tag: v.picklist(["CloneError", "CloneTimeoutError"]), message: v.string(), paths: v.array(EntryPath) }),
  ),
})
export type CloneOutcome = v.InferOutput<typeof CloneOutcome>

/** A folder whose install does not match its lockfile. Only `missing` and `stale` belong in the result's `deps`. */
export const DepsTrouble = v.object({
  dir: Path,
  lock: v.picklist(LOCKFILE_NAMES),
  state: v.picklist(["missing", "stale", "unreadable"]),
  /** What differs, or why that cannot be told. */
  detail: v.optional(v.pipe(v.string(), v.maxLength(1000))),
  /** Yarn's major version decides its install flag. */
  yarn: v.optional(Count),
})
export type DepsTrouble = v.InferOutput<typeof DepsTrouble>
