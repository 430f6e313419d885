import { spawn } from "node:child_process"
import { existsSync, readFileSync } from "node:fs"
import { PassThrough } from "node:stream"
import * as Effect from "effect/Effect"
import { expect, onTestFinished, test } from "vitest"
import { makeServer } from "../../src/agent/serve/server.ts"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { Channel } from "../../src/wire/channel.ts"
import { AGENT_MARKER } from "../../src/wire/messages.ts"
import { client } from "../support/client.ts"
import { read, repo, scratch, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"
import { childrenOf, eventually, isRunning, listen } from "../support/processes.ts"
import { TOKEN } from "../support/serve.ts"
import { project } from "../sync/support.ts"

const pidIn = (file: string) => eventually(() => Number(readFileSync(file, "utf8")))

test("twenty commands and a sync from one MCP server use one agent", async () => {
  const root = scratch()
  const { good, pid } = await startMcp(["--box", `dir:${root}`])
  const cmd = "until [ -e app/go ]; do sleep 0.2; done; echo $PPID"
  const commands = Array.from({ length: 20 }, (_, n) => good("exec", { cmd: `touch began${n}; ${cmd}` }))
  await eventually(() => expect(Array.from(commands.keys()).every((n) => existsSync(`${root}/began${n}`))).toBe(true))
  await good("sync", { localPath: repo({ go: "" }), dest: "app" })
  expect((await Promise.all(commands)).map(({ exitCode }) => exitCode)).toEqual(Array(20).fill(0))
  expect(childrenOf(pid)).toHaveLength(1)
})

test.for([
  ["is read", () => {}],
  ["is not read", () => new Promise<void>(() => {})],
] as const)("a flood that %s holds up neither a sync nor its cancel, and others run on", async ([, onOutput]) => {
  const { root, run, sync, onBox, local } = project({ a: "a" })
  const id = `dir:${root}`
  const bystander = run(exec({ id, cmd: "until [ -e app/b ]; do sleep 0.1; done; echo still here" }))
  const cancel = new AbortController()
  const flood = run(exec({ id, cmd: "echo $$ > p; mv p pid; exec yes" }, { onOutput }), cancel.signal)
  const flooder = await pidIn(`${root}/pid`)
  await sync()
  expect(onBox()).toEqual({ a: "a" })
  cancel.abort()
  await expect(flood).rejects.toThrow()
  await eventually(() => expect(isRunning(flooder)).toBe(false))
  await expect(run(exec({ id, cwd: "nowhere", cmd: "true" }))).rejects.toMatchObject({ field: "cwd" })
  write(local, { b: "b" })
  await sync()
  expect(await bystander).toMatchObject({ stdout: "still here\n" })
})

test("one agent syncs more dests at once than it keeps warm, and sees later edits in each", async () => {
  const { root, sync, onBox } = project({ a: "a" }, { isLongLived: true })
  const dests = Array.from({ length: 20 }, (_, n) => `app${n}`)
  for (const edit of ["one", "two"]) {
    await Promise.all(dests.map((dest) => sync({ dest })))
    expect(dests.map(onBox)).toEqual(dests.map(() => ({ a: "a" })))
    for (const dest of dests) write(`${root}/${dest}`, { a: edit })
  }
})

test("a connection that begins with a bare frame is one stream", async () => {
  const root = write(scratch(), { a: "a" })
  const agent = spawn(process.execPath, ["dist/agent.cjs", root])
  onTestFinished(() => void agent.stdin.end())
  await eventually(() => expect(String(agent.stdout.read(AGENT_MARKER.length))).toBe(AGENT_MARKER))
  const channel = new Channel(agent.stdout, agent.stdin)
  expect((await channel.receive()).head).toMatchObject({ type: "hello", protocol: 1 })
  await channel.send({ type: "ping" })
  await channel.send({ type: "exec", cmd: "rm a", cwd: "", orRoot: false, env: [] })
  for (const type of ["ping", "started", "exited"]) expect((await channel.receive()).head).toMatchObject({ type })
  expect(read(root, ".boxsync")).toEqual({})
})

test.for([
  [{ protocol: 1 }, /serve is older.*streams.*Upgrade boxsync on the box/],
  [{ protocol: 0, features: ["streams"] }, /protocol 0.*Upgrade boxsync on the box/],
  [{ protocol: 2, features: ["streams"] }, /protocol 2.*Upgrade boxsync on this machine/],
] as const)("a serve that greets with %j is told apart, and sent nothing", async ([fields, message]) => {
  const [input, output] = [new PassThrough(), new PassThrough()]
  const hello = { type: "hello", root: "/work", givenRoot: "/work", machine: "other", ...fields }
  await new Channel(new PassThrough(), input).send(hello)
  const server = makeServer(TOKEN, async () => ({ input, output, close: () => {}, whyEnded: async () => "" }))
  onTestFinished(() => server.close().closeAllConnections())
  process.env.BOXSYNC_TOKEN = TOKEN
  const error = await client().fail(
    Effect.timeout(checkBox({ id: `http://127.0.0.1:${await listen(server)}` }), 10_000),
  )
  expect([error.message, output.readableLength]).toEqual([expect.stringMatching(message), 0])
})
