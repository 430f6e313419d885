import { execFileSync, spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { start } from "../support/cli.ts"
import { read, write } from "../support/disk.ts"
import { lacks, lacksProgram } from "../support/needs.ts"
import { project, stamp } from "./support.ts"

const [TEAM, OWNER] = [4242, 4243]
const isRoot = process.getuid() === 0
/** Without root, a group that the user is in besides their own. */
const team = isRoot ? TEAM : process.getgroups().find((gid) => gid !== process.getgid())

describe("a file lands as if it had been written in its folder", () => {
  it.skipIf(lacks("a second group", team !== undefined))("with the group that a setgid folder gives", async () => {
    const { local, dest, sync } = project({ "shared/old": "1", plain: "1" })
    await sync()
    fs.chownSync(`${dest}/shared`, -1, team)
    fs.chmodSync(`${dest}/shared`, 0o2775)
    write(local, {
      "shared/old": "2",
      "shared/new": "2",
      "shared/deep/er": "2",
      "shared/link": { link: "x" },
      plain: "2",
    })
    await sync()
    const groups = ["old", "new", "deep", "deep/er", "link", "../plain"].map(
      (path) => fs.lstatSync(`${dest}/shared/${path}`).gid,
    )
    expect(groups).toEqual([team, team, team, team, team, process.getgid()])
    expect(fs.statSync(`${dest}/shared/deep`).mode & 0o2000).not.toBe(0)
    expect((await sync()).sentFiles).toBe(0)
  })

  it.skipIf(lacksProgram("setfacl")).each(["rwx", "r-x"])(
    "with its default ACL (%s), unless it is private",
    async (rights) => {
      const { local, dest, sync } = project({ "shared/old": "1" })
      await sync()
      execFileSync("setfacl", ["-d", "-m", `g:${TEAM}:${rights}`, `${dest}/shared`])
      write(local, { "shared/old": "2", "shared/deep/new": "2", "shared/secret": { text: "2", mode: 0o600 } })
      await sync()
      write(dest, { "shared/native": "" })
      const aclOf = (path) => execFileSync("getfacl", ["-cnp", `${dest}/shared/${path}`], { encoding: "utf8" })
      expect([aclOf("old"), aclOf("deep/new")]).toEqual([aclOf("native"), aclOf("native")])
      expect([fs.statSync(`${dest}/shared/secret`).mode & 0o777, (await sync()).sentFiles]).toEqual([0o600, 0])
    },
  )

  // Only root may give a file away, and CI need not be root.
  it.skipIf(!isRoot)("with the owner of the file that it replaces", async () => {
    const { local, dest, sync } = project({ a: "1" })
    await sync()
    fs.chownSync(`${dest}/a`, OWNER, TEAM)
    write(local, { a: "2" })
    await sync()
    expect(fs.statSync(`${dest}/a`)).toMatchObject({ uid: OWNER, gid: TEAM })
  })
})

it.skipIf(lacksProgram("make"))("gives the files of one burst one time, so that make has nothing to do", async () => {
  const version = (text, folder) => ({
    "a.out": text,
    [`${folder}/big`]: Buffer.alloc(8 << 20, text),
    "z.in": text,
    [`${folder}/link`]: { link: "big" },
  })
  const { local, dest, sync } = project({ Makefile: "a.out: z.in\n\tcp z.in a.out\n" })
  for (const files of [version("1", "m"), version("2", "n"), version("longer", "o")]) {
    write(local, files)
    await sync()
    expect(new Set(Object.keys(files).map((path) => stamp(`${dest}/${path}`).mtimeMs)).size).toBe(1)
    expect(spawnSync("make", ["-q"], { cwd: dest }).status).toBe(0)
  }
})

describe("inPlace", () => {
  it("keeps a file's inode, but never writes through another link to it", async () => {
    const { local, root, dest, sync } = project({ a: "long text", mode: "1", linked: "1", link: "1" })
    await sync()
    fs.linkSync(`${dest}/linked`, `${root}/elsewhere`)
    const inodes = () => ["a", "mode"].map((path) => stamp(`${dest}/${path}`).ino)
    const before = inodes()
    fs.rmSync(`${local}/link`)
    const files = { a: "short", mode: { text: "1", mode: 0o755 }, linked: "2", link: { link: "a" } }
    write(local, files)
    await sync({ inPlace: true })
    expect([read(dest), inodes(), fs.readFileSync(`${root}/elsewhere`, "utf8")]).toEqual([files, before, "1"])
    expect((await sync()).sentFiles).toBe(0)
    write(local, { a: "renamed in" })
    await sync()
    expect(inodes()[0]).not.toBe(before[0])
  })

  it("lets node --watch see every edit", async () => {
    const server = (n) => ({ "server.js": `console.log("serving ${n}")` })
    const { local, dest, sync } = project(server(0))
    await sync()
    const { child, seen, done } = start([process.execPath, "--watch", "server.js"], { cwd: dest })
    onTestFinished(async () => void (child.kill() && (await done)))
    for (const n of [1, 2, 3]) {
      await vi.waitFor(() => expect(seen.stdout).toMatch(new RegExp(`serving ${n - 1}.*Completed`, "s")), 20_000)
      write(local, server(n))
      await sync({ inPlace: true })
    }
  })
})
