import { connect, createServer, type Socket } from "node:net"
import { listen } from "./processes.ts"

/** A TCP relay on loopback that counts bytes, can be slow, and can reset every connection in mid-upload. */
export const startRelay = async (target: number, bytesPerMs?: number) => {
  const sockets = new Set<Socket>()
  const bytes = { up: 0, down: 0 }
  let cutAt = Number.POSITIVE_INFINITY

  const cut = () => {
    cutAt = Number.POSITIVE_INFINITY
    for (const socket of sockets) socket.localPort === port ? socket.resetAndDestroy() : socket.destroy()
    sockets.clear()
  }
  const server = createServer({ allowHalfOpen: true, noDelay: true }, (near) => {
    const far = connect({ port: target, host: "127.0.0.1", allowHalfOpen: true, noDelay: true })
    for (const [from, to, way] of [
      [near, far, "up"],
      [far, near, "down"],
    ] as const) {
      sockets.add(from)
      from.pipe(to)
      from.on("error", () => to.destroy()).on("close", () => sockets.delete(from))
      from.on("data", (chunk) => {
        bytes[way] += chunk.length
        if (bytes.up > cutAt) cut()
        if (bytesPerMs === undefined) return
        from.pause()
        setTimeout(() => from.resume(), chunk.length / bytesPerMs)
      })
    }
  })
  const port = await listen(server)
  return {
    port,
    bytes,
    cut,
    /** The open connections carry nothing more, and their clients are not told: until they next send, or ever. */
    strand: (how: "reset" | "silent") => {
      for (const socket of sockets) {
        socket.unpipe().removeAllListeners("data").resume()
        if (how === "reset" && socket.localPort === port) socket.on("data", () => socket.resetAndDestroy())
      }
    },
    /** Cuts once, when this many more bytes have gone to the target. */
    cutAfter: (more: number) => {
      cutAt = bytes.up + more
    },
    stop: () => {
      cut()
      server.close()
    },
  }
}
