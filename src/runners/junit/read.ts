// Makes one run of the JUnit reports that a command wrote.
import { readFileSync } from "node:fs"
import { quietly } from "../../fs/disk.ts"
import type { ReadRun } from "../lines/output.ts"
import { Tally } from "../lines/tally.ts"
import { type ReportFile, ReportParser } from "./cases.ts"
import { findReports, type ReportSearch } from "./find.ts"
import { junit } from "./runner.ts"

const MOST_CASES = 200_000
const CHUNK_BYTES = 65_536

/** What a runner has told already. */
export interface Told {
  /** The names of its failures. */
  readonly failures: ReadonlyArray<string>
  readonly passed: number
}

const squashed = (name: string): string => name.replace(/[^\p{L}\d]+/gu, "").toLowerCase()

/** Whether the file only says again what a runner has told. */
const repeats = ({ cases }: ReportFile, { failures, passed }: Told): boolean => {
  const failed = cases.filter(({ outcome }) => outcome === "failed")
  if (failed.length === 0)
    return failures.length === 0 && cases.filter(({ outcome }) => outcome === "passed").length === passed
  if (failed.length > failures.length) return false
  const told = failures.map(squashed).join(" ")
  return failed.every(({ name }) => told.includes(squashed(name)))
}

/** `gaps` are known reasons why tests may be missing. They count only if there is a report. */
export const readReports = (
  search: ReportSearch,
  clean: (line: string) => string,
  told: ReadonlyArray<Told>,
  gaps: ReadonlyArray<string>,
): ReadRun | undefined => {
  const { paths, shortfalls } = findReports(search)
  const tally = new Tally(junit.name)
  let room = MOST_CASES
  let hasNews = shortfalls.length > 0
  for (const path of paths) {
    const parser = new ReportParser(path, clean, room)
    const bytes = quietly(() => readFileSync(`${search.tree}/${path}`)) ?? Buffer.alloc(0)
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) parser.write(bytes.subarray(at, at + CHUNK_BYTES))
    const file = parser.end()
    if (file.fault !== undefined) tally.leftOut(`the report ${path} ${file.fault}`)
    else if (told.some((one) => repeats(file, one))) continue
    hasNews = true
    room -= file.cases.length
    for (const { scope, name, outcome, isWhole, explanation } of file.cases)
      if (isWhole) tally.broke(scope, "failed as a whole", explanation)
      else tally.tested({ scope, name }, outcome, explanation)
  }
  if (!hasNews) return undefined
  for (const why of [...shortfalls, ...gaps]) tally.leftOut(why)
  tally.finish()
  return { runner: junit.name, events: tally.runs().flat() }
}
