import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Caller } from "../../domain/caller.ts"
import { BoxError } from "../../domain/errors.ts"
import { BOOT_MARKER, KIT_MARKER, MISSING_MARKER, NO_NODE_MARKER, SHELL_MARKER } from "../../wire/install.ts"
import { AGENT_MARKER } from "../../wire/messages.ts"
import type { Pipe, Transport } from "../pipe.ts"
import { contextStamp, type ProgramLaunch, programEnv } from "../program.ts"
import { bringUp, notStarted, type Starting } from "../start.ts"
import { LEAST_NODE, openingScript } from "./scripts.ts"
import { type AgentVersion, agentVersion, unreadableAgent } from "./version.ts"

/** A way to run a program on a box. `argv` lacks only that program's name. */
export interface ShellAccess extends Omit<ProgramLaunch, "env"> {
  /** The box, for messages. */
  readonly title: string
  /** What the client program says when it fails, and what to do then. The first match counts. */
  readonly cures: ReadonlyArray<readonly [symptom: RegExp, cure: string]>
  readonly otherwise: string
  /** Called when the box's shell first answers. */
  readonly onAnswer?: () => void
}

interface InstallSite {
  readonly root: string
  readonly node?: string | undefined
}

/** What client programs say of a cut, and what `sh` says of a script that stops short. */
const CUT =
  /connection (reset|closed)|closed by remote host|broken pipe|\bEOF\b|bad gateway|gateway time-?out|syntax error/i
const DAMAGED = "damaged" as const

const line = (marker: string): string => `${marker}\n`

const endedEarly = (access: ShellAccess, { program, said }: Starting): Effect.Effect<never, BoxError> =>
  Effect.flatMap(program.ending, (how) => {
    const cure = access.cures.find(([symptom]) => symptom.test(said()))?.[1]
    const what = `boxsync could not start its agent on ${access.title} (${how})`
    const error = notStarted(what, said(), cure ?? access.otherwise)
    // A box that turns a client away says why, so an end without a word counts as a cut.
    const isCut = cure === undefined && (said() === "" || CUT.test(program.complaints()))
    return isCut ? new BoxError({ reason: "cut", message: error.message }) : error
  })

const install = (
  access: ShellAccess,
  site: InstallSite,
  starting: Starting,
  version: AgentVersion,
): Effect.Effect<void, BoxError, Caller> =>
  Effect.gen(function* () {
    const { program, reached, said } = starting
    const { script, scriptOnRuntime, kit } = version.installer()
    program.output.write(script)
    let answer = yield* reached(line(KIT_MARKER), line(NO_NODE_MARKER))
    if (answer === line(NO_NODE_MARKER)) {
      if (site.node !== undefined) {
        yield* program.ending
        const cure = `The box's entry names ${site.node}. Remove the box and add it again, with another --node PATH or with none.`
        return yield* notStarted(`boxsync found no Node ${LEAST_NODE} or later on ${access.title}`, said(), cure)
      }
      const { provideRuntime } = yield* Effect.promise(() => import("../runtime/provide.ts"))
      yield* provideRuntime({ title: access.title, root: site.root, starting })
      program.output.write(scriptOnRuntime)
      answer = yield* reached(line(KIT_MARKER))
    }
    if (answer === undefined) return yield* endedEarly(access, starting)
    program.output.write(kit)
    if ((yield* reached(line(BOOT_MARKER))) === undefined) return yield* endedEarly(access, starting)
    if ((yield* reached(AGENT_MARKER)) === undefined) return yield* Effect.flip(program.whyEnded)
  })

const attempt = (
  access: ShellAccess & ProgramLaunch,
  site: InstallSite,
  trustsInstall: boolean,
): Effect.Effect<Pipe, BoxError | typeof DAMAGED, Scope.Scope | Caller> =>
  bringUp({ ...access, argv: [...access.argv, "sh"] }, (starting) =>
    Effect.gen(function* () {
      const version = yield* Effect.try({ try: () => agentVersion(site.node), catch: unreadableAgent })
      starting.program.output.write(openingScript(site.root, version.name, trustsInstall))
      if ((yield* starting.reached(line(SHELL_MARKER))) === undefined) return yield* endedEarly(access, starting)
      access.onAnswer?.()
      const answer = yield* starting.reached(AGENT_MARKER, line(MISSING_MARKER))
      if (answer === undefined) return yield* trustsInstall ? Effect.fail(DAMAGED) : endedEarly(access, starting)
      if (answer !== AGENT_MARKER) yield* install(access, site, starting, version)
    }),
  )

/** Runs the agent that is installed on the box. A missing one is installed, and one that dies as it starts is replaced. */
export const openShell = (
  access: ShellAccess & ProgramLaunch,
  site: InstallSite,
  trustsInstall = true,
): Transport["open"] =>
  Effect.catchAll(attempt(access, site, trustsInstall), (error) =>
    error === DAMAGED ? openShell(access, site, false) : error,
  )

export const throughShell = (site: InstallSite, access: ShellAccess): Effect.Effect<Transport, never, Caller> =>
  Effect.map(programEnv, (env) => ({
    key: [access.argv, access.cwd, env, contextStamp(env)],
    open: openShell({ ...access, env }, site),
  }))
