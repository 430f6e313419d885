import type { Socket } from "node:net"
import { finished } from "node:stream/promises"
import type { Channel } from "./channel.ts"
import { parse } from "./fields.ts"
import { Data } from "./messages.ts"
import { Eof } from "./port-messages.ts"

/** Ends a connection so that its peer cannot take what it got for the whole answer. */
export const reset = (socket: Socket): void => {
  // Node cannot reset a socket whose end it has begun to send.
  if (socket.writableEnded || socket.destroyed) socket.destroy()
  else socket.resetAndDestroy()
}

/**
 * Carries a TCP connection over a channel until both directions have ended, each at the pace of its reader.
 * If either breaks first, it resets the socket and rejects. The socket must allow half-open connections.
 */
export const splice = async (socket: Socket, channel: Channel): Promise<void> => {
  let hasSentAll = false

  const sendAll = async (): Promise<void> => {
    for await (const bytes of socket.iterator({ destroyOnReturn: false })) await channel.send({ type: "data" }, bytes)
    hasSentAll = true
    await channel.send({ type: "eof" })
  }

  const receiveAll = async (): Promise<void> => {
    for (;;) {
      const { type, body } = parse(await channel.receive(), Data, Eof)
      if (type === "eof") return finished(socket.end(), { readable: false })
      await new Promise<void>((resolve, reject) => socket.write(body, (error) => (error ? reject(error) : resolve())))
    }
  }

  /** Nothing follows the other side's `eof` unless it has given up, and then a quiet socket must not stay open. */
  const untilGivenUp = async (): Promise<void> => {
    if (hasSentAll) return
    await channel.receive().catch(() => {})
    if (!hasSentAll) throw new Error("The other end of the connection has gone.")
  }

  try {
    const sending = sendAll()
    await Promise.all([sending, receiveAll().then(() => Promise.race([sending, untilGivenUp()]))])
    socket.destroy()
  } catch (cause) {
    reset(socket)
    throw cause
  }
}
