import * as fs from "node:fs"
import { hostname } from "node:os"
import { describe, expect, test } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { listDests, removeDest } from "../../src/front/operations/boxes.ts"
import { exec, listJobs } from "../../src/front/operations/exec.ts"
import { pull } from "../../src/front/operations/pull.ts"
import { run } from "../../src/front/operations/run.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { keyOf } from "../../src/fs/disk.ts"
import { chooseDest } from "../../src/ops/choose-dest.ts"
import { noise } from "../box/noise.ts"
import { boxFor, boxsync } from "../support/cli.ts"
import { client } from "../support/client.ts"
import { commit, git, read, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"
import { eventually, isRunning } from "../support/processes.ts"

const boxWith = (files: object = { "a.txt": "a", "src/b.txt": "b", ".gitignore": "*.log\nout\n" }) => {
  const [local, root, own] = [repo(files), scratch(), client()]
  const id = `dir:${root}`
  return {
    ...own,
    local,
    root,
    id,
    send: (dest: string, fields = {}) => own.run(sync({ id, localPath: local, dest, ...fields })),
    names: async () => (await own.run(listDests({ id }))).dests.map(({ dest }) => dest),
    remove: (dest: string, force?: boolean) => own.run(removeDest({ id, dest, force })),
    refusal: (dest: string, force?: boolean) => own.fail(removeDest({ id, dest, force })),
    states: () => fs.readdirSync(`${root}/.boxsync/dests`).sort(),
  }
}

const keys = (...dests: string[]) => dests.map((dest) => keyOf(dest)).sort()

const rememberedHere = (dest: string) =>
  fs
    .readdirSync(`${process.env.BOXSYNC_HOME}/cache/synced`, { recursive: true, encoding: "utf8" })
    .filter((path) => path.includes(keyOf(dest)))

describe("list", () => {
  test("gives each dest's source, time and size, latest first, without the trees that boxsync made", async () => {
    const { local, root, id, run, send, names } = boxWith({ big: Buffer.alloc(MB) })
    expect(await names()).toEqual([])
    const before = Date.now() - 1000
    await send("app", { baseline: "HEAD" })
    for (const dest of ["app-check-mine", "team/web"]) await send(dest)
    await send("dry", { dryRun: true })
    write(root, { "app/node_modules/x": Buffer.alloc(MB), "by-hand/file": "" })
    await send("app")
    const { dests } = await run(listDests({ id }))
    expect(dests.map(({ dest, MB }) => [dest, MB])).toEqual([
      ["app", 2],
      ["team/web", 1],
      ["app-check-mine", 1],
    ])
    expect(dests[0].source).toBe(`${hostname()}:${local}`)
    expect(Date.parse(dests[0].syncedAt)).toBeGreaterThan(before)
  })

  test("finds the dests of the first release, which kept no names", async () => {
    const { root, send, names, states } = boxWith()
    for (const dest of ["gone", "deep/node_modules/app", "."]) await send(dest)
    for (const key of states()) fs.rmSync(`${root}/.boxsync/dests/${key}/name.json`)
    fs.rmSync(`${root}/gone`, { recursive: true })
    expect(await names()).toEqual([".", "deep/node_modules/app"])
    expect(states()).toEqual(keys("", "deep/node_modules/app"))
  })

  test("works from the command line and over MCP", async () => {
    const box = boxFor(repo({ a: "a" }))
    await boxsync(["sync", ".", "app", "--baseline", "HEAD"], box)
    expect((await boxsync(["dests", "list"], box)).stdout).toMatch(
      /1 dest\n {2}app .* \d{4}-\d\d-\d\d \d\d:\d\d {2}\S+:\//,
    )
    await boxsync(["box", "add", "listed", box.id])
    const { call } = await startMcp()
    expect((await call("list", { id: "listed" })).result.dests).toMatchObject([{ dest: "app" }])
    expect((await call("list", {})).result).not.toHaveProperty("dests")
    expect((await boxsync(["dests", "remove", "app"], box)).stdout).toContain("Removed app, app-baseline.")
  })
})

describe("remove", () => {
  test("takes the baseline, the jobs and the state on both sides, and nothing else", async () => {
    const { local, root, id, run, send, remove, states } = boxWith()
    await send("shop", { baseline: "HEAD", git: true })
    for (const dest of ["shop/vendor/lib", "shop2"]) await send(dest)
    await send("shop/one.txt", { localPath: `${local}/a.txt` })
    await run(exec({ id, cwd: "shop2", cmd: "true" }))
    await run(
      exec({
        id,
        cwd: "shop/src",
        cmd: "echo $$ > ../../pid; echo up; exec sleep 600",
        background: true,
        readyLog: "up",
      }),
    )
    expect(rememberedHere("shop")).not.toEqual([])

    expect(await remove("/work/shop/")).toEqual({
      ok: true,
      dest: "shop",
      removed: ["shop", "shop-baseline", "shop/vendor/lib"],
      stoppedJobs: 1,
    })
    await eventually(() => expect(isRunning(Number(read(root).pid))).toBe(false))
    expect(fs.readdirSync(root).sort()).toEqual([".boxsync", "pid", "shop2"])
    expect(states()).toEqual(keys("shop2"))
    expect((await run(listJobs({ id }))).jobs).toMatchObject([{ cwd: "shop2" }])
    expect([...rememberedHere("shop"), ...rememberedHere("shop-baseline")]).toEqual([])
    await send("shop")
    expect(read(`${root}/shop`)).toEqual(readCheckout(local))
  })

  test("refuses the root, a folder that no sync made and a way out of the root, even with force", async () => {
    const { root, send, refusal } = boxWith()
    for (const dest of [".", "team/app"]) await send(dest)
    const outside = write(scratch(), { keep: "" })
    write(root, { "by-hand/file": "", away: { link: outside }, here: { link: "." } })
    const before = read(root)
    const reasons = {
      ".": "root",
      here: "root",
      "team/app/../..": "root",
      "by-hand": "No sync made",
      team: "No sync made",
      "team/app/src": "No sync made",
      missing: "has no dest",
      away: "out of the root",
      "../x": "outside",
      ".boxsync": "own state",
    }
    for (const [dest, reason] of Object.entries(reasons))
      expect(await refusal(dest, true), dest).toMatchObject({ field: "dest", message: expect.stringContaining(reason) })
    expect(read(root)).toEqual(before)
  })

  test.each([
    ["an edit", (dest) => write(dest, { "src/b.txt": "edited" }), "src/b.txt"],
    ["an ignored file", (dest) => write(dest, { "run.log": "" }), "run.log"],
    ["a folder", (dest) => write(dest, { "data/x/1": "", "data/2": "" }), "data/."],
    ["a commit", (dest) => git(dest, "commit", "-q", "--allow-empty", "-m", "x"), "commits in .git"],
    ["a stash", (dest) => git(write(dest, { "a.txt": "x" }), "stash"), "commits in .git"],
    ["a repository", (dest) => git(`${dest}/src`, "init", "-q"), "src/.git/"],
  ])("needs force for %s that only the box has, and stops no job without it", async (_, make, named) => {
    const { root, id, run, send, remove, refusal } = boxWith()
    await send("app", { git: true })
    make(`${root}/app`)
    await run(exec({ id, cwd: "app", cmd: "sleep 600", background: true }))
    const error = await refusal("app")
    expect((await remove("app", true)).stoppedJobs).toBe(1)
    expect(error).toMatchObject({ field: "force", message: expect.stringContaining(`wrote: ${named}`) })
    expect(fs.existsSync(`${root}/app`)).toBe(false)
  })

  test("needs no force for a step's output, a stale file or history that syncs have moved on from", async () => {
    const setup = [{ cmd: "mkdir -p out/x && date > out/x/made && chmod a-w out/x", out: ["out"] }]
    const box = boxWith({ "a.txt": "a", old: "", ".gitignore": "out\n", "boxsync.json": JSON.stringify({ setup }) })
    await box.run(run({ id: box.id, localPath: box.local, dest: "app", cmd: "test -f out/x/made", git: true }))
    git(box.local, "rm", "-q", "old")
    git(box.local, "commit", "-q", "--amend", "-m", "again")
    commit(box.local, { "a.txt": "later" })
    await box.send("app", { git: true })
    expect((await box.remove("app")).removed).toEqual(["app"])
  })

  test("leaves the week's copy of what a sync overwrote, and takes a baseline whose dest is gone", async () => {
    const { root, id, run, send, remove, names } = boxWith()
    await send("app", { baseline: "HEAD" })
    write(root, { "app/a.txt": "made on the box" })
    const path = /"path":"([^"]+)"/.exec((await send("app")).notes.join())[1]
    await remove("app")
    await names()
    const back = scratch()
    await run(pull({ id, path, localPath: back }))
    expect(read(back)).toEqual({ "a.txt": "made on the box" })

    await send("web", { baseline: "HEAD" })
    fs.rmSync(`${root}/web`, { recursive: true })
    expect(await names()).toEqual(["web-baseline"])
    expect((await remove("web")).removed).toEqual(["web-baseline"])
  })
})

