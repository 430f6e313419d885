// `affected` and `failFast`: checks that leave out, or put off, the test files which the change cannot reach.
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import { enterStage } from "../../domain/caller.ts"
import type { CheckResult } from "../../domain/check.ts"
import type { Unworded } from "../../domain/notes.ts"
import type { Doubt } from "../../domain/verdict.ts"
import { hashBytes } from "../../fs/hash.ts"
import { type BaselineMemory, Fs } from "../../fs/service.ts"
import type { Picked } from "../../runners/settings.ts"
import { hasFailed } from "../../verdict/attempt.ts"
import { byTestFile, type ReachRecord, Readings, recordOf, type Selection, select } from "../../verdict/change/reach.ts"
import { keyOfPick } from "../../verdict/pairing.ts"
import type { CommandCall } from "../exec/command.ts"
import { withNewJob } from "../trial/trial.ts"
import type { Checking } from "./clean-room.ts"
import { type FirstRun, runFirst } from "./inquiry.ts"
import type { OpenCheck } from "./open.ts"

type Result = Unworded<CheckResult>

/** Raise it when a record changes its shape, or a reading its meaning. */
const RECORD_VERSION = 2

const NO_RECORD: Selection = { unreached: [], doubt: "there is no record to go by" }

/** Its key is all but the files that is known to change what the tests do. */
const memoryOf = ({ box: { plan, call, synced }, own }: OpenCheck): Checking<BaselineMemory> => {
  const input = Buffer.isBuffer(call.input) && hashBytes(call.input)
  const how = [own.commands, own.project, plan.shell, plan.env, plan.setup, plan.git, plan.baselineCopy, input]
  return Effect.flatMap(Fs, (fs) =>
    fs.baselineMemory(["reach", RECORD_VERSION, call.box.key, synced.own.opened.folder, how]),
  )
}

const withCount = ({ box, first }: FirstRun, result: Result, others = box.spared ?? []): Result => {
  const ran = [...byTestFile(first.attempt).keys()]
  return { ...result, affected: { ran: ran.length, total: new Set([...ran, ...others.map(keyOfPick)]).size } }
}

const STOPPED: Doubt = {
  code: "stopped-early",
  message: "The run was ended at its first new failure, as you asked. There may be more.",
}

const endedEarly = (run: FirstRun, result: Result, record: ReachRecord | undefined): Result => {
  const others = result.doubts?.filter(({ code }) => code !== STOPPED.code) ?? []
  const told = run.first.isStopped ? { ...result, doubts: [...others, STOPPED] } : result
  const all = record?.testFiles.map(({ pick }) => pick)
  return all?.length ? withCount(run, told, all) : told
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

    const runWithout = (spared: ReadonlyArray<Picked>, call: CommandCall, failsFast: boolean): Checking<FirstRun> =>
      Effect.gen(function* () {
        const readings = new Readings()
        const hearReading = (line: string): void => readings.add(line)
        const run = yield* runFirst({ ...open, box: { ...open.box, call, spared } }, { hearReading, failsFast })
        const isVouchedFor = isSure || spared.length === 0
        const next = isVouchedFor && recordOf(run.first.attempt, readings, tree, spared, record)
        if (next) yield* memory.keep(next)
        return run
      })
    const finish = (run: FirstRun): Checking<Result> =>
      Effect.map(conclude(run), (result) => (affected ? withCount(run, result) : result))

    if (affected && !isSure) yield* enterStage(`Running every test file, since ${doubt}.`)
    const spared = affected && isSure ? unreached : []
    const runOn = (putOff: ReadonlyArray<Picked>, call: CommandCall, failsFast: boolean): Checking<Result> =>
      Effect.gen(function* () {
        const run = yield* runWithout(putOff, call, failsFast)
        const { isStopped, attempt } = run.first
        if (!isStopped && putOff.length === spared.length) return yield* finish(run)
        const early = hasFailed(attempt) ? yield* conclude(run) : undefined
        if (early?.verdict === "broken") return endedEarly(run, early, record)
        yield* enterStage("Nothing fails anew so far, so the check goes on.")
        // After one false alarm, more would cost more than they save.
        return yield* runOn(spared, withNewJob(call), !isStopped)
      })

    const failsFast = failFast === true && !pull
    const hasLikelyOnes = unreached.length > 0 && unreached.length < (record?.testFiles.length ?? 0)
    return yield* runOn(failsFast && hasLikelyOnes ? unreached : spared, open.box.call, failsFast)
  })
