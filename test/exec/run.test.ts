import { existsSync, rmSync } from "node:fs"
import { expect, it } from "vitest"
import { run as runOnBox } from "../../src/front/operations/run.ts"
import { named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { commit, write } from "../support/disk.ts"
import { project } from "../sync/support.ts"

const runner = (files) => {
  const it = project(files)
  return { ...it, go: (cmd, fields = {}, options = {}) => it.run(runOnBox(it.request({ cmd, ...fields }), options)) }
}

it("syncs, then runs in dest, over one connection", async () => {
  const { root, go } = runner({ a: "1" })
  const cutter = makeCutter()
  const id = await named({ command: cutter.argv, root })
  const order = []
  const options = { onSynced: () => order.push("synced"), onStart: () => order.push("started") }
  expect(await go('cat a; echo "$B"; exit 3', { id, env: { B: "2" } }, options)).toMatchObject({
    ok: false,
    sync: { ok: true, sentFiles: 1 },
    exec: { cwd: "app", stdout: "12\n", exitCode: 3 },
  })
  expect([order, cutter.runs()]).toEqual([["synced", "started"], 1])
})

it("runs beside a single file", async () => {
  const { local, go } = runner({ a: "1" })
  expect((await go("cat b", { localPath: `${local}/a`, dest: "x/b" })).exec).toMatchObject({ cwd: "x", stdout: "1" })
})

it("fails a test that imports a file that was deleted here, and keeps what the box made", async () => {
  const { local, go, onBox } = runner({ "test.mjs": 'import "./lib.mjs"', "lib.mjs": "" })
  expect((await go("node test.mjs && echo > report")).ok).toBe(true)
  rmSync(`${local}/lib.mjs`)
  expect(await go("node test.mjs")).toMatchObject({ ok: false, sync: { pruned: 1 } })
  expect(Object.keys(onBox()).sort()).toEqual(["report", "test.mjs"])
})

it("compares with the baseline", async () => {
  const { local, go } = runner({ results: "not ok 1 - old\nnot ok 2 - fixed\n" })
  const commitSha = commit(local)
  write(local, { results: "not ok 1 - old\nnot ok 2 - new\nok 3 - fixed\n" })
  expect((await go("cat results; exit 1", { baseline: "HEAD" })).exec).toMatchObject({
    baseline: { commitSha },
    onlyMine: ["new"],
    alreadyFailing: ["old"],
    fixedByMine: ["fixed"],
  })
})

it("runs nothing after NOT SYNCED, a failed baseline, a dry run or a bad request", async () => {
  const { root, go } = runner({ a: "1" })
  const cmd = `touch ${root}/ran`
  await expect(go(cmd, { timeoutSec: 0 })).rejects.toMatchObject({ field: "timeoutSec" })
  await expect(go(cmd, { maxMB: 1e-9 })).rejects.toMatchObject({ _tag: "SizeLimitError" })
  expect(await go(cmd, { dryRun: true })).toEqual({ ok: true, sync: expect.objectContaining({ dryRun: true }) })
  expect(existsSync(`${root}/app`)).toBe(false)
  write(root, { "app-baseline/a/in-the-way": "" })
  expect(await go(cmd, { baseline: "HEAD" })).toEqual({ ok: false, sync: expect.objectContaining({ ok: false }) })
  expect(existsSync(`${root}/ran`)).toBe(false)
})