test("a new dest clears the state of those that were deleted by hand, on both sides", async () => {
  const { root, send, states } = boxWith()
  await send("stays")
  for (const dest of ["first", "second", "third"]) {
    await send(dest)
    fs.rmSync(`${root}/${dest}`, { recursive: true })
  }
  await send("last")
  expect(states()).toEqual(keys("stays", "last"))
  expect(["first", "second", "third"].flatMap(rememberedHere)).toEqual([])
  expect(rememberedHere("stays")).not.toEqual([])
  expect(fs.readdirSync(`${root}/.boxsync/bursts`)).toHaveLength(2)
})

test("a new dest copies what other dests hold, and not what was changed there since", async () => {
  const { local, root, send } = boxWith(noise(50, 20_000))
  const [edited, moved] = Object.keys(readCheckout(local))
  await send("app")
  await send("unrelated", { localPath: repo({ other: "x" }) })
  const linked = `${scratch()}/linked`
  git(local, "worktree", "add", "-q", linked)
  git(linked, "mv", moved, "renamed")
  expect((await send("second", { localPath: write(linked, { "new.txt": "new" }) })).uploadedBytes).toBeLessThan(1000)
  expect(read(`${root}/second`)).toEqual(readCheckout(linked))
  expect(fs.statSync(`${root}/second/renamed`).nlink).toBe(1)

  for (const dest of ["app", "second"]) write(`${root}/${dest}`, { [edited]: Buffer.alloc(20_000) })
  expect((await send("third")).uploadedBytes).toBeCloseTo(20_000, -3)
  expect(read(`${root}/third`)).toEqual(readCheckout(local))
})

test("the sweep leaves the claim of a checkout whose first sync is yet to come", async () => {
  const { id, run, send } = boxWith()
  const [first, second] = [0, 1].map(() => `${write(scratch(), { "web/a": "" })}/web`)
  expect(await run(chooseDest({ id, localPath: first }))).toBe("web")
  await send("app")
  expect(await run(chooseDest({ id, localPath: second }))).toMatch(/^web-/)
})
