import * as Effect from "effect/Effect"
import type { BoxCommand, BoxFault, FoundBaseline } from "../../box/endpoint.ts"
import { Box } from "../../box/service.ts"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { refuse } from "../../domain/errors.ts"
import type { TreeName } from "../../domain/events.ts"
import type { ExecResult } from "../../domain/exec.ts"
import { baselineOf, under } from "../../domain/path.ts"
import { type Comparison, compare } from "../../results/compare/compare.ts"
import { Crossing } from "../../results/crossing.ts"
import { cleanerFor } from "../../results/normalise.ts"
import { type Transcript, transcriber } from "../../results/transcript.ts"
import { type CommandCall, type FinishedCommand, runCommand } from "./command.ts"

export interface ComparedRuns {
  readonly mine: FinishedCommand
  readonly comparison?: Comparison & Pick<ExecResult, "baseline">
}

const findBaseline = ({ box, endpoint, command }: CommandCall): Effect.Effect<FoundBaseline, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const found = yield* endpoint.findBaseline(command)
    const [baseline, unsynced] = [baselineOf(found.dest), yield* (yield* Box).unsynced(box)]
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

/** Runs the command in the user's tree, then at the same place in its baseline, and compares their failures. */
export const runInBoth = (call: CommandCall): Effect.Effect<ComparedRuns, BoxFault, Box | Caller> =>
  Effect.gen(function* () {
    const { command, endpoint } = call
    const found = yield* findBaseline(call)
    const clean = cleanerFor(endpoint.root, found.dest)
    const places = { dest: under(endpoint.root, found.dest), baselineCwd: under(endpoint.root, found.baselineCwd) }
    const crossing = new Crossing(places, [command.cmd, ...command.env.map(([, value]) => value)])
    const transcribed = (tree: TreeName): Effect.Effect<FinishedCommand & Transcript, BoxFault, Caller> => {
      const { add, end } = transcriber(command.cmd, (line) => {
        crossing.read(tree, line)
        return clean(line)
      })
      const cwd = tree === "mine" ? found.cwd : found.baselineCwd
      const inTree: BoxCommand = { ...command, cwd, orRoot: false, env: [...command.env, ["BOXSYNC_TREE", tree]] }
      return Effect.map(runCommand({ ...call, command: inTree }, tree, add), (ran) => ({ ...ran, ...end() }))
    }
    const mine = yield* transcribed("mine")
    const old = yield* transcribed("baseline")
    const baseline = {
      cwd: old.cwd,
      commitSha: found.commitSha,
      exitCode: old.exitCode,
      timedOut: old.timedOut || undefined,
    }
    return { mine, comparison: { baseline, ...compare(mine, old, crossing.sign) } }
  })
