import { readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { commit, read, write } from "../support/disk.ts"
import { isLeftToSoak } from "../support/needs.ts"
import { lacksNewest } from "../support/newest.ts"
import {
  asWindowsSaves,
  follow,
  has,
  lacksTmpfs,
  project,
  run,
  scratchOn,
  TMPFS,
  useNewest,
  workspace,
} from "./support.ts"

const NPM = ["npm", "package-lock.json", [], "dep is 1.0.0 and should be 2.0.0"] as const
const PNPM = ["pnpm", "pnpm-lock.yaml", ["-w"], "the installed lockfile differs"] as const

/** The start of what pnpm 12 puts before the project's lockfile when `packageManager` pins it. */
const PNPM_ITSELF = `---
lockfileVersion: '9.0'

importers:

  .:
    configDependencies: {}
    packageManagerDependencies:
      pnpm:
        specifier: 12.30.1
        version: 12.30.1

---
`

describe.each([
  ["the usual", ...NPM],
  ["the usual", ...PNPM],
  ["the newest", ...NPM],
  ["the newest", ...PNPM],
])("a workspace of %s %s", (age, manager, lock, atTop, difference) => {
  if (age === "the newest" && lacksNewest()) return void it.skip("needs the newest npm and pnpm")
  if (age === "the newest") useNewest()
  const add = (folder, version, ...flags) =>
    run(folder, manager, "add", `dep@file:dep-${version}.tgz`, ...atTop, ...flags)
  const lockOnly = manager === "npm" ? "--package-lock-only" : "--lockfile-only"

  const locked = (root?) => {
    const box = project(workspace(manager), root)
    run(box.local, manager, "install", lockOnly)
    commit(box.local)
    return box
  }

  it.skipIf(age === "the usual" && isLeftToSoak)(
    "goes from missing to clean to stale, and is cured by each hint",
    async () => {
      const { local, dest, sync } = locked()
      const missing = await sync()
      expect(missing.deps).toEqual([{ dir: ".", lock, state: "missing" }])
      expect(missing.notes[0]).toContain('"Cannot find module" comes from this')
      write(dest, { "node_modules/.vite/results.json": "{}" })
      expect((await sync({}, "mcp")).notes).toEqual([expect.stringMatching(/sandbox_build\(.*"dir":"app"/)])
      follow(missing.notes[0])
      expect((await sync()).deps).toBeUndefined()

      const text = readFileSync(join(local, lock), "utf8")
      commit(local, { [lock]: asWindowsSaves(manager === "pnpm" ? PNPM_ITSELF + text : text) })
      expect(await sync()).not.toHaveProperty("notes")

      commit(local, { [lock]: `<<<<<<< HEAD\n${text}=======\n>>>>>>> other\n` })
      const conflicted = await sync()
      expect(conflicted).toMatchObject({
        ok: true,
        notes: [has(`${lock} could not be read (it holds a merge conflict)`)],
      })
      expect(conflicted.deps).toBeUndefined()

      add(write(local, { [lock]: text }), "2.0.0", lockOnly)
      commit(local, { [lock]: asWindowsSaves(readFileSync(join(local, lock), "utf8")) })
      const stale = await sync()
      expect(stale.deps).toEqual([{ dir: ".", lock, state: "stale" }])
      expect(stale.notes[0]).toContain(difference)
      follow(stale.notes[0])
      expect(await sync()).not.toHaveProperty("notes")
    },
  )

  const isVariant = isLeftToSoak && (age === "the newest") === (manager === "npm")

  it.skipIf(lacksTmpfs() || isVariant)(
    "runs in a cloned baseline, and no install there or in dest reaches the other",
    async () => {
      const { local, id, dest, baseline, sync, run: call } = locked(scratchOn(TMPFS))
      write(local, { "packages/lib/index.js": 'module.exports = "new"' })
      follow((await sync()).notes[0])
      const cloned = (await sync({ baseline: "HEAD" })).baseline
      expect(cloned).toMatchObject({
        depsCopied: ["node_modules", "packages/web/node_modules"],
        cloneMethod: "copy",
      })
      expect(cloned).not.toHaveProperty("notes")

      const testIn = async (cwd) => (await call(exec({ id, cwd, cmd: "npm test --silent" }))).stdout
      expect([await testIn("app"), await testIn("app-baseline")]).toEqual(["new dep 3.0.0\n", "old dep 3.0.0\n"])
      expect(run(baseline, "node_modules/.bin/dep")).toContain(`${baseline}/`)
      expect(readFileSync(join(baseline, "node_modules/.bin/dep"), "utf8")).not.toContain(`${dest}/`)

      for (const [here, there, version] of [
        [baseline, dest, "2.0.0"],
        [dest, baseline, "4.0.0"],
      ]) {
        rmSync(join(baseline, "node_modules"), { recursive: true })
        expect((await sync({ baseline: "HEAD" })).baseline.depsCopied).toContain("node_modules")
        const before = read(there)
        add(here, version)
        expect(run(here, "node", "-p", 'require("dep")')).toBe(`dep ${version}`)
        expect(read(there)).toEqual(before)
      }
    },
  )

  it.skipIf(isVariant)("says to install in a baseline whose lockfile wants other versions", async () => {
    const { local, dest, baseline, sync } = locked()
    add(local, "2.0.0", lockOnly)
    follow((await sync()).notes[0])
    const { notes } = (await sync({ baseline: "HEAD" })).baseline
    expect(notes).toEqual([has(`The baseline's ${lock} wants other versions`)])
    follow(notes[0])
    const versions = [dest, baseline].map((tree) => run(tree, "node", "-p", 'require("dep")'))
    expect(versions).toEqual(["dep 2.0.0", "dep 1.0.0"])
    expect((await sync({ baseline: "HEAD" })).baseline).not.toHaveProperty("notes")
  })
})
