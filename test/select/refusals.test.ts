import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { MOST_FILES } from "../../src/domain/limits.ts"
import { type RelPath, TOP } from "../../src/domain/path.ts"
import { Draft } from "../../src/source/select/draft.ts"
import { Exclusion } from "../../src/source/select/exclusion.ts"
import { Freshness } from "../../src/source/select/freshness.ts"
import { select } from "../../src/source/select/select.ts"
import { git, repo, scratch, write } from "../support/disk.ts"
import { project } from "../sync/support.ts"
import {
  cloneOf,
  HEED_PERMISSIONS,
  lacksPermissions,
  listed,
  type Options,
  pick,
  run,
  withEnv,
  withGit,
} from "./support.ts"

const plain = write(scratch(), { "a.txt": "" })
const folder = write(repo({ ".gitignore": "# built\nout/\n", "a.txt": "", link: { link: plain } }), {
  "out/deep/x": "",
})
const file = join(folder, "a.txt")
execFileSync("mkfifo", [join(plain, "pipe")])

describe("a request is refused, with the field and the cure", () => {
  it.each<[string, string, Options, string, string]>([
    ["a missing localPath", join(folder, "nope"), {}, "localPath", "does not exist"],
    ["a localPath below a file", join(file, "x"), {}, "localPath", "does not exist"],
    ["a FIFO", join(plain, "pipe"), {}, "localPath", "neither a folder"],
    [".git itself", join(folder, ".git"), {}, "localPath", "never sent"],
    ["a file in .git", join(folder, ".git/config"), {}, "localPath", "never sent"],
    ["a localPath in an ignored folder", join(folder, "out/deep"), {}, "localPath", "out/ (../../.gitignore:2)"],
    ["a commit of an ignored localPath", join(folder, "out"), { commit: "HEAD" }, "localPath", "is ignored"],
    ["commit outside git", plain, { commit: "HEAD" }, "commit", "outside git"],
    ["baseline outside git", plain, { baseline: "HEAD" }, "baseline", "outside git"],
    ["prune outside git", plain, { prune: true }, "prune", "outside git"],
    ["prune with includeIgnored", folder, { prune: true, includeIgnored: true }, "prune", "includeIgnored"],
    ["commit with one file", file, { commit: "HEAD" }, "commit", "one file"],
    ["baseline with one file", file, { baseline: "HEAD" }, "baseline", "one file"],
    ["prune with one file", file, { prune: true }, "prune", "one file"],
    ["alsoPaths with one file", file, { alsoPaths: ["a.txt"] }, "alsoPaths", "one file"],
    ["an excluded single file", file, { exclude: ["*.txt"] }, "exclude", "the one file"],
    ["alsoPaths that climb out", folder, { alsoPaths: ["x/../../y"] }, "alsoPaths", "lies outside"],
    ["alsoPaths elsewhere", folder, { alsoPaths: [plain] }, "alsoPaths", "lies outside"],
    ["alsoPaths through a link", folder, { alsoPaths: ["link/a.txt"] }, "alsoPaths", "beyond the link link"],
    ["alsoPaths that name a FIFO", plain, { alsoPaths: ["pipe"] }, "alsoPaths", "neither a folder"],
    ["a .boxsyncignore that is no file", write(scratch(), { ".boxsyncignore/x": "" }), {}, "localPath", "not a file"],
    ["alsoPaths in .git", folder, { alsoPaths: [".git/config"] }, "alsoPaths", "never sent"],
    ["a glob that names nothing", folder, { exclude: ["./"] }, "exclude", "names nothing"],
    ["a glob that climbs out", folder, { exclude: ["../x"] }, "exclude", "holds .."],
    ["a glob with an open brace", folder, { exclude: ["*.{js"] }, "exclude", "is no glob"],
  ])("for %s", async (_, localPath, options, field, says) => {
    await expect(pick(localPath, options)).rejects.toMatchObject({
      _tag: "InvalidRequestError",
      field,
      message: expect.stringContaining(says),
    })
  })

  it.each([
    "nope",
    "-h",
    "--output=x",
    "^HEAD",
    "HEAD^{tree}",
    "HEAD:a.txt",
    "HEAD..HEAD",
    "1".repeat(40),
    "@{u}",
    "HEAD@{9}",
    ":/unsaid",
    ":a.txt",
  ])("for the revision %s", (commit) =>
    expect(pick(folder, { commit }, "baseline")).rejects.toMatchObject({ field: "baseline" }),
  )

  it("in the caller's terms", async () => {
    const selecting = select({ localPath: join(folder, "out") })
    await expect(run(selecting, "cli")).rejects.toThrow("Pass --include-ignored")
  })
})

