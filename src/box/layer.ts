import * as Cache from "effect/Cache"
import * as Context from "effect/Context"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import * as Option from "effect/Option"
import type * as Scope from "effect/Scope"
import { Caller } from "../domain/caller.ts"
import { findHome } from "../fs/home.ts"
import { makeForwards } from "./forwards.ts"
import { listFileOf, readBoxes } from "./list.ts"
import { makeOwnJobs } from "./own-jobs.ts"
import { makePool } from "./pool.ts"
import { remoteEndpoint } from "./remote/endpoint.ts"
import { makeLastSyncs } from "./remote/last-sync.ts"
import { brokenEntry, faultOfName, findBoxes, membersOf, resolveBox } from "./resolve.ts"
import { Box, type BoxService, type Containers, type SyncedHere } from "./service.ts"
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

const life = Effect.promise(() => import("./container/life.ts"))

const containers: Containers = {
  ids: Effect.flatMap(life, ({ usedIds }) => usedIds),
  isRunning: (address) => Effect.flatMap(life, ({ runsNow }) => runsNow(address)),
  stop: (address) => Effect.flatMap(life, ({ stopContainer }) => stopContainer(address)),
  remove: (address) => Effect.flatMap(life, ({ removeContainer }) => removeContainer(address)),
  leftOut: ({ address }) =>
    address.kind === "devcontainer" ? Effect.flatMap(life, ({ leftOutOf }) => leftOutOf(address)) : Effect.succeed([]),
}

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

/** The part of `Box` that is worth keeping warm. */
export class Connections extends Context.Tag("boxsync/Connections")<Connections, Pick<BoxService, "connect">>() {}

/** Reaches every kind of box, and keeps connections warm until the layer is released. */
export const connectionsLayer: Layer.Layer<Connections> = Layer.scoped(
  Connections,
  Effect.zipWith(makePool, makeLastSyncs, (pool, lastSyncs) => ({
    connect: (box) => Effect.map(pool(box.address), (connection) => remoteEndpoint(box, connection, lastSyncs)),
  })),
)

const makeBox = (syncedHere: BoxService["syncedHere"]): Effect.Effect<BoxService, never, Connections | Scope.Scope> =>
  Effect.gen(function* () {
    const { connect } = yield* Connections
    return {
      find: (id) => Effect.flatMap(callerHome, (home) => findBoxes(id, home)),
      members: (group) => Effect.flatMap(callerHome, (home) => membersOf(group, home)),
      resolve: (id) => Effect.flatMap(callerHome, (home) => resolveBox(id, home)),
      connect,
      forward: yield* makeForwards(connect),
      unsynced: (box) => Effect.map(callerHome, ({ data }) => ledgerIn(`${data}/unsynced/${box.key}`)),
      syncedHere,
      ownJobs: yield* makeOwnJobs,
      containers,
      listFile,
      names,
      changeList: (change) =>
        Effect.tap(listFile, (file) =>
          Effect.flatMap(
            Effect.promise(() => import("./change-list.ts")),
            ({ changeBoxes }) => changeBoxes(file, change),
          ),
        ),
    }
  })

/** For a program that makes many calls. */
export const boxLayer: Layer.Layer<Box> = Layer.provide(
  Layer.scoped(Box, Effect.flatMap(makeSyncedHere, makeBox)),
  connectionsLayer,
)

/** For one command, which has no later call to remember its syncs for. */
export const commandBoxLayer: Layer.Layer<Box, never, Connections> = Layer.scoped(
  Box,
  makeBox({ get: () => Effect.succeed(undefined), set: () => Effect.void }),
)
