// A change as pieces that can be applied one by one. Text is held as Latin-1, which keeps every byte.
import { diffArrays } from "diff"
import type { RelPath } from "../../domain/path.ts"
import { isLockfile } from "../../ecosystems/node/lockfiles.ts"

/** Past this many edited lines, a file counts as rewritten, and is one hunk. */
const MOST_EDITED_LINES = 2000
const MOST_DIFF_LINES = 40
const MOST_LINE_LENGTH = 200

/** A path at which two trees differ. Its texts are there only if it is a small file, or absent, on that side. */
export interface ChangedFile {
  readonly path: RelPath
  readonly kind: "added" | "deleted" | "edited"
  readonly before?: Buffer | undefined
  readonly after?: Buffer | undefined
}

export interface Hunk {
  readonly file: ChangedFile
  /** It takes the user's file as it is, with its mode, or takes it away. */
  readonly isWhole: boolean
  /** Where it starts in the old and in the new file, counted from 0. */
  readonly oldAt: number
  readonly newAt: number
  readonly removed: ReadonlyArray<string>
  readonly added: ReadonlyArray<string>
}

/** Each with its line ending. */
export const linesOf = (bytes: Buffer | undefined): Array<string> =>
  bytes === undefined || bytes.includes(0) ? [] : (bytes.toString("latin1").match(/[^\n]*\n|[^\n]+/g) ?? [])

const editsIn = (file: ChangedFile): Array<Hunk> | undefined => {
  const runs = diffArrays(linesOf(file.before), linesOf(file.after), { maxEditLength: MOST_EDITED_LINES })
  if (runs === undefined) return undefined
  const hunks: Array<Hunk & { removed: Array<string>; added: Array<string> }> = []
  let oldAt = 0
  let newAt = 0
  let isOpen = false
  for (const { added, removed, value, count } of runs) {
    if ((added || removed) && !isOpen) hunks.push({ file, isWhole: false, oldAt, newAt, removed: [], added: [] })
    isOpen = added || removed
    if (isOpen) hunks.at(-1)?.[added ? "added" : "removed"].push(...value)
    if (!added) oldAt += count
    if (!removed) newAt += count
  }
  return hunks
}

export const hunksOf = (file: ChangedFile): Array<Hunk> => {
  const { path, before, after } = file
  const edits = editsIn(file)
  // Half of a lockfile's change installs nothing.
  const isDivisible =
    [before, after].every((bytes) => bytes?.includes(0) === false) && !isLockfile(path) && !/\.(lock|sum)$/.test(path)
  if (isDivisible && edits?.length) return edits
  const [removed, added] = edits
    ? [edits.flatMap((edit) => edit.removed), edits.flatMap((edit) => edit.added)]
    : [linesOf(before), linesOf(after)]
  return [{ file, isWhole: true, oldAt: edits?.[0]?.oldAt ?? 0, newAt: edits?.[0]?.newAt ?? 0, removed, added }]
}

/** The old file with these hunks of it, which are in order. */
export const patched = ({ before }: ChangedFile, hunks: ReadonlyArray<Hunk>): Buffer => {
  const lines = linesOf(before)
  for (const { oldAt, removed, added } of hunks.toReversed()) lines.splice(oldAt, removed.length, ...added)
  return Buffer.from(lines.join(""), "latin1")
}

export const asText = (line: string): string => Buffer.from(line, "latin1").toString().trimEnd()

/** A hunk as results show it. Lines count from 1 in the user's file: for a removal, the line that now stands there. */
export const shownHunk = (hunk: Hunk): { path: string; startLine: number; endLine: number; diff: string } => {
  const { file, newAt, removed, added } = hunk
  const marked = (sign: string, lines: ReadonlyArray<string>): Array<string> => {
    const first = lines.slice(0, MOST_DIFF_LINES / 2).map((line) => sign + asText(line).slice(0, MOST_LINE_LENGTH))
    return first.length < lines.length ? [...first, `(${lines.length - first.length} more lines)`] : first
  }
  const diff = [...marked("-", removed), ...marked("+", added)].join("\n") || `(the whole file was ${file.kind})`
  const startLine = file.kind === "deleted" ? 0 : newAt + 1
  const endLine = hunk.isWhole ? linesOf(file.after).length : newAt + added.length
  return { path: file.path, startLine, endLine: Math.max(startLine, endLine), diff }
}
