import * as Data from "effect/Data"
import { Stalled } from "../../box/stall.ts"
import {
  InvalidRequestError,
  NotSyncedError,
  SizeLimitError,
  StalledUploadError,
  type SyncError,
  type Unsynced,
} from "../../domain/errors.ts"
import { SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import { DEFAULT_MAX_MB, type SyncRequest } from "../../domain/sync-request.ts"
import { someOf, toMB } from "../../domain/text.ts"
import { asLargeFolder, largestOf, shareText } from "./largest.ts"
import { bySyncing } from "./notes/hints.ts"
import type { Obstacle, Plan } from "./plan.ts"
import type { Call, Task } from "./task.ts"
import type { DestState, Tracker } from "./tracker.ts"

/** Something in dest stands in the sync's way. It is the cause of a `NotSyncedError`. */
export class ObstacleError extends Data.TaggedError("ObstacleError")<{ readonly message: string }> {}

type Failing = Pick<Call, "request" | "terms" | "box"> & { readonly tracker: Tracker }

const STATES: Readonly<Record<DestState, string>> = {
  old: "still has its old files",
  unknown: "still has its old files, or part of this sync: the box's last answer did not arrive",
  partial: "may hold part of this sync",
}

const again = ({ request, terms, box }: Failing, changes: Partial<SyncRequest> = {}): string =>
  bySyncing({ request, terms, boxId: box.id }, changes)

const unsynced = ({ tracker }: Failing, why: string, cure: string): Unsynced => {
  const { remotePath, destState, files } = tracker
  const toGo = files.length === 0 ? [] : [`Files that were to go: ${someOf(files, SENT_PATHS_SHOWN)}`]
  const message = [`NOT SYNCED: ${remotePath} ${STATES[destState]}.`, why, ...toGo, cure].join("\n")
  return { message, remotePath, files: files.slice(0, SENT_PATHS_SHOWN), partial: destState !== "old" }
}

const sizeLimitError = (task: Failing, { uploads, uploadBytes }: Plan): SizeLimitError => {
  const { terms, request } = task
  const [sendMB, maxMB, shares] = [toMB(uploadBytes), request.maxMB ?? DEFAULT_MAX_MB, largestOf(uploads)]
  const why = [
    `There are ${sendMB} MB to upload, and ${terms.field("maxMB")} is ${maxMB}, so nothing was sent. The largest:`,
    ...shares.map((share) => `  ${shareText(share)}`),
  ].join("\n")
  const cure =
    `Ignore what the box does not need or pass it as ${terms.field("exclude")}, or send ${terms.set({ commit: "HEAD" })} ` +
    `with your own files in ${terms.field("alsoPaths")}, or raise the limit${again(task, { maxMB: Math.floor(sendMB) + 1 })}`
  return new SizeLimitError({ ...unsynced(task, why, cure), sendMB, maxMB, largest: shares.map(asLargeFolder) })
}

export const obstacleError = (task: Task, plan: Plan, obstacle: Obstacle): SizeLimitError | ObstacleError => {
  if (obstacle.kind === "size") return sizeLimitError(task, plan)
  const { terms, tracker, place } = task
  const folder = place.file === undefined ? `${tracker.remotePath}/${obstacle.folder}` : tracker.remotePath
  const message =
    obstacle.kind === "unreadable"
      ? `The box's user cannot list ${folder}, so nothing can be pruned. Make it readable, or exclude it.`
      : `${folder} is a folder on the box, and a file here. It holds what no sync may delete unasked: ${someOf(obstacle.holds)}. ` +
        `Move or delete it on the box${obstacle.isPrunable ? `, or have ${terms.field("prune")} delete it with all other stale files` : ""}.`
  return new ObstacleError({ message })
}

/** Turns whatever went wrong into one of a sync's four errors. */
export const asSyncError = (task: Failing, error: { readonly message: string }): SyncError => {
  if (error instanceof InvalidRequestError || error instanceof SizeLimitError) return error
  const { phase, retriedBecause } = task.tracker
  const tries = retriedBecause === undefined ? "" : ", after one retry"
  if (error instanceof Stalled) {
    const why = `The sync stalled while ${phase}. ${error.message}`
    const cure = `Check that the box and its connection are up, then sync again${again(task)}`
    return new StalledUploadError({ ...unsynced(task, why, cure), phase })
  }
  const why = `The sync failed while ${phase}${tries}: ${error.message}`
  return new NotSyncedError({
    ...unsynced(task, why, `Once that is mended, sync again${again(task)}`),
    phase,
    cause: error,
  })
}
