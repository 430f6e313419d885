// How far a run got, and what became of the tests that it does not mention.

import { literalPattern, plural } from "../../domain/text.ts"
import type { FileChanges } from "../../wire/compare-messages.ts"
import {
  type Failure,
  type Gap,
  hasFailed,
  type ListedTest,
  listsEveryTest,
  type Report,
  type RunEvidence,
  reportOf,
} from "../evidence.ts"
import { junit } from "../junit/reports.ts"
import { withoutMeasured, withoutNumbers } from "../normalise.ts"
import { groupBy } from "./match.ts"
import { isNarrowed, whyItBails, whyStepsWereLeftOut } from "./steps.ts"
import { someTexts } from "./words.ts"

const COMMENT = /^\s*(?:\/\/|#(?!\[)|\/?\*)/
const TEST_FILE = /[._-](?:test|spec)\.\w+$/
const SKIPS = /\.Skip(?:Now|f)?\(/
const FOCUSES = /\b(?:(?:describe|context|suite|it|test)\.only|fit|fdescribe)\(["'`]/
/** Each is searched for in the edited lines. */
const MOST_SEARCHED = 500

/** What the lines that one tree has, and the other lacks, say about tests. */
class Edits {
  private readonly here: string
  private readonly there: string

  constructor(onlyHere: ReadonlyArray<string> = [], onlyThere: ReadonlyArray<string> = []) {
    const codeOf = (lines: ReadonlyArray<string>): string =>
      lines
        .filter((line) => !COMMENT.test(line))
        .join("\n")
        .replaceAll("\\", "")
    ;[this.here, this.there] = [codeOf(onlyHere), codeOf(onlyThere)]
  }

  get skipsATest(): boolean {
    return SKIPS.test(this.here)
  }

  get focusesOnATest(): boolean {
    return FOCUSES.test(this.here) && !FOCUSES.test(this.there)
  }

  /** The test, or a group of it, is written in the other tree's files more often than in this one's. */
  lacks(title: string): boolean {
    return [...title.split(/ > |::|\//), /^[\w.]+\.(\w+)$/.exec(title)?.[1] ?? title].some((part) => {
      const name = literalPattern(part.replace(/(?<=^\w+)(?:\(.*\)| with data set .*)(?:\[.*\])?$|\[.*\]$|\\/g, ""))
      const written = new RegExp(`["'\`]${name}["'\`]|\\b(?:def|class|func|fn|fun|function|void|Task) ${name}\\b`, "g")
      return (this.there.match(written)?.length ?? 0) > (this.here.match(written)?.length ?? 0)
    })
  }
}

/** The titles that `report` lists more often than `other`, which neither the files nor a skipped group account for. */
const unaccountedFor = (report: Report, other: Report, othersEdits: Edits): Array<string> => {
  const others = groupBy(other.tests, ({ title }) => withoutMeasured(title))
  const skipped = other.tests.filter(({ outcome }) => outcome === "skipped").map(({ title }) => `${title} > `)
  return report.tests
    .filter(({ title, outcome }) => others.get(withoutMeasured(title))?.pop() === undefined && outcome !== "skipped")
    .map(({ title }) => title)
    .filter(
      (title, at) =>
        at >= MOST_SEARCHED || !(othersEdits.lacks(title) || skipped.some((group) => title.startsWith(group))),
    )
}

/** The tests that only the other run had, if they are more than new names can make up for. */
const lostTests = (report: Report, other: Report | undefined, edits: Edits, othersEdits: Edits): Array<string> => {
  if (other === undefined || !listsEveryTest(report)) return []
  const lost = unaccountedFor(other, report, edits)
  const renamed = groupBy(unaccountedFor(report, other, othersEdits), withoutNumbers)
  return lost.filter((title) => renamed.get(withoutNumbers(title))?.pop() === undefined)
}

const ranIn = (report: Report | undefined): number => (report?.counts?.passed ?? 0) + (report?.counts?.failed ?? 0)

const covers = ({ only, except }: Gap, scope: string): boolean =>
  only === undefined ? !except?.includes(scope) : only === scope

/** One run, beside the run that it is compared with, if there is one. */
export class Reach {
  private readonly gaps = new Map<string, ReadonlyArray<Gap>>()
  private readonly leftOut: string | undefined
  private readonly edits: Edits
  private readonly othersEdits: Edits
  private readonly listed = new Map<Report, Map<string, Array<ListedTest>>>()

  constructor(
    private readonly run: RunEvidence,
    private readonly other: RunEvidence | undefined,
    private readonly changes: FileChanges | undefined,
    private readonly isMine: boolean,
  ) {
    const added = changes?.addedLines
    const removed = changes?.removedLines
    this.edits = isMine ? new Edits(added, removed) : new Edits(removed, added)
    this.othersEdits = isMine ? new Edits(removed, added) : new Edits(added, removed)
    for (const report of run.reports) this.gaps.set(report.runner, [...report.gaps, ...this.silentGaps(report)])
    this.leftOut = run.timedOut
      ? "it timed out (give it more time)"
      : (whyStepsWereLeftOut(run) ?? this.whyFewerStarts())
  }

  /** All that may have kept it from running a test, in words that follow "because". None if it was complete. */
  get shortfalls(): Array<string> {
    const whys = [...this.gaps.values()].flat().map(({ why }) => why)
    return [...new Set(this.leftOut === undefined ? whys : [this.leftOut, ...whys])]
  }

  /** Whether it is known to have got to where the other run had this failure. */
  reached(runner: string, failure: Failure): boolean {
    const report = reportOf(this.run, runner)
    if (report === undefined)
      return this.shortfalls.length === 0 && (!hasFailed(this.run) || this.run.reports.length > 0)
    if (this.gaps.get(runner)?.some((gap) => covers(gap, failure.scope))) return this.isListedAsPassed(report, failure)
    if (this.leftOut === undefined || this.isListedAsPassed(report, failure)) return true
    if (this.run.timedOut) return false
    return failure.package === "" ? failure.round < report.rounds : this.run.packages.failed.includes(failure.package)
  }

  /** Whether it ran and passed the test that has this failure in the other run. */
  passed(runner: string, failure: Failure): boolean {
    if (!this.reached(runner, failure)) return false
    if (this.changes?.deleted.some((path) => `/${path}`.endsWith(`/${failure.file ?? failure.scope}`))) return false
    const report = reportOf(this.run, runner)
    const others = this.other && reportOf(this.other, runner)
    if (failure.kind === "diagnostic") return true
    if (report === undefined || others === undefined || report.counts?.passed === 0) return false
    if (failure.kind === "whole") return true
    if (this.isListedAsPassed(report, failure)) return true
    if (listsEveryTest(report)) return false
    // The runner names no test that passes. It passed if no test went missing or was skipped, and it is still written.
    const now = report.counts
    const before = others.counts
    const edits = this.edits
    if (edits.lacks(failure.title)) return false
    if (now === undefined || before === undefined) return !edits.skipsATest
    return now.skipped <= before.skipped && now.passed + now.failed >= before.passed + before.failed
  }

  /** Whether its tree has no such test, as far as its output or the edited lines tell. */
  lacks(failure: Failure): boolean {
    const isUnlisted = (report: Report): boolean =>
      listsEveryTest(report) && this.namesakes(report, failure).length === 0
    return this.edits.lacks(failure.title) || this.run.reports.every(isUnlisted)
  }

  private namesakes(report: Report | undefined, { title }: Failure): ReadonlyArray<ListedTest> {
    if (report === undefined) return []
    const groups = this.listed.get(report) ?? groupBy(report.tests, (test) => withoutMeasured(test.title))
    this.listed.set(report, groups)
    return groups.get(withoutMeasured(title)) ?? []
  }

  /** A namesake that passes proves nothing, so none of that title may have gone missing. */
  isListedAsPassed(report: Report, failure: Failure): boolean {
    const listedIn = (one: Report | undefined): Array<ListedTest> =>
      this.namesakes(one, failure).filter(({ outcome }) => outcome !== "skipped")
    const ran = listedIn(report)
    const others = listedIn(this.other && reportOf(this.other, report.runner))
    return ran.some(({ outcome }) => outcome === "passed") && ran.length >= others.length
  }

  private whyFewerStarts(): string | undefined {
    if (!hasFailed(this.run) || this.run.steps.some(({ startsPackage }) => startsPackage)) return undefined
    const fewer = this.other?.reports.find(
      ({ runner, rounds, counts }) => counts !== undefined && (reportOf(this.run, runner)?.rounds ?? 0) < rounds,
    )
    return fewer && `${fewer.runner} started less often than in the other tree`
  }

  /** What the runner itself does not tell. */
  private silentGaps(report: Report): Array<Gap> {
    const bailing = report.failures.length > 0 ? whyItBails(this.run, report.runner) : undefined
    if (bailing !== undefined) return [{ why: bailing }]
    // A plain script passes in just this way, but seldom has a test's name and stands among files that report tests.
    const isSuspect = report.hidesExits && report.tests.length > 0 && !isNarrowed(this.run)
    const silent = isSuspect ? report.silentFiles.filter((file) => TEST_FILE.test(file)) : []
    if (silent.length > 0)
      return silent.map((file) => ({ why: `${file} reported no test, so it may have exited early`, only: file }))
    if (report.gaps.length > 0) return []
    const others = this.other && reportOf(this.other, report.runner)
    if (this.isMine && this.edits.focusesOnATest && ranIn(report) < ranIn(others))
      return [{ why: "your change adds a `.only`, which leaves out the other tests (take it away)" }]
    // A part of a build that fails before its tests writes no report.
    const mayLoseTests = report.hidesExits || (report.runner === junit.name && hasFailed(this.run))
    const lost = mayLoseTests ? lostTests(report, others, this.edits, this.othersEdits) : []
    if (lost.length === 0) return []
    const why = `${plural(lost.length, "test")} of the other run did not run, though the files do not seem to remove any (${someTexts(lost)}), so a test file may have exited early`
    if (this.isMine) return [{ why }]
    // Tests that the user generates are new in just this way, so only a file that failed is suspected.
    return [...new Set(report.failures.map(({ scope }) => scope))].map((only) => ({ why, only }))
  }
}
