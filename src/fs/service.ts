import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller } from "../domain/caller.ts"
import type { ContentInlet } from "../domain/content.ts"
import type { Entry } from "../domain/entry.ts"
import { FsError, type InvalidRequestError, type PullError } from "../domain/errors.ts"
import type { Glob } from "../domain/glob.ts"
import type { RelPath } from "../domain/path.ts"
import type { Project, ProjectFile } from "../domain/project.ts"
import type { Choice, LocalPlace, RevisionField, SelectError, Selection } from "../domain/selection.ts"
import { Slices } from "../domain/slices.ts"
import type { Checkout, Snapshot, Snapshotting } from "../domain/snapshot.ts"
import { messageOf, printable } from "../domain/text.ts"
import type { Changes } from "../domain/tree.ts"
import type { Manifests } from "../ecosystems/ecosystem.ts"
import type { HashedFile } from "./hash.ts"
import type { Preferences } from "./preferences.ts"

/** Where a pull writes. */
export interface PullTarget {
  /** The real, absolute folder that paths count from. It need not exist. */
  readonly folder: string
  /** For one file: its name in that folder. */
  readonly name?: RelPath
}

/** A local file that differs from the box's. */
export interface Replacement {
  readonly path: RelPath
  /** Nothing if the box has deleted it. */
  readonly entry: Entry | undefined
  /** What is there now. */
  readonly local: HashedFile | undefined
}

/** A private folder in which a pull's files are verified before any of them is moved into the target. */
export interface Inbox {
  readonly inlet: ContentInlet
  /** Gets the content that is replaced. */
  readonly keptIn: string
  /** Deletes, moves the files in, and gives each as it arrived. It fails with a `PullError` only if some did. */
  readonly deliver: Effect.Effect<ReadonlyMap<RelPath, Entry>, FsError | PullError>
}

export interface UserSyncs {
  readonly record: (beganAt: number) => Effect.Effect<void>
  /** When the last one began. Those before the first call of this are not known. */
  readonly last: Effect.Effect<number>
}

export interface BaselineMemory {
  /** Nothing once it is a day old. */
  readonly recall: Effect.Effect<unknown>
  readonly keep: (value: unknown) => Effect.Effect<void>
  readonly forget: Effect.Effect<void>
}

/** What this machine remembers of syncs, beside the trees that they sent. */
export interface SyncMemory {
  /** How a sync that the user runs tells a watch, in any process, of itself. `what` names the files and their dest. */
  readonly byUser: (...what: ReadonlyArray<unknown>) => Effect.Effect<UserSyncs, never, Caller>
  /** Those of these gists that the last sync from `folder` to this dest did not have. They are stored for the next. */
  readonly newsAmong: (
    sync: { readonly boxKey: string; readonly folder: string; readonly dest: RelPath },
    gists: ReadonlyArray<string>,
  ) => Effect.Effect<ReadonlyArray<string>, never, Caller>
}

/** This machine's side of a pull. */
export interface LocalPulls {
  /** What a pull's `localPath` names. `file` is the box's path, if one file is pulled. */
  readonly target: (
    localPath: string,
    file: RelPath | undefined,
  ) => Effect.Effect<PullTarget, InvalidRequestError | FsError, Caller>
  /** A pull's `exclude`. */
  readonly globs: (
    localPath: string,
    globs: ReadonlyArray<string>,
  ) => Effect.Effect<ReadonlyArray<Glob>, InvalidRequestError, Caller>
  /** The paths at which `folder` differs from `files`, sorted. */
  readonly compare: (folder: string, files: Changes) => Effect.Effect<ReadonlyArray<Replacement>, FsError>
  /** Other local paths that would have to be deleted, or written through. */
  readonly obstaclesTo: (
    folder: string,
    replacements: ReadonlyArray<Replacement>,
  ) => Effect.Effect<ReadonlyArray<RelPath>, FsError>
  /** Where pulls keep things for a week. */
  readonly folder: Effect.Effect<string, never, Caller>
  /** Clears away what is older than that, and what pulls that were killed had received. */
  readonly tidy: Effect.Effect<void, never, Caller>
  /** Those of these files whose present content no sync to this box has sent, and no pull has brought. */
  readonly neverMoved: (
    boxKey: string,
    folder: string,
    files: ReadonlyArray<Replacement>,
  ) => Effect.Effect<ReadonlyArray<RelPath>, FsError, Caller>
  readonly inbox: (
    folder: string,
    replacements: ReadonlyArray<Replacement>,
  ) => Effect.Effect<Inbox, FsError, Scope.Scope | Caller>
  /** Without this record, the next pull only takes these files for edits. */
  readonly record: (folder: string, files: ReadonlyMap<RelPath, Entry>) => Effect.Effect<void, never, Caller>
}

