import { once } from "node:events"
import { type AddressInfo, createServer, type Server, type Socket } from "node:net"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import type * as Scope from "effect/Scope"
import { Caller, type CallerService, callerTerms, emit, onBehalfOf } from "../domain/caller.ts"
import { InvalidRequestError } from "../domain/errors.ts"
import type { PortPair } from "../domain/ports.ts"
import { codeOf, messageOf } from "../domain/text.ts"
import { reset } from "../wire/splice.ts"
import type { BoxRef, BoxService } from "./service.ts"

const MOST_FORWARDS = 64
/** At once, on one listener. Each takes one of the streams that the box allows a client. */
const MOST_CONNECTIONS = 256

interface Forward {
  readonly box: BoxRef
  readonly pair: PortPair
  readonly servers: ReadonlyArray<Server>
  /** Whoever asked for it last. Connections to the box are made with that caller's environment. */
  caller: CallerService
  /** Why the last connection could not be carried, so that a browser's retries are told of once. */
  trouble?: string | undefined
}

const listenAt = async (host: string, port: number): Promise<Server> => {
  const server = createServer({ allowHalfOpen: true, pauseOnConnect: true, noDelay: true }).unref()
  server.maxConnections = MOST_CONNECTIONS
  await once(server.listen({ host, port, exclusive: true }), "listening")
  // A failed accept, as when descriptors have run out, costs only that connection.
  return server.on("error", () => {})
}

const portOf = (server: Server): number => (server.address() as AddressInfo).port

/** Takes both addresses of `localhost`. With only one, a browser might reach another program on the other. */
const listenOnLoopback = async (port: number): Promise<readonly [Server, ...Array<Server>]> => {
  const first = await listenAt("127.0.0.1", port)
  try {
    return [first, await listenAt("::1", portOf(first))]
  } catch (cause) {
    // Any other error means that this machine has no IPv6.
    if (codeOf(cause) !== "EADDRINUSE") return [first]
    try {
      if (port === 0) return await listenOnLoopback(0)
      throw cause
    } finally {
      first.close()
    }
  }
}

const refusePort = ({ box, local }: PortPair, why: string): Effect.Effect<never, InvalidRequestError, Caller> =>
  Effect.flatMap(callerTerms, (terms) => {
    const cure = `Choose another local port, or let boxsync pick a free one: ${terms.set({ ports: [`0:${box}`] })}`
    return new InvalidRequestError({ field: "ports", message: `Port ${local} of this machine ${why}. ${cure}` })
  })

const whyNotListening = (cause: unknown): string => {
  if (codeOf(cause) === "EADDRINUSE") return "is in use"
  return codeOf(cause) === "EACCES" ? "is only for root" : `cannot be opened (${messageOf(cause)})`
}

/** Each connection finds the box anew, so a forward outlives the loss of the link that it began with. */
export const makeForwards = (
  connect: BoxService["connect"],
): Effect.Effect<BoxService["forward"], never, Scope.Scope> =>
  Effect.gen(function* () {
    const forwards = new Set<Forward>()
    const oneAtATime = (yield* Effect.makeSemaphore(1)).withPermits(1)
    const fork = yield* FiberSet.makeRuntime<never>()

    const close = (unwanted: ReadonlyArray<Forward>): void => {
      for (const forward of unwanted) {
        forwards.delete(forward)
        for (const server of forward.servers) server.close()
      }
    }
    yield* Effect.addFinalizer(() => Effect.sync(() => close([...forwards])))

    const serve = (forward: Forward, socket: Socket): Effect.Effect<void> =>
      Effect.gen(function* () {
        const tunnel = yield* (yield* connect(forward.box)).ports.dial(forward.pair.box)
        forward.trouble = undefined
        yield* tunnel.carry(socket)
      }).pipe(
        Effect.catchAll(({ message }) => {
          const isNews = message !== forward.trouble
          forward.trouble = message
          return isNews ? emit({ type: "notForwarded", pair: forward.pair, message }) : Effect.void
        }),
        Effect.scoped,
        Effect.ensuring(Effect.sync(() => reset(socket))),
        onBehalfOf(forward.caller),
      )

    const open = (box: BoxRef, wanted: PortPair): Effect.Effect<Forward, InvalidRequestError, Caller> =>
      Effect.gen(function* () {
        const holder = [...forwards].find(({ pair }) => pair.local === wanted.local)
        if (holder) return yield* refusePort(wanted, `already leads to port ${holder.pair.box} of ${holder.box.id}`)
        if (forwards.size >= MOST_FORWARDS) {
          const message = `One process forwards at most ${MOST_FORWARDS} ports. Start another for more.`
          return yield* new InvalidRequestError({ field: "ports", message })
        }
        const servers = yield* Effect.catchAll(
          Effect.tryPromise({ try: () => listenOnLoopback(wanted.local), catch: whyNotListening }),
          (why) => refusePort(wanted, why),
        )
        const pair = { box: wanted.box, local: portOf(servers[0]) }
        const forward: Forward = { box, pair, servers, caller: yield* Caller }
        const accept = (socket: Socket): void =>
          void fork(
            serve(
              forward,
              socket.on("error", () => {}),
            ),
          )
        for (const server of servers) server.on("connection", accept)
        forwards.add(forward)
        return forward
      })

    const ensure = (box: BoxRef, wanted: PortPair): Effect.Effect<PortPair, InvalidRequestError, Caller> =>
      Effect.gen(function* () {
        const isWanted = ({ box: { key }, pair }: Forward): boolean =>
          key === box.key && pair.box === wanted.box && (wanted.local === 0 || wanted.local === pair.local)
        const forward = [...forwards].find(isWanted) ?? (yield* open(box, wanted))
        forward.caller = yield* Caller
        return forward.pair
      })

    return (box, pairs) =>
      Effect.gen(function* () {
        const isShared = yield* Effect.scoped(Effect.flatMap(connect(box), (endpoint) => endpoint.ports.sharesLoopback))
        // Such a port is here already. A listener would take it from the box's server, and lead to itself.
        const isHere = (pair: PortPair): boolean => isShared && pair.local === pair.box
        return yield* Effect.suspend(() => {
          const before = new Set(forwards)
          return Effect.tapError(
            Effect.forEach(pairs, (pair) => (isHere(pair) ? Effect.succeed(pair) : ensure(box, pair))),
            () => Effect.sync(() => close([...forwards].filter((forward) => !before.has(forward)))),
          )
        }).pipe(Effect.uninterruptible, oneAtATime)
      })
  })
