import { randomBytes } from "node:crypto"
import { readdirSync, readFileSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { BOXSYNC, boxFor, boxsync, start } from "../support/cli.ts"
import { commit, git, read, repo, scratch, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"
import { childrenOf, eventually, isRunning } from "../support/processes.ts"

describe("the MCP server", () => {
  it("lists its tools, in a form that strict clients take", async () => {
    const { tools } = await startMcp()
    expect(tools.map(({ name }) => name)).toEqual([
      "sandbox_sync",
      "sandbox_exec",
      "sandbox_run",
      "sandbox_check",
      "sandbox_build",
      "sandbox_jobs",
      "sandbox_pull",
      "sandbox_list",
    ])
    for (const { description, inputSchema, outputSchema, annotations } of tools) {
      expect(description.length).toBeLessThan(2000)
      expect(annotations).toHaveProperty("readOnlyHint")
      expect([inputSchema.type, outputSchema.type]).toEqual(["object", "object"])
      expect(JSON.stringify([inputSchema, outputSchema])).not.toMatch(/"\$(schema|ref|defs|id)"/)
      expect(inputSchema).not.toHaveProperty("anyOf")
      for (const field of Object.values(inputSchema.properties)) expect(field.description).toMatch(/\.$/)
    }
    expect(tools[0].inputSchema.required).toEqual(["localPath", "dest"])
  })

  it("takes local, a named box or its default as id, and no other address", async () => {
    const [standard, named, other] = [boxFor(""), boxFor(""), boxFor("")]
    const localPath = repo({ a: "1" })
    const { call, good } = await startMcp(["--box", standard.id])
    await boxsync(["box", "add", "named", named.id])

    const placeOf = async (id?: string) => (await good("sync", { id, localPath, dest: "app" })).remotePath
    expect(await placeOf()).toBe(`${standard.root}/app`)
    expect(await placeOf(standard.id)).toBe(`${standard.root}/app`)
    expect(await placeOf("named")).toBe(`${named.root}/app`)
    expect(await placeOf("local")).toBe(`${process.env.BOXSYNC_HOME}/data/local/app`)

    const calls = { sync: { localPath, dest: "app" }, exec: { cmd: "touch ran" }, pull: { path: ".", localPath } }
    for (const id of [other.id, ` ${other.id}`, named.id, `${standard.id}/below`, "constructor"])
      for (const [tool, input] of Object.entries(calls))
        expect((await call(tool, { ...input, id })).text).toMatch(/^InvalidRequestError: id must be one of .*named/)
    expect(readdirSync(other.root)).toEqual([])
  })

  it("refuses a mistyped, missing or ill-typed field by name, and sends nothing", async () => {
    const box = boxFor(repo({ a: "1" }))
    const { call, client } = await startMcp([], box)
    const request = { localPath: box.cwd, dest: "app" }
    for (const [input, words] of [
      [{ ...request, dry_run: true }, "Unknown field dry_run. Did you mean dryRun?"],
      [{ ...request, dryRun: "true" }, "dryRun has the wrong type"],
      [{ ...request, exclude: "*.log" }, "exclude has the wrong type"],
      [{ dest: "app" }, "localPath is required"],
      [{ localPath: box.cwd }, "dest is required"],
    ] as const)
      expect(await call("sync", input)).toEqual({ isError: true, text: expect.stringContaining(words) })
    await expect(client.callTool({ name: "sandbox_rm" })).rejects.toThrow("Unknown tool")
    expect(readdirSync(box.root)).toEqual([])
  })

  it("says where a relative path led, also in an error", async () => {
    const box = boxFor(repo({ "web/a": "1" }))
    const { call, good } = await startMcp([], box)
    const [request, note] = [{ localPath: "web", dest: "app" }, `was read as ${box.cwd}/web.`]
    expect((await call("sync", { ...request, maxMB: 1e-9 })).text).toContain(note)
    expect((await good("sync", request)).notes[0]).toContain(note)
    expect((await good("pull", { path: "app", localPath: "web" })).notes[0]).toContain(note)
    expect((await call("sync", { ...request, localPath: `${box.cwd}/web` })).text).not.toContain("relative")
  })

  it("sets isError when only the baseline fails, and still gives the result", async () => {
    const box = boxFor(repo({ big: randomBytes(20_000) }))
    git(box.cwd, "rm", "-q", "big")
    commit(box.cwd, { a: "1" })
    const { call } = await startMcp([], box)
    expect(await call("sync", { localPath: box.cwd, dest: "app", baseline: "HEAD~", maxMB: 0.01 })).toMatchObject({
      isError: true,
      result: { ok: false, baseline: { dest: "app-baseline", error: expect.stringContaining("NOT SYNCED") } },
    })
    expect(read(`${box.root}/app`)).toEqual({ a: "1" })
  })

  it("prints a hint that keeps the exclusion and deletes nothing", async () => {
    const box = boxFor(repo({ a: "1", secret: "2", big: randomBytes(20_000) }))
    write(box.root, { "app/stale": "3" })
    const { call, good } = await startMcp([], box)
    const { text } = await call("sync", { localPath: box.cwd, dest: "app", exclude: ["secret"], maxMB: 0.01 })
    await good("sync", JSON.parse(/sandbox_sync\((\{.*?\})\)/.exec(text)[1]))
    expect(Object.keys(read(`${box.root}/app`))).toEqual(["a", "big", "stale"])
  })

  it("outlives a line that is not JSON, and when stdin closes ends its commands and exits 0", async () => {
    const box = boxFor(scratch())
    const { child, done } = start([BOXSYNC, "mcp"], box)
    const send = (message: object) => child.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`)
    const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "0" } }
    send({ id: "first", method: "initialize", params: hello })
    send({ method: "notifications/initialized" })
    child.stdin.write("not JSON\n")
    const cmd = "sleep 100 & echo $! > pid; wait"
    send({ id: "second", method: "tools/call", params: { name: "sandbox_exec", arguments: { cmd } } })
    await eventually(() => expect(readFileSync(`${box.root}/pid`, "utf8")).toMatch(/\d\n/))
    const started = [...childrenOf(child.pid), Number(readFileSync(`${box.root}/pid`, "utf8"))]

    child.stdin.end()
    const { code, stdout } = await done
    expect(code).toBe(0)
    for (const line of stdout.trimEnd().split("\n")) expect(JSON.parse(line)).toHaveProperty("jsonrpc", "2.0")
    await eventually(() => expect(started.filter(isRunning)).toEqual([]))
  })

  it("will not start with a default box that does not exist", async () => {
    const refusal = { code: 2, stdout: "", stderr: expect.stringContaining("nowhere") }
    expect(await boxsync(["mcp", "--box", "nowhere"])).toEqual(refusal)
  })
})
