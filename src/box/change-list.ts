// Changes the list of named boxes. Reading it, which a warm sync does, is in list.ts.
import { dirname } from "node:path"
import type { PlatformError } from "@effect/platform/Error"
import { FileSystem } from "@effect/platform/FileSystem"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import * as Schedule from "effect/Schedule"
import { FsError, type InvalidRequestError } from "../domain/errors.ts"
import { messageOf } from "../domain/text.ts"
import { hasReason, replaceFile, unlessAbsent, withFileSystem } from "../fs/platform.ts"
import { type Boxes, LIST_VERSION, readBoxes } from "./list.ts"

/** A change takes a millisecond, so a lock of this age was left by a process that died. */
const STALE_LOCK_MS = 5000

const takeLock = (lock: string): Effect.Effect<void, PlatformError, FileSystem> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const held = yield* unlessAbsent(fs.stat(lock))
    const isStale = held && Option.exists(held.mtime, (at) => Math.abs(Date.now() - at.getTime()) > STALE_LOCK_MS)
    // Two processes that find the same dead lock in the same instant may both go on. Each still writes a whole list.
    if (isStale) yield* fs.remove(lock, { recursive: true, force: true })
    yield* fs.makeDirectory(lock)
  }).pipe(Effect.retry({ while: hasReason("AlreadyExists"), schedule: Schedule.spaced(10) }))

const unwritable = (file: string, { cause }: PlatformError): FsError =>
  new FsError({
    message: `The box list ${file} cannot be written (${messageOf(cause)}). Make its folder writable, or set BOXSYNC_HOME.`,
    cause,
  })

/** Rewrites the list whole. Processes take turns, and a list that cannot be read is left as it is. */
export const changeBoxes = (
  file: string,
  change: (boxes: Boxes) => Effect.Effect<Boxes, InvalidRequestError>,
): Effect.Effect<void, InvalidRequestError | FsError> =>
  Effect.gen(function* () {
    const fs = yield* FileSystem
    const lock = `${file}.lock`
    yield* fs.makeDirectory(dirname(file), { recursive: true, mode: 0o700 })
    yield* Effect.acquireRelease(takeLock(lock), () => Effect.ignore(fs.remove(lock, { recursive: true })))
    const boxes = Object.fromEntries(yield* Effect.flatMap(readBoxes(file), change))
    yield* replaceFile(file, `${JSON.stringify({ version: LIST_VERSION, boxes }, undefined, 2)}\n`, 0o600)
  }).pipe(
    Effect.scoped,
    withFileSystem,
    Effect.mapError((error) => (error._tag === "InvalidRequestError" ? error : unwritable(file, error))),
  )
