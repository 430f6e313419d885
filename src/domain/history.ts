// What makes a synced tree a git repository.

import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller } from "./caller.ts"
import type { InvalidRequestError } from "./errors.ts"
import type { RelPath } from "./path.ts"
import type { SelectError } from "./selection.ts"
import type { Snapshot } from "./snapshot.ts"

/** What a repository on the box already has. */
export interface HeldHistory {
  /** It has these commits and their ancestors, but for the parents of those that are `shallow`. */
  readonly tips: ReadonlyArray<string>
  readonly shallow: ReadonlyArray<string>
  /** A digest of the blobs that were kept home, if any were. */
  readonly withheld?: string | undefined
  /** A digest of its tags. */
  readonly tags?: string | undefined
}

/** A mode, an object id, a stage and a path. Mode `0` takes the path out. */
export type IndexRow = readonly [mode: string, id: string, stage: number, path: string]

/** An index, told by how it differs from HEAD. */
export interface IndexState {
  readonly rows: ReadonlyArray<IndexRow>
  readonly intentToAdd: ReadonlyArray<string>
  readonly skipWorktree: ReadonlyArray<string>
  readonly assumeUnchanged: ReadonlyArray<string>
  /** Only where filters such as LFS are set up: the filtered files that differ from the index. */
  readonly editedFiltered?: ReadonlyArray<string> | undefined
}

/** The synced files of which the box makes blobs itself. The pack leaves those out, and holds deltas against them. */
export interface OwnBlobs {
  /** The id of the tree of these files, which proves that both sides mean the same. */
  readonly tree: string
  /** They are `paths` or, if that is shorter to say, all files but those. */
  readonly isAllBut: boolean
  readonly paths: ReadonlyArray<RelPath>
  /** Those whose blob has LF where the file has CRLF. */
  readonly crlf: ReadonlyArray<RelPath>
}

/** The only settings that go: without them git would read the same files or print the same ids otherwise. */
export interface RepositorySettings {
  readonly objectFormat: "sha1" | "sha256"
  readonly abbrev: number
  readonly autocrlf: "true" | "false" | "input"
  readonly symlinks: boolean
}

export type RefList = ReadonlyArray<readonly [name: string, target: string]>

/** All that a repository on the box is to be, apart from its objects. */
export interface RepositoryState extends Required<Pick<HeldHistory, "tips" | "shallow">> {
  /** There is none before the first commit. */
  readonly head?: string | undefined
  /** The full name of the branch that HEAD is on. */
  readonly branch?: string | undefined
  readonly branches: RefList
  readonly symbolicRefs: RefList
  readonly tags: string
  /** Left out if the box has them. */
  readonly tagRefs?: RefList | undefined
  readonly withheld?: string | undefined
  readonly index: IndexState
  readonly settings: RepositorySettings
  readonly ownBlobs?: OwnBlobs | undefined
}

/** What takes a repository on the box from what it has to what it is to be. */
export interface HistoryUpdate {
  readonly state: RepositoryState
  /** A thin pack, in a local file. It has no bytes if the box lacks no object. */
  readonly pack: { readonly file: string; readonly bytes: number }
  /** The files that `state.ownBlobs` counts on. */
  readonly restsOn: ReadonlySet<RelPath>
}

/** The git side of a selection. */
export interface History {
  /** The same for two histories that give the same repository. */
  readonly stamp: string
  /** Whether a commit, a checkout, a tag or staging has changed the stamp since. */
  readonly hasMoved: Effect.Effect<boolean, never, Caller>
  /** The pack lasts as long as the scope. */
  readonly updateFor: (
    held: HeldHistory,
    hashed: Snapshot,
  ) => Effect.Effect<HistoryUpdate, InvalidRequestError | SelectError, Scope.Scope | Caller>
}
