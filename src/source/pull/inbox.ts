import * as fs from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import { type Entry, isExecutable, isFile, sameContent, sameEntry } from "../../domain/entry.ts"
import { PullError } from "../../domain/errors.ts"
import { SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import { foldersOf, type RelPath, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { codeOf, plural } from "../../domain/text.ts"
import { malformed } from "../../domain/wire-error.ts"
import { ifPresent, lstatIfPresent, makeFolders, randomId, removeAll } from "../../fs/disk.ts"
import { DiskView } from "../../fs/disk-view.ts"
import { hashPath, hasStats } from "../../fs/hash.ts"
import { type FsService, type Inbox, inSlices, onDisk, type Replacement } from "../../fs/service.ts"
import { Stage } from "../../fs/stage.ts"
import { callerHome } from "./records.ts"

const WEEK_MS = 7 * 24 * 60 * 60 * 1000

const obstacleTo = (disk: DiskView, path: RelPath): RelPath | undefined =>
  foldersOf(path).find((folder) => !["folder", "absent"].includes(disk.kindOf(folder))) ??
  (["folder", "special"].includes(disk.kindOf(path)) ? path : undefined)

export const compareLocal: FsService["compare"] = (folder, files) =>
  inSlices(async (slices) => {
    const disk = new DiskView(folder)
    const replacements: Array<Replacement> = []
    const obstacles = new Set<RelPath>()
    for (const path of [...files.keys()].sort()) {
      const entry = files.get(path) as Entry
      const obstacle = obstacleTo(disk, path)
      if (obstacle !== undefined) obstacles.add(obstacle)
      const isThere = obstacle === undefined && disk.kindOf(path) !== "absent"
      const local = isThere ? await hashPath(under(folder, path), slices) : undefined
      if (local === undefined || !sameContent(local, entry) || isExecutable(local) !== isExecutable(entry))
        replacements.push({ path, entry, local })
      if (slices.isOver()) await slices.pause()
    }
    return { replacements, obstacles: [...obstacles] }
  })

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

const renameOver = (from: string, file: string, { entry, local }: Replacement): void => {
  const stats = lstatIfPresent(file)
  if (local && stats ? !hasStats(local, stats) : local || stats) throw changed(file)
  if (stats?.isFile() && isFile(entry)) fs.chmodSync(from, permissionsFor(stats, isExecutable(entry)))
  // A write between that look and this rename is lost. No portable call renames on a condition.
  fs.renameSync(from, file)
}

/** The stage may be on another filesystem. Then the file goes by way of a copy beside its place. */
const moveOver = (staged: string, file: string, replacement: Replacement): void => {
  try {
    renameOver(staged, file, replacement)
  } catch (cause) {
    if (codeOf(cause) !== "EXDEV") throw cause
    const draft = `${dirname(file)}/.boxsync-${randomId()}`
    try {
      copy(staged, draft)
      renameOver(draft, file, replacement)
    } finally {
      fs.rmSync(draft, { force: true })
    }
  }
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
  if (arrived?.mode !== entry.mode) throw malformed(`an answer without ${path}`)
  // Nobody has asked what would be lost with a file that was only to change its mode.
  const isOnlyMode = planned !== undefined && sameContent(planned, entry)
  if (isOnlyMode && arrived.hash !== entry.hash)
    throw new Error(`${path} changed on the box during the pull. Pull again.`)
  // Also what git calls unchanged: a clean filter such as nbstripout hides content that no commit has.
  if (planned !== undefined && !isOnlyMode) copy(file, under(keptIn, path))
  const local = await hashPath(file, slices)
  if (!sameEntry(local, planned)) throw changed(file)
  return { path, entry, local }
}

const deliver = (target: string, planned: ReadonlyArray<Replacement>, stage: Stage, keptIn: string): Inbox["deliver"] =>
  Effect.gen(function* () {
    const checked: Array<Replacement> = []
    yield* inSlices(async (slices) => {
      for (const replacement of planned) {
        checked.push(await keepReplaced(target, replacement, stage.files.get(replacement.path), keptIn, slices))
        if (slices.isOver()) await slices.pause()
      }
    })
    const made = new Set<RelPath>()
    let placed = 0
    const burst = onDisk(() => {
      makeFolders(target)
      for (const replacement of checked) {
        for (const folder of foldersOf(replacement.path).filter((folder) => !made.has(folder))) {
          // On a link that has appeared here, mkdir fails.
          if (!lstatIfPresent(under(target, folder))?.isDirectory()) fs.mkdirSync(under(target, folder))
          made.add(folder)
        }
        moveOver(under(stage.folder, replacement.path), under(target, replacement.path), replacement)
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

/** A private folder for one pull. It also clears away those that are over a week old. */
const newPullFolder = (all: string): string => {
  for (const name of ifPresent(() => fs.readdirSync(all)) ?? [])
    if (Date.now() - (lstatIfPresent(`${all}/${name}`)?.mtimeMs ?? 0) > WEEK_MS) removeAll(`${all}/${name}`)
  const folder = `${all}/${new Date().toISOString().slice(0, 10)}-${randomId()}`
  fs.mkdirSync(folder, { recursive: true, mode: 0o700 })
  return folder
}

export const openInbox: FsService["inbox"] = (target, replacements) =>
  Effect.gen(function* () {
    const { data } = yield* callerHome
    const own = yield* Effect.acquireRelease(
      onDisk(() => newPullFolder(`${data}/pulls`)),
      (own) => Effect.ignore(onDisk(() => removeAll(fs.existsSync(`${own}/replaced`) ? `${own}/incoming` : own))),
    )
    const [wanted, keptIn] = [new Set(replacements.map(({ path }) => path)), `${own}/replaced`]
    const stage = new Stage(`${own}/incoming`, { accepts: (path) => wanted.has(path), target }, new Slices())
    yield* Effect.addFinalizer(() => Effect.sync(() => stage.close()))
    return { inlet: stage.receive, keptIn, deliver: deliver(target, replacements, stage, keptIn) }
  })
