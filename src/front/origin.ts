import * as Context from "effect/Context"
import * as Effect from "effect/Effect"
import { configIn, type Origin } from "../domain/caller.ts"

const thisProcess: Origin = {
  get cwd() {
    return process.cwd()
  },
  get env() {
    return process.env
  },
}

/** The process that calls are made for: this one, unless this is a resident process. */
export class CallOrigin extends Context.Reference<CallOrigin>()("boxsync/CallOrigin", {
  defaultValue: () => thisProcess,
}) {}

export const comingFrom =
  (origin: Origin) =>
  <A, E, R>(work: Effect.Effect<A, E, R>): Effect.Effect<A, E, R> =>
    work.pipe(Effect.provideService(CallOrigin, origin), Effect.withConfigProvider(configIn(origin.env)))
