import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type Entry, FOLDER } from "../../domain/entry.ts"
import { enclosing, parentOf, type RelPath, relativeTo, under } from "../../domain/path.ts"
import type { SelectError, Selection, Source } from "../../domain/selection.ts"
import { openBlobs } from "../../git/blobs.ts"
import { openCheckout } from "../../git/checkout.ts"
import type { CommitPicks, Part } from "./commit.ts"

type Reader = (path: RelPath) => Source | Promise<Source>

const openPart = (
  { repository, commit, at, files }: Part,
  wanted: ReadonlyMap<RelPath, Entry>,
): Effect.Effect<Reader, SelectError, Scope.Scope> =>
  Effect.gen(function* () {
    const onDisk = new Map<RelPath, string>()
    for (const { path, object, isDownloaded } of files.lfs) if (isDownloaded) onDisk.set(path, object.file)
    const converted = files.converted.filter((path) => wanted.has(path))
    if (converted.length > 0) {
      const checkout = yield* openCheckout(repository, commit)
      const folder = yield* checkout.write(converted.map((path) => relativeTo(at, path)))
      for (const path of converted) onDisk.set(path, under(folder, relativeTo(at, path)))
    }
    const positions = new Map<RelPath, number>()
    const ids: Array<string> = []
    for (const [path, { hash }] of wanted) if (!onDisk.has(path)) positions.set(path, ids.push(hash) - 1)
    const readBlob = yield* openBlobs(repository, ids)
    return (path) => onDisk.get(path) ?? readBlob(positions.get(path) as number)
  })

/** Reads a commit's files, each from the repository or submodule that has it. */
export const sourcesOf =
  ({ parts, entries }: CommitPicks): Selection["open"] =>
  (paths) =>
    Effect.gen(function* () {
      const wanted = new Map(parts.map(({ at }) => [at, new Map<RelPath, Entry>()]))
      const partOf = (path: RelPath): RelPath => enclosing(parentOf(path), wanted) as RelPath
      for (const path of paths) {
        const entry = entries.get(path)
        if (entry !== undefined && entry.mode !== FOLDER) wanted.get(partOf(path))?.set(path, entry)
      }
      const readers = new Map<RelPath, Reader>()
      for (const part of parts) {
        const files = wanted.get(part.at)
        if (files?.size) readers.set(part.at, yield* openPart(part, files))
      }
      return (path) => {
        const at = partOf(path)
        if (!wanted.get(at)?.has(path)) throw new Error(`${path} was not opened`)
        return (readers.get(at) as Reader)(path)
      }
    })
