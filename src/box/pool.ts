import * as Effect from "effect/Effect"
import * as Exit from "effect/Exit"
import * as Fiber from "effect/Fiber"
import * as Scope from "effect/Scope"
import { Caller, type CallerService, hearing } from "../domain/caller.ts"
import type { BoxError } from "../domain/errors.ts"
import type { Address } from "./address.ts"
import { type RunningAgent, type SharedConnection, startAgent, transportTo } from "./connection.ts"
import type { Transport } from "./pipe.ts"
import { openLink } from "./stream.ts"

const MOST_IDLE = 16

/** The connection to an address, held for one scope and kept warm afterwards. */
export type Pool = (address: Address) => Effect.Effect<SharedConnection, BoxError, Scope.Scope | Caller>

interface PoolEntry {
  readonly key: string
  readonly scope: Scope.CloseableScope
  readonly starting: Fiber.RuntimeFiber<RunningAgent, BoxError>
  /** Each call that waits for the start hears how it gets on. */
  readonly waiting: Set<CallerService>
  users: number
  /** It has gone silent. Its users may keep it, and it gets no new ones. */
  isRetired: boolean
}

const agentOf = ({ starting }: PoolEntry): RunningAgent | undefined => {
  const exit = starting.unsafePoll()
  return exit?._tag === "Success" ? exit.value : undefined
}

const isUsable = (entry: PoolEntry): boolean =>
  !entry.isRetired && (entry.starting.unsafePoll() === null || agentOf(entry)?.streams.ended.aborted === false)

const awaitStart = ({ starting, waiting }: PoolEntry): Effect.Effect<RunningAgent, BoxError, Caller> =>
  Effect.acquireUseRelease(
    Effect.tap(Caller, (caller) => void waiting.add(caller)),
    () => Effect.flatten(Fiber.await(starting)),
    (caller) => Effect.sync(() => waiting.delete(caller)),
  )

/**
 * Counts each connection's users, as `RcMap` would. That one cannot serve here: it keeps a failed start as the key's
 * value, and never closes an entry that was replaced while it was in use.
 */
export const makePool: Effect.Effect<Pool, never, Scope.Scope> = Effect.gen(function* () {
  /** The most recently used comes last. */
  const entries = new Set<PoolEntry>()
  const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)

  const closeAll = (unwanted: ReadonlyArray<PoolEntry>): Effect.Effect<void> => {
    for (const entry of unwanted) entries.delete(entry)
    return Effect.forEach(
      unwanted,
      ({ starting, scope }) => Effect.andThen(Fiber.interrupt(starting), Scope.close(scope, Exit.void)),
      { concurrency: "unbounded", discard: true },
    )
  }

  const start = (key: string, transport: Transport): Effect.Effect<PoolEntry, never, Caller> =>
    Effect.gen(function* () {
      const scope = yield* Scope.make()
      const waiting = new Set<CallerService>()
      const tellAll = hearing((event) => {
        for (const caller of waiting) void caller.emit(event)
      })
      // In a fiber of its own, so that cancelling the call that came first does not fail those that wait with it.
      const starting = yield* Effect.forkDaemon(
        Effect.interruptible(Scope.extend(tellAll(startAgent(transport)), scope)),
      )
      return { key, scope, starting, waiting, users: 0, isRetired: false }
    })

  const take = (key: string, transport: Transport): Effect.Effect<PoolEntry, never, Caller> =>
    Effect.gen(function* () {
      const entry = [...entries].find((one) => one.key === key && isUsable(one)) ?? (yield* start(key, transport))
      entries.delete(entry)
      entries.add(entry)
      entry.users++
      agentOf(entry)?.pipe.hold(true)
      return entry
    }).pipe(oneAtATime)

  const giveBack = (entry: PoolEntry): Effect.Effect<void> =>
    Effect.suspend(() => {
      if (--entry.users === 0) agentOf(entry)?.pipe.hold(false)
      const idle = [...entries].filter(({ users }) => users === 0)
      const kept = idle.filter((one) => agentOf(one) !== undefined && isUsable(one)).slice(-MOST_IDLE)
      return closeAll(idle.filter((one) => !kept.includes(one)))
    })

  yield* Effect.addFinalizer(() => closeAll([...entries]))

  return (address) =>
    Effect.gen(function* () {
      const transport = yield* transportTo(address)
      const key = JSON.stringify([address, transport.key])
      const borrow = Effect.acquireRelease(take(key, transport), giveBack).pipe(
        Effect.flatMap(awaitStart),
        Effect.provideService(Caller, yield* Caller),
      )
      let latest = yield* borrow
      const reconnect = Effect.tap(borrow, (agent) => {
        latest = agent
      })
      const openStream = Effect.flatMap(reconnect, (agent) => {
        const retire = (): void => {
          for (const entry of entries) if (agentOf(entry) === agent) entry.isRetired = true
        }
        return openLink(agent, { retire, reconnect })
      })
      return {
        hello: latest.hello,
        get ended() {
          return latest.streams.ended
        },
        openStream,
      }
    })
})
