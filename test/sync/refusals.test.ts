import * as fs from "node:fs"
import { expect, it } from "vitest"
import { read, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { project } from "./support.ts"

it.each([
  [{ dry_run: true }, "dry_run", /Did you mean dryRun/],
  [{ maxMB: 0 }, "maxMB", /above 0/],
  [{ localPath: "/no/such/folder" }, "localPath", /does not exist/],
  [{ dest: "/etc/app" }, "dest", /Pass a path below/],
  [{ dest: "a/../../b" }, "dest", /Pass a path below/],
  [{ dest: "away/app" }, "dest", /link.*out of the root/],
  [{ dest: ".boxsync/x" }, "dest", /own state/],
  [{ dest: "state/x" }, "dest", /own state/],
  [{ dest: ".", prune: true }, "prune", /Pass a folder as dest/],
  [{ dest: "/work", baseline: "HEAD" }, "baseline", /Pass a folder as dest/],
  [{ dest: "top", prune: true }, "prune", /Pass a folder as dest/],
  [{ dest: "top", baseline: "HEAD" }, "baseline", /Pass a folder as dest/],
  [{ prune: true, exclude: ["a"] }, "prune", /Nothing is selected/],
  [{ alsoPaths: ["a", "typo"] }, "alsoPaths", /typo, which neither/],
  [{ baseline: "HEAD", baselineCopy: ["../x"] }, "baselineCopy", /Pass a path below dest/],
])("refuses %j, names the field and the cure, and sends nothing", async (fields, field, cure) => {
  const { root, fail } = project({ a: "a" })
  const away = scratch()
  fs.mkdirSync(`${root}/.boxsync`)
  const before = { away: { link: away }, top: { link: "." }, state: { link: ".boxsync" }, "app/mine": "m" }
  write(root, before)
  const error = await fail(fields)
  expect(error).toMatchObject({ _tag: "InvalidRequestError", field })
  expect(error.message).toMatch(cure)
  fs.rmSync(`${root}/.boxsync`, { recursive: true })
  expect([read(root), read(away)]).toEqual([before, {}])
})

it("takes a listed path that only the box knows as stale", async () => {
  const { dest, sync } = project({ a: "a" })
  write(dest, { "old/gone": "g", other: "o" })
  expect(await sync({ alsoPaths: ["old/gone"], prune: true })).toMatchObject({ files: 0, pruned: 1 })
  expect(read(dest)).toEqual({ other: "o" })
})

it("refuses a dest or baseline on this machine that is, holds or lies inside localPath", async () => {
  const { root, fail } = project()
  fs.mkdirSync(`${root}/p`)
  for (const name of ["p/app", "p/x-baseline"]) fs.renameSync(repo({ a: "a" }), `${root}/${name}`)
  for (const dest of ["p/app", "p", ".", "p/app/copy"])
    expect(await fail({ localPath: `${root}/p/app`, dest })).toMatchObject({
      _tag: "InvalidRequestError",
      field: "dest",
    })
  expect(await fail({ localPath: `${root}/p/x-baseline`, dest: "p/x", baseline: "HEAD" })).toMatchObject({
    field: "baseline",
  })
  expect(readCheckout(`${root}/p`)).toEqual({ "app/a": "a", "x-baseline/a": "a" })
})