it("accepts tags, searches and short ids as revisions", async () => {
  const commitSha = git(folder, "rev-parse", "HEAD")
  git(folder, "tag", "-a", "-m", "tag", "v1")
  for (const commit of ["v1", ":/change", "@", commitSha.slice(0, 8)])
    expect((await pick(folder, { commit })).facts.commitSha).toBe(commitSha)
})

it("says that a clone is shallow when it lacks a revision", () =>
  expect(pick(cloneOf(folder, "--depth=1"), { commit: "HEAD~" })).rejects.toThrow("git fetch --unshallow"))

it("takes an ignored folder in which git tracks files", async () => {
  const top = write(repo({ "out/kept": "" }), { ".gitignore": "out", "out/built": "" })
  expect(await listed(join(top, "out"))).toEqual(["kept"])
})

it("stops git when a commit or the index has more files than a sync takes", async () => {
  const { local: huge, fail } = project({ f: "" })
  const treeOf = (count: number, item: string) => {
    const input = Array.from({ length: count }, (_, name) => `${item}\t${name}\n`).join("")
    return execFileSync("git", ["mktree"], { cwd: huge, input, encoding: "utf8" }).trim()
  }
  const thousand = treeOf(1000, `100644 blob ${git(huge, "rev-parse", "HEAD:f")}`)
  const commit = git(huge, "commit-tree", "-m", "huge", treeOf(MOST_FILES / 1000 + 1, `040000 tree ${thousand}`))
  const refusal = { _tag: "NotSyncedError", message: expect.stringContaining(`at most ${MOST_FILES} files`) }
  expect(await fail({ commit })).toMatchObject(refusal)
  git(huge, "read-tree", commit)
  expect(await fail()).toMatchObject(refusal)
})

it("takes as many files from the disk as the limit says, and not one more", () => {
  const draft = new Draft(plain, new Set([TOP]), false, new Exclusion([], ""), new Freshness())
  for (let name = 0; name < MOST_FILES; name++) draft.take(String(name) as RelPath)
  expect(() => draft.take("more" as RelPath)).toThrow(`at most ${MOST_FILES} files`)
})

describe("trouble with git is a failure, never a walk of the folder", () => {
  const expectFailure = (selecting: Promise<unknown>, says: string) =>
    expect(selecting).rejects.toMatchObject({ _tag: "GitError", message: expect.stringContaining(says) })

  it("when it is not installed", () =>
    expectFailure(
      withEnv({ PATH: scratch() }, () => pick(folder)),
      "not on the PATH",
    ))

  it("when the index is damaged", () => expectFailure(pick(write(repo(), { ".git/index": "junk" })), "index"))

  it("when a worktree has lost its repository", () =>
    expectFailure(pick(write(scratch(), { ".git": "gitdir: /nowhere/at/all" })), "not a git repository"))

  it("when its HEAD is damaged, unlike a .git that never held a repository or that git is told not to see", async () => {
    const app = join(write(repo({ "app/a": "" }), { ".git/HEAD": "" }), "app")
    await expectFailure(pick(app), "cannot open the repository")
    const inner = join(repo(), "inner")
    fs.renameSync(join(app, ".."), inner)
    await expectFailure(pick(inner), "cannot open the repository")
    expect((await pick(write(scratch(), { ".git/hooks/x": "" }))).mode).toBe("folder")
    const below = await withEnv({ GIT_CEILING_DIRECTORIES: folder }, () => pick(join(folder, "out")))
    expect(below.mode).toBe("folder")
  })

  it.skipIf(lacksPermissions)("when it cannot read a folder or its rules, unless they are excluded", async () => {
    const app = join(write(repo({ "app/a": "" }), { "app/shut/b": "", "app/rules/.gitignore": "secret" }), "app")
    for (const path of ["shut", "rules/.gitignore"]) fs.chmodSync(join(app, path), 0)
    try {
      await withGit(HEED_PERMISSIONS, async () => {
        await expectFailure(pick(app, { exclude: ["rules"] }), "cannot read app/shut")
        await expectFailure(pick(app, { exclude: ["shut", ".gitignore"] }), "cannot read app/rules/.gitignore")
        expect(await listed(app, { exclude: ["shut", "rules"] })).toEqual(["a"])
      })
    } finally {
      fs.chmodSync(join(app, "shut"), 0o755)
    }
  })
})
