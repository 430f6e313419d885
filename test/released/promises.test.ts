// The released commit, built from this clone's history, beside today's build.
import { spawnSync } from "node:child_process"
import { once } from "node:events"
import { existsSync, readFileSync, rmSync, statSync } from "node:fs"
import { beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { buildCommit } from "../../scripts/build-commit.mjs"
import { CHECKOUT, start } from "../support/cli.ts"
import { read, readCheckout, repo, scratch, write } from "../support/disk.ts"

const RELEASED = "bf7cac89c3f90d2234fdf1c7b0bb526111568ccc"
const isInClone = spawnSync("git", ["cat-file", "-e", RELEASED], { cwd: CHECKOUT }).status === 0

const COMMITTED = {
  ".gitignore": "node_modules\n.env\n",
  "test.sh": "cat results; ! grep -q '^not ok' results\n",
  results: "TAP version 13\nnot ok 1 - old\nok 2 - new\n1..2\n",
  gone: "soon",
}
const EDIT = { results: "TAP version 13\nnot ok 1 - old\nnot ok 2 - new\n1..2\n" }
const INSTALL = { "node_modules/dep/index.js": "dep" }
const COMPARE = ["exec", "--cwd", "app", "--baseline", "--", "sh test.sh"]
const VERDICT = { exitCode: 1, onlyMine: ["new"], alreadyFailing: ["old"] }

describe.skipIf(!isInClone)(`the released commit${isInClone ? "" : " (skipped: it is not in this clone)"}`, () => {
  const dist = { released: "", today: `${CHECKOUT}dist` }
  beforeAll(() => {
    dist.released = buildCommit(RELEASED, scratch())
  })

  /** A checkout, a box's root, and both builds' commands, which share one home. */
  const setUp = () => {
    const [local, root] = [repo(COMMITTED), scratch()]
    const env = { BOXSYNC_HOME: scratch(), BOXSYNC_TOKEN: "a-token-for-tests-only", BOXSYNC_BOX: `dir:${root}` }
    const node = (...args: string[]) => start([process.execPath, ...args], { cwd: local, env })
    const cli =
      (build: string) =>
      async (...args: string[]) => {
        const words = args.toSpliced(args[0] === "box" ? 2 : 1, 0, "--json")
        return JSON.parse((await node(`${build}/boxsync.cjs`, ...words).done).stdout)
      }
    /** Makes that build's `serve` the default box. */
    const serve = async (build: string) => {
      const { child, done } = node(`${build}/boxsync.cjs`, "serve", "--root", root, "--port", "0")
      onTestFinished(async () => void (await (child.kill() && done)))
      env.BOXSYNC_BOX = String(await once(child.stdout, "data")).trim()
    }
    return { local, root, dest: `${root}/app`, node, serve, released: cli(dist.released), today: cli(dist.today) }
  }

  it("has a command that works with today's serve", async () => {
    const { local, root, dest, serve, released } = setUp()
    await serve(dist.today)
    expect(await released("box", "check")).toMatchObject({ ok: true, root, writable: true })
    // Large enough for its edit to go as a delta.
    const big = Array.from({ length: 200_000 }, (_, n) => `line ${n}\n`).join("")
    write(local, { big, link: { link: "big" }, tool: { text: "", mode: 0o755 } })
    expect(await released("sync", ".", "app")).toMatchObject({ ok: true, sentFiles: 7 })
    expect(read(dest)).toEqual(readCheckout(local))

    write(dest, { ...INSTALL, stale: "made on the box" })
    rmSync(`${write(local, { ...EDIT, big: `first\n${big}` })}/gone`)
    const synced = await released("sync", ".", "app", "--prune", "--baseline", "HEAD")
    expect(synced).toMatchObject({ ok: true, pruned: 2, baseline: { depsCopied: ["node_modules"] } })
    expect(synced.uploadedBytes).toBeLessThan(50_000)
    expect(read(dest)).toEqual({ ...readCheckout(local), ...INSTALL })
    expect(read(`${dest}-baseline`)).toEqual({ ...COMMITTED, ...INSTALL })
    expect(await released(...COMPARE)).toMatchObject(VERDICT)

    write(dest, { "out/report": "made on the box" })
    expect(await released("pull", "app/out", "out")).toMatchObject({ ok: true })
    expect(read(`${local}/out`)).toEqual({ report: "made on the box" })
  })

  it("has a library that works with today's serve, over a connection that it keeps", async () => {
    const { local, dest, node, serve } = setUp()
    await serve(dist.today)
    const program = `
      import { writeFileSync } from "node:fs"
      const client = (await import(process.argv[1])).createClient()
      const sync = () => client.sync({ localPath: ".", dest: "app" })
      const results = [await sync(), await sync()]
      writeFileSync("gone", "edited")
      results.push(await sync(), await client.exec({ cmd: "cat gone", cwd: "app" }))
      results.push(await client.exec({ cmd: "sleep 60", timeoutSec: 0.1 }), await sync())
      await client.close()
      console.log(JSON.stringify(results))`
    const { stdout, stderr } = await node("--input-type=module", "-e", program, `${dist.released}/promise.js`).done
    expect(stderr).toBe("")
    expect(JSON.parse(stdout)).toMatchObject([
      { ok: true, sentFiles: 4 },
      { ok: true, sentFiles: 0 },
      { ok: true, sentPaths: ["gone"] },
      { ok: true, stdout: "edited" },
      { ok: false, timedOut: true },
      { ok: true, sentFiles: 0 },
    ])
    expect(read(dest)).toEqual(readCheckout(local))
  })

  it("has a serve that today's client says to upgrade, before it sends anything", async () => {
    const { dest, serve, today } = setUp()
    await serve(dist.released)
    const { error } = await today("sync", ".", "app")
    expect(error.message).toMatch(/boxsync serve is older.*Upgrade boxsync on the box/)
    expect(existsSync(dest)).toBe(false)
  })

  it("stored a box list and a failed sync's marker that today's client reads", async () => {
    const { root, dest, released, today } = setUp()
    await released("box", "add", "kept", `dir:${root}`)
    write(dest, { "gone/theirs": "in the way" })
    expect(await released("sync", ".", "app", "--box", "kept")).toMatchObject({ error: { tag: "NotSyncedError" } })

    const run = () => today("exec", "--box", "kept", "--cwd", "app", "--", "true")
    expect((await run()).warning).toContain("the last sync to app")
    rmSync(`${dest}/gone`, { recursive: true })
    expect(await today("sync", ".", "app", "--box", "kept")).toMatchObject({ ok: true, remotePath: dest })
    expect(await run()).not.toHaveProperty("warning")
  })

  it("stored caches, a box's records and a baseline that today's client goes on from", async () => {
    const { local, dest, released, today } = setUp()
    write(local, EDIT)
    const theirs = { ...INSTALL, ".env": "A=1", theirs: "made on the box" }
    write(dest, theirs)
    const sync = ["sync", ".", "app", "--baseline", "HEAD", "--baseline-copy", ".env"]
    const { baseline } = await released(...sync)
    expect(baseline.depsCopied.sort()).toEqual([".env", "node_modules"])

    expect(await today(...COMPARE)).toMatchObject({ ...VERDICT, baseline: { commitSha: baseline.commitSha } })
    // Only the record of the last sync shows that this uncommitted file holds no edit which a pull would lose.
    write(dest, { results: "made on the box" })
    expect(await today("pull", "app/results", "results")).toMatchObject({ ok: true })
    expect(readFileSync(`${local}/results`, "utf8")).toBe("made on the box")

    // The box's records tell a file that a sync wrote from one that was made there, and a clone from an edit.
    rmSync(`${local}/gone`)
    expect(await today("run", ".", "app", "--", "true")).toMatchObject({ ok: true })
    expect(read(dest)).toEqual({ ...readCheckout(local), ...theirs })
    write(dest, { ".env": "A=22" })
    const synced = await today(...sync)
    expect(synced).toMatchObject({ ok: true, sentFiles: 0, staleInDest: { paths: ["theirs"] } })
    expect(synced.baseline).toMatchObject({ sentFiles: 0, depsCopied: [".env"] })
    expect(read(`${dest}-baseline`)).toEqual({ ...COMMITTED, ...INSTALL, ".env": "A=22" })
    expect(statSync(`${dest}/node_modules/dep/index.js`).nlink).toBe(1)
  })
})
