// One story, told through each front end, that uses every field of a sync's request and sees every field of its result.
import { existsSync, rmSync } from "node:fs"
import { createClient } from "boxsync/promise"
import * as Schema from "effect/Schema"
import { expect, it, onTestFinished } from "vitest"
import { SyncRequest } from "../../src/domain/sync-request.ts"
import { BaselineResult, SyncResult } from "../../src/domain/sync-result.ts"
import { boxFor, boxsync, boxsyncJson } from "../support/cli.ts"
import { commit, git, read, repo, scratch, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"

/** Spelled out, so that the test does not take the flags from the code that it checks. */
const FLAGS = {
  id: "--box",
  commit: "--commit",
  alsoPaths: "--also",
  includeIgnored: "--include-ignored",
  include: "--include",
  exclude: "--exclude",
  prune: "--prune",
  submodules: "--submodules",
  baseline: "--baseline",
  baselineDeps: "--no-baseline-deps",
  baselineCopy: "--baseline-copy",
  cloneTimeoutMs: "--clone-timeout-ms",
  inPlace: "--in-place",
  dryRun: "--dry-run",
  git: "--git",
  maxMB: "--max-mb",
  force: "--force",
}

/** Each gives a sync that answers with its result, or with its error as `tag: message`. */
const FRONT_ENDS = {
  "the command":
    async () =>
    async ({ localPath, dest, ...fields }) => {
      const flags = Object.entries(fields).flatMap(([name, value]) =>
        typeof value === "boolean" ? FLAGS[name] : [value].flat().flatMap((item) => [FLAGS[name], String(item)]),
      )
      const { json } = await boxsyncJson(["sync", localPath, dest, ...flags])
      return json.error ? `${json.error.tag}: ${json.error.message}` : json
    },
  MCP: async () => {
    const { call } = await startMcp()
    return (request) => call("sync", request).then(({ result, text }) => result ?? text)
  },
  "the library": async () => {
    const client = createClient()
    onTestFinished(() => client.close())
    return (request) => client.sync(request).catch((error) => `${error._tag}: ${error.message}`)
  },
}

const project = () => {
  const folder = repo({
    ".gitignore": ".env\nnode_modules\n",
    "package.json": '{"dependencies":{"dep":"1.0.0"}}',
    "package-lock.json": JSON.stringify({
      lockfileVersion: 3,
      packages: { "": { dependencies: { dep: "1.0.0" } }, "node_modules/dep": { version: "1.0.0" } },
    }),
    "src/a": "committed",
    "src/b": "committed",
    "media/clip": "x".repeat(50_000),
  })
  for (const name of ["lib", "gone"]) git(folder, "submodule", "add", "-q", repo({ inner: name }), name)
  const sha = commit(folder)
  git(folder, "submodule", "deinit", "-q", "gone")
  rmSync(`${folder}/.git/modules/gone`, { recursive: true })
  return { localPath: write(folder, { "src/a": "mine", "src/b": "theirs", ".env": "secret" }), sha }
}

it.each(Object.entries(FRONT_ENDS))("every field of a sync works through %s", async (name, open) => {
  const { id: address, root } = boxFor(scratch())
  const id = name.replace(" ", "-")
  await boxsync(["box", "add", id, address])
  const { localPath, sha } = project()
  const send = await open()
  const [asked, answered] = [new Set<string>(), new Set<string>()]
  const sync = async (fields: object) => {
    const request = { id, localPath, dest: "/work/app", ...fields }
    const result = await send(request)
    for (const field of Object.keys(request)) asked.add(field)
    if (typeof result === "string") return result
    Schema.decodeUnknownSync(SyncResult)(result, { onExcessProperty: "error" })
    for (const field of Object.keys({ ...result, ...result.baseline })) answered.add(field)
    return result
  }

  expect(await sync({ maxMB: 0.01 })).toMatch(name === "the command" ? /^SizeLimitError.*--max-mb/s : /^Size.*maxMB/s)
  expect(await sync({ dryRun: true })).toMatchObject({
    dryRun: true,
    sentFiles: 8,
    sendMB: expect.closeTo(0.048, 2),
    totalMB: expect.closeTo(0.048, 2),
    largest: expect.arrayContaining([expect.objectContaining({ path: expect.stringMatching(/^media/), files: 1 })]),
  })
  expect(existsSync(`${root}/app`)).toBe(false)

  write(root, { "app/stale": "" })
  const first = await sync({ exclude: ["media", "*.none"] })
  expect(first).toMatchObject({
    ok: true,
    dest: "app",
    remotePath: `${root}/app`,
    selected: expect.stringContaining("git"),
    files: 7,
    sentFiles: 7,
    changedOnBox: 7,
    skipped: expect.arrayContaining([".env", "media"]),
    staleInDest: { count: 1, paths: ["stale"] },
    excluded: { count: 1 },
    uncommitted: { count: 2, paths: [" M src/a", " M src/b"] },
    deps: [{ dir: ".", lock: "package-lock.json", state: "missing" }],
  })
  expect(first.uploadedBytes).toBeGreaterThan(0)
  expect(first.notes.join()).toContain(name === "the command" ? "--prune" : "prune")

  expect(await sync({ include: [".env"], dryRun: true })).toMatchObject({ sentPaths: [".env", "media/clip"] })
  expect(await sync({ includeIgnored: true })).toMatchObject({ sentPaths: [".env", "media/clip"] })
  expect(await sync({ commit: "HEAD", alsoPaths: ["src/a"], submodules: true, prune: true })).toMatchObject({
    commitSha: sha,
    sentPaths: ["src/b"],
    pruned: 1,
    submodules: [{ path: "lib", commit: git(`${localPath}/lib`, "rev-parse", "HEAD") }],
    submodulesMissing: [{ path: "gone", reason: expect.stringContaining("git submodule update --init") }],
  })
  expect(read(`${root}/app/src`)).toEqual({ a: "mine", b: "committed" })

  write(root, { "app/src/a": "edited on the box" })
  expect(await sync({ inPlace: true, force: true })).toMatchObject({ overwritten: { paths: ["src/a"] } })

  write(root, { "app/node_modules/dep/package.json": '{"version":"1.0.0"}' })
  expect(await sync({ baseline: "HEAD", baselineDeps: false, baselineCopy: [".env"] })).toMatchObject({
    baseline: { dest: "app-baseline", commit: "HEAD", commitSha: sha, depsCopied: [".env"] },
    note: expect.stringContaining("baseline"),
  })
  expect(await sync({ baseline: "HEAD", cloneTimeoutMs: 1e-9 })).toMatchObject({
    baseline: { cloneError: { tag: "CloneTimeoutError", paths: ["node_modules"] } },
  })
  expect(await sync({ baseline: "HEAD" })).toMatchObject({ baseline: { depsCopied: ["node_modules"] } })
  expect(read(`${root}/app-baseline`)).toMatchObject({ ".env": "secret", "src/a": "committed" })

  await sync({ git: true })
  expect(git(`${root}/app`, "rev-parse", "HEAD")).toBe(sha)

  expect(asked).toEqual(new Set(Object.keys(SyncRequest.fields)))
  expect(answered).toEqual(new Set(Object.keys({ ...SyncResult.fields, ...BaselineResult.fields })))
})
