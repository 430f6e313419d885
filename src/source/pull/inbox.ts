import * as fs from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import { type Entry, isExecutable, isFile, sameContent, sameEntry } from "../../domain/entry.ts"
import { PullError } from "../../domain/errors.ts"
import { SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import { foldersOf, type RelPath, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { folded } from "../../domain/spelling.ts"
import { codeOf, plural } from "../../domain/text.ts"
import { malformed } from "../../domain/wire-error.ts"
import { lstatIfPresent, makeFolders, quietly } from "../../fs/disk.ts"
import { hashPath, hasStats } from "../../fs/hash.ts"
import { type Inbox, inSlices, type LocalPulls, onDisk, type Replacement } from "../../fs/service.ts"
import { Stage } from "../../fs/stage.ts"
import { openPullFolder, type PullFolder } from "./folders.ts"

type Checked = Replacement & { readonly hasLostLink: boolean }

const changed = (file: string): Error =>
  new Error(`${file} changed during the pull, and was left as it is. Pull again.`)

const copy = (from: string, to: string): void => {
  fs.mkdirSync(dirname(to), { recursive: true })
  if (fs.lstatSync(from).isSymbolicLink()) fs.symlinkSync(fs.readlinkSync(from, "buffer"), to)
  else fs.copyFileSync(from, to, fs.constants.COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE)
}

/** A replaced file keeps who may read and write it. Only whether it is executable comes from the box. */
const permissionsFor = ({ mode }: fs.Stats, executable: boolean): number =>
  (mode & 0o666) | (executable ? 0o100 | ((mode & 0o044) >> 2) : 0)

/** Taking away one name of a file moves the ctime of its other hard links, so there only the other stats can tell. */
const withLinksAllowedFor = (checked: ReadonlyArray<Replacement>): Array<Checked> => {
  const inodes = new Set<number>()
  return checked.map((replacement) => {
    const ino = replacement.local?.ino
    const hasLostLink = ino !== undefined && inodes.has(ino)
    if (ino !== undefined) inodes.add(ino)
    return { ...replacement, hasLostLink }
  })
}

/** Gives the stats of the file that is about to go. A write after this look is lost: no portable call renames on a condition. */
const checkUnchanged = (file: string, { local, hasLostLink }: Checked): fs.Stats | undefined => {
  const stats = lstatIfPresent(file)
  const expected = local && stats && hasLostLink ? { ...local, ctimeMs: stats.ctimeMs } : local
  if (expected && stats ? !hasStats(expected, stats) : local || stats) throw changed(file)
  return stats
}

const renameOver = (from: string, file: string, replacement: Checked): void => {
  const stats = checkUnchanged(file, replacement)
  const { entry } = replacement
  if (stats?.isFile() && entry && isFile(entry)) fs.chmodSync(from, permissionsFor(stats, isExecutable(entry)))
  fs.renameSync(from, file)
}

/** The stage may be on another filesystem. Then the file goes by way of a copy beside its place. */
const moveOver = (staged: string, file: string, replacement: Checked, own: PullFolder): void => {
  try {
    renameOver(staged, file, replacement)
  } catch (cause) {
    if (codeOf(cause) !== "EXDEV") throw cause
    const draft = own.draftIn(dirname(file))
    try {
      copy(staged, draft)
      renameOver(draft, file, replacement)
    } finally {
      fs.rmSync(draft, { force: true })
    }
  }
}

/** As git does, it takes along the folders that this leaves empty. */
const remove = (target: string, replacement: Checked): void => {
  const file = under(target, replacement.path)
  checkUnchanged(file, replacement)
  fs.unlinkSync(file)
  for (const folder of foldersOf(replacement.path).reverse()) quietly(() => fs.rmdirSync(under(target, folder)))
}

/** Keeps what must not be lost, and makes sure that nothing has changed since the plan. It leaves the target alone. */
const keepReplaced = async (
  target: string,
  replacement: Replacement,
  arrived: Entry | undefined,
  keptIn: string,
  slices: Slices,
): Promise<Replacement> => {
  const { path, entry, local: planned } = replacement
  const file = under(target, path)
  if (arrived?.mode !== entry?.mode) throw malformed(`an answer without ${path}`)
  // Nobody has asked what would be lost with a file that was only to change its mode.
  const isOnlyMode = planned !== undefined && entry !== undefined && sameContent(planned, entry)
  if (isOnlyMode && arrived?.hash !== entry.hash)
    throw new Error(`${path} changed on the box during the pull. Pull again.`)
  if (planned === undefined) return replacement
  // Also what git calls unchanged: a clean filter such as nbstripout hides content that no commit has.
  if (!isOnlyMode) copy(file, under(keptIn, path))
  const local = await hashPath(file, slices)
  if (!sameEntry(local, planned)) throw changed(file)
  return { path, entry, local }
}

const deliver = (
  target: string,
  planned: ReadonlyArray<Replacement>,
  stage: Stage,
  own: PullFolder,
): Inbox["deliver"] =>
  Effect.gen(function* () {
    const { keptIn } = own
    const checked: Array<Replacement> = []
    yield* inSlices(async (slices) => {
      // Deletions come first, since they may make way. Until then a disk that is blind to letter case shows them under both names.
      const deletions = planned.filter(({ entry }) => entry === undefined)
      const vacated = new Set(deletions.map(({ path }) => folded(path)))
      for (const replacement of [...deletions, ...planned.filter(({ entry }) => entry !== undefined)]) {
        const { path, local } = replacement
        if (local === undefined && !vacated.has(folded(path)) && (await hashPath(under(target, path), slices)))
          throw changed(under(target, path))
        checked.push(await keepReplaced(target, replacement, stage.files.get(replacement.path), keptIn, slices))
        if (slices.isOver()) await slices.pause()
      }
    })
    const inOrder = withLinksAllowedFor(checked)
    const made = new Set<RelPath>()
    let placed = 0
    const burst = onDisk(() => {
      makeFolders(target, 0o777)
      for (const replacement of inOrder.filter(({ entry }) => entry === undefined)) {
        remove(target, replacement)
        placed++
      }
      for (const replacement of inOrder.slice(placed)) {
        for (const folder of foldersOf(replacement.path).filter((folder) => !made.has(folder))) {
          // On a link that has appeared here, mkdir fails.
          if (!lstatIfPresent(under(target, folder))?.isDirectory()) fs.mkdirSync(under(target, folder))
          made.add(folder)
        }
        moveOver(under(stage.folder, replacement.path), under(target, replacement.path), replacement, own)
        placed++
      }
      return stage.files
    })
    return yield* Effect.mapError(burst, (cause) => {
      if (placed === 0) return cause
      const kept = fs.existsSync(keptIn) ? ` What was replaced is kept for a week in ${keptIn}.` : ""
      return new PullError({
        message: `PULLED IN PART: ${placed} of ${plural(checked.length, "file")} arrived. ${cause.message}${kept}`,
        paths: checked.slice(placed, placed + SENT_PATHS_SHOWN).map(({ path }) => path),
        cause,
      })
    })
  })

export const openInbox: LocalPulls["inbox"] = (target, replacements) =>
  Effect.gen(function* () {
    const own = yield* openPullFolder
    const wanted = new Set(replacements.flatMap(({ path, entry }) => (entry === undefined ? [] : path)))
    const stage = new Stage(own.incoming, { accepts: (path) => wanted.has(path), target }, new Slices())
    yield* Effect.addFinalizer(() => Effect.sync(() => stage.close()))
    return { inlet: stage.receive, keptIn: own.keptIn, deliver: deliver(target, replacements, stage, own) }
  })
