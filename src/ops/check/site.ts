// One tree of a check, set up from its own files, in which the command can be run any number of times.
import * as Effect from "effect/Effect"
import * as Option from "effect/Option"
import type { BoxFault, TreeSurvey } from "../../box/endpoint.ts"
import type { Box } from "../../box/service.ts"
import { type Caller, emit, hearing, withProgressTicks } from "../../domain/caller.ts"
import type { SyncError } from "../../domain/errors.ts"
import { baselineOf, child, type RelPath } from "../../domain/path.ts"
import type { SelectError } from "../../domain/selection.ts"
import { namesIndex, type Shard, shardVariables, UNSHARDED, withShard } from "../../domain/shard.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import type { Failure, RunEvidence } from "../../results/evidence.ts"
import type { LineWatcher } from "../../results/read/output.ts"
import { type Narrowing, narrowingsOf } from "../../results/reruns/narrow.ts"
import { failedSetup } from "../../results/set-up.ts"
import type { CommandCall, FinishedCommand } from "../exec/command.ts"
import { cleanerAt, type RunPlace, survey, witness } from "../exec/evidence.ts"
import { type PreparedTree, prepare } from "../prepare/prepare.ts"
import type { Setup } from "../prepare/setup.ts"
import { commandOfShard, setupResult } from "../prepare/trees.ts"
import type { SyncOutcome } from "../sync/sync.ts"
import type { CheckPlan } from "./plan.ts"

export type Checking<A, R = never> = Effect.Effect<A, SyncError | BoxFault | SelectError, Box | Git | Fs | Caller | R>

/** What the parts of one check on one box share. */
export interface Check {
  readonly plan: CheckPlan
  readonly synced: SyncOutcome
  /** The command as it was written, with the caller's variables alone. */
  readonly call: CommandCall
  readonly setup: Setup
  readonly shard: Shard
  /** Wraps work on this box, where one check has several. */
  readonly doing: <A, R>(work: Checking<A, R>) => Checking<A, R>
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
  /** The command as it was written, and the programs that it starts. */
  readonly lines: ReadonlyArray<string>
  /** Runs this box's shard of the command, and the caller hears of it. */
  readonly attempt: (watcher?: LineWatcher) => Checking<Attempt>
  /** Runs the command without shards, or a narrowed form of it. The caller hears only its purpose. */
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
    const env = { ...check.synced.own.snapshot.selection.project.env, ...prepared.env, ...check.plan.env }
    const callFor = (shard: Shard): CommandCall => ({
      ...check.call,
      command: {
        ...command,
        cmd: withShard(command.cmd, shard),
        env: Object.entries({ ...env, ...shardVariables(shard) }),
      },
    })
    const call = callFor(check.shard)
    const surveyed = yield* survey(call, place)
    const lines = [command.cmd, ...surveyed.steps.map(({ line }) => line)]
    if (tree === "mine") yield* Effect.forEach(lines, (line) => commandOfShard(line, check.shard))
    const whole = check.shard.total > 1 && lines.some(namesIndex) ? callFor(UNSHARDED) : call
    const surveyWhole = whole === call ? Effect.succeed(surveyed) : yield* Effect.cached(survey(whole, place))
    const callOf = (cmd: string = whole.command.cmd): CommandCall => ({
      ...whole,
      command: { ...whole.command, cmd, jobId: undefined },
    })
    const failed = [...prepared.setup, ...prepared.services].find(({ state }) => state === "failed")
    const attempt = (one: CommandCall, watcher?: LineWatcher): Checking<Attempt> =>
      failed === undefined
        ? witness(one, place, surveyed, watcher)
        : Effect.succeed({ evidence: failedSetup(failed, cleanerAt(endpoint.root, place)) })
    const carrierOf = ({ lines, isCarriedBy }: Narrowing): Checking<Option.Option<string>> =>
      Effect.findFirst(lines, (line) => Effect.map(survey(callOf(line), place), ({ steps }) => isCarriedBy(steps)))

    return {
      call,
      prepared,
      surveyed,
      lines,
      attempt: (watcher) => withProgressTicks()(attempt(call, watcher)),
      run: (purpose, narrowed) =>
        Effect.map(unheard(`running ${purpose}`)(attempt(callOf(narrowed))), ({ evidence }) => evidence),
      narrowedTo: (tests) =>
        surveyWhole.pipe(
          Effect.flatMap((found) => Effect.forEach(narrowingsOf(whole.command.cmd, found, tests), carrierOf)),
          Effect.map((found) => found.flatMap(Option.toArray)),
        ),
    }
  })

/** Does some work on each box of a check at once. */
export const onEach = <Part extends { readonly check: Check }, A, R>(
  parts: ReadonlyArray<Part>,
  work: (part: Part) => Checking<A, R>,
): Checking<Array<A>, R> => Effect.forEach(parts, (part) => part.check.doing(work(part)), { concurrency: "unbounded" })
