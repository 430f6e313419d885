import { join } from "node:path"
import * as Effect from "effect/Effect"
import { refuse } from "../../domain/errors.ts"
import { NODE_MODULES } from "../../domain/lockfiles.ts"
import {
  child,
  foldersOf,
  isEntryPath,
  parentOf,
  type RelPath,
  relativeTo,
  TOP,
  touchesGit,
  under,
} from "../../domain/path.ts"
import { inSlices, onDisk } from "../../fs/service.ts"
import {
  findSubmodule,
  hasGitMarker,
  outerAttributeFiles,
  outerIgnoreFiles,
  type Repository,
} from "../../git/repository.ts"
import { revisionFiles } from "../../git/revision.ts"
import { type Index, readIndex, type Tracked } from "../../git/tracked.ts"
import { listIgnored, listUntracked } from "../../git/untracked.ts"
import { installAround } from "./defaults.ts"
import type { Picking, Picks } from "./picks.ts"
import { walk } from "./walk.ts"

const EXAMPLES_SHOWN = 3

/** Whatever outside the folder decides what git says about it. */
const filesBehind = (repository: Repository): Array<string> => [
  ...["index", "info/sparse-checkout"].map((name) => join(repository.gitDir, name)),
  ...(revisionFiles(repository, "HEAD") ?? []),
  ...outerIgnoreFiles(repository),
  ...outerAttributeFiles(repository),
  ...(repository.prefix === TOP ? [] : [TOP, ...foldersOf(repository.prefix)]).flatMap((folder) =>
    [".gitignore", ".gitattributes"].map((name) => under(repository.top, child(folder, name))),
  ),
]

/** Inside a submodule that is not initialised, git answers for its parent, and lists the submodule as `./`. */
export const checkNotInSubmodule = (folder: string, submodule: RelPath): Picking =>
  submodule.endsWith("/")
    ? refuse("localPath", `${folder} is a submodule that is not initialised. Run git submodule update --init first.`)
    : Effect.void

/** The executable bit, where git's index decides it and the disk does not. */
const bitFrom = ({ config }: Repository): ((tracked: Tracked | undefined) => boolean | undefined) =>
  config.isOn("core.filemode", true) ? () => undefined : (tracked) => tracked && tracked.kind === "executable"

const noteHidden = (picks: Picks, at: RelPath, index: Index): void => {
  const hidden = index.skipped.map((path) => child(at, path)).filter((path) => picks.ground.kindOf(path) === "absent")
  if (hidden.length === 0) return
  for (const path of hidden) {
    picks.hiddenFiles.add(path)
    for (const folder of foldersOf(path)) if (folder.length > at.length) picks.hiddenFolders.add(folder)
  }
  for (const path of index.entries.keys())
    if (!picks.hiddenFiles.has(child(at, path)))
      for (const folder of foldersOf(child(at, path))) picks.hiddenFolders.delete(folder)
}

/** Reads the index of the repository at `at`, and notes what a sparse checkout hides. */
export const loadIndex = (picks: Picks, at: RelPath, repository: Repository): Picking<Index> =>
  Effect.gen(function* () {
    picks.premises.willRead(filesBehind(repository))
    const index = yield* readIndex(repository)
    picks.addOwner(at, repository).index = index
    yield* onDisk(() => noteHidden(picks, at, index))
    return index
  })

const takeTracked = (picks: Picks, repository: Repository, index: Index): Picking =>
  inSlices(async (slices) => {
    const bitOf = bitFrom(repository)
    let count = 0
    for (const [path, tracked] of index.entries) {
      if (tracked.kind !== "submodule" && !(tracked.state === "skipped" && picks.hiddenFiles.has(path)))
        picks.take(path, bitOf(tracked))
      if (++count % 1024 === 0 && slices.isOver()) await slices.pause()
    }
  })

const takeUntracked = (picks: Picks, index: Index, listed: ReadonlyArray<string>): Picking =>
  inSlices(async (slices) => {
    for (const name of listed) {
      const isFolder = name.endsWith("/")
      const path = (isFolder ? name.slice(0, -1) : name) as RelPath
      if (touchesGit(path) || installAround({ path, isFolder }, (step) => index.tracks(step)) !== undefined) continue
      if (!isFolder) picks.take(path)
      else if (picks.enters(path)) {
        picks.nestedRepositories.add(path)
        picks.premises.require(() => hasGitMarker(under(picks.folder, path)))
      }
      if (slices.isOver()) await slices.pause()
    }
  })

