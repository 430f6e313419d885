import * as fs from "node:fs"
import { describe, expect, it } from "vitest"
import { removeDest } from "../../src/front/operations/boxes.ts"
import { check } from "../../src/front/operations/check.ts"
import { callIn, noteIn, refusal, synced } from "../pull/support.ts"
import { commit, read, readCheckout, repo, scratch, write } from "../support/disk.ts"

describe("a sync over the box's work", () => {
  it("keeps what it replaces, gives the call that brings it back, and offers to pull what is new", async () => {
    const { local, dest, sync, follow, onBox } = await synced({ "snaps/old": "1", a: "1" })
    write(dest, { "snaps/old": "updated", "snaps/new": "made" })
    const overwritten = { count: 1, paths: ["snaps/old"] }
    expect(await sync({ dryRun: true })).toMatchObject({ overwritten })
    const result = await sync()
    expect(result).toMatchObject({ overwritten, noteCodes: ["overwritten", "made-on-box", "stale-files"] })
    expect([result.notes.join(), onBox()["snaps/old"]]).toEqual([expect.not.stringContaining('"prune":true'), "1"])
    await follow(result, "overwritten")
    await follow(result, "made-on-box")
    expect(readCheckout(local)).toEqual({ "snaps/old": "updated", "snaps/new": "made", a: "1" })
    expect((await sync()).overwritten).toBeUndefined()
  })

  it("never prints a call that drops an edit made here, before the sync or after it", async () => {
    const { local, dest, sync, follow } = await synced({ a: "1" })
    write(dest, { a: "box" })
    const first = await sync()
    commit(local, { a: "mine" })
    write(dest, { a: "box again" })
    const second = await sync()
    expect(await refusal(follow(first, "overwritten"))).toMatchObject({ paths: ["a"] })
    expect(read((await follow(second, "overwritten")).localPath)).toEqual({ a: "box again" })
    expect(readCheckout(local)).toEqual({ a: "mine" })
  })

  it.each([{}, { inPlace: true }])("keeps whatever stood in the way (%j)", async (fields) => {
    const { local, dest, sync, follow } = await synced({ edited: "1", linked: "1" })
    const made = { edited: "box", linked: "box", clash: "box", folder: "box", link: { link: "nowhere" } }
    write(dest, made)
    fs.linkSync(`${dest}/linked`, `${dest}/twin`)
    write(local, { clash: "mine", "folder/x": "mine", link: "mine" })
    const result = await sync(fields)
    write(dest, { twin: "later" })
    expect(read((await follow(result, "overwritten")).localPath)).toEqual(made)
  })

  it("keeps the box's version of one file", async () => {
    const { local, dest, sync, follow } = await synced({ a: "1" })
    const fields = { localPath: `${local}/a`, dest: "app/other" }
    await sync(fields)
    write(dest, { other: "box" })
    await follow(await sync(fields), "overwritten")
    expect(readCheckout(local)).toEqual({ a: "box" })
  })

  it("says nothing where no content of the box's is lost", async () => {
    const { local, dest, sync } = await synced({ "sub/a": "1", gone: "1", alike: "1", mode: "1" }, { baseline: "HEAD" })
    write(local, { "sub/a": "2" })
    await sync({ localPath: `${local}/sub/a`, dest: "app/sub/" })
    await sync({ localPath: repo({ theirs: "1" }) })
    fs.rmSync(`${dest}/gone`)
    write(dest, { alike: "2", mode: { text: "1", mode: 0o600 } })
    write(local, { "sub/a": "3", alike: { text: "2", mode: 0o755 }, theirs: "2" })
    const result = await sync({ baseline: "HEAD" })
    expect([result.sentFiles, result.overwritten, result.baseline.overwritten]).toEqual([5, undefined, undefined])
  })

  it("tells of what a sync that failed midway had replaced", async () => {
    const { local, dest, sync, fail, follow } = await synced({ a: "1" })
    write(dest, { a: "box" })
    fs.mkdirSync(`${dest}/z`)
    // The burst takes `a` first, and fails at this folder, which holds what no listing shows.
    write(dest, { "z/.git/x": "" })
    write(local, { z: "file" })
    const failed = await fail()
    fs.rmSync(`${dest}/z`, { recursive: true })
    const result = await sync()
    expect([failed._tag, result.overwritten?.paths]).toEqual(["NotSyncedError", ["a"]])
    expect(read((await follow(result, "overwritten", { localPath: scratch() })).localPath)).toEqual({ a: "box" })
  })

  it("keeps it for a week, and past 1 GB only the newest", async () => {
    const { root, dest, sync, follow } = await synced({ a: "1" })
    const overwrite = async (daysAgo = 0) => {
      write(dest, { a: "box" })
      const kept = `${root}/${callIn(await sync(), "overwritten").path}`
      const aged = kept.replace(/\d+(?=-\w+$)/, (time) => String(Number(time) - daysAgo * 86_400_000))
      fs.renameSync(kept, aged)
      return aged
    }
    const kept = [await overwrite(8), await overwrite(6), await overwrite(1)]
    await expect.poll(() => kept.map((folder) => fs.existsSync(folder))).toEqual([false, true, true])
    for (const folder of kept.slice(1)) fs.truncateSync(`${folder}/a`, 600 << 20)
    write(dest, { a: "box" })
    const last = await sync()
    await expect.poll(() => kept.map((folder) => fs.existsSync(folder))).toEqual([false, false, true])
    const path = kept[0].slice(root.length + 1)
    expect((await refusal(follow(last, "overwritten", { path }))).message).toContain("for a week")
  })

  it("keeps what pruning deletes of the box's own, and nothing that a sync wrote", async () => {
    const { local, dest, sync, follow, onBox } = await synced({ a: "1", old: "1" })
    fs.rmSync(`${local}/old`)
    write(dest, { "notes/mine": "by hand" })
    const result = await sync({ prune: true })
    expect([result.pruned, result.overwritten, onBox()]).toEqual([2, { count: 1, paths: ["notes/mine"] }, { a: "1" }])
    await follow(result, "overwritten")
    expect(readCheckout(local)).toEqual({ a: "1", "notes/mine": "by hand" })
  })

  it("refuses to lose what is too large to keep, and with force still keeps the rest", async () => {
    const { dest, sync, fail, follow } = await synced({ a: "1" })
    write(dest, { a: "box", huge: "" })
    fs.truncateSync(`${dest}/huge`, 2 ** 31)
    expect(await fail({ prune: true })).toMatchObject({ field: "force", message: expect.stringContaining("huge") })
    expect([fs.readdirSync(dest), fs.readFileSync(`${dest}/a`, "utf8")]).toEqual([["a", "huge"], "box"])
    const result = await sync({ prune: true, force: true })
    expect(fs.readdirSync(dest)).toEqual(["a"])
    expect(read((await follow(result, "overwritten", { localPath: scratch() })).localPath)).toEqual({ a: "box" })
  })

  it("prints the call that prunes only when syncs wrote all that it would delete", async () => {
    const { local, dest, sync } = await synced({ a: "1", old: "1" })
    fs.rmSync(`${local}/old`)
    expect(noteIn(await sync(), "stale-files")).toContain('"prune":true')
    write(dest, { old: "edited" })
    expect(noteIn(await sync(), "stale-files")).not.toContain('"prune":true')
  })
})

