import * as Effect from "effect/Effect"
import type { BoxCommand, BoxFault, CommandExit, DestAround, Endpoint, Process } from "../../box/endpoint.ts"
import type { BoxRef } from "../../box/service.ts"
import { type Caller, emit } from "../../domain/caller.ts"
import type { TreeName } from "../../domain/events.ts"
import { type RelPath, shown, under } from "../../domain/path.ts"
import type { VariableMap } from "../../domain/project.ts"
import type { Terminal } from "../../domain/terminal.ts"
import { noOutputs, type Outputs } from "./excerpt.ts"
import { type CommandInput, feeding } from "./input.ts"
import { followSize } from "./terminal.ts"

/** A command, and where it is to run. */
export interface CommandCall {
  readonly box: BoxRef
  readonly endpoint: Endpoint
  readonly command: BoxCommand
  readonly input?: CommandInput | undefined
  readonly terminal?: Terminal | undefined
  /** The variables that have other values in the baseline. */
  readonly baselineEnv?: VariableMap | undefined
  /** A glob for the JUnit reports that it writes. Without it they are looked for. */
  readonly report?: string | undefined
  /** What it is for, to show in progress. */
  readonly purpose: string | undefined
}

export interface FinishedCommand extends CommandExit {
  readonly jobId: string
  readonly cwd: RelPath
  readonly dest: DestAround | undefined
  readonly output: Outputs
}

/** Tells the caller that a command has started. */
export const announce = (
  { box, endpoint, command: { cmd }, purpose }: CommandCall,
  tree: TreeName,
  { jobId, cwd }: Pick<Process, "jobId" | "cwd">,
): Effect.Effect<void, never, Caller> => {
  const message = `running${purpose ? ` "${purpose}"` : ""}${tree === "baseline" ? " in the baseline" : ""}`
  const start = { tree, jobId, cmd, box: box.id, cwd: shown(cwd), remotePath: under(endpoint.root, cwd) }
  return Effect.andThen(
    emit({ type: "progress", progress: { phase: "running", message }, isTimed: true }),
    emit({ type: "started", start }),
  )
}

interface Watching {
  /** Gets what is observed. */
  readonly onEvent?: (line: string) => void
  readonly onOutput?: (bytes: Buffer) => void
  /** The command is stopped when this ends. */
  readonly until?: Effect.Effect<void> | undefined
}

/** Runs a command to its end. The caller hears of its start and gets its output. */
export const runCommand = (
  call: CommandCall,
  tree: TreeName,
  { onEvent, onOutput, until }: Watching = {},
): Effect.Effect<FinishedCommand, BoxFault, Caller> =>
  Effect.gen(function* () {
    const { endpoint, command, input, terminal } = call
    const { jobId, cwd, dest, stdin, resize, drain } = yield* endpoint.spawn({
      ...command,
      hasInput: input !== undefined,
      terminal: terminal?.size(),
    })
    if (terminal) yield* followSize(terminal, resize)
    yield* announce(call, tree, { jobId, cwd })
    if (until) yield* Effect.forkScoped(Effect.andThen(until, endpoint.jobs.stop(jobId)))
    const output = noOutputs()
    const exit = yield* drain((stream, bytes) => {
      output[stream].add(bytes)
      onOutput?.(bytes)
      return emit({ type: "output", chunk: { tree, stream, bytes } })
    }, onEvent).pipe(feeding(stdin, input))
    return { ...exit, jobId, cwd, dest, output }
  }).pipe(Effect.scoped)
