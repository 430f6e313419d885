import * as Effect from "effect/Effect"
import { Box } from "../../box/service.ts"
import { withProgress } from "../../box/ticker.ts"
import { warnUnlessSynced } from "../../box/unsynced.ts"
import type { Caller } from "../../domain/caller.ts"
import { InvalidRequestError, type SyncError } from "../../domain/errors.ts"
import { baselineOf, type RelPath, shown, under } from "../../domain/path.ts"
import type { CallOptions } from "../../domain/progress.ts"
import { decodeRequest } from "../../domain/schema.ts"
import { SyncRequest } from "../../domain/sync-request.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { termsOf } from "../../domain/voice.ts"
import { randomId } from "../../fs/disk.ts"
import { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { LocalSource, type Scanning } from "../../source/scan/source.ts"
import { findPlace } from "../../source/select/place.ts"
import { baselineChoice, baselineResult } from "./baseline.ts"
import { asSyncError } from "./failure.ts"
import { compareNote } from "./notes/notes.ts"
import { type Synced, syncTree } from "./pipeline.ts"
import { checkDest } from "./refusals.ts"
import type { Call, Task } from "./task.ts"
import { Tracker } from "./tracker.ts"

export type Syncing<A> = Effect.Effect<A, SyncError, Box | Caller | Git | Fs>

/** A sync's result, with what a watch needs in order to tell when the next one is due. */
export interface Outcome {
  readonly result: SyncResult
  readonly own: Synced
  readonly source: LocalSource
}

/** A real sync that does not succeed leaves a warning for the next exec. */
const guarded =
  ({ request, box }: Pick<Call, "request" | "box">, dest: RelPath, tracker: Tracker, options: CallOptions) =>
  <A>(work: Syncing<A>): Syncing<A> => {
    const reported = withProgress(() => tracker.progress(), options)(work)
    return request.dryRun ? reported : warnUnlessSynced(box, dest)(reported)
  }

/** A baseline that fails leaves dest synced, so its error is part of the result. */
const syncBaseline = (task: Task, own: Synced, commit: string, options: CallOptions): Syncing<SyncResult> =>
  syncTree(task).pipe(
    guarded(task, baselineOf(own.dest), task.tracker, options),
    Effect.match({
      onSuccess: ({ result, finished }) => ({
        ...own.result,
        baseline: baselineResult(result, commit, finished.clone),
        note: compareNote({ terms: task.terms, boxId: task.box.id, dest: own.dest }),
      }),
      onFailure: ({ message }) => ({
        ...own.result,
        ok: false,
        baseline: { dest: shown(baselineOf(own.dest)), commit, error: message },
      }),
    }),
  )

/** Resolves the baseline's revision along with dest's, so that a wrong one is refused before anything is sent. */
const pinned = (scan: Scanning): Scanning<Scanning> =>
  Effect.matchEffect(scan, {
    onSuccess: (found) => Effect.succeed(Effect.succeed(found)),
    onFailure: (error) =>
      error instanceof InvalidRequestError ? Effect.fail(error) : Effect.succeed(Effect.fail(error)),
  })

/** With `isTidy` it also deletes the stale files that an earlier sync wrote and the box has not changed since. */
export const syncBoth = (input: SyncRequest, options: CallOptions, isTidy: boolean): Syncing<Outcome> =>
  Effect.gen(function* () {
    const [fs, terms] = [yield* Fs, termsOf(options.voice)]
    const request = yield* decodeRequest(SyncRequest, input, terms)
    const box = yield* (yield* Box).resolve(request.id)
    const dest = yield* checkDest(request, box, terms)
    const tracker = new Tracker(under(box.root, dest), false)
    const asked = { request, terms, box, syncId: randomId(), retry: { isUsed: false }, isTidy }
    let baseline: Pick<Task, "source" | "scan"> | undefined

    const { call, source, own } = yield* Effect.gen(function* () {
      const place = yield* Effect.mapError(findPlace(request.localPath), (error) =>
        asSyncError({ ...asked, tracker }, error),
      )
      const source = LocalSource.of(fs, place, request)
      const scanOwn = source.scan(terms, () => {
        tracker.phase = "hashing"
      })
      const other =
        request.baseline === undefined ? undefined : LocalSource.of(fs, place, baselineChoice(request), "baseline")
      const scanOther =
        other &&
        Effect.map(pinned(other.scan(terms)), (scan) => {
          baseline = { source: other, scan }
        })
      const scan = scanOther ? Effect.zipLeft(scanOwn, scanOther, { concurrent: true }) : scanOwn
      const call: Call = { ...asked, place }
      return { call, source, own: yield* syncTree({ ...call, source, scan, tracker }) }
    }).pipe(guarded(asked, dest, tracker, options))

    if (baseline === undefined || request.baseline === undefined) return { result: own.result, own, source }
    const { opened, extras } = own.comparison
    const twin = { dest: own.dest, folder: opened.folder, tree: own.scan.tree, extras }
    const task: Task = { ...call, ...baseline, twin, tracker: new Tracker(`${own.result.remotePath}-baseline`, true) }
    return { result: yield* syncBaseline(task, own, request.baseline, options), own, source }
  })

/** Makes dest on a box hold the selected files. It succeeds only if dest then does. */
export const sync = (request: SyncRequest, options: CallOptions = {}): Syncing<SyncResult> =>
  Effect.map(syncBoth(request, options, false), ({ result }) => result)
