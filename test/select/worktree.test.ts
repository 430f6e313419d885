import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import type { RelPath } from "../../src/domain/path.ts"
import { DEFAULT_FOLDERS } from "../../src/source/select/rules.ts"
import { commit, git, repo, scratch, write } from "../support/disk.ts"
import { listed, pick, run, scan, withEnv, withSubmodules } from "./support.ts"

describe("a git working tree", () => {
  it("gives tracked files, even ignored ones, and untracked ones that git does not ignore", async () => {
    const folder = repo({ "action/dist/main.js": "", "gone.txt": "" })
    write(folder, { ".gitignore": "dist/\n.env\n", ".env": "secret", "new\nline é.txt": "", "dist/x.js": "" })
    fs.rmSync(join(folder, "gone.txt"))
    expect(await listed(folder)).toEqual([".gitignore", "action/dist/main.js", "new\nline é.txt"])
  })

  it("counts paths from a subfolder, under the rules of the folders above", async () => {
    const folder = write(repo({ ".gitignore": "*.log\n", "top.txt": "", "app/a.txt": "" }), {
      "app/b.txt": "",
      "app/c.log": "",
    })
    expect(await listed(join(folder, "app"))).toEqual(["a.txt", "b.txt"])
  })

  it("takes a link to a folder for that folder", async () => {
    const folder = repo({ "a.txt": "" })
    const selection = await pick(join(write(scratch(), { link: { link: folder } }), "link"))
    expect(selection).toMatchObject({ mode: "worktree", folder })
  })

  it("works in a folder whose name holds a newline, and before the first commit", async () => {
    const folder = write(join(scratch(), "a\nb"), { "x.txt": "", "y.txt": "" })
    git(folder, "init", "-q")
    git(folder, "add", "x.txt")
    const selection = await pick(folder)
    expect(await run(selection.uncommitted(await scan(selection)))).toEqual(["A  x.txt", "?? y.txt"])
  })

  it("keeps an untracked node_modules home, folder or link", async () => {
    const folder = write(repo({ "a.txt": "" }), {
      "node_modules/x/i.js": "",
      "pkg/node_modules": { link: "../node_modules" },
    })
    expect(await listed(folder)).toEqual(["a.txt"])
    expect(await listed(join(folder, "node_modules/x"))).toEqual(["i.js"])
  })

  it("treats tracked packages in a node_modules as source, and the others as installed", async () => {
    const folder = repo({ "node_modules/mine/a.js": "" })
    write(folder, { "node_modules/mine/b.js": "", "node_modules/theirs/c.js": "", "x/node_modules/d.js": "" })
    expect(await listed(folder)).toEqual(["node_modules/mine/a.js", "node_modules/mine/b.js"])
  })

  it("leaves nested repositories and worktrees home, and names them", async () => {
    const folder = repo({ "a.txt": "" })
    git(folder, "worktree", "add", "-q", "wt/x")
    git(write(join(folder, "other"), { "o.txt": "" }), "init", "-q")
    expect(await listed(folder)).toEqual(["a.txt"])
    expect((await pick(folder)).facts.nestedRepositories).toEqual(["other", "wt/x"])
    expect(await listed(join(folder, "wt/x"))).toEqual(["a.txt"])
  })

  it("follows a tracked path that changed its kind", async () => {
    const outside = write(scratch(), { f: "outside" })
    const folder = repo({ "d/f": "", "e/f": "", file: "" })
    for (const name of ["d", "e", "file"]) fs.rmSync(join(folder, name), { recursive: true })
    write(folder, { d: { link: outside }, e: "now a file", "file/inside": "" })
    expect(await listed(folder)).toEqual(["d", "e", "file/inside"])
  })

  it("takes the executable bit from the index when git does not trust the disk's", async () => {
    const folder = repo({ "run.sh": { text: "", mode: 0o755 }, "a.txt": "" })
    expect([...(await pick(folder)).fromDisk.values()]).toEqual([undefined, undefined])
    git(folder, "config", "core.fileMode", "false")
    for (const includeIgnored of [false, true])
      expect(Object.fromEntries((await pick(folder, { includeIgnored })).fromDisk)).toEqual({
        "a.txt": false,
        "run.sh": true,
      })
  })

  it("sends a skip-worktree file that is on the disk, and counts those that a sparse checkout hides", async () => {
    const folder = repo({ "a/x": "", "b/y": "", "b/z": "", top: "" })
    git(folder, "sparse-checkout", "set", "a")
    git(folder, "update-index", "--skip-worktree", "top")
    expect(await listed(folder)).toEqual(["a/x", "top"])
    expect((await pick(folder)).facts.hiddenBySparse).toBe(2)
  })

  it("sends everything but .git with includeIgnored", async () => {
    const folder = write(repo({ ".gitignore": "out\n" }), {
      "out/a": "",
      "node_modules/b": "",
      "x/.git": "",
      "y/.GIT/c": "",
    })
    expect(await listed(folder, { includeIgnored: true })).toEqual([".gitignore", "node_modules/b", "out/a"])
    expect(await listed(join(folder, "out"), { includeIgnored: true })).toEqual(["a"])
  })

  it("lists the build settings that ignore rules keep home", async () => {
    const folder = repo({ ".gitignore": ".env*\n*.local.*\ndist/\n", "app/a.ts": "" })
    write(folder, {
      ".env": "",
      "app/tsconfig.local.json": "",
      "new/.env.test": "",
      "new/b.ts": "",
      "dist/vite.config.js": "",
      "a.local.txt": "",
    })
    expect(await run((await pick(folder)).ignoredSettings)).toEqual([
      ".env",
      "app/tsconfig.local.json",
      "new/.env.test",
    ])
    expect(
      await run((await pick(folder, { exclude: ["new"], commit: "HEAD", alsoPaths: [".env"] })).ignoredSettings),
    ).toEqual(["app/tsconfig.local.json"])
  })
})

