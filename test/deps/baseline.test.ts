import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { sync as syncEffect } from "../../src/front/operations/sync.ts"
import { commit, git, read, readCheckout, write } from "../support/disk.ts"
import { project } from "./support.ts"

it("sends the commit beside dest, copying what the box holds and linking no source", async () => {
  const shared = randomBytes(100_000).toString("hex")
  const files = { "shared.txt": shared, "a.ts": "old", "gone.ts": "gone" }
  const { local, id, dest, baseline, sync } = project(files)
  const commitSha = git(local, "rev-parse", "HEAD")
  fs.rmSync(join(local, "gone.ts"))
  commit(local, { "a.ts": "new" })
  const result = await sync({ baseline: "HEAD~1" }, "mcp")
  expect(result.baseline).toMatchObject({
    ok: true,
    dest: "app-baseline",
    remotePath: baseline,
    files: 3,
    sentPaths: ["a.ts", "gone.ts", "shared.txt"],
    changedOnBox: 3,
    commit: "HEAD~1",
    commitSha,
    depsCopied: [],
  })
  expect(result.baseline.uploadedBytes).toBeLessThan(1000)
  expect(result.note).toContain(`sandbox_exec({"id":"${id}","cwd":"app","baseline":true`)
  expect([read(dest), read(baseline)]).toEqual([readCheckout(local), files])
  expect(fs.statSync(join(baseline, "shared.txt")).nlink).toBe(1)
})

it("takes both revisions from one moment", async () => {
  const { local, id, dest, baseline, run } = project({ "a.ts": "first" })
  let moved: string | undefined
  const onProgress = ({ phase, message }) => {
    if (!["selecting", "hashing"].includes(phase) && !message.includes("baseline"))
      moved ??= commit(local, { "a.ts": "second" })
  }
  await run(
    syncEffect({ id, localPath: local, dest: "app", commit: "HEAD", baseline: "HEAD" }, { onProgress, progressMs: 1 }),
  )
  expect(moved).toBeDefined()
  expect([read(dest), read(baseline)]).toEqual([{ "a.ts": "first" }, { "a.ts": "first" }])
})

it("removes an earlier commit's files when it moves, and leaves a user's for prune", async () => {
  const { local, baseline, sync } = project({ "a.ts": "a", "old/b.ts": "b" })
  await sync({ baseline: "HEAD" })
  write(baseline, { "put.test.ts": "put" })
  write(local, { "sent.test.ts": "sent" })
  await sync({ dest: "app-baseline", alsoPaths: ["sent.test.ts"] })
  git(local, "rm", "-rq", "old")
  git(local, "commit", "-qm", "remove")
  const moved = await sync({ baseline: "HEAD" })
  expect(moved.baseline.staleInDest).toEqual({ count: 2, paths: ["put.test.ts", "sent.test.ts"] })
  expect(fs.readdirSync(baseline).sort()).toEqual(["a.ts", "put.test.ts", "sent.test.ts"])
  expect((await sync({ baseline: "HEAD", prune: true })).baseline.pruned).toBe(2)
  expect(read(baseline)).toEqual({ "a.ts": "a" })
})

it("leaves dest synced when only the baseline fails", async () => {
  const { local, dest, baseline, sync } = project({ conf: "file" })
  write(baseline, { "conf/mine": "in the way" })
  expect(await sync({ baseline: "HEAD" })).toMatchObject({
    ok: false,
    baseline: { dest: "app-baseline", commit: "HEAD", error: expect.stringMatching(/NOT SYNCED[\s\S]*conf/) },
  })
  expect(read(dest)).toEqual(readCheckout(local))
})

it("neither makes nor clones anything in a dry run", async () => {
  const { dest, baseline, sync } = project({ "a.ts": "a" })
  write(dest, { "node_modules/dep/index.js": "" })
  expect((await sync({ baseline: "HEAD", dryRun: true })).baseline).toMatchObject({ dryRun: true, sentFiles: 1 })
  expect(fs.existsSync(baseline)).toBe(false)
})
