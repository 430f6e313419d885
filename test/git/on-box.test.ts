import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { BOXSYNC } from "../support/cli.ts"
import { commit, git, scratch, write } from "../support/disk.ts"
import { project, stamp } from "../sync/support.ts"
import { answers, branched, expectSameGit } from "./support.ts"

const noise = (bytes: number) =>
  randomBytes(bytes / 2)
    .toString("hex")
    .replace(/.{64}/g, "$&\n")

describe("git on the box answers as it does here", () => {
  test("with staged, edited, deleted and announced files, in dest and in the baseline", async () => {
    const { local, dest, sync } = branched({
      link: { link: "a.txt" },
      'odd "name\n': "x",
      "run.sh": { text: "#!/bin/sh\n", mode: 0o755 },
    })
    await sync()
    write(local, {
      "a.txt": "staged\n",
      "new.txt": "new\n",
      "empty.txt": "",
      "[later].txt": "soon\n",
      "loose.txt": "?\n",
    })
    git(local, "add", "a.txt", "new.txt", "empty.txt")
    git(local, "--literal-pathspecs", "add", "-N", "[later].txt")
    git(local, "rm", "-q", "b.txt")
    git(local, "update-index", "--assume-unchanged", "run.sh")
    fs.rmSync(`${local}/src/c.txt`)
    write(local, { "a.txt": "staged, then edited\n", "run.sh": "hidden edit\n" })
    expect((await sync({ baseline: "main" })).ok).toBe(true)
    expectSameGit(dest, local)
    expect(git(dest, "describe", "--tags", "--dirty")).toMatch(/^v1-2-g\w+-dirty$/)
    expect(git(dest, "log", "--all", "--format=", "--name-only")).not.toContain("long-gone.txt")

    const atMain = `${scratch()}/main`
    git(local, "worktree", "add", "-q", "--detach", atMain, "main")
    expectSameGit(`${dest}-baseline`, atMain)

    git(local, "update-index", "--no-assume-unchanged", "run.sh")
    await sync()
    expectSameGit(dest, local)
  })

  test("after a rebase, in a conflict, on a detached HEAD and from a linked worktree", async () => {
    const { local, dest, sync } = branched()
    await sync()
    git(local, "rebase", "-q", "main")
    await sync()
    expectSameGit(dest, local)

    git(local, "checkout", "-q", "--detach", "main")
    commit(local, { "b.txt": "theirs\n" })
    expect(() => git(local, "cherry-pick", "work")).toThrow()
    await sync()
    expectSameGit(dest, local)
    expect(git(dest, "branch", "--format=%(refname)")).not.toContain("work")

    const linked = `${scratch()}/linked`
    git(local, "worktree", "add", "-q", "-b", "fix/one", linked, "work")
    await sync({ localPath: write(linked, { "a.txt": "edited\n" }) })
    expectSameGit(dest, linked)
  })

  test.each([["--depth=3", "--no-single-branch"], ["--filter=tree:0"]])("from a clone with %s", async (...flags) => {
    const { local, dest, sync } = branched()
    git(local, "config", "uploadpack.allowFilter", "true")
    git(local, "checkout", "-q", "main")
    const clone = scratch()
    git(clone, "clone", "-q", ...flags, "-b", "work", `file://${local}`, ".")
    await sync({ localPath: clone, git: "full" })
    expectSameGit(dest, clone, ["diff origin/main...HEAD", "rev-parse origin/HEAD", "log --format=%H"])
  })

  test("when a side branch forked before the tag and was merged after it", async () => {
    const { local, dest, sync } = project({ "a.txt": "0" })
    // Among commits of one second, describe itself miscounts.
    let second = 4e9
    const later = (files) => {
      vi.stubEnv("GIT_COMMITTER_DATE", `${second++} +0000`)
      commit(local, files)
    }
    onTestFinished(() => void vi.unstubAllEnvs())
    later({ "a.txt": "1" })
    git(local, "branch", "side")
    for (const text of ["2", "3", "4"]) later({ "a.txt": text })
    git(local, "tag", "v2")
    git(local, "checkout", "-q", "side")
    later({ "side.txt": "s" })
    git(local, "checkout", "-q", "main")
    git(local, "merge", "-q", "--no-commit", "side")
    later({})
    await sync({ git: true })
    expectSameGit(dest, local)
    expect(git(dest, "describe", "--tags")).toMatch(/^v2-2-/)
    expect(git(dest, "rev-parse", "--is-shallow-repository")).toBe("true")
    await sync({ git: "full" })
    expectSameGit(dest, local, ["rev-list HEAD", "rev-parse --is-shallow-repository"])
  })

  test("with line ends converted, and without sending those files twice", async () => {
    const text = noise(200_000)
    const { local, dest, sync } = branched({ "big.txt": text, ".gitattributes": "*.sh eol=lf\n", "x.sh": "x\n" })
    git(local, "config", "core.autocrlf", "true")
    for (const name of ["big.txt", "a.txt"]) fs.rmSync(`${local}/${name}`)
    git(local, "checkout", "--", ".")
    fs.appendFileSync(`${local}/a.txt`, "more\r\n")
    await sync({ git: false })
    expect((await sync()).uploadedBytes).toBeLessThan(5000)
    expect(fs.readFileSync(`${dest}/big.txt`, "utf8")).toContain("\r\n")
    expectSameGit(dest, local)
  })

  test("with a filter that the box lacks", async () => {
    const { local, dest, sync } = branched()
    git(local, "config", "filter.shout.clean", "tr a-z A-Z")
    commit(local, { ".gitattributes": "*.loud filter=shout\n", "src/x.loud": "quiet\n" })
    await sync()
    expectSameGit(dest, local)
    write(local, { "src/x.loud": "edited\n" })
    await sync()
    expect(git(dest, "status", "--porcelain")).toBe(" M src/x.loud")
  })

  test("in a SHA-256 repository, before and after its first commit", async () => {
    const { dest, sync } = project()
    const local = write(scratch(), { "a.txt": "a\n" })
    git(local, "init", "-q", "-b", "main", "--object-format=sha256")
    git(local, "add", "a.txt")
    await sync({ localPath: local, git: true })
    expectSameGit(dest, local)
    commit(local)
    await sync({ localPath: local, git: true })
    expectSameGit(dest, local)
  })

  test("for a commit with files on top, whatever the index here holds", async () => {
    const { local, dest, sync } = branched()
    git(write(local, { "a.txt": "mine\n", "b.txt": "not sent\n" }), "add", "b.txt")
    await sync({ commit: "main", alsoPaths: ["a.txt"] })
    expect(git(dest, "rev-parse", "HEAD")).toBe(git(local, "rev-parse", "main"))
    expect(git(dest, "status", "--porcelain")).toBe(" M a.txt")
  })

  test.each(["TEST_OLD_GIT", "TEST_NEW_GIT"].filter((name) => process.env[name]))(
    "with the git of %s",
    async (name) => {
      const { local, dest, root } = branched({ "big.bin": "excluded" })
      const env = { ...process.env, PATH: `${process.env[name]}:${process.env.PATH}` }
      const flags = ["--box", `dir:${root}`, "--git", "--baseline", "main", "--exclude", "big.bin"]
      execFileSync(process.execPath, [BOXSYNC, "sync", local, "app", ...flags], { env })
      expectSameGit(dest, local)
    },
  )
})

