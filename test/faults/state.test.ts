import * as fs from "node:fs"
import { setTimeout } from "node:timers/promises"
import { expect, it } from "vitest"
import { dice } from "../support/dice.ts"
import { readCheckout, write } from "../support/disk.ts"
import { isLeftToSoak } from "../support/needs.ts"
import { project } from "../sync/support.ts"
import { syncTapped } from "./tapped.ts"

const filesBelow = (folder: string) =>
  fs
    .readdirSync(folder, { recursive: true, encoding: "utf8" })
    .map((path) => `${folder}/${path}`)
    .filter((path) => fs.lstatSync(path).isFile())

const roll = dice(1)

const flipped = (bytes: Buffer) => {
  bytes[roll.below(bytes.length)] ^= 1 << roll.below(8)
  return bytes
}

const DAMAGE = {
  deleted: (file) => fs.rmSync(file),
  emptied: (file) => fs.truncateSync(file),
  "cut short": (file) => fs.truncateSync(file, roll.below(fs.statSync(file).size)),
  "a bit flipped": (file) => fs.writeFileSync(file, flipped(fs.readFileSync(file))),
  "filled with junk": (file) => fs.writeFileSync(file, Buffer.alloc(5000, 0xff)),
  "put back from an old copy": (file, old) => fs.writeFileSync(file, old.get(file) ?? ""),
}

it.each(isLeftToSoak ? ["a bit flipped", "put back from an old copy"] : Object.keys(DAMAGE))(
  "delivers the selection with each cache and state file %s",
  { timeout: 300_000 },
  async (kind) => {
    const { local, root, dest, request, onBox } = project({ a: "a", b: "b", "d/c": "c", gone: "g" })
    const cache = `${process.env.BOXSYNC_HOME}/cache`
    fs.rmSync(cache, { recursive: true, force: true })
    const sync = () => syncTapped(root, request({ baseline: "HEAD" }), () => undefined)
    const stateFiles = () => [cache, `${root}/.boxsync`].flatMap(filesBelow)
    const committed = readCheckout(local)
    await setTimeout(40)
    await sync()
    const old = new Map(stateFiles().map((file) => [file, fs.readFileSync(file)]))
    fs.rmSync(`${local}/gone`)
    await sync()

    const files = stateFiles()
    expect(files.length).toBeGreaterThanOrEqual(10)
    for (const [at, file] of files.entries()) {
      if (fs.existsSync(file)) DAMAGE[kind](file, old)
      write(local, { a: `${at}`.padStart(2) })
      write(dest, { b: "x" })
      expect(await sync(), file).toMatchObject({ ok: true, sentPaths: ["a", "b"], staleInDest: { paths: ["gone"] } })
      expect([onBox(), onBox("app-baseline")], file).toEqual([{ ...readCheckout(local), gone: "g" }, committed])
    }
  },
)

it("delivers the selection when the box's state goes away under a warm agent", async () => {
  const { local, root, dest, sync, onBox } = project({ a: "a", b: "b" }, { isLongLived: true })
  await sync()
  fs.rmSync(`${root}/.boxsync`, { recursive: true })
  write(dest, { b: "x" })
  expect((await sync()).sentPaths).toEqual(["b"])
  for (const name of fs.readdirSync(root)) fs.rmSync(`${root}/${name}`, { recursive: true })
  await sync()
  expect(onBox()).toEqual(readCheckout(local))
})
