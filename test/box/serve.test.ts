import { spawn, spawnSync } from "node:child_process"
import { once } from "node:events"
import { existsSync, readdirSync, readFileSync } from "node:fs"
import { request } from "node:http"
import { text } from "node:stream/consumers"
import { afterEach, expect, onTestFinished, test, vi } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { ABANDONED_MS, LONGEST_WAIT_MS, MOST_BODY_BYTES, SESSIONS } from "../../src/wire/http.ts"
import { client } from "../support/client.ts"
import { scratch } from "../support/disk.ts"
import { childrenOf, eventually, isRunning } from "../support/processes.ts"
import { startRelay } from "../support/relay.ts"
import { startServe, TOKEN } from "../support/serve.ts"

const CLI = "dist/boxsync.cjs"

afterEach(() => {
  vi.useRealTimers()
  vi.unstubAllEnvs()
})

const served = async () => {
  const server = await startServe()
  onTestFinished(server.stop)
  const start = (path: string, authorization = `Bearer ${TOKEN}`, method = "POST") =>
    request(server.url + path, { method, headers: { authorization }, agent: false }).on("error", () => {})
  const replyTo = async (sent) => {
    const [reply] = await once(sent, "response")
    return { status: reply.statusCode, body: await text(reply) }
  }
  const post = (path: string, body?: Buffer) => replyTo(start(path).end(body))
  /** A session whose hello has been read, and its agent. */
  const open = async () => {
    const others = childrenOf(process.pid)
    const session = `${SESSIONS}/${(await post(SESSIONS)).body}`
    expect((await post(`${session}/out/0`)).body).toContain('"hello"')
    return { session, agent: childrenOf(process.pid).find((pid) => !others.includes(pid) && isRunning(pid)) as number }
  }
  return { ...server, start, replyTo, post, open }
}

test.for([[undefined], [" "]])("serve does not start with the token %j", ([token]) => {
  const root = `${scratch()}/root`
  const env = { ...process.env, BOXSYNC_TOKEN: token }
  const { status, stderr } = spawnSync(process.execPath, [CLI, "serve", "--root", root], { env, encoding: "utf8" })
  expect([status, stderr, existsSync(root)]).toEqual([2, expect.stringContaining("BOXSYNC_TOKEN is not set"), false])
})

test("serve prints its URL, keeps the token to itself, and ends its commands when it is stopped", async () => {
  const { run, fail } = client()
  const root = scratch()
  vi.stubEnv("BOXSYNC_TOKEN", TOKEN)
  vi.stubEnv("SANDBOX_SECRET", `${TOKEN}\n`)
  const server = spawn(process.execPath, [CLI, "serve", "--root", root])
  onTestFinished(() => void server.kill())
  const complaints = text(server.stderr)
  const id = String(await once(server.stdout, "data")).trim()
  expect(id).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/)

  const { stdout } = await run(exec({ id, cmd: "env" }))
  expect(stdout).toContain(`PWD=${root}`)
  expect(stdout).not.toContain(TOKEN)

  const failing = fail(exec({ id, cmd: "echo $$ > p; mv p pid; sleep 60" }))
  const command = await eventually(() => Number(readFileSync(`${root}/pid`, "utf8")))
  server.kill()
  expect(await failing).toMatchObject({ reason: "cut" })
  await eventually(() => expect(isRunning(command)).toBe(false))
  expect(await complaints).toBe("")
})

test("without the token every request is refused before its body is sent, and nothing happens", async () => {
  const { root, start, replyTo, post, open } = await served()
  const { session } = await open()
  const targets = [[SESSIONS], [`${session}/in/0`], [`${session}/out/1`], [session, "DELETE"], ["/", "GET"]]
  for (const authorization of ["", "Bearer", TOKEN, `Bearer ${TOKEN}x`, `Bearer ${TOKEN.slice(0, -1)}`])
    for (const [path, method] of targets) {
      const sent = start(path, authorization, method).setHeader("content-length", 1000)
      sent.flushHeaders()
      expect(await replyTo(sent)).toEqual({ status: 401, body: "" })
    }
  expect(readdirSync(root)).toEqual([])
  expect(await post(`${session}/in/0`)).toMatchObject({ status: 200 })
})

test("a piece that is repeated, far ahead or too large never reaches the agent", async () => {
  const { post, open } = await served()
  const { session } = await open()
  const statusOf = async (path: string, body?: Buffer) => (await post(session + path, body)).status
  expect(await statusOf("/in/0")).toBe(200)
  expect(await post(`${session}/in/0`)).toEqual({ status: 409, body: expect.stringContaining("arrived twice") })
  expect(await post(`${session}/in/99`)).toEqual({ status: 409, body: expect.stringContaining("stopped taking data") })
  expect(await statusOf("/out/0")).toBe(409)
  expect(await statusOf("/in/1", Buffer.alloc(MOST_BODY_BYTES + 1))).toBe(413)
})

test("a silent session's poll is answered within a minute, and an abandoned session is cleared away", async () => {
  const { post, open } = await served()
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] })
  const { session, agent } = await open()
  // Not a spy, which would put the fake timer back when mocks are restored, for every later file of this worker.
  const [fake, waits] = [globalThis.setTimeout, []]
  globalThis.setTimeout = (callback, ms, ...rest) => {
    waits.push(ms)
    return fake(callback, ms, ...rest)
  }
  const poll = post(`${session}/out/1`)
  await eventually(() => expect(waits).toContain(LONGEST_WAIT_MS))
  globalThis.setTimeout = fake
  expect(LONGEST_WAIT_MS).toBeLessThan(60_000)
  vi.advanceTimersByTime(LONGEST_WAIT_MS)
  expect([await poll, isRunning(agent)]).toEqual([{ status: 200, body: "" }, true])

  vi.advanceTimersByTime(ABANDONED_MS)
  expect(await post(`${session}/out/2`)).toMatchObject({ status: 410 })
  vi.useRealTimers()
  await eventually(() => expect(isRunning(agent)).toBe(false))
})

test("a client that is cut off takes its command with it", async () => {
  const { root, port } = await served()
  const relay = await startRelay(port)
  onTestFinished(relay.stop)
  const failing = client().fail(exec({ id: `http://127.0.0.1:${relay.port}`, cmd: "echo $$ > p; mv p pid; sleep 60" }))
  const command = await eventually(() => Number(readFileSync(`${root}/pid`, "utf8")))
  relay.stop()
  expect(await failing).toMatchObject({ reason: "cut" })
  await eventually(() => expect(isRunning(command)).toBe(false))
})
