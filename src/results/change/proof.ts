// Which tests a change adds or edits, and what they do on the code as it was.
import { posix } from "node:path"
import { child, isWithin, type RelPath } from "../../domain/path.ts"
import { type Failure, failuresOf, labelOf, type RunEvidence } from "../evidence.ts"
import { asText, type Hunk, linesOf } from "./hunks.ts"

const TEST_FILE =
  /(^|\/)(tests?|specs?|__tests__|__snapshots__|__mocks__|testdata|fixtures)\/|[._-](test|spec)s?\.\w+$|(^|\/)(test[_-][^/]*|tests?\.\w+|conftest\.py)$|Tests?\.(java|kt|cs|php)$|\.bats$/

/** A line that declares a test. Its last group that matched is the name. */
const DECLARATIONS: ReadonlyArray<RegExp> = [
  /^\s*(?:await )?(?:it|test|specify|@test)(?:\.(?:only|concurrent|serial))?\s*\(?\s*(["'`])((?:\\.|(?!\1).)+)\1/,
  /^\s*(?:async )?def (test\w*)/,
  /^func ((?:Test|Example|Fuzz)\w*)\(/,
]
/** Rust and Java mark a test on a line above its name. */
const ATTRIBUTE = /^\s*(?:#\[(?:\w+::)?test\b|@Test\b)/
const MARKED = /\b(?:fn|void|fun) (\w+)/

const SKIPS = /\b(?:skip|skipif|xfail|todo)\b|\.Skip|#\[ignore/i

const ONLY_FAILS_TO_LOAD = " (only fails to load)"

/** Rust tests live beside their code, in a module that ends at the first brace in the margin. */
const isAmongRustTests = ({ file, newAt, added }: Hunk): boolean => {
  if (/^\s*#\[(?:cfg\(test\)|(?:\w+::)?test)\]/.test(added.find((line) => line.trim()) ?? "")) return true
  const before = linesOf(file.after).slice(0, newAt)
  const start = before.findLastIndex(
    (line, at) => line.startsWith("#[cfg(test)]") && /^mod \w+ \{/.test(before[at + 1] ?? ""),
  )
  return start !== -1 && !before.slice(start).some((line) => line.startsWith("}"))
}

export const isTestHunk = (hunk: Hunk): boolean =>
  TEST_FILE.test(hunk.file.path) || (hunk.file.path.endsWith(".rs") && isAmongRustTests(hunk))

const nameAt = (lines: ReadonlyArray<string>, at: number): string | undefined => {
  const line = lines[at] as string
  if (ATTRIBUTE.test(line)) return MARKED.exec(lines.slice(at, at + 4).join(" "))?.[1]
  const name = DECLARATIONS.map((pattern) => pattern.exec(line)?.at(-1)).find(Boolean)
  return name?.includes("${") ? undefined : name?.replace(/\\(.)/g, "$1")
}

export interface EditedTest {
  readonly path: RelPath
  readonly name: string
}

const indentOf = (line: string): number => line.search(/\S/)

/** A test ends before the next line that is indented no further, apart from brackets that close it. */
const endOf = (lines: ReadonlyArray<string>, start: number): number => {
  const body = start + (ATTRIBUTE.test(lines[start] as string) ? 2 : 1)
  const isOutside = (line: string): boolean => line.trim() !== "" && indentOf(line) <= indentOf(lines[start] as string)
  let end = lines.findIndex((line, at) => at >= body && isOutside(line) && !/^\s*[)\]}]/.test(line))
  if (end === -1) end = lines.length
  while (lines[end - 1]?.trim() === "") end--
  return end
}

/** The tests whose own lines these hunks touch. */
export const editedTests = (hunks: ReadonlyArray<Hunk>): Array<EditedTest> =>
  [...new Set(hunks.map(({ file }) => file))].flatMap((file) => {
    const lines = linesOf(file.after).map(asText)
    const own = hunks.filter((hunk) => hunk.file === file)
    return lines.flatMap((_, start) => {
      const name = nameAt(lines, start)
      if (name === undefined) return []
      const end = endOf(lines, start)
      const touches = ({ isWhole, newAt, added }: Hunk): boolean =>
        isWhole || (newAt < end && newAt + added.length > start)
      return own.some(touches) ? { path: file.path, name } : []
    })
  })

export interface TestProof {
  readonly failWithoutChange: ReadonlyArray<string>
  readonly passAnyway: ReadonlyArray<string>
  /** The run does not show what became of these. */
  readonly unproven: ReadonlyArray<string>
}

const hasName = (title: string, name: string): boolean =>
  title === name ||
  title.endsWith(` ${name}`) ||
  title.split(/ > |::|[/.]/).some((part) => part.replace(/\[.*\]$/, "") === name)

const mayBeIn = ({ file, scope }: Failure, path: string): boolean =>
  file === undefined
    ? !/\.[a-z]{1,3}$/.test(scope) || `/${path}`.endsWith(`/${scope}`)
    : `/${path}`.endsWith(`/${file}`)

/** Go compiles each folder by itself. Other compilers give up on the whole project. */
const keepsFromLoading = (failure: Failure, path: string, within: RelPath): boolean => {
  const folderOf = (file: string): string => posix.dirname(`/${file}`)
  if (!path.endsWith(".go"))
    return failure.kind === "diagnostic" || (failure.kind === "whole" && mayBeIn(failure, path))
  return failure.kind === "diagnostic" && folderOf(path) === folderOf(child(within, failure.scope))
}

/** `old` is the run of the user's tests on the baseline's code, and `mine` their run on the user's. Both ran in `within`. */
export const proveTests = (
  hunks: ReadonlyArray<Hunk>,
  mine: RunEvidence,
  old: RunEvidence,
  within: RelPath,
): TestProof => {
  const failsAnyway = new Set(failuresOf(mine).map(labelOf))
  const failures = failuresOf(old).filter((failure) => !failsAnyway.has(labelOf(failure)))
  const paths = [...new Set(hunks.map(({ file }) => file.path))]
  const caught = failures.filter((failure) => failure.kind === "test" && paths.some((path) => mayBeIn(failure, path)))
  const proof = {
    failWithoutChange: caught.map(labelOf),
    passAnyway: [] as Array<string>,
    unproven: [] as Array<string>,
  }
  const listed = old.reports.flatMap(({ tests }) => tests)
  const gaps = old.reports.flatMap((report) => report.gaps)
  const isComplete = !old.timedOut && old.reports.length > 0 && gaps.every(({ only }) => only !== undefined)
  const namesPasses = listed.some(({ outcome }) => outcome === "passed")

  for (const { path, name } of editedTests(hunks)) {
    const isThis = (failure: Failure): boolean => hasName(failure.title, name) && mayBeIn(failure, path)
    if ([...caught, ...failuresOf(mine)].some(isThis)) continue
    const outcomes = listed.filter(({ title }) => hasName(title, name)).map(({ outcome }) => outcome)
    const label = `${path} > ${name}`
    const isSkipped = hunks.some(({ file, added }) => file.path === path && added.some((line) => SKIPS.test(line)))
    const hasPassedUnnamed = isComplete && !namesPasses && outcomes.length === 0 && !isSkipped && isWithin(path, within)
    if (failures.some((failure) => keepsFromLoading(failure, path, within)))
      proof.failWithoutChange.push(label + ONLY_FAILS_TO_LOAD)
    else if (outcomes.includes("passed") || hasPassedUnnamed) proof.passAnyway.push(label)
    else proof.unproven.push(label)
  }
  return proof
}
