// Clones paths from one tree into another, by reflink or else by copy. Never by hard link: a write to one of those
// would reach every tree that shares it, also while a command runs there.
import { execFile } from "node:child_process"
import * as fs from "node:fs"
import { pipeline } from "node:stream/promises"
import { promisify } from "node:util"
import { MB } from "../../domain/limits.ts"
import { child, foldersOf, type RelPath, under } from "../../domain/path.ts"
import { Slices } from "../../domain/slices.ts"
import { codeOf } from "../../domain/text.ts"
import { lstatIfPresent, quietly, randomId, removeAll } from "../../fs/disk.ts"
import type { CloneMethod } from "../../wire/clone-messages.ts"
import { repointedFile, repointedLink, type TreePair } from "./repoint.ts"

export interface Cloning extends TreePair {
  /** Where the clones are put, if they are to be moved to `to` later. */
  readonly into?: string
  /** A folder for drafts, outside both trees. */
  readonly scratch: string
  readonly skips?: (path: RelPath) => boolean
  readonly signal: AbortSignal
  readonly beat: () => void
}

/** Makes the new file `to`. */
type CloneFile = (from: string, to: string, signal: AbortSignal) => void | Promise<void>

/** One call cannot be stopped, so a larger file is streamed. */
const MOST_COPIED_AT_ONCE = 16 * MB

/** Without it Node truncates the new file first, upon which ext4 flushes it: a copy then takes three times as long. */
const { COPYFILE_EXCL, COPYFILE_FICLONE_FORCE } = fs.constants

/** Build tools decide by time what is out of date, in the clone as in the original. */
const keepTimes = (to: string, stats: fs.Stats): void => fs.utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000)

const copyFile: CloneFile = async (from, to, signal) => {
  const stats = fs.lstatSync(from)
  if (stats.size <= MOST_COPIED_AT_ONCE) fs.copyFileSync(from, to, COPYFILE_EXCL)
  else {
    const reading = fs.createReadStream(from, { highWaterMark: MB })
    await pipeline(reading, fs.createWriteStream(to, { mode: 0o600 }), { signal })
    fs.chmodSync(to, stats.mode & 0o777)
  }
  keepTimes(to, stats)
}

const reflinkFile: CloneFile = (from, to) => {
  fs.copyFileSync(from, to, COPYFILE_EXCL | COPYFILE_FICLONE_FORCE)
  keepTimes(to, fs.lstatSync(from))
}

/** Node cannot call macOS's clonefile, so there `cp` clones all of `source` to `spare`, and each file is moved out of that. */
const reflinksOf = async (source: string, spare: string, signal: AbortSignal): Promise<CloneFile> => {
  if (process.platform !== "darwin") return reflinkFile
  await promisify(execFile)("cp", ["-c", "-R", "-P", "-p", source, spare], { signal })
  return (from, to) => fs.renameSync(spare + from.slice(source.length), to)
}

/** Clones `top` to the free path `draft`, without sockets, FIFOs and devices. Tells whether it held a file. */
const makeDraft = async (cloning: Cloning, top: RelPath, draft: string, cloneFile: CloneFile): Promise<boolean> => {
  const { signal, beat, skips } = cloning
  const slices = new Slices(signal, beat)
  const waiting: Array<[RelPath, fs.Dirent | fs.Stats]> = [[top, fs.lstatSync(under(cloning.from, top))]]
  for (const [path, kind] of waiting) {
    const from = under(cloning.from, path)
    const to = draft + path.slice(top.length)
    if (kind.isFile()) {
      const content = repointedFile(cloning, path)
      if (content === undefined) await cloneFile(from, to, signal)
      else fs.writeFileSync(to, content, { mode: fs.lstatSync(from).mode & 0o777 })
    } else if (kind.isDirectory()) {
      fs.mkdirSync(to, fs.lstatSync(from).mode | 0o700)
      for (const entry of fs.readdirSync(from, { withFileTypes: true }))
        if (!skips?.(child(path, entry.name))) waiting.push([child(path, entry.name), entry])
    } else if (kind.isSymbolicLink()) fs.symlinkSync(repointedLink(cloning, path), to)
    if (slices.isOver()) await slices.pause()
  }
  // A timeout that fell due in the last slice must still keep this draft from landing.
  await slices.pause()
  return waiting.some(([, kind]) => kind.isFile())
}

