import { createHash, randomBytes } from "node:crypto"
import {
  chmodSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  renameSync,
  rmSync,
  type Stats,
  statSync,
  writeFileSync,
} from "node:fs"
import { hostname } from "node:os"
import { dirname } from "node:path"
import { codeOf } from "../domain/text.ts"

export const isAbsence = (cause: unknown): boolean => codeOf(cause) === "ENOENT" || codeOf(cause) === "ENOTDIR"

/** Gives nothing if the path that `read` wants is not there. Every other error is thrown. */
export const ifPresent = <A>(read: () => A): A | undefined => {
  try {
    return read()
  } catch (cause) {
    if (isAbsence(cause)) return undefined
    throw cause
  }
}

/** For work whose failure costs time or wording, and never truth. */
export const quietly = <A>(work: () => A): A | undefined => {
  try {
    return work()
  } catch {
    return undefined
  }
}

const NO_THROW = { throwIfNoEntry: false } as const

export const lstatIfPresent = (path: string): Stats | undefined => ifPresent(() => lstatSync(path, NO_THROW))

/** A file's text, without a byte-order mark. */
export const readTextIfPresent = (path: string): string | undefined =>
  ifPresent(() => new TextDecoder().decode(readFileSync(path)))

export const randomId = (): string => randomBytes(8).toString("hex")

/** A short name for these parts that is safe for a file. */
export const keyOf = (...parts: ReadonlyArray<unknown>): string =>
  createHash("sha1").update(JSON.stringify(parts)).digest("hex").slice(0, 20)

/** The stats that change whenever a file does, short of a second change within one tick of the disk's clock. */
export type FileStamp = Readonly<Pick<Stats, "ino" | "size" | "mtimeMs" | "ctimeMs">>

export const isSameStamp = (a: FileStamp, b: FileStamp): boolean =>
  a.ctimeMs === b.ctimeMs && a.mtimeMs === b.mtimeMs && a.size === b.size && a.ino === b.ino

/** A stamp, or a file's absence, as text. Boxes store these, so the fields and their order must stay. */
export const stampKey = (stamp: FileStamp | undefined): string =>
  keyOf(stamp?.ino, stamp?.size, stamp?.mtimeMs, stamp?.ctimeMs)

export const removeAll = (path: string): void => rmSync(path, { recursive: true, force: true })

/**
 * The folders that it makes are closed to other users, unless `mode` says otherwise. Node's recursive mkdir calls a
 * read-only disk ENOENT, and never returns in /proc.
 */
export const makeFolders = (path: string, mode = 0o700): void => {
  if (!existsSync(dirname(path))) makeFolders(dirname(path), mode)
  try {
    mkdirSync(path, mode)
  } catch (cause) {
    if (!(existsSync(path) && statSync(path).isDirectory())) throw cause
  }
}

/** Makes a folder if need be, and shuts other users out of it. It still gives its group to what is made inside. */
export const closeToOthers = (folder: string): void => {
  const mode = statSync(folder, NO_THROW)?.mode
  if (mode === undefined) makeFolders(folder)
  else if (mode & 0o077) chmodSync(folder, mode & 0o7700)
}

/** Writes a file, and its folders, so that a reader sees all of it or none. */
export const writeWhole = (path: string, content: string | Buffer, mode = 0o600): void => {
  const draft = `${path}.${randomId()}.tmp`
  makeFolders(dirname(path))
  try {
    writeFileSync(draft, content, { mode })
    renameSync(draft, path)
  } catch (cause) {
    rmSync(draft, { force: true })
    throw cause
  }
}

/** The same for two processes that run on one kernel, containers included. */
export const machineId = (): string => keyOf(readTextIfPresent("/proc/sys/kernel/random/boot_id") ?? hostname())

const MOST_TEXT_BYTES = 1_000_000

/** Nothing unless the path leads to a text file of a size that a person might have written. */
export const smallText = (path: string): string | undefined =>
  quietly(() => {
    const stats = statSync(path)
    const bytes = stats.isFile() && stats.size <= MOST_TEXT_BYTES ? readFileSync(path) : undefined
    return bytes === undefined || bytes.includes(0)
      ? undefined
      : new TextDecoder().decode(bytes).replaceAll("\r\n", "\n")
  })
