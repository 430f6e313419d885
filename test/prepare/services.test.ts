import { existsSync, readFileSync, rmSync } from "node:fs"
import { afterEach, expect, it, onTestFinished, vi } from "vitest"
import { allJobs, readJob, stopJob } from "../../src/agent/jobs/store.ts"
import { inputsOfService } from "../../src/agent/prepare/service-inputs.ts"
import { Tree } from "../../src/domain/tree.ts"
import { CHECKOUT } from "../support/cli.ts"
import { scratch, write } from "../support/disk.ts"
import { lacks, lacksProgram } from "../support/needs.ts"
import { checkout, settings, statesOf } from "./support.ts"

afterEach(() => void vi.unstubAllEnvs())

const serving = (files) => {
  const it = checkout(files)
  onTestFinished(() => Promise.all(allJobs(it.root).map(({ jobId }) => stopJob(it.root, jobId))))
  return { ...it, isRunning: ({ jobId }) => readJob(it.root, jobId).state === "running" }
}

/** It answers with how often it was asked, and counts that in its data folder. */
const SERVER = `const fs = require("fs"), file = process.env.BOXSYNC_DATA + "/asked"
require("http").createServer((_, reply) => { fs.appendFileSync(file, "x"); reply.end(fs.readFileSync(file)) }).listen(process.env.PORT, "127.0.0.1")`
const ASK = `node -e 'fetch(process.env.URL).then((reply) => reply.text()).then(console.log)'`
const web = { cmd: "node server.js", env: { URL: "http://127.0.0.1:$PORT/", DATA: "$BOXSYNC_DATA" } }
const withWeb = () => serving({ ...settings({ cmd: ASK, services: { web } }), "server.js": SERVER })

it("keeps a service up between runs, and starts it afresh when it dies or its definition changes", async () => {
  const { go, edit, root, dest, isRunning } = withWeb()
  let last: { jobId: string; state: string }
  const seen = async () => {
    const { services, exec } = await go()
    if (last && services[0].state === "started") expect(isRunning(last)).toBe(false)
    last = services[0]
    return `${last.state} ${exec.stdout.trim()}${exec.stderr}`
  }
  expect(await seen()).toBe("started x")
  expect(await seen()).toBe("running xx")
  await stopJob(root, last.jobId)
  expect(await seen()).toBe("started x")
  edit({ "required.js": "" })
  expect(await seen()).toBe("started x")
  edit(settings({ cmd: ASK, services: { web: { ...web, inputs: ["*.js"] } } }))
  expect(await seen()).toBe("started x")
  edit({ other: "" })
  expect(await seen()).toBe("running xx")
  edit({ "required.js": "1" })
  expect(await seen()).toBe("started x")
  edit(settings({ cmd: ASK, env: { MODE: "other" }, services: { web } }))
  expect(await seen()).toBe("started x")
  rmSync(dest, { recursive: true })
  expect(await seen()).toBe("started x")

  const { exec } = await go({ cmd: 'printf "$URL $DATA"', env: { URL: "mine" } })
  const [url, data] = exec.stdout.split(" ")
  expect([url, existsSync(`${data}/asked`)]).toEqual(["mine", true])
  edit(settings({ setup: [{ cmd: "true" }] }))
  await go({ cmd: "true" })
  expect([isRunning(last), existsSync(data)]).toEqual([false, false])
})

