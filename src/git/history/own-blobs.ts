// The blobs that need not go, because the box can make them of its files.
import { readFileSync, readlinkSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type Entry, FOLDER, LINK } from "../../domain/entry.ts"
import type { IndexRow, OwnBlobs, RepositorySettings } from "../../domain/history.ts"
import { MB } from "../../domain/limits.ts"
import type { RelPath } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import { quietly } from "../../fs/disk.ts"
import { asRawRecords, gitModeOf, withoutCrlf } from "../../fs/git-folder.ts"
import { inSlices } from "../../fs/service.ts"
import { blobId, type Workshop } from "./workshop.ts"

/** A larger file is not read to see whether only its line ends, or the kind of hash, set it apart from its blob. */
const MOST_BYTES_READ = 32 * MB

interface Match {
  readonly id: string
  readonly isCrlf: boolean
}

const findMatches = (
  snapshot: Snapshot,
  settings: RepositorySettings,
  blobs: ReadonlyArray<IndexRow>,
): Effect.Effect<Map<RelPath, Match>, SelectError> =>
  Effect.gen(function* () {
    const matches = new Map<RelPath, Match>()
    const unsure = new Map<RelPath, string>()
    for (const [, id, , name] of blobs) {
      const path = name as RelPath
      const entry = snapshot.tree.get(path)
      if (entry?.hash === id) matches.set(path, { id, isCrlf: false })
      else if (entry !== undefined && entry.mode !== FOLDER && entry.size <= MOST_BYTES_READ) unsure.set(path, id)
    }
    const sourceOf = yield* snapshot.open([...unsure.keys()])
    yield* inSlices(async (slices) => {
      for (const [path, id] of unsure) {
        const source = await sourceOf(path)
        const isLink = snapshot.tree.get(path)?.mode === LINK
        const bytes =
          typeof source === "string"
            ? quietly(() => (isLink ? readlinkSync(source, "buffer") : readFileSync(source)))
            : source
        // The box gets the bytes that the snapshot has, and the file may have changed since.
        if (
          bytes === undefined ||
          blobId({ ...settings, objectFormat: "sha1" }, bytes) !== snapshot.tree.get(path)?.hash
        )
          continue
        if (blobId(settings, bytes) === id) matches.set(path, { id, isCrlf: false })
        else if (!isLink && blobId(settings, withoutCrlf(bytes)) === id) matches.set(path, { id, isCrlf: true })
        if (slices.isOver()) await slices.pause()
      }
    })
    return matches
  }).pipe(Effect.scoped)

/** Which of these blobs the box can make. Their tree is written in the workshop, for the pack to build on. */
export const findOwnBlobs = (
  workshop: Workshop,
  snapshot: Snapshot,
  settings: RepositorySettings,
  blobs: ReadonlyArray<IndexRow>,
): Effect.Effect<{ readonly ownBlobs?: OwnBlobs; readonly restsOn: ReadonlySet<RelPath> }, SelectError> =>
  Effect.gen(function* () {
    const { tree } = snapshot
    const matches = yield* findMatches(snapshot, settings, blobs)
    const restsOn = new Set(matches.keys())
    if (matches.size === 0) return { restsOn }
    const rows = Array.from(matches, ([path, { id }]) => `${gitModeOf(tree.get(path) as Entry)} ${id}\t${path}`)
    yield* workshop.run(["update-index", "-z", "--index-info"], asRawRecords(rows))
    const id = (yield* workshop.run(["write-tree"])).toString().trim()
    const isAllBut = matches.size > tree.size / 2
    const paths = isAllBut ? tree.pathsWhere(({ mode }, path) => mode !== FOLDER && !matches.has(path)) : [...restsOn]
    const crlf = [...restsOn].filter((path) => matches.get(path)?.isCrlf)
    return { ownBlobs: { tree: id, isAllBut, paths, crlf }, restsOn }
  })
