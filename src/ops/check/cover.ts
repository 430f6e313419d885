// The changed lines that no test ran. Measuring slows tests, so it gets a trial of its own, after the verdict.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { enterStage } from "../../domain/caller.ts"
import type { RelPath } from "../../domain/path.ts"
import { messageOf } from "../../domain/text.ts"
import type { Attempt } from "../../verdict/attempt.ts"
import {
  type ChangedSource,
  type Covered,
  changedSources,
  coverOf,
  SCRIPT,
  Sightings,
} from "../../verdict/change/cover.ts"
import { firstWhole } from "../../verdict/ledger.ts"
import { type Checking, cleanTrial } from "./clean-room.ts"
import type { Inquiry } from "./inquiry.ts"

/** The parser is large, so only this loads it. A script whose changes are all comments and types drops out. */
const withSpots = async (sources: ReadonlyArray<ChangedSource>): Promise<Array<ChangedSource>> => {
  const { spotsIn } = await import("../../verdict/change/spots.ts")
  return sources.flatMap((source) => {
    const { path, text, lines } = source
    const spots = text !== undefined && SCRIPT.test(path) ? spotsIn(path, text) : undefined
    return spots?.every(({ line }) => !lines.has(line)) ? [] : [{ ...source, spots }]
  })
}

const notCovered = (because: string): Covered => ({ notes: [{ code: "not-covered", because }] })

/** No trouble here costs the verdict. */
export const findCover = ({ lead, ledger }: Inquiry, timeoutSec: number): Checking<Covered> =>
  Effect.gen(function* () {
    if (Either.isLeft(lead.against)) return notCovered(lead.against.left)
    const { change } = lead.against.right
    const sources = yield* Effect.promise(() => withSpots(changedSources(change.hunks)))
    if (sources.length === 0) return { untested: [], cover: { changedLines: 0, coveredLines: 0 } }
    if (lead.first.ran === undefined) return notCovered("The set-up failed.")
    yield* enterStage("Running the tests again, to see which of your lines they run.")
    const seen = new Sightings()
    const files = sources.map(({ path, spots, lines }) => ({
      path,
      spots: spots?.flatMap(({ line, witnesses }) => (lines.has(line) ? { line, witnesses: [...witnesses] } : [])),
    }))
    const cover = { files, hear: (sighting: string) => seen.add(sighting) }
    const purpose = "the tests, to measure lines"
    const { attempt, ran } = yield* cleanTrial(lead.box, {
      tree: "mine",
      version: lead.own,
      purpose,
      timeoutSec,
      cover,
    })
    if (ran === undefined) return notCovered("The set-up failed when it was run again.")
    const isSynced = (path: RelPath): boolean => change.own.tree.has(path)
    return coverOf(sources, { seen, attempt, judged: firstWhole(ledger, "mine") as Attempt, isSynced })
  }).pipe(
    Effect.catchAll(({ message }) => Effect.succeed(notCovered(message))),
    Effect.catchAllDefect((defect) => Effect.succeed(notCovered(messageOf(defect)))),
  )
