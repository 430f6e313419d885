import { execFile } from "node:child_process"
import * as fs from "node:fs"
import { pipeline } from "node:stream/promises"
import { promisify } from "node:util"
import { MB } from "../../domain/limits.ts"
import { randomId, removeAll } from "../../fs/disk.ts"
import type { CloneMethod } from "../../wire/clone-messages.ts"

/** Makes the new file `to`. */
export type CloneFile = (from: string, to: string, signal: AbortSignal) => void | Promise<void>

/** One way to clone files. `open` readies it for those in `source`, and may use the free path `spare`. */
export interface CloneStrategy {
  readonly name: CloneMethod
  readonly open: (source: string, spare: string, signal: AbortSignal) => CloneFile | Promise<CloneFile>
}

/** One call cannot be stopped, so a larger file is streamed. */
const MOST_COPIED_AT_ONCE = 16 * MB

/** Build tools decide by time what is out of date, in the baseline as in dest. */
const keepTimes = (to: string, stats: fs.Stats): void => fs.utimesSync(to, stats.atimeMs / 1000, stats.mtimeMs / 1000)

export const copyFile: CloneFile = async (from, to, signal) => {
  const stats = fs.lstatSync(from)
  if (stats.size <= MOST_COPIED_AT_ONCE) fs.copyFileSync(from, to)
  else {
    const reading = fs.createReadStream(from, { highWaterMark: MB })
    await pipeline(reading, fs.createWriteStream(to, { mode: 0o600 }), { signal })
    fs.chmodSync(to, stats.mode & 0o777)
  }
  keepTimes(to, stats)
}

const reflinkFile: CloneFile = (from, to) => {
  fs.copyFileSync(from, to, fs.constants.COPYFILE_FICLONE_FORCE)
  keepTimes(to, fs.lstatSync(from))
}

/** Node cannot call macOS's clonefile, so `cp` clones everything at once and each file is then moved out of that. */
const openClonefile: CloneStrategy["open"] = async (source, spare, signal) => {
  await promisify(execFile)("cp", ["-c", "-R", "-P", "-p", source, spare], { signal })
  return (from, to) => fs.renameSync(spare + from.slice(source.length), to)
}

/** Best first. */
export const METHODS: ReadonlyArray<CloneStrategy> = [
  { name: "reflink", open: (...where) => (process.platform === "darwin" ? openClonefile(...where) : reflinkFile) },
  { name: "hardlink", open: () => (from, to) => fs.linkSync(from, to) },
  { name: "copy", open: () => copyFile },
]

/** The best method that works in `folder`, which must be writable. */
export const probeCloneMethod = async (folder: string): Promise<CloneMethod> => {
  const probe = `${folder}/.probe-${randomId()}`
  const { signal } = new AbortController()
  fs.mkdirSync(probe)
  try {
    fs.writeFileSync(`${probe}/file`, "probe")
    for (const { name, open } of METHODS.slice(0, -1)) {
      try {
        const clone = await open(`${probe}/file`, `${probe}/spare`, signal)
        await clone(`${probe}/file`, `${probe}/${name}`, signal)
        return name
      } catch {
        // The filesystem cannot do this one.
      }
    }
    return "copy"
  } finally {
    removeAll(probe)
  }
}
