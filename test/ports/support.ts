import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Socket } from "node:net"
import { buffer } from "node:stream/consumers"
import { onTestFinished } from "vitest"

/** A server for one test. Gives its port. */
export const startServer = async (serve: (socket: Socket) => unknown, host = "127.0.0.1") => {
  const server = createServer({ allowHalfOpen: true }, (socket) => serve(socket.on("error", () => {})))
  onTestFinished(() => void server.close())
  await once(server.listen(0, host), "listening")
  return (server.address() as AddressInfo).port
}

/** Sends back what it gets, and then, once its client has finished, the word `end`. */
export const startEcho = (host?: string) =>
  startServer((socket) => socket.on("end", () => socket.end("end")).pipe(socket, { end: false }), host)

export const askThrough = (port: number, question: Buffer | string, host = "127.0.0.1") =>
  buffer(connect({ port, host, allowHalfOpen: true }).end(question))
