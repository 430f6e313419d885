import * as Effect from "effect/Effect"
import type { BoxListing, Endpoint, SyncedPair } from "../../box/endpoint.ts"
import { Box, type BoxRef } from "../../box/service.ts"
import { type Caller, enterPhase, withProgressTicks } from "../../domain/caller.ts"
import type { Entry } from "../../domain/entry.ts"
import type { InvalidRequestError, PullError } from "../../domain/errors.ts"
import { excluderOf, type Glob } from "../../domain/glob.ts"
import type { Unworded } from "../../domain/notes.ts"
import { child, isWithin, type RelPath, relativeTo, under } from "../../domain/path.ts"
import type { PullRequest, PullResult } from "../../domain/pull.ts"
import type { Changes } from "../../domain/tree.ts"
import { Fs } from "../../fs/service.ts"
import { Git } from "../../git/service.ts"
import { pullChanged } from "./changed.ts"
import { asPullError, type Pulling, type PullTask, receive } from "./receive.ts"

/** What one dest knows of the files that are coming to their own path in its checkout. */
interface Homecoming {
  readonly origin: SyncedPair
  /** By their path in the pull: their path in dest. */
  readonly paths: ReadonlyMap<RelPath, RelPath>
  readonly written: Changes
  readonly treeId: string | undefined
}

const ownPaths = (
  { place, isFile }: BoxListing,
  folder: string,
  { dest, checkout }: SyncedPair,
  paths: ReadonlyArray<RelPath>,
): Homecoming["paths"] =>
  new Map(
    paths.flatMap((path) => {
      const onBox = isFile ? place : child(place, path)
      const inDest = relativeTo(dest, onBox)
      return isWithin(onBox, dest) && under(checkout, inDest) === under(folder, path) ? [[path, inDest] as const] : []
    }),
  )

/** Has the box count what came home as written by a sync. What is protected stays the box's own. */
const adopt = (endpoint: Endpoint, { origin, paths, written, treeId }: Homecoming, brought: Changes): Pulling<void> =>
  Effect.gen(function* () {
    const files = new Map(
      [...paths].flatMap(([path, own]) => (brought.has(path) ? [[own, brought.get(path)] as const] : [])),
    )
    const unknown = [...files.keys()].flatMap((path) => (written.get(path) ? [] : { path, isFolder: false }))
    if (unknown.length > 0) {
      const selection = yield* (yield* Git).select({ localPath: origin.checkout })
      for (const path of yield* selection.protects(unknown)) files.delete(path)
    }
    yield* endpoint.files.adopt(origin, treeId, files)
  })

/** A file, or a folder's contents, as the box has them. */
const pullPlain = (
  { localPath, force, dryRun }: PullRequest,
  box: BoxRef,
  endpoint: Endpoint,
  path: RelPath,
  exclude: ReadonlyArray<Glob>,
): Pulling<Unworded<PullResult>> =>
  Effect.gen(function* () {
    const listing = yield* endpoint.files.list(path, exclude)
    const target = yield* (yield* Fs).pulls.target(localPath, listing.isFile ? listing.path : undefined)
    const isExcluded = excluderOf(exclude)
    const inTarget = (versions: Changes): Changes =>
      new Map(
        [...versions].flatMap(([path, entry]) => (isExcluded(path) ? [] : [[target.name ?? path, entry] as const])),
      )

    const homecomings: Array<Homecoming> = []
    const ancestorsOf: PullTask["ancestorsOf"] = (differing) =>
      Effect.gen(function* () {
        if (listing.ancestors !== undefined) return inTarget(listing.ancestors)
        const ancestors = new Map<RelPath, Entry | undefined>()
        for (const origin of listing.origins) {
          const paths = ownPaths(listing, target.folder, origin, differing)
          if (paths.size === 0) continue
          const { written, treeId } = yield* endpoint.files.look(origin.dest, [...paths.values()], "none")
          homecomings.push({ origin, paths, written, treeId })
          for (const [path, own] of paths) ancestors.set(path, written.get(own) ?? ancestors.get(path))
        }
        return ancestors
      })

    const kind = listing.ancestors === undefined ? "plain" : "overwritten"
    const { result, brought } = yield* receive(
      { kind, box, endpoint, from: listing, target, files: inTarget(listing.files), ancestorsOf, force, dryRun },
      listing.leftOut > 0 && { code: "special-files", count: listing.leftOut, paths: listing.leftOutPaths },
    )
    // The files are here already. If the box misses this, it only takes them for its own work a while longer.
    for (const homecoming of homecomings) yield* Effect.ignore(adopt(endpoint, homecoming, brought))
    return result
  })

/** Copies files from a box: only what differs, and never over an edit that would be lost. */
export const pull = (
  request: PullRequest,
): Effect.Effect<Unworded<PullResult>, InvalidRequestError | PullError, Git | Box | Fs | Caller> =>
  Effect.gen(function* () {
    const boxes = yield* Box
    const box = yield* boxes.resolve(request.id)
    const exclude = yield* (yield* Fs).pulls.globs(request.localPath, request.exclude ?? [])
    yield* enterPhase("connecting")
    const endpoint = yield* boxes.connect(box)
    yield* enterPhase("comparing")
    const path = yield* endpoint.pathOf("path", request.path)
    return yield* request.changed
      ? pullChanged(request, box, endpoint, path, excluderOf(exclude))
      : pullPlain(request, box, endpoint, path, exclude)
  }).pipe(Effect.scoped, withProgressTicks(), Effect.mapError(asPullError))
