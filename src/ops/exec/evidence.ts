import * as Effect from "effect/Effect"
import type { BoxCommand, BoxFault, FoundBaseline, TreeSurvey } from "../../box/endpoint.ts"
import type { Caller } from "../../domain/caller.ts"
import type { TreeName } from "../../domain/events.ts"
import { baselineOf, type RelPath } from "../../domain/path.ts"
import type { RunEvidence } from "../../results/evidence.ts"
import type { TreeEvidence } from "../../results/judge/doubts.ts"
import { cleanerFor } from "../../results/normalise.ts"
import { type LineWatcher, OutputReader } from "../../results/read/output.ts"
import { RUNNERS } from "../../results/runners/all.ts"
import { type CommandCall, type FinishedCommand, runCommand } from "./command.ts"
import { withReports } from "./reports.ts"

/** Where one run of a comparison takes place. */
export interface RunPlace {
  readonly name: TreeName | "scratch"
  readonly tree: RelPath
  readonly cwd: RelPath
  /** The tree that it is compared with. */
  readonly other: RelPath
}

export interface WitnessedRun {
  readonly ran: FinishedCommand
  readonly evidence: RunEvidence
}

const commandAt = (command: BoxCommand, { name, cwd }: RunPlace): BoxCommand => ({
  ...command,
  cwd,
  // An id serves one run.
  jobId: name === "mine" ? command.jobId : undefined,
  orRoot: false,
  env: [...RUNNERS.flatMap(({ env = [] }) => env), ...command.env, ["BOXSYNC_TREE", name]],
})

/** Takes both trees' paths out of a line. */
export const cleanerAt = (root: string, { name, tree, other }: RunPlace): ((line: string) => string) =>
  cleanerFor(root, name === "mine" ? [tree, other] : [other, tree])

/** Asks the box what the command would run there. */
export const survey = ({ endpoint, command }: CommandCall, place: RunPlace): Effect.Effect<TreeSurvey, BoxFault> => {
  const { cmd, env, cwd } = commandAt(command, place)
  return endpoint.surveyTree({ cmd, env, cwd, tree: place.tree, other: place.other })
}

/** Runs the command, and keeps what a verdict needs to know of that. */
export const witness = (
  call: CommandCall,
  place: RunPlace,
  { steps, foreignCode }: TreeSurvey,
  watcher?: LineWatcher,
): Effect.Effect<WitnessedRun, BoxFault, Caller> =>
  Effect.gen(function* () {
    const { name, tree } = place
    const clean = cleanerAt(call.endpoint.root, place)
    const reader = new OutputReader(clean, watcher, steps)
    const there = { ...call, command: commandAt(call.command, place) }
    const ran = yield* runCommand(there, name === "mine" ? name : "baseline", (stream, bytes) =>
      reader.add(stream, bytes),
    )
    const { exitCode, timedOut, leftRunning, changedBy = [] } = ran
    const treeChanged = changedBy.length > 0
    const evidence = { ...reader.end(), exitCode, timedOut, treeChanged, leftRunning, steps, foreignCode }
    return { ran, evidence: yield* withReports(call, { ...ran, tree }, evidence, clean) }
  })

export const treeEvidence = (
  { box, endpoint, command: { cmd, env } }: CommandCall,
  { dest, cwd, ahead }: Pick<FoundBaseline, "dest" | "cwd" | "ahead">,
): Effect.Effect<TreeEvidence, BoxFault> =>
  Effect.map(
    endpoint.compareTrees({ cmd, env, dest, baseline: baselineOf(dest), cwd }),
    ({ changes, sharedInstalls }) => ({
      box: box.id,
      dest,
      baseline: baselineOf(dest),
      changes,
      sharedInstalls,
      ahead,
    }),
  )
