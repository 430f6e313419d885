import * as Effect from "effect/Effect"
import { Caller, type Environment } from "../../domain/caller.ts"
import type { BoxError } from "../../domain/errors.ts"
import type { MadeAddress } from "../address.ts"
import { definitionOf } from "../container/definition.ts"
import { containerBox } from "../container/engine.ts"
import { ensureRunning, versionOf } from "../container/life.ts"
import type { Transport } from "../pipe.ts"
import { contextStamp, programEnv } from "../program.ts"
import { containerTransport } from "./container.ts"

const find = (address: MadeAddress): Effect.Effect<Transport, BoxError, Caller> =>
  Effect.gen(function* () {
    const env = yield* programEnv
    const definition = yield* definitionOf(address)
    const box = yield* containerBox(address)
    const { root, node } = address
    return {
      key: [env, contextStamp(env), definition, yield* versionOf(box, definition)],
      open: ensureRunning(box, definition).pipe(
        Effect.flatMap((container) => containerTransport({ kind: box.engine, container, root, node })),
        Effect.flatMap(({ open }) => open),
      ),
    }
  })

/** Each call has an environment of its own, and asks the engine once whether the image has changed. */
const foundByCall = new WeakMap<Environment, Map<string, Transport>>()

/** A container that boxsync starts, of an image or of a project's dev container. */
export const imageTransport = (address: MadeAddress): Effect.Effect<Transport, BoxError, Caller> =>
  Effect.gen(function* () {
    const { env } = yield* Caller
    const found = foundByCall.get(env) ?? new Map<string, Transport>()
    const key = JSON.stringify(address)
    const transport = found.get(key) ?? (yield* find(address))
    foundByCall.set(env, found.set(key, transport))
    return transport
  })
