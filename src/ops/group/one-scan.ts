import * as Effect from "effect/Effect"
import * as Fiber from "effect/Fiber"
import type * as Scope from "effect/Scope"
import type { Snapshotting } from "../../domain/snapshot.ts"
import { Fs, type FsService } from "../../fs/service.ts"

/**
 * An `Fs` for the boxes of one call, in which they all start from one hashed snapshot of each revision. Only a box that
 * must start again, as when a file has gone meanwhile, takes another.
 */
export const withOneScan: Effect.Effect<FsService, never, Fs | Scope.Scope> = Effect.gen(function* () {
  const fs = yield* Fs
  const scope = yield* Effect.scope
  const shared = new Map<string, Snapshotting>()
  const share = (key: string, take: Snapshotting): Snapshotting =>
    Effect.gen(function* () {
      // In a fiber of its own, so that the box that asked first does not take it along when it fails.
      const scanning = Effect.forkIn(
        Effect.flatMap(take, ({ hashed }) => hashed),
        scope,
      )
      // A join would give each other box the first one's scope and caller.
      const once = Effect.flatten(Effect.flatMap(yield* Effect.cached(scanning), Fiber.await))
      if (!shared.has(key)) shared.set(key, once)
      return yield* shared.get(key) as Snapshotting
    })
  return {
    ...fs,
    checkout: (place, choice, field, select) =>
      Effect.map(fs.checkout(place, choice, field, select), (checkout) => {
        let takes = 0
        const sharing = (take: Snapshotting): Snapshotting =>
          Effect.suspend(() => (takes++ === 0 ? share(`${field} ${choice.commit}`, take) : take))
        return { ...checkout, snapshot: sharing(checkout.snapshot), fullSnapshot: sharing(checkout.fullSnapshot) }
      }),
  }
})
