import { expect, it } from "vitest"
import { searchCulprit } from "../../src/verdict/change/culprit.ts"
import { hunksOf, patched, shownHunk } from "../../src/verdict/change/hunks.ts"
import { editedTests } from "../../src/verdict/change/test-side.ts"
import { dice } from "../support/dice.ts"

/** `needs` are pairs of a hunk and another without which it does not build. */
const search = (count, guilty, { needs = [], perFile = 1 } = {}) => {
  const steps = searchCulprit(Array.from({ length: count }, (_, hunk) => String(Math.floor(hunk / perFile))))
  let [runs, step] = [0, steps.next()]
  for (; !step.done; runs++) {
    const has = (hunk) => step.value.mixture.includes(hunk)
    const builds = needs.every(([hunk, needed]) => !has(hunk) || has(needed))
    step = steps.next(!builds ? "unknown" : guilty.every(has) ? "failed" : "passed")
  }
  return { culprit: step.value, runs }
}

const ALL = [...Array(32).keys()]

it.each([1, 3, 5, 11, 32])("names any one hunk among 32 in at most 13 runs, with %d to a file", (perFile) => {
  for (const guilty of ALL) {
    const { culprit, runs } = search(32, [guilty], { perFile })
    expect([culprit, runs <= 13]).toEqual([[guilty], true])
  }
})

it("finds any two hunks that fail only together, within the limit of runs", () => {
  for (const first of ALL)
    for (const second of ALL.slice(first + 1)) {
      const { culprit, runs } = search(32, [first, second])
      expect([culprit, runs < 40]).toEqual([[first, second], true])
    }
})

it.each([
  ["one hunk", 1, [0], [], [0]],
  ["a culprit with the hunk that it needs", 16, [3], [[3, 12]], [3, 12]],
  ["a culprit that others need", 16, [3], [[12, 3]], [3]],
  [
    "a culprit beside hunks that need each other",
    16,
    [5],
    [
      [1, 14],
      [14, 1],
      [7, 8],
    ],
    [5],
  ],
  ["nobody, if the test fails without any hunk", 8, [], [], undefined],
])("blames %s", (_, count, guilty, needs, culprit) => {
  expect(search(count, guilty, { needs }).culprit).toEqual(culprit)
})

const edited = (before, after, path = "a.js") => ({
  path,
  kind: before === undefined ? "added" : after === undefined ? "deleted" : "edited",
  before: before === undefined ? undefined : Buffer.from(before),
  after: after === undefined ? undefined : Buffer.from(after),
})

it("gives back each file, byte for byte, from none of its hunks and from all", () => {
  for (let seed = 0; seed < 200; seed++) {
    const roll = dice(seed)
    const text = () =>
      Array.from({ length: roll.below(12) }, () => roll.pick(["a\n", "b\r\n", "\n", "é", "\ufeffc\n"])).join("")
    const file = edited(`x${text()}`, `y${text()}`)
    expect([patched(file, []), patched(file, hunksOf(file))]).toEqual([file.before, file.after])
  }
})

it.each([
  [
    "edits",
    edited("a\nb\nc\nd\n", "A\n!\nb\nd\né\n"),
    [
      [1, 2, "-a\n+A\n+!"],
      [4, 4, "-c"],
      [5, 5, "+é"],
    ],
  ],
  ["a new file", edited(undefined, "a\nb\n"), [[1, 2, "+a\n+b"]]],
  ["a deleted file", edited("a\n", undefined), [[0, 0, "-a"]]],
  ["a binary file", edited("\0a", "\0b"), [[1, 1, "(the whole file was edited)"]]],
  ["a new mode", edited("a\n", "a\n"), [[1, 1, "(the whole file was edited)"]]],
  ["a lockfile", edited("a\nb\nc\n", "A\nb\nC\n", "package-lock.json"), [[1, 3, "-a\n-c\n+A\n+C"]]],
])("shows %s by the lines of the user's file", (_, file, shown) => {
  expect(
    hunksOf(file)
      .map(shownHunk)
      .map(({ startLine, endLine, diff }) => [startLine, endLine, diff]),
  ).toEqual(shown)
})

it.each([
  ["a.test.js", 'it("one", () => {\n  a()\n})\n', (old) => `${old}\ntest('it\\'s two', () => {})\n`, ["it's two"]],
  ["a.test.js", 'it("one", () => {\n  a()\n})\nit("two", () => {})\n', (old) => old.replace("a()", "b()"), ["one"]],
  ["a.test.js", 'import a\nit("one", () => {})\n', (old) => old.replace("import a", "import b"), []],
  ["test_a.py", "def test_one():\n    a()\n\ndef test_two():\n    a()\n", (old) => `${old}    b()\n`, ["test_two"]],
  ["a_test.go", "package a\n", (old) => `${old}func TestOne(t *testing.T) {\n}\n`, ["TestOne"]],
  ["lib.rs", "fn a() {}\n", (old) => `${old}#[test]\nfn one() {\n    a()\n}\n`, ["one"]],
])("finds the tests that an edit of %s touches", (path, before, edit, names) => {
  expect(editedTests(hunksOf(edited(before, edit(before), path))).map(({ name }) => name)).toEqual(names)
})
