import { type Dirent, readdirSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { FsError } from "../../domain/errors.ts"
import {
  child,
  foldersOf,
  isEntryPath,
  isWithin,
  nameOf,
  parentOf,
  type RelPath,
  relativeTo,
  TOP,
  touchesGit,
  under,
} from "../../domain/path.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { ifPresent, lstatIfPresent } from "../../fs/disk.ts"
import { DiskView } from "../../fs/disk-view.ts"
import { inSlices, onDisk } from "../../fs/service.ts"
import { revisionFiles } from "../../git/commits.ts"
import { type GitIndex, type IndexEntry, readIndex } from "../../git/index-file.ts"
import { decodeNames } from "../../git/records.ts"
import { findSubmodule, hasGitMarker, type Repository } from "../../git/repository.ts"
import { listUntracked } from "../../git/worktree.ts"
import type { Draft, Selecting } from "./draft.ts"
import type { Freshness } from "./freshness.ts"
import { checkNotInSubmodule } from "./refusals.ts"
import { installAround, isOnDefaultList } from "./rules.ts"

interface WalkOptions {
  readonly skips: (path: RelPath, isFolder: boolean) => boolean
  readonly isExecutable?: (path: RelPath) => boolean | undefined
}

const list = (folder: string): Array<Dirent | Dirent<Buffer>> => {
  const items = readdirSync(folder, { withFileTypes: true })
  const mayBeMangled = items.some(({ name }) => name.includes("\ufffd"))
  return mayBeMangled ? readdirSync(folder, { withFileTypes: true, encoding: "buffer" }) : items
}

/** Picks the files and links below `from`, all but `.git`. It never follows a link. */
const walk = (draft: Draft, from: RelPath, { skips, isExecutable }: WalkOptions): Effect.Effect<void, FsError> =>
  inSlices(async (slices) => {
    const waiting = [from]
    for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
      const place = under(draft.folder, folder)
      for (const item of ifPresent(() => list(place)) ?? []) {
        const name = typeof item.name === "string" ? item.name : decodeNames(item.name)
        const path = child(folder, name)
        if (touchesGit(name) || skips(path, item.isDirectory())) continue
        if (item.isFile() || item.isSymbolicLink()) draft.take(path, isExecutable?.(path))
        else if (item.isDirectory() && draft.enters(path)) waiting.push(path)
      }
      if (slices.isOver()) await slices.pause()
    }
  })

/** The files that git reads to list the folder, and that the journal does not watch. */
const filesBehind = (repository: Repository): Array<string> => [
  join(repository.gitDir, "info/sparse-checkout"),
  ...repository.outerFiles.ignores,
  ...repository.outerFiles.attributes,
  ...(repository.prefix === TOP ? [] : [TOP, ...foldersOf(repository.prefix)]).flatMap((folder) =>
    [".gitignore", ".gitattributes"].map((name) => under(repository.top, child(folder, name))),
  ),
]

/** The executable bit, where git's index decides it and the disk does not. */
const bitFrom = ({ config }: Repository): ((tracked: IndexEntry | undefined) => boolean | undefined) =>
  config.isOn("core.filemode", true) ? () => undefined : (tracked) => tracked && tracked.kind === "executable"

const noteHidden = (draft: Draft, at: RelPath, index: GitIndex): void => {
  const hidden = index.skipped.map((path) => child(at, path)).filter((path) => draft.disk.kindOf(path) === "absent")
  if (hidden.length === 0) return
  for (const path of hidden) {
    draft.hiddenFiles.add(path)
    for (const folder of foldersOf(path)) if (folder.length > at.length) draft.hiddenFolders.add(folder)
  }
  for (const path of index.entries.keys())
    if (!draft.hiddenFiles.has(child(at, path)))
      for (const folder of foldersOf(child(at, path))) draft.hiddenFolders.delete(folder)
}

export const willReadIndex = (freshness: Freshness, repository: Repository): void => {
  freshness.willRead([join(repository.gitDir, "index")])
  freshness.willRead(revisionFiles(repository, "HEAD"))
}

/** Reads the index of the repository at `at`, and notes what a sparse checkout hides. */
export const loadIndex = (draft: Draft, at: RelPath, repository: Repository): Selecting<GitIndex> =>
  Effect.gen(function* () {
    draft.freshness.willRead(filesBehind(repository))
    willReadIndex(at === TOP ? draft.indexFreshness : draft.freshness, repository)
    const index = yield* readIndex(repository)
    draft.addOwner(at, repository).index = index
    yield* onDisk(() => noteHidden(draft, at, index))
    return index
  })

const takeTracked = (draft: Draft, at: RelPath, repository: Repository, index: GitIndex): Selecting =>
  inSlices(async (slices) => {
    const bitOf = bitFrom(repository)
    let count = 0
    for (const [own, tracked] of index.entries) {
      const path = child(at, own)
      if (tracked.kind !== "submodule" && !(tracked.state === "skipped" && draft.hiddenFiles.has(path)))
        draft.take(path, bitOf(tracked))
      if (++count % 1024 === 0 && slices.isOver()) await slices.pause()
    }
  })

const takeUntracked = (draft: Draft, at: RelPath, index: GitIndex, listed: ReadonlyArray<string>): Selecting =>
  inSlices(async (slices) => {
    for (const name of listed) {
      const isFolder = name.endsWith("/")
      const own = (isFolder ? name.slice(0, -1) : name) as RelPath
      const path = child(at, own)
      if (touchesGit(path) || installAround({ path: own, isFolder }, (step) => index.tracks(step)) !== undefined)
        continue
      if (!isFolder) draft.take(path)
      else if (draft.enters(path)) {
        draft.nestedRepositories.add(path)
        draft.freshness.dependsOn(() => hasGitMarker(under(draft.folder, path)))
      }
      if (slices.isOver()) await slices.pause()
    }
  })

