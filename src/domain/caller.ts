import { isAbsolute, resolve } from "node:path"
import * as Clock from "effect/Clock"
import * as ConfigProvider from "effect/ConfigProvider"
import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type { Phase } from "./errors.ts"
import type { CallEvent, Progress } from "./events.ts"
import { type Terms, termsOf, type Voice } from "./voice.ts"

export type Environment = Readonly<Record<string, string | undefined>>

/** Whoever made the call. One process may serve several callers, so nothing below a front end asks the process. */
export interface CallerService {
  readonly cwd: string
  /** The checkout that the call is about, if it names one. */
  readonly localPath?: string | undefined
  readonly env: Environment
  readonly umask: number
  readonly voice: Voice
  /** How often to report progress, if at all. */
  readonly progressMs: number | undefined
  /** While a promise that it returns for output is pending, that command's output waits. */
  readonly emit: (event: CallEvent) => void | Promise<void>
}

export class Caller extends Context.Tag("boxsync/Caller")<Caller, CallerService>() {}

/** The folder and environment of the process that a call is made for. */
export type Origin = Pick<CallerService, "cwd" | "env">

export const configIn = (env: Environment): ConfigProvider.ConfigProvider =>
  ConfigProvider.fromMap(new Map(Object.entries(env).filter((pair): pair is [string, string] => pair[1] !== undefined)))

/** Runs work for a caller. `Config` then reads that caller's environment. */
export const onBehalfOf =
  (caller: CallerService) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Caller>> =>
    work.pipe(Effect.provideService(Caller, caller), Effect.withConfigProvider(configIn(caller.env)))

export const callerTerms: Effect.Effect<Terms, never, Caller> = Effect.map(Caller, ({ voice }) => termsOf(voice))

/** A local path as the caller means it. An absolute one works even if the caller's folder has been deleted. */
export const callerPath = (path: string): Effect.Effect<string, never, Caller> =>
  Effect.map(Caller, (caller) => (isAbsolute(path) ? resolve(path) : resolve(caller.cwd, path)))

export const emit = (event: CallEvent): Effect.Effect<void, never, Caller> =>
  Effect.flatMap(Caller, (caller) => {
    const pending = caller.emit(event)
    return pending === undefined ? Effect.void : Effect.promise(async () => pending)
  })

export const enterPhase = (phase: Phase, message: string = phase): Effect.Effect<void, never, Caller> =>
  emit({ type: "progress", progress: { phase, message } })

export const enterStage = (message: string): Effect.Effect<void, never, Caller> => emit({ type: "stage", message })

/** Hands the events of some work to `hear`, which may pass them on. */
export const hearing =
  (hear: (event: CallEvent, passOn: CallerService["emit"]) => void | Promise<void>) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R | Caller> =>
    Effect.updateService(work, Caller, (caller) =>
      // Not a spread, which would ask for a folder that may have been deleted.
      Object.assign(Object.create(caller) as CallerService, { emit: (event: CallEvent) => hear(event, caller.emit) }),
    )

/** Holds back the work's progress events, and reports the latest at the caller's pace for as long as it runs. */
export const withProgressTicks =
  (suffix = "") =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R | Caller> =>
    Effect.gen(function* () {
      const { progressMs } = yield* Caller
      const clock = yield* Clock.clockWith(Effect.succeed)
      if (progressMs === undefined) return yield* work
      let latest: { readonly progress: Progress; readonly since: number | undefined } | undefined
      const tick = Effect.suspend(() => {
        if (latest === undefined) return Effect.void
        const { progress, since } = latest
        const time = since === undefined ? "" : ` for ${Math.round((clock.unsafeCurrentTimeMillis() - since) / 1000)} s`
        return emit({ type: "progress", progress: { ...progress, message: progress.message + time + suffix } })
      })
      const heard = hearing((event, passOn) => {
        if (event.type !== "progress") return passOn(event)
        latest = { progress: event.progress, since: event.isTimed ? clock.unsafeCurrentTimeMillis() : undefined }
      })
      const ticking = Effect.fork(Effect.interruptible(Effect.forever(Effect.delay(tick, progressMs))))
      return yield* Effect.acquireUseRelease(ticking, () => heard(work), Fiber.interrupt)
    })
