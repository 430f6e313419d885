import * as v from "valibot"
import { message, Path } from "./fields.ts"
import { SourceName } from "./sync-messages.ts"

// claimDest → destClaimed.

/** Asks for `usual`, unless another checkout has it. `spare` is a name that no other checkout would pick. */
export const ClaimDest = message("claimDest", { source: SourceName, usual: Path, spare: Path, isDry: v.boolean() })

export const DestClaimed = message("destClaimed", { dest: Path })
