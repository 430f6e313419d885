// A folder on the box as a sync sees it, and what every step on a box has in common.

import type * as Effect from "effect/Effect"
import type { Caller } from "../domain/caller.ts"
import type { Differences, Extras, ExtrasListing } from "../domain/comparison.ts"
import type { Entry } from "../domain/entry.ts"
import type { BoxError, FsError, InvalidRequestError } from "../domain/errors.ts"
import type { HistoryUpdate } from "../domain/history.ts"
import type { CheckTree, RelPath } from "../domain/path.ts"
import type { LocalPlace, SelectError } from "../domain/selection.ts"
import type { Snapshot } from "../domain/snapshot.ts"
import type { Tree } from "../domain/tree.ts"
import type { Message, MessageSchema } from "../wire/fields.ts"
import type { Repository } from "../wire/history-messages.ts"
import type { Compare, Deletion, Finished, Opened } from "../wire/sync-messages.ts"
import type { Stalled } from "./stall.ts"

export type FieldsOf<S extends MessageSchema> = Omit<Message<S>, "type">

export type BoxFault = BoxError | InvalidRequestError

/** A step of a transfer. None of them waits for ever. */
export type BoxStep<A, E = never> = Effect.Effect<A, BoxFault | Stalled | E, Caller>

export type FileEntries = ReadonlyMap<RelPath, Entry>

export interface WorkspaceSpec {
  readonly dest: RelPath
  /** Where its files come from. Both sides remember the last tree that went from there, and only differences are told. */
  readonly from: LocalPlace
  /** For one file: whether `dest` is the folder to put it in. */
  readonly isFileInside: boolean
  /** Only some paths go, so both sides keep the whole tree that they remember. */
  readonly isPartial: boolean
  /** The workspace beside which it lies, and from which it copies what it can. */
  readonly seed: RelPath | undefined
  /** Names it, if it is a scratch tree of its seed and not the baseline. */
  readonly scratch?: CheckTree | undefined
  /** Another workspace will be seeded from this one, so its place is checked now. */
  readonly willSeed: boolean
  /** The same in every attempt of one sync. */
  readonly syncId: string
  /** Whether the client will be back, so that watching the folder pays. */
  readonly isWatched: boolean
  /** Whether the box may leave out its look at the files that no event has named. */
  readonly trustsEvents: boolean
  /** Whether other syncs must wait until the scope closes, and not only until this one has been applied. */
  readonly isHeld: boolean
}

export type OpenedFolder = Pick<FieldsOf<typeof Opened>, "folder" | "fileName" | "isNew"> & {
  /** The name under which the box knows this checkout. */
  readonly source: string
  /** Where the last good sync came from, if there was one. */
  readonly lastSource: string | undefined
}

export type CompareOptions = Pick<
  Message<typeof Compare>,
  "scope" | "dryRun" | "commitSha" | "ahead" | "clone" | "history" | "exclude" | "inPlace" | "force"
>

/** How the folder's git repository stands against the one that is wanted. */
export type RepositoryReport = FieldsOf<typeof Repository>

/** The box's last word on a sync. */
export type Applied = FieldsOf<typeof Finished>

/** `unknown`: the box was told to apply, and has not been heard from since. */
export type FolderState = "old" | "unknown" | "partial"

/** A folder on the box, held for one sync. Its steps come in this order, and dest changes only in `apply`. */
export interface Workspace {
  /** Waits for the lock. */
  readonly opened: BoxStep<OpenedFolder>
  /** Whether every file must be uploaded whatever its hash, so that hashing first would read each one twice. */
  readonly isBare: BoxStep<boolean>
  /** What the folder lacks of `wanted`, and the outermost things that it holds besides. */
  readonly compare: (
    wanted: Tree,
    options: CompareOptions,
  ) => BoxStep<{
    readonly differences: Differences
    readonly repository: RepositoryReport | undefined
    readonly extras: ExtrasListing
  }>
  /** The contents of extra folders. */
  readonly explore: (folders: ReadonlyArray<RelPath>) => BoxStep<ExtrasListing>
  /** Has the next comparison list these extras at once, and spare the wire if they are still the same. */
  readonly expectExtras: (extras: Extras) => Effect.Effect<void>
  /** Uploads these files to a place outside the folder. Gives the snapshot with each file as it went. */
  readonly stage: (snapshot: Snapshot, uploads: FileEntries) => BoxStep<Snapshot, SelectError>
  /** Uploads what its repository lacks, which `apply` then puts in. */
  readonly stageHistory: (update: HistoryUpdate) => BoxStep<void, FsError>
  /** File content and history that have crossed the wire, after compression. */
  readonly uploadedBytes: () => number
  /** Moves what is staged in, and deletes. `onState` hears what the folder may hold if this fails. */
  readonly apply: (
    staged: Snapshot,
    deletions: ReadonlyMap<RelPath, Deletion>,
    onState: (state: FolderState) => Effect.Effect<void>,
  ) => BoxStep<Applied, FsError>
}
