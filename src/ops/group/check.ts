// A check on a group: the shards of one run, judged together, or else a whole check on each box.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { GroupRef } from "../../box/service.ts"
import { callerTerms, enterStage } from "../../domain/caller.ts"
import type { CheckRequest, CheckResult } from "../../domain/check.ts"
import type { RunResult } from "../../domain/exec.ts"
import type { GroupCheckResult } from "../../domain/group.ts"
import type { Note, Unworded } from "../../domain/notes.ts"
import { namesIndex, UNSHARDED } from "../../domain/shard.ts"
import { someOf } from "../../domain/text.ts"
import { type Doubt, type DoubtCode, rankOf } from "../../domain/verdict.ts"
import { judge } from "../../verdict/judge.ts"
import { areTooMany } from "../../verdict/shards.ts"
import { conclude } from "../check/check.ts"
import type { Checking } from "../check/clean-room.ts"
import { type FirstRun, inquiryOf, linesOf, runFirst } from "../check/inquiry.ts"
import { openCheck } from "../check/open.ts"
import { checkResult, dryResult, execOf } from "../check/report.ts"
import type { ExecDefaults } from "../exec/exec.ts"
import { setupResult } from "../prepare/trees.ts"
import { withNewJob } from "../trial/trial.ts"
import { defaultsForGroup } from "./command.ts"
import { boxResults, type GroupOutcome, groupNotes, type Member, onEveryBox, pathsThatDiffer } from "./members.ts"

type Result = Unworded<CheckResult>

/** Shards can raise these by themselves: tests that move change the order of names, and a tree may have too few files. */
const DOUBTS_OF_SHARDING: ReadonlySet<DoubtCode> = new Set(["ambiguous-name", "unexplained-failure", "baseline-unfit"])

const shardResult = (shard: FirstRun): Unworded<RunResult> => {
  const { prepared, changes } = shard.first
  const exec = execOf(shard)
  const setup = setupResult({ mine: prepared })
  return {
    ...setup,
    changedInDest: changes?.changedInDest,
    ok: exec?.ok === true,
    jobId: exec?.jobId,
    sync: shard.sync,
    exec,
  }
}

const lostAmong = (members: ReadonlyArray<Member>): Array<Member> => members.filter(({ failure }) => failure)

const missingDoubt = (members: ReadonlyArray<Member>): Doubt => ({
  code: "missing-box",
  message: `There is no result from ${someOf(members.map(({ id }) => id))}, so tests that fail may be missing. Mend that, or name a group without it, and check again.`,
})

const withNotes = (result: Result, ...notes: ReadonlyArray<Note>): Result => ({
  ...result,
  notes: [...(result.notes ?? []), ...notes],
})

/** What the shards' own runs show, where a doubt rules out any comparison. */
const unjudged = (shards: ReadonlyArray<FirstRun>, doubt: Doubt): Checking<Result> =>
  Effect.map(callerTerms, (terms) => {
    const inquiry = inquiryOf(shards)
    const doubts = [{ ...doubt, about: "mine", explainsFailures: true } as const]
    return checkResult(inquiry, judge({ ...inquiry.ledger, doubts }, terms))
  })

/** Why these shards do not add up to one run of one tree. */
const doubtAbout = ({ members, done }: GroupOutcome<FirstRun>): Doubt | undefined => {
  const isReady = (member: Member): boolean => done.get(member)?.first.ran !== undefined
  // A set-up that fails on every box is the change's fault, and one that fails on some is theirs.
  const missing = members.filter((member) => !done.has(member) || (!isReady(member) && members.some(isReady)))
  if (missing.length > 0) return missingDoubt(missing)
  const paths = pathsThatDiffer([...done.values()].map(({ own }) => own.snapshot.tree))
  const message = `The boxes got different versions of ${someOf(paths)}, which changed during the sync. Check again.`
  return paths.length > 0 ? { code: "tree-changed", message } : undefined
}

const judgeShards = (shards: ReadonlyArray<FirstRun>): Checking<Result> =>
  Effect.gen(function* () {
    const inquiry = inquiryOf(shards)
    const { lead } = inquiry
    const unsharded = (areTooMany: boolean): Checking<Result> =>
      lead.box.doing(enterStage("Checking again, without shards.")).pipe(
        Effect.andThen(runFirst({ ...lead, box: { ...lead.box, call: withNewJob(lead.box.call), shard: UNSHARDED } })),
        Effect.flatMap((run) => conclude(inquiryOf([run]))),
        Effect.map((result) => withNotes(result, { code: "ran-unsharded", areTooMany })),
      )
    const mayUnshard = shards.length > 1 && !inquiry.isAlwaysSharded
    if (mayUnshard && areTooMany(shards.map(({ first }) => first.attempt))) return yield* unsharded(true)
    const result = yield* conclude(inquiry)
    const isDueToShards =
      result.verdict === "inconclusive" && result.doubts?.every(({ code }) => DOUBTS_OF_SHARDING.has(code))
    return mayUnshard && isDueToShards ? yield* unsharded(false) : result
  })

const judgeTogether = (outcome: GroupOutcome<FirstRun>): Checking<Result> => {
  const shards = [...outcome.done.values()]
  const doubt = doubtAbout(outcome)
  if (doubt !== undefined) return unjudged(shards, doubt)
  return Effect.catchAll(judgeShards(shards), (error) => {
    const lost = lostAmong(outcome.members)
    return lost.length === 0 ? Effect.fail(error) : unjudged(shards, missingDoubt(lost))
  })
}

/** The worst verdict stands for the group, and a box that has none keeps it from being green. */
const worstResult = (results: ReadonlyArray<Result>, members: ReadonlyArray<Member>): Result => {
  const [worst] = results.toSorted((a, b) => rankOf(a.verdict) - rankOf(b.verdict)) as [Result]
  const lost = lostAmong(members)
  if (lost.length === 0) return worst
  const verdict = worst.verdict === "broken" ? "broken" : "inconclusive"
  return { ...worst, ok: false, verdict, doubts: [...(worst.doubts ?? []), missingDoubt(lost)] }
}

export const checkGroup = (
  group: GroupRef,
  request: CheckRequest,
  asked: ExecDefaults,
): Checking<Unworded<GroupCheckResult>> =>
  Effect.gen(function* () {
    const defaults = yield* defaultsForGroup(request, asked)
    // A box that is judged by itself goes on to its verdict without waiting for the others.
    const onBox = ({ id, shard, doing }: Member): Checking<FirstRun | Result, Scope.Scope> =>
      Effect.gen(function* () {
        const open = yield* openCheck({ ...request, id }, defaults, shard)
        if (request.dryRun) return dryResult(open)
        const run = yield* runFirst(open)
        if (linesOf(run).some(namesIndex)) return { ...run, box: { ...run.box, doing } }
        return yield* conclude(inquiryOf([run]))
      })
    const outcome = yield* onEveryBox(group, onBox)
    const shards = new Map([...outcome.done].flatMap(([member, one]) => ("verdict" in one ? [] : [[member, one]])))
    const result =
      shards.size > 0
        ? yield* judgeTogether({ ...outcome, done: shards })
        : worstResult([...outcome.done.values()] as Array<Result>, outcome.members)
    const boxes = boxResults(outcome, (one) => ("verdict" in one ? one : shardResult(one)))
    // A shard that fails is no news: the verdict tells what that means.
    const atFault = shards.size > 0 || request.dryRun ? [] : boxes
    return { ...withNotes(result, ...groupNotes(outcome, atFault, [])), boxes }
  }).pipe(Effect.scoped)
