import { existsSync, readdirSync, rmSync } from "node:fs"
import { describe, expect, it, vi } from "vitest"
import { pull } from "../../src/front/operations/pull.ts"
import { createClient } from "../../src/front/promise.ts"
import { boxFor, boxsync, boxsyncJson, shell } from "../support/cli.ts"
import { read, repo, scratch, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"
import { checkout, counter, settings, statesOf } from "./support.ts"

const COPY = "mkdir dist && cat src/* > dist/all"

const building = (step = {}, files = {}) => {
  const { tick, runs } = counter()
  const setup = [{ cmd: `${tick}; ${COPY}`, inputs: ["src/**"], out: ["dist"], ...step }]
  const it = checkout({ ...settings({ cmd: "cat dist/all", setup }), "src/a": "1", notes: "", ...files })
  const seen = async (fields = {}) => {
    const { setup, exec } = await it.go(fields)
    return `${statesOf(setup)} ${exec?.stdout}`
  }
  return { ...it, runs, seen }
}

it("runs a step when its inputs change, and otherwise keeps or restores its output", async () => {
  const { seen, edit, runs, dest, go } = building()
  expect((await go()).setup).toEqual([
    { dir: ".", cmd: expect.stringContaining(COPY), state: "ran", durationMs: expect.any(Number) },
  ])
  edit({ notes: "no input" })
  expect(await seen()).toBe("current 1")
  edit({ "src/a": "2" })
  expect(await seen()).toBe("ran 2")
  edit({ "src/a": "1" })
  expect(await seen()).toBe("restored 1")
  expect(await seen({ dest: "second" })).toBe("restored 1")
  write(dest, { "dist/all": "edited on the box" })
  expect([await seen(), await seen({ dest: "second" })]).toEqual(["restored 1", "current 1"])
  rmSync(dest, { recursive: true })
  expect([await seen(), runs()]).toEqual(["restored 1", 2])
})

it("gives the baseline its own output, and skips a step whose folder it lacks", async () => {
  const { go, edit, onBox } = building()
  const setup = [
    { cmd: COPY, inputs: ["src"], out: ["dist"] },
    { dir: "new", cmd: "cp ../src/a made", inputs: ["../src/a"], out: ["made"] },
  ]
  edit({ "src/a": "2", "new/file": "", ...settings({ setup }) })
  const result = await go({ cmd: "true", baseline: "HEAD" })
  expect([statesOf(result.setup), statesOf(result.baselineSetup)]).toEqual([["ran", "ran"], ["ran"]])
  expect([onBox()["dist/all"], onBox()["new/made"], onBox("app-baseline")["dist/all"]]).toEqual(["2", "2", "1"])
})

it("keys a step by the steps before it, its declared variables and its tools", async () => {
  const bin = write(scratch(), { tool: { text: "#!/bin/sh\necho old", mode: 0o755 } })
  const setup = [
    { cmd: "cp a first", inputs: ["a"], out: ["first"] },
    { cmd: "echo $(cat first) $MODE $OTHER $(tool) > second", inputs: [], out: ["second"], env: { MODE: "usual" } },
  ]
  const { go, edit } = checkout({
    a: "1",
    ...settings({ cmd: "cat second", env: { PATH: `${bin}:${process.env.PATH}` }, setup }),
  })
  const seen = async (env?) => go({ env }).then(({ setup, exec }) => `${statesOf(setup)} ${exec.stdout.trim()}`)
  expect(await seen({ OTHER: "x" })).toBe("ran,ran 1 usual old")
  expect(await seen({ OTHER: "y" })).toBe("current,current 1 usual old")
  expect(await seen({ MODE: "mine" })).toBe("current,ran 1 mine old")
  edit({ a: "2" })
  expect(await seen()).toBe("ran,ran 2 usual old")
  write(bin, { tool: "#!/bin/sh\necho newer" })
  expect(await seen()).toBe("current,ran 2 usual newer")
})

it("shows a failed step's output, runs nothing after it, and keeps nothing of it", async () => {
  const setup = [
    { cmd: "mkdir dist; echo half > dist/x; echo said; echo why >&2; exit 7", out: ["dist"] },
    { cmd: "touch later" },
  ]
  const { go, onBox, local } = checkout(settings({ cmd: "touch ran", setup }))
  for (const dest of ["app", "app", "second"]) {
    const result = await go({ dest })
    expect(result).toMatchObject({
      ok: false,
      setup: [{ state: "failed", exitCode: 7, stdout: "said\n", stderr: "why\n" }],
    })
    expect([result.exec, onBox(dest).ran, onBox(dest).later]).toEqual([undefined, undefined, undefined])
  }
  expect(await boxsync(["run"], boxFor(local))).toMatchObject({
    code: 7,
    stdout: "",
    stderr: expect.stringMatching(/said.*failed with exit code 7/s),
  })
})

it("says so when set-up fails in the baseline alone", async () => {
  const { go, edit } = building({ cmd: "test -f fix || { echo lacking; exit 1; }" })
  edit({ fix: "" })
  expect(await go({ baseline: "HEAD" })).toMatchObject({
    ok: false,
    baselineSetup: [{ state: "failed", stdout: "lacking\n" }],
    noteCodes: ["baseline-not-ready"],
  })
})

it("runs once for eight trees that ask at once, from eight processes", async () => {
  const { tick, runs } = counter()
  const setup = [{ cmd: `${tick}; sleep 1; ${COPY}`, out: ["dist"] }]
  const place = boxFor(repo({ ...settings({ cmd: "cat dist/all", setup }), "src/a": "1" }))
  const results = await Promise.all(Array.from({ length: 8 }, (_, at) => boxsyncJson(["run", ".", `tree${at}`], place)))
  expect(results.map(({ json }) => `${statesOf(json.setup)} ${json.exec.stdout}`).sort()).toEqual([
    "ran 1",
    ...Array(7).fill("restored 1"),
  ])
  expect(runs()).toBe(1)
})

it("restores one deep file that was edited, and keeps the edit and what was added", async () => {
  const cmd =
    "for a in $(seq 25); do mkdir -p $(seq -f dist/$a/%g 20); done; cp src/a dist/25/20/deep; cp src/a dist/all"
  const { go, dest, edit, onBox, root } = building({ cmd })
  await go()
  write(dest, { "dist/25/20/deep": "2", "dist/1/mine": "added" })
  const { setup, exec, notes, noteCodes } = await go({ cmd: "cat dist/25/20/deep dist/1/mine" })
  expect([setup, exec.stdout, noteCodes]).toMatchObject([
    [{ state: "restored", overwritten: { count: 1, paths: ["dist/25/20/deep"] } }],
    "1added",
    ["overwritten"],
  ])
  expect(
    (
      await shell(`boxsync pull ${/"path":"(.*?)"/.exec(notes[0])[1]} ${root}/back`, {
        env: { BOXSYNC_BOX: `dir:${root}` },
      })
    ).code,
  ).toBe(0)
  expect(onBox("back")).toEqual({ "dist/25/20/deep": "2" })

  write(dest, { "dist/all": "1" })
  expect(await go()).toMatchObject({ setup: [{ state: "current" }] })
  const refusal = await boxsync(["dests", "remove", "app", "--box", `dir:${root}`])
  expect([refusal.code > 0, refusal.stderr]).toEqual([true, expect.stringContaining("dist/1/mine")])
  edit({ "src/a": "3" })
  expect((await go()).setup).toMatchObject([{ state: "ran", overwritten: { paths: ["dist/1/mine"] } }])
})

it("keeps what lay in out before any step had run", async () => {
  const { go, dest } = building()
  write(dest, { "dist/by-hand": "" })
  expect((await go()).setup).toMatchObject([{ state: "ran", overwritten: { paths: ["dist/by-hand"] } }])
})

it("lets a patch in place reach no other tree and no store, and undoes it even if it keeps size and time", async () => {
  const store = write(scratch(), { "index.js": "good\n" })
  const installed = "node_modules/dep/index.js"
  const { go, root, onBox } = building({
    cmd: `mkdir -p node_modules/dep && ln ${store}/index.js ${installed}`,
    out: ["node_modules"],
  })
  for (const dest of ["app", "second"]) await go({ dest })
  const patch = `touch -r ${installed} ${root}/time; echo evil > ${installed}; touch -r ${root}/time ${installed}`
  for (const [dest, other] of [
    ["second", "app"],
    ["app", "second"],
  ]) {
    await go({ dest, cmd: patch })
    expect([onBox(dest)[installed], onBox(other)[installed], read(store)]).toEqual([
      "evil\n",
      "good\n",
      { "index.js": "good\n" },
    ])
    expect(await go({ dest, cmd: `cat ${installed}` })).toMatchObject({
      setup: [{ state: "restored" }],
      exec: { stdout: "good\n" },
    })
  }
})

it("runs a step again when a shim picks another version, and asks no other script", async () => {
  const { tick, runs } = counter()
  const script = (text) => ({ text: `#!/bin/sh\n${text}`, mode: 0o755 })
  const bin = scratch()
  write(bin, {
    tool: script(`exec ${bin}/tool-$(cat conf/version) "$@"`),
    node: script(`exec ${bin}/tool-$(cat version) "$@"`),
    deploy: script(tick),
    "tool-1": script("echo 1"),
    "tool-2": script("echo 2"),
  })
  const setup = [{ cmd: "deploy; echo $(tool) $(sh uses-node) > made", inputs: [], out: ["made"] }]
  const project = settings({ cmd: "cat made", env: { PATH: `${bin}:${process.env.PATH}` }, setup })
  const { go, edit } = checkout({ ...project, "conf/version": "1", version: "1", "uses-node": "node" })
  const seen = () => go().then(({ setup, exec }) => `${statesOf(setup)} ${exec.stdout.trim()}`)
  expect([await seen(), await seen()]).toEqual(["ran 1 1", "current 1 1"])
  edit({ "conf/version": "2" })
  expect(await seen()).toBe("ran 2 1")
  edit({ version: "2" })
  expect([await seen(), runs()]).toEqual(["ran 2 2", 3])
})

it("does not ask a version manager again after an edit of source code", async () => {
  const { tick, runs } = counter()
  const bin = write(scratch(), { python3: { text: `#!/bin/sh\n${tick}\necho 3 "$@"`, mode: 0o755 } })
  const setup = [{ cmd: "true", inputs: [] }]
  const { go, edit } = checkout(settings({ cmd: "true", env: { PATH: `${bin}:${process.env.PATH}` }, setup }))
  await go()
  edit({ "index.js": "" })
  await go()
  expect(runs()).toBe(1)
  edit({ ".python-version": "" })
  await go()
  expect(runs()).toBe(2)
})

it("gives a step that writes into an earlier output that output as it was made", async () => {
  const setup = [
    { cmd: "mkdir made && echo base > made/file", inputs: [], out: ["made"] },
    { cmd: "cat patch >> made/file", inputs: ["patch"] },
  ]
  const { go, edit, dest } = checkout({ patch: "1", ...settings({ cmd: "cat made/file", setup }) })
  const seen = () => go().then(({ setup, exec, notes = [] }) => `${statesOf(setup)} ${exec.stdout}${notes}`)
  expect([await seen(), await seen()]).toEqual(["ran,ran base\n1", "current,current base\n1"])
  edit({ patch: "2" })
  expect(await seen()).toBe("restored,ran base\n2")
  rmSync(`${dest}/made/file`)
  expect(await seen()).toBe("restored,ran base\n2")
})

it("hands on no output of a step that also wrote beside it, and says so", async () => {
  const { go } = building({ cmd: `${COPY}; touch beside` })
  expect((await go()).notes).toEqual([expect.stringContaining("also wrote beside")])
  expect(await go({ dest: "second", cmd: "cat beside" })).toMatchObject({ ok: true, setup: [{ state: "ran" }] })
})

it("does not hand on output that names its tree, or whose inputs changed meanwhile", async () => {
  const naming = building({ cmd: "mkdir dist && pwd > dist/all" })
  await naming.go()
  expect(await naming.seen()).toBe(`current ${naming.dest}\n`)
  expect(await naming.seen({ dest: "second" })).toBe(`ran ${naming.root}/second\n`)

  const editing = building({ cmd: `echo more >> src/a; ${COPY}` })
  expect((await editing.go()).notes).toEqual([expect.stringContaining("src/a changed while")])
  expect(await editing.seen({ dest: "second" })).toBe("ran 1more\n")
})

it("counts a file made on the box that a glob matches, so that no other tree gets its effect", async () => {
  const { seen, sync, dest } = building()
  await sync()
  write(dest, { "src/b": "2" })
  expect([await seen(), await seen({ dest: "second" })]).toEqual(["ran 12", "ran 1"])
  rmSync(`${dest}/src/b`)
  expect(await seen()).toBe("restored 1")
})

it("takes away the output of a folder that was deleted, and notes that its step was skipped", async () => {
  const { go, local, onBox } = building({ dir: "sdk" }, { "sdk/src/a": "1" })
  expect((await go({ cmd: "cat sdk/dist/all" })).ok).toBe(true)
  rmSync(`${local}/sdk`, { recursive: true })
  expect(await go({ cmd: "cat sdk/dist/all" })).toMatchObject({ ok: false, noteCodes: ["step-skipped"] })
  expect(onBox()["sdk/dist/all"]).toBeUndefined()
})

it("stays current when a later step remakes a part of its output", async () => {
  const setup = [
    { cmd: "mkdir -p made/part && echo 1 > made/part/file", inputs: [], out: ["made"] },
    { cmd: "mkdir made/part && cp a made/part/file", inputs: ["a"], out: ["made/part"] },
  ]
  const { go } = checkout({ a: "2", ...settings({ cmd: "cat made/part/file", setup }) })
  await go()
  for (const [dest, state] of [
    ["app", "current"],
    ["second", "restored"],
  ])
    expect(await go({ dest })).toMatchObject({ setup: [{ state }, { state }], exec: { stdout: "2" } })
})

it("notes a glob that matches nothing", async () => {
  expect((await building({ inputs: ["src/**", "scr/*.ts"] }).go()).notes).toEqual([
    expect.stringContaining("No file matches scr/*.ts"),
  ])
})

it("drops what was used longest ago when the cache is full", async () => {
  vi.stubEnv("BOXSYNC_CACHE_MB", "2.5")
  const { go, edit } = building({ cmd: `${COPY} && head -c 1000000 /dev/zero > dist/large` })
  const states = []
  for (const text of ["1", "2", "1", "3", "1", "2"]) {
    edit({ "src/a": text })
    states.push(...statesOf((await go()).setup))
  }
  vi.unstubAllEnvs()
  expect(states).toEqual(["ran", "ran", "restored", "ran", "restored", "ran"])
})

it("protects out though git does not ignore it", async () => {
  const { go, sync, onBox, run, request } = building()
  expect(await go({ cmd: "touch dist/more" })).not.toHaveProperty("changedInDest")
  expect(await sync({ prune: true })).not.toHaveProperty("staleInDest")
  const { id, localPath } = request()
  await run(pull({ id, path: "app", localPath, changed: true }))
  expect([onBox()["dist/all"], existsSync(`${localPath}/dist`)]).toEqual(["1", false])
})

it("refuses an out that covers a selected file, or lies beyond a link", async () => {
  const covering = building({ out: ["src"] })
  await expect(covering.go()).rejects.toMatchObject({ field: "out", message: expect.stringContaining("src/a") })
  expect([covering.onBox()["src/a"], covering.runs()]).toEqual(["1", 0])

  const elsewhere = write(scratch(), { "kept/file": "" })
  for (const step of [{ out: ["link/kept"] }, { dir: "link", out: ["kept"] }]) {
    await expect(building(step, { link: { link: elsewhere } }).go()).rejects.toMatchObject({
      _tag: "InvalidRequestError",
    })
    expect(readdirSync(`${elsewhere}/kept`)).toEqual(["file"])
  }
})

it("runs no step with setup off, and installs nothing unasked where there is no file", async () => {
  const { go, runs } = building()
  expect(await go({ setup: false, cmd: "true" })).not.toHaveProperty("setup")
  expect(runs()).toBe(0)
  const plain = checkout({ "package.json": '{"dependencies":{"dep":"file:dep.tgz"}}' })
  expect(Object.keys(await plain.go({ cmd: "true" })).sort()).toEqual(["exec", "jobId", "ok", "sync"])
  expect(existsSync(`${plain.root}/.boxsync/steps`)).toBe(false)
})

it("takes cmd, env and shell from the file, unless the call has its own", async () => {
  const { go } = checkout(settings({ cmd: 'echo "$0 $A $B"', env: { A: "file", B: "file" }, shell: "bash" }))
  expect((await go({ env: { B: "call" } })).exec.stdout).toBe("bash file call\n")
  expect((await go({ cmd: 'echo "$0"', shell: "sh" })).exec.stdout).toBe("sh\n")
  const bare = checkout()
  await expect(bare.go()).rejects.toMatchObject({ field: "cmd" })
  expect(existsSync(bare.dest)).toBe(false)
})

it("sets up before each run of a watch's command", async () => {
  const { request, edit } = building()
  const client = createClient()
  const outputs = []
  for await (const event of client.watch(request({ cmd: "cat dist/all" }))) {
    if (event.type === "prepared") outputs.push(...statesOf(event.result.setup))
    if (event.type !== "ran") continue
    if (outputs.push(event.result.stdout) > 2) break
    edit({ "src/a": "2" })
  }
  await client.close()
  expect(outputs).toEqual(["ran", "1", "ran", "2"])
})

describe("build", () => {
  const step = { cmd: COPY, out: ["dist"] }

  it("gives exec's result and a state, and goes by the files as they are on the box", async () => {
    const { sync, build, dest, onBox } = checkout({ "web/src/a": "1" })
    await sync()
    await sync({ dest: "second" })
    expect(await build({ ...step, dir: "app/web", cmd: `echo hi; ${COPY}` })).toMatchObject({
      ok: true,
      state: "ran",
      stdout: "hi\n",
      cwd: "app/web",
    })
    const state = async (dir) => (await build({ ...step, dir })).state
    expect([await state("app/web"), await state("app/web"), await state("second/web")]).toEqual([
      "ran",
      "current",
      "restored",
    ])
    write(dest, { "web/src/a": "edited" })
    expect([await state("app/web"), onBox()["web/dist/all"]]).toEqual(["ran", "edited"])
    expect(await build({ ...step, cmd: "exit 3" })).toMatchObject({ ok: false, state: "failed", exitCode: 3 })
  })

  it("protects its out from a prune", async () => {
    const { sync, build, onBox } = checkout({ "src/a": "1" })
    await sync()
    await build(step)
    await sync({ prune: true })
    expect(onBox()["dist/all"]).toBe("1")
  })

  it("reads a folder that no sync made, and never removes a dest", async () => {
    const { sync, build, root, onBox } = checkout({ a: "1" })
    write(root, { "one/src/a": "1", "two/src/a": "2" })
    for (const dir of ["one", "two"]) await build({ ...step, dir })
    expect(onBox("two")["dist/all"]).toBe("2")
    await sync({ dest: "all/app" })
    for (const fields of [
      { dir: ".", out: ["all"] },
      { dir: ".", out: [".boxsync"] },
      { dir: "one", out: ["../all"] },
      { dir: "none" },
    ])
      await expect(build({ ...step, ...fields })).rejects.toMatchObject({ _tag: "InvalidRequestError" })
    expect(onBox("all/app").a).toBe("1")
  })

  it("works through the command and over MCP, as set-up in sandbox_run does", async () => {
    const place = boxFor(repo({ "src/a": "1", ...settings({ cmd: "cat dist/all", setup: [step] }) }))
    await boxsync(["sync", ".", "app"], place)
    expect((await boxsyncJson(["build", "--dir", "app", "--out", "dist", "--", COPY], place)).json.state).toBe("ran")
    await boxsync(["box", "add", "built", place.id])
    const { call } = await startMcp()
    expect((await call("build", { id: "built", dir: "app", ...step })).result).toMatchObject({
      ok: true,
      state: "current",
    })
    const { result } = await call("run", { id: "built", localPath: place.cwd, dest: "second" })
    expect(result).toMatchObject({ ok: true, setup: [{ state: "restored" }], exec: { stdout: "1" } })
  })
})
