import { readFileSync, statSync } from "node:fs"
import * as Effect from "effect/Effect"
import { type Entry, fileMode, LINK } from "../../domain/entry.ts"
import { GitError } from "../../domain/errors.ts"
import { child, isEntryPath, type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { hashPath } from "../../fs/hash.ts"
import { inSlices } from "../../fs/service.ts"
import { openCheckout } from "../../git/checkout.ts"
import { isDownloaded, type LfsObject, lfsObjectOf, MOST_POINTER_BYTES } from "../../git/lfs.ts"
import type { Repository } from "../../git/repository.ts"
import { isSha1 } from "../../git/tracked.ts"
import { fetchMissing, listTree, readSizes, type TreeItem } from "../../git/tree.ts"
import type { Exclusion } from "./exclusion.ts"
import { checkName, type Picking } from "./picks.ts"
import { checkNotInSubmodule } from "./worktree.ts"

/** A commit of the repository or submodule that lies at `at`. */
export interface CommitAt {
  readonly repository: Repository
  readonly commit: string
  readonly at: RelPath
}

/** One repository's part of a selection, as plain data. Paths count from the selection's folder. */
export interface CommitFiles {
  readonly paths: Array<RelPath>
  /** By position in `paths`. */
  readonly entries: Array<Entry>
  /** The files whose hash is not the id of a blob, so that a checkout must write them. */
  readonly converted: Array<RelPath>
  readonly lfs: Array<{ readonly path: RelPath; readonly object: LfsObject; readonly isDownloaded: boolean }>
  readonly submodules: Array<{ readonly path: RelPath; readonly commit: string }>
  readonly excluded: Array<string>
  /** Whether a filter of the user's wrote some of it, which may write something else next time. */
  isFiltered: boolean
}

/** The modes that a checkout here would give. */
export const checkoutModes = ({ config, git }: Repository): Readonly<Record<TreeItem["kind"], number>> => {
  const file = fileMode(0o666 & ~git.caller.umask)
  const executable = fileMode(0o777 & ~git.caller.umask)
  return { file, executable, link: config.isOn("core.symlinks", true) ? LINK : file, submodule: 0 }
}

/** Notes submodules and what is excluded, and gives the files and links that go. */
const sortOut = (
  { repository, commit, at }: CommitAt,
  exclusion: Exclusion,
  files: CommitFiles,
): Picking<Array<TreeItem>> =>
  Effect.gen(function* () {
    const items = yield* listTree(repository, commit)
    if (items[0] !== undefined) yield* checkNotInSubmodule(repository.folder, items[0].path)
    return yield* inSlices(async (slices) => {
      const wanted: Array<TreeItem> = []
      for (const item of items) {
        const path = child(at, item.path)
        const isSubmodule = item.kind === "submodule"
        if (exclusion.ruleFor(path, isSubmodule) !== undefined) {
          files.excluded.push(isSubmodule ? `${path}/` : path)
          continue
        }
        checkName(path)
        if (!isEntryPath(item.path))
          throw new GitError({ message: `Commit ${commit} holds ${path}, which no checkout may write.` })
        if (isSubmodule) files.submodules.push({ path, commit: item.id })
        else wanted.push(item)
        if (slices.isOver()) await slices.pause()
      }
      return wanted
    })
  })

/** Works out what a checkout of the commit would write. Only files that it might convert are read. */
export const readCommitFiles = (source: CommitAt, exclusion: Exclusion): Picking<CommitFiles> =>
  Effect.gen(function* () {
    const { repository, commit, at } = source
    const files: CommitFiles = {
      paths: [],
      entries: [],
      converted: [],
      lfs: [],
      submodules: [],
      excluded: [],
      isFiltered: false,
    }
    const items = yield* sortOut(source, exclusion, files)
    yield* fetchMissing(repository, commit)
    const checkout = yield* openCheckout(repository, commit)
    const notLinks = items.flatMap(({ kind, path }) => (kind === "link" ? [] : path))
    const [sizes, conversions] = yield* Effect.all([readSizes(repository, items), checkout.conversions(notLinks)], {
      concurrency: 2,
    })
    const mustWrite = ({ path, id }: TreeItem): boolean => conversions.has(path) || !isSha1(id)
    const folder = yield* checkout.write(items.filter(mustWrite).map(({ path }) => path))
    const modes = checkoutModes(repository)

    const written = async (item: TreeItem, path: RelPath, slices: Slices): Promise<Entry> => {
      const file = under(folder, item.path)
      const conversion = conversions.get(item.path)
      files.isFiltered ||= conversion === "filter"
      const mayPoint = conversion === "lfs" && statSync(file).size <= MOST_POINTER_BYTES
      const object = mayPoint ? lfsObjectOf(repository, readFileSync(file, "utf8")) : undefined
      const hasContent = object !== undefined && isDownloaded(object)
      if (object !== undefined) files.lfs.push({ path, object, isDownloaded: hasContent })
      const content = await hashPath(hasContent ? object.file : file, slices)
      if (content === undefined) throw new GitError({ message: `git did not write ${path} of commit ${commit}.` })
      if (!hasContent && content.hash !== item.id) files.converted.push(path)
      return content
    }

    yield* inSlices(async (slices) => {
      for (const [position, item] of items.entries()) {
        const path = child(at, item.path)
        const asStored = { hash: item.id, size: sizes[position] as number }
        const { hash, size } = mustWrite(item) ? await written(item, path, slices) : asStored
        files.paths.push(path)
        files.entries.push({ mode: modes[item.kind], hash, size })
        if (slices.isOver()) await slices.pause()
      }
    })
    return files
  }).pipe(Effect.scoped)
