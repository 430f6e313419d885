import * as Effect from "effect/Effect"
import { Box, type SyncedHere } from "../../box/service.ts"
import type { Caller } from "../../domain/caller.ts"
import type { Checkout } from "../../domain/snapshot.ts"
import { Fs } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"
import { syncTree } from "./pipeline.ts"
import type { SyncedTree, TreeTask } from "./task.ts"

/** Has a long-lived process remember a sync, so that a later command there can be told that it is out of date. */
export const rememberSync = (
  task: TreeTask,
  checkout: Checkout,
  synced: SyncedTree,
): Effect.Effect<void, never, Box | Git | Fs | Caller> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const git = yield* Git
    const fs = yield* Fs
    const { folder, source } = synced.opened
    if (!fs.isLongLived || task.request.dryRun || task.from.file !== undefined) return
    // A sync of some paths leaves the record of the whole, whose changes the box is asked about anyway.
    if (task.isPartial && (yield* boxes.syncedHere.get(task.box, folder))?.source === source) return

    const sent = synced.snapshot.tree
    const unsentPaths: SyncedHere["unsentPaths"] = Effect.gen(function* () {
      const now = yield* Effect.flatMap(checkout.snapshot, ({ hashed }) => hashed)
      const changed = sent.changesTo(now.tree)
      if (changed.size === 0) return []
      // A pull, or another process's sync, may have made both sides the same again.
      const request = { ...task.request, dryRun: true, prune: false, git: false }
      const { plan } = yield* syncTree({ ...task, request, snapshot: Effect.succeed(now), willSeed: false })
      const onBox = new Set([...plan.changed, ...plan.stale])
      return [...changed.keys()].filter((path) => onBox.has(path)).sort()
    }).pipe(Effect.provideService(Box, boxes), Effect.provideService(Git, git), Effect.provideService(Fs, fs))
    yield* boxes.syncedHere.set(task.box, folder, { source, unsentPaths })
  })
