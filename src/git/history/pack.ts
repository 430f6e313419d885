import { once } from "node:events"
import { createWriteStream, statSync } from "node:fs"
import { text } from "node:stream/consumers"
import { pipeline } from "node:stream/promises"
import * as Effect from "effect/Effect"
import type { GitError } from "../../domain/errors.ts"
import type { HistoryUpdate } from "../../domain/history.ts"
import { messageOf } from "../../domain/text.ts"
import { asLines } from "../../fs/git-folder.ts"
import { gitFailure } from "../process.ts"
import type { Workshop } from "./workshop.ts"

const PACK = ["pack-objects", "--stdout", "--delta-base-offset", "-q"]

/** Objects by id, each with a path that helps git to find a like one. */
export type NamedObjects = Map<string, string>

/** The objects in `wanted` that are not in `held`. Neither names a commit whose ancestors are meant. */
export const listObjects = (
  workshop: Workshop,
  wanted: ReadonlyArray<string>,
  held: ReadonlyArray<string>,
): Effect.Effect<NamedObjects, GitError> =>
  Effect.map(
    workshop.list(["--objects"], [...wanted, ...held.map((id) => `^${id}`)]),
    (lines) => new Map(lines.map((line) => [line.split(" ", 1)[0] as string, line.replace(/^\w+ ?/, "")])),
  )

/** Packs the objects into a file, as deltas against what the trees `bases` hold wherever that is smaller. */
export const writePack = (
  workshop: Workshop,
  objects: NamedObjects,
  bases: ReadonlyArray<string>,
): Effect.Effect<HistoryUpdate["pack"], GitError> => {
  const { repository, folder, options } = workshop
  const file = `${folder}/thin.pack`
  if (objects.size === 0) return Effect.succeed({ file, bytes: 0 })
  const input = asLines([...bases.map((id) => `-${id}`), ...Array.from(objects, ([id, path]) => `${id} ${path}`)])
  return Effect.tryPromise({
    try: async (signal) => {
      const git = repository.git.start(folder, PACK, { ...options, input })
      try {
        const writing = pipeline(git.stdout, createWriteStream(file), { signal })
        const [[code], said] = await Promise.all([once(git, "close"), text(git.stderr), writing])
        if (code !== 0) throw new Error(said)
        return { file, bytes: statSync(file).size }
      } finally {
        git.kill()
      }
    },
    catch: (cause) => gitFailure(repository.folder, PACK, messageOf(cause)),
  })
}
