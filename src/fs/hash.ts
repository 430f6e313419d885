import * as crypto from "node:crypto"
import { closeSync, constants, fstatSync, lstatSync, openSync, readlinkSync, readSync, type Stats } from "node:fs"
import { type Entry, fileMode, LINK } from "../domain/entry.ts"
import { MB } from "../domain/limits.ts"
import type { Slices } from "../domain/slices.ts"
import { codeOf, printable } from "../domain/text.ts"
import { type FileStamp, isAbsence, isSameStamp } from "./disk.ts"

/** How often a file that changes under the reader is read before it is named. */
export const MOST_READS = 4

/** A kernel stamps files by a clock that ticks every few ms. Some filesystems keep only even seconds. */
const TICK_MS = 30
const COARSE_TICK_MS = 2000

/** An entry, with the stats that it had when it was read. */
export interface HashedFile extends Entry, FileStamp {
  /** It was read within a clock tick of its last change, so a further change might leave the same stats. */
  readonly isRacy: boolean
}

/** A file changed, or went away, while it was needed. */
export class UnsteadyError extends Error {
  override readonly name = "UnsteadyError"

  constructor(readonly path: string) {
    super(`${printable(path)} kept changing while it was read. Stop what writes to it, or exclude it.`)
  }
}

/** For a small file, making a hash object costs more than the hashing. Node has had one call for it since 20.12. */
const hashInOneCall: typeof crypto.hash | undefined = crypto.hash
const smallBlob = Buffer.allocUnsafeSlow(32 * 1024)

/** Works out git's id for content of a known size. */
export class Hasher {
  private readonly lead: string
  private state: crypto.Hash | string | undefined

  constructor(private readonly size: number) {
    this.lead = `blob ${size}\0`
  }

  /** The chunks must add up to the size. */
  update(chunk: Buffer): this {
    const { lead, size, state } = this
    if (typeof state === "string") return this
    if (hashInOneCall && chunk.length === size && lead.length + size <= smallBlob.length) {
      smallBlob.set(chunk, smallBlob.write(lead, "latin1"))
      this.state = hashInOneCall("sha1", smallBlob.subarray(0, lead.length + size))
    } else this.state = (state ?? crypto.createHash("sha1").update(lead)).update(chunk)
    return this
  }

  digest(): string {
    const { state = crypto.createHash("sha1").update(this.lead) } = this
    return typeof state === "string" ? state : state.digest("hex")
  }
}

export const hashBytes = (bytes: Buffer): string => new Hasher(bytes.length).update(bytes).digest()

export const modeOf = (stats: Stats): number => (stats.isSymbolicLink() ? LINK : fileMode(stats.mode))

export const isRacyAt = (ctime: number, now: number): boolean =>
  now - ctime < (ctime % 1000 === 0 ? COARSE_TICK_MS : TICK_MS)

export const hashedFileOf = (stats: Stats, hash: string, isRacy: boolean): HashedFile => ({
  mode: modeOf(stats),
  hash,
  size: stats.size,
  ino: stats.ino,
  mtimeMs: stats.mtimeMs,
  ctimeMs: stats.ctimeMs,
  isRacy,
})

export const hasStats = (known: HashedFile, stats: Stats): boolean =>
  isSameStamp(known, stats) && known.mode === modeOf(stats)

/** Is handed a file as it is read. A chunk is valid only until `chunk` returns. */
export interface ChunkSink {
  readonly begin: (mode: number, size: number) => void
  readonly chunk: (bytes: Buffer) => void
  /** Called between chunks. The reading waits for what it returns. */
  readonly drain?: () => Promise<void> | undefined
}

// Shared by all readings, since none holds a chunk across an await.
const buffer = Buffer.allocUnsafeSlow(MB)

/** Never follows a link, and never waits on a FIFO that has taken a file's place. */
export const openToRead = (path: string): number =>
  openSync(path, constants.O_RDONLY | constants.O_NOFOLLOW | constants.O_NONBLOCK)

const readLink = (path: string, now: number, sink?: ChunkSink): HashedFile => {
  const stats = lstatSync(path)
  const text = readlinkSync(path, "buffer")
  sink?.begin(LINK, text.length)
  sink?.chunk(text)
  return { ...hashedFileOf(stats, hashBytes(text), isRacyAt(stats.ctimeMs, now)), size: text.length }
}

/** Hands over the first `size` bytes, and gives their hash. It gives nothing if the file turns out shorter. */
const readStart = async (fd: number, size: number, slices: Slices, sink?: ChunkSink): Promise<string | undefined> => {
  const hasher = new Hasher(size)
  for (let done = 0; done < size; ) {
    const chunk = buffer.subarray(0, readSync(fd, buffer, 0, Math.min(size - done, buffer.length), done))
    if (chunk.length === 0) return undefined
    hasher.update(chunk)
    sink?.chunk(chunk)
    done += chunk.length
    if (done < size) await (sink?.drain?.() ?? (slices.isOver() ? slices.pause() : undefined))
  }
  return hasher.digest()
}

/**
 * Reads a file or link once. Gives `gone` if the path holds neither, and `torn` if it changed meanwhile. With `mayGrow`
 * a file that was only appended to is not torn: it is given as it was at the start, which a second reading confirms.
 */
export const readOnce = async (
  path: string,
  slices: Slices,
  sink?: ChunkSink,
  mayGrow = false,
): Promise<HashedFile | "gone" | "torn"> => {
  const now = Date.now()
  let fd: number
  try {
    fd = openToRead(path)
  } catch (cause) {
    if (codeOf(cause) === "ELOOP") return readLink(path, now, sink)
    if (isAbsence(cause) || codeOf(cause) === "ENXIO") return "gone"
    throw cause
  }
  try {
    const stats = fstatSync(fd)
    if (!stats.isFile()) return "gone"
    sink?.begin(modeOf(stats), stats.size)
    const hash = await readStart(fd, stats.size, slices, sink)
    if (hash === undefined) return "torn"
    const known = hashedFileOf(stats, hash, isRacyAt(stats.ctimeMs, now))
    const isUnchanged = hasStats(known, fstatSync(fd))
    if (!mayGrow || (isUnchanged && !known.isRacy)) return isUnchanged ? known : "torn"
    return (await readStart(fd, stats.size, slices)) === hash ? { ...known, isRacy: false } : "torn"
  } finally {
    closeSync(fd)
  }
}

/** The entry for the file or link at `path`, if there is one. */
export const hashPath = async (path: string, slices: Slices, mayGrow = false): Promise<HashedFile | undefined> => {
  for (let reads = 0; reads < MOST_READS; reads++) {
    const known = await readOnce(path, slices, undefined, mayGrow)
    if (known !== "torn") return known === "gone" ? undefined : known
  }
  throw new UnsteadyError(path)
}

/** For a pull, which takes a log as it is at some moment. Such a hash must not be cached. */
export const hashGrowing = (path: string, slices: Slices): Promise<HashedFile | undefined> =>
  hashPath(path, slices, true)
