import { readFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { pull } from "../../src/front/operations/pull.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { Multiplexer } from "../../src/wire/multiplexer.ts"
import { client, named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { read, scratch, write } from "../support/disk.ts"
import { startRelay } from "../support/relay.ts"
import { startServe } from "../support/serve.ts"
import { lacksSshd, startSshd } from "../support/sshd.ts"
import { noise } from "./noise.ts"

const behindRelay = async (kind: "ssh" | "http") => {
  const server = kind === "ssh" ? await startSshd() : await startServe()
  const relay = await startRelay(server.port)
  onTestFinished(async () => void (await Promise.all([relay.stop(), server.stop()])))
  const root = server.root ?? scratch()
  const id = kind === "ssh" ? `ssh://box:${relay.port}${root}` : `http://127.0.0.1:${relay.port}`
  return { ...client(), relay, root, id }
}

const RETRIED = expect.arrayContaining([expect.stringMatching(/retried/i)])

describe.skipIf(lacksSshd())("an idle connection", () => {
  test("that is dead is replaced for a sync, which keeps its retry, and for a pull and a command", async () => {
    const { run, relay, root, id } = await behindRelay("ssh")
    const [localPath, target] = [write(scratch(), { a: "a" }), scratch()]
    await run(sync({ id, localPath, dest: "app" }))

    relay.strand("reset")
    expect((await run(sync({ id, localPath: write(localPath, { a: "b" }), dest: "app" }))).notes).not.toEqual(RETRIED)
    relay.strand("reset")
    await run(pull({ id, path: "app", localPath: target }))
    expect(read(target)).toEqual({ a: "b" })

    relay.strand("reset")
    await setTimeout(600)
    await run(exec({ id, cmd: "echo ran >> runs" }))
    expect(readFileSync(`${root}/runs`, "utf8")).toBe("ran\n")

    relay.strand("reset")
    relay.cutAfter(MB)
    const result = await run(sync({ id, localPath: write(localPath, noise(8, MB)), dest: "app" }))
    expect(result).toMatchObject({ ok: true, notes: RETRIED })
  })

  test("that is silent is replaced, and so is the login that it shared", async () => {
    const { run, relay, root, id } = await behindRelay("ssh")
    const localPath = write(scratch(), { a: "a" })
    await run(sync({ id, localPath, dest: "app" }))
    relay.strand("silent")
    const { notes } = await run(sync({ id, localPath: write(localPath, { a: "b" }), dest: "app" }))
    expect(notes).not.toEqual(RETRIED)
    expect(read(`${root}/app`)).toEqual({ a: "b" })
  })
})

test("a command is sent once, on a new connection, when the idle one is silent", async () => {
  const { run, relay, root, id } = await behindRelay("http")
  await run(checkBox({ id }))
  relay.strand("silent")
  await setTimeout(600)
  await run(exec({ id, cmd: "echo ran >> runs" }))
  expect(readFileSync(`${root}/runs`, "utf8")).toBe("ran\n")
})

test("a command that never reached the box is sent again", async () => {
  const [root, cutter] = [scratch(), makeCutter()]
  const { run } = client()
  const id = await named({ root, command: cutter.argv })
  await client().run(checkBox({ id }))
  await client().run(exec({ id, cmd: "true" }))
  cutter.cutAfter(cutter.passed().length + 20)
  await run(exec({ id, cmd: "true" }))
  const spy = vi.spyOn(Multiplexer.prototype, "silentMs", "get").mockReturnValue(0)
  onTestFinished(() => spy.mockRestore())
  await run(exec({ id, cmd: "echo ran >> runs" }))
  expect([cutter.runs(), readFileSync(`${root}/runs`, "utf8")]).toEqual([4, "ran\n"])
})

test("a command that the box began, unheard, is not run again", async () => {
  const { run, fail } = client()
  const [root, folder] = [scratch(), scratch()]
  // Once `deaf` exists, the first connection's answers are lost, and it ends when the command has run.
  const transport = `
    const { existsSync } = require("node:fs"), [folder, ...argv] = process.argv.slice(1), isFirst = !existsSync(folder + "/deaf")
    const agent = require("node:child_process").spawn(argv[0], argv.slice(1), { stdio: ["inherit", "pipe", "inherit"] })
    agent.on("close", () => process.exit()).stdout.on("data", (bytes) => {
      if (!isFirst || !existsSync(folder + "/deaf")) process.stdout.write(bytes)
      else setInterval(() => existsSync(folder + "/runs") && agent.kill("SIGKILL"), 10)
    })`
  const id = await named({ root, command: [process.execPath, "-e", transport, folder] })
  await run(exec({ id, cmd: "true" }))
  write(folder, { deaf: "" })
  const spy = vi.spyOn(Multiplexer.prototype, "silentMs", "get").mockReturnValue(0)
  onTestFinished(() => spy.mockRestore())
  expect((await fail(exec({ id, cmd: `echo ran >> ${folder}/runs` }))).message).toContain("shows that it had begun")
  expect(readFileSync(`${folder}/runs`, "utf8")).toBe("ran\n")
})

test("a warm sync, and a command that follows another call, wait for no ping", async () => {
  const { run } = client()
  const request = { id: `dir:${scratch()}`, localPath: write(scratch(), { a: "a" }), dest: "app" }
  await run(sync(request))
  const silentMs = vi.spyOn(Multiplexer.prototype, "silentMs", "get").mockReturnValue(60_000)
  const signOfLife = vi.spyOn(Multiplexer.prototype, "signOfLife")
  onTestFinished(() => void vi.restoreAllMocks())
  await run(sync(request))
  silentMs.mockReturnValue(100)
  await run(exec({ id: request.id, cmd: "true" }))
  expect(signOfLife.mock.calls.map(([{ pingAfterMs }]) => pingAfterMs > 0)).toEqual([true, true])
})

describe("a cut in a connection's first bytes is retried", () => {
  test.for([1, 40, 400, 4000, 10_000])("after %i bytes to a box that has no agent yet", async (bytes) => {
    const [root, cutter] = [scratch(), makeCutter()]
    const id = await named({ root, command: cutter.argv })
    cutter.cutAfter(bytes)
    const result = await client().run(sync({ id, localPath: write(scratch(), { a: "a" }), dest: "app" }))
    expect([result.notes, read(`${root}/app`)]).toEqual([RETRIED, { a: "a" }])
  })

  test.skipIf(lacksSshd()).for([0, 500, 1800, 2600, 3500])("after %i bytes of ssh", async (bytes) => {
    const { run, relay, root, id } = await behindRelay("ssh")
    relay.cutAfter(bytes)
    await run(sync({ id, localPath: write(scratch(), { a: "a" }), dest: "app" }))
    expect(read(`${root}/app`)).toEqual({ a: "a" })
  })
})
