// What both sides must do alike when they make a repository and fill it.
import { mkdirSync } from "node:fs"
import { type Entry, isExecutable, LINK } from "../domain/entry.ts"
import type { RepositorySettings } from "../domain/history.ts"
import { readTextIfPresent, removeAll, writeWhole } from "./disk.ts"

/** Lays out a repository that has no hooks and no template. What is there already stays. */
export const makeGitFolder = (gitDir: string): void => {
  for (const folder of ["info", "objects/info", "objects/pack", "refs/heads", "refs/tags"])
    mkdirSync(`${gitDir}/${folder}`, { recursive: true })
  if (!readTextIfPresent(`${gitDir}/HEAD`)) writeWhole(`${gitDir}/HEAD`, "ref: refs/heads/main\n", 0o644)
}

export const formatConfig = (objectFormat: RepositorySettings["objectFormat"]): string =>
  `[core]\n\trepositoryformatversion = 1\n${objectFormat === "sha1" ? "" : `[extensions]\n\tobjectformat = ${objectFormat}\n`}`

export const linesOf = (text: Buffer | string | undefined): Array<string> =>
  (text ?? "").toString().split("\n").filter(Boolean)

export const asLines = (lines: Iterable<string>): string => Array.from(lines, (line) => `${line}\n`).join("")

/** The commits whose parents a repository lacks. */
export const readShallow = (gitDir: string): Array<string> => linesOf(readTextIfPresent(`${gitDir}/shallow`))

/** An empty file would still make git call the repository shallow. */
export const writeShallow = (gitDir: string, commits: ReadonlyArray<string>): void =>
  commits.length === 0 ? removeAll(`${gitDir}/shallow`) : writeWhole(`${gitDir}/shallow`, asLines(commits), 0o644)

export const gitModeOf = (entry: Entry): string =>
  entry.mode === LINK ? "120000" : isExecutable(entry) ? "100755" : "100644"

export const withoutCrlf = (bytes: Buffer): Buffer =>
  Buffer.from(bytes.toString("latin1").replaceAll("\r\n", "\n"), "latin1")

/** Input for git's `-z`. A lone surrogate stands for a byte of a name that is not UTF-8. */
export const asRawRecords = (records: ReadonlyArray<string>): Buffer =>
  Buffer.concat(
    records
      .map((record) => `${record}\0`)
      .join("")
      .split(/([\udc80-\udcff])/u)
      .map((part, at) => (at % 2 === 0 ? Buffer.from(part) : Buffer.of(part.charCodeAt(0) & 0xff))),
  )
