// Set-up for a tree that is boxsync's alone.
import { existsSync, readFileSync, rmSync } from "node:fs"
import * as Effect from "effect/Effect"
import { expect, it } from "vitest"
import { allJobs } from "../../src/agent/jobs/store.ts"
import { Box } from "../../src/box/service.ts"
import { Fs } from "../../src/fs/service.ts"
import { prepareClean } from "../../src/ops/prepare/prepare.ts"
import { setupOf } from "../../src/ops/prepare/setup.ts"
import { write } from "../support/disk.ts"
import { checkout, counter, settings, statesOf } from "./support.ts"

const cleanRoom = (files) => {
  const it = checkout(files)
  const within = async (use = (prepared) => prepared) => {
    await it.sync()
    return it.run(
      Effect.gen(function* () {
        const boxes = yield* Box
        const box = yield* boxes.resolve(it.request().id)
        const place = { box, endpoint: yield* boxes.connect(box), folder: "app", tree: "mine", isJustSynced: true }
        const prepared = yield* prepareClean(place, setupOf(yield* (yield* Fs).project(it.local), {}))
        return yield* Effect.promise(async () => use(prepared))
      }).pipe(Effect.scoped),
    )
  }
  const made = () => Object.entries(it.onBox()).filter(([path]) => path.includes("/"))
  return { ...it, within, made: () => Object.fromEntries(made()) }
}

it("undoes what a run did to a step's output, keeps no copy of it, and removes the output of a step that is gone", async () => {
  const { tick, runs } = counter()
  const setup = [{ cmd: `${tick}; mkdir -p dist/deep; echo 1 | tee dist/a > dist/deep/b`, inputs: [], out: ["dist"] }]
  const { within, dest, made, edit } = cleanRoom(settings({ setup }))
  await within()
  const fresh = made()
  write(dest, { "dist/deep/added": "" })
  expect([statesOf((await within()).setup), made()]).toEqual([["current"], fresh])
  write(dest, { "dist/a": "2\n", "dist/more/added": "" })
  rmSync(`${dest}/dist/deep`, { recursive: true })
  const { setup: states, notes } = await within()
  expect([statesOf(states), made(), notes, runs()]).toEqual([["restored"], fresh, [], 1])
  edit(settings({}))
  await within()
  expect(made()).toEqual({})
})

it("takes what a step writes beside its out for its output too", async () => {
  const { within, dest, made, edit } = cleanRoom({
    ...settings({ setup: [{ cmd: "mkdir gen; touch gen/$(cat a)" }] }),
    a: "1",
  })
  expect((await within()).made).toEqual(["gen"])
  expect(statesOf((await within()).setup)).toEqual(["current"])
  rmSync(`${dest}/gen/1`)
  expect([statesOf((await within()).setup), made()]).toEqual([["ran"], { "gen/1": "" }])
  edit({ a: "2" })
  await within()
  expect(made()).toEqual({ "gen/2": "" })
})

it("starts services with empty data, runs their prepare line, and ends them with the scope", async () => {
  const cmd = "echo up; exec sleep 600"
  const db = { cmd, readyLog: "up", prepare: 'sh migrate.sh >> "$DATA/rows"', env: { DATA: "$BOXSYNC_DATA" } }
  const { within, root, edit } = cleanRoom({ ...settings({ services: { db } }), "migrate.sh": "echo row" })
  const running = () => allJobs(root).filter(({ state }) => state === "running").length
  for (const _ of [1, 2]) {
    const { DATA } = await within(({ env, services }) => {
      const rows = readFileSync(`${env.DATA}/rows`, "utf8")
      expect([statesOf(services), rows, running()]).toEqual([["started"], "row\n", 1])
      return env
    })
    expect([running(), existsSync(DATA)]).toEqual([0, false])
  }
  edit({ "migrate.sh": "echo nonsense >&2; exit 3" })
  expect(await within((prepared) => ({ ...prepared, running: running() }))).toMatchObject({
    ok: false,
    services: [{ state: "failed", exitCode: 3, stderr: "nonsense\n" }],
    notes: [{ code: "service-failed", isReady: true }],
    running: 0,
  })
})

it("takes no output that was made beside somebody's files, and counts files outside a step's dir", async () => {
  const setup = [{ dir: "sdk", cmd: "mkdir dist; cat ../shared ../by-hand > dist/all; true", out: ["dist"] }]
  const { within, go, root, made, edit } = cleanRoom({ ...settings({ setup }), "sdk/.keep": "", shared: "1" })
  write(root, { "other/by-hand": "x" })
  expect((await go({ dest: "other", cmd: "cat sdk/dist/all" })).exec.stdout).toBe("1x")
  await within()
  expect(made()["sdk/dist/all"]).toBe("1")
  edit({ shared: "2" })
  await within()
  expect(made()["sdk/dist/all"]).toBe("2")
})
