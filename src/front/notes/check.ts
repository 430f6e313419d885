import type { Wordings } from "../../domain/notes.ts"
import { someOf } from "../../domain/text.ts"

export const CHECK_NOTES = {
  "no-culprit": [
    "Blame could not trace a failure to any hunk.",
    ({ tests }) =>
      `No hunk was found for ${someOf(tests, 3)}: run again, it does not fail with your change, or fails without it too. Look for what differs between runs, such as the time or a service outside the tree.`,
  ],
  "changed-by-tests": [
    "The tests changed files in the tree that they ran in.",
    (_, terms) => `The next check starts without those changes. To bring them here, pass ${terms.set({ pull: true })}.`,
  ],
  "old-tests-unrunnable": [
    "The change touches the tests, and the base's could not be run on it.",
    ({ because }) => `The old tests could not be run on your code, so read how your change treats them. ${because}`,
  ],
  "no-changed-tests": [
    "Prove found no test among the changed files.",
    () => "Your change adds or edits no test, so there is nothing to prove.",
  ],
  "proof-unnamed": [
    "Prove ran a command whose output names no tests.",
    ({ hasFailed }) =>
      `With your tests on the code as it was, the command ${hasFailed ? "fails" : "passes"}. Its output names no tests, so none is listed.`,
  ],
  "not-measured": [
    "Cover cannot tell which lines of some changed files ran.",
    ({ paths }) =>
      `It cannot be told which lines of ${someOf(paths, 3)} ran, so they are not counted. Have the command write an LCOV or Cobertura report into the tree, or build with source maps.`,
  ],
  "measured-in-part": [
    "Some tests or processes of the run that measured lines did not reach their end.",
    () => "Some tests or processes did not reach their end while lines were measured, so a line may have run unseen.",
  ],
  "not-covered": [
    "Cover could not be carried out. The verdict stands.",
    ({ because }) => `The verdict stands, but no lines could be measured. ${because}`,
  ],
  "not-explained": [
    "Blame or prove could not be carried out. The verdict stands.",
    ({ because }) => `The verdict stands, but nothing could be run on parts of your change. ${because}`,
  ],
} satisfies Partial<Wordings>
