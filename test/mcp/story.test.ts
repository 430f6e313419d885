import { randomBytes } from "node:crypto"
import { existsSync, readFileSync, rmSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { read, readCheckout, repo, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"
import { eventually, isRunning } from "../support/processes.ts"
import { slowBox } from "../support/slow-box.ts"
import { lacksSshd } from "../support/sshd.ts"

const failing = (...names: string[]) => ({ "failing.json": JSON.stringify(names) })

const SUITE = `
  const failing = require("./failing.json")
  for (const name of ["mine", "old", "fixed"])
    require("node:test").test(name, () => require("node:assert").ok(!failing.includes(name)))`

describe.skipIf(lacksSshd())("an agent's work over ssh", () => {
  it("goes from a dry run to a comparison, a failed sync, its warning and a pull", async () => {
    const { id, root, logins } = await slowBox()
    const localPath = write(repo({ "a.test.js": SUITE, ...failing("old", "fixed") }), failing("mine", "old"))
    const { call, good } = await startMcp(["--box", id])
    const request = { localPath, dest: "app", baseline: "HEAD" }

    expect(await good("list")).toEqual({
      boxes: expect.arrayContaining([
        { id, kind: "ssh", default: true },
        { id: "local", kind: "local", default: false },
      ]),
    })
    expect(await good("sync", { ...request, dryRun: true })).toMatchObject({ dryRun: true, sentFiles: 2 })
    expect(existsSync(`${root}/app`)).toBe(false)

    expect(await good("sync", request)).toMatchObject({ ok: true, sentFiles: 2, baseline: { ok: true } })
    expect(read(`${root}/app`)).toEqual(readCheckout(localPath))
    expect(await good("exec", { cwd: "app", cmd: "node --test", baseline: true })).toMatchObject({
      ok: false,
      onlyMine: [expect.stringContaining("mine")],
      alreadyFailing: [expect.stringContaining("old")],
      fixedByMine: [expect.stringContaining("fixed")],
    })

    write(localPath, { "video.bin": randomBytes(20_000) })
    expect(await call("sync", { ...request, maxMB: 0.01 })).toMatchObject({
      isError: true,
      text: expect.stringContaining(`SizeLimitError: NOT SYNCED: ${root}/app`),
    })
    expect((await good("exec", { cwd: "app", cmd: "echo 97% > report" })).warning).toContain("NOT SYNCED")
    expect(await good("exec", { cmd: "true" })).not.toHaveProperty("warning")

    expect(await good("pull", { path: "app/report", localPath })).toMatchObject({ ok: true, receivedFiles: 1 })
    expect(readFileSync(`${localPath}/report`, "utf8")).toBe("97%\n")
    expect(logins()).toBe(1)
  })

  it("hears of a slow upload's progress, cancels it, and goes on", async () => {
    const { id, root } = await slowBox()
    const localPath = repo({ a: "1", big: randomBytes(8_000_000) })
    const { call, good } = await startMcp(["--box", id], { env: { BOXSYNC_PROGRESS_MS: "50" } })
    const cancel = new AbortController()
    const heard: Array<{ progress: number; message: string }> = []
    const upload = call("sync", { localPath, dest: "app" }, { signal: cancel.signal, onprogress: (p) => heard.push(p) })

    const uploads = () => new Set(heard.map(({ message }) => message).filter((text) => /^uploading.* MB/.test(text)))
    await eventually(() => expect(uploads().size).toBeGreaterThan(1))
    cancel.abort()
    await expect(upload).rejects.toThrow()
    expect(heard.map(({ progress }) => progress)).toEqual(heard.map((_, index) => index + 1))

    await eventually(async () => expect((await good("exec", { cmd: "true" })).warning).toContain("NOT SYNCED"))
    expect(existsSync(`${root}/app/a`)).toBe(false)
    rmSync(`${localPath}/big`)
    expect(await good("sync", { localPath, dest: "app" })).toMatchObject({ ok: true, sentPaths: ["a"] })
  })

  it("makes other calls while a command runs, and a cancel ends only that command", async () => {
    const { id, root } = await slowBox()
    const { call, good } = await startMcp(["--box", id])
    const cancel = new AbortController()
    const endless = call("exec", { cmd: "sleep 100 & echo $! > pid; wait" }, { signal: cancel.signal })
    const waiting = good("exec", { cmd: "until [ -e go ]; do sleep 0.05; done; echo went" })
    await eventually(() => expect(readFileSync(`${root}/pid`, "utf8")).toMatch(/\d\n/))

    const dests = ["one", "two", "three"]
    await Promise.all(dests.map((dest) => good("sync", { localPath: repo({ name: dest }), dest })))
    for (const dest of dests) expect(read(`${root}/${dest}`)).toEqual({ name: dest })

    cancel.abort()
    await expect(endless).rejects.toThrow()
    await eventually(() => expect(isRunning(Number(readFileSync(`${root}/pid`, "utf8")))).toBe(false))
    write(root, { go: "" })
    expect(await waiting).toMatchObject({ ok: true, stdout: "went\n" })
  })
})
