// The runs of a command's shards, as the one run that a single box would have made.
import { distinct } from "../domain/text.ts"
import { type Failure, failuresOf, hasFailed, type Report, type RunEvidence, reportOf } from "./evidence.ts"
import type { TreeEvidence } from "./judge/doubts.ts"
import { groupBy } from "./judge/match.ts"
import { runnersIn } from "./judge/sort.ts"
import { hasUnknownStep, whyStepsWereLeftOut } from "./judge/steps.ts"

type Shards = ReadonlyArray<RunEvidence>

const VITEST_LACKS_FILES = "smaller than count of test files"
const VITEST_FOUND_NONE = "No test files found"

const sum = (numbers: ReadonlyArray<number>): number => numbers.reduce((total, number) => total + number, 0)

/** What every shard does, such as a build, fails in each. Tests that look alike may be namesakes, so each counts. */
const repeatsIn = (reports: ReadonlyArray<Report>): Array<Failure> => {
  const keyOf = ({ kind, name, round, reason, ...failure }: Failure): string =>
    JSON.stringify([kind, failure.package, round, name, reason])
  const seen = new Map<string, number>()
  return reports.flatMap(({ failures }) =>
    [...groupBy(failures, keyOf)].flatMap(([key, alike]) => {
      const before = seen.get(key) ?? 0
      seen.set(key, Math.max(before, alike.length))
      return alike.slice(0, before).filter(({ kind }) => kind !== "test")
    }),
  )
}

const reportsOf = (runner: string, shards: Shards): Array<Report> =>
  shards.flatMap((shard) => reportOf(shard, runner) ?? [])

const mergeReports = (runner: string, shards: Shards): Report => {
  const reports = reportsOf(runner, shards)
  const counts = reports.flatMap((report) => report.counts ?? [])
  const repeats = new Set(repeatsIn(reports))
  const failures = reports.flatMap((report) => report.failures).filter((failure) => !repeats.has(failure))
  return {
    runner,
    // A start counts only if each of these shards got to it.
    rounds: Math.min(...reports.map(({ rounds }) => rounds)),
    ...(counts.length === reports.length && {
      counts: {
        passed: sum(counts.map(({ passed }) => passed)),
        failed: Math.max(0, sum(counts.map(({ failed }) => failed)) - repeats.size),
        skipped: sum(counts.map(({ skipped }) => skipped)),
      },
    }),
    tests: reports.flatMap(({ tests }) => tests),
    failures,
    gaps: reports.flatMap(({ gaps }) => gaps),
    hidesExits: reports.some(({ hidesExits }) => hidesExits),
    silentFiles: distinct(reports.flatMap(({ silentFiles }) => silentFiles)),
  }
}

const mergeLines = (shards: Shards): RunEvidence["lines"] => {
  const alarming = new Map<string, number>()
  for (const [line, count] of shards.flatMap(({ lines }) => lines.alarming))
    alarming.set(line, count + (alarming.get(line) ?? 0))
  const isCut = (kind: "alarming" | "other"): boolean => shards.some(({ lines }) => lines.isCut[kind])
  return {
    alarming: [...alarming],
    other: distinct(shards.flatMap(({ lines }) => lines.other)),
    isCut: { alarming: isCut("alarming"), other: isCut("other") },
  }
}

/** Whether it has no word from a runner that spoke in another shard. */
const isSilent = (shard: RunEvidence, shards: Shards): boolean =>
  runnersIn(...shards).some((runner) => reportOf(shard, runner) === undefined)

/** The results of the other shards must not cover for one that has none. In words that follow "because". */
const whyIncomplete = (shard: RunEvidence, shards: Shards): string | undefined => {
  const name = `shard ${shards.indexOf(shard) + 1} of ${shards.length}`
  if (hasFailed(shard) && failuresOf(shard).length === 0 && shards.some((other) => failuresOf(other).length > 0))
    return `${name} exited with ${shard.exitCode} and named no failure (read its output)`
  return (
    whyStepsWereLeftOut(shard) ??
    (isSilent(shard, shards) ? `${name} lacks the results of a runner (read its output)` : undefined)
  )
}

