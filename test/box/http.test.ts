import { readFileSync } from "node:fs"
import { inspect } from "node:util"
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { checkBox } from "../../src/front/operations/boxes.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { boxsync } from "../support/cli.ts"
import { client, named } from "../support/client.ts"
import { read, scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { startNginx } from "../support/nginx.ts"
import { type Fault, startProxy } from "../support/proxy.ts"
import { startServe, TOKEN } from "../support/serve.ts"
import { noise } from "./noise.ts"

afterEach(() => vi.unstubAllEnvs())

const proxied = async () => {
  const served = await startServe()
  const proxy = await startProxy(served.port)
  onTestFinished(async () => void (await Promise.all([proxy.stop(), served.stop()])))
  return { ...proxy, id: proxy.url, root: served.root }
}

const isUpload = (body: Buffer) => body.length > 100_000

describe.for<[Fault, RegExp]>([
  [502, /HTTP 502/],
  [504, /HTTP 504/],
  ["reset", /was reset/],
])("a %s in mid-upload", ([fault, cause]) => {
  test("is retried, says so, and does not send again what had arrived", async () => {
    const { id, root, seen, faults } = await proxied()
    const files = noise(48, MB / 2)
    faults.onRequest = () => {
      if (seen.bytes < 18 * MB) return undefined
      faults.onRequest = undefined
      return fault
    }
    const result = await client().run(sync({ id, localPath: write(scratch(), files), dest: "app" }))
    expect(result).toMatchObject({ ok: true, sentFiles: 48 })
    expect(result.notes.filter((note) => /retried/i.test(note))).toEqual([expect.stringMatching(cause)])
    expect(seen.sessions).toBe(2)
    // Only the requests that were under way are lost.
    expect(seen.bytes).toBeLessThan((24 + 8) * MB)
    for (const [name, bytes] of Object.entries(files))
      expect(readFileSync(`${root}/app/${name}`).equals(bytes)).toBe(true)
  })

  test("gives NOT SYNCED the second time, and dest stays old", async () => {
    const { id, root, seen, faults } = await proxied()
    write(root, { "app/a": "old" })
    faults.onRequest = (body) => (isUpload(body) ? fault : undefined)
    const error = await client().fail(
      sync({ id, localPath: write(scratch(), { a: "new", ...noise(1, MB) }), dest: "app" }),
    )
    expect(error).toMatchObject({ _tag: "NotSyncedError", message: expect.stringMatching(cause) })
    expect([seen.sessions, read(`${root}/app`)]).toEqual([2, { a: "old" }])
  })

  test("never makes a command run twice", async () => {
    const { id, root, seen, faults } = await proxied()
    faults.onReply = (body) => (body.includes('"exited"') ? fault : undefined)
    const error = await client().fail(exec({ id, cmd: "echo ran >> runs" }))
    expect(error.message).toContain("was not run again")
    expect([seen.sessions, readFileSync(`${root}/runs`, "utf8")]).toEqual([1, "ran\n"])
  })
})

test.for([
  [401, "Set BOXSYNC_TOKEN"],
  [403, "denies access"],
  [413, "client_max_body_size"],
  [500, "See its log"],
  [307, "follows no redirect"],
] as const)("HTTP %i is not retried, names its likely cause, and shows no token", async ([status, cause]) => {
  const { id, seen, faults } = await proxied()
  faults.onRequest = (body) => (isUpload(body) ? status : undefined)
  const error = await client().fail(sync({ id, localPath: write(scratch(), noise(1, MB)), dest: "app" }))
  expect(error).toMatchObject({ _tag: "NotSyncedError", message: expect.stringContaining(cause) })
  expect(inspect(error, { depth: 10 })).not.toContain(TOKEN)
  expect(seen.sessions).toBe(1)
  expect(seen.paths).not.toContain("/login")
})

test("one large file goes in small requests, and its upload resumes after a cut", async () => {
  const { id, root, seen, faults } = await proxied()
  const files = noise(1, 24 * MB)
  faults.onRequest = () => (seen.sessions === 1 && seen.bytes > 18 * MB ? 502 : undefined)
  await client().run(sync({ id, localPath: write(scratch(), files), dest: "app" }))
  expect(readFileSync(`${root}/app/file0`).equals(files.file0)).toBe(true)
  expect(seen.largestBody).toBeLessThanOrEqual(MB)
  expect(seen.bytes).toBeLessThan((24 + 8) * MB)
})

test("a sync whose last reply is lost is finished by the retry", async () => {
  const { id, root, seen, faults } = await proxied()
  faults.onReply = (body) => (seen.sessions === 1 && body.includes('"finished"') ? 504 : undefined)
  const result = await client().run(sync({ id, localPath: write(scratch(), { a: "a" }), dest: "app" }))
  expect([result.ok, result.sentPaths, read(`${root}/app`)]).toEqual([true, ["a"], { a: "a" }])
})

test("the token comes from the entry's variable, and a missing or wrong one is named", async () => {
  const { run, fail } = client()
  const { url } = await proxied()
  const id = await named({ address: url, tokenEnv: "HOSTED_TOKEN" })
  expect((await fail(checkBox({ id }))).message).toContain("HOSTED_TOKEN is not set")
  vi.stubEnv("HOSTED_TOKEN", "wrong")
  expect((await fail(checkBox({ id }))).message).toMatch(/HTTP 401.*Set HOSTED_TOKEN/)
  vi.stubEnv("HOSTED_TOKEN", `${TOKEN}\r\n`)
  expect(await run(checkBox({ id }))).toMatchObject({ ok: true, kind: "http" })
})

test("a proxy need not strip its prefix", async () => {
  const { url, seen } = await proxied()
  expect(await client().run(checkBox({ id: `${url}/boxes/7/` }))).toMatchObject({ ok: true })
  expect(seen.paths[0]).toBe("/boxes/7/v1/sessions")
})

test("a server that is not boxsync's, or that is not there, is named", async () => {
  const { fail } = client()
  const { id, faults, stop } = await proxied()
  faults.onRequest = () => 200
  expect((await fail(checkBox({ id }))).message).toContain("is not boxsync serve")
  expect((await fail(checkBox({ id: id.replace("http", "https") }))).message).toContain("TLS needs a proxy")
  stop()
  expect((await fail(checkBox({ id }))).message).toContain("that boxsync serve is running")
})

test.skipIf(lacksProgram("nginx", "openssl"))("behind nginx, each mistake in the set-up has its cure", async () => {
  const { fail } = client()
  const served = await startServe()
  const nginx = await startNginx(served.port, "100k")
  onTestFinished(async () => void (await Promise.all([nginx.stop(), served.stop()])))
  const id = nginx.id()
  expect((await fail(checkBox({ id }))).message).toContain("NODE_EXTRA_CA_CERTS")
  const cured = await boxsync(["box", "check", id], { env: { NODE_EXTRA_CA_CERTS: nginx.certificate } })
  expect(cured).toMatchObject({ code: 0, stdout: expect.stringContaining("Ready") })
  nginx.trust()
  expect((await fail(checkBox({ id: `${id}7` }))).message).toContain("Check the address and its prefix")
  const error = await fail(sync({ id, localPath: write(scratch(), noise(1, MB)), dest: "app" }))
  expect(error.message).toContain("client_max_body_size 8m")
  await served.stop()
  expect((await fail(checkBox({ id }))).message).toMatch(/HTTP 502.*boxsync serve is running/)
  expect(nginx.log()).toContain("/sandbox/7/")
  expect(nginx.log()).not.toContain(TOKEN)
})
