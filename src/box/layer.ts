import * as Cache from "effect/Cache"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import { Caller } from "../domain/caller.ts"
import { findHome } from "../fs/home.ts"
import { makeForwards } from "./forwards.ts"
import { changeBoxes, listFileOf, readBoxes } from "./list.ts"
import { makeOwnJobs } from "./own-jobs.ts"
import { makePool } from "./pool.ts"
import { remoteEndpoint } from "./remote/endpoint.ts"
import { makeLastSyncs } from "./remote/last-sync.ts"
import { brokenEntry, faultOfName, resolveBox } from "./resolve.ts"
import { Box, type BoxService, type SyncedHere } from "./service.ts"
import { ledgerIn } from "./unsynced.ts"

const callerHome = Effect.map(Caller, ({ env }) => findHome(env))
const listFile = Effect.map(callerHome, listFileOf)

const names: BoxService["names"] = Effect.gen(function* () {
  const file = yield* listFile
  const all = [...(yield* readBoxes(file)).keys()].sort()
  for (const name of all) {
    const fault = faultOfName(name)
    if (fault !== undefined) return yield* brokenEntry(file, name, fault)
  }
  return all
})

const makeSyncedHere: Effect.Effect<BoxService["syncedHere"]> = Effect.map(
  Cache.make<string, SyncedHere | undefined>({
    capacity: 64,
    timeToLive: Duration.infinity,
    lookup: () => Effect.succeed(undefined),
  }),
  (cache) => ({
    get: (box, dest) => Effect.map(cache.getOption(`${box.key} ${dest}`), Option.getOrUndefined),
    set: (box, dest, synced) => cache.set(`${box.key} ${dest}`, synced),
  }),
)

/** Reaches every kind of box, and keeps connections warm until the layer is released. */
export const boxLayer: Layer.Layer<Box> = Layer.scoped(
  Box,
  Effect.gen(function* () {
    const [pool, lastSyncs] = [yield* makePool, yield* makeLastSyncs]
    const connect: BoxService["connect"] = (box) =>
      Effect.map(pool(box.address), (connection) => remoteEndpoint(box, connection, lastSyncs))
    return {
      resolve: (id) => Effect.flatMap(callerHome, (home) => resolveBox(id, home)),
      connect,
      forward: yield* makeForwards(connect),
      unsynced: (box) => Effect.map(callerHome, ({ data }) => ledgerIn(`${data}/unsynced/${box.key}`)),
      syncedHere: yield* makeSyncedHere,
      // Made after the pool, so that these end while their connections are still there.
      ownJobs: yield* makeOwnJobs,
      names,
      changeList: (change) => Effect.tap(listFile, (file) => changeBoxes(file, change)),
    }
  }),
)