/** This machine's disk. */
export interface FsService {
  /** Whether this process will make further calls, so that watching folders pays. */
  readonly isLongLived: boolean
  /** What a sync's `localPath` names. */
  readonly locate: (localPath: string) => Effect.Effect<LocalPlace, InvalidRequestError | FsError, Caller>
  /** The files that `select` picks, which must follow from `choice` and `field` alone. */
  readonly checkout: (
    place: LocalPlace,
    choice: Choice,
    field: RevisionField,
    select: Snapshotting<Selection>,
  ) => Effect.Effect<Checkout, never, Caller>
  /** The settings of the checkout at this real folder. They are empty if it has no project file. */
  readonly project: (folder: string) => Effect.Effect<Project, InvalidRequestError | FsError, Caller>
  /** The settings in another version of a project file. Nothing in them widens what is sent. */
  readonly projectFrom: (bytes: Buffer) => Effect.Effect<Project, InvalidRequestError>
  /** Those of these paths that a local folder has, each with itself or, for a folder, one file in it. */
  readonly filesAt: (
    folder: string,
    paths: ReadonlyArray<RelPath>,
  ) => Array<{ readonly path: RelPath; readonly file: RelPath }>
  /** Writes a new project file, and gives its path. */
  readonly createProject: (folder: string, settings: ProjectFile) => Effect.Effect<string, FsError>
  /** The manifests among these files of a checkout. */
  readonly manifests: (folder: string, files: Iterable<RelPath>) => Manifests
  /** Records the user's choices for a checkout, and gives the file that holds them. */
  readonly storePreferences: (folder: string, changes: Preferences) => Effect.Effect<string, FsError, Caller>
  /** The top of the repository that holds a folder or, outside git, that folder. */
  readonly repositoryAround: (folder: string) => string
  /** The bytes of these files, which must be small. */
  readonly contents: (
    snapshot: Snapshot,
    paths: ReadonlyArray<RelPath>,
  ) => Effect.Effect<ReadonlyMap<RelPath, Buffer>, SelectError>
  /** A place for what one baseline showed, as JSON. `key` is all that could change that. */
  readonly baselineMemory: (key: unknown) => Effect.Effect<BaselineMemory, never, Caller>
  readonly syncs: SyncMemory
  readonly pulls: LocalPulls
}

export class Fs extends Context.Tag("boxsync/Fs")<Fs, FsService>() {}

const toFsError = (cause: unknown): FsError => new FsError({ message: printable(messageOf(cause)), cause })

/** Runs a short piece of disk work. */
export const onDisk = <A>(work: () => A): Effect.Effect<A, FsError> => Effect.try({ try: work, catch: toFsError })

/** Runs a long piece of disk work, which an interrupt stops at its next pause. */
export const inSlices = <A>(work: (slices: Slices) => Promise<A>, onPause?: () => void): Effect.Effect<A, FsError> =>
  Effect.tryPromise({ try: (signal) => work(new Slices(signal, onPause)), catch: toFsError })
