import { spawn } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { findHome } from "../../src/fs/home.ts"
import { BOXSYNC, boxFor, boxsync, shell, start } from "../support/cli.ts"
import { commit, git, read, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { keptBy, refusal, synced } from "./support.ts"

const remove = (folder, ...paths) => {
  for (const path of paths) fs.rmSync(`${folder}/${path}`, { recursive: true })
}

describe("a plain pull into dest's own checkout", () => {
  it("keeps what changed only here, and brings back what is missing", async () => {
    const { local, dest, pull } = await synced({ a: "1", b: "1", gone: "1" })
    commit(local, { a: "mine" })
    remove(local, "gone")
    write(dest, { b: "box" })
    expect(await pull()).toMatchObject({ receivedPaths: ["b", "gone"], keptPaths: ["a"] })
    expect(readCheckout(local)).toEqual({ a: "mine", b: "box", gone: "1" })
    expect(await pull({ force: true })).toMatchObject({ receivedPaths: ["a"] })
  })

  it("replaces files that are hard links to each other", async () => {
    const { local, dest, pull } = await synced({ a: "1", b: "1" })
    remove(local, "b")
    fs.linkSync(`${local}/a`, `${local}/b`)
    write(dest, { a: "one", b: "other" })
    await pull()
    expect(readCheckout(local)).toEqual({ a: "one", b: "other" })
  })

  it("knows a file as its own by any way there, and nowhere else", async () => {
    const around = scratch()
    const localPath = `${around}/app`
    fs.renameSync(repo({ "sub/a": "1" }), localPath)
    const { root, pull } = await synced({}, { localPath })
    fs.symlinkSync("app", `${root}/link`)
    commit(localPath, { "sub/a": "mine", other: "mine" })
    for (const [path, to] of [
      ["app/sub/a", "app/sub/a"],
      ["app/sub/a", "app/sub"],
      ["app/sub", "app/sub"],
      ["link/sub", "app/sub"],
      [".", ""],
    ])
      expect((await pull({ path, localPath: `${around}/${to}` })).keptPaths, path).toHaveLength(1)
    await pull({ path: "app/sub/a", localPath: `${localPath}/other` })
    expect(readCheckout(localPath)).toEqual({ "sub/a": "mine", other: "1" })
  })

  it("counts from the last pull, or the last sync of some paths", async () => {
    const { local, dest, pull, sync } = await synced({ a: "1", b: "1" })
    write(dest, { a: "box" })
    await pull()
    commit(local, { b: "2" })
    await sync({ alsoPaths: ["b"] })
    commit(local, { a: "mine", b: "3" })
    expect((await pull()).keptPaths).toEqual(["a", "b"])
    write(dest, { a: "1" })
    expect((await pull()).receivedPaths).toEqual(["a"])
  })

  it("has run remove a pulled file once it is renamed here, but not one that was pulled elsewhere", async () => {
    const { local, dest, pull, command, onBox } = await synced({ old: "1", ".gitignore": "out\n" })
    write(dest, { old: "formatted", made: "box", away: "box", "out/report": "box" })
    await pull({ exclude: ["away"] })
    await pull({ path: "app/away", localPath: scratch() })
    git(local, "mv", "old", "new")
    remove(local, "made", "out", ".gitignore")
    await command("true")
    expect(onBox()).toEqual({ new: "formatted", away: "box", "out/report": "box" })
  })
})

describe("a pull of what changed", () => {
  it("brings edits, new files, deletions and changes of kind, and nothing else", async () => {
    const start = {
      ".gitignore": "*.log\n",
      mine: "1",
      edit: "1",
      "d/gone": "1",
      toDir: "1",
      "toFile/x": "1",
      run: "1",
    }
    const { local, dest, pullChanged, sync } = await synced(start, { exclude: ["data"] })
    write(local, { mine: "edit", "d/gone": "synced", untracked: "1" })
    await sync({ exclude: ["data"] })
    write(local, { mine: "later edit" })
    remove(local, "untracked")
    remove(dest, "d", "toDir", "toFile")
    const made = { edit: "2", "new/deep/file": "2", "toDir/x": "2", toFile: "2", run: { text: "1", mode: 0o755 } }
    write(dest, { ...made, "x.log": "", "node_modules/x": "", "data/db": "", "clone/.git/x": "", "clone/y": "" })

    const before = readCheckout(local)
    const dry = await pullChanged({ dryRun: true })
    expect(readCheckout(local)).toEqual(before)
    const result = await pullChanged()
    for (const one of [dry, result])
      expect(one).toMatchObject({
        receivedPaths: Object.keys(made).sort(),
        deletedPaths: ["d/gone", "toDir", "toFile/x"],
      })
    expect(readCheckout(local)).toEqual({ ".gitignore": "*.log\n", mine: "later edit", ...made })
    expect([read(keptBy(result))["d/gone"], fs.existsSync(`${local}/d`)]).toEqual(["synced", false])

    git(local, "checkout", "--", "d")
    expect(await pullChanged()).toMatchObject({ files: 0 })
    expect((await sync({ exclude: ["data"] })).overwritten).toBeUndefined()
  })

  it("is refused by a path that changed on both sides, until it is forced", async () => {
    const { local, dest, pullChanged } = await synced({ both: "1", goneHere: "1", goneThere: "1", alike: "1", b: "1" })
    commit(local, { both: "mine", alike: "2" })
    write(local, { goneThere: "mine", made: "mine" })
    remove(local, "goneHere")
    write(dest, { both: "box", goneHere: "box", made: "box", alike: "2", b: "box" })
    remove(dest, "goneThere")
    const before = readCheckout(local)
    expect(await refusal(pullChanged())).toMatchObject({ paths: ["both", "goneHere", "goneThere", "made"] })
    expect(readCheckout(local)).toEqual(before)
    expect(read(keptBy(await pullChanged({ force: true })))).toMatchObject({ goneThere: "mine", made: "mine" })
    expect(readCheckout(local)).toEqual(read(dest))
  })

  it("can be narrowed to a folder, or by exclude", async () => {
    const { local, dest, pullChanged } = await synced({ "src/a": "1", "src/b": "1", top: "1" })
    write(dest, { "src/a": "2", "src/tmp/x": "2", top: "2" })
    remove(dest, "src/b")
    const narrowed = await pullChanged({ path: "app/src", localPath: `${local}/src`, exclude: ["tmp", "b"] })
    expect([narrowed.receivedPaths, narrowed.deletedPaths]).toEqual([["a"], undefined])
    expect(await pullChanged()).toMatchObject({ receivedPaths: ["src/tmp/x", "top"], deletedPaths: ["src/b"] })
  })

  it.each([
    ["another checkout has synced", ({ sync }) => sync({ localPath: repo({ a: "theirs" }) }), /came from/],
    ["the box has lost its record", ({ root }) => remove(root, ".boxsync/dests"), /no record/],
    ["this machine has lost its record", () => remove(findHome().cache, "synced"), /no record/],
    ["dest was wiped", ({ root }) => remove(root, "app"), /empty or gone/],
  ])("is refused when %s", async (_, spoil, message) => {
    const it = await synced({ a: "1", b: "1" })
    write(it.dest, { b: "box" })
    await spoil(it)
    expect(await refusal(it.pullChanged())).toMatchObject({
      _tag: "PullError",
      message: expect.stringMatching(message),
    })
    expect(readCheckout(it.local)).toEqual({ a: "1", b: "1" })
  })

  it("does not take a file that a sync deleted, or failed to land, for one that the box deleted", async () => {
    const { local, dest, pullChanged, sync, fail } = await synced({ a: "1", b: "1" })
    remove(local, "a")
    await sync({ alsoPaths: ["a"], prune: true })
    git(local, "checkout", "--", "a")
    write(local, { fresh: "mine" })
    // A stale file that cannot be deleted ends the sync after its new files were announced.
    const unnameable = Buffer.concat([Buffer.from(`${dest}/`), Buffer.from([0xff])])
    fs.writeFileSync(unnameable, "")
    await fail({ prune: true })
    fs.rmSync(unnameable)
    expect(await pullChanged()).toMatchObject({ files: 0 })
  })
})

describe.each([false, true])("a run (long-lived: %s)", (isLongLived) => {
  const start = (files) => synced({ ".gitignore": "*.log\n", ...files }, {}, { isLongLived })

  it("tells what its command changed, and not what was there before", async () => {
    const { command } = await start({ a: "1", b: "1", c: "1", d: "1" })
    const first = await command("echo 2 >a; rm b; touch c x.log; chmod +x d; mkdir -p n/m; echo 1 | tee n/m/x y z")
    expect(first.changedInDest).toEqual({ count: 6, paths: ["M a", "D b", "M d", "A n/m/x", "A y", "A z"] })
    expect((await command("echo 1 >y")).changedInDest).toBeUndefined()
    expect((await command("echo 2 >y; rm -r n z")).changedInDest.paths).toEqual(["D n/m/x", "M y", "D z"])
    await command("rm y")
    expect((await command("true")).changedInDest).toBeUndefined()
  })

  it("pulls what its command changed and no more, also if that failed", async () => {
    const { local, dest, command } = await start({ a: "1", b: "1" })
    write(dest, { earlier: "box" })
    const result = await command("echo 2 >a; mv b c; exit 1", { pull: true })
    expect(result).toMatchObject({ ok: false, pull: { ok: true, receivedPaths: ["a", "c"], deletedPaths: ["b"] } })
    expect(readCheckout(local)).toEqual({ ".gitignore": "*.log\n", a: "2\n", c: "1" })
    remove(local, "c")
    expect((await command("test ! -e c")).ok).toBe(true)
  })
})

describe("a run", () => {
  it("tells only its command's changes after a sync of some paths, of one file, or into the root", async () => {
    const { local, dest, command } = await synced({ a: "1", b: "1", c: "1" })
    write(dest, { b: "earlier" })
    expect((await command("echo 2 >c", { alsoPaths: ["a"] })).changedInDest.paths).toEqual(["M c"])
    expect((await command("echo 2 >a", { localPath: `${local}/a`, dest: "app/" })).changedInDest.paths).toEqual(["M a"])
    expect((await command("echo 3 | tee a new app/a", { dest: "." })).changedInDest.paths).toEqual(["M a", "A new"])
    expect(await refusal(command("true", { localPath: `${local}/a`, pull: true }))).toMatchObject({ field: "pull" })
  })

  it("keeps its result, and an edit made meanwhile, when the pull is refused", async () => {
    const { local, command } = await synced({ a: "1", b: "1" })
    const result = await command(`echo mine >${local}/a; echo box | tee a b`, { pull: true })
    expect(result).toMatchObject({ ok: false, exec: { ok: true }, pull: { ok: false, paths: ["a"] } })
    expect(readCheckout(local)).toEqual({ a: "mine\n", b: "1" })
  })

  it("pulls nothing after a timeout, or after another sync has landed", async () => {
    const { local, request, command } = await synced({ a: "1" })
    const otherSync = `${BOXSYNC} sync ${local} app --box ${request().id}`
    for (const [cmd, fields] of [
      ["echo half >a; sleep 30", { timeoutSec: 1 }],
      [`echo 1 >${local}/b; ${otherSync}; echo half >a`, {}],
    ]) {
      const result = await command(cmd, { pull: true, ...fields })
      expect([result.pull, result.noteCodes, readCheckout(local).a]).toEqual([undefined, ["pull-skipped"], "1"])
    }
  })

  it("prints a call that brings its changes, and the command line needs no paths", async () => {
    const place = boxFor(repo({ a: "1", b: "1" }))
    const { stderr } = await boxsync(["run", "--", "echo 2 >a"], place)
    expect(stderr).toContain("M a")
    expect((await shell(/boxsync pull .*/.exec(stderr)[0], place)).code).toBe(0)
    await boxsync(["exec", "--", "rm b"], place)
    expect((await boxsync(["pull", "--changed"], place)).stdout).toContain("b (deleted)")
    await boxsync(["run", "--pull", "--", "echo 3 >c"], place)
    expect(readCheckout(place.cwd)).toEqual({ a: "2\n", c: "3\n" })
    expect((await boxsync(["pull", "app"], place)).stderr).toContain("required")
  })
})

describe("any pull", () => {
  it("leaves out what is excluded, and does not even read it", async () => {
    const { dest, pull } = await synced({ a: "1" })
    write(dest, { "x.log": "", "sub/y.log": "", "sub/keep": "", "app/[id]/x": "", "deps/x": "" })
    fs.writeFileSync(Buffer.concat([Buffer.from(`${dest}/deps/`), Buffer.from([0xff])]), "")
    const localPath = scratch()
    await pull({ localPath, exclude: ["*.log", "deps", `${localPath}/app/[id]`] })
    expect(Object.keys(read(localPath)).sort()).toEqual(["a", "sub/keep"])
    expect(await refusal(pull({ exclude: ["../x"] }))).toMatchObject({ field: "exclude" })
  })

  it("takes a log that is being appended to as it was at some moment", async () => {
    const { local, dest, pull, pullChanged } = await synced({ a: "1" })
    write(dest, { log: Buffer.alloc(20 << 20, "line\n") })
    const server = spawn("sh", ["-c", "echo; while :; do echo more >>log; done"], { cwd: dest })
    onTestFinished(() => void server.kill())
    await once(server.stdout, "data")
    for (const pulling of [() => pull({ path: "app/log" }), pullChanged]) {
      await pulling()
      const arrived = fs.readFileSync(`${local}/log`)
      expect(arrived.length).toBeGreaterThanOrEqual(20 << 20)
      expect(arrived.equals(fs.readFileSync(`${dest}/log`).subarray(0, arrived.length))).toBe(true)
    }
  })

  it("clears what a killed one had received, and spares one that is still going", async () => {
    const { root, dest, pull } = await synced({ a: "1" })
    write(dest, { big: "" })
    fs.truncateSync(`${dest}/big`, 300 << 20)
    const pulls = `${findHome().data}/pulls`
    const staged = () =>
      (fs.existsSync(pulls) ? fs.readdirSync(pulls, { recursive: true }) : []).filter((path) =>
        path.includes("incoming"),
      )
    const { child, done } = start([BOXSYNC, "pull", "app/big", scratch(), "--box", `dir:${root}`])
    onTestFinished(() => void child.kill("SIGKILL"))
    await vi.waitFor(() => expect(staged()).not.toEqual([]), { timeout: 60_000, interval: 2 })
    child.kill("SIGSTOP")
    await pull({ path: "app/a" })
    expect(staged()).not.toEqual([])
    child.kill("SIGKILL")
    await done
    await pull({ path: "app/a" })
    expect(staged()).toEqual([])
  })
})
