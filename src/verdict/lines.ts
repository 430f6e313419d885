// What can be told of a part from its exit code and its lines. They can show a failure, and never its absence.
import { distinct } from "../domain/text.ts"
import { RUNNERS } from "../runners/all.ts"
import type { OutputLines } from "../runners/events.ts"
import { normalise } from "../runners/lines/normalise.ts"
import { failuresIn, type Part } from "./attempt.ts"

/** A total such as "2 failed, 5 passed", or a tool's own lines. They differ between trees without being failures. */
const BOOKKEEPING =
  /\b\d+ (?:passed|failed|errors?)\b|\b(?:failures|errors)=\d|^(?:#|ℹ) fail \d|^npm (?:error|ERR!|notice)|^⎯|^[>$] /

/** A package or a program that is not installed. A relative import is the project's own. */
const NOT_INSTALLED =
  /Cannot find (?:module|package) '[^./]|No module named|: (?:command )?not found$|could not determine executable|no required module provides|no matching package named/m

/** The command needs something that only the user's tree has, or that neither has. */
const NOT_THERE =
  /Missing script|Could not read package\.json|No rule to make target|can't open file|cannot open \S+: No such file/

/** A runner can fail for these though none of its tests does. */
const FAILS_BESIDE_TESTS = /coverage.*(?:threshold|not met|not reached)|threshold.*coverage|segmentation fault/i

export const mergeLines = (all: ReadonlyArray<OutputLines>): OutputLines => {
  const alarming = new Map<string, number>()
  for (const [line, count] of all.flatMap((lines) => lines.alarming))
    alarming.set(line, count + (alarming.get(line) ?? 0))
  const isCut = (kind: "alarming" | "other"): boolean => all.some((lines) => lines.isCut[kind])
  return {
    alarming: [...alarming],
    other: distinct(all.flatMap((lines) => lines.other)),
    isCut: { alarming: isCut("alarming"), other: isCut("other") },
  }
}

export const alarmsOf = ({ lines }: Part): Array<string> => lines.alarming.map(([line]) => line)

/** The lines that look like failures and that `part` printed more often than any of `others`. */
export const alarmsOnlyIn = (part: Part, others: ReadonlyArray<Part>): Array<string> => {
  const counts = others.map(({ lines }) => new Map(lines.alarming))
  return part.lines.alarming.flatMap(([line, count]) =>
    counts.every((other) => count > (other.get(line) ?? 0)) ? line : [],
  )
}

export const withoutBookkeeping = (lines: ReadonlyArray<string>): Array<string> =>
  lines.filter((line) => !BOOKKEEPING.test(line))

/** What `part` printed and `others` did not: lines that look like failures first. */
export const linesOnlyIn = (part: Part, others: ReadonlyArray<Part>): Array<string> => {
  const theirs = new Set(others.flatMap(({ lines }) => lines.other))
  // A line that another run had no room for would look new.
  const isCut = others.some(({ lines }) => lines.isCut.other)
  return [...alarmsOnlyIn(part, others), ...(isCut ? [] : part.lines.other.filter((line) => !theirs.has(line)))]
}

const saidBy = (part: Part): Array<string> => [
  ...failuresIn(part).flatMap(({ failure }) => failure?.message.split("\n").map(normalise) ?? []),
  ...alarmsOf(part),
]

/** Where it says that a package or a program is not installed, and `others` do not. */
export const notInstalledIn = (part: Part, others: ReadonlyArray<Part> = []): Array<string> => {
  const theirs = new Set(others.flatMap(saidBy))
  return [...new Set(saidBy(part))].filter((line) => NOT_INSTALLED.test(line) && !theirs.has(line))
}

export const hasRunATest = ({ results }: Part): boolean =>
  results.some(({ kind, outcome }) => kind === "test" && outcome !== "skipped")

/** Whether it failed for want of a program, a script or a package, before any test. */
export const couldNotStart = (part: Part): boolean =>
  (part.exitCode ?? 0) !== 0 &&
  !hasRunATest(part) &&
  (part.exitCode === 126 ||
    part.exitCode === 127 ||
    [...saidBy(part), ...part.lines.other].some((line) => NOT_THERE.test(line) || NOT_INSTALLED.test(line)))

/** A runner says all that it fails for. Any other program that prints results may fail for more. */
export const mayFailForMore = ({ command, runs }: Part): boolean => {
  const words = command.split(/[\s/]+/)
  return !runs.every(
    ({ isProbed, source }) =>
      isProbed ||
      RUNNERS.some(({ name, programs }) => name === source.runner && programs.some((one) => words.includes(one))),
  )
}

/** Signs that a part failed for something beside its tests, which its runs in the baseline lack. */
export const unexplainedLines = (part: Part, others: ReadonlyArray<Part>): Array<string> => {
  const names = failuresIn(part).map(({ name }) => normalise(name.split(" > ").at(-1) ?? ""))
  return withoutBookkeeping(alarmsOnlyIn(part, others)).filter(
    (line) => FAILS_BESIDE_TESTS.test(line) || (mayFailForMore(part) && !names.some((name) => line.endsWith(name))),
  )
}
