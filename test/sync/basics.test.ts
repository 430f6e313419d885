import { randomBytes } from "node:crypto"
import * as fs from "node:fs"
import { describe, expect, it } from "vitest"
import { commit, read, readCheckout, scratch, write } from "../support/disk.ts"
import { project, stamp, syncTidily } from "./support.ts"

const FILES = {
  ".gitignore": "out/\n*.log\n",
  "a.txt": "a",
  "src/b.ts": "b",
  "bin/run": { text: "#!/bin/sh\n", mode: 0o755 },
  "key.pem": { text: "secret", mode: 0o600 },
  link: { link: "src/b.ts" },
  empty: "",
}

describe.each([{ isLongLived: false }, { isLongLived: true }])(
  "with $isLongLived for a long-lived client",
  (options) => {
    it("sends everything, then nothing, then the one edit", async () => {
      const { local, dest, sync, onBox } = project(FILES, options)
      write(local, { "out/x": "ignored" })
      expect(await sync()).toMatchObject({
        ok: true,
        dest: "app",
        remotePath: dest,
        files: 7,
        sentFiles: 7,
        changedOnBox: 7,
        skipped: ["out"],
      })
      expect(onBox()).toEqual(FILES)

      const before = Object.keys(FILES).map((path) => stamp(`${dest}/${path}`))
      expect(await sync()).toMatchObject({ sentFiles: 0, sentPaths: [], changedOnBox: 0, uploadedBytes: 0 })
      write(local, { empty: "full" })
      expect(await sync()).toMatchObject({
        sentPaths: ["empty"],
        changedOnBox: 1,
        uncommitted: { count: 1, paths: [" M empty"] },
      })
      expect(onBox().empty).toBe("full")
      expect(
        Object.keys(FILES)
          .map((path) => stamp(`${dest}/${path}`))
          .slice(0, -1),
      ).toEqual(before.slice(0, -1))
    })

    it("mends what was edited or deleted on the box, even at the same size and time", async () => {
      const { dest, sync, onBox } = project(FILES, options)
      await sync()
      fs.utimesSync(`${dest}/a.txt`, 1000, 1000)
      await new Promise((resolve) => setTimeout(resolve, 50))
      await sync()
      write(dest, { "a.txt": "x" })
      fs.utimesSync(`${dest}/a.txt`, 1000, 1000)
      fs.rmSync(`${dest}/src`, { recursive: true })
      expect((await sync()).sentPaths).toEqual(["a.txt", "src/b.ts"])
      expect(onBox()).toEqual(FILES)
    })

    it("sees a local edit that keeps the size and the time", async () => {
      const { local, sync, onBox } = project(FILES, options)
      fs.utimesSync(`${local}/a.txt`, 1000, 1000)
      await new Promise((resolve) => setTimeout(resolve, 50))
      await sync()
      write(local, { "a.txt": "x" })
      fs.utimesSync(`${local}/a.txt`, 1000, 1000)
      await sync()
      expect(onBox()["a.txt"]).toBe("x")
    })

    it("lists stale files, and prunes them and the folders that they empty, but nothing protected", async () => {
      const { local, dest, sync, onBox } = project(FILES, options)
      await sync()
      const kept = {
        "out/big": "1",
        "deep/er/x.log": "2",
        "node_modules/p/i.js": "3",
        "clone/f": "4",
        "clone/.git/HEAD": "",
      }
      write(dest, { ...kept, "deep/er/stale": "5", "gone/a/b": "6" })
      fs.rmSync(`${local}/src`, { recursive: true })
      const paths = ["deep/er/stale", "gone/a/b", "src/b.ts"]
      expect((await sync()).staleInDest).toEqual({ count: 3, paths })
      expect((await sync({ prune: true, dryRun: true })).staleInDest).toEqual({ count: 3, paths })
      const pruned = await sync({ prune: true })
      expect([pruned.pruned, pruned.staleInDest]).toEqual([3, undefined])
      expect(onBox()).toEqual({ ...readCheckout(local), ...kept })
      expect(fs.existsSync(`${dest}/gone`)).toBe(false)
    })
  },
)

it("counts stale files up to 1,000, and prunes them all", async () => {
  const { dest, sync } = project({ a: "a" })
  write(dest, Object.fromEntries(Array.from({ length: 1100 }, (_, n) => [`old/${n % 3}/${n}`, ""])))
  const { staleInDest } = await sync()
  expect(staleInDest).toMatchObject({ count: 1000, countIsPartial: true })
  expect(staleInDest.paths).toHaveLength(20)
  expect((await sync({ prune: true })).pruned).toBe(1100)
})

it("seeks no stale files in the root", async () => {
  const { root, sync } = project({ a: "a" })
  write(root, { "other/x": "x" })
  const result = await sync({ dest: "." })
  expect([result.dest, result.remotePath, result.staleInDest]).toEqual([".", root, undefined])
})

