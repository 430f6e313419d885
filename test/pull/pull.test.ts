import { execFileSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { describe, expect, it, onTestFinished } from "vitest"
import { pull as pullFromBox } from "../../src/front/operations/pull.ts"
import { findHome } from "../../src/fs/home.ts"
import { git, read, readCheckout, scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { project, stamp } from "../sync/support.ts"

/** A repository, and a box whose `app` holds `onBox`. */
const setUp = (committed = {}, onBox = {}) => {
  const it = project(committed)
  write(it.dest, onBox)
  const pull = (fields = {}) =>
    it.run(pullFromBox({ id: it.request().id, path: "app", localPath: it.local, ...fields }))
  return {
    ...it,
    pull,
    refusal: (fields = {}) =>
      pull(fields).then(
        () => expect.unreachable(),
        (error) => error,
      ),
  }
}

const keptBy = ({ notes }) => /kept for a week in (.+)\.$/.exec(notes[0])[1]

it("brings what differs, with modes and links, and deletes nothing", async () => {
  const onBox = { same: "1", changed: "2", "a b/ü\n": "", run: { text: "x", mode: 0o755 }, link: { link: "/nowhere" } }
  const { local, pull } = setUp({ same: "1", changed: "1", run: "x", mine: "1" }, onBox)
  const before = stamp(`${local}/same`)
  expect(await pull()).toEqual({
    ok: true,
    localPath: local,
    files: 5,
    receivedFiles: 4,
    receivedPaths: ["a b/ü\n", "changed", "link", "run"],
  })
  expect([readCheckout(local), stamp(`${local}/same`)]).toEqual([{ ...onBox, mine: "1" }, before])
  expect((await pull()).receivedFiles).toBe(0)
})

it("puts one file at localPath, or inside it if that is a folder or ends in a slash", async () => {
  const big = randomBytes(1_500_000).toString("hex")
  const { pull } = setUp({}, { big })
  const folder = scratch()
  for (const rest of ["", "/new/", "/deep/name"]) await pull({ path: "/work/app/big", localPath: folder + rest })
  expect(read(folder)).toEqual({ big, "new/big": big, "deep/name": big })
})

it("leaves out .git and the box's state, and names what is no file", async () => {
  const { dest, pull, sync } = setUp({ a: "1" }, { ".git/config": "", "sub/.git": "" })
  await sync()
  execFileSync("mkfifo", [`${dest}/pipe`])
  const localPath = scratch()
  expect((await pull({ path: ".", localPath })).notes).toEqual([expect.stringContaining("app/pipe")])
  expect(fs.readdirSync(localPath, { recursive: true })).toEqual(["app", "app/a"])
})

it("writes nothing in a dry run, and foretells a refusal", async () => {
  const { local, pull } = setUp({}, { a: "box", b: "box" })
  write(local, { a: "edit" })
  expect(await pull({ dryRun: true })).toMatchObject({
    dryRun: true,
    receivedPaths: ["a", "b"],
    notes: [expect.stringContaining("would be refused")],
  })
  expect(readCheckout(local)).toEqual({ a: "edit" })
})

describe("a local edit", () => {
  it("stops the whole pull, by name, until it is forced, and is then kept", async () => {
    const { local, pull, refusal } = setUp({ a: "1", b: "1", ".gitignore": "c" }, { a: "2", b: "2", c: "2" })
    const before = readCheckout(write(local, { a: "edit", c: "ignored" }))
    expect(await refusal()).toMatchObject({ _tag: "PullError", paths: ["a", "c"] })
    expect(readCheckout(local)).toEqual(before)
    expect(read(keptBy(await pull({ force: true })))).toEqual({ a: "edit", b: "1", c: "ignored" })
    expect(readCheckout(local)).toMatchObject({ a: "2", b: "2", c: "2" })
  })

  it.each([{}, { alsoPaths: ["sub/a"] }])(
    "may be replaced once a sync has moved it, and is kept (%j)",
    async (fields) => {
      const { local, dest, sync, pull, refusal } = setUp({ "sub/a": "1" })
      write(local, { "sub/a": "edit" })
      await sync(fields)
      write(dest, { "sub/a": "formatted" })
      expect(read(keptBy(await pull({ path: "app/sub", localPath: `${local}/sub` })))).toEqual({ a: "edit" })
      write(local, { "sub/a": "later edit" })
      expect((await refusal()).paths).toEqual(["sub/a"])
    },
  )

  it("is told from what the last pull brought, also outside git", async () => {
    const { dest, pull, refusal } = setUp({}, { a: "1" })
    const localPath = scratch()
    await pull({ localPath })
    write(dest, { a: "2" })
    expect((await pull({ localPath })).receivedFiles).toBe(1)
    write(localPath, { a: "3" })
    expect((await refusal({ localPath })).paths).toEqual(["a"])
  })

  it("is seen where git was told to overlook it, or has it only staged", async () => {
    const { local, refusal } = setUp({ a: "1", b: "1", c: "1" }, { a: "2", b: "2", c: "2" })
    git(local, "update-index", "--assume-unchanged", "a")
    git(local, "update-index", "--skip-worktree", "b")
    git(write(local, { a: "x", b: "x", c: "x" }), "add", "c")
    expect((await refusal()).paths).toEqual(["a", "b", "c"])
  })

  it("is kept even if a clean filter hides it from git", async () => {
    const { local, pull } = setUp({ ".gitattributes": "a filter=strip\n", a: "code\n" }, { a: "box\n" })
    git(local, "config", "filter.strip.clean", "grep -v output")
    write(local, { a: "code\noutput\n" })
    await pull({ force: true })
    expect(Object.values(read(`${findHome().data}/pulls`))).toContain("code\noutput\n")
  })

  it("is kept for a week and no longer", async () => {
    const { local, pull } = setUp({}, { a: "box" })
    const replaced = async (daysAgo) => {
      write(local, { a: "edit" })
      const kept = keptBy(await pull({ force: true }))
      const time = Date.now() / 1000 - daysAgo * 86_400
      fs.utimesSync(`${kept}/..`, time, time)
      return kept
    }
    const kept = [await replaced(6), await replaced(8), await replaced(0)]
    expect(kept.map((folder) => fs.existsSync(folder))).toEqual([true, false, true])
    expect(kept[0]).toContain(findHome().data)
  })
})

const isOtherDisk = fs.existsSync("/dev/shm") && fs.statSync("/dev/shm").dev !== fs.statSync(scratch()).dev

it.skipIf(lacks("a second filesystem", isOtherDisk))("reaches another filesystem than that of its stage", async () => {
  const onBox = { a: { text: "2", mode: 0o755 }, "sub/link": { link: "../a" } }
  const localPath = write(fs.mkdtempSync("/dev/shm/bx-"), { a: "edit" })
  onTestFinished(() => fs.rmSync(localPath, { recursive: true }))
  const result = await setUp({}, onBox).pull({ localPath, force: true })
  expect([readCheckout(localPath), read(keptBy(result))]).toEqual([onBox, { a: "edit" }])
})

it("keeps a replaced file private", async () => {
  const { local, pull } = setUp({ a: { text: "1", mode: 0o600 } }, { a: "2" })
  await pull()
  expect(readCheckout(local)).toEqual({ a: { text: "2", mode: 0o600 } })
})

it("never goes through a link or deletes what is in the way, even when forced", async () => {
  const outside = write(scratch(), { x: "precious" })
  const { local, pull, refusal } = setUp(
    { link: { link: outside }, file: "", "folder/x": "", last: { link: `${outside}/x` } },
    { "link/x": "2", "file/x": "2", folder: "2", last: "2" },
  )
  expect((await refusal({ force: true })).paths).toEqual(["file", "folder", "link"])
  for (const rest of ["link", "link/sub"])
    expect(await refusal({ path: "app/link", localPath: `${local}/${rest}` })).toMatchObject({ field: "localPath" })
  await pull({ path: "app/last", localPath: `${local}/last` })
  expect([readCheckout(local).last, read(outside)]).toEqual(["2", { x: "precious" }])
})

it("never goes through a link that an earlier pull brought", async () => {
  const [outside, localPath] = [scratch(), scratch()]
  const { pull, refusal } = setUp({}, { "first/out": { link: outside }, x: "" })
  await pull({ path: "app/first", localPath })
  expect((await refusal({ path: "app/x", localPath: `${localPath}/out/x` })).field).toBe("localPath")
  expect(read(outside)).toEqual({})
})

it("refuses a bad path on either side by name", async () => {
  const { local, refusal } = setUp({ file: "" }, { a: "", out: { link: scratch() }, ".git/x": "" })
  for (const path of ["absent", "../x", "/etc", "app/out", ".boxsync", "app/.git"])
    expect(await refusal({ path })).toMatchObject({ _tag: "InvalidRequestError", field: "path" })
  for (const rest of [".git/hooks", "file"])
    expect(await refusal({ localPath: `${local}/${rest}` })).toMatchObject({ field: "localPath" })
  expect(await refusal({ dry_run: true })).toMatchObject({ field: "dry_run" })
})
