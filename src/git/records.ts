import { isUtf8 } from "node:buffer"

const STRAY_BYTE = /[\udc80-\udcff]/gu

const markByte = (byte: string): string => String.fromCharCode(0xdc00 + byte.charCodeAt(0))

/**
 * Bytes as text. In a name that is not UTF-8 each byte above 127 becomes a lone surrogate, which no real name decodes
 * to, so that the name can still be excluded or refused.
 */
export const decodeNames = (bytes: Buffer): string =>
  isUtf8(bytes)
    ? bytes.toString()
    : bytes.toString("latin1").replace(/[^/\0]+/g, (name) => {
        const raw = Buffer.from(name, "latin1")
        return isUtf8(raw) ? raw.toString() : name.replace(/[\x80-\xff]/g, markByte)
      })

export const isUndecodable = (path: string): boolean => path.search(STRAY_BYTE) !== -1

/** A name from `decodeNames`, with `\xNN` for each byte that was not UTF-8. */
export const spellOut = (path: string): string =>
  path.replace(STRAY_BYTE, (stray) => `\\x${(stray.charCodeAt(0) & 0xff).toString(16)}`)

/** The records of git's `-z` output. */
export const recordsOf = (stdout: Buffer): Array<string> => {
  const records = decodeNames(stdout).split("\0")
  records.pop()
  return records
}

export const countRecords = (output: Buffer): number => {
  let count = 0
  for (let at = output.indexOf(0); at !== -1; at = output.indexOf(0, at + 1)) count++
  return count
}

/** Input for git's `--stdin -z`. */
export const asRecords = (items: ReadonlyArray<string>): string => items.map((item) => `${item}\0`).join("")

/** More paths than this are not passed as arguments: git lists everything, and the caller filters. */
const MOST_PATHSPECS = 100

export const pathspecs = (paths: ReadonlyArray<string>): Array<string> =>
  paths.length > MOST_PATHSPECS ? ["--", "."] : ["--", ...paths.map((path) => path || ".")]

export type GitFileKind = "file" | "executable" | "link" | "submodule"

/** The kind that git's six octal digits at `at` stand for. */
export const kindAt = (record: string, at: number): GitFileKind => {
  if (record.startsWith("16", at)) return "submodule"
  if (record.startsWith("12", at)) return "link"
  return record.startsWith("1007", at) ? "executable" : "file"
}

/** boxsync hashes files as SHA-1 blobs, so only a SHA-1 repository's ids can stand in for its hashes. */
export const isSha1 = (id: string): boolean => id.length === 40