describe("only what the box lacks is sent", () => {
  test("no blob of a synced file, an old version as a delta, and nothing when nothing changed", async () => {
    const text = noise(400_000)
    const { local, dest, sync } = branched({ "big.txt": text })
    commit(local, { "big.txt": `${text}more\n` })
    await sync({ git: false })
    const first = await sync({ baseline: "HEAD" })
    expect(first.uploadedBytes).toBeGreaterThan(0)
    expect(first.uploadedBytes).toBeLessThan(5000)
    expect(first.baseline.uploadedBytes).toBe(0)
    expectSameGit(dest, local)

    for (const folder of [local, dest]) git(folder, "status")
    const before = stamp(`${dest}/.git/boxsync.json`)
    expect((await sync({ baseline: "HEAD" })).uploadedBytes).toBe(0)
    expect(stamp(`${dest}/.git/boxsync.json`)).toEqual(before)

    write(local, { "other.txt": noise(100_000) })
    await sync()
    commit(local)
    expect((await sync()).uploadedBytes).toBeLessThan(600)
    expectSameGit(dest, local)
  })

  test("history counts towards maxMB, and a dry run makes no repository", async () => {
    const { local, dest, sync, fail } = branched()
    commit(local, { "huge.bin": randomBytes(300_000) })
    git(local, "rm", "-q", "huge.bin")
    commit(local)
    expect((await sync({ dryRun: true })).sendMB).toBeGreaterThan(0.2)
    const error = await fail({ git: true, maxMB: 0.1 })
    expect(error).toMatchObject({ _tag: "SizeLimitError", largest: [{ path: ".git/" }, ...error.largest.slice(1)] })
    expect(fs.existsSync(`${dest}/.git`) || fs.existsSync(`${dest}/a.txt`)).toBe(false)
    expect((await sync()).uploadedBytes).toBeGreaterThan(300_000)
  })

  test("a repository that was changed or damaged on the box is mended", async () => {
    const { local, dest, sync } = branched()
    await sync()
    git(dest, "rm", "-q", "--cached", "a.txt")
    git(dest, "tag", "-d", "v1")
    await sync()
    expectSameGit(dest, local)
    fs.rmSync(`${dest}/.git/objects`, { recursive: true })
    await sync()
    expect(answers(dest)).toEqual(answers(local))
  })
})
