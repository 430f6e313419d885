import { readdirSync, readFileSync } from "node:fs"
import * as Cache from "effect/Cache"
import * as Data from "effect/Data"
import * as Duration from "effect/Duration"
import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import type * as Scope from "effect/Scope"
import * as ScopedCache from "effect/ScopedCache"
import { Caller } from "../domain/caller.ts"
import type { RelPath } from "../domain/path.ts"
import { child, under } from "../domain/path.ts"
import type { LocalPlace } from "../domain/selection.ts"
import { keyOf, lstatIfPresent, quietly } from "../fs/disk.ts"
import { HashCache } from "../fs/hash-cache.ts"
import { findHome } from "../fs/home.ts"
import { isJournalOn } from "../fs/journal.ts"
import { Fs, type FsService, inSlices } from "../fs/service.ts"
import { nearestMarker } from "../git/repository.ts"
import { baselineMemory } from "./baseline-memory.ts"
import { createProject, manifestsOf, projectFrom, readProject, storePreferences } from "./project/project.ts"
import { compareLocal, obstaclesTo } from "./pull/compare.ts"
import { neverMoved, pullsFolder, recordPulled, tidyPulls } from "./pull/folders.ts"
import { openInbox } from "./pull/inbox.ts"
import { pullGlobs, pullTarget } from "./pull/target.ts"
import { Scanner } from "./scan/scanner.ts"
import { findPlace } from "./select/place.ts"
import { syncMemory } from "./sync-memory.ts"

/** How many scans, and how many folders' hashes, stay in memory between calls. */
const KEPT = { capacity: 16, timeToLive: Duration.infinity }

/** The variables that can change what git selects. */
const SEEN_BY_GIT = /^(GIT_.*|HOME|XDG_CONFIG_HOME|PATH)$/

interface HashesKey {
  readonly folder: string
  readonly cacheFolder: string
}

interface ScannerKey extends HashesKey {
  readonly place: LocalPlace
  readonly isCommitAlone: boolean
  readonly mayWatch: boolean
  /** All else that decides what is selected, and whether it may be. */
  readonly selectedBy: string
}

const lazyHashes = ({ folder, cacheFolder }: HashesKey): (() => HashCache) => {
  let cache: HashCache | undefined
  return () => (cache ??= new HashCache(folder, `${cacheFolder}/hashes/${keyOf(folder)}`))
}

type FsOptions = Pick<FsService, "isLongLived">

const makeCheckouts = ({ isLongLived }: FsOptions): Effect.Effect<FsService["checkout"], never, Scope.Scope> =>
  Effect.gen(function* () {
    const hashes = yield* Cache.make({ ...KEPT, lookup: (key: HashesKey) => Effect.succeed(lazyHashes(key)) })
    const scanners = yield* ScopedCache.make({
      ...KEPT,
      lookup: ({ folder, cacheFolder, ...key }: ScannerKey) =>
        Effect.acquireRelease(
          Effect.map(
            hashes.get(Data.struct({ folder, cacheFolder })),
            (cache) => new Scanner({ ...key, isLongLived, cache }),
          ),
          (scanner) => Effect.sync(() => scanner.close()),
        ),
    })
    return (place, choice, field, select) =>
      Effect.gen(function* () {
        const { env, umask } = yield* Caller
        const { commit, alsoPaths, includeIgnored, include, exclude, submodules, prune, baseline, baselineCopy } =
          choice
        const fields = [commit, alsoPaths, includeIgnored, include, exclude, submodules, prune, baseline, baselineCopy]
        const key: ScannerKey = {
          folder: place.folder,
          cacheFolder: findHome(env).cache,
          place: Data.struct(place),
          isCommitAlone: commit !== undefined && !alsoPaths?.length,
          mayWatch: isLongLived && isJournalOn(env),
          selectedBy: JSON.stringify([
            field,
            choice.within,
            fields,
            umask,
            Object.entries(env).filter(([name]) => SEEN_BY_GIT.test(name)),
          ]),
        }
        return (yield* Effect.scoped(scanners.get(Data.struct(key)))).checkout(select)
      })
  })

const fileAt = (folder: string, path: RelPath): RelPath | undefined => {
  const stats = quietly(() => lstatIfPresent(under(folder, path)))
  if (!stats?.isDirectory()) return stats && path
  for (const name of quietly(() => readdirSync(under(folder, path))) ?? []) {
    const file = fileAt(folder, child(path, name))
    if (file !== undefined) return file
  }
  return undefined
}

const filesAt: FsService["filesAt"] = (folder, paths) =>
  paths.flatMap((path) => {
    const file = fileAt(folder, path)
    return file === undefined ? [] : { path, file }
  })

const contents: FsService["contents"] = (snapshot, paths) =>
  Effect.flatMap(snapshot.open(paths), (sourceOf) =>
    inSlices(async (slices) => {
      const found = new Map<RelPath, Buffer>()
      for (const path of paths) {
        const source = await sourceOf(path)
        found.set(path, typeof source === "string" ? readFileSync(source) : source)
        if (slices.isOver()) await slices.pause()
      }
      return found
    }),
  ).pipe(Effect.scoped)

export const makeFsLayer = (options: FsOptions): Layer.Layer<Fs> =>
  Layer.scoped(
    Fs,
    Effect.map(makeCheckouts(options), (checkout) => ({
      ...options,
      locate: findPlace,
      checkout,
      project: readProject,
      createProject,
      projectFrom,
      filesAt,
      manifests: manifestsOf,
      storePreferences,
      repositoryAround: (folder) => nearestMarker(folder) ?? folder,
      contents,
      baselineMemory,
      syncs: syncMemory,
      pulls: {
        target: pullTarget,
        globs: pullGlobs,
        compare: compareLocal,
        obstaclesTo,
        folder: pullsFolder,
        tidy: tidyPulls,
        neverMoved,
        inbox: openInbox,
        record: recordPulled,
      },
    })),
  )
