import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { commit, git, readCheckout, repo, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { project } from "../sync/support.ts"
import { CONVERTED, cloneOf, withSubmodules } from "./support.ts"

it("lands a commit as a checkout has it, so that changing modes sends nothing", async () => {
  const { sync, onBox } = project()
  const localPath = cloneOf(repo(CONVERTED))
  const modes = [{}, { commit: "HEAD" }]
  for (const [dest, [first, second]] of Object.entries({ there: modes, back: modes.toReversed() })) {
    await sync({ localPath, dest, ...first })
    expect(onBox(dest)).toEqual(readCheckout(localPath))
    const result = await sync({ localPath, dest, ...second })
    expect(result).toMatchObject({ sentFiles: 0, changedOnBox: 0, uploadedBytes: 0 })
    expect(result).not.toHaveProperty("staleInDest")
  }
})

it("sends nothing when a revision is wrong, even if only the baseline's is", async () => {
  const { root, fail } = project({ a: "" })
  for (const wrong of ["nope", "--output=x"]) {
    expect(await fail({ commit: wrong })).toMatchObject({ _tag: "InvalidRequestError", field: "commit" })
    expect(await fail({ commit: "HEAD", baseline: wrong })).toMatchObject({
      _tag: "InvalidRequestError",
      field: "baseline",
    })
  }
  expect(fs.readdirSync(root).filter((name) => name !== ".boxsync")).toEqual([])
})

it("puts my files on top of a commit, and nobody else's", async () => {
  const { local, sync, fail, onBox } = project({ "mine/old": "old", "mine/kept": "kept", theirs: "committed" })
  await sync()
  fs.renameSync(join(local, "mine/old"), join(local, "mine/new"))
  write(local, { theirs: "edited", untracked: "" })
  expect(await sync({ commit: "HEAD", alsoPaths: ["mine"], prune: true })).toMatchObject({
    commitSha: git(local, "rev-parse", "HEAD"),
    sentPaths: ["mine/new"],
  })
  expect(onBox()).toEqual({ "mine/new": "old", "mine/kept": "kept", theirs: "committed" })
  expect(await fail({ commit: "HEAD", alsoPaths: ["typo"] })).toMatchObject({ field: "alsoPaths" })
})

it("makes submodules empty folders, fills them on request, and leaves alone those that do not go", async () => {
  const { dest, sync, onBox } = project()
  const localPath = withSubmodules()
  const request = { localPath, commit: "HEAD", exclude: [".git*"], prune: true }
  expect((await sync(request)).notes).toContainEqual(expect.stringContaining('"submodules":true'))
  expect(fs.readdirSync(join(dest, "mod"))).toEqual([])

  const whole = { "a.txt": "a", "mod/m.txt": "m", "mod/inner/i.txt": "i" }
  await sync({ ...request, submodules: true, baseline: "HEAD" })
  expect([onBox(), onBox("app-baseline")]).toEqual([whole, whole])
  expect(await sync({ ...request, commit: undefined })).toMatchObject({ sentFiles: 0, pruned: 0 })

  git(join(localPath, "mod"), "submodule", "deinit", "-q", "inner")
  expect(await sync({ ...request, submodules: true })).toMatchObject({
    ok: true,
    submodules: [{ path: "mod" }],
    submodulesMissing: [{ path: "mod/inner" }],
  })
  await sync(request)
  expect(onBox()).toEqual(whole)
})

it.skipIf(lacksProgram("git-lfs"))("gives both trees an LFS file's content, or names the pointer", async () => {
  const { local, sync, onBox } = project()
  git(local, "lfs", "install", "--local")
  commit(local, { ".gitattributes": "*.png filter=lfs -text\n", "a.png": "old picture" })
  commit(local, { "a.png": "new picture" })
  await sync({ baseline: "HEAD~" })
  expect([onBox()["a.png"], onBox("app-baseline")["a.png"]]).toEqual(["new picture", "old picture"])

  fs.rmSync(join(local, ".git/lfs/objects"), { recursive: true })
  expect((await sync({ baseline: "HEAD~" })).baseline.notes).toContainEqual(expect.stringMatching(/LFS.*a\.png/))
  expect(onBox("app-baseline")["a.png"]).toContain("oid sha256:")
})
