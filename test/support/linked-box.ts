import * as Effect from "effect/Effect"
import * as Layer from "effect/Layer"
import { boxLayer } from "../../src/box/layer.ts"
import { remoteEndpoint } from "../../src/box/remote/endpoint.ts"
import { makeLastSyncs } from "../../src/box/remote/last-sync.ts"
import { Box } from "../../src/box/service.ts"

/** The real `Box`, but every operation talks over a link that `openStream` gives. */
export const linkedBox = (hello, openStream) =>
  Layer.effect(
    Box,
    Effect.map(Effect.all([Box, makeLastSyncs]), ([real, lastSyncs]) => ({
      ...real,
      connect: (box) =>
        Effect.succeed(remoteEndpoint(box, { hello, ended: new AbortController().signal, openStream }, lastSyncs)),
    })),
  ).pipe(Layer.provide(boxLayer))
