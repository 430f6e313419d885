import * as fs from "node:fs"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { createServer } from "vite"
import { expect, it, onTestFinished, vi } from "vitest"
import { watch } from "../../src/front/operations/watch.ts"
import { named } from "../support/client.ts"
import { commit, git, read, readCheckout, scratch, write } from "../support/disk.ts"
import { eventually, isRunning } from "../support/processes.ts"
import { startWatch, warm } from "./support.ts"

it.each(["1", "0"])("follows a save by rename, a new folder and a deletion (BOXSYNC_JOURNAL=%s)", async (setting) => {
  vi.stubEnv("BOXSYNC_JOURNAL", setting)
  onTestFinished(() => void vi.unstubAllEnvs())
  const place = warm({ "src/a.ts": "1", gone: "g" })
  const { local, onBox } = place
  await startWatch(place).until("synced", 1)
  write(local, { "src/.a.ts.swp": "2" })
  fs.renameSync(`${local}/src/.a.ts.swp`, `${local}/src/a.ts`)
  await eventually(() => expect(onBox()["src/a.ts"]).toBe("2"))
  write(local, { "new/deep/b": "b" })
  fs.rmSync(`${local}/gone`)
  await eventually(() => expect(onBox()).toEqual({ "src/a.ts": "2", "new/deep/b": "b" }))
})

it("ends with the box right after a branch switch that changes 5,000 files", { timeout: 180_000 }, async () => {
  const files = (text: string, from: number) =>
    Object.fromEntries(Array.from({ length: 4000 }, (_, n) => [`d${(from + n) % 50}/f${from + n}`, `${text}${n}`]))
  const place = warm(files("old", 0))
  const { local, onBox } = place
  git(local, "checkout", "-q", "--orphan", "next")
  git(local, "rm", "-rfq", ".")
  commit(local, files("new", 1000))
  await startWatch(place).until("synced", 1)
  git(local, "checkout", "-q", "main")
  await vi.waitFor(() => expect(onBox()).toEqual(files("old", 0)), { timeout: 90_000, interval: 500 })
})

it("does not sync for an ignored file or a touch, and does for a new commit that it was asked to follow", async () => {
  const place = warm({ ".gitignore": "*.log\n", a: "1" })
  const [tree, head] = [startWatch(place), startWatch(place, { commit: "HEAD", dest: "head" })]
  await Promise.all([tree.until("synced", 1), head.until("synced", 1)])
  write(place.local, { "x.log": "noise", a: "1" })
  await new Promise((resolve) => setTimeout(resolve, 300))
  expect(tree.events).toHaveLength(1)
  commit(place.local, { a: "2" })
  await eventually(() => expect(place.onBox("head").a).toBe("2"))
})

it("runs the command after each change, and ends the run before", async () => {
  const place = warm({ a: "1" })
  const log = `${scratch()}/log`
  const { of } = startWatch(place, { cmd: `echo $$ $(cat a) >> ${log}; test $(cat a) = 2 || exec sleep 100` })
  const runs = () =>
    fs
      .readFileSync(log, "utf8")
      .trim()
      .split("\n")
      .map((line) => line.split(" "))
  await eventually(() => expect(runs()[0][1]).toBe("1"))
  write(place.local, { a: "2" })
  await eventually(() => expect(of("ran")).toMatchObject([{ result: { ok: true, cwd: "app" } }]))
  expect(runs().map(([, seen]) => seen)).toEqual(["1", "2"])
  expect(isRunning(Number(runs()[0][0]))).toBe(false)
})

