import { fixText, type Note, type Unworded, type Wordings } from "../../domain/notes.ts"
import { plural, printable, someOf } from "../../domain/text.ts"
import type { Terms } from "../../domain/voice.ts"
import { CHECK_NOTES } from "./check.ts"
import { GIT_NOTES } from "./git.ts"
import { GROUP_NOTES } from "./group.ts"
import { JOB_NOTES } from "./jobs.ts"
import { PULL_NOTES } from "./pull.ts"
import { SETUP_NOTES } from "./setup.ts"
import { SYNC_NOTES } from "./sync.ts"

export const NOTES: Wordings = {
  ...SYNC_NOTES,
  ...CHECK_NOTES,
  ...GIT_NOTES,
  ...GROUP_NOTES,
  ...SETUP_NOTES,
  ...JOB_NOTES,
  subfolder: [
    "A run synced a subfolder of a repository, and not the rest.",
    ({ folder, top }) =>
      `Only the subfolder ${folder} was synced. If the command needs more of the repository, run it from ${top}.`,
  ],
  "sync-running": [
    "A sync was going on when the command started.",
    ({ paths }) =>
      `A sync to ${someOf(paths)} was still going on when this command started. If the command reads those files, run it again after the sync.`,
  ],
  "not-forwarded": [
    "The command line started a background job with ports, and cannot keep them open.",
    () =>
      "A forward lasts only as long as its process, and this one ends now. To reach the job's ports, keep this running",
  ],
  "read-doubts": ["The comparison has doubts.", () => "Read doubts before you trust the lists."],
  "tests-skipped": [
    "Your run skipped or lacked more tests than the baseline's.",
    ({ count }) =>
      `Your run skipped or lacked ${plural(count, "test")} more than the baseline's. The verdict says nothing about those.`,
  ],
  "list-cut": [
    "A list of failures is not shown whole.",
    ({ list, shown, count }) => `${list} shows the first ${shown} of ${count}.`,
  ],
  ...PULL_NOTES,
  "relative-path": [
    "Over MCP, a relative localPath was counted from the server's folder.",
    ({ path }) => `localPath is relative, and was read as ${path}. If you meant another place, pass an absolute path.`,
  ],
}

/** A note is one line, whatever the names in it hold. */
export const noteText = (note: Note, terms: Terms): string => {
  const text = NOTES[note.code][1] as (note: Note, terms: Terms) => string
  return printable(text(note, terms) + (note.fix ? fixText(note.fix, terms) : ""))
}

const wordValue = (value: unknown, terms: Terms): unknown => {
  if (Array.isArray(value)) return value.map((item) => wordValue(item, terms))
  if (typeof value !== "object" || value === null || value instanceof Error) return value
  const fields = Object.entries(value).flatMap(([key, inner]): Array<[string, unknown]> => {
    if (inner === undefined) return []
    if (key === "note" && typeof inner === "object") return [[key, noteText(inner, terms)]]
    if (key !== "notes") return [[key, wordValue(inner, terms)]]
    const notes: ReadonlyArray<Note> = inner
    if (notes.length === 0) return []
    return [
      ["notes", notes.map((note) => noteText(note, terms))],
      ["noteCodes", notes.map(({ code }) => code)],
    ]
  })
  return Object.fromEntries(fields)
}

/** A result as callers get it: its notes worded, each with its code, and no field that is undefined. */
export const worded = <Result>(result: Unworded<Result>, terms: Terms): Result => wordValue(result, terms) as Result
