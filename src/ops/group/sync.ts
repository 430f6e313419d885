import * as Effect from "effect/Effect"
import type { Box, GroupRef } from "../../box/service.ts"
import { type Caller, emit } from "../../domain/caller.ts"
import type { BoxError, SyncError } from "../../domain/errors.ts"
import type { GroupSyncResult } from "../../domain/group.ts"
import type { Unworded } from "../../domain/notes.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { syncForUser } from "../sync/sync.ts"
import { boxResults, groupNotes, onEveryBox, pathsThatDiffer, worstOf } from "./members.ts"

/** Syncs to every box at once, from one scan. It is ok only if each of them then holds the selected files. */
export const syncGroup = (
  group: GroupRef,
  request: SyncRequest,
): Effect.Effect<Unworded<GroupSyncResult>, SyncError | BoxError, Box | Git | Fs | Caller> =>
  Effect.gen(function* () {
    const outcome = yield* onEveryBox(group, ({ id }) =>
      Effect.tap(syncForUser({ ...request, id }), ({ result }) => emit({ type: "synced", result })),
    )
    const synced = [...outcome.done.values()]
    const boxes = boxResults(outcome, ({ result }) => result)
    const notes = groupNotes(outcome, boxes, pathsThatDiffer(synced.map(({ own }) => own.snapshot.tree)))
    return { ...worstOf(synced, ({ result }) => result.ok).result, ok: boxes.every(({ ok }) => ok), notes, boxes }
  }).pipe(Effect.scoped)
