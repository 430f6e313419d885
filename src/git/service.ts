import * as Context from "effect/Context"
import type * as Effect from "effect/Effect"
import type { Caller } from "../domain/caller.ts"
import type { GitError, InvalidRequestError } from "../domain/errors.ts"
import type { History } from "../domain/history.ts"
import type { RelPath } from "../domain/path.ts"
import type { Choice, LocalPlace, RevisionField, SelectError, Selection } from "../domain/selection.ts"
import type { SyncRequest } from "../domain/sync-request.ts"
import type { WhyRequest, WhyResult } from "../domain/why.ts"

export interface GitService {
  /** The files that a request picks. For a baseline, pass its revision as `commit`, and `"baseline"`. */
  readonly select: (
    choice: Choice,
    revisionField?: RevisionField,
  ) => Effect.Effect<Selection, InvalidRequestError | SelectError, Caller>
  /** Whether a sync would send each path, and the rule that decides. */
  readonly explain: (request: WhyRequest) => Effect.Effect<WhyResult, InvalidRequestError | SelectError, Caller>
  /** A revision for where `head` branched off `base`. The defaults are HEAD and the repository's default branch. */
  readonly branchPoint: (
    localPath: string,
    base: string | undefined,
    head: string | undefined,
  ) => Effect.Effect<string, InvalidRequestError | SelectError, Caller>
  /** The tracked files that differ between a commit and another or, with none, the working tree. */
  readonly trackedChanges: (
    folder: string,
    since: string,
    until: string | undefined,
  ) => Effect.Effect<ReadonlyArray<RelPath>, GitError, Caller>
  /** Which of these local files, counted from `folder`, have exactly HEAD's content. None do outside git. */
  readonly committed: (
    folder: string,
    paths: ReadonlyArray<RelPath>,
  ) => Effect.Effect<ReadonlySet<RelPath>, GitError, Caller>
  /** What makes a repository of the selected files. It is refused for a part of one, or if git needs an excluded file. */
  readonly history: (
    request: Pick<SyncRequest, "git" | "exclude" | "baseline">,
    place: LocalPlace,
    selection: Selection,
  ) => Effect.Effect<History, InvalidRequestError | SelectError, Caller>
}

/** What boxsync asks of a checkout. `gitLayer` answers with the system's git. */
export class Git extends Context.Tag("boxsync/Git")<Git, GitService>() {}
