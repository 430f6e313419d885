import * as baseline from "./baseline.ts"
import type { Note, NoteContext } from "./context.ts"
import { depsNotes } from "./deps.ts"
import * as selection from "./selection.ts"
import * as transfer from "./transfer.ts"

export { compareNote } from "./baseline.ts"
export type { NoteContext } from "./context.ts"

/** What will make the next run fail comes first. */
const NOTES: ReadonlyArray<Note | typeof depsNotes> = [
  transfer.pastSizeLimit,
  selection.onlySomePaths,
  selection.ignoredFolders,
  baseline.cloneFailed,
  depsNotes,
  baseline.copySkipped,
  baseline.copyKept,
  baseline.prisma,
  selection.emptySubmodules,
  selection.lfsPointers,
  selection.sparseCheckout,
  selection.settingsKeptHome,
  transfer.notExecutable,
  transfer.otherSource,
  transfer.staleFiles,
  transfer.reload,
  selection.uncommitted,
  selection.nestedRepositories,
  selection.ignoredInSubmodules,
  selection.noGit,
  transfer.retried,
]

export const notesFor = (context: NoteContext): Array<string> => NOTES.flatMap((note) => note(context) || [])
