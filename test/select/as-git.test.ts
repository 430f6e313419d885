import * as fs from "node:fs"
import { userInfo } from "node:os"
import { join, relative } from "node:path"
import { describe, expect, it } from "vitest"
import { commit, git, repo, scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { admittedOf, cloneOf, contentsOf, listed, pick, protectedOf, settle, withEnv, withGit } from "./support.ts"

const { TEST_OLD_GIT, TEST_NEW_GIT, PATH } = process.env
const lacksOld = lacks("git 2.25", TEST_OLD_GIT !== undefined)
const lacksNew = lacks("the newest git", TEST_NEW_GIT !== undefined)
const using = <A>(bin: string | undefined, work: () => Promise<A>) =>
  withEnv({ PATH: bin === undefined ? `${PATH}` : `${bin}:${PATH}` }, work)

const HEAD = { commit: "HEAD" }

const blobless = () => {
  const origin = repo({ a: "old" })
  commit(origin, { a: "new" })
  git(origin, "config", "uploadpack.allowFilter", "true")
  return cloneOf(origin, "--filter=blob:none")
}

describe.each([
  ["the system's git", undefined, false],
  ["the newest git", TEST_NEW_GIT, lacksNew],
])("%s", (_, bin, isLacking) => {
  const expanded = (folder: string, path: string) =>
    git(folder, "-c", `x.y=${path}`, "config", "--path", "--get", "x.y")
  /** A path to `file` that starts at the folder for which `start` stands. */
  const via = (start: string) => (file: string, folder: string) =>
    `${start}/${relative(fs.realpathSync(expanded(folder, `${start}/.`)), file)}`

  it.skipIf(isLacking).each<[string, (file: string, folder: string) => string]>([
    ["~user/x", via(`~${userInfo().username}`)],
    ["%(prefix)/x", via("%(prefix)")],
    [":(optional)/x", (file) => `:(optional)${file}`],
    [":(optional)../x", (file, folder) => `:(optional)${relative(folder, file)}`],
    ["../x", (file, folder) => relative(folder, file)],
    ["empty", () => ""],
  ])("decides what is ignored when core.excludesFile is %s", (_, spell) =>
    using(bin, () =>
      withEnv({ XDG_CONFIG_HOME: write(scratch(), { "git/ignore": "usual\n" }) }, async () => {
        const [folder, file] = [repo({ a: "" }), join(scratch(), "rules")]
        git(folder, "config", "core.excludesFile", spell(file, folder))
        const names = ["plain", "secret", "usual"]
        const expectAsGit = async () => {
          await settle()
          const selection = await pick(folder)
          const [isProtected, admitted] = [await protectedOf(selection, names), await admittedOf(selection, names)]
          write(folder, Object.fromEntries(names.map((name) => [name, ""])))
          const untracked = git(folder, "ls-files", "-o", "--exclude-standard").split("\n")
          for (const name of names) fs.rmSync(join(folder, name))
          expect([admitted, isProtected]).toEqual([untracked, names.filter((name) => !untracked.includes(name))])
          return { selection, untracked }
        }
        const before = await expectAsGit()
        fs.writeFileSync(file, "secret\n")
        const after = await expectAsGit()
        if (after.untracked.join() !== before.untracked.join()) expect(before.selection.isCurrent()).toBe(false)
      }),
    ),
  )

  it.skipIf(isLacking).each<[string, (file: string, folder: string) => string]>([
    ["~user/x", via(`~${userInfo().username}`)],
    ["../x", (file, folder) => relative(folder, file)],
  ])("converts a commit by a core.attributesFile of %s, as it is now", (_, spell) =>
    using(bin, async () => {
      const [folder, file] = [repo({ a: "1\n" }), join(scratch(), "attributes")]
      git(folder, "config", "core.attributesFile", spell(file, folder))
      expect(await contentsOf(await pick(folder, HEAD))).toEqual({ a: "1\n" })
      fs.writeFileSync(file, "a eol=crlf\n")
      expect(await contentsOf(await pick(folder, HEAD))).toEqual({ a: "1\r\n" })
    }),
  )
})

describe("a warm selection of a commit", () => {
  const expectAfter = async (folder: string, revision: string, change: () => unknown, contents: object) => {
    await settle()
    const warm = await pick(folder, { commit: revision })
    change()
    expect(warm.isCurrent()).toBe(false)
    expect(await contentsOf(await pick(folder, { commit: revision }))).toEqual(contents)
  }
  const CRLF = "[core]\nautocrlf=true\n"

  it("ends when the target of an include appears, or a branch turns one on", async () => {
    const folder = repo({ a: "1\n" })
    git(folder, "config", "include.path", "first")
    write(folder, { ".git/first": "[include]\npath=more/second\n" })
    await expectAfter(folder, "main", () => write(folder, { ".git/more/second": CRLF }), { a: "1\r\n" })
    write(folder, { ".git/first": '[includeIf "onbranch:dos"]\npath=more/second\n' })
    await expectAfter(folder, "main", () => git(folder, "symbolic-ref", "HEAD", "refs/heads/dos"), { a: "1\r\n" })
  })

  it("ends when git replace swaps a commit or a blob, or is undone", async () => {
    const folder = repo({ a: "1" })
    const [first, second] = [git(folder, "rev-parse", "HEAD"), commit(folder, { a: "second" })]
    await expectAfter(folder, first, () => git(folder, "replace", first, second), { a: "second" })
    await expectAfter(folder, first, () => git(folder, "replace", "-d", first), { a: "1" })
    await expectAfter(folder, first, () => git(folder, "replace", `${first}:a`, `${second}:a`), { a: "second" })
  })

  it("ends when another worktree's HEAD moves", async () => {
    const [main, linked] = [repo({ a: "1" }), scratch()]
    git(main, "worktree", "add", "-q", "--detach", linked)
    await expectAfter(linked, "main-worktree/HEAD", () => commit(main, { a: "2" }), { a: "2" })
  })
})

it.skipIf(lacksNew)("runs no hook for a commit, whether the hooks folder or a setting has it", () =>
  using(TEST_NEW_GIT, async () => {
    const [folder, log] = [blobless(), join(scratch(), "log")]
    for (const event of ["post-index-change", "post-checkout", "reference-transaction"]) {
      git(folder, "config", "--add", "hook.my.Hook.event", event)
      write(folder, { [`.git/hooks/${event}`]: { text: `#!/bin/sh\necho folder >> ${log}\n`, mode: 0o755 } })
    }
    git(folder, "config", "hook.my.Hook.command", `echo setting >> ${log}; :`)
    expect(await contentsOf(await pick(folder, { commit: "HEAD~" }))).toEqual({ a: "old" })
    expect(fs.existsSync(log)).toBe(false)
    git(folder, "read-tree", "HEAD")
    expect(fs.readFileSync(log, "utf8")).toContain("setting")
  }),
)

it.skipIf(lacksOld)("names the least version to a git that is too old for a partial clone", () => {
  const folder = blobless()
  return using(TEST_OLD_GIT, async () => {
    expect(await listed(folder)).toEqual(["a"])
    await expect(pick(folder, { commit: "HEAD~" })).rejects.toThrow(
      /git 2\.25\.\d is too old for this\. Install git 2\.29 or newer\.$/,
    )
  })
})

describe("a folder that goes while git lists it", () => {
  const WARN = `echo "warning: could not open directory 'gone/': No such file or directory" >&2`

  it("has git list again", async () => {
    const [folder, seen] = [write(repo({ a: "" }), { b: "" }), join(scratch(), "seen")]
    const once = `case "$*" in *--others*) mkdir ${seen} 2>/dev/null && ${WARN} && exit;; esac`
    expect(await withGit(once, () => listed(folder))).toEqual(["a", "b"])
  })

  it("is named if that goes on, with no word of permissions", async () => {
    const folder = repo({ a: "" })
    await expect(withGit(WARN, () => listed(folder))).rejects.toThrow("such as gone kept vanishing")
  })
})
