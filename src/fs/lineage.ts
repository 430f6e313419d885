import { dirname } from "node:path"
import { lstatIfPresent } from "./disk.ts"

/** The device and inode of a real path and of each folder above it. What does not exist has an empty id. */
export const lineageOf = (path: string): Array<string> => {
  const stats = lstatIfPresent(path)
  const id = stats === undefined ? "" : `${stats.dev.toString(36)}:${stats.ino.toString(36)}`
  return dirname(path) === path ? [id] : [id, ...lineageOf(dirname(path))]
}

/** Whether one of two paths is or holds the other, under whatever names each side's mounts give them. */
export const overlap = (a: ReadonlyArray<string>, b: ReadonlyArray<string>): boolean =>
  (!!a[0] && b.includes(a[0])) || (!!b[0] && a.includes(b[0]))

const isOpen = (folder: string, rights: number): boolean =>
  ((lstatIfPresent(folder)?.mode ?? 0) & rights) === rights &&
  (dirname(folder) === folder || isOpen(dirname(folder), 0o001))

/** Whether a real folder, or one above it, keeps other users from reading it. */
export const isPrivateFolder = (folder: string): boolean => !isOpen(folder, 0o005)