/** Tracked files, and untracked ones that git does not ignore. */
const pickByGit = (draft: Draft, at: RelPath, repository: Repository): Selecting<GitIndex> =>
  Effect.gen(function* () {
    const matters = (path: RelPath): boolean =>
      path.endsWith(".gitignore") ? matters(parentOf(path)) : draft.wants(child(at, path))
    const untracked = (within: Array<RelPath>, skipping?: string): Selecting<Array<string>> =>
      listUntracked(repository, { within, skipping, matters })
    const named = (yield* draft.inScope("folder")).filter((path) => isWithin(path, at))
    const folders = draft.covers(at) ? [TOP] : named.map((path) => relativeTo(at, path))
    const tracked = Effect.tap(loadIndex(draft, at, repository), (index) => takeTracked(draft, at, repository, index))
    const [index, quickly] = yield* Effect.all([tracked, untracked(folders, NODE_MODULES)], { concurrency: 2 })
    // Not looking into node_modules saves much time, but is wrong where git tracks one or the folder lies in one.
    const isQuickWrong = repository.prefix.includes(NODE_MODULES) || index.hasNodeModules
    yield* takeUntracked(draft, at, index, isQuickWrong ? yield* untracked(folders) : quickly)
    return index
  })

/** Everything that is on the disk, but for submodules. */
const pickByWalking = (draft: Draft, at: RelPath, repository: Repository): Selecting<GitIndex> =>
  Effect.tap(loadIndex(draft, at, repository), (index) => {
    const bitOf = bitFrom(repository)
    const tracked = (path: RelPath): IndexEntry | undefined => index.entries.get(relativeTo(at, path))
    return walk(draft, at, {
      skips: (path, isFolder) => isFolder && tracked(path)?.kind === "submodule",
      isExecutable: (path) => bitOf(tracked(path)),
    })
  })

const pickSubmodule = (draft: Draft, at: RelPath, parent: Repository): Selecting =>
  Effect.gen(function* () {
    const folder = under(draft.folder, at)
    const kind = yield* onDisk(() => draft.disk.kindOf(at))
    if (draft.disk.hasEntry(at)) return yield* onDisk(() => draft.take(at))
    const isWanted = kind === "folder" && (yield* onDisk(() => draft.enters(at)))
    const hadMarker = hasGitMarker(folder)
    draft.freshness.dependsOn(() => hasGitMarker(folder) === hadMarker)
    const submodule = isWanted ? yield* findSubmodule(parent.git, folder) : undefined
    if (submodule === undefined) {
      if (!draft.owners.has(at)) draft.closedSubmodules.add(at)
      if (isWanted && draft.covers(at)) draft.emptyFolders.add(at)
      return
    }
    if (draft.covers(at)) draft.closedSubmodules.delete(at)
    yield* pickWorktree(draft, at, submodule)
  })

/** Picks from the working tree of the repository or submodule at `at`. */
const pickWorktree = (draft: Draft, at: RelPath, repository: Repository): Selecting =>
  Effect.gen(function* () {
    const index = yield* (draft.includesIgnored ? pickByWalking : pickByGit)(draft, at, repository)
    const pickOne = (path: RelPath): Selecting =>
      isEntryPath(path) ? pickSubmodule(draft, child(at, path), repository) : checkNotInSubmodule(draft.folder, path)
    yield* Effect.forEach(index.submodules, pickOne, { concurrency: 4, discard: true })
  })

/** How many excluded files are checked for still being there. Past that, their count may lag in a warm process. */
const MOST_EXCLUDED_CHECKED = 500

const pickOutsideGit = (draft: Draft): Selecting =>
  Effect.gen(function* () {
    // `admits` would reject files in a named folder that is on the default list, so this selection is never reused.
    if ([...draft.scope].some((path) => path !== TOP)) draft.freshness.expire()
    if ((yield* draft.inScope("folder")).length === 0) return
    const skips = (path: RelPath, isFolder: boolean): boolean =>
      !draft.includesIgnored && isOnDefaultList(nameOf(path), isFolder) && !draft.named.has(path)
    yield* walk(draft, TOP, { skips })
  })

/** Expires the selection when a named path changes its kind, or an excluded one goes. A rescan would miss both. */
const requireSameDisk = (draft: Draft): void => {
  const { folder, named, disk, excluded, owners, freshness } = draft
  // A `.git` on the way to a named folder makes that part of a nested repository.
  const watched = [...named].flatMap((path) => [path, child(path, ".git")])
  const kinds = watched.map((path) => [path, disk.kindOf(path)] as const)
  freshness.dependsOn(() => {
    const now = new DiskView(folder)
    return kinds.every(([path, kind]) => now.kindOf(path) === kind)
  })
  const index = owners.get(TOP)?.index
  const untracked = ([...excluded] as Array<RelPath>).filter((path) => draft.covers(path) && !index?.entries.has(path))
  for (const path of untracked.slice(0, MOST_EXCLUDED_CHECKED))
    freshness.dependsOn(() => lstatIfPresent(under(folder, path)) !== undefined)
}

/** Picks what lies in scope from the disk. A file that is named outright goes even if it is ignored. */
export const pickFromDisk = (draft: Draft, repository: Repository | undefined): Selecting =>
  Effect.gen(function* () {
    if (draft.scope.size === 0) return
    yield* repository === undefined ? pickOutsideGit(draft) : pickWorktree(draft, TOP, repository)
    yield* onDisk(() => {
      for (const path of draft.scope) if (!draft.fromDisk.has(path) && draft.disk.hasEntry(path)) draft.take(path)
      requireSameDisk(draft)
    })
  })
