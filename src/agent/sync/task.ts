import type { Changes } from "../../domain/tree.ts"
import type { Message } from "../../wire/fields.ts"
import type { Compare } from "../../wire/sync-messages.ts"
import type { Dest } from "./dest.ts"
import type { DestScan } from "./dest-scan.ts"
import type { Lock } from "./lock.ts"
import type { OverwrittenFiles, SyncOfTree } from "./overwritten.ts"
import type { Staging } from "./staging.ts"

/** One sync of one tree, from the moment that the box knows what is wanted. */
export interface SyncTask extends SyncOfTree {
  readonly request: Message<typeof Compare>
  /** The other tree of the pair, dest or its baseline, whose content can be copied. */
  readonly twin: Dest | undefined
  /** For a new dest: the box's other dests, whose content can be copied too. */
  readonly lenders: ReadonlyArray<Dest>
  readonly lock: Lock
  readonly staging: Staging
  readonly scan: DestScan
  readonly overwritten: OverwrittenFiles
  /** From the tree that `scan` counts its drift from, to `wanted`. */
  readonly changes: Changes
}
