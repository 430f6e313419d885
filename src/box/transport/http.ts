import { once } from "node:events"
import { PassThrough, Writable } from "node:stream"
import * as Effect from "effect/Effect"
import { BoxError } from "../../domain/errors.ts"
import { MB } from "../../domain/limits.ts"
import { ABANDONED_MS, SESSIONS } from "../../wire/http.ts"
import type { HttpAddress } from "../address.ts"
import { HttpRequester } from "../http/requests.ts"
import { readToken } from "../http/token.ts"
import type { Pipe, Transport } from "../pipe.ts"

/** Within nginx's default limit, and small enough to cross a slow link before a proxy loses patience. */
const PIECE_BYTES = MB
const PIECES_UNDER_WAY = 4
const FLUSH_MS = 1000
const FAREWELL_MS = 250

const atMost = (ms: number, work: () => Promise<unknown>): Effect.Effect<void> =>
  Effect.promise(
    () =>
      new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, ms)
        work().finally(() => resolve(clearTimeout(timer)))
      }),
  )

/** A session as a pair of streams. The first request that fails ends it: none is ever repeated. */
const pipeOf = (requester: HttpRequester, session: string): Pipe & { readonly close: Effect.Effect<void> } => {
  const underWay = new Set<Promise<unknown>>()
  const turns = { in: 0, out: 0 }
  let fault: BoxError | undefined

  const fail = (error: BoxError): void => {
    fault ??= error
    clearInterval(pulse)
    // What has already arrived can still be read.
    input.end()
    output.destroy()
  }

  const sendPiece = (piece: Buffer): void => {
    const sent = requester.post(`${session}/in/${turns.in++}`, piece).catch(fail)
    underWay.add(sent)
    sent.then(() => underWay.delete(sent))
  }

  const send = async (bytes: Buffer): Promise<void> => {
    // Equal pieces, so that a frame just over the size does not cost a request for its last few bytes.
    const size = Math.ceil(bytes.length / Math.ceil(bytes.length / PIECE_BYTES))
    for (let at = 0; at < bytes.length && !fault; at += size) {
      sendPiece(bytes.subarray(at, at + size))
      while (underWay.size >= PIECES_UNDER_WAY) await Promise.race(underWay)
    }
    if (fault) throw fault
  }

  const poll = (): Promise<Buffer | BoxError> => requester.post(`${session}/out/${turns.out++}`).catch((error) => error)

  /** Two polls are open, so that a reply which follows another never waits for the next poll to reach the box. */
  const receive = async (): Promise<void> => {
    for (let next = poll(); !fault; ) {
      const current = next
      next = poll()
      const piece = await current
      if (piece instanceof BoxError) return fail(piece)
      if (!fault && !input.write(piece)) await once(input, "drain")
    }
  }

  const input = new PassThrough()
  const output = new Writable({
    writev: (chunks, done) => void send(Buffer.concat(chunks.map(({ chunk }) => chunk))).then(() => done(), done),
  })
  // While a slow reader holds up the polls, this tells the server that the client is still there.
  const pulse = setInterval(() => input.writableNeedDrain && sendPiece(Buffer.alloc(0)), ABANDONED_MS / 3).unref()
  receive()

  const cut = new BoxError({ reason: "cut", message: "The connection to the box was cut." })
  return {
    input,
    output,
    hold: (isHeld) => requester.hold(isHeld),
    close: atMost(FLUSH_MS, async () => fault ?? Promise.all(underWay)).pipe(
      Effect.andThen(() => fail(cut)),
      Effect.andThen(atMost(FAREWELL_MS, () => requester.close(session))),
    ),
    whyEnded: Effect.sync(() => fault ?? cut),
  }
}

const open = (address: HttpAddress, token: string): Transport["open"] =>
  Effect.gen(function* () {
    const requester = new HttpRequester(address, token)
    const id = yield* Effect.tryPromise({
      try: () => requester.post(SESSIONS),
      catch: (error) => error as BoxError,
    }).pipe(
      Effect.map(String),
      Effect.filterOrFail(
        (id) => /^[0-9a-f]{16}$/.test(id),
        () => new BoxError({ reason: "protocol", message: `${address.url} did not answer with a session.` }),
      ),
      Effect.onError(() => Effect.promise(() => requester.close())),
    )
    return yield* Effect.acquireRelease(
      Effect.sync(() => pipeOf(requester, `${SESSIONS}/${id}`)),
      ({ close }) => close,
    )
  })

export const httpTransport = (address: HttpAddress): Effect.Effect<Transport, BoxError> =>
  readToken(address.tokenEnv, `Set it to the token that boxsync serve was started with at ${address.url}.`).pipe(
    Effect.mapError((message) => new BoxError({ reason: "unreachable", message })),
    Effect.map((token) => ({ key: token, open: open(address, token) })),
  )
