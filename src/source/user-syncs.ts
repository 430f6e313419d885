import { statSync, utimesSync } from "node:fs"
import * as Effect from "effect/Effect"
import { Caller } from "../domain/caller.ts"
import { keyOf, quietly, writeWhole } from "../fs/disk.ts"
import { findHome } from "../fs/home.ts"
import type { FsService } from "../fs/service.ts"

/** The time is that of an empty file. Only a watch makes it, so a sync that nobody watches writes nothing. */
export const userSyncs: FsService["userSyncs"] = (...what) =>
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
