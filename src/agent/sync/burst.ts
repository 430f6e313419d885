import { accessSync, constants, lstatSync, lutimesSync, readdirSync, renameSync, rmdirSync, rmSync } from "node:fs"
import { dirname } from "node:path"
import { enclosing, foldersOf, parentOf, type RelPath, relativeTo, TOP, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { lstatIfPresent, removeAll } from "../../fs/disk.ts"
import { realFolders } from "../../fs/disk-view.ts"
import { type HashedFile, hashedFileOf, isRacyAt } from "../../fs/hash.ts"
import type { Deletion } from "../../wire/sync-messages.ts"
import { isGuest } from "./finish.ts"
import { keepOwner, rewrite } from "./landing.ts"
import { type Move, planMoves, prepareMoves } from "./moves.ts"
import type { SyncTask } from "./task.ts"

export interface DestChanges {
  readonly staged: ReadonlyArray<RelPath>
  /** The staged files, which all have the time at which the stage was begun. */
  readonly files: ReadonlyMap<RelPath, HashedFile>
  readonly deletions: ReadonlyMap<RelPath, Deletion>
  readonly misspelt: ReadonlyMap<RelPath, RelPath>
}

/** Fails, and removes no file, if one is still there. */
const removeEmptyFolders = (folder: string): void => {
  for (const dirent of readdirSync(folder, { withFileTypes: true }))
    if (dirent.isDirectory()) removeEmptyFolders(`${folder}/${dirent.name}`)
  rmdirSync(folder)
}

/**
 * The one time that all of a burst's files get, so that `make` sees no order among them. It is the next second if a
 * file would keep both its size and its second: caches that go by those, as Python's does, must see that it is another.
 */
const timeFor = (moves: ReadonlyArray<Move>, files: DestChanges["files"]): Date => {
  let time = Date.now()
  const second = Math.floor(time / 1000)
  for (const { path, to } of moves) {
    const old = lstatIfPresent(to)
    const oldSecond = Math.floor((old?.mtimeMs ?? 0) / 1000)
    // The old time may itself have been pushed ahead by quick edits.
    const isAlike = old?.size === files.get(path)?.size && oldSecond >= second && oldSecond < second + 60
    if (isAlike) time = Math.max(time, (oldSecond + 1) * 1000)
  }
  return new Date(time)
}

/** Gives the files as they then are. A new dest's keep the time that they were staged with, which spares a pass. */
const retime = async (
  { staging }: SyncTask,
  moves: ReadonlyArray<Move>,
  files: DestChanges["files"],
  time: Date,
  slices: Slices,
): Promise<DestChanges["files"]> => {
  if (moves[0]?.from === staging.stage) return files
  const sources = new Map(moves.map(({ path, from }) => [path, from]))
  const retimed = new Map<RelPath, HashedFile>()
  for (const [path, { hash, mode }] of files) {
    const moved = enclosing(path, sources) as RelPath
    const file = under(sources.get(moved) as string, relativeTo(moved, path))
    lutimesSync(file, time, time)
    retimed.set(path, { ...hashedFileOf(lstatSync(file), hash, false), mode })
    if (slices.isOver()) await slices.pause()
  }
  return retimed
}

const moveIn = async (task: SyncTask, { path, from, to }: Move, time: Date, slices: Slices): Promise<void> => {
  const next = lstatSync(from)
  const old = lstatIfPresent(to)
  if (old?.isDirectory()) removeEmptyFolders(to)
  else if (old !== undefined) {
    const isInPlace = task.request.inPlace === true && old.isFile() && next.isFile() && old.nlink === 1
    task.overwritten.keep(path, old, isInPlace)
    if (isInPlace && (await rewrite(from, to, time, slices))) return
    if (next.isDirectory()) rmSync(to, { force: true })
    else keepOwner(from, to, old)
  }
  renameSync(from, to)
}

const remove = ({ dest, overwritten }: SyncTask, [path]: [RelPath, Deletion]): void => {
  const file = under(dest.folder, path)
  const old = lstatIfPresent(file)
  if (old !== undefined) overwritten.keep(path, old, false)
  rmSync(file, { force: true })
}

/** The deletions that still apply, checked as far as that can be done without deleting. */
const prepareDeletions = async (
  { dest }: SyncTask,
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
const removeEmptied = ({ dest, wanted }: SyncTask, deleted: ReadonlyArray<RelPath>): void => {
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
  task: SyncTask,
  { staged, files, deletions, misspelt }: DestChanges,
  slices: Slices,
): Promise<number> => {
  const { agent, dest, lock, staging, overwritten } = task
  const standIns: Array<string> = []
  try {
    const due = await prepareDeletions(task, deletions, slices)
    const moves = planMoves(staging.stage, dest.folder, staged)
    await prepareMoves(staging.stage, moves, standIns, task.open.isPrivate === true, slices)
    const going = [...moves.map(({ path }) => path), ...due.map(([path]) => path)]
    await overwritten.prepare(going, task.request.force === true, slices)
    const time = timeFor(moves, files)
    const retimed = await retime(task, moves, files, time, slices)
    const stagedUntil = Date.now()
    lock.assertHeld()
    await agent.channel.send({ type: "bursting" })

    const blocking = due.filter(([path]) => foldersOf(path).some((folder) => task.wanted.has(folder)))
    const unblocked = new Set(blocking)
    const stale = due.filter((deletion) => !unblocked.has(deletion))
    const unstoppable = new Slices(undefined, () => {
      lock.assertHeld()
      lock.touch()
      agent.beat()
    })
    const steps: Array<() => void | Promise<void>> = [
      ...Array.from(
        misspelt,
        ([wrong, right]) =>
          () =>
            renameSync(under(dest.folder, wrong), under(dest.folder, right)),
      ),
      ...blocking.map((deletion) => () => remove(task, deletion)),
      ...moves.map((move) => () => moveIn(task, move, time, unstoppable)),
      ...stale.map((deletion) => () => remove(task, deletion)),
    ]
    for (const step of steps) {
      await step()
      if (unstoppable.isOver()) await unstoppable.pause()
    }
    // Nothing else writes in the stage. A file that was renamed by itself has a new ctime, and will be read again.
    for (const [path, known] of retimed)
      dest.cache.learn(path, isRacyAt(known.ctimeMs, stagedUntil) ? { ...known, isRacy: true } : known)
    if (task.open.isPartial && !isGuest(task)) dest.didAgreeOn(new Map(due.map(([path]) => [path, undefined])))
    removeEmptied(
      task,
      stale.map(([path]) => path),
    )
    // A journal that had no dest to watch has missed the burst.
    if (moves[0]?.path === TOP || task.request.sendsAll) task.scan.distrust()
    return due.filter(([, deletion]) => deletion !== "blocking").length
  } finally {
    for (const standIn of standIns) removeAll(standIn)
  }
}
