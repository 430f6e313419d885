import { execFileSync } from "node:child_process"
import { once } from "node:events"
import { type AddressInfo, connect, createServer, type Server } from "node:net"
import { vi } from "vitest"

/** Starts listening on loopback, and gives the port. */
export const listen = async (server: Server) => {
  await once(server.listen(0, "127.0.0.1"), "listening")
  return (server.address() as AddressInfo).port
}

export const freePort = async () => {
  const server = createServer()
  const port = await listen(server)
  await once(server.close(), "close")
  return port
}

export const eventually = <A>(check: () => A | Promise<A>) => vi.waitFor(check, { timeout: 20_000, interval: 20 })

export const untilListening = (port: number) =>
  eventually(async () => {
    const socket = connect(port, "127.0.0.1")
    await once(socket, "connect")
    socket.destroy()
  })

const processTable = () =>
  execFileSync("ps", ["-A", "-o", "pid=,ppid=,stat="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent]) => ({ pid: Number(pid), parent: Number(parent) }))

export const childrenOf = (pid: number) => processTable().flatMap((row) => (row.parent === pid ? [row.pid] : []))

export const isRunning = (pid: number) => processTable().some((row) => row.pid === pid)

/** For a command that must get somewhere before its own timeout ends it. On a busy machine it gets more time. */
export const withTimeEnough = async (
  run: (timeoutSec: number) => Promise<unknown>,
  cameFarEnough: (result) => boolean,
) => {
  for (let timeoutSec = 1; ; timeoutSec *= 3) {
    const result = await run(timeoutSec)
    if (cameFarEnough(result) || timeoutSec > 20) return result
  }
}
