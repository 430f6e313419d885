import { execFileSync } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { probeCloneMethod } from "../../src/agent/prepare/clone.ts"
import { read, readCheckout, scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { DEP, follow, has, INSTALL, lacksTmpfs, lacksXfs, project, scratchOn, TMPFS, XFS } from "./support.ts"

const SOURCES = { ".gitignore": ".env\n" }

/** A project whose dest holds `inDest` beside its sources. `clone` syncs it with a baseline, and gives that result. */
const boxWith = (inDest, root?, sources = {}) => {
  const box = project({ ...SOURCES, ...sources }, root)
  write(box.dest, inDest)
  const inodeOf = (tree, path) => fs.lstatSync(join(tree, path)).ino
  return {
    ...box,
    clone: async (fields = {}) => (await box.sync({ baseline: "HEAD", ...fields })).baseline,
    shares: (path) => inodeOf(box.dest, path) === inodeOf(box.baseline, path),
  }
}

describe("methods", () => {
  const sharesExtents = (file) => /\b1[01]{5}$/m.test(execFileSync("xfs_bmap", ["-vp", file], { encoding: "utf8" }))

  it.skipIf(lacksXfs())("reflinks on XFS", async () => {
    const box = boxWith({ ...INSTALL, ".env": "A=1" }, scratchOn(XFS))
    expect(await box.clone({ baselineCopy: [".env"] })).toMatchObject({
      depsCopied: [".env", "node_modules"],
      cloneMethod: "reflink",
    })
    expect(read(box.baseline)).toEqual(read(box.dest))
    expect(box.shares(DEP)).toBe(false)
    expect([DEP, ".env"].map((path) => sharesExtents(join(box.baseline, path)))).toEqual([true, true])
    expect(await probeCloneMethod(box.root)).toBe("reflink")
  })

  it.skipIf(lacksTmpfs())("copies where there are no reflinks, and shares no file", async () => {
    const box = boxWith({ ...INSTALL, ".env": "A=1", "node_modules/.prisma/client/a.js": "a" }, scratchOn(TMPFS))
    expect(await box.clone({ baselineCopy: [".env", "node_modules/dep"] })).toMatchObject({
      depsCopied: [".env", "node_modules"],
      cloneMethod: "copy",
      notes: [has("prisma generate")],
    })
    expect(read(box.baseline)).toEqual(read(box.dest))
    expect([box.shares(DEP), await probeCloneMethod(box.root)]).toEqual([false, "copy"])
  })
})

describe("dependencies", () => {
  it("are cloned from every folder, unless that is turned off", async () => {
    const installs = ["made/on/box/node_modules", "node_modules", "web/node_modules"]
    const files = Object.fromEntries(installs.map((path) => [`${path}/dep/node_modules/inner/a.js`, ""]))
    const box = boxWith(files, scratch(), { "web/a.ts": "" })
    expect(await box.clone({ baselineDeps: false })).toMatchObject({ depsCopied: [] })
    expect(fs.readdirSync(box.baseline).sort()).toEqual([".gitignore", "web"])
    expect(await box.clone()).toMatchObject({ depsCopied: installs })
    expect(await box.clone({ prune: true })).toMatchObject({ depsCopied: [], pruned: 0 })
    expect(read(box.baseline)).toEqual(read(box.dest))
  })

  it("come without caches, also into a node_modules that holds only caches", async () => {
    const box = boxWith({ ...INSTALL, "node_modules/.cache/a": "" })
    write(box.baseline, { "node_modules/.vite/a": "" })
    await box.clone()
    expect(read(box.baseline)).toEqual({ ...SOURCES, ...INSTALL })
  })

  it("follow dest's, until somebody installs in the baseline", async () => {
    const box = boxWith(INSTALL)
    await box.clone()
    for (const change of [{ [DEP]: "new" }, { "node_modules/more/index.js": "" }]) {
      write(box.dest, change)
      expect(await box.clone()).toMatchObject({ depsCopied: ["node_modules"] })
      expect(read(box.baseline)).toEqual(read(box.dest))
    }
    write(box.dest, { "node_modules/.cache/a": "" })
    expect(await box.clone()).toMatchObject({ depsCopied: [] })
    write(box.baseline, { [DEP]: "own" })
    write(box.dest, { [DEP]: "newer" })
    expect([(await box.clone()).depsCopied, read(box.baseline)[DEP]]).toEqual([[], "own"])
  })

  it("leave the baseline's own install alone", async () => {
    const box = boxWith(INSTALL)
    write(box.baseline, { [DEP]: "own" })
    expect(await box.clone()).toMatchObject({ depsCopied: [] })
    expect(read(box.baseline)).toEqual({ ...SOURCES, [DEP]: "own" })
  })

  it("lead into the baseline where they led into dest", async () => {
    const box = boxWith({}, scratch(), { "packages/lib/index.js": "old" })
    write(box.local, { "packages/lib/index.js": "new" })
    write(box.root, { alias: { link: "app" }, "shared/index.js": "shared" })
    const links = {
      relative: "../packages/lib",
      absolute: join(box.dest, "packages/lib"),
      roundabout: "../../app/packages/lib",
      aliased: join(box.root, "alias/packages/lib"),
      outside: "../../shared",
    }
    for (const [name, link] of Object.entries(links)) write(box.dest, { [`node_modules/${name}`]: { link } })
    await box.clone()
    const found = Object.keys(links).map((name) => read(join(box.baseline, "node_modules", name))["index.js"])
    expect(found).toEqual(["old", "old", "old", "old", "shared"])
  })
})

describe("a chosen path", () => {
  it("is skipped if dest lacks it, with a hint that sends and clones it", async () => {
    const box = boxWith({})
    write(box.local, { ".env": "A=1" })
    const { notes } = await box.clone({ baselineCopy: [".env"] })
    expect(notes).toEqual([has("--baseline-copy skipped what dest lacks: .env")])
    follow(notes[0])
    expect(read(box.baseline)).toEqual(readCheckout(box.local))
  })

  it("is not stale in the baseline, even if no rule ignores it", async () => {
    const box = boxWith({})
    write(box.local, { "vendor/a": "1" })
    await box.clone({ baselineCopy: ["vendor"] })
    expect(await box.clone({ baselineCopy: ["vendor"] })).not.toHaveProperty("staleInDest")
    expect(await box.clone({ baselineCopy: ["vendor"], prune: true })).toMatchObject({ pruned: 0 })
    expect(read(box.baseline)).toEqual(readCheckout(box.local))
  })

  it.skipIf(lacksProgram("python3"))(
    "runs the baseline's code if it is a Python environment with an editable install",
    async () => {
      const box = boxWith({}, scratch(), { "src/lib.py": "print('old')" })
      write(box.local, { "src/lib.py": "print('new')" })
      const sh = (cwd, line) => execFileSync("sh", ["-c", line], { cwd, encoding: "utf8" })
      sh(write(box.dest, { keep: "" }), "python3 -m venv --without-pip .venv")
      // As pip writes them.
      write(box.dest, {
        [`${sh(box.dest, "printf %s .venv/lib/*")}/site-packages/__editable__.lib-1.pth`]: `${box.dest}/src\n`,
        ".venv/bin/tool": { text: `#!${box.dest}/.venv/bin/python\nimport lib`, mode: 0o755 },
      })
      await box.clone({ baselineCopy: [".venv"] })
      const line = ".venv/bin/tool; . .venv/bin/activate; python -c 'import lib'"
      expect([sh(box.dest, line), sh(box.baseline, line)]).toEqual(["new\nnew\n", "old\nold\n"])
    },
  )

  it("is neither read nor written through a link", async () => {
    const outside = write(scratch(), { secret: "s" })
    const box = boxWith({ "a/.env": "1", "a/node_modules/x": "", b: { link: outside } })
    write(box.baseline, { a: { link: outside } })
    const { depsCopied, notes } = await box.clone({ baselineCopy: ["a/.env", "b/secret"] })
    expect(depsCopied).toEqual([])
    expect(notes.slice(0, 2)).toEqual([has("lacks: b/secret"), has("own a/.env")])
    expect(read(outside)).toEqual({ secret: "s" })
  })

  it("follows dest's file until someone edits the clone", async () => {
    const box = boxWith({ ".env": "A=1", "vendor/a": "1" })
    const clone = async () => {
      const { depsCopied, notes } = await box.clone({ baselineCopy: [".env", "vendor"] })
      return [read(box.baseline)[".env"], depsCopied, notes]
    }
    expect(await clone()).toEqual(["A=1", [".env", "vendor"], undefined])
    expect(await clone()).toEqual(["A=1", [], undefined])
    write(box.dest, { ".env": "A=22" })
    expect(await clone()).toEqual(["A=22", [".env"], undefined])
    write(box.baseline, { ".env": "A=mine" })
    expect(await clone()).toEqual(["A=mine", [], undefined])
    write(box.dest, { ".env": "A=333" })
    expect(await clone()).toEqual(["A=mine", [], [has("the baseline's own .env")]])
  })
})

describe("a clone that does not finish", () => {
  it("leaves nothing at a timeout, and is made by the hint", async () => {
    const box = boxWith(INSTALL)
    // The time is looked at before a clone lands, and no clone takes as little as this.
    const result = await box.clone({ cloneTimeoutMs: 1e-9 })
    expect(result).toMatchObject({
      ok: true,
      depsCopied: [],
      cloneError: { tag: "CloneTimeoutError", paths: ["node_modules"] },
    })
    expect(read(box.baseline)).toEqual(SOURCES)
    expect(Object.keys(read(join(box.root, ".boxsync"))).filter((path) => path.endsWith(".js"))).toEqual([])
    follow(result.notes[0])
    expect(read(box.baseline)).toEqual(read(box.dest))
  })

  it("names the paths and the cause, and keeps what had arrived", async () => {
    const box = boxWith({ ...INSTALL, ".env": "A=1" })
    fs.writeFileSync(Buffer.concat([Buffer.from(`${box.dest}/node_modules/dep/`), Buffer.from([0xff])]), "")
    const cause = expect.stringMatching(/ENOENT.*node_modules\/dep/)
    expect(await box.clone({ baselineCopy: [".env"] })).toMatchObject({
      depsCopied: [".env"],
      cloneError: { tag: "CloneError", paths: ["node_modules"], message: cause },
      notes: [cause],
    })
    expect(read(box.baseline)).toEqual({ ...SOURCES, ".env": "A=1" })
  })
})
