import * as Effect from "effect/Effect"
import type { Caller } from "../../domain/caller.ts"
import { type Entry, isExecutable, sameContent } from "../../domain/entry.ts"
import type { FsError, GitError } from "../../domain/errors.ts"
import { foldersOf, type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { hashPath, type Known } from "../../fs/hash.ts"
import { Fs, inSlices, onDisk } from "../../fs/service.ts"
import { lastSynced } from "../../fs/synced.ts"
import { Ground } from "../../git/ground.ts"
import { Git } from "../../git/service.ts"
import { lastPulled } from "./records.ts"
import type { Files } from "./remote.ts"

/** A file that differs. */
export interface Step {
  readonly path: RelPath
  readonly entry: Entry
  /** What is there now. */
  readonly local: Known | undefined
}

export interface Plan {
  /** Sorted by path. */
  readonly steps: ReadonlyArray<Step>
  /** Local files whose content would be replaced, and is not in HEAD. */
  readonly uncommitted: ReadonlySet<RelPath>
  /** Those of them that no sync or pull has moved either. */
  readonly edited: ReadonlyArray<RelPath>
  /** Local paths that would have to be deleted, or written through. */
  readonly obstacles: ReadonlyArray<RelPath>
}

const obstacleTo = (ground: Ground, path: RelPath): RelPath | undefined =>
  foldersOf(path).find((folder) => !["folder", "absent"].includes(ground.kindOf(folder))) ??
  (["folder", "special"].includes(ground.kindOf(path)) ? path : undefined)

const compare = async (folder: string, files: Files, slices: Slices): Promise<Pick<Plan, "steps" | "obstacles">> => {
  const ground = new Ground(folder)
  const steps: Array<Step> = []
  const obstacles = new Set<RelPath>()
  for (const path of [...files.keys()].sort()) {
    const entry = files.get(path) as Entry
    const obstacle = obstacleTo(ground, path)
    if (obstacle !== undefined) obstacles.add(obstacle)
    const isThere = obstacle === undefined && ground.kindOf(path) !== "absent"
    const local = isThere ? await hashPath(under(folder, path), slices) : undefined
    if (local === undefined || !sameContent(local, entry) || isExecutable(local) !== isExecutable(entry))
      steps.push({ path, entry, local })
    if (slices.isOver()) await slices.pause()
  }
  return { steps, obstacles: [...obstacles] }
}

/** Compares the box's files with those in `folder`, and finds what replacing them would cost. It writes nothing. */
export const planPull = (
  boxKey: string,
  folder: string,
  files: Files,
): Effect.Effect<Plan, FsError | GitError, Caller | Git | Fs> =>
  Effect.gen(function* () {
    const [git, { home }] = [yield* Git, yield* Fs]
    const { steps, obstacles } = yield* inSlices((slices) => compare(folder, files, slices))
    const replaced = steps.filter(({ local, entry }) => local !== undefined && !sameContent(local, entry))
    const committed = yield* git.committed(
      folder,
      replaced.map(({ path }) => path),
    )
    const uncommitted = replaced.filter(({ path }) => !committed.has(path))
    const records = [lastSynced(home, boxKey), lastPulled(home)]
    const wasMoved = ({ path, local }: Step): boolean =>
      records.some((hashesOf) => hashesOf(under(folder, path)).some((hash) => hash === local?.hash))
    const edited = yield* onDisk(() => uncommitted.filter((step) => !wasMoved(step)).map(({ path }) => path))
    return { steps, obstacles, edited, uncommitted: new Set(uncommitted.map(({ path }) => path)) }
  })
