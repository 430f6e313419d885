import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { Caller } from "../../domain/caller.ts"
import * as Op from "../../ops/watch/watch.ts"
import { asCall } from "./call.ts"

export const watch = (...[request, options]: Parameters<typeof Op.watch>) =>
  Stream.provideServiceEffect(
    Op.watch(request, options),
    Caller,
    asCall(options)(Effect.map(Caller, (caller) => caller)),
  )
