import type { Wordings } from "../../domain/notes.ts"
import { someOf } from "../../domain/text.ts"

export const GROUP_NOTES = {
  "boxes-not-ok": ["Some boxes of a group failed.", ({ ids }) => `Not ok on ${someOf(ids, 10)}.`],
  "boxes-differ": [
    "A file changed during a group's sync, so its boxes do not all hold the same.",
    ({ paths }) => `The boxes got different versions of ${someOf(paths)}, which changed during the sync. Do it again.`,
  ],
  "pods-not-ready": [
    "Pods that match the selector were left out.",
    ({ pods }) => `These pods are not ready, and were left out: ${someOf(pods)}.`,
  ],
  "ran-unsharded": [
    "A check's shards could not settle it, so it was made again on one box.",
    ({ areTooMany }) =>
      areTooMany
        ? "A shard had no results from a runner, so the check was made again on one box. If it had no tests, use fewer boxes."
        : "The shards' tests could not be told apart for sure, so the check was made again on one box.",
  ],
  "no-total": [
    "A sharded command cannot be run whole.",
    () =>
      "The command has no {total}, so nothing shows that its shards cover all tests, and it cannot be run whole for reruns, blame, prove or cover.",
  ],
} satisfies Partial<Wordings>
