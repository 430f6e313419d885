import type { Wordings } from "../../domain/notes.ts"
import { plural, someOf } from "../../domain/text.ts"

export const PULL_NOTES = {
  overwritten: [
    "Files that were made or edited on the box were replaced or deleted, and copies are kept.",
    ({ count, paths, isDry, isApart }) => {
      const work = `box's own version of ${someOf(paths, 3, count)}`
      if (isDry) return `A real sync would replace the ${work}, and keep it there for a week.`
      return `The ${work} was replaced or deleted, and is kept there for a week. To bring it ${isApart ? "to a folder apart" : "here"}`
    },
  ],
  "made-on-box": [
    "Some stale files were made or edited on the box.",
    ({ count, paths, remotePath, fix }) =>
      `${remotePath} has ${plural(count, "file")} of the box's own: ${someOf(paths, 3, count)}. Ignore what you do not need here${fix ? ". To bring the rest" : ", and pull the rest."}`,
  ],
  "changed-in-dest": [
    "The command changed files in dest, and they were not pulled.",
    (_, { field }) =>
      `What the command changed is only on the box. ${field("pull")} brings it along next time. To get it now`,
  ],
  "changes-unknown": [
    "The box could not tell what the command changed in dest.",
    ({ because }) => `What the command changed in dest is not known: ${because}`,
  ],
  "pull-skipped": [
    "What the command changed was not pulled, since it may be half made.",
    ({ because }) => `${because}, so nothing was pulled. What it changed is still on the box.`,
  ],
  "pull-refused": [
    "A dry run found that a real pull would be refused.",
    ({ because }) => `A real pull would be refused. ${because}`,
  ],
  "content-kept": [
    "A pull replaced uncommitted content, and kept a copy.",
    ({ paths, folder }) => `The uncommitted content of ${someOf(paths)} is kept for a week in ${folder}.`,
  ],
  "special-files": [
    "Sockets, pipes or devices stayed on the box.",
    ({ count, paths }) =>
      `${plural(count, "socket, pipe or device", "sockets, pipes or devices")} stayed on the box: ${someOf(paths, 5, count)}.`,
  ],
} satisfies Partial<Wordings>
