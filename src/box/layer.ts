import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { BoxError } from "../domain/errors.ts"
import { Fs } from "../fs/service.ts"
import { type Link, unwritableRoot } from "./link.ts"
import { makePool } from "./pool.ts"
import { resolveBox } from "./resolve.ts"
import { Box, type Purpose } from "./service.ts"

const fitFor = (purpose: Purpose, link: Link): Effect.Effect<Link, BoxError> => {
  const { root, writeError } = link.hello
  return purpose === "sync" && writeError !== undefined
    ? new BoxError({ reason: "failed", message: unwritableRoot(root, writeError) })
    : Effect.succeed(link)
}

/** Reaches every kind of box, and keeps connections warm until the layer is released. */
export const boxLayer: Layer.Layer<Box, never, Fs> = Layer.scoped(
  Box,
  Effect.gen(function* () {
    const { home } = yield* Fs
    const borrow = yield* makePool
    return Box.of({
      resolve: (id) => resolveBox(id, home),
      connect: ({ address }, purpose) =>
        borrow(address).pipe(
          Effect.flatMap(({ openStream }) => openStream),
          Effect.flatMap((link) => fitFor(purpose, link)),
        ),
    })
  }),
)
