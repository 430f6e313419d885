// A rename carries the stage's group and permissions along. These make a file land as if it had been written in place.
import * as fs from "node:fs"
import { dirname } from "node:path"
import { fileMode } from "../../domain/entry.ts"
import { MB } from "../../domain/limits.ts"
import type { Slices } from "../../domain/slices.ts"
import { quietly } from "../../fs/disk.ts"
import { openToRead } from "../../fs/hash.ts"

const { O_DIRECTORY, O_NOFOLLOW, O_NONBLOCK, O_WRONLY } = fs.constants
/** Linux's flag for a file with no name, which Node does not export. */
const O_TMPFILE = 0o20000000 | O_DIRECTORY
const SET_GROUP = 0o2000

/** What a folder gives the files that are made in it. */
export interface Heritage {
  /** Its own group, unless that is left to the writer. */
  readonly gid: number | undefined
  readonly hasDefaultAcl: boolean
}

const groupGivenBy = (folder: string): number | undefined => {
  const { mode, gid } = fs.statSync(folder)
  return mode & SET_GROUP || process.platform !== "linux" ? gid : undefined
}

/** Node cannot read an ACL. But only a default ACL overrules the umask, and a file with no name shows that unseen. */
const hasDefaultAcl = (folder: string): boolean => {
  const umask = process.umask(0o777)
  const fd = quietly(() => fs.openSync(folder, O_TMPFILE | O_WRONLY, 0o700))
  process.umask(umask)
  if (fd === undefined) return false
  const { mode } = fs.fstatSync(fd)
  fs.closeSync(fd)
  return (mode & 0o777) !== 0
}

export const heritageOf = (folder: string): Heritage => ({
  gid: groupGivenBy(folder),
  hasDefaultAcl: process.platform === "linux" && hasDefaultAcl(folder),
})

/** Two default ACLs cannot be compared, so they count as different. */
export const sameHeritage = (a: Heritage, b: Heritage): boolean =>
  a.gid === b.gid && !a.hasDefaultAcl && !b.hasDefaultAcl

/** Gives the number of bytes. Node's `copyFile` would set the mode and the group too. */
const pour = async (from: string, fd: number, slices: Slices): Promise<number> => {
  const source = openToRead(from)
  try {
    const buffer = Buffer.allocUnsafe(Math.min(fs.fstatSync(source).size, MB))
    for (let done = 0; ; ) {
      const read = fs.readSync(source, buffer, 0, buffer.length, done)
      if (read === 0) return done
      done += fs.writeSync(fd, buffer, 0, read, done)
      if (slices.isOver()) await slices.pause()
    }
  } finally {
    fs.closeSync(source)
  }
}

/** Makes each file and folder anew at `to`, so that the system gives it what that folder gives. */
export const writeAnew = async (
  from: string,
  to: string,
  heritage: Heritage,
  slices: Slices,
  topMode = 0o777,
): Promise<void> => {
  const stats = fs.lstatSync(from)
  if (stats.isSymbolicLink()) return fs.symlinkSync(fs.readlinkSync(from, "buffer"), to)
  if (stats.isDirectory()) {
    fs.mkdirSync(to, topMode)
    for (const name of fs.readdirSync(from)) await writeAnew(`${from}/${name}`, `${to}/${name}`, heritage, slices)
    return
  }
  const mode = fileMode(stats.mode)
  // As an editor does, it asks for everything and lets the ACL decide. A private file stays private.
  const fd = fs.openSync(to, "wx", heritage.hasDefaultAcl && mode & 0o044 ? mode | 0o022 : mode)
  try {
    if (!heritage.hasDefaultAcl || fileMode(fs.fstatSync(fd).mode) !== mode) fs.fchmodSync(fd, mode)
    await pour(from, fd, slices)
  } finally {
    fs.closeSync(fd)
  }
}

/** Only root may give a file away. The old group goes with the owner, unless the folder gives one. */
export const keepOwner = (from: string, to: string, old: fs.Stats): void => {
  if (old.uid !== process.geteuid?.()) quietly(() => fs.lchownSync(from, old.uid, groupGivenBy(dirname(to)) ?? old.gid))
}

/** Writes `from` into the file at `to`. Says whether it could: a running program and a read-only file cannot be written. */
export const rewrite = async (from: string, to: string, time: Date, slices: Slices): Promise<boolean> => {
  const fd = quietly(() => fs.openSync(to, O_WRONLY | O_NOFOLLOW | O_NONBLOCK))
  if (fd === undefined) return false
  try {
    const old = fs.fstatSync(fd)
    const mode = fileMode(fs.lstatSync(from).mode)
    if (!old.isFile() || old.nlink > 1) return false
    if (fileMode(old.mode) !== mode) quietly(() => fs.fchmodSync(fd, mode))
    if (fileMode(fs.fstatSync(fd).mode) !== mode) return false
    fs.ftruncateSync(fd, await pour(from, fd, slices))
    // Only a file's owner may choose its time.
    quietly(() => fs.futimesSync(fd, time, time))
    return true
  } finally {
    fs.closeSync(fd)
  }
}
