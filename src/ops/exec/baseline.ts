// One command in dest and in its baseline, as they are.

import * as Effect from "effect/Effect"
import type { BoxFault, FoundBaseline } from "../../box/endpoint.ts"
import { Box } from "../../box/service.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { refuse } from "../../domain/errors.ts"
import { baselineOf, relativeTo } from "../../domain/path.ts"
import { judge } from "../../verdict/judge.ts"
import { type Ledger, ledgerOfTwo } from "../../verdict/ledger.ts"
import { consider } from "../trial/consider.ts"
import { baselineFields, type ComparisonFields, comparisonFields } from "../trial/fields.ts"
import { trial, withNewJob } from "../trial/trial.ts"
import type { CommandCall, FinishedCommand } from "./command.ts"

export interface ComparedRuns {
  readonly mine: FinishedCommand
  readonly ledger?: Ledger
  readonly comparison?: ComparisonFields
}

const findBaseline = ({ box, endpoint, command }: CommandCall): Effect.Effect<FoundBaseline, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const found = yield* endpoint.findBaseline(command)
    const baseline = baselineOf(found.dest)
    const unsynced = yield* (yield* Box).unsynced(box)
    if (!(yield* unsynced.has(baseline))) return found
    return yield* refuse("baseline", `The last sync to the baseline ${baseline} did not succeed.`)
  }).pipe(
    Effect.catchIf(
      (error) => error._tag === "InvalidRequestError" && error.field === "baseline",
      ({ message }) =>
        Effect.flatMap(callerTerms, (terms) =>
          refuse("baseline", `${message} Sync with ${terms.set({ baseline: "HEAD" })} (or another revision) first.`),
        ),
    ),
  )

/** Runs the command in the user's tree, then at the same place in its baseline, and judges the change. */
export const runInBoth = (call: CommandCall): Effect.Effect<ComparedRuns, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const { box, command, endpoint } = call
    const { dest, cwd, commitSha, ahead } = yield* findBaseline(call)
    const baseline = baselineOf(dest)
    const commands = [{ cmd: command.cmd, folder: relativeTo(dest, cwd) }]
    const question = { dest, baseline, cwd: relativeTo(dest, cwd), env: command.env }
    // What the command itself edits is no part of the change.
    const before = yield* endpoint.compareTrees({ ...question, lines: [] })

    const mine = yield* trial(call, { name: "mine", tree: dest, dest, other: baseline, isClean: false }, commands)
    const there = {
      name: "baseline",
      tree: baseline,
      dest,
      other: dest,
      env: call.baselineEnv,
      isClean: false,
    } as const
    const old = yield* trial(withNewJob(call), there, commands)
    // A sync may have moved the baseline before its run began.
    const now = yield* Effect.orElseSucceed(endpoint.findBaseline({ cwd, orRoot: false }), () => undefined)
    const treeChanged = old.attempt.treeChanged || now?.commitSha !== commitSha
    const { sharedInstalls } =
      before.sharedInstalls.length === 0
        ? before
        : yield* endpoint.compareTrees({ ...question, lines: [...mine.attempt.commands] })

    const trees = {
      box: box.id,
      dest,
      baseline,
      ahead,
      changed: before.changed,
      focused: before.focused,
      sharedInstalls,
    }
    const ledger = ledgerOfTwo(mine.attempt, { ...old.attempt, treeChanged }, trees)
    const terms = yield* callerTerms
    const judgement = yield* consider(ledger, () => judge(ledger, terms))
    const fields = baselineFields(old.ran as FinishedCommand, commitSha, judgement)
    return {
      mine: mine.ran as FinishedCommand,
      ledger,
      comparison: { baseline: fields, ...comparisonFields(judgement) },
    }
  })
