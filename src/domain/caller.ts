import { isAbsolute, resolve } from "node:path"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import type { CallEvent } from "./events.ts"
import { type Terms, termsOf, type Voice } from "./voice.ts"

export type Environment = Readonly<Record<string, string | undefined>>

/** Whoever made the call. One process may serve several callers, so nothing below a front end asks the process. */
export interface CallerService {
  readonly cwd: string
  readonly env: Environment
  readonly umask: number
  readonly voice: Voice
  /** While a promise that it returns for output is pending, that command's output waits. */
  readonly emit: (event: CallEvent) => void | Promise<void>
}

export class Caller extends Context.Tag("boxsync/Caller")<Caller, CallerService>() {}

/** Runs work for a caller. `Config` then reads that caller's environment. */
export const onBehalfOf =
  (caller: CallerService) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Caller>> => {
    const variables = Object.entries(caller.env).filter((pair): pair is [string, string] => pair[1] !== undefined)
    return work.pipe(
      Effect.provideService(Caller, caller),
      Effect.withConfigProvider(ConfigProvider.fromMap(new Map(variables))),
    )
  }

export const callerTerms: Effect.Effect<Terms, never, Caller> = Effect.map(Caller, ({ voice }) => termsOf(voice))

/** A local path as the caller means it. An absolute one works even if the caller's folder has been deleted. */
export const callerPath = (path: string): Effect.Effect<string, never, Caller> =>
  Effect.map(Caller, (caller) => (isAbsolute(path) ? resolve(path) : resolve(caller.cwd, path)))
