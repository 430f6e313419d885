import * as fs from "node:fs"
import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { sync } from "../../src/front/operations/sync.ts"
import { client } from "../support/client.ts"
import { git, scratch, write } from "../support/disk.ts"
import { project } from "../sync/support.ts"
import { apply, step } from "./history.ts"
import { settle, withGit } from "./support.ts"

const files = { ".gitignore": "*.log\nout/\n", a: "", "c.txt": "", "d/e": "", "tmp/kept": "" }

describe.skipIf(process.platform !== "linux")("a long-lived client", () => {
  it.each([
    [{ baseline: "HEAD" }, ["d/e"]],
    [{ commit: "HEAD" }, []],
    [{ commit: "HEAD", alsoPaths: ["d"] }, ["d/e"]],
    [{ alsoPaths: ["d/e"] }, ["d/e"]],
  ])("starts no git after an edit, with %j", async (options, sentPaths) => {
    const { local, dest, sync } = project(files, { isLongLived: true })
    write(dest, { "out/built": "", "d/stale": "" })
    await settle()
    const shut = `${scratch()}/shut`
    await withGit(`test -e ${shut} && exit 3`, async () => {
      await sync(options)
      fs.writeFileSync(shut, "")
      write(local, { "d/e": "edited", "c.txt": "" })
      expect(await sync(options)).toMatchObject({ ok: true, sentPaths })
    })
  })

  it("sends a file that was added to the index while git listed the tree, in the next sync at the latest", async () => {
    const { local, sync, onBox } = project(files, { isLongLived: true })
    write(local, { "new.txt": "" })
    await settle()
    const race = `case "$*" in *--others*) sleep 0.3; git -C ${local} add new.txt ;; esac`
    await withGit(race, async () => {
      await sync()
      await sync()
    })
    expect(onBox()).toHaveProperty(["new.txt"])
  })

  it("says when a named folder lies in a nested repository, and sends it once it does not", async () => {
    const { local, sync } = project(files, { isLongLived: true })
    git(write(`${local}/nested`, { "src/x": "" }), "init", "-q")
    const options = { alsoPaths: ["nested/src"] }
    await settle()
    expect((await sync(options)).notes).toContainEqual(expect.stringContaining("stay home: nested."))
    fs.rmSync(`${local}/nested/.git`, { recursive: true })
    expect(await sync(options)).toMatchObject({ sentPaths: ["nested/src/x"] })
  })

  it("takes from the commit what a sparse checkout hides in a named folder, until the disk has it", async () => {
    const hidden = { "src/b/y": "y", "src/c/z": "z" }
    const { local, sync, onBox } = project({ "src/a/x": "x", "src/a/gone": "", ...hidden }, { isLongLived: true })
    git(local, "sparse-checkout", "set", "src/a")
    fs.rmSync(`${local}/src/a/gone`)
    const expectAfter = async (edits, expected, dest = "app") => {
      write(local, edits)
      await settle()
      await sync({ commit: "HEAD", alsoPaths: ["src"], dest })
      expect(onBox(dest)).toEqual({ "src/a/x": "mine", ...expected })
    }
    await expectAfter({ "src/a/x": "mine" }, hidden)
    await expectAfter({ "src/b/y": "mine" }, { ...hidden, "src/b/y": "mine" })
    await expectAfter({ "src/c": "a file" }, { "src/b/y": "mine", "src/c": "a file" }, "fresh")
  })

  it.each([undefined, "HEAD"])("sends named paths as a new client would, with commit %s", async (commit) => {
    const warm = project({ ...files, "out/j": "" }, { isLongLived: true })
    const cold = client()
    const options = { commit, alsoPaths: ["d", "c.txt", "out/j"], exclude: ["h"], prune: true }
    const outcome = (result) => [result.files, result.excluded, result.field]
    for (const change of fc.sample(step, { seed: 2, numRuns: 14 })) {
      await settle()
      await warm.sync(options).catch(() => {})
      apply(warm.local, change)
      const expected = await cold.run(sync(warm.request({ ...options, dest: "cold" }))).catch((error) => error)
      expect(outcome(await warm.sync(options).catch((error) => error))).toEqual(outcome(expected))
      expect(warm.onBox()).toEqual(warm.onBox("cold"))
    }
  })
})
