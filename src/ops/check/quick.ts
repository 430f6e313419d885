// `affected` and `failFast`: checks that leave out, or put off, the test files which the change cannot reach.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { enterStage } from "../../domain/caller.ts"
import type { CheckResult } from "../../domain/check.ts"
import type { Unworded } from "../../domain/notes.ts"
import { hashBytes } from "../../fs/hash.ts"
import { type BaselineMemory, Fs } from "../../fs/service.ts"
import type { Picked } from "../../runners/settings.ts"
import { hasFailed } from "../../verdict/attempt.ts"
import { byTestFile, type ReachRecord, Readings, recordOf, type Selection, select } from "../../verdict/change/reach.ts"
import { keyOfPick } from "../../verdict/pairing.ts"
import { withNewJob } from "../trial/trial.ts"
import type { Checking } from "./clean-room.ts"
import { type FirstRun, runFirst } from "./inquiry.ts"
import type { OpenCheck } from "./open.ts"

type Result = Unworded<CheckResult>

/** Raise it when a record changes its shape, or a reading its meaning. */
const RECORD_VERSION = 1

const NO_RECORD: Selection = { unreached: [], doubt: "there is no record to go by" }

/** Its key is all but the files that is known to change what the tests do. */
const memoryOf = ({ box: { plan, call, synced }, own }: OpenCheck): Checking<BaselineMemory> => {
  const input = Buffer.isBuffer(call.input) && hashBytes(call.input)
  const how = [own.commands, own.project, plan.shell, plan.env, plan.setup, plan.git, plan.baselineCopy, input]
  return Effect.flatMap(Fs, (fs) =>
    fs.baselineMemory(["reach", RECORD_VERSION, call.box.key, synced.own.opened.folder, how]),
  )
}

const withCount = ({ box: { spared = [] }, first }: FirstRun, result: Result): Result => {
  const ran = [...byTestFile(first.attempt).keys()]
  return { ...result, affected: { ran: ran.length, total: new Set([...ran, ...spared.map(keyOfPick)]).size } }
}

export const checkQuickly = (open: OpenCheck, conclude: (run: FirstRun) => Checking<Result>): Checking<Result> =>
  Effect.gen(function* () {
    const { affected, failFast, fresh, expect = [], pull } = open.box.plan
    const { change, testSide } = Either.getOrUndefined(open.against) ?? {}
    const { tree } = yield* open.own.snapshot.hashed
    const memory = yield* memoryOf(open)
    const stored = fresh || expect.length > 0 ? undefined : ((yield* memory.recall) as ReachRecord | undefined)
    const record = Array.isArray(stored?.testFiles) ? stored : undefined
    const changed = change?.files.map(({ path }) => path) ?? []
    const { unreached, doubt } = record ? select(record, tree, changed, testSide?.reachesAll) : NO_RECORD
    const isSure = doubt === undefined

    const runWithout = (spared: ReadonlyArray<Picked>, { box }: OpenCheck): Checking<FirstRun> =>
      Effect.gen(function* () {
        const readings = new Readings()
        const run = yield* runFirst({ ...open, box: { ...box, spared } }, (line) => readings.add(line))
        const isVouchedFor = isSure || spared.length === 0
        const next = isVouchedFor && recordOf(run.first.attempt, readings, tree, spared, record)
        if (next) yield* memory.keep(next)
        return run
      })
    const finish = (open: OpenCheck): Checking<Result> =>
      Effect.gen(function* () {
        if (affected && !isSure) yield* enterStage(`Running every test file, since ${doubt}.`)
        const run = yield* runWithout(affected && isSure ? unreached : [], open)
        const result = yield* conclude(run)
        return affected ? withCount(run, result) : result
      })

    const hasLikelyOnes = unreached.length > 0 && unreached.length < (record?.testFiles.length ?? 0)
    if (!failFast || !hasLikelyOnes || (affected && isSure) || pull) return yield* finish(open)
    const likely = yield* runWithout(unreached, open)
    const early = hasFailed(likely.first.attempt) ? yield* conclude(likely) : undefined
    if (early?.verdict === "broken") return withCount(likely, early)
    yield* enterStage("Nothing fails anew in the likeliest test files, so the check goes on.")
    return yield* finish({ ...open, box: { ...open.box, call: withNewJob(open.box.call) } })
  })
