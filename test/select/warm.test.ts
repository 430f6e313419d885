import * as fs from "node:fs"
import { join } from "node:path"
import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { commit, git, repo, scratch, write } from "../support/disk.ts"
import { apply, edit, step } from "./history.ts"
import { admittedOf, listed, type Options, pick, run, scan, settle, withSubmodules } from "./support.ts"

/** The files that a watcher would find: it enters only the folders that are admitted. */
const found = async (selection: Awaited<ReturnType<typeof pick>>, folder = ""): Promise<string[]> => {
  const paths = fs
    .readdirSync(join(selection.folder, folder), { withFileTypes: true })
    .map((item) => folder + item.name + (item.isDirectory() ? "/" : ""))
  const known = paths.filter((path) => selection.fromDisk.has(path as never))
  const admitted = await admittedOf(
    selection,
    paths.filter((path) => !known.includes(path)),
  )
  const inside = await Promise.all(admitted.map((path) => (path.endsWith("/") ? found(selection, path) : [path])))
  return [...known, ...inside.flat()].sort()
}

describe("admits", () => {
  const files = { ".gitignore": "*.log\nout/\n", a: "", "d/e": "", "tmp/kept": "" }

  it.each<[string, () => string, Options]>([
    ["a working tree", () => repo(files), { exclude: ["tmp", "c.*"] }],
    ["a working tree with its ignored files", () => repo(files), { includeIgnored: true, exclude: ["tmp"] }],
    ["named paths", () => repo(files), { alsoPaths: ["d", "out/j"], exclude: ["*.txt"] }],
    ["a folder", () => write(scratch(), files), { exclude: ["g"] }],
  ])("agrees with selecting afresh in %s, or ends the selection", async (_, make, options) => {
    const folder = make()
    await settle()
    let selection = await pick(folder, options)
    let stayedWarm = 0
    for (const change of fc.sample(edit, { seed: 3, numRuns: 25 })) {
      apply(folder, change)
      const [warm, cold] = [await found(selection), await pick(folder, options)]
      if (!selection.isCurrent()) selection = cold
      else {
        stayedWarm++
        expect(warm).toEqual(await listed(folder, options))
        expect(selection.facts).toEqual(cold.facts)
      }
    }
    expect(stayedWarm).toBeGreaterThan(10)
  })

  it("enters an ignored folder only for its tracked files, and a submodule but no nested repository", async () => {
    const folder = withSubmodules()
    commit(folder, { "dist/kept": "" })
    git(write(join(folder, "nested"), { n: "" }), "init", "-q")
    write(folder, { ".gitignore": "dist/\nbuild/" })
    await settle()
    const selection = await pick(folder)
    const admitted = ["dist/", "mod/", "mod/new", "new/"]
    expect(
      await admittedOf(selection, [...admitted, "dist/new", "build/", "nested/", "mod/out/", "mod/.git", ".git/"]),
    ).toEqual(admitted)
    expect(selection.isCurrent()).toBe(true)
  })
})

describe("catchUp", () => {
  it.each(["true", "false"])("agrees with selecting afresh after git's commands (core.fileMode %s)", async (mode) => {
    const many = Object.fromEntries(Array.from({ length: 150 }, (_, n) => [`c/${n}`, ""]))
    const folder = repo({ ".gitignore": "*.log\nout/\n", a: "", "d/e": "", ...many })
    git(folder, "config", "core.fileMode", mode)
    await settle()
    let selection = await pick(folder)
    let followed = 0
    const usual = [{ path: "a", content: "edited" }, ["add", "-A"], ["commit", "-qm", "edit"]]
    for (const change of [...usual, ...fc.sample(step, { seed: 5, numRuns: 40 })]) {
      apply(folder, change)
      if (!Array.isArray(change)) continue
      await settle()
      const wasCurrent = selection.isCurrent()
      const warm = (await run(selection.catchUp)) && (await found(selection))
      if (!(warm && selection.isCurrent())) selection = await pick(folder)
      else {
        if (!wasCurrent) followed++
        expect(warm).toEqual(await listed(folder))
        const cold = await pick(folder)
        const tree = await scan(cold)
        expect(await run(selection.uncommitted(tree))).toEqual(await run(cold.uncommitted(tree)))
      }
    }
    expect(followed).toBeGreaterThan(0)
  })
})

describe("isCurrent", () => {
  const expectEndedBy = async (folder: string, options: Options, change: () => unknown) => {
    await settle()
    const selection = await pick(folder, options)
    write(folder, { "edited.txt": "an ordinary edit" })
    expect(selection.isCurrent()).toBe(true)
    change()
    expect(selection.isCurrent()).toBe(false)
  }

  it("turns false when git's state, or a rule from elsewhere, changes", async () => {
    const top = repo({ "app/a": "" })
    git(top, "config", "include.path", "../more.conf")
    write(top, { "more.conf": "[x]\ny=1" })
    const folder = join(top, "app")
    for (const change of [
      () => git(folder, "add", "."),
      () => git(folder, "commit", "-qm", "more"),
      () => git(folder, "reset", "-q", "--soft", "HEAD~"),
      () => git(folder, "config", "core.fileMode", "false"),
      () => write(top, { "more.conf": "[x]\ny=2" }),
      () => write(top, { ".git/info/exclude": "x" }),
      () => write(top, { ".gitignore": "x" }),
      () => write(folder, { ".boxsyncignore": "x" }),
      () => git(folder, "init", "-q"),
    ])
      await expectEndedBy(folder, {}, change)
  })

  it("turns false when a repository appears above, a nested one goes, or a submodule moves", async () => {
    const above = write(scratch(), { "app/a": "" })
    await expectEndedBy(join(above, "app"), {}, () => git(above, "init", "-q"))
    const folder = withSubmodules()
    git(write(join(folder, "nested"), { n: "" }), "init", "-q")
    await expectEndedBy(folder, {}, () => fs.rmSync(join(folder, "nested/.git"), { recursive: true }))
    await expectEndedBy(folder, {}, () => commit(join(folder, "mod/inner")))
  })

  it("follows what a revision means", async () => {
    const folder = repo({ a: "" })
    await expectEndedBy(folder, { commit: "HEAD" }, () => commit(folder))
    await expectEndedBy(folder, { commit: "main~1" }, () => commit(folder))
    git(folder, "pack-refs", "--all")
    await expectEndedBy(folder, { commit: "main" }, () => git(folder, "tag", "main", "HEAD~"))
    await settle()
    expect((await pick(folder, { commit: "HEAD@{0}" })).isCurrent()).toBe(false)
  })
})
