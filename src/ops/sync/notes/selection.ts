import { plural, someOf } from "../../../domain/text.ts"
import type { Note } from "./context.ts"
import { bySending, bySyncing, tense } from "./hints.ts"

const MOST_IN_A_HINT = 10

export const onlySomePaths: Note = (context) =>
  context.selection.mode === "paths" &&
  context.wasNew &&
  `${context.remotePath} is new and gets only the paths in ${context.terms.field("alsoPaths")}: the rest of the project is not there. ` +
    (context.selection.isInGit
      ? `Add ${context.terms.set({ commit: "HEAD" })} to put them on top of the last commit${bySyncing(context, { commit: "HEAD" })}`
      : `To send it all${bySyncing(context, { alsoPaths: undefined })}`)

export const ignoredFolders: Note = (context) =>
  context.selection.facts.ignoredFolders.length > 0 &&
  `Ignored files stay home, also in a named folder: ${someOf(context.selection.facts.ignoredFolders)}. ` +
    `To send all that the named folders hold${bySyncing(context, { includeIgnored: true, prune: undefined })}`

export const settingsKeptHome: Note = (context) =>
  context.isFirstSync &&
  !context.isBaseline &&
  context.ignoredSettings.length > 0 &&
  `Ignore rules keep these settings home: ${someOf(context.ignoredSettings, MOST_IN_A_HINT)}. They may hold secrets. ` +
    `If the build needs them, send them by name${bySending(context, context.ignoredSettings.slice(0, MOST_IN_A_HINT))}`

export const noGit: Note = ({ isFirstSync, isBaseline, selection, remotePath }) =>
  isFirstSync &&
  !isBaseline &&
  selection.isInGit &&
  selection.mode !== "file" &&
  `.git is never sent, so git commands will not work in ${remotePath}. A build that needs them can run git clone --recurse-submodules on the box.`

export const uncommitted: Note = (context) => {
  const count = context.uncommitted.length
  const paths = context.uncommitted.slice(0, 3).map((line) => line.slice("XY ".length))
  return (
    count > 0 &&
    `${plural(count, "uncommitted change")} ${tense(context, "went", "would go")} (${someOf(paths, 3, count)}). ` +
      "In a shared checkout that may be someone else's work. Use a worktree of your own, or send the last commit " +
      `and add your own files with ${context.terms.field("alsoPaths")}${bySyncing(context, { commit: "HEAD" })}`
  )
}

export const nestedRepositories: Note = ({ selection: { facts } }) =>
  facts.nestedRepositories.length > 0 &&
  `Untracked repositories and worktrees stay home: ${someOf(facts.nestedRepositories)}. If the box needs one, sync it by itself.`

export const sparseCheckout: Note = (context) =>
  context.selection.mode !== "commit" &&
  context.selection.facts.hiddenBySparse > 0 &&
  `A sparse checkout hides ${plural(context.selection.facts.hiddenBySparse, "tracked file")}, which this sync leaves alone on the box. ` +
    `For the whole tree send a commit, and add your edits with ${context.terms.field("alsoPaths")}${bySyncing(context, { commit: "HEAD" })}`

export const ignoredInSubmodules: Note = (context) => {
  const examples = context.selection.facts.submodulesWithIgnored.flatMap((submodule) => submodule.examples)
  const exclude = [...(context.request.exclude ?? []), ...examples.slice(0, MOST_IN_A_HINT)]
  return (
    examples.length > 0 &&
    `A submodule goes as it is on disk, with its ignored files and node_modules: ${someOf(examples, MOST_IN_A_HINT)}. ` +
      `To keep those home, list them in .boxsyncignore or exclude them${bySyncing(context, { exclude })}`
  )
}

export const emptySubmodules: Note = (context) =>
  context.selection.facts.submodulesLeftEmpty.length > 0 &&
  `A commit's submodules go as empty folders: ${someOf(context.selection.facts.submodulesLeftEmpty)}. ` +
    `To send them at their recorded commits${bySyncing(context, { submodules: true })}`

export const lfsPointers: Note = ({ selection: { facts } }) =>
  facts.lfsPointers.length > 0 &&
  `LFS pointers go in place of content that is not present here: ${someOf(facts.lfsPointers)}. ` +
    `Fetch it, then sync again: git lfs fetch origin ${facts.commitSha ?? "HEAD"}`
