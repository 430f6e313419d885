import * as Clock from "effect/Clock"
import * as Effect from "effect/Effect"
import * as Ref from "effect/Ref"
import { Box } from "../../box/service.ts"
import { type Caller, hearing, withProgressTicks } from "../../domain/caller.ts"
import { type FsError, InvalidRequestError, type SyncError } from "../../domain/errors.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import { type RelPath, under } from "../../domain/path.ts"
import type { Choice, LocalPlace, RevisionField } from "../../domain/selection.ts"
import type { Checkout, Snapshot, Snapshotting } from "../../domain/snapshot.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import { randomId } from "../../fs/disk.ts"
import { Fs, type UserSyncs } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"
import { forgetGoneDests } from "../dests.ts"
import { baselineChoice, type SyncedDest, syncBaseline } from "./baseline.ts"
import { keptNotes } from "./box-work.ts"
import { asSyncError, untouched } from "./failure.ts"
import { destNotes, withoutOldNews } from "./notes.ts"
import { syncTree } from "./pipeline.ts"
import { checkDest } from "./refusals.ts"
import { treeResult, withoutInstalls } from "./report.ts"
import type { TreeTask } from "./task.ts"
import { rememberSync } from "./unsent.ts"

type Syncing<A> = Effect.Effect<A, SyncError, Box | Git | Fs | Caller>

/** A sync's result, with what the operations that go on from it need. */
export interface SyncOutcome extends SyncedDest {
  readonly result: Unworded<SyncResult>
  readonly checkout: Checkout
}

export const checkoutOf = (
  place: LocalPlace,
  choice: Choice,
  field: RevisionField = "commit",
): Effect.Effect<Checkout, never, Git | Fs | Caller> =>
  Effect.gen(function* () {
    const select = (yield* Git).select({ ...choice, localPath: place.given }, field)
    return yield* (yield* Fs).checkout(place, choice, field, select)
  })

/** Takes a snapshot now for use later. Only a refusal fails at once: any other error waits for that use. */
const takeAhead = ({ snapshot }: Checkout): Snapshotting<Snapshotting> =>
  snapshot.pipe(
    hearing(() => {}),
    Effect.map(Effect.succeed),
    Effect.catchIf(
      (error) => !(error instanceof InvalidRequestError),
      (error) => Effect.succeed(Effect.fail(error)),
    ),
  )

export interface SyncOptions extends Pick<TreeTask, "isTidy" | "isFullScan" | "heldFor" | "guard"> {
  /** For a sync that set-up will follow. */
  readonly findMadeLater?: ((own: Snapshot) => SyncedDest["madeLater"]) | undefined
}

/** Syncs dest, and then its baseline if one is asked for. */
export const syncTrees = (
  asked: SyncRequest & Pick<Choice, "within">,
  { findMadeLater, ...options }: SyncOptions,
): Syncing<SyncOutcome> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const fs = yield* Fs
    const box = yield* boxes.resolve(asked.id)
    const request = { ...asked, id: box.id }
    const dest = yield* checkDest(request, box)
    const remotePath = under(box.root, dest)
    const baselineSnapshot = yield* Ref.make<Snapshotting | undefined>(undefined)

    const syncOwn = Effect.gen(function* () {
      const from = yield* Effect.catchAll(fs.locate(request.localPath), (error) =>
        Effect.flip(asSyncError({ request }, untouched(remotePath), "selecting", error)),
      )
      const checkout = yield* checkoutOf(from, request)
      const other = request.baseline && (yield* checkoutOf(from, baselineChoice(request), "baseline"))
      // The baseline's revision is resolved along with dest's, so that a wrong one is refused before anything is sent.
      const takeOther = other && Effect.flatMap(takeAhead(other), (taken) => Ref.set(baselineSnapshot, taken))
      const isFullScan = options.isFullScan || options.heldFor !== undefined
      const snapshot = isFullScan ? checkout.fullSnapshot : checkout.snapshot
      const task: TreeTask = {
        box,
        request,
        from,
        snapshot: takeOther ? Effect.zipLeft(snapshot, takeOther, { concurrent: true }) : snapshot,
        destOn: (endpoint) => endpoint.pathOf("dest", request.dest),
        remotePath,
        isPartial: from.file !== undefined || (request.commit === undefined && !!request.alsoPaths?.length),
        willSeed: request.baseline !== undefined,
        ...options,
        isFullScan,
        syncId: randomId(),
        hasRetried: yield* Ref.make(false),
      }
      return { task, checkout, own: yield* syncTree(task) }
    }).pipe(withProgressTicks())

    const unsynced = yield* boxes.unsynced(box)
    const { task, checkout, own: synced } = yield* request.dryRun ? syncOwn : unsynced.guard(dest)(syncOwn)
    yield* rememberSync(task, checkout, synced)
    if (synced.opened.isNew && !request.dryRun) yield* forgetGoneDests(box, synced.dest)
    const madeLater = yield* Effect.cached(findMadeLater?.(synced.snapshot) ?? Effect.succeed(new Set<RelPath>()))
    const own = synced.applied.deps.length === 0 ? synced : withoutInstalls(synced, yield* madeLater)
    const home = { localPath: request.localPath, fileName: own.opened.fileName }
    const settings = yield* (yield* Box).containers.leftOut(box)
    const notes = notesAmong(
      ...(yield* keptNotes(request.id, own.applied.overwritten, home)),
      ...destNotes(request, own),
      settings.length > 0 && { code: "devcontainer-left-out", settings },
    )
    const result = treeResult(task, own, yield* withoutOldNews(task, own, notes))
    const snapshot = yield* Ref.get(baselineSnapshot)
    const added =
      request.baseline && snapshot && (yield* syncBaseline({ task, own, madeLater }, request.baseline, snapshot)).fields
    return { result: { ...result, ...added }, task, own, madeLater, checkout }
  })

/** The syncs that the user runs of the same files to the same dest. They release a watch that has paused. */
export const userSyncsOf = (
  request: SyncRequest,
): Effect.Effect<UserSyncs, InvalidRequestError | FsError, Box | Fs | Caller> =>
  Effect.gen(function* () {
    const fs = yield* Fs
    const box = yield* (yield* Box).resolve(request.id)
    const { folder, file } = yield* fs.locate(request.localPath)
    const dest = yield* checkDest(request, box)
    return yield* fs.syncs.byUser(box.key, dest, folder, file, request.commit, request.alsoPaths ?? [])
  })

/** A sync that is the whole of a call. */
export const syncForUser = (request: SyncRequest): Syncing<SyncOutcome> =>
  Effect.gen(function* () {
    const beganAt = yield* Clock.currentTimeMillis
    const outcome = yield* syncTrees(request, { isTidy: false })
    if (!request.dryRun) yield* Effect.ignore(Effect.flatMap(userSyncsOf(request), ({ record }) => record(beganAt)))
    return outcome
  })

/** Makes dest on a box hold the selected files. It succeeds only if dest then does. */
export const sync = (request: SyncRequest): Syncing<Unworded<SyncResult>> =>
  Effect.map(syncForUser(request), ({ result }) => result)