describe("a folder that already has the baseline's name", () => {
  it.each(["sync", "run"])("has its files kept by %s, and is not removed with dest", async (operation) => {
    const { local, dest, request, run, sync, command, follow } = await synced({ "lib.js": "1" })
    write(`${dest}-baseline`, { "lib.js": "by hand", other: "by hand" })
    const fields = { baseline: "HEAD" }
    const { baseline } = operation === "sync" ? await sync(fields) : (await command("true", fields)).sync
    expect(read((await follow(baseline, "overwritten")).localPath)).toEqual({ "lib.js": "by hand" })
    expect(readCheckout(local)).toEqual({ "lib.js": "1" })
    for (const name of ["app", "app-baseline"])
      expect((await refusal(run(removeDest({ id: request().id, dest: name })))).message).toContain("other")
  })

  it("loses nothing to a check that fails", async () => {
    const { root, dest, request, run } = await synced({ "lib.js": "1" })
    write(`${dest}-baseline`, { "lib.js": "by hand" })
    write(request().localPath, { "lib.js": "2" })
    expect(await run(check(request({ cmd: "grep -q 1 lib.js" })))).toMatchObject({ ok: false })
    expect(Object.values(read(root))).toContain("by hand")
  })
})

describe("an ignore file that the box made", () => {
  it.each([false, true])("protects from pruning and from pulling (long-lived: %s)", async (isLongLived) => {
    const { dest, sync, command, onBox } = await synced({ a: "1", "src/a": "1" }, {}, { isLongLived })
    const spared = {
      ".venv/.gitignore": "\uFEFF# made by venv\r\n*\r\n",
      ".venv/lib/x": "",
      "src/.gitignore": "*.o\ngen/\n",
      "src/a.o": "",
      "src/gen/x": "",
    }
    write(dest, { ...spared, "src/A.O": "", "src/deep/.gitignore": "!b.o\n", "src/deep/b.o": "", "b.o": "" })
    for (const fields of [{ alsoPaths: ["src/deep", "src/a.o"] }, {}, {}]) await sync({ prune: true, ...fields })
    expect(onBox()).toEqual({ a: "1", "src/a": "1", ...spared })
    const result = await command("touch .venv/y src/c.o; mkdir env; echo '*' >env/.gitignore; echo x >>src/.gitignore")
    expect([result.sync.staleInDest, result.changedInDest.paths]).toEqual([undefined, ["M src/.gitignore"]])
  })

  it("never protects a file that a sync wrote, and one that a sync wrote protects nothing", async () => {
    const files = { a: "1", "pkg/deep/old": "1", "pkg/edited": "1", "lib/.gitignore": "*.o\n" }
    const { local, dest, sync, onBox } = await synced(files)
    const made = { "pkg/.gitignore": "*", "pkg/deep/made": "" }
    write(dest, { ...made, "pkg/edited": "2", "lib/x.o": "" })
    for (const folder of ["pkg", "lib"]) fs.rmSync(`${local}/${folder}`, { recursive: true })
    await sync({ prune: true })
    expect(onBox()).toEqual({ a: "1", ...made })
  })
})