const foundNoTest = ({ counts, failures, gaps }: Report, { lines }: RunEvidence): boolean =>
  counts !== undefined &&
  counts.passed + counts.skipped + failures.length === 0 &&
  (gaps.length === 0 || lines.other.some((line) => line.startsWith(VITEST_FOUND_NONE)))

/** Runners share files out unevenly, and fail in a shard that gets none. That is harmless if nothing else can have failed. */
const isEmpty = (shard: RunEvidence): boolean =>
  shard.reports.length > 0 &&
  shard.reports.every((report) => foundNoTest(report, shard)) &&
  !(shard.timedOut || shard.treeChanged || (hasFailed(shard) && hasUnknownStep(shard))) &&
  whyStepsWereLeftOut(shard) === undefined

/** The first that failed, else the first. There must be one. */
export const worstShard = <Shard>(all: ReadonlyArray<Shard>, runOf: (shard: Shard) => RunEvidence): Shard => {
  const shards = all.filter((shard) => !isEmpty(runOf(shard)))
  return shards.find((shard) => hasFailed(runOf(shard))) ?? shards[0] ?? (all[0] as Shard)
}

export const mergeShards = (all: Shards): RunEvidence => {
  const worst = worstShard(all, (run) => run)
  const shards = all.filter((shard) => !isEmpty(shard))
  if (shards.length <= 1) return worst
  const reports = runnersIn(...shards).map((runner) => mergeReports(runner, shards))
  const stoppedBecause = shards.map((shard) => whyIncomplete(shard, all)).find(Boolean)
  // A shard that has no word from a runner may have left out any of its tests.
  const withGap = (report: Report): Report =>
    stoppedBecause === undefined || shards.every((shard) => reportOf(shard, report.runner))
      ? report
      : { ...report, gaps: [...report.gaps, { why: stoppedBecause }] }
  return {
    reports: reports.map(withGap),
    lines: mergeLines(shards),
    packages: {
      started: distinct(shards.flatMap(({ packages }) => packages.started)),
      failed: distinct(shards.flatMap(({ packages }) => packages.failed)),
      stoppedBecause,
    },
    exitCode: Math.max(...shards.map(({ exitCode }) => exitCode)),
    timedOut: shards.some(({ timedOut }) => timedOut),
    treeChanged: shards.some(({ treeChanged }) => treeChanged),
    leftRunning: shards.some(({ leftRunning }) => leftRunning),
    steps: worst.steps,
    foreignCode: shards.map(({ foreignCode }) => foreignCode).find(Boolean),
  }
}

/** Whether a shard seems to have had no test file, and cannot just be left out. */
export const areTooMany = (shards: Shards): boolean =>
  shards.length > 1 &&
  shards.some((shard) =>
    hasFailed(shard)
      ? (!isEmpty(shard) && failuresOf(shard).length === 0 && shard.reports.some((one) => foundNoTest(one, shard))) ||
        shard.lines.alarming.some(([line]) => line.includes(VITEST_LACKS_FILES))
      : isSilent(shard, shards),
  )

/** Whether a test that failed has a namesake in another shard. Namesakes are told apart by the order of a whole run. */
export const shareAName = (shards: Shards): boolean =>
  runnersIn(...shards).some((runner) => {
    const reports = reportsOf(runner, shards)
    const titles = reports.map(({ tests, failures }) => new Set([...tests, ...failures].map(({ title }) => title)))
    const isShared = ({ kind, title }: Failure): boolean =>
      kind === "test" && titles.filter((ofShard) => ofShard.has(title)).length > 1
    return reports.some(({ failures }) => failures.some(isShared))
  })

/** Every box holds the same two trees, but one may have an install that the others lack. */
export const mergeTrees = (ofBoxes: ReadonlyArray<TreeEvidence>): TreeEvidence =>
  ofBoxes.find(({ sharedInstalls }) => sharedInstalls.some(({ isMineStale }) => isMineStale)) ??
  ofBoxes.find(({ changes, sharedInstalls }) => changes === undefined || sharedInstalls.length > 0) ??
  (ofBoxes[0] as TreeEvidence)
