import { once } from "node:events"
import { connect, createServer } from "node:net"
import { warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { race } from "../measure.mjs"
import { run } from "../process.mjs"

const PIECE = Buffer.alloc(2 ** 20, "x")
const PIECES = 256

const pour = async (socket) => {
  for (let count = 0; count < PIECES; count++) if (!socket.write(PIECE)) await once(socket, "drain")
  socket.end()
}

const drink = async (socket) => {
  let bytes = 0
  await once(
    socket.on("data", ({ length }) => (bytes += length)),
    "end",
  )
  return bytes
}

/** The client says which way the bytes go. A server that has taken them all says how many. */
const serveBulk = (socket) =>
  socket.once("data", async (first) => {
    if (first.toString("latin1", 0, 1) === "d") await pour(socket)
    else socket.end(String(first.length + (await drink(socket))))
  })

const WAYS = {
  "from the box": (socket) => socket.write("d") && drink(socket),
  "to the box": async (socket) => Number((await Promise.all([once(socket, "data"), pour(socket)]))[0]),
}

const listening = async (server) => {
  await once(server.listen(0, "127.0.0.1"), "listening")
  return server.address().port
}

const sshForward = async (bench, port) => {
  const probe = createServer()
  const local = await listening(probe)
  await once(probe.close(), "close")
  const ask = (verb) => run(["ssh", "-O", verb, "-L", `127.0.0.1:${local}:127.0.0.1:${port}`, "fast"])
  await ask("forward")
  bench.cleanup.add(() => ask("cancel"))
  return local
}

export const forward = async (bench) => {
  const server = createServer({ allowHalfOpen: true }, serveBulk)
  const port = await listening(server)
  bench.cleanup.add(() => server.close())
  const client = await warmBoxsync(bench, { name: "forward" }, "fast")
  const tools = [
    { name: "boxsync", local: (await client.forward(`0:${port}`)).result.ports[0].local },
    { name: "ssh -L", local: await sshForward(bench, port) },
  ]
  const figures = []
  for (const [way, carry] of Object.entries(WAYS)) {
    const attempt = async ({ name, local }) => {
      const start = performance.now()
      const socket = connect({ port: local, host: "127.0.0.1", allowHalfOpen: true })
      const bytes = await carry(socket)
      socket.end()
      if (bytes !== PIECES * PIECE.length) throw new Error(`${name} carried ${bytes} bytes ${way}`)
      return { ms: performance.now() - start }
    }
    const { ms } = await race({ tools, rounds: bench.rounds(5), attempt })
    figures.push(figure(`${PIECES} MB through a forwarded port, ${way}`, "ms", ms, { times: 2, of: "ssh -L" }))
  }
  return figures
}
