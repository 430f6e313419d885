// A check on a group: the shards of one run, judged together, or else a whole check on each box.
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { GroupRef } from "../../box/service.ts"
import { callerTerms, enterStage } from "../../domain/caller.ts"
import type { CheckRequest, CheckResult } from "../../domain/check.ts"
import type { RunResult } from "../../domain/exec.ts"
import type { GroupCheckResult } from "../../domain/group.ts"
import type { Note, Unworded } from "../../domain/notes.ts"
import { namesIndex, namesTotal } from "../../domain/shard.ts"
import { someOf } from "../../domain/text.ts"
import type { Doubt, DoubtCode } from "../../domain/verdict.ts"
import { judge } from "../../results/judge/judge.ts"
import { areTooMany, shareAName } from "../../results/shards.ts"
import { type Begun, begin, check, conclude, finish, judgeChange, together } from "../check/check.ts"
import type { Checking } from "../check/site.ts"
import type { ExecDefaults } from "../exec/exec.ts"
import { setupResult } from "../prepare/trees.ts"
import { defaultsForGroup, rankOf } from "./command.ts"
import { boxResults, type GroupOutcome, groupNotes, type Member, onEveryBox, pathsThatDiffer } from "./members.ts"

type Result = Unworded<CheckResult>

/** Tests that move between shards can raise these by themselves: they change the order of names and the count of lines. */
const DOUBTS_OF_SHARDING: ReadonlySet<DoubtCode> = new Set(["ambiguous-name", "unexplained-failure"])

const shardResult = ({ sync, first: { exec, site, changes } }: Begun): Unworded<RunResult> => {
  const setup = setupResult({ mine: site.prepared })
  const notes = [...(setup.notes ?? []), ...(changes?.notes ?? [])]
  return { ...setup, ...changes, ok: exec?.ok === true, jobId: exec?.jobId, sync, exec, notes }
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
const unjudged = (shards: ReadonlyArray<Begun>, doubt: Doubt): Checking<Result> =>
  Effect.flatMap(callerTerms, (terms) => {
    const all = together(shards)
    const judgement = judge({ mine: all.first.evidence, doubts: [{ ...doubt, about: "mine" }] }, terms)
    return conclude({ ...all, change: undefined }, { judgement })
  })

/** Why these shards do not add up to one run of one tree. */
const doubtAbout = ({ members, done }: GroupOutcome<Begun>): Doubt | undefined => {
  const isReady = (member: Member): boolean => done.get(member)?.first.exec !== undefined
  // A set-up that fails on every box is the change's fault, and one that fails on some is theirs.
  const missing = members.filter((member) => !done.has(member) || (!isReady(member) && members.some(isReady)))
  if (missing.length > 0) return missingDoubt(missing)
  const paths = pathsThatDiffer([...done.values()].map((shard) => shard.check.synced.own.snapshot.tree))
  const message = `The boxes got different versions of ${someOf(paths)}, which changed during the sync. Check again.`
  return paths.length > 0 ? { code: "tree-changed", message } : undefined
}

/** Without `{total}`, no one box can run all the tests. */
const judgeOnce = (shards: ReadonlyArray<Begun>): Checking<Result, Scope.Scope> =>
  Effect.gen(function* () {
    const once = shards.map(({ check, ...shard }) => ({
      ...shard,
      change: undefined,
      check: { ...check, plan: { ...check.plan, reruns: 0 } },
    }))
    return withNotes(yield* conclude(together(once), yield* judgeChange(once)), { code: "no-total" })
  })

/** `checkWhole` makes the same check on one box. */
const judgeShards = (
  shards: ReadonlyArray<Begun>,
  checkWhole: (id: string) => Checking<Result>,
): Checking<Result, Scope.Scope> =>
  Effect.gen(function* () {
    const all = together(shards)
    if (shards.length > 1 && !all.first.site.lines.some(namesTotal)) return yield* judgeOnce(shards)
    const unsharded = (areTooMany: boolean): Checking<Result> =>
      enterStage("Checking again, without shards.").pipe(
        Effect.andThen(checkWhole(all.check.call.box.id)),
        Effect.map((result) => withNotes(result, { code: "ran-unsharded", areTooMany })),
        all.check.doing,
      )
    const runs = shards.map(({ first }) => first.evidence)
    if (areTooMany(runs) || shareAName(runs)) return yield* unsharded(areTooMany(runs))
    const judged = yield* judgeChange(shards)
    if (areTooMany(judged.comparison?.attempts.map(({ evidence }) => evidence) ?? [])) return yield* unsharded(true)
    const { verdict, doubts } = judged.judgement
    const isDueToShards = shards.length > 1 && doubts.every(({ code }) => DOUBTS_OF_SHARDING.has(code))
    return yield* verdict === "inconclusive" && isDueToShards ? unsharded(false) : conclude(all, judged)
  })

const judgeTogether = (
  outcome: GroupOutcome<Begun>,
  checkWhole: (id: string) => Checking<Result>,
): Checking<Result, Scope.Scope> => {
  const shards = [...outcome.done.values()]
  const doubt = doubtAbout(outcome)
  if (doubt !== undefined) return unjudged(shards, doubt)
  return Effect.catchAll(judgeShards(shards, checkWhole), (error) => {
    const lost = lostAmong(outcome.members)
    return lost.length === 0 ? Effect.fail(error) : unjudged(shards, missingDoubt(lost))
  })
}

/** The worst verdict stands for the group, and a box that has none keeps it from being green. */
const worstVerdict = (results: ReadonlyArray<Result>, members: ReadonlyArray<Member>): Result => {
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
    const outcome = yield* onEveryBox(group, ({ id, shard, doing }) =>
      Effect.flatMap(begin({ ...request, id }, defaults, shard), (begun): Checking<Begun | Result, Scope.Scope> => {
        if ("verdict" in begun) return Effect.succeed(begun)
        if (begun.first.site.lines.some(namesIndex))
          return Effect.succeed({ ...begun, check: { ...begun.check, doing } })
        return finish(begun)
      }),
    )
    const shards = new Map([...outcome.done].flatMap(([member, one]) => ("verdict" in one ? [] : [[member, one]])))
    const whole = (id: string): Checking<Result> => check({ ...request, id }, defaults)
    const result =
      shards.size > 0
        ? yield* judgeTogether({ ...outcome, done: shards }, whole)
        : worstVerdict([...outcome.done.values()] as Array<Result>, outcome.members)
    const boxes = boxResults(outcome, (one) => ("verdict" in one ? one : shardResult(one)))
    // A shard that fails is no news: the verdict tells what that means.
    const atFault = shards.size > 0 || request.dryRun ? [] : boxes
    return { ...withNotes(result, ...groupNotes(outcome, atFault, [])), boxes }
  }).pipe(Effect.scoped)
