import * as fs from "node:fs"
import { describe, expect, it } from "vitest"
import { read, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { project } from "./support.ts"

const DISK = process.env.TEST_CASE_BLIND_FOLDER

describe.skipIf(lacks("TEST_CASE_BLIND_FOLDER", DISK !== undefined))("a box whose disk is blind to letter case", () => {
  const onDisk = (files) => {
    const root = fs.mkdtempSync(`${DISK}/t`)
    const { local, sync, fail } = project(files)
    const fields = { id: `dir:${root}`, prune: true }
    return { local, dest: `${root}/app`, sync: () => sync(fields), fail: () => fail(fields) }
  }

  it.each([
    ["Readme", "README"],
    ["Src/a", "src/b"],
  ])("refuses %s beside %s by name, and keeps what it has", async (first, second) => {
    const { local, dest, sync, fail } = onDisk({ [first]: "first" })
    await sync()
    write(local, { [second]: "second" })
    const { message } = await fail()
    for (const path of [first, second]) expect(message).toContain(path.split("/")[0])
    expect(message).toMatch(/^NOT SYNCED.*Rename or exclude/s)
    expect(Object.values(read(dest))).toEqual(["first"])
  })

  it("refuses them in a first sync too", async () => {
    expect((await onDisk({ Readme: "1", README: "2" }).fail()).message).toMatch(/^NOT SYNCED.*Rename or exclude/s)
  })

  it("does not prune a file or a folder whose name has changed only in case", async () => {
    const { local, dest, sync } = onDisk({ button: "1", "parts/a": "2", "parts/b": "3" })
    await sync()
    fs.renameSync(`${local}/button`, `${local}/Button`)
    fs.renameSync(`${local}/parts`, `${local}/Parts`)
    for (const text of ["edited", "again"]) {
      write(local, { "Parts/a": text })
      await sync()
      const texts = ["Button", "Parts/a", "Parts/b"].map((path) => fs.readFileSync(`${dest}/${path}`, "utf8"))
      expect([texts, fs.readdirSync(dest).length]).toEqual([["1", text, "3"], 2])
    }
  })
})
