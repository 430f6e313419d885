import * as fs from "node:fs"
import { describe, expect, test } from "vitest"
import { boxsync, boxsyncJson } from "../support/cli.ts"
import { commit, git, read, scratch, write } from "../support/disk.ts"
import { branched, everythingIn, expectSameGit } from "./support.ts"

describe("what stays home", () => {
  test.each([true, "full"])(
    "with git: %s, no credential, hook, stash, other branch or excluded version",
    async (mode) => {
      const { local, root, dest, sync } = branched({
        "keys/id": "SECRET-key",
        "keys/empty": "",
        empty: "",
        ".boxsyncignore": "keys/\n",
      })
      commit(local, { "prod.env": "SECRET-first" })
      commit(local, { "prod.env": "SECRET-second", "copy-of-it": "SECRET-first" })
      git(local, "rm", "-q", "prod.env", "copy-of-it")
      commit(local)
      git(local, "checkout", "-q", "-b", "SECRET-branch")
      commit(local, { "other.txt": "SECRET-other" })
      git(local, "tag", "SECRET-tag")
      git(local, "checkout", "-q", "work")
      git(write(local, { "a.txt": "SECRET-stash" }), "stash")
      git(local, "remote", "add", "origin", "https://me:SECRET-token@example.invalid/x.git")
      git(local, "config", "http.extraHeader", "Authorization: SECRET-header")
      write(local, { ".git/hooks/pre-commit": "# SECRET-hook", ".git/info/exclude": "SECRET-rule" })

      expect((await sync({ git: mode, exclude: ["*.env"], baseline: "main" })).ok).toBe(true)
      const everything = everythingIn(root, dest, `${dest}-baseline`)
      expect(everything).toContain("only on main")
      expect(everything.match(/SECRET-\w+/g)).toBeNull()
      expectSameGit(dest, local)
      commit(dest, { "a.txt": "git still commits\n" })

      fs.writeFileSync(`${local}/.boxsyncignore`, "")
      await sync({ git: mode })
      expect(git(dest, "show", "HEAD~1:prod.env", "HEAD:keys/id")).toBe("SECRET-secondSECRET-key")
    },
  )

  test.each([
    ["edited", (local) => write(local, { "key.pem": "new" })],
    ["staged", (local) => git(write(local, { "key.pem": "new" }), "add", "key.pem")],
    ["changed since the merge base", (local) => commit(local, { "key.pem": "new" })],
  ])("an excluded file that is %s is named, and nothing is sent", async (_, change) => {
    const { local, dest, fail } = branched({ "key.pem": "old" })
    change(local)
    const error = await fail({ git: true, exclude: ["*.pem"] })
    expect(error).toMatchObject({ _tag: "InvalidRequestError", field: "git" })
    expect(error.message).toContain("without key.pem")
    expect(fs.existsSync(dest) ? read(dest) : {}).toEqual({})
  })

  test("a part of a repository, or none, is refused", async () => {
    const { local, fail } = branched()
    const parts = [
      { localPath: `${local}/src` },
      { localPath: `${local}/a.txt` },
      { alsoPaths: ["a.txt"] },
      { localPath: write(scratch(), { a: "" }) },
    ]
    for (const part of parts) expect((await fail({ git: true, ...part })).message).toContain("needs a whole repository")
  })
})

describe("what the box has", () => {
  test("a .git that boxsync did not make is left alone", async () => {
    const { dest, fail } = branched()
    git(write(dest, { theirs: "x" }), "init", "-q")
    const before = read(dest)
    expect((await fail({ git: true })).message).toMatch(/^NOT SYNCED.*a \.git that boxsync did not make/s)
    expect(read(dest)).toEqual(before)
  })

  test("commits, branches and settings that were made there are kept, and no hook of theirs runs", async () => {
    const { local, dest, sync } = branched()
    await sync()
    git(dest, "config", "user.name", "On the box")
    git(dest, "branch", "theirs")
    const made = commit(dest, { "box.txt": "made on the box\n" })
    write(dest, { ".git/hooks/reference-transaction": { text: "#!/bin/sh\nexit 1\n", mode: 0o755 } })
    const result = await sync()
    const branch = `boxsync-kept/${made.slice(0, 12)}`
    expect(result.notes[result.noteCodes.indexOf("box-commits-kept")]).toContain(branch)
    expect(git(dest, "rev-parse", "HEAD", branch, "theirs").split("\n")).toEqual([
      git(local, "rev-parse", "HEAD"),
      made,
      git(local, "rev-parse", "HEAD"),
    ])
    expect(git(dest, "config", "--local", "user.name")).toBe("On the box")

    git(local, "commit", "-q", "--amend", "-m", "reworded")
    expect((await sync()).noteCodes ?? []).not.toContain("box-commits-kept")
    expect(git(dest, "show", `${branch}:box.txt`)).toBe("made on the box")
  })

  test("notes point to git only where it was left behind", async () => {
    const { sync } = branched()
    expect((await sync({ git: false })).notes?.join() ?? "").not.toContain("git: true")
    await sync({ dest: "other" })
    expect((await sync({ dest: "other", git: false })).noteCodes).toContain("git-left-behind")
  })
})

test("the project file's git counts once it is allowed, and a flag wins over it", async () => {
  const { local, root, dest } = branched({ "boxsync.json": '{"git": "full"}' })
  const place = { cwd: local, env: { BOXSYNC_BOX: `dir:${root}` } }
  const run = async (...flags: string[]) =>
    (await boxsyncJson(["run", ".", "app", ...flags, "--", "git", "rev-list", "--count", "HEAD"], place)).json.exec
  expect(await run()).toMatchObject({ exitCode: 128, noteCodes: ["needs-git"] })
  await boxsync(["allow"], place)
  expect(await run("--no-git")).toMatchObject({ exitCode: 128 })
  expect(fs.existsSync(`${dest}/.git`)).toBe(false)
  expect((await run("--git")).stdout).toBe("3\n")
  expect((await run()).stdout).toBe("4\n")
  expect((await boxsync(["sync", ".", "app", "--also", "a.txt"], place)).code).toBe(0)
})
