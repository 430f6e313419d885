import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { createServer } from "node:net"
import { join } from "node:path"
import { describe, expect, it, onTestFinished } from "vitest"
import { commit, git, read, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { project, stamp } from "../sync/support.ts"
import { HEED_PERMISSIONS, lacksPermissions, withEnv, withGit } from "./support.ts"

it("sends tracked files in folders named like build output, with the index's mode if git trusts no other", async () => {
  const { local, sync, onBox } = project({ "src/target/pick.ts": "a", "action/dist/main.js": "b", run: "c" })
  git(local, "config", "core.fileMode", "false")
  git(local, "update-index", "--chmod=+x", "run")
  await sync()
  expect(onBox()).toEqual({ "src/target/pick.ts": "a", "action/dist/main.js": "b", run: { text: "c", mode: 0o755 } })
})

it("prunes nothing when localPath is ignored", async () => {
  const { local, dest, fail, onBox } = project({ ".gitignore": "out/" })
  write(local, { "out/new": "" })
  write(dest, { kept: "" })
  expect(await fail({ localPath: join(local, "out"), prune: true })).toMatchObject({
    _tag: "InvalidRequestError",
    message: expect.stringMatching(/out\/ \(.*\.gitignore:1\).*includeIgnored/),
  })
  expect(onBox()).toEqual({ kept: "" })
})

it("names a nested worktree, takes a deleted file for stale, and sends a conflicted one once", async () => {
  const { local, sync, onBox } = project({ both: "base\n", gone: "" })
  git(local, "worktree", "add", "-q", "wt/x")
  commit(join(local, "wt/x"), { both: "theirs\n" })
  git(write(local, { both: "ours\n" }), "commit", "-qam", "ours")
  expect((await sync()).notes).toContainEqual(expect.stringContaining("wt/x"))
  spawnSync("git", ["merge", "x"], { cwd: local })
  fs.rmSync(join(local, "gone"))
  expect(await sync()).toMatchObject({
    files: 1,
    sentPaths: ["both"],
    skipped: ["wt"],
    staleInDest: { count: 1, paths: ["gone"] },
    uncommitted: { count: 2, paths: ["UU both", " D gone"] },
  })
  expect(onBox()).toEqual({ both: expect.stringContaining("<<<<<<<"), gone: "" })
})

it("leaves the box's installs alone: under a local link, and in a package that was deleted with its rules", async () => {
  const rules = { ".gitignore": "/node_modules/" }
  const { local, dest, sync, onBox } = project({ ...rules, "old/.gitignore": "node_modules", "old/src/a.js": "" })
  await sync()
  const installs = { "node_modules/x/i.js": "", "old/node_modules/y/i.js": "" }
  write(dest, installs)
  write(local, { node_modules: { link: scratch() } })
  fs.rmSync(join(local, "old"), { recursive: true })
  expect(await sync({ prune: true })).toMatchObject({ sentFiles: 0, pruned: 2 })
  expect(onBox()).toEqual({ ...rules, ...installs })
})

it("goes by localPath alone inside another repository's hook", async () => {
  const other = repo({ ".gitignore": "old", other: "" })
  const { dest, sync, onBox } = project({ ".gitignore": "built", mine: "m" })
  const hook = { GIT_DIR: join(other, ".git"), GIT_INDEX_FILE: join(other, ".git/index"), GIT_WORK_TREE: other }
  write(dest, { old: "", built: "" })
  expect(await withEnv(hook, () => sync({ prune: true, baseline: "HEAD" }))).not.toHaveProperty("uncommitted")
  expect(onBox()).toEqual({ ".gitignore": "built", mine: "m", built: "" })
  expect(onBox("app-baseline")).toEqual({ ".gitignore": "built", mine: "m" })
})

it("writes nothing in the user's repository and runs no hook, in any mode", async () => {
  const { local, sync } = project({ ".gitattributes": "*.bat eol=crlf", "a.bat": "a\r\n", "b.txt": "b" })
  git(local, "config", "core.splitIndex", "true")
  write(local, { ".git/hooks/post-index-change": { text: `#!/bin/sh\ntouch '${local}/ran'\n`, mode: 0o755 } })
  for (const file of ["a.bat", "b.txt"]) fs.utimesSync(join(local, file), 1e9, 1e9)
  const state = () => [readCheckout(local), read(join(local, ".git")), stamp(join(local, ".git/index"))]
  const before = state()
  const modes = [{}, { includeIgnored: true }, { commit: "HEAD", alsoPaths: ["b.txt"] }, { baseline: "HEAD" }]
  for (const [at, mode] of modes.entries()) await sync({ dest: `app${at}`, ...mode })
  expect(state()).toEqual(before)
})

it("leaves what a sparse checkout hides, and points to commit", async () => {
  const files = { "a/x": "x", "b/y": "y", "c/d/z": "z" }
  const { local, sync, onBox } = project(files)
  await sync()
  git(local, "sparse-checkout", "set", "a")
  const result = await sync({ prune: true })
  expect(result).toMatchObject({ files: 1, pruned: 0, notes: [expect.stringMatching(/hides 2.*"commit":"HEAD"/)] })
  expect(result).not.toHaveProperty("staleInDest")
  expect(onBox()).toEqual(files)
})

it("seeks stale files only in the named paths, and says when a named folder is ignored", async () => {
  const { local, dest, sync, onBox } = project({ ".gitignore": "dist", "src/a": "", "src/old": "", gone: "", b: "" })
  write(dest, { "src/old": "", gone: "", other: "" })
  write(local, { "dist/built": "" })
  for (const path of ["src/old", "gone"]) fs.rmSync(join(local, path))
  expect(await sync({ alsoPaths: ["src", "gone", "dist"], prune: true })).toMatchObject({
    pruned: 2,
    notes: expect.arrayContaining([expect.stringMatching(/named folder: dist\..*"includeIgnored":true/)]),
  })
  expect(onBox()).toEqual({ "src/a": "", other: "" })
})

describe("when git is in trouble, nothing is deleted and no ignored file goes", () => {
  const expectNoChange = async (fault: string, spoil = (_: string): unknown => undefined) => {
    const { local, dest, fail, onBox } = project({ ".gitignore": ".env\n*.db", a: "", b: "" })
    const held = { b: "", stale: "", "data.db": "", "new/file": "" }
    write(dest, held)
    spoil(write(local, { ".env": "secret", "new/file": "" }))
    const errors = await withGit(fault, async () => [await fail({ prune: true }), await fail()])
    for (const folder of ["new", ".git"]) fs.chmodSync(join(local, folder), 0o755)
    for (const error of errors) expect(error).toMatchObject({ _tag: "NotSyncedError", cause: { _tag: "GitError" } })
    expect(onBox()).toEqual(held)
  }

  it.each([
    ["dies while it lists files", `case "$*" in *--stage*) "$REAL_GIT" "$@" | head -c 63; kill -9 $$;; esac`],
    ["dies while it judges the box's files", `case "$*" in *check-ignore*) kill -9 $$;; esac`],
    ["doubts the owner", "export GIT_TEST_ASSUME_DIFFERENT_OWNER=1"],
  ])("it %s", (_, fault) => expectNoChange(fault))

  it("its HEAD is empty", () => expectNoChange("", (local) => write(local, { ".git/HEAD": "" })))

  it.skipIf(lacksPermissions).each(["new", ".git"])("it cannot read the folder %s", (folder) =>
    expectNoChange(HEED_PERMISSIONS, (local) => fs.chmodSync(join(local, folder), 0)),
  )
})

it("leaves alone on both sides what a .boxsyncignore from Windows matches", async () => {
  const rules = { ".boxsyncignore": "\ufeff*.db\r\n\r\n/data/\r\n" }
  const { dest, sync, onBox } = project({ ...rules, "a.db": "mine", "b.db": "", "data/x": "" })
  const theirs = { "a.db": "theirs", "c.db": "", "data/y": "" }
  write(dest, { ...theirs, stale: "" })
  expect(await sync({ prune: true })).toMatchObject({ pruned: 1, excluded: { paths: ["a.db", "b.db", "data/x"] } })
  expect(onBox()).toEqual({ ...rules, ...theirs })
})

describe("odd input", () => {
  const names = [
    " a b ",
    "new\nline",
    "tab\tand\rreturn",
    `'single' "double" \\`,
    "--help",
    "-",
    ":(top)x",
    "$(x) *?[a]",
    "é",
    "e\u0301 ",
    "🙂",
    "n".repeat(255),
  ]
  const files = {
    ...Object.fromEntries(names.map((name) => [`${name}/${name}`, name])),
    [`${"d/".repeat(30)}deep`]: "deep",
    empty: "",
    link: { link: "new\nline/🙂" },
  }

  it("arrives as it is in every mode, and can be named and pruned", async () => {
    const { local, sync, onBox } = project(files)
    const modes = {
      worktree: {},
      commit: { commit: "HEAD" },
      paths: { alsoPaths: [...names, "d", "empty", "link"] },
      folder: { localPath: write(scratch(), files) },
    }
    for (const [dest, mode] of Object.entries(modes)) {
      expect(await sync({ dest, ...mode })).not.toHaveProperty("uncommitted")
      expect(onBox(dest)).toEqual(files)
    }
    git(local, "rm", "-rq", ".", ":!empty")
    expect(await sync({ dest: "worktree", prune: true })).toMatchObject({ pruned: Object.keys(files).length - 1 })
    expect(onBox("worktree")).toEqual({ empty: "" })
  })

  it.skipIf(process.platform !== "linux")(
    "keeps a link's bytes, and fails whole on a name that is not UTF-8",
    async () => {
      const { local, dest, sync, fail } = project()
      const latin = Buffer.from("caf\xe9", "latin1")
      fs.symlinkSync(latin, join(local, "link"))
      commit(local)
      for (const mode of [{}, { commit: "HEAD" }]) {
        fs.rmSync(dest, { recursive: true, force: true })
        await sync(mode)
        expect(fs.readlinkSync(join(dest, "link"), "buffer")).toEqual(latin)
      }
      fs.writeFileSync(Buffer.concat([Buffer.from(`${write(local, { new: "" })}/`), latin]), "")
      expect((await fail()).message).toMatch(/NOT SYNCED[\s\S]*caf\\xe9 is not UTF-8/)
      expect(fs.readdirSync(dest)).toEqual(["link"])
      expect(await sync({ exclude: ["caf*"] })).toMatchObject({ skipped: ["caf\\xe9"] })
    },
  )

  it.skipIf(process.platform !== "linux")(
    "fails on a path that is too long for the system, unless it is excluded",
    async () => {
      const { local, sync, fail } = project({ a: "" })
      const name = "d".repeat(250)
      // No call takes the whole path, so it is made, and taken apart, from two halves.
      const half = `${name}/`.repeat(10)
      write(local, { [`${half}x`]: "", [`half/${half}x`]: "" })
      const [apart, joined] = [join(local, "half"), join(local, half, "half")]
      fs.renameSync(apart, joined)
      onTestFinished(() => fs.renameSync(joined, apart))
      for (const includeIgnored of [false, true]) expect((await fail({ includeIgnored })).message).toMatch(/too long/)
      expect(await sync({ exclude: [name] })).toMatchObject({ files: 1 })
    },
  )

  it("passes over FIFOs and sockets, even where git tracks a file", async () => {
    const { local, sync, onBox } = project({ a: "a", was: "a file" })
    fs.rmSync(join(local, "was"))
    execFileSync("mkfifo", ["pipe", "was"], { cwd: local })
    const server = createServer()
    onTestFinished(() => void server.close())
    await new Promise<void>((listening) => server.listen(join(local, "socket"), listening))
    for (const includeIgnored of [false, true])
      expect(await sync({ includeIgnored })).toMatchObject({ files: 1, skipped: ["pipe", "socket", "was"] })
    expect(onBox()).toEqual({ a: "a" })
  })

  it("sends nothing of an empty repository, which has no HEAD and may not prune", async () => {
    const { sync, fail } = project()
    const localPath = scratch()
    git(localPath, "init", "-q")
    expect(await sync({ localPath })).toMatchObject({ ok: true, files: 0 })
    expect(await fail({ localPath, commit: "HEAD" })).toMatchObject({ field: "commit" })
    expect(await fail({ localPath, prune: true })).toMatchObject({ field: "prune" })
  })
})
