// The part of a change that is about tests: which tests it touches, and how to take it back.
import { posix } from "node:path"
import { isWithin, nameOf, type RelPath } from "../../domain/path.ts"
import { groupBy, literalPattern } from "../../domain/text.ts"
import { isTestFile, isTestSettings, isTestSide } from "../../ecosystems/all.ts"
import { fileOf, type Result } from "../attempt.ts"
import { asText, type ChangedFile, type Hunk, linesOf } from "./hunks.ts"

/** A line that declares a test. Its last group that matched is the name. */
const DECLARATIONS: ReadonlyArray<RegExp> = [
  /^\s*(?:await )?(?:it|test|specify|@test)(?:\.\w+)*\s*\(?\s*(["'`])((?:\\.|(?!\1).)+)\1/,
  /^\s*(?:async )?def (test\w*)/,
  /^func ((?:Test|Example|Fuzz)\w*)\(/,
]
/** Rust and Java mark a test on a line above its name. */
const ATTRIBUTE = /^\s*(?:#\[(?:\w+::)?test\b|@Test\b)/
const MARKED = /\b(?:fn|void|fun) (\w+)/

/** Rust tests live beside their code, in a module that ends at the first brace in the margin. */
const isAmongRustTests = ({ file, newAt, added, removed }: Hunk): boolean => {
  const first = [...added, ...removed].find((line) => line.trim()) ?? ""
  if (/^\s*#\[(?:cfg\(test\)|(?:\w+::)?test|ignore.*|should_panic.*)\]/.test(first)) return true
  const before = linesOf(file.after).slice(0, newAt)
  const start = before.findLastIndex(
    (line, at) => line.startsWith("#[cfg(test)]") && /^mod \w+ \{/.test(before[at + 1] ?? ""),
  )
  return start !== -1 && !before.slice(start).some((line) => line.startsWith("}"))
}

export const isTestHunk = (hunk: Hunk): boolean =>
  isTestSide(hunk.file.path) || (hunk.file.path.endsWith(".rs") && !hunk.isWhole && isAmongRustTests(hunk))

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
  [...groupBy(hunks, ({ file }) => file.path).values()].flatMap((own) => {
    const { file } = own[0] as Hunk
    const lines = linesOf(file.after).map(asText)
    return lines.flatMap((_, start) => {
      const name = nameAt(lines, start)
      if (name === undefined) return []
      const end = endOf(lines, start)
      const touches = ({ isWhole, newAt, added }: Hunk): boolean =>
        isWhole || (newAt < end && newAt + added.length > start)
      return own.some(touches) ? { path: file.path, name } : []
    })
  })

/** Whether a test's full name is, or lies within, the test that is declared with this name. */
export const hasName = (fullName: string, name: string): boolean =>
  new RegExp(`(?:^| > |::|[./])${literalPattern(name)}(?:$| > |[/[]| \\()`).test(fullName)

/** What a change does to the tests. */
export interface TestSide {
  /** The hunks that the old tests do without. */
  readonly hunks: ReadonlyArray<Hunk>
  readonly editedTests: ReadonlyArray<EditedTest>
  /** The files that held tests before, and that the change edits or deletes. */
  readonly oldFiles: ReadonlyArray<ChangedFile>
  /** It touches a helper, a snapshot, a runner's settings or the command, so any test may be affected. */
  readonly reachesAll: boolean
  /** It touches files that are neither tests nor settings, such as fixtures, from which tests may be made. */
  readonly hasChangedData: boolean
  /** Whether either tree has this file. Tests may also run from files that a build has made. */
  readonly isSource: (path: string) => boolean
}

/** `isCommandChanged`: it touches what starts the tests. Nothing if it touches nothing of the test side. */
export const testSideOf = (
  all: ReadonlyArray<Hunk>,
  scripts: ReadonlySet<RelPath>,
  isCommandChanged: boolean,
  isSource: TestSide["isSource"],
): TestSide | undefined => {
  const hunks = all.filter((hunk) => isTestHunk(hunk) || scripts.has(hunk.file.path))
  if (hunks.length === 0 && !isCommandChanged) return undefined
  const files = [...new Set(hunks.map(({ file }) => file))]
  const holdsTests = ({ path }: ChangedFile): boolean => !scripts.has(path) && (isTestFile(path) || !isTestSide(path))
  // A new helper or fixture is used by new tests alone, whereas new settings and mocks act on every test.
  const isHarmless = ({ kind, path }: ChangedFile): boolean =>
    kind === "added" ? !isTestSettings(path) && !path.includes("__mocks__/") : /\.md$/i.test(nameOf(path))
  return {
    hunks,
    isSource,
    editedTests: editedTests(hunks),
    oldFiles: files.filter((file) => file.kind !== "added" && holdsTests(file)),
    reachesAll: isCommandChanged || files.some((file) => !holdsTests(file) && !isHarmless(file)),
    hasChangedData: files.some((file) => !holdsTests(file) && !scripts.has(file.path) && !isTestSettings(file.path)),
  }
}

const stemOf = (path: string): string => posix.basename(path).replace(/\.\w+$/, "")

/** Whether a test may be written in this file. */
export const mayBeIn = ({ isSource }: TestSide, result: Result, path: string): boolean => {
  const file = fileOf(result)
  const place = result.failure?.file
  if (file === path || place === path) return true
  if (isSource(file) && !file.endsWith(".rs")) return false
  // It was built from a file of the same name, or its scope is a package or a binary that is made of many.
  if (/\.[cm]?[jt]sx?$/.test(file)) return stemOf(file) === stemOf(path)
  return (
    !(place !== undefined && isTestFile(place as RelPath)) && isWithin(path as RelPath, result.source.folder as RelPath)
  )
}
