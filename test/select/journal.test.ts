import * as fs from "node:fs"
import { describe, expect, it, vi } from "vitest"
import { scratch } from "../support/disk.ts"
import { project } from "../sync/support.ts"
import { settle } from "./support.ts"

describe.skipIf(process.platform !== "linux")("a write that raises no event", () => {
  it("is found at once in a small tree, such as one through a hard link in an ignored folder", async () => {
    const { local, dest, sync, onBox } = project({ ".gitignore": "out/\n", a: "1", b: "1" }, { isLongLived: true })
    for (const folder of [local, dest]) fs.mkdirSync(`${folder}/out/deep`, { recursive: true })
    for (let round = 0; round < 3; round++) await settle().then(() => sync())
    fs.linkSync(`${local}/a`, `${local}/out/deep/a`)
    await sync()
    fs.writeFileSync(`${local}/out/deep/a`, "2")
    fs.linkSync(`${dest}/b`, `${dest}/out/deep/b`)
    fs.writeFileSync(`${dest}/out/deep/b`, "2")
    expect(await sync()).toMatchObject({ sentPaths: ["a", "b"] })
    expect(onBox()).toMatchObject({ a: "2", b: "1" })
  })

  it("is found by the background check in a large tree, on both sides", { timeout: 120_000 }, async () => {
    const many = Object.fromEntries(Array.from({ length: 1000 }, (_, n) => [`many/${n}`, ""]))
    const { local, dest, sync } = project({ here: "old", there: "old", ...many }, { isLongLived: true })
    for (let round = 0; round < 3; round++) await settle().then(() => sync())
    const outside = scratch()
    for (const [folder, name] of [
      [local, "here"],
      [dest, "there"],
    ]) {
      fs.linkSync(`${folder}/${name}`, `${outside}/${name}`)
      fs.writeFileSync(`${outside}/${name}`, "new")
    }
    await vi.waitFor(
      async () => {
        await sync()
        expect(["here", "there"].map((name) => fs.readFileSync(`${dest}/${name}`, "utf8"))).toEqual(["new", "old"])
      },
      { timeout: 100_000, interval: 500 },
    )
  })
})
