// Runs a project's commands in one tree, and observes them. Every verdict is made of such trials.

import * as Effect from "effect/Effect"
import type { BoxFault } from "../../box/endpoint.ts"
import type { Caller } from "../../domain/caller.ts"
import { child, nameOf, type RelPath, under } from "../../domain/path.ts"
import type { VariableMap } from "../../domain/project.ts"
import type { ServiceResult, StepResult } from "../../domain/setup.ts"
import { isSighting } from "../../runners/cover/sightings.ts"
import { isShortcut } from "../../runners/events.ts"
import { cleanerFor } from "../../runners/lines/normalise.ts"
import { isReading } from "../../runners/reach/reading.ts"
import type { Picked } from "../../runners/settings.ts"
import { type Attempt, hasFailed, inSequence, type Result } from "../../verdict/attempt.ts"
import { failedSetup } from "../../verdict/failed-setup.ts"
import type { Narrowing } from "../../verdict/next.ts"
import { idsWithin, Observer } from "../../verdict/observer.ts"
import { Trespass } from "../../verdict/trespass.ts"
import { type CommandCall, type FinishedCommand, runCommand } from "../exec/command.ts"

/** The files of which a trial is to see what lines run, and who is told. */
export interface Cover {
  readonly files: NonNullable<CommandCall["command"]["observe"]>["cover"]
  readonly hear: (sighting: string) => void
}

/** A tree that is ready for commands. */
export interface Room {
  /** What `BOXSYNC_TREE` says there. */
  readonly name: "mine" | "baseline" | "scratch"
  readonly tree: RelPath
  readonly dest: RelPath
  /** The tree whose code it must not run. */
  readonly other: RelPath
  /** What its project and its services add to the call's variables. */
  readonly env?: VariableMap | undefined
  /** It is one of `check`'s own. There a script goes on past a failing part, and nothing outlives a command. */
  readonly isClean: boolean
  /** The step or service of its set-up that failed. */
  readonly failed?: StepResult | ServiceResult | undefined
  readonly cover?: Cover | undefined
  /** The test files that a whole run leaves out. */
  readonly spared?: ReadonlyArray<Picked> | undefined
  /** What runs of these same files have found, by command. Reruns take them, and other runs add to them. */
  readonly shortcuts?: Map<string, string | undefined> | undefined
  /** It is made only to see a few tests again. */
  readonly isNarrowed?: boolean | undefined
  /** With it, the probes tell what each test file loads and reads. */
  readonly hearReading?: ((line: string) => void) | undefined
  /** Is told of each failure as it happens, and may end the trial there. */
  readonly hearFailure?: ((result: Result) => "stop" | undefined) | undefined
}

/** One of the commands that test a project. */
export interface TestCommand {
  readonly cmd: string
  /** Counted from the tree's top. */
  readonly folder: RelPath
  /** Where there are several: the name of the check, or of the project. */
  readonly name?: string | undefined
  /** It is one of the `checks` in the project file. */
  readonly isCheck?: boolean | undefined
  /** What its results are marked with. */
  readonly package?: string | undefined
}

export interface Tried {
  readonly attempt: Attempt
  /** The first command that failed, else the first. None if set-up failed. */
  readonly ran?: FinishedCommand | undefined
  /** It was ended at a failure. */
  readonly isStopped?: boolean | undefined
}

/** Makes a text the same whichever tree it comes from. A path into another tree stays, and tells of that. */
const cleanerIn = (root: string, { tree, dest }: Room): ((text: string) => string) => {
  const withoutPath = cleanerFor(root, [tree])
  return (text) => withoutPath(text).replaceAll(nameOf(tree), () => nameOf(dest))
}

const observeOne = (
  call: CommandCall,
  room: Room,
  command: TestCommand,
  narrowing: Narrowing | undefined,
): Effect.Effect<Tried, BoxFault, Caller> =>
  Effect.gen(function* () {
    const { root } = call.endpoint
    const { name, tree, other, isClean } = room
    const cwd = child(tree, command.folder)
    const clean = cleanerIn(root, room)
    const stopping = yield* Effect.makeLatch()
    let isStopped = false
    const observer = new Observer({ ...command, tree: under(root, tree), clean, check: command.name }, (failure) => {
      isStopped ||= room.hearFailure?.(failure) === "stop"
      if (isStopped) stopping.unsafeOpen()
    })
    const env = [...call.command.env, ...Object.entries({ ...room.env, BOXSYNC_TREE: name })]
    const key = JSON.stringify([command, env])
    // Reports are read by the shell of the typed line, which a shortcut leaves out.
    const shortcut = room.isNarrowed && call.report === undefined ? room.shortcuts?.get(key) : undefined
    const observe = {
      tree,
      other,
      goesOn: isClean,
      isSealed: isClean,
      only: narrowing?.only.slice(),
      skippedParts: narrowing && idsWithin(command.name, narrowing.skippedParts),
      reports: call.report === undefined ? undefined : [call.report],
      cover: room.cover?.files,
      spared: room.spared?.slice(),
      reach: room.hearReading && true,
      findsShortcut: room.shortcuts && shortcut === undefined,
      shortcut,
    }
    const there = { ...call, command: { ...call.command, cmd: command.cmd, cwd, orRoot: false, env, observe } }
    const offers: Array<string> = []
    const trespass = new Trespass(under(root, room.dest), under(root, cwd))
    const ran = yield* runCommand(there, name === "mine" ? name : "baseline", {
      onEvent: (line) => {
        if (room.cover && isSighting(line)) room.cover.hear(line)
        else if (room.hearReading && isReading(line)) room.hearReading(line)
        else if (isShortcut(line)) offers.push(line)
        // A runner that is being stopped fails the tests that it was running.
        else if (!isStopped) observer.add(line)
      },
      onOutput: (bytes) => trespass.read(bytes),
      until: room.hearFailure && stopping.await,
    })
    if (shortcut === undefined) room.shortcuts?.set(key, offers.length === 1 ? offers[0] : undefined)
    const seen = observer.end({ ...ran, treeChanged: (ran.changedBy ?? []).length > 0 })
    const foreign = tree === room.dest ? undefined : trespass.doubt([command.cmd, ...seen.commands])
    return {
      ran,
      isStopped,
      attempt: { ...seen, only: narrowing?.only, doubts: foreign ? [...seen.doubts, foreign] : seen.doubts },
    }
  })

/** Each command runs, whatever the others do. The call's job id goes to the first. */
export const trial = (
  call: CommandCall,
  room: Room,
  commands: ReadonlyArray<TestCommand>,
  narrowing?: Narrowing,
): Effect.Effect<Tried, BoxFault, Caller> =>
  Effect.gen(function* () {
    if (room.failed) return { attempt: failedSetup(room.failed, cleanerIn(call.endpoint.root, room)) }
    const tried: Array<Tried> = []
    for (const [at, command] of commands.entries())
      if (!tried.at(-1)?.isStopped)
        tried.push(yield* observeOne(at === 0 ? call : withNewJob(call), room, command, narrowing))
    const { ran } = tried.find(({ attempt }) => hasFailed(attempt)) ?? tried[0] ?? {}
    const durationMs = tried.reduce((sum, one) => sum + (one.ran?.durationMs ?? 0), 0)
    const attempt = inSequence(tried.map(({ attempt }) => attempt))
    return { attempt, ran: ran && { ...ran, durationMs }, isStopped: tried.at(-1)?.isStopped }
  })

/** An id serves one run. */
export const withNewJob = (call: CommandCall): CommandCall => ({
  ...call,
  command: { ...call.command, jobId: undefined },
})
