// Each call that a sync's note prints is run as printed, while both sides hold work that it could lose.
import { existsSync } from "node:fs"
import { expect, it } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { shell } from "../support/cli.ts"
import { commit, git, read, readCheckout, repo, write } from "../support/disk.ts"
import { project } from "./support.ts"

const EDITS = { "a.ts": "edited", "it's new.ts": "untracked" }

const addSubmodule = (local) => {
  git(local, "submodule", "add", "-q", repo({ "m.ts": "m" }), "mod")
  commit(local)
}

const named = { alsoPaths: Object.keys(EDITS) }

// biome-ignore format: a table
it.each([
  ["past-size-limit", { dryRun: true, maxMB: 1 }, (local) => commit(local, { large: Buffer.alloc(1.5 * MB) }), undefined],
  ["only-some-paths", { ...named, dest: "fresh" }, () => {}, "b.ts"],
  ["ignored-folders", { alsoPaths: [...named.alsoPaths, "dist"] }, (local) => write(local, { "dist/a.js": "" }), "dist/a.js"],
  ["empty-submodules", { ...named, commit: "HEAD" }, addSubmodule, "mod/m.ts"],
  ["settings-ignored", { dest: "fresh" }, (local) => write(local, { ".env": "A=1" }), ".env"],
  ["uncommitted", { prune: true }, () => {}, "b.ts"],
  ["copy-skipped", { baseline: "HEAD", baselineCopy: [".env"] }, (local) => write(local, { ".env": "A=1" }), ".env"],
])("%s gives a call that loses nothing", async (code, fields, prepare, arrives) => {
  const { local, root, sync } = project({ ".gitignore": "dist\n.env\ndata\n", "a.ts": "a", "b.ts": "b" })
  await sync()
  prepare(local)
  write(local, EDITS)
  const [dest, before] = [`${root}/${fields.dest ?? "app"}`, readCheckout(local)]
  const result = await sync(fields)
  write(dest, { "data/db": "the box's own" })

  const { notes, noteCodes } = [result, result.baseline].find((tree) => tree?.noteCodes?.includes(code))
  const followed = await shell(/boxsync sync .*$/s.exec(notes[noteCodes.indexOf(code)])[0])
  expect(followed.code, followed.stderr).toBe(0)
  expect(readCheckout(local)).toEqual(before)
  // The call that a dry run gives is a dry run too.
  expect(read(dest)).toMatchObject({ "data/db": "the box's own", ...(fields.dryRun ? { "a.ts": "a" } : EDITS) })
  if (arrives !== undefined) expect(existsSync(`${dest}/${arrives}`)).toBe(true)
})

it("baseline-ready gives a call that compares the caller's edit with the baseline", async () => {
  const { local, dest, sync } = project({ "package.json": '{ "scripts": { "test": "grep -x a a.ts" } }', "a.ts": "a" })
  write(local, EDITS)
  const { note } = await sync({ baseline: "HEAD" })
  expect((await shell(/boxsync exec .*$/s.exec(note)[0])).stderr).toMatch(/Verdict: broken\n$/)
  expect(read(dest)).toMatchObject(EDITS)
})
