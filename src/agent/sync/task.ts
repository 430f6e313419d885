import type { RelPath } from "../../domain/path.ts"
import type { Changes, Tree } from "../../domain/tree.ts"
import type { Message } from "../../wire/fields.ts"
import type { Compare, Open } from "../../wire/sync-messages.ts"
import type { Agent } from "../context.ts"
import type { Dest } from "./dest.ts"
import type { DestScan } from "./dest-scan.ts"
import type { Lock } from "./lock.ts"
import type { OverwrittenFiles } from "./overwritten.ts"
import type { Staging } from "./staging.ts"

/** One sync of one tree, from the moment that the box knows what is wanted. */
export interface SyncTask {
  readonly agent: Agent
  readonly open: Message<typeof Open>
  readonly request: Message<typeof Compare>
  /** dest's real place. */
  readonly place: RelPath
  readonly dest: Dest
  /** The other tree of the pair, dest or its baseline, whose content can be copied. */
  readonly twin: Dest | undefined
  /** For a new dest: the box's other dests, whose content can be copied too. */
  readonly lenders: ReadonlyArray<Dest>
  readonly lock: Lock
  readonly workspace: Staging
  readonly scan: DestScan
  readonly overwritten: OverwrittenFiles
  readonly wanted: Tree
  /** From the tree that `scan` counts its drift from, to `wanted`. */
  readonly changes: Changes
}
