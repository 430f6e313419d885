import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller } from "./caller.ts"
import type { Entry } from "./entry.ts"
import type { FsError, InvalidRequestError } from "./errors.ts"
import type { RelPath } from "./path.ts"
import type { ContentSource, SelectError, Selection } from "./selection.ts"
import type { Tree } from "./tree.ts"

/** A tree, and a way to read its content. A working tree and a commit are both snapshots. */
export interface Snapshot<Reading extends Entry = Entry> {
  readonly selection: Selection
  readonly tree: Tree
  /** If not, some files are known by their stats alone. */
  readonly isHashed: boolean
  /** This snapshot with every file's hash. */
  readonly hashed: Effect.Effect<Snapshot<Reading>, FsError>
  /** Looks at each file that was taken on the word of events. If one has changed, the next snapshot has it. */
  readonly hasMissed: Effect.Effect<boolean, FsError>
  /** Where to read each of these paths, for as long as the scope lasts. */
  open(
    paths: ReadonlyArray<RelPath>,
  ): Effect.Effect<(path: RelPath) => ContentSource | Promise<ContentSource>, SelectError, Scope.Scope>
  /** This snapshot with the files that turned out otherwise when they were read for sending. */
  amended(readings: ReadonlyMap<RelPath, Reading>): Snapshot<Reading>
  /** Those of these files that start with `#!`. */
  scriptsAmong(paths: ReadonlyArray<RelPath>): Effect.Effect<ReadonlyArray<RelPath>, SelectError>
  /** The top-level names of which nothing was selected. */
  readonly skipped: Effect.Effect<ReadonlyArray<string>, FsError>
}

export type Snapshotting<A = Snapshot> = Effect.Effect<A, InvalidRequestError | SelectError, Caller>

/** One choice of files in one local folder. A long-lived process looks only at what has changed since the last time. */
export interface Checkout {
  readonly snapshot: Snapshotting
  /** The same, but it asks git and looks at every file, whatever has been heard. */
  readonly fullSnapshot: Snapshotting
  /** Whether changes raise events. If not, only a new snapshot shows them. */
  readonly isWatched: () => boolean
  /** Whether anything has been heard since the last snapshot. */
  readonly hasNews: () => boolean
  /** Succeeds at the next event. */
  readonly nextEvent: Effect.Effect<void>
}
