import { chmodSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, it } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { commit, git, read, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { follow, has, project } from "./support.ts"

/** A project whose first sync, with its own notes, is over. */
const synced = async (files, fields = {}) => {
  const box = project(files)
  await box.sync(fields)
  return { ...box, notes: async (...args) => (await box.sync(...args)).notes ?? [] }
}

it("tells in a first sync, and only then, of settings that stayed home", async () => {
  const { local, dest, sync } = project({ ".gitignore": "*.local*\n.env\n*.log\nnode_modules\n", "package.json": "{}" })
  const settings = { ".env": "A=1", "tsconfig.local.json": "{}", "web/app.config.local.js": "" }
  write(local, { ...settings, "debug.log": "", "node_modules/dep/tsconfig.json": "{}", "web/a.ts": "" })
  commit(local)
  const first = await sync({ commit: "HEAD", baseline: "HEAD" })
  expect(first.notes).toEqual([has(`${Object.keys(settings).join(", ")}.`)])
  expect(first.baseline.notes).toBeUndefined()
  expect((await sync()).notes).toBeUndefined()
  follow(first.notes[0])
  expect(read(dest)).toMatchObject(settings)
})

it("keeps the rest of a working tree when the hint sends its settings", async () => {
  const { local, dest, sync } = project({ ".gitignore": ".env\n", "a.ts": "a" })
  write(local, { ".env": "A=1" })
  follow((await sync()).notes[0])
  expect(read(dest)).toEqual(readCheckout(local))
  expect((await sync({ prune: true })).notes).toBeUndefined()
  expect(read(dest)).toEqual(readCheckout(local))
})

it("names the scripts that were sent without the executable bit", async () => {
  const { local, notes } = await synced({ "a.ts": "" })
  const script = "#!/bin/sh\n"
  commit(local, {
    gradlew: "",
    "sub/mvnw": script,
    "go.sh": script,
    "sourced.sh": "A=1",
    "fine.sh": { text: script, mode: 0o755 },
    "link.sh": { link: "go.sh" },
    "tool.py": script,
  })
  const note = has("Not executable: go.sh, gradlew, sub/mvnw. Run")
  expect(await notes({ commit: "HEAD", dryRun: true })).toEqual([note])
  expect(await notes()).toEqual([note])
  expect(await notes()).toEqual([])
  chmodSync(join(local, "go.sh"), 0o755)
  commit(local)
  expect(await notes()).toEqual([])
})

it("gives a prune that keeps the caller's options and says that it deletes", async () => {
  const { local, dest, notes } = await synced({ "a.ts": "a", "old.ts": "" })
  rmSync(join(local, "old.ts"))
  commit(local)
  write(dest, { "it's $(mine).log": "kept" })
  const exclude = ["*$(mine).log"]
  expect(await notes({ exclude, dryRun: true, prune: true })).toEqual([has("old.ts. A real sync would delete")])
  const [note] = await notes({ exclude })
  expect(note).toMatch(/1 stale file .*old\.ts.*deletes/)
  follow(note)
  expect(read(dest)).toEqual({ "a.ts": "a", "it's $(mine).log": "kept" })
  expect(await notes({ exclude })).toEqual([])
})

it("offers no prune where it would be refused", async () => {
  const localPath = write(scratch(), { "a.ts": "" })
  const { dest, notes } = await synced({}, { localPath })
  write(dest, { "old.ts": "" })
  expect(await notes({ localPath })).toEqual([has("--changed"), has("--prune is refused outside git")])
})

it("tells of uncommitted files in each caller's terms, unless the caller named them", async () => {
  const { local, dest, notes } = await synced({ "a.ts": "committed" })
  write(local, { "a.ts": "edited" })
  const foreseen = (voice) => notes({ dryRun: true }, voice)
  expect(await foreseen("mcp")).toEqual([expect.stringMatching(/a\.ts.*alsoPaths.*: sandbox_sync\(.*"commit":"HEAD"/)])
  expect(await foreseen("library")).toEqual([expect.stringMatching(/alsoPaths.*: sync\(.*"commit":"HEAD"/)])
  expect(await notes({ alsoPaths: ["a.ts"] })).toEqual([])
  expect(await notes({ commit: "HEAD", alsoPaths: ["a.ts"] })).toEqual([])
  const [note] = await notes()
  expect(note).toMatch(/worktree.*--also.*: boxsync sync/)
  follow(note)
  expect(read(dest)).toEqual({ "a.ts": "edited" })
})

it("tells when dest's last sync came from another folder", async () => {
  const { local, notes } = await synced({ "a.ts": "" })
  const localPath = repo({ "a.ts": "" })
  expect(await notes({ localPath, dryRun: true })).toEqual([has(local)])
  expect(await notes({ localPath })).toEqual([has(local)])
  expect(await notes({ localPath })).toEqual([])
})

it("recommends the commit when named paths are all that a new dest has", async () => {
  const { local, dest, sync } = project({ "a.ts": "a", "b.ts": "b" })
  follow((await sync({ alsoPaths: ["a.ts"] })).notes[0])
  expect(read(dest)).toEqual(readCheckout(local))
  expect((await sync({ alsoPaths: ["a.ts"] })).notes).toBeUndefined()
})

it("says that a real sync would be refused when a dry run is past the limit", async () => {
  const { local, notes } = await synced({ "a.ts": "" })
  commit(local, { large: Buffer.alloc(1.5 * MB) })
  expect(await notes({ dryRun: true, maxMB: 1 })).toEqual([has("--dry-run --max-mb 2")])
  expect(await notes({ dryRun: true, maxMB: 2 })).toEqual([])
})

it("names a nested repository for as long as it stays home", async () => {
  const { local, notes } = await synced({ "a.ts": "" })
  git(local, "init", "-q", "inner")
  expect(await notes()).toContainEqual(has("stay home: inner"))
  rmSync(join(local, "inner"), { recursive: true })
  expect(await notes()).toEqual([])
})
