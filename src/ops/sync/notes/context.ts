import type { RelPath } from "../../../domain/path.ts"
import type { Selection } from "../../../domain/selection.ts"
import type { SyncRequest } from "../../../domain/sync-request.ts"
import type { Terms } from "../../../domain/voice.ts"
import type { CloneOutcome, DepsTrouble } from "../../../wire/clone-messages.ts"

/** What the sync of one tree, dest or the baseline, came to. */
export interface NoteContext {
  /** The caller's own, for the baseline too. */
  readonly request: SyncRequest
  readonly terms: Terms
  readonly boxId: string
  /** This tree's folder: for the baseline, `<dest>-baseline`. */
  readonly dest: RelPath
  readonly remotePath: string
  readonly isBaseline: boolean
  readonly selection: Pick<Selection, "mode" | "isInGit" | "facts">
  /** The folder did not exist, or was empty. */
  readonly wasNew: boolean
  readonly isFirstSync: boolean
  /** All paths that were sent, or would be. */
  readonly changed: ReadonlyArray<RelPath>
  readonly scriptsNotExecutable: ReadonlyArray<RelPath>
  /** Only read in a first sync. */
  readonly ignoredSettings: ReadonlyArray<RelPath>
  /** Stale files that were left. */
  readonly stale?:
    | { readonly count: number; readonly paths: ReadonlyArray<string>; readonly countIsPartial?: boolean | undefined }
    | undefined
  /** All `git status` lines. */
  readonly uncommitted: ReadonlyArray<string>
  readonly deps: ReadonlyArray<DepsTrouble>
  readonly clone?: CloneOutcome | undefined
  readonly retriedBecause?: string | undefined
  /** Where the sync before came from, if that was another folder or machine. */
  readonly otherSource?: string | undefined
  readonly sendMB: number
}

/** Gives a note's text, or something falsy where there is nothing to say. */
export type Note = (context: NoteContext) => string | false | undefined
