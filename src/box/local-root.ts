// Where the box `local` lies. Web servers, globs and watchers skip all that has a dot-folder in its path, so it cannot
// stay in `~/.local/share`, where it used to be. A link is left there, for running jobs and for installs that name it.
import { execFileSync } from "node:child_process"
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  renameSync,
  rmSync,
  symlinkSync,
} from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { STATE_FOLDER } from "../domain/path.ts"
import { codeOf, messageOf } from "../domain/text.ts"
import { closeToOthers, ifPresent, keyOf, lstatIfPresent, quietly, randomId, removeAll } from "../fs/disk.ts"
import type { Home } from "../fs/home.ts"
import { isAlive, signal } from "../fs/processes.ts"

const MOST_TRIES = 3

const isThere = (path: string): boolean => lstatIfPresent(path) !== undefined

const setAside = (old: string): string => `${old}.before-move`

const hasDotFolder = (path: string): boolean => (ifPresent(() => realpathSync.native(path)) ?? path).includes("/.")

/** The box is known by this place wherever it lies, so that what this machine remembers of it still counts. */
export const firstLocalRoot = (home: Home): string => join(home.data, "local")

/** Anybody may write in `/var/tmp`, so a folder that is already there must be the user's own. */
const sharedPlace = (old: string): string => {
  const folder = `/var/tmp/boxsync-${process.getuid?.()}`
  quietly(() => mkdirSync(folder, 0o700))
  const stats = lstatIfPresent(folder)
  if (!stats?.isDirectory() || stats.uid !== process.getuid?.() || stats.mode & 0o077)
    throw new Error(`${folder} is not private to you. Remove it, or pass another box.`)
  return `${folder}/${basename(old)}-${keyOf(old).slice(0, 6)}`
}

const usualPlace = (old: string, userHome: string): string =>
  hasDotFolder(userHome) ? sharedPlace(old) : join(userHome, `boxsync-${basename(old)}`)

/** The root of `sandbox`, by the same rule. */
export const sandboxRoot = ({ data, user }: Home): string => {
  const inData = join(data, "sandbox")
  return user === undefined || !hasDotFolder(inData) ? inData : usualPlace(inData, user)
}

/** The processes that watch the jobs which have not ended. */
const jobWatchers = (root: string): Array<{ readonly pid: number; readonly isBackground: boolean }> => {
  const folder = `${root}/${STATE_FOLDER}/jobs`
  return (ifPresent(() => readdirSync(folder)) ?? []).flatMap(
    (jobId) =>
      quietly(() => {
        const lines = readFileSync(`${folder}/${jobId}/record`, "utf8").trimEnd().split("\n")
        const { owner, exit, isBackground = false } = Object.assign({}, ...lines.map((line) => JSON.parse(line)))
        const isWatching = (isBackground || exit === undefined) && isAlive(owner)
        return isWatching ? { pid: Number(owner.split("-")[1]), isBackground } : []
      }) ?? [],
  )
}

/** A background job stops when its folder is gone, so its watcher must not look between the move and the link. */
const tellWatchers = (root: string, name: "SIGSTOP" | "SIGCONT"): void => {
  for (const { pid, isBackground } of jobWatchers(root)) if (isBackground) signal(pid, name)
}

/** The copy appears whole, and only then does the original go. */
const moveToOtherDisk = (old: string, root: string): void => {
  const draft = `${root}.${randomId()}.tmp`
  try {
    execFileSync("cp", ["-a", old, draft], { stdio: "pipe" })
    renameSync(draft, root)
    renameSync(old, setAside(old))
    removeAll(setAside(old))
  } finally {
    removeAll(draft)
  }
}

/** Says whether the files are at `root` now. A process cannot follow its files to another disk, so that waits for idleness. */
const moveFiles = (old: string, root: string): boolean => {
  tellWatchers(old, "SIGSTOP")
  try {
    renameSync(old, root)
  } catch (cause) {
    tellWatchers(old, "SIGCONT")
    if (codeOf(cause) !== "EXDEV") throw cause
    if (jobWatchers(old).length > 0) return false
    moveToOtherDisk(old, root)
  }
  return true
}

/** `plan` is a link to the new place. It comes first and goes last, so that a move which was cut short is finished. */
const move = (old: string, plan: string, usual: string): void => {
  if (!isThere(plan)) symlinkSync(isThere(usual) ? `${usual}-${keyOf(old).slice(0, 6)}` : usual, plan)
  const root = readlinkSync(plan)
  // A copy to another disk has landed, and the original may have been used since.
  if (isThere(root) && lstatIfPresent(old)?.isDirectory()) renameSync(old, setAside(old))
  const hasMoved = !lstatIfPresent(old)?.isDirectory() || moveFiles(old, root)
  if (hasMoved && !isThere(old)) {
    closeToOthers(root)
    symlinkSync(root, old)
  }
  tellWatchers(old, "SIGCONT")
  rmSync(plan, { force: true })
}

/** The root of `local`. A box that is still at the old place is moved first. */
export const localRoot = (home: Home): string => {
  const old = firstLocalRoot(home)
  const plan = `${old}.moving`
  const isLink = (): boolean => lstatIfPresent(old)?.isSymbolicLink() === true
  if (home.user === undefined) return old
  // Another process may be making the same move, and then a further try finds its work.
  for (let tries = 1; isThere(plan) || (isThere(old) && !isLink() && hasDotFolder(old)); tries++) {
    try {
      move(old, plan, usualPlace(old, home.user))
      break
    } catch (cause) {
      if (tries < MOST_TRIES) continue
      throw new Error(
        `The box local could not be moved out of ${old} (${messageOf(cause)}). Until that is mended, pass dir:${old} as the box.`,
      )
    }
  }
  if (isLink()) return resolve(dirname(old), readlinkSync(old))
  return isThere(old) || !hasDotFolder(old) ? old : usualPlace(old, home.user)
}
