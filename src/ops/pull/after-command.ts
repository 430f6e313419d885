import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Endpoint } from "../../box/endpoint.ts"
import { Box, type BoxRef } from "../../box/service.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { type InvalidRequestError, refuse } from "../../domain/errors.ts"
import type { ExecResult, RunRequest, RunResult } from "../../domain/exec.ts"
import { type Fix, notesAmong, type Unworded } from "../../domain/notes.ts"
import { shown } from "../../domain/path.ts"
import type { PullFailure } from "../../domain/pull.ts"
import { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { type CommandChanges, changedInDest, type SurveyError, type Surveying, watchChanges } from "../changes.ts"
import { pullChangedCall } from "../sync/box-work.ts"
import type { SyncedTree } from "../sync/task.ts"
import { pullPaths } from "./changed.ts"
import { asPullError, notPulled } from "./receive.ts"

type ChangesRequest = Pick<RunRequest, "id" | "localPath" | "dest" | "pull">

/** The fields that tell what a command changed. A `pull` that is not ok fails the whole call. */
export type ChangesReport = Unworded<Pick<RunResult, "changedInDest" | "pull" | "notes">>

export type ReportChanges = (
  ran: Pick<ExecResult, "timedOut" | "treeChanged">,
) => Effect.Effect<ChangesReport, never, Git | Fs | Caller>

/** Before anything is sent. A path that cannot be found is the sync's to report. */
export const checkPullable = ({
  pull,
  localPath,
}: ChangesRequest): Effect.Effect<void, InvalidRequestError, Fs | Caller> =>
  Effect.gen(function* () {
    const place = pull ? yield* Effect.orElseSucceed((yield* Fs).locate(localPath), () => undefined) : undefined
    if (place?.file === undefined) return
    const name = (yield* callerTerms).field("pull")
    yield* refuse("pull", `${name} needs a folder to bring changes to, and ${localPath} is a file. Sync its folder.`)
  })

const failureOf = (error: Parameters<typeof asPullError>[0]): PullFailure => {
  const failed = asPullError(error)
  return { ok: false, error: failed.message, paths: failed._tag === "PullError" ? failed.paths : [] }
}

/** Why what the command left may be half made, or made from other files. */
const doubtAbout = ({ timedOut, treeChanged }: Parameters<ReportChanges>[0]): string | undefined =>
  timedOut ? "The command timed out" : treeChanged ? "A sync changed dest while the command ran" : undefined

const beforeCommand = (
  { id }: ChangesRequest,
  synced: SyncedTree,
  hasSetupRun: boolean,
): Effect.Effect<
  { readonly box: BoxRef; readonly endpoint: Endpoint; readonly finding: Surveying<CommandChanges> },
  SurveyError,
  Box | Caller | Scope.Scope
> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const box = yield* boxes.resolve(id)
    const endpoint = yield* boxes.connect(box)
    return { box, endpoint, finding: yield* watchChanges(endpoint, synced, hasSetupRun) }
  })

/**
 * Call this between a sync that still holds dest and the command, and call what it gives after the command. It tells
 * what the command changed, and brings that back if the request says so. No trouble here costs the command's result.
 */
export const trackChanges = (
  request: ChangesRequest,
  synced: SyncedTree,
  hasSetupRun = false,
): Effect.Effect<ReportChanges, never, Box | Caller | Scope.Scope> =>
  Effect.map(
    Effect.either(beforeCommand(request, synced, hasSetupRun)),
    (begun) => (ran) =>
      Effect.gen(function* () {
        const terms = yield* callerTerms
        const { box, endpoint, finding } = yield* begun
        const changes = yield* finding
        const { survey, letters } = changes
        const fields = { changedInDest: changedInDest(changes) }
        if (survey === undefined || letters.size === 0) return [fields, Effect.void] as const

        const fix: Fix = pullChangedCall({ ...request, id: box.id, dest: shown(synced.dest) })
        const doubt = doubtAbout(ran)
        if (!request.pull || doubt !== undefined) {
          const notes = notesAmong(
            request.pull && doubt !== undefined && { code: "pull-skipped", because: doubt },
            doubt === undefined && { code: "changed-in-dest", fix },
          )
          return [{ ...fields, notes }, Effect.void] as const
        }
        const forced = terms.call(fix.operation, { ...fix.fields, force: true, dryRun: true })
        const cure = `The box keeps its versions. To merge by hand, pull them to another place. To see what taking them would do: ${forced}`
        const pulling = pullPaths({ box, endpoint, cure }, survey, synced.snapshot.selection.folder, [
          ...letters.keys(),
        ])
        return yield* Effect.match(pulling, {
          onSuccess: ([pull, adopting]) => [{ ...fields, pull }, adopting] as const,
          onFailure: (error) => [{ ...fields, pull: failureOf(error) }, Effect.void] as const,
        })
      }).pipe(
        Effect.scoped,
        Effect.flatMap(([report, adopting]) => Effect.as(Effect.ignore(adopting), report as ChangesReport)),
        Effect.catchAll(({ message }) =>
          Effect.succeed<ChangesReport>({
            pull: request.pull ? failureOf(notPulled(message)) : undefined,
            notes: [{ code: "changes-unknown", because: message }],
          }),
        ),
      ),
  )
