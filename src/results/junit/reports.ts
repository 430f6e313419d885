// Adds what a run's JUnit reports tell to what its output told.
import type { Reading, Report } from "../evidence.ts"
import { closed, reportOn } from "../read/output.ts"
import { Allowance, type Program, Tally } from "../tally.ts"
import { type ReportFile, ReportParser, type TestCase } from "./cases.ts"

const MOST_CASES = 200_000

/** Whatever tells its results in JUnit XML and not in its output. */
export const junit: Program = {
  name: "JUnit",
  command:
    /^(?:mvnw?|gradlew?)(?= )(?:(?! -D(?:skipTests|maven\.test\.skip)| -x test).)* (?:\S*:)?(?:\w*[tT]est|check|build|verify|package|install)(?!\S)(?!.* -DskipTests)|^(?:php \S*)?(?:phpunit|pest|paratest|rspec)\b|^dotnet test\b|^java\b.*(?:ConsoleLauncher|junit-platform-console)|[ =](?:--?[\w-]*|jest-|mocha-)?(?:junit|xunit)(?:-?xml|file|-reporter)?(?:[ =]|$)/,
  bails: / --(?:fail-fast|stop-on-\w+)\b|skipAfterFailureCount/,
}

/** A build tool says this where it gave up on tests, of which it then writes no report. */
const GAVE_UP =
  /forked VM terminated|COMPILATION ERROR|Compilation failed|finished with non-zero exit value|active test run was aborted|: error CS\d|errors? occurred outside of examples/

const squashed = (name: string): string => name.replace(/[^\p{L}\d]+/gu, "").toLowerCase()

/** Whether the file only says again what a runner has printed. */
const repeats = ({ cases }: ReportFile, { failures, counts }: Report): boolean => {
  const failed = cases.filter(({ outcome }) => outcome === "failed")
  if (failed.length === 0)
    return failures.length === 0 && cases.filter(({ outcome }) => outcome === "passed").length === counts?.passed
  if (failed.length > failures.length) return false
  const printed = failures.map(({ name }) => squashed(name)).join(" ")
  return failed.every(({ name }) => printed.includes(squashed(name)))
}

const enter = (tally: Tally, { scope, name, outcome, isWhole, explanation }: TestCase): void => {
  if (isWhole) return void tally.broke(scope, "failed as a whole", explanation)
  const title = scope === "" ? name : `${scope} > ${name}`
  tally.list(title, outcome)
  if (outcome === "failed") tally.named(scope, title, explanation)
  else tally.counts[outcome]++
}

/** Reads the report files of one run, each in turn and as it comes. */
export class ReportsReader {
  private readonly files: Array<ReportFile> = []
  private parser: ReportParser | undefined
  private room = MOST_CASES

  /** `clean` takes the tree's own path out of a line. */
  constructor(private readonly clean: (line: string) => string) {}

  /** The bytes that follow are this file's. */
  open(path: string): void {
    this.close()
    this.parser = new ReportParser(path, this.clean, this.room)
  }

  add(bytes: Buffer): void {
    this.parser?.write(bytes)
  }

  /** `shortfall` says why reports may be missing, in words that follow "because". */
  addTo(reading: Reading, shortfall: string | undefined): Reading {
    this.close()
    const news = this.files.filter(
      (file) => file.fault !== undefined || !reading.reports.some((report) => repeats(file, report)),
    )
    if (news.length === 0 && shortfall === undefined) return reading
    const allowance = new Allowance()
    const tally = new Tally(junit.name, allowance)
    const gaveUp = reading.lines.alarming.find(([line]) => GAVE_UP.test(line))?.[0]
    for (const why of [shortfall, gaveUp && `it printed "${gaveUp}"`]) if (why !== undefined) tally.leftOut({ why })
    for (const { path, cases, fault } of news) {
      if (fault !== undefined) tally.leftOut({ why: `the report ${path} ${fault}` })
      for (const one of cases) enter(tally, one)
    }
    const failures = tally.failures.map((failure) => closed(failure))
    return { ...reading, reports: [...reading.reports, reportOn([tally], failures, allowance.isExceeded)] }
  }

  private close(): void {
    const file = this.parser?.end()
    if (file !== undefined) this.files.push(file)
    this.room -= file?.cases.length ?? 0
    this.parser = undefined
  }
}
