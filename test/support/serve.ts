import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Scope from "effect/Scope"
import { serve } from "../../src/front/operations/serve.ts"
import { scratch } from "./disk.ts"

export const TOKEN = "a-token-for-tests-only"

/** `boxsync serve` in this process. It sets `BOXSYNC_TOKEN`, which the client then reads too. */
export const startServe = async (root = scratch(), port = 0) => {
  process.env.BOXSYNC_TOKEN = TOKEN
  const scope = Effect.runSync(Scope.make())
  const url = await Effect.runPromise(Scope.extend(serve({ root, port }), scope))
  return { url, root, port: Number(new URL(url).port), stop: () => Effect.runPromise(Scope.close(scope, Exit.void)) }
}
