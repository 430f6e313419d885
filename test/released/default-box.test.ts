// The default box of the last release lay below a dot-folder.
import { spawnSync } from "node:child_process"
import * as fs from "node:fs"
import { beforeAll, describe, expect, it, onTestFinished } from "vitest"
import { buildCommit } from "../../scripts/build-commit.mjs"
import { localRoot } from "../../src/box/local-root.ts"
import { findHome } from "../../src/fs/home.ts"
import { boxsyncJson, CHECKOUT, start } from "../support/cli.ts"
import { git, read, repo, scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { eventually } from "../support/processes.ts"

const RELEASED = "c20bfab"
const isInClone = spawnSync("git", ["cat-file", "-e", RELEASED], { cwd: CHECKOUT }).status === 0

const placesIn = (home: string) => ({
  env: { HOME: home, BOXSYNC_HOME: undefined },
  old: `${home}/.local/share/boxsync/local`,
  root: `${home}/boxsync-local`,
})

it("runs a command below no dot-folder, also for a checkout that is one", async () => {
  const { env, root } = placesIn(scratch())
  const cwd = `${scratch()}/.shop`
  git(scratch(), "clone", "-q", repo({ a: "" }), cwd)
  expect((await boxsyncJson(["run", "--", "pwd -P"], { cwd, env })).json.exec.stdout).toBe(`${root}/dot-shop\n`)
  expect((await boxsyncJson(["sync", "--include-ignored"], { cwd, env })).json.remotePath).toBe(`${root}/dot-shop`)
})

it("stays in a data folder that has no dot, and leaves alone what has the new name", () => {
  const home = scratch()
  const { old, root } = placesIn(home)
  expect(localRoot(findHome({ HOME: home, XDG_DATA_HOME: `${home}/data` }))).toBe(`${home}/data/boxsync/local`)
  write(old, { a: "box" })
  write(root, { a: "mine" })
  expect([read(localRoot(findHome({ HOME: home }))), read(root)]).toEqual([{ a: "box" }, { a: "mine" }])
})

const hasOtherDisk = fs.existsSync("/dev/shm") && fs.statSync("/dev/shm").dev !== fs.statSync(scratch()).dev

it.skipIf(lacks("a second disk", hasOtherDisk))("moves to another disk", () => {
  const data = fs.mkdtempSync("/dev/shm/.bx-")
  onTestFinished(() => fs.rmSync(data, { recursive: true }))
  const files = { a: { text: "1", mode: 0o755 }, link: { link: "a" } }
  const home = scratch()
  write(`${data}/boxsync/local`, files)
  expect(localRoot(findHome({ HOME: home, XDG_DATA_HOME: data }))).toBe(`${home}/boxsync-local`)
  expect([read(`${home}/boxsync-local`), read(`${data}/boxsync`)]).toEqual([
    files,
    { local: { link: `${home}/boxsync-local` } },
  ])
})

/** Kills its process just after the first call of a function on the old place. */
const KILLER = `
  const fs = require("node:fs")
  const real = fs[process.env.KILL_AFTER]
  fs[process.env.KILL_AFTER] = (...args) => {
    const result = real(...args)
    if (args.some((arg) => String(arg).endsWith("boxsync/local"))) process.kill(process.pid, "SIGKILL")
    return result
  }`

describe.skipIf(!isInClone)("a default box that the last release made", () => {
  let dist = ""
  beforeAll(() => {
    dist = buildCommit(RELEASED, scratch())
  })

  it("keeps its files, jobs, kept copies and installs through a move that is cut short twice", async () => {
    const { env, old, root } = placesIn(scratch())
    const step = { cmd: 'mkdir out && echo "cat $PWD/a" >out/tool', out: ["out"] }
    const cwd = repo({ a: "1", ".gitignore": "out\n", "boxsync.json": JSON.stringify({ setup: [step] }) })
    const released = async (name: string, ...args: string[]) =>
      JSON.parse(
        (await start([process.execPath, `${dist}/boxsync.cjs`, name, "--json", ...args], { cwd, env }).done).stdout,
      )
    const today = async (...args: string[]) => (await boxsyncJson(args, { cwd, env })).json

    await released("run", ".", "app", "--", "true")
    write(`${old}/app`, { a: "edited on the box", mine: "by hand" })
    const [, keptIn] = /boxsync pull (\S+)/.exec((await released("sync", ".", "app")).notes[0])
    const waiting = "while [ ! -e go ]; do sleep 0.05; done; echo went on"
    const { jobId } = await released("exec", "--cwd", "app", "--background", "--", waiting)
    onTestFinished(async () => void (await boxsyncJson(["jobs", "stop", jobId], { cwd, env })))

    const killer = `${write(scratch(), { "killer.cjs": KILLER })}/killer.cjs`
    for (const call of ["renameSync", "symlinkSync"]) {
      const argv = [process.execPath, "-r", killer, `${CHECKOUT}dist/boxsync.cjs`, "box", "check"]
      expect((await start(argv, { cwd, env: { ...env, KILL_AFTER: call } }).done).code).toBe(null)
    }

    expect(await today("pull", "app", ".", "--changed")).toMatchObject({ receivedPaths: ["mine"] })
    const ran = await today("run", ".", "app", "--", "sh out/tool; touch go")
    expect(ran).toMatchObject({ sync: { remotePath: `${root}/app`, sentFiles: 0 }, exec: { stdout: "1" } })
    await eventually(() => expect(fs.readFileSync(`${root}/.boxsync/jobs/${jobId}/record`, "utf8")).toContain("exit"))
    const job = await start([`${CHECKOUT}dist/boxsync.cjs`, "jobs", "logs", jobId], { cwd, env }).done
    expect(job.stdout).toBe("went on\n")
    expect(read((await today("pull", keptIn, scratch())).localPath)).toEqual({ a: "edited on the box" })
    expect([fs.statSync(root).mode & 0o777, fs.readlinkSync(old)]).toEqual([0o700, root])
  })
})