describe("names that are not UTF-8", () => {
  const withBadName = (folder: string) => {
    fs.mkdirSync(join(folder, "é"))
    fs.writeFileSync(Buffer.concat([Buffer.from(`${folder}/é/caf`), Buffer.from([0xe9]), Buffer.from(".old")]), "")
    return write(folder, { "é/\ufffd.txt": "" })
  }
  const inCommit = () => {
    const folder = withBadName(repo())
    commit(folder)
    return folder
  }

  it.skipIf(process.platform !== "linux").each([
    ["a working tree", () => withBadName(repo()), {}],
    ["a folder", () => withBadName(scratch()), {}],
    ["a commit", inCommit, { commit: "HEAD" }],
  ])("are refused by name in %s, unless excluded", async (_, make, options) => {
    const folder = make()
    await expect(pick(folder, options)).rejects.toThrow("é/caf\\xe9.old is not UTF-8")
    expect(await listed(folder, { ...options, exclude: ["*.old"] })).toEqual(["é/\ufffd.txt"])
  })
})

describe("submodules in a working tree", () => {
  it("go by their own ignore rules, nested ones too", async () => {
    const made = { "mod/out/o": "", "mod/inner/node_modules/n": "", "mod/x.log": "", "mod/inner/.env": "secret" }
    const folder = write(withSubmodules(), { ...made, "mod/inner/.gitignore": ".env" })
    const usual = ["a.txt", "mod/inner/i.txt", "mod/m.txt", "mod/x.log"]
    const listedWith = (options = {}) => listed(folder, { exclude: [".git*"], ...options })
    expect(await listedWith()).toEqual(usual)
    expect(await run((await pick(folder)).ignoredSettings)).toEqual(["mod/inner/.env"])
    expect(await listedWith({ include: [".env"] })).toEqual([...usual, "mod/inner/.env"].sort())
    expect(await listedWith({ includeIgnored: true })).toEqual([...new Set([...usual, ...Object.keys(made)])].sort())
    expect(await listedWith({ alsoPaths: ["mod/inner", "mod/out"] })).toEqual(["mod/inner/i.txt"])
    expect(await listedWith({ alsoPaths: ["mod/inner/i.txt", "mod/out/o"] })).toEqual(["mod/inner/i.txt", "mod/out/o"])
  })

  it("are empty folders until they are initialised", async () => {
    const folder = withSubmodules()
    git(join(folder, "mod"), "submodule", "deinit", "-q", "inner")
    expect(await listed(folder, { exclude: [".git*"] })).toEqual(["a.txt", "mod/inner/", "mod/m.txt"])
    git(folder, "submodule", "deinit", "-q", "-f", "mod")
    expect(await listed(folder, { exclude: [".git*"] })).toEqual(["a.txt", "mod/"])
    expect(await listed(folder, { exclude: [".git*", "mod"] })).toEqual(["a.txt"])
    for (const commit of [undefined, "HEAD"])
      await expect(pick(join(folder, "mod"), { commit })).rejects.toThrow("git submodule update --init")
  })
})

