// The attempts of a command's shards, as the one attempt that a single box would have made.

import { distinct, groupBy } from "../domain/text.ts"
import type { Doubt } from "../domain/verdict.ts"
import { type Attempt, failuresIn, hasFailed, inSequence, type Part, type Result, type Source } from "./attempt.ts"
import { firstWhole, type Ledger, ledgerOfTwo, type Role, type TreeFacts } from "./ledger.ts"
import { alarmsOf, mergeLines } from "./lines.ts"

type Shards = ReadonlyArray<Attempt>

/** A part's command may hold its shard's number, so shards know it by the rest, and by its place among its like. */
const byPlace = (shards: Shards): Array<Array<Part>> => {
  const placed = shards.flatMap(({ parts }) =>
    [...groupBy(parts, (part) => `${part.check}\0${part.package}\0${part.command.replace(/\d+/g, "")}`)].flatMap(
      ([key, alike]) => alike.map((part, at) => ({ key: `${key}\0${at}`, part })),
    ),
  )
  return [...groupBy(placed, ({ key }) => key).values()].map((some) => some.map(({ part }) => part))
}

/** Runners share files out unevenly, and fail in a shard that gets none. */
const isEmpty = ({ runs, results }: Part): boolean =>
  runs.length > 0 && results.length === 0 && runs.every(({ gaps }) => gaps.length === 0)

/** What several shards do, such as a type check, counts once. Tests that name no scope may be namesakes, so each counts. */
const withoutRepeats = (parts: ReadonlyArray<Part>): Array<Result> => {
  const keyOf = ({ kind, scope, name, outcome, failure }: Result): string =>
    JSON.stringify([kind, scope, name, outcome, failure?.reason])
  const earlier = new Set<string>()
  return parts.flatMap(({ results }) => {
    const kept = results.filter((result) => !earlier.has(keyOf(result)))
    for (const result of kept) if (result.kind !== "test" || result.scope !== "") earlier.add(keyOf(result))
    return kept
  })
}

const mergeParts = (all: ReadonlyArray<Part>): Part => {
  const parts = all.every(isEmpty) ? all : all.filter((part) => !isEmpty(part))
  const { id } = all[0] as Part
  const sources = new Map<Source, Source>()
  const moved = (source: Source): Source => {
    if (!sources.has(source)) sources.set(source, { ...source, part: id })
    return sources.get(source) as Source
  }
  // The results of the other shards must not cover for one that has none.
  const isMute = (part: Part): boolean =>
    part.exitCode === undefined
      ? !part.isTrivial && parts.some((other) => other.exitCode !== undefined)
      : part.exitCode !== 0 && failuresIn(part).length === 0 && parts.some((other) => failuresIn(other).length > 0)
  const mute = parts.filter(isMute).map(
    ({ command, exitCode }): Doubt => ({
      code: "stopped-early",
      message: `In one shard, "${command}" ${exitCode === undefined ? "never started" : `exited with ${exitCode} and named no failure`}. Read that box's output.`,
    }),
  )
  const exitCodes = parts.flatMap(({ exitCode }) => exitCode ?? [])
  return {
    ...(all[0] as Part),
    exitCode: exitCodes.length === 0 ? undefined : Math.max(...exitCodes),
    runs: parts.flatMap(({ runs }) => runs.map((run) => ({ ...run, source: moved(run.source) }))),
    results: withoutRepeats(parts).map((result) => ({ ...result, source: moved(result.source) })),
    lines: mergeLines(parts.map(({ lines }) => lines)),
    doubts: [...parts.flatMap(({ doubts }) => doubts), ...mute],
  }
}

/** Whether it fails only for want of tests. */
const isIdle = (shard: Attempt): boolean =>
  !shard.timedOut && shard.parts.some(isEmpty) && shard.parts.every((part) => isEmpty(part) || !part.exitCode)

export const mergeShards = (shards: Shards): Attempt => {
  if (shards.length === 1) return shards[0] as Attempt
  const busy = shards.every(isIdle) ? shards : shards.filter((shard) => !isIdle(shard))
  return { ...inSequence(shards), exitCode: inSequence(busy).exitCode, parts: byPlace(shards).map(mergeParts) }
}

/** The first that failed, else the first. There must be one. */
export const worstShard = <Shard>(all: ReadonlyArray<Shard>, attemptOf: (shard: Shard) => Attempt): Shard => {
  const shards = all.filter((shard) => !isIdle(attemptOf(shard)))
  return shards.find((shard) => hasFailed(attemptOf(shard))) ?? shards[0] ?? (all[0] as Shard)
}

/** In the words of Vitest and Jest. */
const LACKS_FILES = /smaller than count of test files|^No tests found/

/** Whether a shard seems to have had no test file, and cannot just be left out. */
export const areTooMany = (shards: Shards): boolean => {
  const runnersOf = ({ parts }: Attempt): Array<string> =>
    parts.flatMap(({ runs }) => runs.map(({ source }) => source.runner))
  const runners = distinct(shards.flatMap(runnersOf))
  const lacksFiles = (part: Part): boolean =>
    [...alarmsOf(part), ...part.lines.other, ...failuresIn(part).map(({ failure }) => failure?.message ?? "")].some(
      (text) => LACKS_FILES.test(text),
    )
  const isSilent = (shard: Attempt): boolean => runners.some((runner) => !runnersOf(shard).includes(runner))
  return (
    shards.length > 1 && shards.some((shard) => (hasFailed(shard) ? shard.parts.some(lacksFiles) : isSilent(shard)))
  )
}

/** Every box holds the same two trees, but one may have an install that the others lack. */
export const worstTrees = (ofBoxes: ReadonlyArray<TreeFacts>): TreeFacts =>
  ofBoxes.find(({ sharedInstalls }) => sharedInstalls.some(({ isMineStale }) => isMineStale)) ??
  ofBoxes.find(({ changed, sharedInstalls }) => changed === undefined || sharedInstalls.length > 0) ??
  (ofBoxes[0] as TreeFacts)

/** For ledgers of one run in each tree. */
export const mergeLedgers = (ledgers: ReadonlyArray<Ledger>): Ledger => {
  const merged = (role: Role): Attempt => mergeShards(ledgers.flatMap((ledger) => firstWhole(ledger, role) ?? []))
  return ledgerOfTwo(merged("mine"), merged("baseline"), worstTrees(ledgers.flatMap(({ trees }) => trees ?? [])))
}
