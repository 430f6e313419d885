// What a check can add to its verdict: the hunks behind each new failure, and whether new tests catch anything.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { enterStage } from "../../domain/caller.ts"
import type { CheckResult } from "../../domain/check.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import { plural } from "../../domain/text.ts"
import { type Attempt, hasFailed } from "../../verdict/attempt.ts"
import type { Hunk } from "../../verdict/change/hunks.ts"
import { proveTests } from "../../verdict/change/proof.ts"
import { isTestHunk } from "../../verdict/change/test-side.ts"
import type { Judgement } from "../../verdict/judge.ts"
import { firstWhole, type Ledger } from "../../verdict/ledger.ts"
import { blame, type MixtureTrial, suspectsIn } from "./blame.ts"
import type { Change } from "./change.ts"
import { type Checking, cleanTrial } from "./clean-room.ts"
import { findCover } from "./cover.ts"
import type { Inquiry } from "./inquiry.ts"
import { otherFiles, withOwnCommands } from "./versions.ts"

/** Half of a change can loop for ever, so a run gets this many times as long as the user's own took. */
const PATIENCE = 10
const LEAST_TIMEOUT_SEC = 120

export type Explained = Unworded<Pick<CheckResult, "culprits" | "proof" | "untested" | "cover" | "notes">>

const patienceSec = ({ lead: { box }, shards }: Inquiry): number => {
  const usualSec = shards.reduce((sum, { first }) => sum + (first.ran?.durationMs ?? 0), 0) / 1000
  const most = box.call.command.timeoutSec ?? Number.POSITIVE_INFINITY
  return Math.min(most, Math.max(LEAST_TIMEOUT_SEC, PATIENCE * usualSec))
}

const mixtureTrial = (inquiry: Inquiry, change: Change): MixtureTrial => {
  const { box, own } = inquiry.lead
  const timeoutSec = patienceSec(inquiry)
  return (hunks, purpose, narrowing) =>
    Effect.gen(function* () {
      const version = withOwnCommands(own, yield* otherFiles(own, change.mix(hunks)))
      return (yield* cleanTrial(box, { tree: "mix", version, purpose, narrowing, timeoutSec })).attempt
    })
}

const findCulprits = (
  ledger: Ledger,
  judgement: Judgement,
  hunks: ReadonlyArray<Hunk>,
  run: MixtureTrial,
): Checking<Explained> =>
  Effect.gen(function* () {
    const suspects = suspectsIn(ledger, judgement)
    if (suspects.length === 0 || hunks.length === 0) return { culprits: [] }
    yield* enterStage(`Searching ${plural(hunks.length, "hunk")} for the cause.`)
    const culprits = yield* blame(ledger, suspects, hunks, run)
    const tests = suspects.map(({ name }) => name).filter((name) => !culprits.some(({ test }) => test === name))
    return { culprits, notes: notesAmong(tests.length > 0 && { code: "no-culprit", tests }) }
  })

const findProof = (ledger: Ledger, { oldTests }: Judgement, run: MixtureTrial): Checking<Explained> =>
  Effect.gen(function* () {
    const side = ledger.testSide
    const hunks = side?.hunks.filter(isTestHunk) ?? []
    if (side === undefined || hunks.length === 0)
      return { proof: { failWithoutChange: [], passAnyway: [] }, notes: [{ code: "no-changed-tests" }] }
    yield* enterStage("Running your new and changed tests on the code as it was.")
    const before = yield* run(hunks, "your tests on the code as it was")
    const proof = proveTests(side, firstWhole(ledger, "mine") as Attempt, before, oldTests?.rewritten ?? [])
    const isUnnamed = before.parts.every(({ runs }) => runs.length === 0) && proof.unproven === undefined
    return { proof, notes: notesAmong(isUnnamed && { code: "proof-unnamed", hasFailed: hasFailed(before) }) }
  })

/** No trouble here costs the verdict. */
const blameAndProve = (inquiry: Inquiry, judgement: Judgement): Checking<Explained> =>
  Effect.gen(function* () {
    const { ledger, lead } = inquiry
    const { blame, prove } = lead.box.plan
    if (!blame && !prove) return {}
    const { change } = yield* Either.mapLeft(lead.against, (message) => ({ message }))
    const run = mixtureTrial(inquiry, change)
    const blamed = blame ? yield* findCulprits(ledger, judgement, change.hunks, run) : {}
    const proved = prove && lead.first.ran ? yield* findProof(ledger, judgement, run) : {}
    return { ...blamed, ...proved, notes: [...(blamed.notes ?? []), ...(proved.notes ?? [])] }
  }).pipe(
    Effect.catchAll(({ message }) =>
      Effect.succeed<Explained>({ notes: [{ code: "not-explained", because: message }] }),
    ),
  )

export const explain = (inquiry: Inquiry, judgement: Judgement): Checking<Explained> =>
  Effect.gen(function* () {
    if (inquiry.isAlwaysSharded) return { notes: [{ code: "no-total" }] } satisfies Explained
    const found = yield* blameAndProve(inquiry, judgement)
    const covered = inquiry.lead.box.plan.cover ? yield* findCover(inquiry, patienceSec(inquiry)) : {}
    return { ...found, ...covered, notes: [...(found.notes ?? []), ...(covered.notes ?? [])] }
  })
