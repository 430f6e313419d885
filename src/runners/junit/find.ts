// Finds the JUnit reports that a command wrote. Asking a runner to write one would change, and can break, the command.
import { closeSync, lstatSync, openSync, readdirSync, readSync } from "node:fs"
import { posix } from "node:path"
import { MOST_REPORT_BYTES, MOST_REPORTS } from "../../domain/limits.ts"
import { foldersOf, type RelPath, STATE_FOLDER } from "../../domain/path.ts"
import { quietly } from "../../fs/disk.ts"
import { globPattern } from "../shell/packages.ts"

const MOST_FOLDERS = 100_000
const HEAD_BYTES = 4096

/** They are large, and no runner reports into them. */
const PASSED_OVER: ReadonlySet<string> = new Set([".git", "node_modules", "site-packages", "__pycache__", STATE_FOLDER])
const ROOT_ELEMENT = /<(?![?!])([\w:-]+)[\s/>]/
const REPORT_NAME = /junit|xunit|^TEST-|report|result|rspec/i

export interface ReportSearch {
  /** Both are absolute. `globs` count from `folder`. */
  readonly tree: string
  readonly folder: string
  readonly globs: ReadonlyArray<string>
  readonly sinceMs: number
}

export const headOf = (file: string): string => {
  const descriptor = openSync(file, "r")
  const head = Buffer.alloc(HEAD_BYTES)
  try {
    return head.toString("utf8", 0, readSync(descriptor, head))
  } finally {
    closeSync(descriptor)
  }
}

/** A runner that died may have left only the start of one, which must not pass for no report at all. */
const isReport = (file: string, hasReportName: boolean): boolean => {
  const root = ROOT_ELEMENT.exec((quietly(() => headOf(file)) ?? "").replace(/<!--.*?-->/gs, ""))?.[1]
  return root === undefined ? hasReportName : root === "testsuite" || root === "testsuites"
}

/** The files that `isWanted` takes, by their paths in the tree. Links are not followed. */
export const filesIn = (
  tree: string,
  isWanted: (path: string) => boolean,
): { paths: Array<string>; isCut: boolean } => {
  const folders = [""]
  const paths: Array<string> = []
  for (const [visited, folder] of folders.entries()) {
    if (visited === MOST_FOLDERS) return { paths, isCut: true }
    for (const found of quietly(() => readdirSync(`${tree}/${folder}`, { withFileTypes: true })) ?? []) {
      if (found.isDirectory() && !PASSED_OVER.has(found.name)) folders.push(`${folder}${found.name}/`)
      else if (found.isFile() && isWanted(folder + found.name)) paths.push(folder + found.name)
    }
  }
  return { paths, isCut: false }
}

/** A name counts at any depth below the folder, and a folder stands for the files in it. */
const matcherFor = ({ tree, folder }: ReportSearch, glob: string): ((path: string) => boolean) => {
  const pattern = globPattern(posix.join(posix.relative(tree, folder), glob.includes("/") ? glob : `**/${glob}`))
  return (path) => [path, ...foldersOf(path as RelPath)].some((one) => pattern.test(one))
}

export interface FoundReport {
  /** Within the tree. */
  readonly path: string
  readonly writtenMs: number
}

/** `shortfalls` say why reports may be missing, in words that follow "because". */
export const findReports = (search: ReportSearch): { reports: Array<FoundReport>; shortfalls: Array<string> } => {
  const { tree, globs, sinceMs } = search
  const matchers = globs.map((glob) => matcherFor(search, glob))
  const isNamed = globs.length > 0
  const times = new Map<string, number>()
  let room = MOST_REPORT_BYTES
  let isTooLarge = false

  const found = filesIn(tree, (path) => {
    const isCandidate = isNamed ? matchers.some((matches) => matches(path)) : path.endsWith(".xml")
    const stats = isCandidate ? quietly(() => lstatSync(`${tree}/${path}`)) : undefined
    // A copy or a move of an old report has only a new ctime, and a file from the future only a new mtime.
    if (stats === undefined || Math.min(stats.mtimeMs, stats.ctimeMs) < sinceMs) return false
    if (!isReport(`${tree}/${path}`, isNamed ? path.endsWith(".xml") : REPORT_NAME.test(posix.basename(path))))
      return false
    times.set(path, stats.ctimeMs)
    const fits = stats.size <= room
    if (fits) room -= stats.size
    else isTooLarge = true
    return fits
  })

  const missing = globs.filter((_, at) => !found.paths.some((path) => matchers[at]?.(path)))
  const shortfalls = missing.map((glob) => `it wrote no JUnit report that matches ${glob}`)
  if (found.isCut || isTooLarge || found.paths.length > MOST_REPORTS)
    shortfalls.push("it wrote more JUnit reports than can be read")
  const paths = found.paths.sort().slice(0, MOST_REPORTS)
  return { reports: paths.map((path) => ({ path, writtenMs: times.get(path) ?? sinceMs })), shortfalls }
}
