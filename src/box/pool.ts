import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import type * as Scope from "effect/Scope"
import type { BoxError } from "../domain/errors.ts"
import type { Address } from "./address.ts"
import { type Connection, openConnection, type SharedConnection } from "./connection.ts"

const MOST_IDLE = 16
const MOST_IDLE_PER_KEY = 3

/** Lends a connection for one scope. One that was last used under the same key is preferred to a new one. */
type Lender = (
  key: string,
  open: Effect.Effect<Connection, BoxError>,
) => Effect.Effect<Connection, BoxError, Scope.Scope>

const makeLender: Effect.Effect<Lender, never, Scope.Scope> = Effect.gen(function* () {
  const all = new Set<Connection>()
  /** The most recently used comes first: its agent holds the freshest scans. */
  let idle: ReadonlyArray<{ readonly key: string; readonly connection: Connection }> = []

  const discard = (connection: Connection): Effect.Effect<void> =>
    Effect.suspend(() => {
      idle = idle.filter((kept) => kept.connection !== connection)
      return all.delete(connection) ? connection.pipe.close : Effect.void
    })

  const discardAll = (connections: Iterable<Connection>): Effect.Effect<void> =>
    Effect.forEach([...connections], discard, { concurrency: "unbounded", discard: true })

  const take = (key: string, open: Effect.Effect<Connection, BoxError>): Effect.Effect<Connection, BoxError> =>
    Effect.suspend(() => {
      const found = idle.find((kept) => kept.key === key)
      if (found === undefined) return Effect.tap(open, (connection) => void all.add(connection))
      if (found.connection.link.channel.ended.aborted) return Effect.andThen(discard(found.connection), take(key, open))
      idle = idle.filter((kept) => kept !== found)
      found.connection.pipe.hold(true)
      return Effect.succeed(found.connection)
    })

  const putBack = (key: string, connection: Connection): Effect.Effect<void> => {
    connection.pipe.hold(false)
    idle = [{ key, connection }, ...idle]
    const spare = idle.filter((kept) => kept.key === key)[MOST_IDLE_PER_KEY] ?? idle[MOST_IDLE]
    return spare === undefined ? Effect.void : discard(spare.connection)
  }

  yield* Effect.addFinalizer(() => discardAll(all))

  return (key, open) =>
    Effect.uninterruptibleMask((restore) =>
      Effect.tap(take(key, restore(open)), (connection) =>
        Effect.addFinalizer((exit) =>
          Exit.isSuccess(exit) && all.has(connection) ? putBack(key, connection) : discard(connection),
        ),
      ),
    )
})

/** The connection to an address, held for one scope and kept warm afterwards. */
export type Pool = (address: Address) => Effect.Effect<SharedConnection, BoxError, Scope.Scope>

export const makePool: Effect.Effect<Pool, never, Scope.Scope> = Effect.map(makeLender, (lend) => (address) => {
  const openStream = Effect.map(
    lend(
      JSON.stringify(address),
      Effect.suspend(() => openConnection(address)),
    ),
    ({ link }) => link,
  )
  return Effect.map(Effect.scoped(openStream), ({ hello, channel }) => ({ hello, ended: channel.ended, openStream }))
})
