import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import * as ManagedRuntime from "effect/ManagedRuntime"
import { onTestFinished } from "vitest"
import { boxLayer } from "../../src/box/layer.ts"
import type { BoxEntry } from "../../src/domain/boxes.ts"
import { addBox } from "../../src/front/operations/boxes.ts"
import { asCall } from "../../src/front/operations/call.ts"
import { randomId } from "../../src/fs/disk.ts"
import { makeFsLayer } from "../../src/source/fs-layer.ts"
import { gitLayer } from "../../src/source/git-layer.ts"

/** The real services for one test. Connections stay warm between its calls, and end with it. */
export const client = ({ isLongLived = false } = {}) => {
  const layer = Layer.provideMerge(Layer.merge(boxLayer, gitLayer), makeFsLayer({ isLongLived }))
  const runtime = ManagedRuntime.make(layer)
  onTestFinished(() => runtime.dispose())
  const run = async (effect, signal?: AbortSignal) =>
    Either.getOrThrowWith(await runtime.runPromise(Effect.either(asCall()(effect)), { signal }), (error) => error)
  return { run, fail: (effect) => run(Effect.flip(effect)), close: () => runtime.dispose() }
}

/** Adds a box under a new name, and gives that. */
export const named = async (entry: BoxEntry) => {
  const added = Effect.provide(addBox({ name: `box-${randomId()}`, ...entry }), boxLayer)
  return (await Effect.runPromise(added)).id
}
