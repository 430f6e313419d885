import * as v from "valibot"
import { PATHS_SHOWN } from "../domain/limits.ts"
import { Count, message, Path } from "./fields.ts"
import { SourceName } from "./sync-messages.ts"

// listDests → destList.
// removeDest → destRemoved, or destHasWork.
// vacateRoot → destHasWork, which may count none.
// findGone → gone.

export const ListDests = message("listDests", {})

/** The most recently synced comes first. */
export const DestList = message("destList", {
  dests: v.array(
    v.object({
      dest: Path,
      /** For a tree that `check` keeps: its dest. */
      checkOf: v.optional(Path),
      source: v.optional(SourceName),
      syncedAtMs: v.pipe(Count, v.maxValue(8.64e15)),
      bytes: Count,
    }),
  ),
})

export const RemoveDest = message("removeDest", { dest: Path, force: v.boolean() })

/** `removed` has the real places of all the trees that went. */
export const DestRemoved = message("destRemoved", { removed: v.array(Path), stoppedJobs: Count })

/** Nothing was removed. The paths are the outermost ones that only the box has, counted from dest. */
export const DestHasWork = message("destHasWork", {
  count: Count,
  paths: v.pipe(v.array(v.string()), v.maxLength(PATHS_SHOWN)),
})

/** Only for a container that boxsync made, so an older `serve` is never asked. */
export const VacateRoot = message("vacateRoot", {})

export const FindGone = message("findGone", { dests: v.array(Path) })

/** Those of them that the box does not have. */
export const Gone = message("gone", { dests: v.array(Path) })

// claimDest → destClaimed.

/** Asks for `usual`, unless another checkout has it. `spare` is a name that no other checkout would pick. */
export const ClaimDest = message("claimDest", { source: SourceName, usual: Path, spare: Path, isDry: v.boolean() })

export const DestClaimed = message("destClaimed", { dest: Path })
