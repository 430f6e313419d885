import * as Data from "effect/Data"
import * as Effect from "effect/Effect"
import { Stalled } from "../../box/stall.ts"
import type { FolderState } from "../../box/workspace.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import {
  InvalidRequestError,
  NotSyncedError,
  type Phase,
  SizeLimitError,
  StalledUploadError,
  type SyncError,
  type Unsynced,
} from "../../domain/errors.ts"
import { SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import { fixText } from "../../domain/notes.ts"
import type { RelPath } from "../../domain/path.ts"
import type { LocalPlace } from "../../domain/selection.ts"
import { DEFAULT_MAX_MB, type SyncRequest, syncAgain } from "../../domain/sync-request.ts"
import { printable, someOf, toMB } from "../../domain/text.ts"
import type { Terms } from "../../domain/voice.ts"
import { asLargeFolder, largestOf, shareText } from "./largest.ts"
import type { Obstacle, SyncPlan } from "./plan.ts"

/** How far the sync of one tree has come, over all of its attempts. */
export interface Standing {
  readonly remotePath: string
  readonly state: FolderState
  /** The files that are to go, once the box has said which. */
  readonly files: ReadonlyArray<RelPath>
  /** Files that an attempt which was cut short may have written. */
  readonly perhapsWritten: ReadonlyArray<RelPath>
  readonly uploadedBytes: number
  readonly retriedBecause?: string
}

export const untouched = (remotePath: string): Standing => ({
  remotePath,
  state: "old",
  files: [],
  perhapsWritten: [],
  uploadedBytes: 0,
})

/** Something stands in the sync's way. It is the cause of a `NotSyncedError`. */
export class ObstacleError extends Data.TaggedError("ObstacleError")<{
  readonly message: string
  /** What to do, leading up to the call that syncs again. */
  readonly cure?: string
}> {}

const STATES: Readonly<Record<FolderState, string>> = {
  old: "still has its old files",
  unknown: "still has its old files, or part of this sync: the box's last answer did not arrive",
  partial: "may hold part of this sync",
}

const unsynced = ({ remotePath, state, files }: Standing, why: string, cure: string): Unsynced => {
  const toGo = files.length === 0 ? [] : [`Files that were to go: ${someOf(files, SENT_PATHS_SHOWN)}`]
  const message = [`NOT SYNCED: ${printable(remotePath)} ${STATES[state]}.`, why, ...toGo, cure].join("\n")
  return { message, remotePath, files: files.slice(0, SENT_PATHS_SHOWN), partial: state !== "old" }
}

const sizeLimitError = (request: SyncRequest, standing: Standing, plan: SyncPlan, terms: Terms): SizeLimitError => {
  const sendMB = toMB(plan.uploadBytes)
  const maxMB = request.maxMB ?? DEFAULT_MAX_MB
  const shares = largestOf(plan)
  const why = [
    `There are ${sendMB} MB to upload, and ${terms.field("maxMB")} is ${maxMB}, so nothing was sent. The largest:`,
    ...shares.map((share) => `  ${shareText(share)}`),
  ].join("\n")
  const cure =
    `Ignore what the box does not need or pass it as ${terms.field("exclude")}, or send ${terms.set({ commit: "HEAD" })} ` +
    `with your own files in ${terms.field("alsoPaths")}, or raise the limit${fixText(syncAgain(request, { maxMB: Math.floor(sendMB) + 1 }), terms)}`
  return new SizeLimitError({ ...unsynced(standing, why, cure), sendMB, maxMB, largest: shares.map(asLargeFolder) })
}

export const obstacleError = (
  { request, from }: { readonly request: SyncRequest; readonly from: LocalPlace },
  standing: Standing,
  plan: SyncPlan,
  obstacle: Obstacle,
): Effect.Effect<SizeLimitError | ObstacleError, never, Caller> =>
  Effect.map(callerTerms, (terms) => {
    if (obstacle.kind === "size") return sizeLimitError(request, standing, plan, terms)
    const folder = from.file === undefined ? `${standing.remotePath}/${obstacle.folder}` : standing.remotePath
    const message =
      obstacle.kind === "unreadable"
        ? `The box's user cannot list ${folder}, so nothing can be pruned. Make it readable, or exclude it.`
        : `${folder} is a folder on the box, and a file here. It holds what no sync may delete unasked: ${someOf(obstacle.holds)}. ` +
          `Move or delete it on the box${obstacle.isPrunable ? `, or have ${terms.field("prune")} delete it with all other stale files` : ""}.`
    return new ObstacleError({ message: printable(message) })
  })

/** Turns whatever went wrong into one of a sync's four errors. */
export const asSyncError = (
  { request }: { readonly request: SyncRequest },
  standing: Standing,
  phase: Phase,
  error: { readonly message: string },
): Effect.Effect<SyncError, never, Caller> =>
  Effect.map(callerTerms, (terms) => {
    if (error instanceof InvalidRequestError || error instanceof SizeLimitError) return error
    const call = fixText(syncAgain(request), terms)
    if (error instanceof Stalled) {
      const why = `The sync stalled while ${phase}. ${error.message}`
      const cure = `Check that the box and its connection are up, then sync again${call}`
      return new StalledUploadError({ ...unsynced(standing, why, cure), phase })
    }
    const why = `The sync failed while ${phase}${standing.retriedBecause === undefined ? "" : ", after one retry"}: ${error.message}`
    const cure = (error instanceof ObstacleError && error.cure) || "Once that is mended, sync again"
    return new NotSyncedError({ ...unsynced(standing, why, cure + call), phase, cause: error })
  })
