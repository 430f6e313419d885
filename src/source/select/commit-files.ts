import { createHash } from "node:crypto"
import { readdirSync, readFileSync, rmSync, statSync, utimesSync } from "node:fs"
import { dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import { type Entry, fileMode, LINK } from "../../domain/entry.ts"
import { GitError } from "../../domain/errors.ts"
import { MB } from "../../domain/limits.ts"
import { child, isEntryPath, type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { keyOf, writeWhole } from "../../fs/disk.ts"
import { hashPath } from "../../fs/hash.ts"
import { findHome } from "../../fs/home.ts"
import { inSlices, onDisk } from "../../fs/service.ts"
import { outerAttributes } from "../../git/attributes.ts"
import { isDownloaded, type LfsObject, lfsObjectOf, MOST_POINTER_BYTES, openCheckout } from "../../git/checkout.ts"
import { fetchMissing, listTree, readReplacements, readSizes, type TreeItem } from "../../git/commits.ts"
import { isSha1 } from "../../git/records.ts"
import type { Repository } from "../../git/repository.ts"
import { checkName, type Selecting } from "./draft.ts"
import type { Exclusion } from "./exclusion.ts"
import { checkNotInSubmodule } from "./refusals.ts"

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
const checkoutModes = ({ config, git }: Repository): Readonly<Record<TreeItem["kind"], number>> => {
  const file = fileMode(0o666 & ~git.caller.umask)
  const executable = fileMode(0o777 & ~git.caller.umask)
  return { file, executable, link: config.isOn("core.symlinks", true) ? LINK : file, submodule: 0 }
}

/** Notes submodules and what is excluded, and gives the files and links that go. */
const listWanted = (
  { repository, commit, at }: CommitAt,
  exclusion: Exclusion,
  files: CommitFiles,
): Selecting<Array<TreeItem>> =>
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
const readCommitFiles = (
  source: CommitAt,
  exclusion: Exclusion,
  replaced: ReadonlyMap<string, string>,
): Selecting<CommitFiles> =>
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
    const items = yield* listWanted(source, exclusion, files)
    yield* fetchMissing(repository, commit)
    const checkout = yield* openCheckout(repository, commit)
    const notLinks = items.flatMap(({ kind, path }) => (kind === "link" ? [] : path))
    const [sizes, conversions] = yield* Effect.all([readSizes(repository, items), checkout.conversions(notLinks)], {
      concurrency: 2,
    })
    const mustWrite = ({ path, id }: TreeItem): boolean => conversions.has(path) || !isSha1(id) || replaced.has(id)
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

const FORMAT = "boxsync commit 1"
const MOST_BYTES = 128 * MB
const MOST_KEPT = 512

/** The settings that change what a checkout writes. */
const SETTINGS = /^(core\.(autocrlf|eol|ignorecase|attributesfile|usereplacerefs)|lfs\.storage|filter\..*)$/

const headerOf = (body: Buffer): string => `${FORMAT} ${createHash("sha1").update(body).digest("hex")}\n`

const load = (file: string): CommitFiles | undefined => {
  const stored = readFileSync(file)
  const body = stored.subarray(stored.indexOf("\n") + 1)
  if (stored.toString("latin1", 0, stored.length - body.length) !== headerOf(body)) return undefined
  const files: CommitFiles = JSON.parse(body.toString())
  if (files.lfs.some((lfs) => lfs.isDownloaded !== isDownloaded(lfs.object))) return undefined
  utimesSync(file, new Date(), new Date())
  return files
}

const dropOldest = (folder: string): void => {
  const newestFirst = readdirSync(folder)
    .map((name) => ({ file: join(folder, name), stats: statSync(join(folder, name)) }))
    .sort((a, b) => b.stats.mtimeMs - a.stats.mtimeMs)
  let bytes = 0
  for (const [position, { file, stats }] of newestFirst.entries()) {
    bytes += stats.size
    if (position >= MOST_KEPT || (position > 0 && bytes > MOST_BYTES)) rmSync(file, { force: true })
  }
}

const store = (file: string, files: CommitFiles): void => {
  const body = Buffer.from(JSON.stringify(files))
  writeWhole(file, Buffer.concat([Buffer.from(headerOf(body)), body]))
  dropOldest(dirname(file))
}

/** As `readCommitFiles`, but remembered on disk. A cache that is damaged or cannot be written only costs time. */
export const cachedCommitFiles = (source: CommitAt, exclusion: Exclusion): Selecting<CommitFiles> =>
  Effect.gen(function* () {
    const { repository, commit, at } = source
    const { folder, top, config } = repository
    const replaced = yield* readReplacements(repository)
    const settings = [config.matching(SETTINGS), [...replaced], outerAttributes(repository), checkoutModes(repository)]
    const file = join(
      findHome(repository.git.caller.env).cache,
      "commits",
      keyOf(folder, top, commit, at, settings, exclusion.key),
    )
    const cached = Option.getOrUndefined(yield* Effect.option(onDisk(() => load(file))))
    if (cached !== undefined) return cached
    const files = yield* readCommitFiles(source, exclusion, replaced)
    if (!files.isFiltered) yield* Effect.ignore(onDisk(() => store(file, files)))
    return files
  })
