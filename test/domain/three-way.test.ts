import { expect, it } from "vitest"
import { LINK } from "../../src/domain/entry.ts"
import { decide } from "../../src/domain/three-way.ts"

/** A letter is a content. `+` makes it executable, `!` private and `@` a link. `-` is no file. */
const entry = (text) =>
  text === "-" ? undefined : { hash: text[0], size: 1, mode: { "+": 0o755, "!": 0o600, "@": LINK }[text[1]] ?? 0o644 }

const outcome = (kind, versions, isForced = false) => {
  const [ancestor, here, there] = versions.split(" ").map(entry)
  const decision = decide(kind, { ancestor, here, there }, isForced)
  return decision.action === "take" && decision.isExecutable ? "take+" : decision.action
}

const TABLE = [
  // ancestor here there, plain, changes, overwritten
  ["a a a", "none", "none", "none"],
  ["a b b", "none", "none", "none"],
  ["- b b", "none", "none", "none"],
  ["a - -", "none", "none", "none"],
  ["a a! a", "none", "none", "none"],
  ["a a b", "take", "take", "take"],
  ["a a a@", "take", "take", "take"],
  ["a a -", "take", "take", "take"],
  ["- - b", "take", "take", "take"],
  ["a b a", "keep", "keep", "keep"],
  ["a a@ a", "keep", "keep", "keep"],
  ["- b -", "keep", "keep", "keep"],
  ["a - a", "take", "keep", "take"],
  ["a b c", "take", "conflict", "conflict"],
  ["- b c", "take", "conflict", "conflict"],
  ["a b -", "take", "conflict", "conflict"],
  ["a - b", "take", "conflict", "take"],
  ["a a a+", "take+", "take+", "take+"],
  ["a+ a+ a", "take", "take", "take"],
  ["a a+ a", "keep", "keep", "keep"],
  ["a b b+", "take+", "take+", "take+"],
  ["a b a+", "keep", "keep", "keep"],
  ["a a+ b", "take+", "take+", "take+"],
  ["a+ a b+", "take", "take", "take"],
  ["a a b+", "take+", "take+", "take+"],
]

it.each(TABLE)("decides %s", (versions, ...expected) => {
  expect(["plain", "changes", "overwritten"].map((kind) => outcome(kind, versions))).toEqual(expected)
})

it("takes the box's version of whatever differs when forced", () => {
  for (const [versions, plain] of TABLE)
    expect(outcome("changes", versions, true)).toBe(
      plain === "none" ? "none" : versions.endsWith("+") ? "take+" : "take",
    )
})
