import type { Wordings } from "../../domain/notes.ts"
import { someOf } from "../../domain/text.ts"

export const GIT_NOTES: Pick<Wordings, "needs-git" | "git-left-behind" | "box-commits-kept"> = {
  "needs-git": [
    "A command looked for a git repository on the box, and found none.",
    (_, { set }) =>
      `The command looked for a git repository, and found none. Sync the whole checkout with ${set({ git: true })} to make one, which sends its recent history.`,
  ],
  "git-left-behind": [
    "An earlier sync made a repository in the tree, and this one did not update it.",
    ({ remotePath }, { set }) =>
      `The repository in ${remotePath} was not updated, so git there may compare with an old commit. Sync with ${set({ git: true })}, or delete its .git on the box.`,
  ],
  "box-commits-kept": [
    "Commits that were made on the box were put on a branch before HEAD moved.",
    ({ branches, remotePath }) =>
      `Commits were made in ${remotePath} on the box, and this sync moved away from them. They are kept there on ${someOf(branches)}.`,
  ],
}