/** Linux refuses a rename across mounts before it looks for the file, so nothing has to be made to find out. */
const crossesMounts = (from: string, to: string): boolean => {
  try {
    fs.renameSync(`${from}/${randomId()}`, `${to}/${randomId()}`)
    return false
  } catch (cause) {
    return codeOf(cause) === "EXDEV"
  }
}

/** Renames a draft to `path` in a tree, never through a link. */
const land = (draft: string, tree: string, path: RelPath): void => {
  for (const folder of foldersOf(path).map((folder) => under(tree, folder))) {
    const found = lstatIfPresent(folder)
    if (found === undefined) fs.mkdirSync(folder)
    else if (!found.isDirectory()) throw new Error(`${folder} is not a folder`)
  }
  removeAll(under(tree, path))
  fs.renameSync(draft, under(tree, path))
}

/** The clone takes the place of what is at `path`, whole or not at all. Gives how its files were made, if it has any. */
export const clonePath = async (cloning: Cloning, path: RelPath): Promise<CloneMethod | undefined> => {
  const { from, scratch, signal, into = cloning.to } = cloning
  const work = crossesMounts(scratch, into) ? `${into}/.boxsync-clone` : `${scratch}/${randomId()}`
  const draftBy = async (method: CloneMethod): Promise<CloneMethod | undefined> => {
    removeAll(work)
    fs.mkdirSync(work)
    const cloneFile = method === "copy" ? copyFile : await reflinksOf(under(from, path), `${work}/spare`, signal)
    return (await makeDraft(cloning, path, `${work}/draft`, cloneFile)) ? method : undefined
  }
  try {
    const method = await draftBy("reflink").catch(() => draftBy("copy"))
    land(`${work}/draft`, into, path)
    return method
  } finally {
    removeAll(work)
  }
}

const MOST_COMPARED_BYTES = 64 * MB

/** Whether the file or link at `path` in `to` is what a clone would be. */
export const isAsCloned = (trees: TreePair, path: RelPath): boolean =>
  quietly(() => {
    const from = under(trees.from, path)
    const to = under(trees.to, path)
    const stats = fs.lstatSync(to)
    if (stats.mode !== fs.lstatSync(from).mode) return false
    if (stats.isSymbolicLink()) return fs.readlinkSync(to) === repointedLink(trees, path)
    const isComparable = stats.isFile() && stats.size <= MOST_COMPARED_BYTES
    return isComparable && fs.readFileSync(to).equals(repointedFile(trees, path) ?? fs.readFileSync(from))
  }) ?? false

/** Gives a hard-linked file content of its own, which it no longer shares with a store such as pnpm's. */
export const unshare = (file: string): void => {
  const copy = `${file}.${randomId()}`
  fs.copyFileSync(file, copy, COPYFILE_EXCL | fs.constants.COPYFILE_FICLONE)
  keepTimes(copy, fs.lstatSync(file))
  fs.renameSync(copy, file)
}

/** The best method that works in `folder`, which must be writable. */
export const probeCloneMethod = async (folder: string): Promise<CloneMethod> => {
  const probe = `${folder}/.probe-${randomId()}`
  fs.mkdirSync(`${probe}/to`, { recursive: true })
  try {
    fs.writeFileSync(`${probe}/file`, "probe")
    const { signal } = new AbortController()
    const cloning = { from: probe, to: `${probe}/to`, scratch: probe, signal, beat: () => {} }
    return (await clonePath(cloning, "file" as RelPath)) ?? "copy"
  } finally {
    removeAll(probe)
  }
}