it("says NOT SYNCED while the box is away, runs nothing, and catches up", async () => {
  const place = warm({ a: "1" })
  const door = scratch()
  const script = 'test -e "$0/shut" && exit 1; echo $$ >> "$0/pids"; exec "$@"'
  const id = await named({ root: place.root, command: ["sh", "-c", script, door] })
  const { of, until } = startWatch(place, { id, cmd: "cat a" })
  await until("ran", 1)
  write(door, { shut: "" })
  for (const pid of fs.readFileSync(`${door}/pids`, "utf8").trim().split("\n").map(Number))
    if (isRunning(pid)) process.kill(pid, "SIGKILL")
  await until("notSynced", 1)
  expect(of("notSynced")[0].error.message).toContain("NOT SYNCED")
  write(place.local, { a: "2" })
  expect(of("running")).toHaveLength(1)
  fs.rmSync(`${door}/shut`)
  await until("ran", 2)
  expect(of("ran")[1].result).toMatchObject({ stdout: "2" })
  expect(of("ran")[1].result.warning).toBeUndefined()
})

it("starts a command again that a lost connection took down, but not one that had ended", async () => {
  const place = warm({ a: "1" })
  const door = scratch()
  const id = await named({ root: place.root, command: ["sh", "-c", 'echo $$ > "$0/pid"; exec "$@"', door] })
  const { of, until } = startWatch(place, { id, cmd: `mkdir ${door}/once && exec sleep 30; echo again` })
  const cut = () => process.kill(Number(fs.readFileSync(`${door}/pid`, "utf8")))
  await eventually(() => expect(fs.existsSync(`${door}/once`)).toBe(true))
  cut()
  await until("ran", 1)
  expect(of("ran")[0].result.stdout).toBe("again\n")
  const syncs = of("synced").length
  cut()
  await until("synced", syncs + 1)
  write(place.local, { "a~": "" })
  await eventually(() => expect(place.onBox()).toHaveProperty(["a~"]))
  expect(of("running")).toHaveLength(2)
})

it("does not restart the command for an editor's swap, lock and backup files", async () => {
  const place = warm({ "src/a.ts": "1" })
  const { of, until } = startWatch(place, { cmd: "cat src/a.ts" })
  await until("ran", 1)
  const names = [".a.ts.swp", ".a.ts.swo", "4913", "a.ts~", "#a.ts#", "a.ts___jb_tmp___", ".a.ts.kate-swp"]
  const litter = { ...Object.fromEntries(names.map((name) => [name, ""])), ".#a.ts": { link: "me@host.1" } }
  write(`${place.local}/src`, litter)
  await eventually(() => expect(place.onBox()).toEqual(readCheckout(place.local)))
  for (const name of Object.keys(litter)) fs.unlinkSync(`${place.local}/src/${name}`)
  await eventually(() => expect(place.onBox()).toEqual({ "src/a.ts": "1" }))
  write(place.local, { "src/a.ts": "2" })
  await eventually(() => expect(of("ran").at(-1).result.stdout).toBe("2"))
  expect(of("running")).toHaveLength(2)
})

it("fails at once on a request that is refused", async () => {
  const { run, request } = warm({})
  expect(await run(Effect.flip(Stream.runDrain(watch(request({ commit: "nope" })))))).toMatchObject({ field: "commit" })
})

it("has a real Vite dev server hear of the one edited file only, and serve its new code", async () => {
  const { local, dest, sync } = warm({
    "index.html": "<script type=module src=/src/a.js></script>",
    "src/a.js": "export const v = 1",
    "src/b.js": "export const b = 1",
  })
  await sync()
  const server = await createServer({
    root: dest,
    configFile: false,
    logLevel: "silent",
    cacheDir: scratch(),
    server: { host: "127.0.0.1", port: 0 },
  })
  onTestFinished(() => server.close())
  await server.listen()
  await eventually(() => expect(server.watcher.getWatched()[`${dest}/src`]).toHaveLength(2))
  const served = async () => (await fetch(`${server.resolvedUrls.local[0]}src/a.js`)).text()
  expect(await served()).toContain("v = 1")
  const heard = new Set()
  server.watcher.on("all", (event, path) => heard.add(`${event} ${path}`))
  write(local, { "src/a.js": "export const v = 2" })
  await sync()
  await eventually(async () => expect(await served()).toContain("v = 2"))
  await new Promise((resolve) => setTimeout(resolve, 200))
  expect([...heard]).toEqual([`change ${dest}/src/a.js`])
  expect(read(dest)).toEqual(readCheckout(local))
})