describe("outside git", () => {
  it("gives everything but the folders that tools write, and follows no link", async () => {
    const folder = write(scratch(), {
      "a.txt": "",
      build: "a script",
      "pkg/dist/x": "",
      "pkg/node_modules": { link: "/" },
      "pkg/.git": "gitdir: nowhere",
      out: { link: write(scratch(), { secret: "" }) },
    })
    execFileSync("mkfifo", [join(folder, "pipe")])
    expect(await listed(folder)).toEqual(["a.txt", "build", "out"])
    expect(await listed(folder, { includeIgnored: true })).toEqual([
      "a.txt",
      "build",
      "out",
      "pkg/dist/x",
      "pkg/node_modules",
    ])
    expect(await listed(folder, { alsoPaths: ["pkg/dist/x"] })).toEqual(["pkg/dist/x"])
  })

  it("has the list that the manual gives", () => {
    const page = fs.readFileSync(new URL("../../docs/sync.md", import.meta.url), "utf8")
    expect(new Set(/## Outside git.*?```text\n(.*?)\n```/s.exec(page)?.[1].split(/\s/))).toEqual(DEFAULT_FOLDERS)
  })

  it("needs no git", async () => {
    const folder = write(scratch(), { "a.txt": "" })
    expect(await withEnv({ PATH: scratch() }, () => listed(folder))).toEqual(["a.txt"])
  })
})

describe("one file", () => {
  it("goes even if it is ignored, and seeks no stale files", async () => {
    const folder = write(repo({ ".gitignore": ".env" }), { ".env": "", dangling: { link: "nowhere" } })
    expect(await pick(join(folder, ".env"))).toMatchObject({ mode: "file", folder, staleScope: [] })
    expect(await listed(join(folder, ".env"))).toEqual([".env"])
    expect(await listed(join(folder, "dangling"))).toEqual(["dangling"])
  })
})

describe("alsoPaths alone", () => {
  it("gives only those paths, an ignored file if it is named, and no ignored file of a named folder", async () => {
    const folder = repo({ ".gitignore": "*.log\n", "app/[id]/p": "", "app/i/p": "", "b.txt": "" })
    write(folder, { "app/[id]/new": "", "app/[id]/x.log": "", "app/i/new": "", "y.log": "" })
    const alsoPaths = ["./app/[id]/", join(folder, "y.log")]
    expect(await listed(folder, { alsoPaths })).toEqual(["app/[id]/new", "app/[id]/p", "y.log"])
    expect(await listed(folder, { alsoPaths, includeIgnored: true })).toContain("app/[id]/x.log")
    expect((await pick(folder, { alsoPaths })).staleScope).toEqual(["app/[id]", "y.log"])
  })

  it("tells deleted paths, which git knows, from unknown ones", async () => {
    const folder = repo({ deleted: "", "removed/f": "", kept: "" })
    fs.rmSync(join(folder, "deleted"))
    git(folder, "rm", "-rq", "removed")
    const selection = await pick(folder, { alsoPaths: ["deleted", "removed", "removed/f", "typo"] })
    expect(selection.facts.unknownPaths).toEqual(["typo"])
    expect((await scan(selection)).has("deleted" as RelPath)).toBe(false)
  })

  it("takes more paths than fit on a command line", async () => {
    const names = Array.from({ length: 150 }, (_, at) => `d${at}`)
    const folder = write(
      repo({ other: "" }),
      Object.fromEntries([...names, "unnamed"].map((name) => [`${name}/f`, ""])),
    )
    expect(await listed(folder, { alsoPaths: names })).toEqual(names.map((name) => `${name}/f`).sort())
  })
})
