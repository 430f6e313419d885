// A command runs on the tree that it claims, or its result says that it did not.
import { existsSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { expect, it, onTestFinished, vi } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { pull } from "../../src/front/operations/pull.ts"
import { run } from "../../src/front/operations/run.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { boxFor, boxsyncJson } from "../support/cli.ts"
import { client } from "../support/client.ts"
import { git, read, repo, scratch, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"
import { eventually } from "../support/processes.ts"
import { project } from "../sync/support.ts"

/** A command that waits until `go` is called, and then prints the file `a`. */
const gated = () => {
  const gate = scratch()
  return {
    cmd: `touch ${gate}/started; until [ -e ${gate}/go ]; do sleep 0.02; done; cat a`,
    started: () => eventually(() => expect(existsSync(`${gate}/started`)).toBe(true)),
    go: () => writeFileSync(`${gate}/go`, ""),
  }
}

it("fails a run whose dest another checkout synced over, although its command passed", async () => {
  const [place, other, { cmd, started, go }] = [boxFor(repo({ a: "mine" })), repo({ a: "theirs" }), gated()]
  const running = boxsyncJson(["run", ".", "app", "--", cmd], place)
  await started()
  await client().run(sync({ id: place.id, localPath: other, dest: "app" }))
  // Syncing the right files back does not undo what the command may have read.
  await client().run(sync({ id: place.id, localPath: place.cwd, dest: "app" }))
  go()
  const { code, json } = await running
  expect([code, json.ok]).toEqual([1, false])
  expect(json.exec).toMatchObject({ exitCode: 0, treeChanged: true, warning: expect.stringContaining(other) })
})

it.each([
  ["its own checkout's edit", true, ({ local }) => ({ localPath: write(local, { a: "2" }) })],
  ["one file sent to a folder below", true, ({ local }) => ({ localPath: `${local}/a`, dest: "app/sub/" })],
  ["a sync that changes nothing", undefined, () => ({})],
  ["a sync to another dest", undefined, () => ({ dest: "app2" })],
  ["one file sent to the root", undefined, ({ local }) => ({ localPath: `${local}/a`, dest: "." })],
])("after %s, a run's treeChanged is %s", async (_, treeChanged, meanwhile) => {
  const [place, { cmd, started, go }] = [project({ a: "1" }), gated()]
  const running = place.run(run(place.request({ cmd })))
  await started()
  await place.sync(meanwhile(place))
  go()
  const { ok, exec } = await running
  expect([ok, exec.treeChanged, "warning" in exec]).toEqual([true, treeChanged, treeChanged === true])
})

it("lets no other sync land between a run's sync and its command", async () => {
  const place = project({ a: "mine" })
  const [other, order] = [repo({ a: "theirs" }), []]
  let rival: Promise<unknown> | undefined
  // The baseline's sync comes between the two, which gives the rival ample time.
  const onProgress = ({ message }) => {
    if (!message.includes("baseline")) return
    rival ??= place.sync({ localPath: other }).then(() => order.push("rival"))
  }
  const onStart = ({ tree }) => order.push(tree)
  await place.run(run(place.request({ cmd: "true", baseline: "HEAD" }), { onProgress, progressMs: 1, onStart }))
  await rival
  expect([order[0], order.includes("rival"), place.onBox().a]).toEqual(["mine", true, "theirs"])
})

it("never lets two processes that race for one dest pass on each other's files", async () => {
  const { env } = boxFor("")
  const race = async (text) => {
    const cwd = repo({ a: text })
    for (let round = 0; round < 3; round++) {
      const { json } = await boxsyncJson(["run", ".", "app", "--", "cat a; sleep 0.1; cat a"], { cwd, env })
      if (json.ok) expect(json.exec.stdout).toBe(text + text)
      else expect(json.exec.treeChanged).toBe(true)
    }
  }
  await Promise.all(["one", "two"].map(race))
})

it("says that a run from a subfolder syncs that folder alone", async () => {
  const place = project({ a: "1", "sub/b": "1" })
  const { sync: synced, exec } = await place.run(run(place.request({ localPath: `${place.local}/sub`, cmd: "ls" })))
  expect([synced.noteCodes.includes("subfolder"), exec.stdout]).toEqual([true, "b\n"])
})

it("warns an agent whose checkout has changed since its sync, or been synced over", async () => {
  const { id, cwd: localPath, root } = boxFor(repo({ a: "1", "sub/b": "1", ".gitignore": "*.log" }))
  const { good } = await startMcp(["--box", id])
  const warningIn = async (cwd) => (await good("exec", { cwd, cmd: "true" })).warning
  await good("sync", { localPath, dest: "app" })
  write(localPath, { "x.log": "ignored" })
  expect(await warningIn("app")).toBeUndefined()

  rmSync(`${write(localPath, { a: "2", c: "new" })}/sub/b`)
  expect(await warningIn("app/sub")).toMatch(/^OUT OF DATE: 3 files .*\(a, c, sub\/b\)/)
  expect(await warningIn(".")).toBeUndefined()
  await good("sync", { localPath, dest: "app", alsoPaths: ["a"] })
  expect(await warningIn("app")).toContain("(c, sub/b)")

  // Another process's sync and a pull both leave the box with the checkout's files.
  await client().run(sync({ id, localPath, dest: "app", prune: true }))
  write(root, { "app/made": "on the box" })
  await client().run(pull({ id, path: "app/made", localPath }))
  expect(await warningIn("app")).toBeUndefined()

  const other = repo({ a: "theirs" })
  await client().run(sync({ id, localPath: other, dest: "app" }))
  expect(await warningIn("app")).toMatch(new RegExp(`^OUT OF DATE: another checkout .*${other}`))
})

it("gives NOT SYNCED to the next command, and to the first one inside that dest", async () => {
  const place = project({ a: "1" })
  await place.sync()
  await place.sync({ dest: "b" })
  write(place.local, { a: "x".repeat(5000) })
  await place.fail({ maxMB: 0.001 })
  const warned = []
  for (const cwd of ["b", "b", "app", "app"])
    warned.push("warning" in (await place.run(exec({ id: place.request().id, cwd, cmd: "true" }))))
  expect(warned).toEqual([true, false, true, false])
})

it.each(["boxes", "a:colon"])("keeps git in a command from the repository above the root, in %s", async (name) => {
  const home = write(repo({ notes: "committed" }), { notes: "edited" })
  // As in a hook of that repository.
  vi.stubEnv("GIT_DIR", `${home}/.git`)
  vi.stubEnv("GIT_WORK_TREE", home)
  vi.stubEnv("TMPDIR", scratch())
  onTestFinished(() => void vi.unstubAllEnvs())
  const [id, { run: call }] = [`dir:${home}/${name}/root`, client()]
  await call(sync({ id, localPath: write(scratch(), { a: "1" }), dest: "app" }))
  for (const cwd of ["app", "."])
    expect(await call(exec({ id, cwd, cmd: "git reset --hard" }))).toMatchObject({ exitCode: 128 })
  expect(readFileSync(`${home}/notes`, "utf8")).toBe("edited")
  expect(await call(exec({ id, cwd: "app", cmd: "git init -q && git status --short" }))).toMatchObject({
    stdout: "?? a\n",
  })
})

/** Runs the call that ends the note with this code. */
const follow = (place, result, code) => {
  const note = result.notes[result.noteCodes.indexOf(code)]
  return place.run(sync(JSON.parse(/sync\((\{.*\})\)$/.exec(note)[1])))
}

it("keeps every edit when the note on uncommitted files is followed, and gives that note once", async () => {
  const place = project({ a: "1", b: "1", gone: "1" })
  await place.sync()
  rmSync(`${write(place.local, { a: "broken", "new file": "x" })}/gone`)
  const first = await place.sync({ prune: true })
  expect((await place.sync()).noteCodes).toBeUndefined()
  await follow(place, first, "uncommitted")
  expect(place.onBox()).toEqual({ a: "broken", b: "1", "new file": "x" })

  write(place.local, Object.fromEntries(Array.from({ length: 11 }, (_, n) => [`n${n}`, ""])))
  const { notes, noteCodes } = await place.sync({ dest: "other" })
  expect(notes[noteCodes.indexOf("uncommitted")]).not.toContain("sync(")
})

it("keeps an edit when the note on a sparse checkout is followed", async () => {
  const place = project({ "in/a": "1", "out/b": "1" })
  git(place.local, "sparse-checkout", "set", "in")
  write(place.local, { "in/a": "edited" })
  await follow(place, await place.sync(), "sparse-checkout")
  expect(read(place.dest)).toEqual({ "in/a": "edited", "out/b": "1" })
})
