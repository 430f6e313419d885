import type { Widening } from "./project.ts"
import { optional, Strings } from "./schema.ts"
import type { Fields, Operation, Terms } from "./voice.ts"

/** A call that puts right what a note tells of. It is safe to run as printed. */
export interface Fix {
  readonly operation: Operation
  readonly fields: Fields
}

/** The end of a sentence that gives a call. No full stop follows, so that it can be copied as it stands. */
export const fixText = ({ operation, fields }: Fix, terms: Terms): string => {
  const trees = fields.baseline === undefined ? "" : " in both trees"
  const warning = fields.prune && !fields.dryRun ? ` (this deletes all stale files${trees})` : ""
  return `${warning}: ${terms.call(operation, fields)}`
}

/** `count` is how many there are, of which `paths` may be the first few. */
export interface SomePaths {
  readonly paths: ReadonlyArray<string>
  readonly count?: number
}

/** An absolute folder on the box. */
export interface OnBox {
  readonly remotePath: string
}

/** It tells what a real call would do. */
export interface MaybeDry {
  readonly isDry: boolean
}

export interface Install extends OnBox {
  readonly lock: string
  readonly detail: string | undefined
}

/** What each note knows, by its code. A code is public: add to these, and rename none. */
export interface NoteFacts {
  "past-size-limit": { readonly sendMB: number; readonly maxMB: number }
  "only-some-paths": OnBox & { readonly isInGit: boolean }
  "ignored-folders": SomePaths
  "install-missing": Install
  "install-stale": Install & { readonly isCloned: boolean }
  "lockfile-unreadable": Omit<Install, "remotePath"> & { readonly path: string }
  "more-installs": SomePaths
  "empty-submodules": SomePaths
  "lfs-pointers": SomePaths & { readonly revision: string }
  "sparse-checkout": { readonly count: number }
  "settings-ignored": SomePaths
  "not-executable": SomePaths
  "other-source": OnBox & { readonly source: string }
  "stale-files": Required<SomePaths> &
    OnBox &
    MaybeDry & {
      readonly isPartial: boolean
      readonly prune: "asked" | "offered" | "afterPull" | "outsideGit" | "includeIgnored"
    }
  uncommitted: Required<SomePaths> & MaybeDry
  "nested-repositories": SomePaths
  "devcontainer-left-out": { readonly settings: ReadonlyArray<string> }
  "needs-git": object
  "git-left-behind": OnBox
  "box-commits-kept": OnBox & { readonly branches: ReadonlyArray<string> }
  retried: { readonly because: string }

  "clone-failed": { readonly tag: "CloneError" | "CloneTimeoutError"; readonly message: string }
  "copy-skipped": SomePaths
  "copy-kept": SomePaths & OnBox
  "prisma-client": SomePaths & OnBox
  "baseline-ready": { readonly dest: string }

  subfolder: { readonly folder: string; readonly top: string }
  "sync-running": SomePaths
  "timed-out": { readonly timeoutSec: number | undefined }
  "needs-bash": object
  "still-running": { readonly doing: string | undefined }
  "not-ready": object
  "ended-early": object
  "job-stopped": object
  "left-running": object
  "job-lost": object
  "log-cut": { readonly skippedBytes: number }
  "not-forwarded": object
  "read-doubts": object
  "tests-skipped": { readonly count: number }
  "list-cut": { readonly list: string; readonly shown: number; readonly count: number }

  overwritten: Required<SomePaths> & MaybeDry & { readonly isApart: boolean }
  "made-on-box": Required<SomePaths> & OnBox
  "changed-in-dest": object
  "changes-unknown": { readonly because: string }
  "pull-skipped": { readonly because: string }
  "pull-refused": { readonly because: string }
  "content-kept": SomePaths & { readonly folder: string }
  "special-files": Required<SomePaths>

  "needs-allow": Widening & { readonly folder: string }
  "inputs-unmatched": SomePaths & { readonly cmd: string }
  "inputs-changed": SomePaths & { readonly cmd: string }
  "wrote-outside-out": SomePaths & { readonly cmd: string }
  "step-skipped": { readonly dir: string; readonly cmd: string }
  "install-reads-sources": { readonly cmd: string }
  "tool-missing": {
    readonly name: string
    readonly wanted: string
    readonly version: string | undefined
    readonly reason: string
    readonly cure: string
    readonly isFatal: boolean
  }
  "installer-missing": { readonly installer: string }
  "service-failed": { readonly name: string; readonly exitCode: number | undefined; readonly isReady: boolean }
  "baseline-not-ready": object
  "no-test-command": object
  "build-left-out": { readonly cmd: string }
  "box-overridden": object
  "agent-asks": { readonly agent: "claude" | "codex" }

  "no-culprit": { readonly tests: ReadonlyArray<string> }
  "no-changed-tests": object
  "changed-by-tests": object
  "old-tests-unrunnable": { readonly because: string }
  "proof-unnamed": { readonly hasFailed: boolean }
  "not-measured": { readonly paths: ReadonlyArray<string> }
  "measured-in-part": object
  "not-covered": { readonly because: string }
  "not-explained": { readonly because: string }

  "boxes-not-ok": { readonly ids: ReadonlyArray<string> }
  "boxes-differ": SomePaths
  "pods-not-ready": { readonly pods: ReadonlyArray<string> }
  "ran-unsharded": { readonly areTooMany: boolean }
  "no-total": object

  "relative-path": { readonly path: string }
}

export type NoteCode = keyof NoteFacts

/** Something to act on. It is data until a front end words it. */
export type Note = {
  [Code in NoteCode]: { readonly code: Code; readonly fix?: Fix | undefined } & NoteFacts[Code]
}[NoteCode]

/** The notes that apply, out of a list that has something falsy for each one that does not. */
export const notesAmong = (...notes: ReadonlyArray<Note | false | undefined>): Array<Note> =>
  notes.filter((note): note is Note => !!note)

export const noteFields = {
  notes: optional(Strings, "Things to act on."),
  noteCodes: optional(Strings, "A fixed code for each note, in the same order."),
}

/** A result as an operation gives it: with its notes as data, at any depth. */
export type Unworded<Result> = Result extends object
  ? Result extends Error
    ? Result
    : {
        [Key in keyof Result]: Key extends "notes"
          ? ReadonlyArray<Note>
          : Key extends "note"
            ? Result[Key] | Note
            : Unworded<Result[Key]>
      }
  : Result

/** For each code: what it means, for the reference, and its text. A note's call is added after the text. */
export type Wordings = {
  readonly [Code in NoteCode]: readonly [
    meaning: string,
    text: (note: NoteFacts[Code] & Pick<Note, "fix">, terms: Terms) => string,
  ]
}
