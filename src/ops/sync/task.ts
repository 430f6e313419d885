import type * as Effect from "effect/Effect"
import type * as Ref from "effect/Ref"
import type * as Scope from "effect/Scope"
import type { CloneRequest, Endpoint } from "../../box/endpoint.ts"
import type { Box, BoxRef } from "../../box/service.ts"
import type { Applied, OpenedFolder } from "../../box/workspace.ts"
import type { Caller } from "../../domain/caller.ts"
import type { Extras } from "../../domain/comparison.ts"
import type { InvalidRequestError } from "../../domain/errors.ts"
import type { History } from "../../domain/history.ts"
import type { CheckTree, RelPath } from "../../domain/path.ts"
import type { LocalPlace, SelectError } from "../../domain/selection.ts"
import type { Snapshot, Snapshotting } from "../../domain/snapshot.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Fs } from "../../fs/service.ts"
import type { ObstacleError, Standing } from "./failure.ts"
import type { LocalFacts } from "./local-facts.ts"
import type { SyncPlan } from "./plan.ts"

/** A synced workspace from which another is made. The new one is boxsync's own, so it sheds what it no longer needs. */
export interface Seed {
  readonly dest: RelPath
  /** Names the new workspace, if it is a scratch tree and not the baseline. */
  readonly scratch: CheckTree | undefined
  readonly tree: Tree
  /** What to clone from it, given the new workspace's tree. */
  readonly clone: (tree: Tree) => CloneRequest | undefined
}

/** Sees each snapshot and plan before anything is sent, and may stop the sync. */
export interface SyncGuard {
  observe(snapshot: Snapshot): Effect.Effect<unknown, SelectError | InvalidRequestError, Fs | Caller>
  approve(snapshot: Snapshot, plan: SyncPlan): Effect.Effect<void, ObstacleError | SelectError, Box | Fs | Caller>
}

/** The sync of one snapshot to one workspace. */
export interface TreeTask {
  readonly box: BoxRef
  /** For its limits, and for the calls that errors print. */
  readonly request: SyncRequest
  readonly from: LocalPlace
  /** Taken anew in each attempt. */
  readonly snapshot: Snapshotting
  readonly destOn: (endpoint: Endpoint) => Effect.Effect<RelPath, InvalidRequestError, Caller>
  /** As far as it is known without the box. */
  readonly remotePath: string
  readonly isPartial: boolean
  readonly seed?: Seed
  readonly willSeed?: boolean
  /** Whether to delete stale files that a sync wrote and that the box has not changed since. */
  readonly isTidy: boolean
  /** Whether both sides look at every file, and trust no journal. */
  readonly isFullScan?: boolean | undefined
  readonly guard?: SyncGuard | undefined
  /** No other sync lands in the workspace until this scope closes. It cannot have a second pass, so it needs `isFullScan`. */
  readonly heldFor?: Scope.Scope | undefined
  readonly syncId: string
  /** One call has one retry, however many trees it syncs. */
  readonly hasRetried: Ref.Ref<boolean>
}

/** What the sync of one tree came to. */
export interface SyncedTree {
  readonly dest: RelPath
  readonly snapshot: Snapshot
  readonly history: History | undefined
  readonly opened: OpenedFolder
  readonly extras: Extras
  readonly plan: SyncPlan
  readonly local: LocalFacts
  readonly applied: Applied
  readonly standing: Standing
  /** Aborts when the connection that it used has ended. */
  readonly ended: AbortSignal
}

export const isFirstSync = ({ isNew, lastSource }: OpenedFolder): boolean => isNew || lastSource === undefined
