// Makes runs of the JUnit reports that a command wrote.
import { readFileSync } from "node:fs"
import { quietly } from "../../fs/disk.ts"
import type { ReadRun } from "../lines/output.ts"
import { Tally } from "../lines/tally.ts"
import { type ReportFile, ReportParser } from "./cases.ts"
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

/** Reads the reports of one command. */
export class ReportsReader {
  private room = MOST_CASES

  /** `clean` takes the tree's own path out of a line. */
  constructor(
    private readonly tree: string,
    private readonly clean: (line: string) => string,
  ) {}

  /** `shortfalls` say why reports are missing. `gaps` say why tests may be, and count only if there is a report. */
  read(
    paths: ReadonlyArray<string>,
    told: ReadonlyArray<Told>,
    shortfalls: ReadonlyArray<string>,
    gaps: ReadonlyArray<string>,
  ): ReadRun | undefined {
    const files = paths
      .map((path) => this.parse(path))
      .filter((file) => file.fault !== undefined || !told.some((one) => repeats(file, one)))
    if (files.length + shortfalls.length === 0) return undefined
    const tally = new Tally(junit.name)
    for (const why of [...shortfalls, ...gaps]) tally.leftOut(why)
    for (const { path, fault, cases } of files) {
      if (fault !== undefined) tally.leftOut(`the report ${path} ${fault}`)
      for (const { scope, name, outcome, isWhole, explanation } of cases)
        if (isWhole) tally.broke(scope, "failed as a whole", explanation)
        else tally.tested({ scope, name }, outcome, explanation)
    }
    tally.finish()
    return { runner: junit.name, events: tally.runs().flat() }
  }

  private parse(path: string): ReportFile {
    const parser = new ReportParser(path, this.clean, this.room)
    const bytes = quietly(() => readFileSync(`${this.tree}/${path}`)) ?? Buffer.alloc(0)
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) parser.write(bytes.subarray(at, at + CHUNK_BYTES))
    const file = parser.end()
    this.room -= file.cases.length
    return file
  }
}
