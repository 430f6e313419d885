// What a check can add to its verdict: the hunks behind each new failure, and whether new tests catch anything.
import * as Effect from "effect/Effect"
import type * as Either from "effect/Either"
import { enterStage } from "../../domain/caller.ts"
import type { CheckResult } from "../../domain/check.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import type { RelPath } from "../../domain/path.ts"
import { plural } from "../../domain/text.ts"
import { isTestHunk, proveTests } from "../../results/change/proof.ts"
import { failuresOf, hasFailed } from "../../results/evidence.ts"
import { blame, type Suspect, suspectOf } from "./blame.ts"
import type { Change } from "./mixture.ts"
import type { FirstRun, Judged } from "./report.ts"
import { openScratch, type Scratch } from "./scratch.ts"
import type { Check, Checking } from "./site.ts"

const MOST_BLAMED = 10

export type Explained = Unworded<Pick<CheckResult, "culprits" | "proof" | "notes">>

const suspectsOf = (cmd: string, { evidence }: FirstRun, { judgement }: Judged): Array<Suspect> => {
  if (failuresOf(evidence).length > 0) return judgement.newFailures.slice(0, MOST_BLAMED).map(suspectOf)
  return judgement.verdict === "broken" ? [{ test: cmd, failure: undefined }] : []
}

const findCulprits = (
  scratch: Scratch,
  { hunks }: Change,
  cmd: string,
  first: FirstRun,
  judged: Judged,
): Checking<Explained> =>
  Effect.gen(function* () {
    const suspects = suspectsOf(cmd, first, judged)
    if (suspects.length === 0 || hunks.length === 0) return { culprits: [] }
    yield* enterStage(`Searching ${plural(hunks.length, "hunk")} for the cause.`)
    const alone = suspects.flatMap(({ failure }) =>
      failure?.kind === "test" && !judged.comparison?.needsOthers(failure) ? failure : [],
    )
    const lines = alone.length > 0 ? yield* first.site.narrowedTo(alone) : []
    const linesFor = ({ failure }: Suspect): Array<string> => (failure && alone.includes(failure) ? lines : [])
    const culprits = yield* blame(scratch, hunks, suspects, first.evidence, linesFor)
    const tests = suspects.map(({ test }) => test).filter((test) => !culprits.some((found) => found.test === test))
    return { culprits, notes: notesAmong(tests.length > 0 && { code: "no-culprit", tests }) }
  })

const findProof = (scratch: Scratch, change: Change, { evidence }: FirstRun, within: RelPath): Checking<Explained> =>
  Effect.gen(function* () {
    const hunks = change.hunks.filter(isTestHunk)
    const nothing = { failWithoutChange: [], passAnyway: [] }
    if (hunks.length === 0) return { proof: nothing, notes: [{ code: "no-changed-tests" }] }
    yield* enterStage("Running your new and changed tests on the code as it was.")
    const old = yield* scratch.run(hunks, "your tests on the code as it was")
    const { unproven, ...proof } = proveTests(hunks, evidence, old, within)
    const isUnnamed = old.reports.length === 0 && unproven.length === 0
    return {
      proof: { ...proof, unproven: unproven.length > 0 ? unproven : undefined },
      notes: notesAmong(isUnnamed && { code: "proof-unnamed", hasFailed: hasFailed(old) }),
    }
  })

/** No trouble here costs the verdict. */
export const explain = (
  check: Check,
  first: FirstRun,
  judged: Judged,
  found: Either.Either<Change, { readonly message: string }>,
): Checking<Explained> =>
  Effect.gen(function* () {
    const change = yield* found
    const scratch = yield* openScratch(check, change, check.shard.total * (first.exec?.durationMs ?? 0))
    const blamed = check.plan.blame ? yield* findCulprits(scratch, change, check.call.command.cmd, first, judged) : {}
    const proved = check.plan.prove && first.exec ? yield* findProof(scratch, change, first, check.plan.within) : {}
    return { ...blamed, ...proved, notes: [...(blamed.notes ?? []), ...(proved.notes ?? [])] }
  }).pipe(
    Effect.scoped,
    Effect.catchAll(({ message }) =>
      Effect.succeed<Explained>({ notes: [{ code: "not-explained", because: message }] }),
    ),
  )
