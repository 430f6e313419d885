import { once } from "node:events"
import { connect, type Socket } from "node:net"
import { networkInterfaces } from "node:os"
import { buffer } from "node:stream/consumers"
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { forward } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { run as runThere } from "../../src/front/operations/run.ts"
import { BOXSYNC, boxFor, boxsyncJson, start } from "../support/cli.ts"
import { client } from "../support/client.ts"
import { read, repo, scratch } from "../support/disk.ts"
import { eventually, freePort, isRunning } from "../support/processes.ts"
import { askThrough, startEcho, startServer } from "./support.ts"

const lacksIpv6 = !Object.values(networkInterfaces()).some((all) => all?.some(({ address }) => address === "::1"))

const ask = async (port: number, host?: string) => String(await askThrough(port, "hi ", host))

const forwarding = async (port: number) => {
  const [own, id] = [client(), `dir:${scratch()}`]
  const { ports } = await own.run(forward({ id, ports: [`0:${port}`] }))
  return { ...own, id, local: ports[0].local }
}

test("listens on loopback only, is asked for again without harm, and ends with its client", async () => {
  const box = await startEcho()
  const { run, close, id, local } = await forwarding(box)
  for (const again of [`0:${box}`, `${local}:${box}`])
    expect(await run(exec({ id, cmd: "true", ports: [again] }))).toMatchObject({ ports: [{ box, local }] })
  expect(await ask(local)).toBe("hi end")
  // A listener on every address would take this one too.
  if (process.platform === "linux") await expect(ask(local, "127.0.0.2")).rejects.toThrow("ECONNREFUSED")
  await close()
  await expect(ask(local)).rejects.toThrow("ECONNREFUSED")
})

test.skipIf(lacksIpv6)("has both addresses of localhost, on both sides", async () => {
  const box = await startEcho("::1")
  const { fail, id, local } = await forwarding(box)
  expect([await ask(local), await ask(local, "::1")]).toEqual(["hi end", "hi end"])
  expect((await fail(forward({ id, ports: [`${box}:${local}`] }))).message).toContain("is in use")
})

test("refuses a busy or senseless port before anything runs, and keeps none of that call's", async () => {
  const [busy, free, { root, id }] = [await startEcho(), await freePort(), boxFor(scratch())]
  const { run, fail } = client()
  const request = { id, cmd: "touch ran", ports: [`${free}:${busy}`, `${busy}:${free}`] }
  for (const call of [exec(request), runThere({ ...request, localPath: repo({ a: "a" }), dest: "app" })])
    expect(await fail(call)).toMatchObject({
      _tag: "InvalidRequestError",
      field: "ports",
      message: expect.stringMatching(`^Port ${busy} of this machine is in use.* ports: \\["0:${free}"\\]$`),
    })
  expect(Object.keys(read(root)).filter((path) => path.endsWith("ran"))).toEqual([])
  await expect(ask(free)).rejects.toThrow("ECONNREFUSED")

  await run(forward({ id, ports: [`${free}:${busy}`] }))
  expect((await fail(forward({ id, ports: [`${free}:1`] }))).message).toContain(`already leads to port ${busy}`)
  for (const port of [0, "", "1:0", 65_536, "65536:1", 1.5, "-1", "host:80", "1:2:3"])
    expect((await fail(forward({ id, ports: [port] }))).message, String(port)).toContain("must be a port of the box")
})

test("leaves a port to the server when the box has this machine's loopback", async () => {
  const port = await startEcho()
  const { ports } = await client().run(forward({ id: `dir:${scratch()}`, ports: [port] }))
  expect(ports).toEqual([{ box: port, local: port }])
})

test("holds a server back for a reader that has stopped, and no other connection", async () => {
  const [piece, total] = [Buffer.alloc(MB), 128]
  let sent = 0
  const { run, id, local } = await forwarding(
    await startServer(async (socket) => {
      for (; sent < total; sent++) await new Promise((resolve) => socket.write(piece, resolve))
      socket.end()
    }),
  )
  const reader = connect(local, "127.0.0.1")
  for (let before = -1; sent === 0 || sent > before; await sleep(300)) before = sent
  expect(await run(exec({ id, cmd: "echo beside" }))).toMatchObject({ stdout: "beside\n" })
  expect(sent).toBeLessThan(total / 2)
  let got = 0
  for await (const bytes of reader) got += bytes.length
  expect(got).toBe(total * MB)
})

test("goes on sending after the server has finished, and passes a reset on in each direction", async () => {
  const accepted: Socket[] = []
  const { local } = await forwarding(await startServer((socket) => accepted.push(socket)))
  const pair = async () => {
    const near = connect({ port: local, host: "127.0.0.1", allowHalfOpen: true })
    return [near, await eventually(() => accepted.pop() ?? Promise.reject())]
  }
  const [near, far] = await pair()
  await once(far.end() && near.resume(), "end")
  near.end("late")
  expect(String(await buffer(far))).toBe("late")

  for (const [one, other] of [await pair(), (await pair()).reverse()]) {
    one.resetAndDestroy()
    await expect(buffer(other)).rejects.toThrow("ECONNRESET")
  }
})

test("resets what a lost connection carried, and carries the next", async () => {
  const { run, id, local } = await forwarding(await startEcho())
  const open = connect(local, "127.0.0.1")
  await once(
    open.on("connect", () => open.write("x")),
    "data",
  )
  const { stdout } = await run(exec({ id, cmd: "ps -o ppid= -p $(ps -o sid= -p $$)" }))
  const agent = Number(stdout)
  expect(agent).toBeGreaterThan(1)
  process.kill(agent, "SIGKILL")
  await expect(buffer(open)).rejects.toThrow("ECONNRESET")
  await eventually(() => expect(isRunning(agent)).toBe(false))
  expect(await ask(local)).toBe("hi end")
})

test("the forward command says where, and why a connection is turned away", async () => {
  const [place, box, closed] = [boxFor(scratch()), await startEcho(), await freePort()]
  const { child, seen, done } = start([BOXSYNC, "forward", `0:${box}`, "--port", `0:${closed}`], place)
  try {
    await eventually(() => expect(seen.stdout).toContain("Ctrl-C"))
    const [good, bad] = [...seen.stdout.matchAll(/localhost:(\d+)/g)].map(([, port]) => Number(port))
    expect(await ask(good)).toBe("hi end")
    await expect(ask(bad)).rejects.toThrow("ECONNRESET")
    await eventually(() => expect(seen.stderr).toContain(`Nothing listens on port ${closed}`))
    expect(await boxsyncJson(["forward", `${good}:${box}`], place)).toMatchObject({ code: 2 })
  } finally {
    child.kill("SIGINT")
  }
  expect((await done).code).toBe(130)
})

test("watch forwards without a command", async () => {
  const box = await startEcho()
  const { child, seen, done } = start([BOXSYNC, "watch", "--json", "--port", `0:${box}`], boxFor(repo({ a: "a" })))
  try {
    await eventually(() => expect(seen.stdout).toContain('"synced"'))
    expect(await ask(JSON.parse(seen.stdout.split("\n")[0]).ports[0].local)).toBe("hi end")
  } finally {
    child.kill()
    await done
  }
})

test("a background job on the command line gets the call that forwards its ports", async () => {
  const place = boxFor(scratch())
  const { json } = await boxsyncJson(["exec", "--background", "--port", "0:80", "--", "sleep 600"], place)
  await start([BOXSYNC, "jobs", "stop", json.jobId], place).done
  expect(json).not.toHaveProperty("ports")
  expect(json.notes).toEqual([expect.stringContaining(`boxsync forward --box ${place.id} --port 0:80`)])
})
