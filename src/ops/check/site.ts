// One tree of a check, set up from its own files, in which the command can be run any number of times.
import * as Effect from "effect/Effect"
import type { BoxFault, TreeSurvey } from "../../box/endpoint.ts"
import type { Box } from "../../box/service.ts"
import { type Caller, emit, hearing, withProgressTicks } from "../../domain/caller.ts"
import type { SyncError } from "../../domain/errors.ts"
import { baselineOf, child, type RelPath } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import type { Failure, RunEvidence } from "../../results/evidence.ts"
import type { LineWatcher } from "../../results/read/output.ts"
import { narrowingsOf } from "../../results/reruns/narrow.ts"
import { failedSetup } from "../../results/set-up.ts"
import type { CommandCall, FinishedCommand } from "../exec/command.ts"
import { cleanerAt, type RunPlace, survey, witness } from "../exec/evidence.ts"
import { type PreparedTree, prepare } from "../prepare/prepare.ts"
import type { Setup } from "../prepare/setup.ts"
import { setupResult } from "../prepare/trees.ts"
import type { SyncOutcome } from "../sync/sync.ts"
import type { CheckPlan } from "./plan.ts"

export type Checking<A, R = never> = Effect.Effect<A, SyncError | BoxFault | SelectError, Box | Git | Fs | Caller | R>

/** What the parts of one check share. */
export interface Check {
  readonly plan: CheckPlan
  readonly synced: SyncOutcome
  /** The command, with the caller's variables alone. */
  readonly call: CommandCall
  readonly setup: Setup
}

/** If set-up failed, no command ran, and the evidence is of that failure. */
export interface Attempt {
  readonly evidence: RunEvidence
  readonly ran?: FinishedCommand
}

export interface Site {
  readonly call: CommandCall
  readonly prepared: PreparedTree
  readonly surveyed: TreeSurvey
  /** Runs the whole command, and the caller hears of it. */
  readonly attempt: (watcher?: LineWatcher) => Checking<Attempt>
  /** Runs the command, or a narrowed form of it. The caller hears only its purpose. */
  readonly run: (purpose: string, narrowed?: string) => Checking<RunEvidence>
  /** Shell lines that should run only these tests, the narrowest first. */
  readonly narrowedTo: (tests: ReadonlyArray<Failure>) => Checking<Array<string>>
}

/** Shows this message as the work's progress, in place of its own events. */
export const unheard =
  (message: string) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R | Caller> =>
    work.pipe(
      hearing((event, passOn) =>
        event.type === "progress"
          ? passOn({ type: "progress", progress: { phase: "comparing", message }, isTimed: true })
          : undefined,
      ),
      withProgressTicks(),
    )

export const placeIn = ({ plan, synced }: Check, name: RunPlace["name"], tree: RelPath): RunPlace => {
  const dest = synced.own.opened.folder
  return { name, tree, cwd: child(tree, plan.within), other: name === "mine" ? baselineOf(dest) : dest }
}

/** For a tree that has just been synced. */
export const openSite = (check: Check, place: RunPlace): Checking<Site> =>
  Effect.gen(function* () {
    const { box, endpoint, command } = check.call
    const tree = place.name === "mine" ? "mine" : "baseline"
    const prepared = yield* prepare({ box, endpoint, folder: place.tree, tree, isJustSynced: true }, check.setup)
    yield* emit({ type: "prepared", result: setupResult({ [tree]: prepared }) })
    const env = Object.entries({
      ...check.synced.own.snapshot.selection.project.env,
      ...prepared.env,
      ...check.plan.env,
    })
    const call: CommandCall = { ...check.call, command: { ...command, env } }
    const callOf = (cmd: string = command.cmd): CommandCall => ({
      ...call,
      command: { ...call.command, cmd, jobId: undefined },
    })
    const surveyed = yield* survey(call, place)
    const failed = [...prepared.setup, ...prepared.services].find(({ state }) => state === "failed")
    const attempt = (one: CommandCall, watcher?: LineWatcher): Checking<Attempt> =>
      failed === undefined
        ? witness(one, place, surveyed, watcher)
        : Effect.succeed({ evidence: failedSetup(failed, cleanerAt(endpoint.root, place)) })

    return {
      call,
      prepared,
      surveyed,
      attempt: (watcher) => withProgressTicks()(attempt(call, watcher)),
      run: (purpose, narrowed) =>
        Effect.map(unheard(`running ${purpose}`)(attempt(callOf(narrowed))), ({ evidence }) => evidence),
      narrowedTo: (tests) =>
        Effect.forEach(narrowingsOf(command.cmd, surveyed, tests), ({ lines, isCarriedBy }) =>
          Effect.findFirst(lines, (line) => Effect.map(survey(callOf(line), place), ({ steps }) => isCarriedBy(steps))),
        ).pipe(Effect.map((found) => found.flatMap((line) => (line._tag === "Some" ? [line.value] : [])))),
    }
  })
