import * as Effect from "effect/Effect"
import type { BoxCommand, BoxFault, CommandExit, DestAround, Endpoint } from "../../box/endpoint.ts"
import type { BoxRef } from "../../box/service.ts"
import { type Caller, emit } from "../../domain/caller.ts"
import type { StreamName, TreeName } from "../../domain/events.ts"
import { type RelPath, shown, under } from "../../domain/path.ts"
import { Excerpt } from "./excerpt.ts"

/** A command, and where it is to run. */
export interface CommandCall {
  readonly box: BoxRef
  readonly endpoint: Endpoint
  readonly command: BoxCommand
  /** What it is for, to show in progress. */
  readonly purpose: string | undefined
}

export interface FinishedCommand extends CommandExit {
  readonly cwd: RelPath
  readonly dest: DestAround | undefined
  readonly output: Readonly<Record<StreamName, Excerpt>>
}

/** Runs a command to its end. The caller hears of its start and gets its output, and so does `read`. */
export const runCommand = (
  { box, endpoint, command, purpose }: CommandCall,
  tree: TreeName,
  read?: (stream: StreamName, bytes: Buffer) => void,
): Effect.Effect<FinishedCommand, BoxFault, Caller> =>
  Effect.gen(function* () {
    const { cwd, dest, drain } = yield* endpoint.spawn(command)
    const message = `running${purpose ? ` "${purpose}"` : ""}${tree === "baseline" ? " in the baseline" : ""}`
    yield* emit({ type: "progress", progress: { phase: "running", message }, isTimed: true })
    yield* emit({
      type: "started",
      start: { tree, box: box.id, cwd: shown(cwd), remotePath: under(endpoint.root, cwd) },
    })
    const output = { stdout: new Excerpt(), stderr: new Excerpt() }
    const exit = yield* drain((stream, bytes) => {
      output[stream].add(bytes)
      read?.(stream, bytes)
      return emit({ type: "output", chunk: { tree, stream, bytes } })
    })
    return { ...exit, cwd, dest, output }
  }).pipe(Effect.scoped)
