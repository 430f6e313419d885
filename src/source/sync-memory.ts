import { statSync, utimesSync } from "node:fs"
import * as Effect from "effect/Effect"
import { Caller } from "../domain/caller.ts"
import { keyOf, quietly, readTextIfPresent, writeWhole } from "../fs/disk.ts"
import { findHome } from "../fs/home.ts"
import type { SyncMemory } from "../fs/service.ts"
import { syncedFolder } from "../fs/synced.ts"

/** The time is that of an empty file. Only a watch makes it, so a sync that nobody watches writes nothing. */
const byUser: SyncMemory["byUser"] = (...what) =>
  Effect.map(Caller, ({ env }) => {
    const file = `${findHome(env).cache}/watched/${keyOf(...what)}`
    const setTime = (ms: number): void => utimesSync(file, ms / 1000, ms / 1000)
    const listen = (): undefined => {
      writeWhole(file, "")
      setTime(0)
    }
    return {
      record: (beganAt) => Effect.sync(() => void quietly(() => setTime(beganAt))),
      last: Effect.sync(() => quietly(() => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? listen()) ?? 0),
    }
  })

const newsAmong: SyncMemory["newsAmong"] = ({ boxKey, folder, dest }, gists) =>
  Effect.map(Caller, ({ env }) => {
    const file = `${syncedFolder(findHome(env), boxKey, folder)}/${keyOf(dest)}.told`
    const told = quietly(() => readTextIfPresent(file)) ?? ""
    const keys = gists.map((gist) => keyOf(gist)).join("\n")
    if (keys !== told) quietly(() => writeWhole(file, keys))
    return gists.filter((gist) => !told.includes(keyOf(gist)))
  })

export const syncMemory: SyncMemory = { byUser, newsAmong }
