import * as fs from "node:fs"
import { dirname } from "node:path"
import { isExecutable, isFile, sameContent, sameEntry } from "../../domain/entry.ts"
import { foldersOf, type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { codeOf } from "../../domain/text.ts"
import { lstatIfPresent, makeFolders, randomId } from "../../fs/disk.ts"
import { hashPath, hasStats } from "../../fs/hash.ts"
import type { Plan, Step } from "./plan.ts"
import type { Files } from "./remote.ts"

export interface Folders {
  readonly target: string
  /** Holds the verified files. */
  readonly stage: string
  /** Gets the content that is replaced. */
  readonly kept: string
}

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

const renameOver = (from: string, file: string, { entry, local }: Step): void => {
  const stats = lstatIfPresent(file)
  if (local && stats ? !hasStats(local, stats) : local || stats) throw changed(file)
  if (stats?.isFile() && isFile(entry)) fs.chmodSync(from, permissionsFor(stats, isExecutable(entry)))
  // A write between that look and this rename is lost. No portable call renames on a condition.
  fs.renameSync(from, file)
}

/** The stage may be on another filesystem. Then the file goes by way of a copy beside its place. */
const moveOver = (staged: string, file: string, step: Step): void => {
  try {
    renameOver(staged, file, step)
  } catch (cause) {
    if (codeOf(cause) !== "EXDEV") throw cause
    const draft = `${dirname(file)}/.boxsync-${randomId()}`
    try {
      copy(staged, draft)
      renameOver(draft, file, step)
    } finally {
      fs.rmSync(draft, { force: true })
    }
  }
}

/** Keeps what must not be lost, and makes sure that nothing has changed since the plan. It leaves the target alone. */
export const prepare = async (
  plan: Plan,
  received: Files,
  { target, kept }: Folders,
  slices: Slices,
): Promise<Array<Step>> => {
  const steps: Array<Step> = []
  for (const step of plan.steps) {
    const file = under(target, step.path)
    // Nobody has asked what would be lost with a file that was only to change its mode.
    const isOnlyMode = step.local !== undefined && sameContent(step.local, step.entry)
    if (isOnlyMode && received.get(step.path)?.hash !== step.entry.hash)
      throw new Error(`${step.path} changed on the box during the pull. Pull again.`)
    // Also what git calls unchanged: a clean filter such as nbstripout hides content that no commit has.
    if (step.local !== undefined && !isOnlyMode) copy(file, under(kept, step.path))
    const local = await hashPath(file, slices)
    if (!sameEntry(local, step.local)) throw changed(file)
    steps.push({ ...step, local })
    if (slices.isOver()) await slices.pause()
  }
  return steps
}

/** Renames the files in, in one burst, and calls `onPlaced` for each. */
export const place = (
  steps: ReadonlyArray<Step>,
  { target, stage }: Folders,
  onPlaced: (path: RelPath) => void,
): void => {
  const made = new Set<RelPath>()
  makeFolders(target)
  for (const step of steps) {
    const { path } = step
    for (const folder of foldersOf(path).filter((folder) => !made.has(folder))) {
      // On a link that has appeared here, mkdir fails.
      if (!lstatIfPresent(under(target, folder))?.isDirectory()) fs.mkdirSync(under(target, folder))
      made.add(folder)
    }
    moveOver(under(stage, path), under(target, path), step)
    onPlaced(path)
  }
}
