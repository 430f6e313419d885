import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { sync as syncOperation } from "../../src/front/operations/sync.ts"
import { keyOf } from "../../src/fs/disk.ts"
import { hashBytes, hashedFileOf } from "../../src/fs/hash.ts"
import { HashCache } from "../../src/fs/hash-cache.ts"
import { synced } from "../pull/support.ts"
import { client } from "../support/client.ts"
import { scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { eventually } from "../support/processes.ts"
import { project } from "../sync/support.ts"
import { startWatch } from "../watch/support.ts"
import { settle } from "./support.ts"

/** Both sides of it go by events. */
const warmProject = async (files) => {
  const place = await synced(files, {}, { isLongLived: true })
  for (let round = 0; round < 3; round++) await settle().then(() => place.sync())
  return place
}

const writeUnheard = (file: string, text: string) => {
  const link = `${scratch()}/link`
  fs.linkSync(file, link)
  fs.writeFileSync(link, text)
  fs.rmSync(link)
}

const trustEvents = () => {
  vi.stubEnv("BOXSYNC_JOURNAL", "1")
  onTestFinished(() => void vi.unstubAllEnvs())
}

const MAPPER = `
import mmap, sys
file = open(sys.argv[1], "r+b")
pages = mmap.mmap(file.fileno(), 0)
for line in sys.stdin:
    pages[:1] = line[:1].encode()
    print(flush=True)`

describe.skipIf(process.platform !== "linux")("a write that raises no event", () => {
  it("is found by the next sync on either side, among thousands of files and beside an edit", async () => {
    const many = Object.fromEntries(Array.from({ length: 5100 }, (_, n) => [`many/${n % 50}/${n}`, ""]))
    const { local, dest, sync, command } = await warmProject({ here: "old", there: "old", edited: "old", ...many })
    const onBox = () => ["edited", "here", "there"].map((name) => fs.readFileSync(`${dest}/${name}`, "utf8"))

    writeUnheard(`${local}/here`, "new")
    expect(await sync({ dryRun: true })).toMatchObject({ sentPaths: ["here"] })
    await sync()
    writeUnheard(`${dest}/there`, "box")
    expect(await sync()).toMatchObject({ sentPaths: ["there"], overwritten: { paths: ["there"] } })

    writeUnheard(`${local}/here`, "now")
    writeUnheard(`${dest}/there`, "box")
    write(local, { edited: "new" })
    write(dest, { edited: "box" })
    const overwritten = { count: 2, paths: ["edited", "there"] }
    expect(await sync()).toMatchObject({ sentPaths: ["edited", "here", "there"], changedOnBox: 3, overwritten })
    expect(onBox()).toEqual(["new", "now", "old"])

    const link = `${scratch()}/link`
    const ran = await command(`ln there ${link} && echo box >${link}`)
    expect(ran.changedInDest.paths).toEqual(["M there"])
  })

  it.skipIf(lacksProgram("python3"))("is found each time through a mapping that stays open", async () => {
    const { local, sync, onBox } = await warmProject({ table: "0" })
    const mapper = spawn("python3", ["-c", MAPPER, `${local}/table`])
    onTestFinished(() => void mapper.stdin.end())
    for (const digit of ["1", "2", "3"]) {
      mapper.stdin.write(`${digit}\n`)
      await once(mapper.stdout, "data")
      await settle()
      await sync()
      expect(onBox()).toEqual({ table: digit })
    }
  })

  it("is left to watch's background check with BOXSYNC_JOURNAL=1", async () => {
    trustEvents()
    const place = await warmProject({ a: "old" })
    writeUnheard(`${place.local}/a`, "new")
    expect(await place.sync()).toMatchObject({ sentFiles: 0 })
    startWatch(place)
    await eventually(() => expect(place.onBox()).toEqual({ a: "new" }))
  })
})

it("reads a box in full after it has restarted", async () => {
  const { root, dest, request, sync, onBox } = project({ a: "whole" })
  await sync()
  // As after a loss of power: the file has the times that the box remembers, and not the content.
  const state = `${root}/.boxsync/dests/${keyOf("app")}`
  write(dest, { a: "\0\0\0\0\0" })
  const cache = new HashCache(dest, `${state}/hashes`)
  cache.learn("a", hashedFileOf(fs.lstatSync(`${dest}/a`), hashBytes(Buffer.from("whole")), false))
  cache.save()
  const syncAnew = () => client().run(syncOperation(request()))
  expect(await syncAnew()).toMatchObject({ sentFiles: 0 })
  write(state, { boot: "an earlier one" })
  expect([(await syncAnew()).sentPaths, onBox()]).toEqual([["a"], { a: "whole" }])
})
