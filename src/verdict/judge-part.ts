// What one part of the user's run shows, beside the same part of the baseline's.
import { printable } from "../domain/text.ts"
import type { Verdict } from "../domain/verdict.ts"
import type { Terms } from "../domain/voice.ts"
import { type Attempt, failuresIn, hasFailedIn, isFailed, nameOfPart, type Part } from "./attempt.ts"
import { among, doubtsAboutPart, lostTests, unfitBaseline } from "./doubts.ts"
import { doubtsAboutFindings, unexplained } from "./failure-doubts.ts"
import { entriesOf, type Finding, firstWhole, isComplete, type Ledger, partsLike, type WeighedDoubt } from "./ledger.ts"
import { alarmsOf, alarmsOnlyIn, linesOnlyIn, withoutBookkeeping } from "./lines.ts"

/** A part that fails and names no test, with the lines that only this tree printed. */
export interface NamelessFailure {
  readonly part: Part
  readonly lines: ReadonlyArray<string>
}

/** What must be shown for each verdict. Whatever is not shown is `inconclusive`. */
interface Proof {
  readonly hasSucceeded: boolean
  readonly hasNewFailure: boolean
  readonly isEveryFailureOld: boolean
}

export const decide = (proof: Proof, doubts: ReadonlyArray<WeighedDoubt>): Verdict => {
  if (proof.hasSucceeded && doubts.every(({ about }) => about !== "mine")) return "passed"
  if (proof.hasNewFailure && doubts.every(({ explainsFailures }) => !explainsFailures)) return "broken"
  return proof.isEveryFailureOld && doubts.length === 0 ? "no-new-failures" : "inconclusive"
}

interface JudgedPart {
  readonly part: Part
  readonly proof: Proof
  readonly doubts: ReadonlyArray<WeighedDoubt>
  readonly fresh: ReadonlyArray<Finding>
  readonly old: ReadonlyArray<Finding>
  readonly nameless?: NamelessFailure | undefined
  /** For a part that names no failure: the lines that both trees printed. */
  readonly oldLines?: ReadonlyArray<string>
}

export const NOTHING_SHOWN: Proof = { hasSucceeded: false, hasNewFailure: false, isEveryFailureOld: false }

const matchedByLines = (part: Part): WeighedDoubt => ({
  code: "matched-by-lines",
  about: "baseline",
  message: `"${nameOfPart(part)}" fails in both trees and names no test, so the lists hold lines of output, and the same line can have another cause in each tree. Read both outputs, or have the tests print TAP.`,
})

const timeoutLines = (baseline: Attempt | undefined): Array<string> =>
  baseline?.timedOut ? [] : ["The command timed out, and in the baseline it did not"]

const judgeNameless = (mine: Attempt, part: Part, baseline: Attempt | undefined): Omit<JudgedPart, "part"> => {
  const theirs = baseline ? partsLike(part.id, mine, baseline) : []
  const failing = theirs.filter((one) => baseline && hasFailedIn(baseline, one))
  const alike = failing.filter((one) => failuresIn(one).length === 0)
  // It is new if the baseline's passed, or got to its tests while this one never did.
  const isClear = theirs.every((one) => isComplete(one)) && (failing.length === 0 || part.runs.length === 0)
  const exit = `"${nameOfPart(part)}" exited with ${part.exitCode}${theirs[0]?.exitCode === undefined ? "" : `, and in the baseline with ${theirs[0].exitCode}`}`
  const isExitNew = failing.every(({ exitCode }) => exitCode !== part.exitCode)
  const lines = mine.timedOut
    ? [timeoutLines(baseline)]
    : [failing.length > alike.length ? withoutBookkeeping(alarmsOnlyIn(part, theirs)) : [], linesOnlyIn(part, theirs)]
  const comparable = (one: Part): ReadonlyArray<string> =>
    alike.some((other) => alarmsOf(other).length > 0) ? alarmsOf(one) : one.lines.other
  const printed = new Set(alike.flatMap(comparable))
  return {
    proof: { ...NOTHING_SHOWN, hasNewFailure: baseline !== undefined && isClear && !mine.timedOut },
    doubts: among(alike.length > 0 && !mine.timedOut && matchedByLines(part)),
    fresh: [],
    old: [],
    nameless: { part, lines: lines.find(({ length }) => length > 0) ?? (isExitNew && !mine.timedOut ? [exit] : []) },
    oldLines: comparable(part).filter((line) => printed.has(line)),
  }
}

