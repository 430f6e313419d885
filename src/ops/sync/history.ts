// The step that makes a workspace a git repository as well.

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { RepositoryReport } from "../../box/workspace.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { sameEntry } from "../../domain/entry.ts"
import { FsError, type InvalidRequestError } from "../../domain/errors.ts"
import type { History, HistoryUpdate } from "../../domain/history.ts"
import type { LocalPlace, SelectError, Selection } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import type { Tree } from "../../domain/tree.ts"
import { UnsteadyError } from "../../fs/hash.ts"
import { Git } from "../../git/service.ts"
import { ObstacleError } from "./failure.ts"

/** The project file speaks only for a sync of its whole repository, so that one of a few paths still works. */
export const gitSettingOf = (
  request: SyncRequest,
  { project, mode, folder, repositoryTop }: Selection,
): SyncRequest["git"] => request.git ?? (repositoryTop === folder && mode !== "paths" && project.git)

/** There is none unless it is asked for. */
export const historyOf = (
  { request, from }: { readonly request: SyncRequest; readonly from: LocalPlace },
  { selection }: Snapshot,
): Effect.Effect<History | undefined, InvalidRequestError | SelectError, Git | Caller> => {
  const git = gitSettingOf(request, selection)
  return git
    ? Effect.flatMap(Git, ({ history }) => history({ ...request, git }, from, selection))
    : Effect.succeed(undefined)
}

/** What the repository on the box lacks, if anything. */
export const planHistory = (
  history: History | undefined,
  report: RepositoryReport | undefined,
  hashed: Snapshot,
  remotePath: string,
): Effect.Effect<HistoryUpdate | undefined, ObstacleError | InvalidRequestError | SelectError, Scope.Scope | Caller> =>
  Effect.gen(function* () {
    if (history === undefined || report === undefined || report.standing === "current") return undefined
    if (report.held !== undefined) return yield* history.updateFor(report.held, hashed)
    const without = (yield* callerTerms).set({ git: false })
    const message =
      report.standing === "foreign"
        ? `${remotePath} has a .git that boxsync did not make, and it is left alone. Move it away on the box, pass another dest, or pass ${without}.`
        : `The box has no git on its PATH. Install git there, or pass ${without}.`
    return yield* new ObstacleError({ message })
  })

/** The box makes blobs of these files, so the sync starts again if one of them went otherwise than planned. */
export const checkSteady = (update: HistoryUpdate, planned: Tree, staged: Tree): Effect.Effect<void, FsError> => {
  const path =
    planned === staged ? undefined : [...update.restsOn].find((path) => !sameEntry(planned.get(path), staged.get(path)))
  if (path === undefined) return Effect.void
  const cause = new UnsteadyError(path)
  return new FsError({ message: cause.message, cause })
}