/** Tracked files, and untracked ones that git does not ignore. */
const pickByGit = (picks: Picks, repository: Repository): Picking<Index> =>
  Effect.gen(function* () {
    const matters = (path: RelPath): boolean =>
      path.endsWith(".gitignore") ? matters(parentOf(path)) : picks.wants(path)
    const untracked = (within: Array<RelPath>, skipping?: string): Picking<Array<string>> =>
      listUntracked(repository, { within, skipping, matters })
    const folders = yield* picks.inScope("folder")
    const tracked = Effect.tap(loadIndex(picks, TOP, repository), (index) => takeTracked(picks, repository, index))
    const [index, quickly] = yield* Effect.all([tracked, untracked(folders, NODE_MODULES)], { concurrency: 2 })
    // Not looking into node_modules saves much time, but is wrong where git tracks one or the folder lies in one.
    const isQuickWrong = repository.prefix.includes(NODE_MODULES) || index.hasNodeModules
    yield* takeUntracked(picks, index, isQuickWrong ? yield* untracked(folders) : quickly)
    return index
  })

/** Everything that is on the disk, but for submodules. */
const pickByWalking = (picks: Picks, at: RelPath, repository: Repository): Picking<Index> =>
  Effect.tap(loadIndex(picks, at, repository), (index) => {
    const bitOf = bitFrom(repository)
    const tracked = (path: RelPath): Tracked | undefined => index.entries.get(relativeTo(at, path))
    return walk(picks, at, {
      skips: (path, isFolder) => isFolder && tracked(path)?.kind === "submodule",
      isExecutable: (path) => bitOf(tracked(path)),
    })
  })

const noteIgnored = (picks: Picks, at: RelPath, submodule: Repository): Picking =>
  Effect.map(listIgnored(submodule), (listed) => {
    const examples = listed
      .map((name) => ({ path: child(at, name.replace(/\/$/, "")), isFolder: name.endsWith("/") }))
      .filter(({ path, isFolder }) => picks.covers(path) && picks.exclusion.ruleFor(path, isFolder) === undefined)
      .slice(0, EXAMPLES_SHOWN)
      .map(({ path }) => path)
    if (examples.length > 0) picks.submodulesWithIgnored.set(at, examples)
  })

const pickSubmodule = (picks: Picks, at: RelPath, parent: Repository): Picking =>
  Effect.gen(function* () {
    const folder = under(picks.folder, at)
    const kind = yield* onDisk(() => picks.ground.kindOf(at))
    if (picks.ground.hasEntry(at)) return yield* onDisk(() => picks.take(at))
    const isWanted = kind === "folder" && (yield* onDisk(() => picks.enters(at)))
    const hadMarker = hasGitMarker(folder)
    picks.premises.require(() => hasGitMarker(folder) === hadMarker)
    const submodule = isWanted ? yield* findSubmodule(parent.git, folder) : undefined
    if (submodule === undefined) {
      if (!picks.owners.has(at)) picks.closedSubmodules.add(at)
      if (isWanted && picks.covers(at)) picks.emptyFolders.add(at)
      return
    }
    if (picks.covers(at)) picks.closedSubmodules.delete(at)
    yield* pickWorktree(picks, at, submodule)
    yield* noteIgnored(picks, at, submodule)
  })

/** Picks from the working tree of the repository or submodule at `at`. */
export const pickWorktree = (picks: Picks, at: RelPath, repository: Repository): Picking =>
  Effect.gen(function* () {
    const isWalked = picks.includesIgnored || at !== TOP
    const index = yield* isWalked ? pickByWalking(picks, at, repository) : pickByGit(picks, repository)
    const pickOne = (path: RelPath): Picking =>
      isEntryPath(path) ? pickSubmodule(picks, child(at, path), repository) : checkNotInSubmodule(picks.folder, path)
    yield* Effect.forEach(index.submodules, pickOne, { concurrency: 4, discard: true })
  })
