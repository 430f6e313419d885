import { once } from "node:events"
import { connect, type Socket } from "node:net"
import { codeOf, messageOf } from "../domain/text.ts"
import { networkId } from "../fs/processes.ts"
import type { Message } from "../wire/fields.ts"
import type { Dial } from "../wire/port-messages.ts"
import { splice } from "../wire/splice.ts"
import type { Agent } from "./context.ts"

const connectTo = async (host: string, port: number): Promise<Socket> => {
  // A server that has stopped reading must not keep the agent alive after its client has gone.
  const socket = connect({ host, port, allowHalfOpen: true, noDelay: true }).unref()
  await once(socket, "connect")
  return socket.on("error", () => {})
}

/** A server that listens on `localhost` may have either address. */
const connectToLoopback = (port: number): Promise<Socket> =>
  connectTo("127.0.0.1", port).catch((cause) =>
    connectTo("::1", port).catch(() => {
      throw new Error(
        codeOf(cause) === "ECONNREFUSED"
          ? `Nothing listens on port ${port} of the box's loopback.`
          : `Port ${port} of the box cannot be reached: ${messageOf(cause)}`,
      )
    }),
  )

export const dial = async ({ channel, pace }: Agent, { port }: Message<typeof Dial>): Promise<void> => {
  const socket = await connectToLoopback(port)
  try {
    pace()
    await channel.send({ type: "dialed" })
    await splice(socket, channel)
  } finally {
    socket.destroy()
  }
}

export const tellNetwork = async ({ channel }: Agent): Promise<void> =>
  void (await channel.send({ type: "network", id: networkId() }))
