import { describe, expect, it } from "vitest"
import { plainResult } from "../../src/front/mcp/plain.ts"
import { read, scratch, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"

const serverOn = async (root = scratch()) => ({ root, ...(await startMcp(["--box", `dir:${root}`])) })

it("finishes a command that outlasts the client's default timeout", { timeout: 120_000 }, async () => {
  const { good } = await serverOn()
  const first = await good("run", { localPath: write(scratch(), { a: "a" }), cmd: "echo installing; sleep 61; cat a" })
  expect(first).toMatchObject({ ok: false, running: true, stdout: "installing\n", noteCodes: ["still-running"] })
  const printed = JSON.parse(/sandbox_jobs\((.*)\)$/.exec(first.notes[0])[1])
  expect(await good("jobs", printed)).toMatchObject({ ok: true, sync: { ok: true }, exec: { stdout: "installing\na" } })
})

describe("sandbox_run", () => {
  it("gives each checkout a dest of its own, even when they come at once", async () => {
    const { good, root } = await serverOn()
    const other = await serverOn(root)
    const checkouts = ["1", "2", "3"].map((who) => `${write(scratch(), { "app/who": who })}/app`)
    const runAll = () =>
      Promise.all(
        checkouts.map((localPath, at) => (at === 0 ? other.good : good)("run", { localPath, cmd: "cat who" })),
      )
    const results = await runAll()
    expect(results.map(({ ok, exec }) => ok && exec.stdout)).toEqual(["1", "2", "3"])
    const dests = results.map(({ exec }) => exec.cwd)
    expect(dests.toSorted().join(" ")).toMatch(/^app app-\w{6} app-\w{6}$/)
    expect((await runAll()).map(({ exec }) => exec.cwd)).toEqual(dests)
  })

  it("leaves alone a dest that another checkout synced by name, and claims none in a dry run", async () => {
    const { good, call, root } = await serverOn()
    const [first, second] = ["1", "2"].map((who) => `${write(scratch(), { "app/who": who })}/app`)
    expect((await good("run", { localPath: second, cmd: "true", dryRun: true })).sync.remotePath).toBe(`${root}/app`)
    await good("sync", { localPath: first, dest: "app" })
    expect((await good("run", { localPath: second, cmd: "true" })).exec.cwd).toMatch(/^app-/)
    expect(read(`${root}/app`)).toEqual({ who: "1" })
    expect((await call("run", { localPath: `${first}/who`, cmd: "true" })).text).toContain("dest is required")
  })
})

it("starts, lists, reads and stops a server", async () => {
  const { good, call } = await serverOn()
  const cmd = "echo one; echo two; sleep 60"
  const { jobId } = await good("exec", { cmd, background: true, readyLog: "two" })
  expect((await good("jobs", { action: "list" })).jobs).toMatchObject([{ jobId, cmd, cwd: ".", running: true }])
  expect(await good("jobs", { action: "logs", jobId, grep: "on" })).toMatchObject({ running: true, stdout: "one\n" })
  expect(await good("jobs", { action: "wait", jobId, waitSec: 0.01 })).toMatchObject({ ok: false, running: true })
  expect(await good("jobs", { action: "stop", jobId })).toMatchObject({ running: false, exitCode: 143 })
  expect((await call("jobs", { action: "stop" })).text).toContain("jobId is required")
})

describe("a result", () => {
  it("has no colours, and holds its size limit after escaping", async () => {
    const { good, call } = await serverOn()
    expect((await good("exec", { cmd: "printf '\\033[31mred\\033[0m\\n'" })).stdout).toBe("red\n")
    const { text, result } = await call("exec", { cmd: "echo first; head -c 20000000 /dev/zero; echo last" })
    expect(text.length).toBeLessThan(19_000)
    const [, head, leftOut, tail] = /^(first\n\0+)\n\[… (\d+) bytes left out …\]\n(\0+last\n)$/.exec(result.stdout)
    expect(head.length + Number(leftOut) + tail.length).toBe(20_000_011)
  })

  it("shares that limit among all its outputs, and cuts no character", () => {
    const long = { stdout: "😀\0".repeat(3000), stderr: "short", truncated: false }
    const plain = plainResult({ exec: { ...long, baseline: long } })
    expect(Buffer.byteLength(JSON.stringify(plain))).toBeLessThan(18_200)
    expect(plain.exec).toMatchObject({ stderr: "short", truncated: true })
    expect(plain.exec.stdout.isWellFormed()).toBe(true)
  })
})
