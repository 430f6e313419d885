import { plural, someOf } from "../../domain/text.ts"
import { type Findings, type Gap, MOST_REASON_LENGTH } from "../findings.ts"
import type { Named as Failure } from "../transcript.ts"
import { clipped, hasFailed, type Run, type Verdict } from "./run.ts"

const namesOf = (failures: ReadonlyArray<Failure>): Array<string> => failures.map(({ name }) => name)

const someNames = (failures: ReadonlyArray<Failure>): string =>
  someOf(
    namesOf(failures).map((name) => clipped(name)),
    3,
  )

/** Pairs failures off one against one, so that a second failure of one name is still new. */
const pairOff = (
  mine: ReadonlyArray<Failure>,
  baseline: ReadonlyArray<Failure>,
  keyOf: (failure: Failure) => string,
): { pairs: Array<[Failure, Failure]>; mine: Array<Failure>; baseline: Array<Failure> } => {
  const waiting = new Map<string, Array<Failure>>()
  for (const failure of baseline) waiting.get(keyOf(failure))?.push(failure) ?? waiting.set(keyOf(failure), [failure])
  const pairs: Array<[Failure, Failure]> = []
  const unpaired = mine.filter((failure) => {
    const match = waiting.get(keyOf(failure))?.pop()
    if (match !== undefined) pairs.push([failure, match])
    return match === undefined
  })
  return { pairs, mine: unpaired, baseline: [...waiting.values()].flat() }
}

/** By runner, for each that showed itself. */
type Gaps = ReadonlyMap<string, ReadonlyArray<Gap>>

/** `node --test` says nothing of a file's early exit if one of its tests has failed by then. Only its count tells. */
const lostTests = ({ total, failures }: Findings, baseline: Findings | undefined): Array<Gap> => {
  const lost = total === undefined ? 0 : (baseline?.total ?? 0) - total
  if (lost <= 0 || failures.length === 0) return []
  const failing = new Set(failures.map(({ scope }) => scope))
  const why = `${plural(lost, "test")} fewer ran, so a file with a failure may have exited early`
  return [{ why, covers: (scope) => failing.has(scope) }]
}

const gapsOf = (run: Run, baseline?: Run): Gaps =>
  new Map(
    [...run.findings].map(([runner, findings]) => [
      runner,
      findings.gaps.length > 0 ? findings.gaps : lostTests(findings, baseline?.findings.get(runner)),
    ]),
  )

/** Why `run` may never have got to the test that failed in the other tree. */
const whyNotReached = (run: Run, gaps: Gaps, { runner, scope }: Failure): string | undefined => {
  const known = gaps.get(runner)
  if (run.timedOut) return "it timed out"
  if (known === undefined) return hasFailed(run) ? `it failed with no results from ${runner}` : undefined
  return known.find(({ covers }) => covers(scope))?.why
}

const unreached = (
  run: Run,
  gaps: Gaps,
  failures: ReadonlyArray<Failure>,
): { failures: Array<Failure>; why: string } => {
  const whys = failures.map((failure) => whyNotReached(run, gaps, failure))
  return { failures: failures.filter((_, at) => whys[at] !== undefined), why: clipped(whys.find(Boolean) ?? "") }
}

/** Two reasons, from a little before where they part. */
const contrast = (mine: string, baseline: string): string => {
  let same = 0
  while (same < mine.length && mine[same] === baseline[same]) same++
  if (same >= MOST_REASON_LENGTH) return "The messages differ far below their start."
  const from = (reason: string): string =>
    clipped(same > 100 ? `…${reason.slice(same - 60, MOST_REASON_LENGTH)}` : reason)
  return `Yours: "${from(mine)}". The baseline's: "${from(baseline)}".`
}

const changedNote = (pairs: ReadonlyArray<[Failure, Failure]>): Array<string> => {
  const [first] = pairs
  if (first === undefined) return []
  return [
    `${plural(pairs.length, "entry", "entries")} of alreadyFailing failed with another message than in the baseline, so your change may have a part in it: ${someNames(pairs.map(([mine]) => mine))}. ${contrast(first[0].reason, first[1].reason)}`,
  ]
}

/** Tests that did not run in the user's tree can hide a new failure, whatever the baseline did. */
const hiddenNote = (gaps: Gaps): Array<string> => {
  const whys = new Set([...gaps.values()].flat().map(({ why }) => clipped(why)))
  return whys.size === 0 ? [] : [`A new failure could be hidden, because in your tree ${someOf([...whys], 3)}.`]
}

/** The comparison of failures that recognisers have named. */
export const byName = (mine: Run, baseline: Run): Verdict => {
  const same = pairOff(mine.failures, baseline.failures, ({ name, reason }) => `${name}\n${reason}`)
  const rest = pairOff(same.mine, same.baseline, ({ name }) => name)
  const gaps = gapsOf(mine, baseline)
  const maybeOld = unreached(baseline, gapsOf(baseline), rest.mine)
  const maybeUnfixed = unreached(mine, gaps, rest.baseline)
  const doubted = new Set(maybeUnfixed.failures)
  const notes = [...changedNote(rest.pairs), ...hiddenNote(gaps)]
  if (maybeOld.failures.length > 0)
    notes.push(
      `Listed in onlyMine, but the baseline's run may not have reached them, because ${maybeOld.why}: ${someNames(maybeOld.failures)}.`,
    )
  if (doubted.size > 0)
    notes.push(
      `Failing in the baseline and not counted as fixed, since your run may not have reached them, because ${maybeUnfixed.why}: ${someNames(maybeUnfixed.failures)}.`,
    )
  return {
    onlyMine: namesOf(rest.mine),
    alreadyFailing: namesOf([...rest.pairs, ...same.pairs].map(([failure]) => failure)),
    fixedByMine: namesOf(rest.baseline.filter((failure) => !doubted.has(failure))),
    notes,
  }
}
