// What baselines showed, kept in the cache folder.
import { readdirSync, readFileSync, utimesSync } from "node:fs"
import * as Effect from "effect/Effect"
import { Caller } from "../domain/caller.ts"
import { MB } from "../domain/limits.ts"
import { keyOf, lstatIfPresent, quietly, removeAll, writeWhole } from "../fs/disk.ts"
import { findHome } from "../fs/home.ts"
import type { FsService } from "../fs/service.ts"

/** Raise it when what is remembered changes its shape, or a probe's event its meaning. */
const VERSION = 2
const KEPT_MS = 24 * 3600 * 1000
const MOST_FILES = 40
const MOST_BYTES = 16 * MB

/** A file's time is that of the run which it began with, so adding to it does not prolong it. */
const madeAt = (file: string): number => lstatIfPresent(file)?.mtimeMs ?? 0

const isCurrent = (file: string): boolean => Date.now() - madeAt(file) < KEPT_MS

const sweep = (folder: string): void =>
  readdirSync(folder)
    .map((name) => `${folder}/${name}`)
    .sort((a, b) => madeAt(b) - madeAt(a))
    .filter((file, at) => at >= MOST_FILES || !isCurrent(file))
    .forEach(removeAll)

/** Trouble with it costs one more run of the baseline, so it never fails a check. */
export const baselineMemory: FsService["baselineMemory"] = (key) =>
  Effect.map(Caller, ({ env }) => {
    const folder = `${findHome(env).cache}/baselines`
    const file = `${folder}/${keyOf(VERSION, key)}.json`
    const keep = (value: unknown): void => {
      const text = JSON.stringify(value)
      const time = new Date(isCurrent(file) ? madeAt(file) : Date.now())
      if (text.length > MOST_BYTES) return
      writeWhole(file, text)
      utimesSync(file, time, time)
      sweep(folder)
    }
    return {
      recall: Effect.sync(() => quietly(() => (isCurrent(file) ? JSON.parse(readFileSync(file, "utf8")) : undefined))),
      keep: (value) => Effect.sync(() => quietly(() => keep(value))),
      forget: Effect.sync(() => quietly(() => removeAll(file))),
    }
  })
