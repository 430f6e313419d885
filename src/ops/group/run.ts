import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import type { Box, GroupRef } from "../../box/service.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { refuse, type SyncError } from "../../domain/errors.ts"
import type { ExecResult, RunRequest, RunResult } from "../../domain/exec.ts"
import type { GroupRunResult } from "../../domain/group.ts"
import type { Unworded } from "../../domain/notes.ts"
import { namesIndex, shardVariables } from "../../domain/shard.ts"
import { rankOf } from "../../domain/verdict.ts"
import type { Terms } from "../../domain/voice.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { judge } from "../../verdict/judge.ts"
import type { Ledger } from "../../verdict/ledger.ts"
import { mergeLedgers } from "../../verdict/shards.ts"
import { chooseDest } from "../choose-dest.ts"
import type { ExecDefaults } from "../exec/exec.ts"
import { type RunOutcome, runOn } from "../exec/run.ts"
import { commandFor, commandOfShard } from "../prepare/trees.ts"
import { comparisonFields } from "../trial/fields.ts"
import { defaultsForGroup } from "./command.ts"
import { boxResults, groupNotes, onEveryBox, pathsThatDiffer, worstOf } from "./members.ts"

type GroupRunRequest = Omit<RunRequest, "dest"> & { readonly dest?: string | undefined }

const COMPARISON_NOTES: ReadonlySet<string> = new Set(["read-doubts", "tests-skipped", "list-cut"])

/** A shard alone cannot be judged, since a test may be in another shard of the other tree. */
const unjudged = (exec: Unworded<ExecResult>): Unworded<ExecResult> => {
  const { verdict, doubts, comparedBy, parts, onlyMine, alreadyFailing, fixedByMine, notRun, ...rest } = exec
  return { ...rest, notes: exec.notes?.filter(({ code }) => !COMPARISON_NOTES.has(code)) }
}

const judgedTogether = (
  exec: Unworded<ExecResult>,
  shards: ReadonlyArray<Ledger>,
  terms: Terms,
): Unworded<ExecResult> => {
  const fields = comparisonFields(judge(mergeLedgers(shards), terms))
  return { ...exec, ...fields, notes: [...(exec.notes ?? []), ...fields.notes] }
}

/** Runs the command on every box at once, each as soon as it is synced. Without a dest, each box chooses its own. */
export const runGroup = (
  group: GroupRef,
  request: GroupRunRequest,
  asked: ExecDefaults,
): Effect.Effect<Unworded<GroupRunResult>, SyncError | BoxFault, Box | Git | Fs | Caller> =>
  Effect.gen(function* () {
    const defaults = yield* defaultsForGroup(request, asked)
    const cmd = yield* commandFor(request)
    const outcome = yield* onEveryBox(group, ({ id, shard }) =>
      Effect.gen(function* () {
        const own = { ...request, id, cmd: yield* commandOfShard(cmd, shard) }
        const env = { ...request.env, ...shardVariables(shard) }
        const dest = yield* Effect.catchTag(chooseDest(own), "FsError", ({ message }) => refuse("localPath", message))
        return yield* runOn({ ...own, env, dest }, defaults)
      }),
    )
    const runs = [...outcome.done.values()]
    const isSharded = namesIndex(cmd)
    const resultOf = (run: RunOutcome): Unworded<RunResult> => {
      const result = run.result as Unworded<RunResult>
      return isSharded ? { ...result, exec: result.exec && unjudged(result.exec) } : result
    }
    const boxes = boxResults(outcome, resultOf)
    const differing = pathsThatDiffer(runs.map(({ tree }) => tree))
    const results = runs.map(resultOf)
    const lowest = Math.min(...results.map(({ exec }) => rankOf(exec?.verdict)))
    const lowly = results.filter(({ exec }) => rankOf(exec?.verdict) === lowest)
    const { exec, jobId: _, ...worst } = worstOf(lowly, ({ ok }) => ok)

    // With a box missing, or shards of different files, no command's result speaks for the group.
    const isWhole = runs.length === boxes.length && !(isSharded && differing.length > 0)
    const shards = runs.flatMap(({ ledger }) => ledger ?? [])
    const isCompared = exec !== undefined && isSharded && shards.length === boxes.length
    return {
      ...worst,
      ok: isWhole && boxes.every(({ ok }) => ok),
      sync: { ...worst.sync, ok: boxes.every((box) => "sync" in box && box.sync.ok) },
      exec: isWhole ? (isCompared ? judgedTogether(exec, shards, yield* callerTerms) : exec) : undefined,
      notes: groupNotes(outcome, boxes, differing),
      boxes,
    }
  }).pipe(Effect.scoped)
