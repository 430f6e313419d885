import type { Retry } from "../../box/retry.ts"
import type { BoxRef } from "../../box/service.ts"
import type { Extras } from "../../domain/comparison.ts"
import type { RelPath } from "../../domain/path.ts"
import type { LocalPlace } from "../../domain/selection.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Terms } from "../../domain/voice.ts"
import type { LocalSource, Scanning } from "../../source/scan/source.ts"
import type { Tracker } from "./tracker.ts"

/** What both trees of one sync share. */
export interface Call {
  readonly request: SyncRequest
  readonly terms: Terms
  readonly box: BoxRef
  readonly place: LocalPlace
  readonly syncId: string
  readonly retry: Retry
  /** Whether to delete stale files that a sync wrote and that the box has not changed since. */
  readonly isTidy: boolean
}

/** A dest that has been synced, as its baseline needs to know it. */
export interface Twin {
  readonly dest: RelPath
  /** Its real place on the box. */
  readonly folder: RelPath
  readonly tree: Tree
  readonly extras: Extras
}

/** The sync of one tree: dest's or the baseline's. */
export interface Task extends Call {
  readonly source: LocalSource
  readonly scan: Scanning
  /** For a baseline. */
  readonly twin?: Twin
  readonly tracker: Tracker
}
