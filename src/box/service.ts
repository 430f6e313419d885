import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { BoxEntry, BoxKind } from "../domain/boxes.ts"
import type { Caller } from "../domain/caller.ts"
import type { BoxError, FsError, InvalidRequestError } from "../domain/errors.ts"
import type { RelPath } from "../domain/path.ts"
import type { PortPair } from "../domain/ports.ts"
import type { Address, MadeAddress } from "./address.ts"
import type { BoxFault, Endpoint } from "./endpoint.ts"
import type { PodSelector } from "./group.ts"
import type { OwnJobs } from "./own-jobs.ts"

/** A box that an id has been resolved to. */
export interface BoxRef {
  /** As the caller gave it, or the default. */
  readonly id: string
  readonly kind: BoxKind
  /** The same for every id of one address. Safe as a file name. */
  readonly key: string
  /** The root as far as it is known without connecting, for messages. */
  readonly root: string
  readonly address: Address
}

/** An id that names several boxes. Which pods a selector stands for is not known until the cluster is asked. */
export interface GroupRef extends Pick<BoxRef, "id" | "key"> {
  readonly kind: "group"
  readonly parts: ReadonlyArray<BoxRef | PodSelector>
}

export interface GroupMembers {
  /** In the order of their shards. There is at least one. */
  readonly boxes: ReadonlyArray<BoxRef>
  /** The pods that were left out. */
  readonly unready: ReadonlyArray<string>
}

export type NamedBoxes = ReadonlyMap<string, BoxEntry>

/** The dests whose last sync a command should be told of. Nothing stands for a dest whose name was lost. */
export interface SyncNews {
  readonly failed: ReadonlyArray<RelPath | undefined>
  readonly running: ReadonlyArray<RelPath | undefined>
}

/** What this machine knows of the syncs to one box that have not succeeded. */
export interface UnsyncedLedger {
  /** Wraps a real sync of one tree, so that the next command is warned unless it succeeds. */
  readonly guard: (dest: RelPath) => <A, E, R>(sync: Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
  /** Whether the last sync to `dest` failed or is unfinished, whether or not a command has been warned of it. */
  readonly has: (dest: RelPath) => Effect.Effect<boolean>
  /**
   * Tells each failure to the next command and, if that one's `cwd` is outside the dest, to the first one inside too.
   * A command that ends without a result leaves it for the next.
   */
  readonly tell: <A, E, R>(cwd: RelPath, use: (news: SyncNews) => Effect.Effect<A, E, R>) => Effect.Effect<A, E, R>
}

/** A sync that this process has made. */
export interface SyncedHere {
  readonly source: string
  /** The files that have changed in the checkout since, and that the box does not have so. */
  readonly unsentPaths: Effect.Effect<ReadonlyArray<RelPath>, { readonly message: string }, Caller>
}

/** The containers that boxsync starts. */
export interface Containers {
  /** The ids of those that have a volume. */
  readonly ids: Effect.Effect<ReadonlyArray<string>, never, Caller>
  readonly isRunning: (address: MadeAddress) => Effect.Effect<boolean, never, Caller>
  /** Tells whether it was running. */
  readonly stop: (address: MadeAddress) => Effect.Effect<boolean, BoxError, Caller>
  /** Deletes the volume, whatever it holds, and gives its name. */
  readonly remove: (address: MadeAddress) => Effect.Effect<string, BoxError, Caller>
  /** The settings of a box's `devcontainer.json` that are not applied. */
  readonly leftOut: (box: BoxRef) => Effect.Effect<ReadonlyArray<string>>
}

export interface BoxService {
  /** Without an id: `BOXSYNC_BOX`, else the checkout's own default, else `local`. */
  readonly find: (id: string | undefined) => Effect.Effect<BoxRef | GroupRef, InvalidRequestError, Caller>
  /** Asks anew each time, since pods come and go. */
  readonly members: (group: GroupRef) => Effect.Effect<GroupMembers, InvalidRequestError | BoxError, Caller>
  /** As `find`, for an operation that refuses a group. */
  readonly resolve: (id: string | undefined) => Effect.Effect<BoxRef, InvalidRequestError, Caller>
  /** All operations on one box share a connection, which stays warm after the scope has closed. */
  readonly connect: (box: BoxRef) => Effect.Effect<Endpoint, BoxError, Scope.Scope | Caller>
  /** Has local ports lead to ports of the box until the service is released: all of them, or none that is new. */
  readonly forward: (box: BoxRef, pairs: ReadonlyArray<PortPair>) => Effect.Effect<Array<PortPair>, BoxFault, Caller>
  readonly unsynced: (box: BoxRef) => Effect.Effect<UnsyncedLedger, never, Caller>
  /** The latest few, by dest's real place. */
  readonly syncedHere: {
    readonly get: (box: BoxRef, dest: RelPath) => Effect.Effect<SyncedHere | undefined>
    readonly set: (box: BoxRef, dest: RelPath, synced: SyncedHere) => Effect.Effect<void>
  }
  readonly ownJobs: OwnJobs
  readonly containers: Containers
  readonly listFile: Effect.Effect<string, never, Caller>
  /** The names in the box list, sorted. */
  readonly names: Effect.Effect<ReadonlyArray<string>, InvalidRequestError, Caller>
  /** Rewrites the box list, and gives its file. */
  readonly changeList: (
    change: (boxes: NamedBoxes) => Effect.Effect<NamedBoxes, InvalidRequestError>,
  ) => Effect.Effect<string, InvalidRequestError | FsError, Caller>
}

export class Box extends Context.Tag("boxsync/Box")<Box, BoxService>() {}
