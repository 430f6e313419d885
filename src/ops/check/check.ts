// Is this change good? `next` says what to run, `cleanTrial` runs it, and `judge` reads the ledger.

import * as Effect from "effect/Effect"
import { callerTerms, emit } from "../../domain/caller.ts"
import type { CheckRequest, CheckResult } from "../../domain/check.ts"
import type { Unworded } from "../../domain/notes.ts"
import { UNSHARDED } from "../../domain/shard.ts"
import { judge } from "../../verdict/judge.ts"
import { judgedTests } from "../../verdict/judged-tests.ts"
import { next } from "../../verdict/next.ts"
import type { ExecDefaults } from "../exec/exec.ts"
import type { SyncGuard } from "../sync/task.ts"
import { consider } from "../trial/consider.ts"
import { withDoubtsOfTheBox } from "./box-doubts.ts"
import type { Checking } from "./clean-room.ts"
import { explain } from "./explain.ts"
import { carryOut, type FirstRun, type Inquiry, inquiryOf, runFirst } from "./inquiry.ts"
import { keepLastCheck } from "./last-check.ts"
import { recall, remember } from "./memory.ts"
import { openCheck } from "./open.ts"
import { checkQuickly } from "./quick.ts"
import { checkResult, dryResult } from "./report.ts"

/** Goes on from the first run, on one box or in shards, to the result. */
export const conclude = (begun: Inquiry): Checking<Unworded<CheckResult>> =>
  Effect.gen(function* () {
    let inquiry = yield* recall(begun)
    for (let order = yield* consider(inquiry.ledger, next); order; order = yield* consider(inquiry.ledger, next))
      inquiry = yield* carryOut(inquiry, order)
    yield* remember(inquiry)
    const terms = yield* callerTerms
    const judgement = yield* consider(yield* withDoubtsOfTheBox(inquiry), (ledger) => judge(ledger, terms))
    yield* keepLastCheck(inquiry.lead.box, inquiry.baselines.length > 0, judgement.oldFailures)
    if (inquiry.lead.box.plan.junit !== undefined)
      yield* emit({ type: "judged", verdict: judgement.verdict, tests: judgedTests(inquiry.ledger, judgement) })
    return checkResult(inquiry, judgement, yield* explain(inquiry, judgement))
  })

export const check = (
  request: CheckRequest,
  defaults: ExecDefaults = {},
  protection?: SyncGuard,
): Checking<Unworded<CheckResult>> =>
  Effect.gen(function* () {
    const open = yield* openCheck(request, defaults, UNSHARDED, protection)
    if (request.dryRun) return dryResult(open)
    const concludeRun = (run: FirstRun): Checking<Unworded<CheckResult>> => conclude(inquiryOf([run]))
    const isQuick = request.affected || request.failFast
    return yield* isQuick ? checkQuickly(open, concludeRun) : Effect.flatMap(runFirst(open), concludeRun)
  }).pipe(Effect.scoped)
