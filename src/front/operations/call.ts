import * as Effect from "effect/Effect"
import { type Caller, type CallerService, onBehalfOf } from "../../domain/caller.ts"
import type { CallOptions } from "../../domain/progress.ts"

const thisProcess = (options: CallOptions): CallerService => ({
  get cwd() {
    return process.cwd()
  },
  env: { ...process.env },
  get umask() {
    return process.umask()
  },
  voice: options.voice ?? "library",
  emit: () => {},
})

/** Runs work with this process as its caller. */
export const asCall =
  (options: CallOptions = {}) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, Exclude<R, Caller>> =>
    Effect.suspend(() => onBehalfOf(thisProcess(options))(work))