it.each([
  [{ cmd: "redis-server --port $PORT" }, []],
  [{ cmd: "redis-server conf/redis.conf" }, ["conf/redis.conf"]],
  [{ cmd: "sh db.sh" }, ["conf/redis.conf", "db.sh"]],
  [{ cmd: "./web.sh" }, "all"],
  [{ cmd: "npm start" }, "all"],
  [{ cmd: "other-runtime app.js" }, "all"],
  [{ cmd: "node_modules/.bin/vite" }, "all"],
  [{ cmd: "nginx -p conf/" }, "all"],
  [{ cmd: "sh db.sh", prepare: "psql" }, "all"],
])("starts %j again for %j", async (service, expected) => {
  const files = {
    "app.js": "",
    "conf/redis.conf": "",
    "db.sh": "# no node\nredis-server conf/redis.conf",
    "web.sh": "exec node .",
  }
  const synced = Tree.of(new Map(Object.keys(files).map((path) => [path, { mode: 0o644, hash: "", size: 0 }])))
  const tree = { folder: write(scratch(), files), stateFolder: scratch(), synced }
  expect(await inputsOfService(tree, service)).toEqual(expected === "all" ? Object.keys(files) : expected)
})

it("starts one service for calls that ask at once", async () => {
  const { go } = withWeb()
  const results = await Promise.all([go(), go(), go()])
  expect(results.flatMap(({ services }) => statesOf(services)).sort()).toEqual(["running", "running", "started"])
})

it("stops a service that is idle, but not under a command", async () => {
  vi.stubEnv("BOXSYNC_SERVICE_IDLE_SEC", "2")
  const { go, isRunning } = withWeb()
  const { services, exec } = await go({ cmd: `sleep 3; ${ASK}; printf "$DATA"` })
  const [answer, data] = exec.stdout.split("\n")
  expect(answer).toBe("x")
  await vi.waitFor(() => expect([isRunning(services[0]), existsSync(data)]).toEqual([false, false]), 20_000)
})

it.each([
  ["echo why >&2; exit 3", { exitCode: 3, stderr: "why\n" }, "exit code 3"],
  ["sleep 100 &", { exitCode: 0 }, "foreground"],
  ["echo waiting; sleep 100", { stdout: "waiting\n" }, "not ready in time"],
])("runs no command if the service %j does not become ready", async (cmd, expected, note) => {
  const { go, isRunning } = serving(settings({ cmd: "true", services: { db: { cmd } } }))
  const result = await go({ timeoutSec: "exitCode" in expected ? 60 : 2 })
  expect(result).toMatchObject({
    ok: false,
    services: [{ state: "failed", ...expected }],
    notes: [expect.stringContaining(note)],
  })
  expect([result.exec, isRunning(result.services[0])]).toEqual([undefined, false])
})

const SUITE = `set -e
sql() { psql -Atqc "$1" "$DATABASE_URL"; }
sql "drop table if exists users; create table users (name text $(cat constraint))"
sql "create table if not exists runs (tree text); insert into runs values ('$PWD')"
[ "$(sql "select count(distinct tree) from runs")" = 1 ] && echo "ok 1 - has a database of its own"
if sql "insert into users values (null)"; then echo "ok 2 - takes a user with no name"; echo 1..2
else echo "not ok 2 - takes a user with no name"; echo 1..2; exit 1; fi`

it.skipIf(lacksProgram("psql") || lacks("PostgreSQL's server", existsSync("/usr/lib/postgresql")))(
  "gives each tree a PostgreSQL of its own, by the entry in the docs",
  async () => {
    const page = readFileSync(`${CHECKOUT}docs/setup.md`, "utf8").split("\n## Services")[1]
    const [file, script] = [...page.matchAll(/^```\w+\n(.*?)^```/gms)].map(([, text]) => text)
    const { go, edit } = serving({
      "boxsync.json": file,
      "scripts/test-db.sh": script,
      "suite.sh": SUITE,
      constraint: "",
    })
    edit({ constraint: "not null" })
    for (const state of ["started", "running"]) {
      const { services, baselineServices, exec } = await go({ cmd: "sh suite.sh", baseline: "HEAD" })
      expect([...services, ...baselineServices]).toMatchObject([{ state }, { state }])
      expect(services[0].port).not.toBe(baselineServices[0].port)
      expect(exec).toMatchObject({ verdict: "broken", onlyMine: ["takes a user with no name"] })
      expect(exec.stdout).toContain("ok 1 - has a database of its own")
    }
  },
)
