// Each reason not to take a failure for an old one, with its cure.

import { groupBy, plural } from "../domain/text.ts"
import type { Terms } from "../domain/voice.ts"
import { ALARMING } from "../runners/lines/collector.ts"
import { failuresIn, isFailed, nameOfPart, type Part } from "./attempt.ts"
import { among } from "./doubts.ts"
import { type Finding, gistOf, type History, type WeighedDoubt } from "./ledger.ts"
import { mayFailForMore, unexplainedLines } from "./lines.ts"
import { contrast, quoted, someResults } from "./words.ts"

const oneSided = (flakes: ReadonlyArray<Finding>, where: string, terms: Terms): WeighedDoubt | undefined => {
  const [first] = flakes
  if (first === undefined) return undefined
  const share = ({ failed, runs }: History): string => `${failed} of ${runs}`
  const without = first.baseline.runs === 0 ? "does not run without it" : `${share(first.baseline)} without`
  const counts = `${flakes.length > 1 ? "The first" : "It"} failed ${share(first.own)} runs with your change, and ${without}`
  const more = terms.set({ reruns: Math.max(10, 2 * first.own.runs) })
  return {
    code: "flaky",
    about: "mine",
    message: `Flaky ${where} only: ${someResults(flakes.map(({ result }) => result))}. ${counts}. Mend it or, to see whether that is chance, pass ${more}.`,
  }
}

/** Flaky in both trees is no new failure, unless it fails in a new way. Flaky in one only is a doubt. */
const doubtsAboutFlakes = (flakes: ReadonlyArray<Finding>, terms: Terms): Array<WeighedDoubt> => {
  const gistsIn = ({ results }: History): Array<string> => results.filter(isFailed).map(gistOf)
  const otherwise = flakes
    .filter(({ own, baseline }) => own.isMixed && baseline.isMixed)
    .filter(({ own, baseline }) => gistsIn(own).some((gist) => !gistsIn(baseline).includes(gist)))
  return among(
    oneSided(
      flakes.filter(({ baseline }) => !baseline.isMixed),
      "in your tree",
      terms,
    ),
    oneSided(
      flakes.filter(({ own }) => !own.isMixed),
      "in the baseline",
      terms,
    ),
    otherwise.length > 0 && {
      code: "different-failure",
      about: "both",
      message: `Flaky in both trees, but with your change it also fails in another way: ${someResults(otherwise.map(({ result }) => result))}. Read its message in the log, and decide whether that is chance.`,
    },
  )
}

/** Those about the failures of one part that the baseline has too, or may have. */
export const doubtsAboutFindings = (findings: ReadonlyArray<Finding>, terms: Terms): Array<WeighedDoubt> => {
  const byStanding = groupBy(findings, ({ standing }) => standing)
  const { old = [], different = [], unsure = [], flaky = [] } = Object.fromEntries(byStanding)
  const resultsIn = (some: ReadonlyArray<Finding>): string => someResults(some.map(({ result }) => result))
  const stopsTests = ({ attempt, result }: Finding): boolean =>
    result.kind === "error" &&
    attempt.parts.some(({ runs }) =>
      runs.some(
        ({ source, gaps }) => source === result.source && gaps.some(({ scope = "" }) => scope === result.scope),
      ),
    )
  const unloaded = [...old, ...different].filter(stopsTests)
  const otherwise = different.filter((finding) => !stopsTests(finding))
  const [first] = otherwise
  const said = unloaded[0]?.result.failure?.message.trim().split("\n") ?? []
  const cause = said.find((line) => ALARMING.test(line)) ?? said.at(-1)
  return among(
    ...doubtsAboutFlakes(flaky, terms),
    unloaded.length > 0 && {
      code: "load-failure",
      about: "baseline",
      message: `In both trees, ${resultsIn(unloaded)}, so its tests show nothing${cause ? `: ${quoted([cause], 300)}` : ""}. Mend that, or leave it out of the command.`,
    },
    first !== undefined && {
      code: "different-failure",
      about: "baseline",
      message: `${plural(otherwise.length, "test")} of alreadyFailing failed in another way than in the baseline, so your change may have a part in it: ${resultsIn(otherwise)}. ${contrast(first.result.failure?.reason ?? "", first.before?.failure?.reason ?? "")} Decide whether that is intended.`,
    },
    unsure.length > 0 && {
      code: "ambiguous-name",
      about: "baseline",
      message: `The baseline has a failure with a like name, which may be the same test or another: ${resultsIn(unsure)}. Run that package or file by itself, or give the tests fixed names of their own.`,
    },
  )
}

/** What a part failed for, beside the tests that fail in the baseline too. `theirs` are its runs there. */
export const unexplained = (part: Part, theirs: ReadonlyArray<Part>): WeighedDoubt | undefined => {
  const failing = theirs.filter((one) => failuresIn(one).length > 0)
  // Some runners exit with the number of their failures.
  const exitsWithCount = (one: Part): boolean => one.exitCode === Math.min(255, failuresIn(one).length)
  const exitsAlike = (one: Part): boolean => one.exitCode === part.exitCode || [one, part].every(exitsWithCount)
  const lines = unexplainedLines(part, theirs)
  const what =
    failing.length > 0 && !failing.some(exitsAlike)
      ? `"${nameOfPart(part)}" exited with ${part.exitCode}, and in the baseline with ${failing[0]?.exitCode}. Read both runs' output.`
      : lines.length > 0
        ? `only yours printed ${quoted(lines)}. Check that this is harmless, or run the test runner by itself.`
        : mayFailForMore(part) &&
          part.lines.isCut.alarming &&
          "there are too many lines that look like failures to compare them all. Run the test runner by itself."
  return what
    ? { code: "unexplained-failure", about: "baseline", message: `No test fails anew, but ${what}` }
    : undefined
}
