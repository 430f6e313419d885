import {
  accessSync,
  constants,
  lstatSync,
  lutimesSync,
  readdirSync,
  renameSync,
  rmdirSync,
  type Stats,
  unlinkSync,
} from "node:fs"
import { dirname } from "node:path"
import { foldersOf, parentOf, type RelPath, TOP, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { lstatIfPresent, removeAll } from "../../fs/disk.ts"
import { realFolders } from "../../fs/real-folders.ts"
import type { Deletion } from "../../wire/sync-messages.ts"
import type { Job } from "./job.ts"
import { type Move, planMoves, prepareMoves } from "./moves.ts"

export interface DestChanges {
  readonly staged: ReadonlyArray<RelPath>
  readonly deletions: ReadonlyMap<RelPath, Deletion>
  readonly misspelt: ReadonlyMap<RelPath, RelPath>
}

/** Fails, and removes no file, if one is still there. */
const removeEmptyFolders = (folder: string): void => {
  for (const dirent of readdirSync(folder, { withFileTypes: true }))
    if (dirent.isDirectory()) removeEmptyFolders(`${folder}/${dirent.name}`)
  rmdirSync(folder)
}

/** Caches that go by size and whole seconds, as Python's does, must see that the file is another. */
const timeFor = (next: Stats, old: Stats | undefined): Date => {
  const now = Date.now()
  const [second, oldSecond] = [Math.floor(now / 1000), Math.floor((old?.mtimeMs ?? 0) / 1000)]
  // The old time may itself have been pushed ahead by quick edits.
  const isAlike = old?.size === next.size && oldSecond >= second && oldSecond < second + 60
  return new Date(isAlike ? (oldSecond + 1) * 1000 : now)
}

const moveIn = ({ from, to }: Move): void => {
  const [next, old] = [lstatSync(from), lstatIfPresent(to)]
  if (old?.isDirectory()) removeEmptyFolders(to)
  else if (old !== undefined && next.isDirectory()) unlinkSync(to)
  const time = timeFor(next, old)
  lutimesSync(from, time, time)
  renameSync(from, to)
}

/** The deletions that still apply, checked as far as that can be done without deleting. */
const prepareDeletions = async (
  { dest }: Job,
  deletions: DestChanges["deletions"],
  slices: Slices,
): Promise<Array<[RelPath, Deletion]>> => {
  const isRealFolder = realFolders(dest.folder)
  const due: Array<[RelPath, Deletion]> = []
  for (const [path, deletion] of deletions) {
    const file = under(dest.folder, path)
    const stats = isRealFolder(parentOf(path)) ? lstatIfPresent(file) : undefined
    if (stats === undefined && path.includes("\uFFFD"))
      throw new Error(`The name of ${file} is not UTF-8. Delete it on the box, or exclude it.`)
    if (stats === undefined || stats.isDirectory() || (deletion === "ours" && !(await dest.isOurs(path, slices))))
      continue
    accessSync(dirname(file), constants.W_OK | constants.X_OK)
    due.push([path, deletion])
    if (slices.isOver()) await slices.pause()
  }
  return due
}

/** Removes the folders that these deletions emptied, innermost first. */
const removeEmptied = ({ dest, wanted }: Job, deleted: ReadonlyArray<RelPath>): void => {
  for (const folder of [...new Set(deleted.flatMap(foldersOf))].sort().reverse()) {
    try {
      if (!wanted.has(folder)) rmdirSync(under(dest.folder, folder))
    } catch {
      // It holds something else.
    }
  }
}

/**
 * Renames what is staged into dest, then deletes. Once begun it goes on even if the client leaves. Gives the number of
 * stale files that it deleted.
 *
 * A program on the box that swaps a folder for a link between the plan and the rename can still divert a write. Node
 * has no `renameat` with which to close that race.
 */
export const burst = async (
  job: Job,
  { staged, deletions, misspelt }: DestChanges,
  slices: Slices,
): Promise<number> => {
  const { agent, dest, lock, workspace } = job
  const standIns: Array<string> = []
  try {
    const due = await prepareDeletions(job, deletions, slices)
    const moves = planMoves(workspace.stage, dest.folder, staged)
    prepareMoves(workspace.stage, moves, standIns)
    lock.assertHeld()
    await agent.channel.send({ type: "bursting" })

    const blocking = due.filter(([path]) => foldersOf(path).some((folder) => job.wanted.has(folder)))
    const unblocked = new Set(blocking)
    const stale = due.filter((deletion) => !unblocked.has(deletion))
    const unlink =
      ([path]: [RelPath, Deletion]) =>
      () =>
        unlinkSync(under(dest.folder, path))
    const steps = [
      ...Array.from(
        misspelt,
        ([wrong, right]) =>
          () =>
            renameSync(under(dest.folder, wrong), under(dest.folder, right)),
      ),
      ...blocking.map(unlink),
      ...moves.map((move) => () => moveIn(move)),
      ...stale.map(unlink),
    ]
    const unstoppable = new Slices(undefined, () => {
      lock.assertHeld()
      lock.touch()
      agent.beat()
    })
    for (const step of steps) {
      step()
      if (unstoppable.isOver()) await unstoppable.pause()
    }
    removeEmptied(
      job,
      stale.map(([path]) => path),
    )
    // A journal that had no dest to watch has missed the burst.
    if (moves[0]?.path === TOP) job.scan.distrust()
    return due.filter(([, deletion]) => deletion !== "blocking").length
  } finally {
    for (const standIn of standIns) removeAll(standIn)
  }
}
