import { PassThrough, Writable } from "node:stream"
import * as Effect from "effect/Effect"
import * as FiberSet from "effect/FiberSet"
import * as Scope from "effect/Scope"
import { BoxError } from "../domain/errors.ts"
import { Channel, connectionCut } from "../wire/channel.ts"
import type { WireMessage } from "../wire/messages.ts"
import type { MuxStream } from "../wire/multiplexer.ts"
import type { RunningAgent } from "./connection.ts"
import { type Link, makeExchange } from "./link.ts"

// A connection can die while it is idle, as when a laptop sleeps, and show it only when it is next used. So an
// operation on a reused connection is moved to a new one if the box gives no sign of life:
//   - one that may be repeated goes at once, and is sent again;
//   - any other waits for the answer to a ping, unless the box was heard a moment ago;
//   - a command that did not wait is sent again too, since the box runs it only if it never began.

/** The first messages of operations that do no harm if the box gets them twice. */
const REPEATABLE: ReadonlySet<WireMessage["type"]> = new Set([
  "open",
  "list",
  "fetch",
  "dial",
  "listDests",
  "findGone",
  "whichNetwork",
  "check",
  "ping",
  "findBaseline",
  "holdTrees",
  "cleanTree",
  "readJob",
  "listJobs",
  "stopJob",
  "claimDest",
  "survey",
  "look",
])
const RUN_ONCE: ReadonlySet<WireMessage["type"]> = new Set(["exec", "startJob"])
/** Calls that follow each other within this time cost no ping. */
const JUST_HEARD_MS = 500
/** Giving up too early costs only a new connection, since other operations keep the old one. */
const IF_SENT = { pingAfterMs: 1000, giveUpAfterMs: 4000 }
const IF_HELD_BACK = { pingAfterMs: 0, giveUpAfterMs: 3000 }
/** Here giving up fails the operation, so an agent that is merely busy gets longer. */
const IF_UNREPEATABLE = { pingAfterMs: 1000, giveUpAfterMs: 10_000 }

const SILENT = new BoxError({ reason: "cut", message: "The connection to the box has gone silent." })

/** What a stream needs of the pool. */
export interface Replacing {
  /** Keeps later calls off this stream's connection. */
  readonly retire: () => void
  readonly reconnect: Effect.Effect<RunningAgent, BoxError, Scope.Scope>
}

const streamOn = ({ streams }: RunningAgent): Effect.Effect<MuxStream, never, Scope.Scope> =>
  Effect.acquireRelease(
    Effect.sync(() => streams.open()),
    (stream) => Effect.sync(() => stream.close()),
  )

const writeTo = ({ output }: MuxStream, chunks: ReadonlyArray<Buffer>): Promise<void> =>
  new Promise((resolve, reject) => {
    if (output.listenerCount("error") === 0) output.on("error", () => {})
    output.cork()
    for (const chunk of chunks.slice(0, -1)) output.write(chunk)
    output.write(chunks.at(-1), (error) => (error ? reject(connectionCut()) : resolve()))
    output.uncork()
  })

const movableLink = (agent: RunningAgent, { retire, reconnect }: Replacing): Effect.Effect<Link, never, Scope.Scope> =>
  Effect.gen(function* () {
    const scope = yield* Effect.scope
    const first = yield* streamOn(agent)
    const run = yield* FiberSet.makeRuntimePromise<never>()
    let whyEnded = agent.pipe.whyEnded
    let { streams } = agent
    let isRepeatable: boolean | undefined
    let isRunOnce: boolean | undefined
    let isHeldBack = false
    /** What has been written while it is open which connection will carry it. */
    let unsettled: Array<Buffer> | undefined = []
    let settled: Promise<MuxStream> | undefined

    const move = Effect.gen(function* () {
      first.close()
      if (!isRepeatable && !isRunOnce && !isHeldBack)
        return yield* agent.streams.ended.aborted ? Effect.flip(whyEnded) : SILENT
      const next = yield* reconnect
      // The operation's paths were worked out from the first hello.
      if (next.hello.root !== agent.hello.root || next.hello.machine !== agent.hello.machine)
        return yield* new BoxError({ reason: "cut", message: "The box was replaced by another machine." })
      whyEnded = next.pipe.whyEnded
      streams = next.streams
      return yield* streamOn(next)
    }).pipe(
      Effect.provideService(Scope.Scope, scope),
      Effect.catchAll((error) => {
        whyEnded = Effect.succeed(error)
        return Effect.succeed(first)
      }),
    )

    const settle = async (): Promise<MuxStream> => {
      isHeldBack = !isRepeatable && agent.streams.silentMs > JUST_HEARD_MS
      const isAlive = await agent.streams.signOfLife(
        isRepeatable ? IF_SENT : isHeldBack ? IF_HELD_BACK : IF_UNREPEATABLE,
      )
      if (!isAlive) retire()
      const stream = isAlive ? first : await run(move).catch(() => first)
      if (unsettled && (isHeldBack || !isAlive)) writeTo(stream, unsettled).catch(() => {})
      unsettled = undefined
      if (stream.input.destroyed) input.destroy(stream.input.errored ?? undefined)
      else stream.input.on("error", (fault) => input.destroy(fault)).pipe(input)
      return stream
    }

    const write = async (chunks: ReadonlyArray<Buffer>): Promise<void> => {
      settled ??= settle()
      if (unsettled === undefined) return writeTo(await settled, chunks)
      unsettled.push(...chunks)
      await (isHeldBack ? settled : Promise.race([writeTo(first, chunks).catch(() => settled), settled]))
    }

    const input = new PassThrough()
    const output = new Writable({
      writev: (chunks, done) => void write(chunks.map(({ chunk }) => chunk)).then(() => done(), done),
    })
    yield* Effect.addFinalizer(() => Effect.sync(() => input.destroy()))
    const exchange = makeExchange(
      new Channel(input, output),
      Effect.suspend(() => whyEnded),
    )
    const send: Link["send"] = (message, ...rest) =>
      Effect.suspend(() => {
        isRepeatable ??= REPEATABLE.has(message.type)
        isRunOnce ??= RUN_ONCE.has(message.type)
        return exchange.send(message, ...rest)
      })
    return { ...exchange, send, hello: agent.hello, answersWithin: (ms) => streams.answersWithin(ms) }
  })

/** A stream for one operation. A connection that has only just said hello is not in doubt. */
export const openLink = (agent: RunningAgent, replacing: Replacing): Effect.Effect<Link, never, Scope.Scope> =>
  agent.streams.isUnused && agent.streams.silentMs < JUST_HEARD_MS
    ? Effect.map(streamOn(agent), ({ input, output }) => ({
        ...makeExchange(new Channel(input, output), agent.pipe.whyEnded),
        hello: agent.hello,
        answersWithin: (ms) => agent.streams.answersWithin(ms),
      }))
    : movableLink(agent, replacing)
