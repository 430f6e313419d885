// A check's report: one outline, laid out for a terminal or as Markdown.

import type { CheckResult, Culprit, FlakyTest, LineRange, NewFailure } from "../../../domain/check.ts"
import { groupBy, plural } from "../../../domain/text.ts"

export type Tone = "good" | "bad" | "warn"

/** Text that comes from the user's project, and must stay text. */
export interface Item {
  readonly name: string
  readonly aside?: string | undefined
  readonly message?: string | undefined
  readonly culprit?: Culprit | undefined
}

export interface Section {
  readonly title: string
  readonly tone: Tone
  readonly items: ReadonlyArray<Item>
}

/** Several parts may run one test. */
const named = (names: ReadonlyArray<string> = []): Array<Item> =>
  [...groupBy(names, String)].map(([name, { length }]) => ({ name, aside: length > 1 ? `${length} times` : undefined }))

const flakyItem = ({ test, mine, baseline }: FlakyTest): Item => ({
  name: test,
  aside: `failed ${mine.failed} of ${mine.runs} with your change, ${baseline.failed} of ${baseline.runs} without`,
})

const failureItem = ({ test, file, line, message }: NewFailure): Item => ({
  name: test,
  aside: file && (line === undefined ? file : `${file}:${line}`),
  message,
})

/** Those that passed, or have only old failures, are no news. Nor are those that a broken change left unjudged. */
const partItems = ({ parts = [], verdict: worst }: CheckResult): Array<Item> =>
  parts.flatMap(({ name, verdict }) =>
    verdict === worst && (verdict === "broken" || verdict === "inconclusive") ? { name, aside: verdict } : [],
  )

const newFailures = ({ failures, onlyMine, culprits }: CheckResult): Array<Item> => {
  const shown = failures.flatMap(({ test, message }) => [test, ...message.split("\n")])
  const isNameless = failures.some(({ test }) => !onlyMine.includes(test))
  const culpritOf = (test: string): Culprit | undefined =>
    culprits?.find((found) => found.test === test || (test.endsWith("…") && found.test.startsWith(test.slice(0, -1))))
  return [
    ...failures.map((failure) => ({ ...failureItem(failure), culprit: culpritOf(failure.test) })),
    ...named(isNameless ? [] : onlyMine.filter((name) => !shown.includes(name))),
  ]
}

const coverSection = ({ cover, untested = [] }: CheckResult): Section => {
  const { changedLines = 0, coveredLines = 0 } = cover ?? {}
  const all = plural(changedLines, "changed line")
  return untested.length > 0
    ? {
        title: `No test ran ${changedLines - coveredLines} of ${all}`,
        tone: "warn",
        items: named(untested.map(hunkPlace)),
      }
    : { title: "Run by the tests", tone: "good", items: named(changedLines > 0 ? [`${coveredLines} of ${all}`] : []) }
}

export const sectionsOf = (result: CheckResult): Array<Section> => {
  const { proof, base, oldTests } = result
  const silenced = oldTests?.silenced.map((name) => ({
    name,
    aside: result.failures.some(({ test }) => test === name) ? "and fails on your code" : undefined,
  }))
  const removed = oldTests?.removed ? [{ name: `${plural(oldTests.removed, "test")} that would still pass` }] : []
  const sections: Array<Section> = [
    { title: "Parts", tone: "warn", items: partItems(result) },
    { title: "Already failing", tone: "warn", items: named(result.alreadyFailing) },
    { title: "Flaky", tone: "warn", items: result.flaky.map(flakyItem) },
    { title: "Fixed by your change", tone: "good", items: named(result.fixedByMine) },
    { title: "Failing before, and not run now", tone: "warn", items: named(result.notRun) },
    { title: "Your tests that fail without your change", tone: "good", items: named(proof?.failWithoutChange) },
    { title: "Your tests that pass without it too", tone: "warn", items: named(proof?.passAnyway) },
    { title: "Your tests that were not seen to run without it", tone: "warn", items: named(proof?.unproven) },
    coverSection(result),
    { title: "Removed", tone: "warn", items: removed },
    { title: "Silenced, so that they no longer run or count", tone: "warn", items: silenced ?? [] },
    {
      title: "Rewritten or deleted, and the old version fails on your code",
      tone: "bad",
      items: oldTests?.rewritten.map(failureItem) ?? [],
    },
    { title: base ? "Failing only with your change" : "Failing", tone: "bad", items: newFailures(result) },
  ]
  return sections.filter(({ items }) => items.length > 0)
}

export const totalsText = ({ tests }: CheckResult): string | undefined =>
  tests &&
  (["passed", "failed", "skipped"] as const)
    .flatMap((outcome) => (tests[outcome] > 0 ? `${tests[outcome]} ${outcome}` : []))
    .join(", ")

/** What follows the verdict. */
export const partialText = ({ affected }: CheckResult): string =>
  affected && affected.ran < affected.total
    ? ` (partial: ${affected.ran} of ${plural(affected.total, "test file")} ran)`
    : ""

export const hunkPlace = ({ path, startLine, endLine }: LineRange): string =>
  startLine === 0 ? path : `${path}:${startLine}${endLine > startLine ? `-${endLine}` : ""}`

export const culpritTitle = ({ hunks, moreHunks = 0, runs, isPartial }: Culprit): string => {
  const count = hunks.length + moreHunks
  const what = count === 1 ? "this hunk" : `these ${count} hunks${isPartial ? "" : " together"}`
  return `Caused by ${isPartial ? "some of " : ""}${what} (${plural(runs, "run")})`
}