it("tidies away only what a sync wrote and the box has not changed", async () => {
  const { local, dest, sync, run, request, onBox } = project({ a: "a", "d/gone": "1", edited: "2" })
  await sync()
  for (const path of ["d", "edited"]) fs.rmSync(`${local}/${path}`, { recursive: true })
  await sync()
  write(dest, { edited: "on the box", mine: "3" })
  expect(await run(syncTidily(request()))).toMatchObject({ pruned: 1, staleInDest: { paths: ["edited", "mine"] } })
  expect(onBox()).toEqual({ a: "a", edited: "on the box", mine: "3" })
})

it("changes nothing in a dry run, and tells the sizes even past the limit", async () => {
  const { dest, sync } = project({ "big/dist/x": randomBytes(2 << 20), "big/y": "y", small: "s" })
  expect(await sync({ dryRun: true, maxMB: 1 })).toMatchObject({
    dryRun: true,
    sentFiles: 3,
    changedOnBox: 0,
    sendMB: 2,
    totalMB: 2,
    largest: [
      { path: "big/", MB: 2, files: 2, mostly: "big/dist/" },
      { path: "small", files: 1 },
    ],
  })
  expect(fs.existsSync(dest)).toBe(false)
})

it("refuses an upload past maxMB, and counts only what must be uploaded", async () => {
  const { local, dest, sync, fail } = project({ "big/dist/x": randomBytes(2 << 20), "big/y": "y" })
  const error = await fail({ maxMB: 1 })
  expect(error).toMatchObject({
    _tag: "SizeLimitError",
    sendMB: 2,
    maxMB: 1,
    files: ["big/dist/x", "big/y"],
    partial: false,
  })
  expect(error.message).toContain(`NOT SYNCED: ${dest} still has its old files`)
  expect(error.message).toContain("big/ 2 MB in 2 files (big/dist/ 2 MB)")
  expect(fs.existsSync(dest)).toBe(false)
  await sync()
  fs.renameSync(`${local}/big`, `${local}/moved`)
  expect(await sync({ maxMB: 1 })).toMatchObject({ sentFiles: 2, uploadedBytes: 0 })
})

it("sends a large edited file as a delta", async () => {
  const bytes = randomBytes(8 << 20)
  const { local, dest, sync } = project()
  write(local, { blob: bytes })
  await sync()
  const edited = Buffer.concat([bytes.subarray(0, 4e6), randomBytes(1000), bytes.subarray(4e6)])
  write(local, { blob: edited })
  expect((await sync()).uploadedBytes).toBeLessThan(bytes.length / 100)
  expect(fs.readFileSync(`${dest}/blob`).equals(edited)).toBe(true)
})

it("syncs a change of mode alone, and leaves a chmod +x that was made on the box", async () => {
  const { local, dest, sync, onBox } = project({ here: "1", there: "2" })
  await sync()
  fs.chmodSync(`${local}/here`, 0o775)
  fs.chmodSync(`${dest}/there`, 0o755)
  expect(await sync()).toMatchObject({ sentPaths: ["here"], uploadedBytes: 0 })
  expect(onBox()).toEqual({ here: { text: "1", mode: 0o755 }, there: { text: "2", mode: 0o755 } })
  write(local, { there: "3" })
  await sync()
  expect(onBox().there).toBe("3")
})

it("puts one file at dest, or inside it if that is a folder or ends in a slash", async () => {
  const { root, sync } = project()
  const localPath = `${write(scratch(), { "n.txt": "n" })}/n.txt`
  const placeOf = async (dest) => (await sync({ localPath, dest })).remotePath.slice(root.length)
  expect([await placeOf("d/other"), await placeOf("d"), await placeOf("e/"), await placeOf(".")]).toEqual([
    "/d/other",
    "/d/n.txt",
    "/e/n.txt",
    "/n.txt",
  ])
  expect([read(`${root}/d`), read(`${root}/e`)]).toEqual([{ other: "n", "n.txt": "n" }, { "n.txt": "n" }])
  expect(await sync({ localPath, dest: "d/other" })).toMatchObject({ files: 1, sentFiles: 0, skipped: [] })
})

it("keeps a file that was sent into the baseline when the baseline moves", async () => {
  const { local, sync, onBox } = project({ old: "old", same: "same" })
  await sync({ baseline: "HEAD" })
  await sync({ localPath: `${write(scratch(), { "new.test": "t" })}/new.test`, dest: "app-baseline/" })
  fs.rmSync(`${local}/old`)
  commit(local)
  const { baseline } = await sync({ baseline: "HEAD" })
  expect(baseline.staleInDest.paths).toEqual(["new.test"])
  expect(onBox("app-baseline")).toEqual({ same: "same", "new.test": "t" })
})

it("drops a leading /work, or the box's own root, from dest", async () => {
  const { root, sync } = project({ a: "a" })
  for (const dest of ["/work/x/app", `${root}/x/app`, "./x//app/"]) expect((await sync({ dest })).dest).toBe("x/app")
})
