import * as Effect from "effect/Effect"
import type { BoxFault } from "../box/endpoint.ts"
import { Box, type BoxRef } from "../box/service.ts"
import { type Caller, callerTerms } from "../domain/caller.ts"
import type { DestList, ListDestsRequest, RemoveDestRequest, RemoveDestResult } from "../domain/dests.ts"
import { refuse } from "../domain/errors.ts"
import { type RelPath, shown, under } from "../domain/path.ts"
import { someOf, toMB } from "../domain/text.ts"

/** The dests that syncs have made on a box. Both sides also forget those that are gone. */
export const listDests = ({ id }: ListDestsRequest): Effect.Effect<DestList, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const { dests } = yield* boxes.connect(yield* boxes.resolve(id))
    const listed = yield* Effect.zipLeft(dests.list, dests.forgetGone())
    return {
      dests: listed.map(({ dest, checkOf, source, syncedAtMs, bytes }) => ({
        dest: shown(dest),
        checkOf,
        source,
        syncedAt: new Date(syncedAtMs).toISOString(),
        MB: toMB(bytes),
      })),
    }
  }).pipe(Effect.scoped)

/** Removes a dest that a sync made, with its baseline, jobs and state. */
export const removeDest = (request: RemoveDestRequest): Effect.Effect<RemoveDestResult, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const box = yield* boxes.resolve(request.id)
    const { root, pathOf, dests } = yield* boxes.connect(box)
    const dest = yield* pathOf("dest", request.dest)
    const answer = yield* dests.remove(dest, request.force ?? false)
    if (answer.type === "destHasWork") {
      const work = someOf(answer.paths, 10, answer.count)
      const force = (yield* callerTerms).set({ force: true })
      return yield* refuse(
        "force",
        `${under(root, dest)} was not removed, since it holds what no sync or step wrote: ${work}. Pull what you need, then pass ${force} to delete the rest.`,
      )
    }
    yield* dests.forgetGone()
    // As a good sync does, this withdraws the warning of one that failed.
    const unsynced = yield* boxes.unsynced(box)
    for (const tree of new Set([dest, ...answer.removed])) yield* unsynced.guard(tree)(Effect.void)
    return { ok: true, dest: shown(dest), removed: answer.removed, stoppedJobs: answer.stoppedJobs }
  }).pipe(Effect.scoped)

/** What this machine remembers grows with each new dest, so that is when it drops those which are gone. */
export const forgetGoneDests = (box: BoxRef, made: RelPath): Effect.Effect<void, never, Box | Caller> =>
  Effect.flatMap(Box, ({ connect }) => Effect.flatMap(connect(box), ({ dests }) => dests.forgetGone(made))).pipe(
    Effect.scoped,
    Effect.ignore,
  )
