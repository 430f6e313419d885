import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Layer from "effect/Layer"
import * as Scope from "effect/Scope"
import { nearestMarker } from "../../git/repository.ts"
import { residentLayer, type WarmServices } from "../layer.ts"

const MOST_IDLE = 8

interface WarmCheckout {
  readonly scope: Scope.CloseableScope
  readonly services: Layer.Layer<WarmServices>
  users: number
  usedAt: number
}

/** Each checkout has its own scans and connections, so that letting go of it frees both this machine and the box. */
export class WarmCheckouts {
  /** By folder. The most recently used comes last. */
  private readonly warm = new Map<string, WarmCheckout>()

  constructor(private readonly onChange: (folders: ReadonlyArray<string>) => void) {}

  /** The services of the checkout that this absolute path lies in. They stay while the layer is in use. */
  readonly layerFor = (path: string): Layer.Layer<WarmServices> =>
    Layer.unwrapScoped(
      Effect.acquireRelease(
        Effect.sync(() => this.take(nearestMarker(path) ?? path)),
        (checkout) =>
          Effect.sync(() => {
            checkout.users--
            checkout.usedAt = Date.now()
          }),
      ).pipe(Effect.map(({ services }) => services)),
    )

  /** Lets go of those that have been idle for `ms`, and of the oldest where too many are. */
  async release(ms: number): Promise<void> {
    const idle = [...this.warm].filter(([, { users }]) => users === 0)
    const old = idle.filter(([, { usedAt }], at) => Date.now() - usedAt >= ms || at < idle.length - MOST_IDLE)
    if (old.length === 0) return
    for (const [folder] of old) this.warm.delete(folder)
    this.onChange([...this.warm.keys()])
    await Effect.runPromise(Effect.forEach(old, ([, { scope }]) => Scope.close(scope, Exit.void)))
  }

  private take(folder: string): WarmCheckout {
    const known = this.warm.get(folder)
    const checkout = known ?? this.make()
    checkout.users++
    this.warm.delete(folder)
    this.warm.set(folder, checkout)
    if (known === undefined) this.onChange([...this.warm.keys()])
    return checkout
  }

  private make(): WarmCheckout {
    const scope = Effect.runSync(Scope.make())
    const built = Effect.runSync(Effect.cached(Effect.uninterruptible(Layer.buildWithScope(residentLayer, scope))))
    return { scope, services: Layer.effectContext(built), users: 0, usedAt: Date.now() }
  }
}
