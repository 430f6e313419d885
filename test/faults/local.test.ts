import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { setTimeout } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { syncTrees } from "../../src/ops/sync/sync.ts"
import { BOXSYNC, CHECKOUT, start } from "../support/cli.ts"
import { readCheckout, scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { project } from "../sync/support.ts"

const AS_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
const hasNamespaces = spawnSync("unshare", ["-r", "true"]).status === 0

describe.skipIf(lacks("user namespaces", hasNamespaces))("in a user namespace", () => {
  it("names a file that cannot be read, and sends it once it can be", async () => {
    const { local, root, onBox } = project({ a: "a", shut: "old" })
    const sync = () => start([...AS_USER, BOXSYNC, "sync", local, "app", "--box", `dir:${root}`]).done
    for (const [text, before] of [
      ["first", {}],
      ["second", { a: "a", shut: "first" }],
    ]) {
      write(local, { shut: { text, mode: 0 } })
      const { code, stderr } = await sync()
      expect([code, fs.existsSync(`${root}/app`) ? onBox() : {}]).toEqual([1, before])
      expect(stderr).toMatch(/NOT SYNCED[\s\S]*EACCES.*shut/)
      fs.chmodSync(`${local}/shut`, 0o644)
      expect([(await sync()).code, onBox().shut]).toEqual([0, text])
    }
  })

  it("stays right on both sides when the kernel runs out of watches", async () => {
    const files = Object.fromEntries(Array.from({ length: 30 }, (_, n) => [`d${n}/f`, "old"]))
    const { local, dest, request, onBox } = project(files)
    const program = `
      import { writeFileSync } from "node:fs"
      import { createClient } from "${CHECKOUT}dist/promise.js"
      writeFileSync("/proc/sys/user/max_inotify_watches", "12")
      const client = createClient()
      const sync = async () => (await client.sync(${JSON.stringify(request())})).sentFiles
      for (let n = 0; n < 3; n++) await new Promise((resolve) => setTimeout(resolve, 40)).then(sync)
      for (let n = 0; n < 30; n++) writeFileSync((n % 2 ? "${local}" : "${dest}") + "/d" + n + "/f", "new")
      console.log(await sync())
      await client.close()`
    const { stdout } = await start(["unshare", "-r", process.execPath, "--input-type=module", "-e", program]).done
    expect([stdout, onBox()]).toEqual(["30\n", readCheckout(local)])
  })
})

describe.skipIf(process.platform !== "linux")("a warm client", () => {
  /** A project whose next sync would go by the journal. */
  const warmed = async (files) => {
    const place = project(files, { isLongLived: true })
    const selection = async () =>
      (await place.run(syncTrees(place.request(), { isTidy: false }))).own.snapshot.selection
    for (let last = await selection(); last !== (await selection()); last = await selection()) await setTimeout(40)
    return place
  }

  it.each(["its own folder", "another one"])("finds an edit whose event was lost to a flood in %s", async (where) => {
    const place = await warmed({ a: "a", b: "b", "d/edited": "old" })
    const noisy = where === "its own folder" ? place : await warmed({ a: "a", b: "b" })
    // Nothing reads the queue while this loop runs, and the kernel merges only an event with the one before it.
    const room = Number(fs.readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8"))
    for (let n = 0; n < room + 100; n++) fs.utimesSync(`${noisy.local}/${n % 2 ? "a" : "b"}`, n, n)
    write(place.local, { "d/edited": "new" })
    expect((await place.sync()).sentPaths).toEqual(["d/edited"])
  })

  it("finds a write through a hard link from outside", async () => {
    const other = `${scratch()}/other`
    const place = await warmed({ a: "old" })
    fs.linkSync(`${place.local}/a`, other)
    write(place.local, { a: "linked" })
    await place.sync()
    await place.sync()
    fs.writeFileSync(other, "new")
    await place.sync()
    expect(place.onBox()).toEqual({ a: "new" })
  })

  it("follows localPath and dest when each is swapped for another folder", async () => {
    const place = await warmed({ "d/a": "old" })
    for (const folder of [place.local, place.dest]) {
      fs.renameSync(folder, `${folder}.away`)
      fs.cpSync(`${folder}.away`, folder, { recursive: true })
      write(folder, { "d/a": folder })
      expect((await place.sync()).sentPaths).toEqual(["d/a"])
    }
    expect(place.onBox()).toEqual({ "d/a": place.local })
  })
})