const judgeNamed = (
  ledger: Ledger,
  mine: Attempt,
  part: Part,
  findings: ReadonlyArray<Finding>,
  terms: Terms,
): Omit<JudgedPart, "part"> => {
  const baseline = firstWhole(ledger, "baseline")
  const failing = findings.filter(({ result }) => isFailed(result))
  const isOld = ({ standing }: Finding): boolean => standing === "old" || standing === "different"
  const isEveryFailureOld =
    baseline !== undefined && failing.length > 0 && failing.every((one) => ["old", "flaky"].includes(one.standing))
  const theirs = entriesOf(ledger, "baseline").flatMap(({ attempt }) => partsLike(part.id, mine, attempt))
  const wasCut = mine.timedOut && baseline !== undefined && failing.length > 0 && !isComplete(part)
  return {
    proof: {
      hasSucceeded: failing.length === 0 && part.exitCode !== undefined,
      hasNewFailure: failing.some(({ standing }) => standing === "new"),
      isEveryFailureOld,
    },
    doubts: among(
      ...doubtsAboutFindings(findings, terms),
      isEveryFailureOld && !mine.timedOut && unexplained(part, theirs),
    ),
    fresh: failing.filter((finding) => !isOld(finding) && finding.standing !== "flaky"),
    old: failing.filter(isOld),
    nameless: wasCut ? { part, lines: timeoutLines(baseline) } : undefined,
  }
}

export const judgePart = (
  ledger: Ledger,
  mine: Attempt,
  part: Part,
  findings: ReadonlyArray<Finding>,
  terms: Terms,
): JudgedPart => {
  const [setup] = findings.filter(({ result }) => result.kind === "set-up")
  if (setup !== undefined && ledger.doubts.some(({ code }) => code === "wrong-tool"))
    return { part, proof: NOTHING_SHOWN, doubts: [], fresh: [], old: [] }
  if (setup?.before !== undefined) {
    const message = `Nothing was tested, since ${printable(setup.result.scope)} fails with and without your change. Mend that first. It said:\n${setup.result.failure?.message}`
    return {
      part,
      proof: NOTHING_SHOWN,
      doubts: [{ code: "setup-failed", about: "mine", message }],
      fresh: [],
      old: [],
    }
  }
  const baseline = firstWhole(ledger, "baseline")
  const isNameless = hasFailedIn(mine, part) && failuresIn(part).length === 0
  const judged = isNameless ? judgeNameless(mine, part, baseline) : judgeNamed(ledger, mine, part, findings, terms)
  const own = doubtsAboutPart("mine", mine, part)
  const proof = part.isTrivial && part.exitCode === undefined ? { ...judged.proof, hasSucceeded: true } : judged.proof
  if (baseline === undefined) return { ...judged, part, proof, doubts: [...own, ...judged.doubts] }

  const theirs = partsLike(part.id, mine, baseline)
  own.push(...among(lostTests(mine, part, baseline, ledger.trees)))
  const unfit = among(...theirs.map((one) => unfitBaseline(one, [part])))
  const ofBaseline = theirs.flatMap((one) => doubtsAboutPart("baseline", baseline, one))
  // That it could not start is all there is to say of it.
  const isStillborn = unfit.some(({ explainsFailures }) => explainsFailures)
  const doubts = [...own, ...unfit, ...(isStillborn ? [] : [...ofBaseline, ...judged.doubts])]
  // A baseline that could not start, or that ran the user's code, shows no failure to be old.
  const isNoneOld = isStillborn || [...ofBaseline, ...baseline.doubts].some(({ code }) => code === "foreign-code")
  const lists = isNoneOld && { fresh: [...judged.fresh, ...judged.old], old: [], oldLines: [] }
  return { ...judged, ...lists, part, proof, doubts }
}
