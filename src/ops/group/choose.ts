import * as Effect from "effect/Effect"
import { Box, type GroupRef } from "../../box/service.ts"
import type { Caller } from "../../domain/caller.ts"
import type { InvalidRequestError } from "../../domain/errors.ts"

/** Gives an operation its form for a group. That is loaded on demand, since it would slow every command's start. */
export const orOnGroup =
  <Request extends { readonly id?: string | undefined }, Options, A, E, R, B, F, S>(
    onBox: (request: Request, options: Options) => Effect.Effect<A, E, R>,
    load: () => Promise<(group: GroupRef, request: NoInfer<Request>, options: Options) => Effect.Effect<B, F, S>>,
  ) =>
  (request: Request, options: Options): Effect.Effect<A | B, E | F | InvalidRequestError, R | S | Box | Caller> =>
    Effect.gen(function* () {
      const found = yield* (yield* Box).find(request.id)
      if (found.kind !== "group") return yield* onBox(request, options)
      return yield* (yield* Effect.promise(load))(found, request, options)
    })
