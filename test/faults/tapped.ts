import { PassThrough } from "node:stream"
import * as Effect from "effect/Effect"
import * as Either from "effect/Either"
import * as Layer from "effect/Layer"
import { serveStream, stateAt } from "../../src/agent/dispatch.ts"
import { makeExchange } from "../../src/box/link.ts"
import { BoxError } from "../../src/domain/errors.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { makeFsLayer } from "../../src/source/fs-layer.ts"
import { gitLayer } from "../../src/source/git-layer.ts"
import { Channel } from "../../src/wire/channel.ts"
import { encodeFrame } from "../../src/wire/frames.ts"
import { linkedBox } from "../support/linked-box.ts"

export interface Passing {
  readonly to: "box" | "client"
  readonly head: { type: string } & Record<string, unknown>
  readonly body: Buffer
  /** The frame as it would go. */
  readonly bytes: Buffer
}

/** Gives the bytes to pass on in place of a frame, if any others. `cut` ends the connection after them. */
export type Tap = (frame: Passing, cut: () => void) => Buffer | undefined | Promise<Buffer | undefined>

export const frameOf = async (head: object, body?: Buffer) => Buffer.concat(await encodeFrame(head, body))

const connect = (root: string, tap: Tap) => {
  const [fromClient, toBox, fromBox, toClient] = Array.from({ length: 4 }, () => new PassThrough())
  const carry = async (to: Passing["to"], from: PassThrough, into: PassThrough) => {
    const channel = new Channel(from, into)
    let isCut = false
    try {
      while (!isCut) {
        const { head, body } = await channel.receive()
        const bytes = await frameOf(head, body)
        const cut = () => {
          isCut = true
        }
        await channel.write([(await tap({ to, head, body, bytes }, cut)) ?? bytes])
      }
    } catch {}
    into.end()
    channel.receive().catch(() => {})
    from.destroy()
  }
  carry("box", fromClient, toBox)
  carry("client", fromBox, toClient)
  const served = serveStream(stateAt(root), new Channel(toBox, fromBox)).finally(() => fromBox.end())
  const whyEnded = Effect.succeed(new BoxError({ reason: "cut", message: "The tap cut the connection." }))
  const hello = { type: "hello", protocol: 1, root, givenRoot: root, machine: "tapped" }
  const close = async () => {
    fromClient.end()
    toClient.destroy()
    toBox.end()
    await served
  }
  const answersWithin = async () => false
  return { link: { ...makeExchange(new Channel(toClient, fromClient), whyEnded), hello, answersWithin }, close }
}

/** Syncs to the real agent, in this process, with every frame going through `tap`. Gives the result or typed error. */
export const syncTapped = async (root: string, request, tap: Tap) => {
  const opening = Effect.acquireRelease(
    Effect.sync(() => connect(root, tap)),
    ({ close }) => Effect.promise(close),
  )
  const box = linkedBox(
    { root, givenRoot: root },
    Effect.map(opening, ({ link }) => link),
  )
  const layer = Layer.mergeAll(box, gitLayer, makeFsLayer({ isLongLived: false }))
  return Either.merge(await Effect.runPromise(Effect.either(Effect.provide(sync(request), layer))))
}
