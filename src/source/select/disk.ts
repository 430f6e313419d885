import * as Effect from "effect/Effect"
import { child, nameOf, type RelPath, TOP, under } from "../../domain/path.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import { onDisk } from "../../fs/service.ts"
import { Ground } from "../../git/ground.ts"
import type { Repository } from "../../git/repository.ts"
import { isOnDefaultList } from "./defaults.ts"
import type { Picking, Picks } from "./picks.ts"
import { walk } from "./walk.ts"
import { pickWorktree } from "./worktree.ts"

/** How many excluded files are checked for still being there. Past that, their count may lag in a warm process. */
const MOST_EXCLUDED_CHECKED = 500

const pickOutsideGit = (picks: Picks): Picking =>
  Effect.gen(function* () {
    // A named folder is entered even if it is on the default list, which `admits` goes by.
    if ([...picks.scope].some((path) => path !== TOP)) picks.premises.expire()
    if ((yield* picks.inScope("folder")).length === 0) return
    const skips = (path: RelPath, isFolder: boolean): boolean =>
      !picks.includesIgnored && isOnDefaultList(nameOf(path), isFolder) && !picks.named.has(path)
    yield* walk(picks, TOP, { skips })
  })

/** A watcher learns of new files by itself, but not that a named or an excluded path has changed its meaning. */
const requireSameDisk = (picks: Picks): void => {
  const { folder, named, ground, excluded, owners, premises } = picks
  // A `.git` on the way to a named folder makes that part of a nested repository.
  const telling = [...named].flatMap((path) => [path, child(path, ".git")])
  const kinds = telling.map((path) => [path, ground.kindOf(path)] as const)
  premises.require(() => {
    const now = new Ground(folder)
    return kinds.every(([path, kind]) => now.kindOf(path) === kind)
  })
  const index = owners.get(TOP)?.index
  const untracked = ([...excluded] as Array<RelPath>).filter((path) => picks.covers(path) && !index?.entries.has(path))
  for (const path of untracked.slice(0, MOST_EXCLUDED_CHECKED))
    premises.require(() => lstatIfPresent(under(folder, path)) !== undefined)
}

/** Picks what lies in scope from the disk. A file that is named outright goes even if it is ignored. */
export const pickFromDisk = (picks: Picks, repository: Repository | undefined): Picking =>
  Effect.gen(function* () {
    if (picks.scope.size === 0) return
    yield* repository === undefined ? pickOutsideGit(picks) : pickWorktree(picks, TOP, repository)
    yield* onDisk(() => {
      for (const path of picks.scope) if (!picks.fromDisk.has(path) && picks.ground.hasEntry(path)) picks.take(path)
      requireSameDisk(picks)
    })
  })
