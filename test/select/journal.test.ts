import * as fs from "node:fs"
import { describe, expect, it, vi } from "vitest"
import { scratch } from "../support/disk.ts"
import { project } from "../sync/support.ts"
import { settle } from "./support.ts"

describe.skipIf(process.platform !== "linux")("a write that raises no event", () => {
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
