// What an earlier command left on the box, and what the box lacks, must not decide a verdict.

import { existsSync, readdirSync, readFileSync, rmSync, utimesSync } from "node:fs"
import { basename } from "node:path"
import { describe, expect, it } from "vitest"
import { stateFolderOf } from "../../src/agent/status.ts"
import { listDests, removeDest } from "../../src/front/operations/boxes.ts"
import { run as runIn } from "../../src/front/operations/run.ts"
import { isAlive } from "../exec/support.ts"
import { BOXSYNC, start } from "../support/cli.ts"
import { commit, git, read, repo, scratch, write } from "../support/disk.ts"
import { lacks, lacksProgram } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { eventually } from "../support/processes.ts"
import { gist, manifest, nodeFile, project } from "./support.ts"

const README = { "README.md": "harmless\n" }
const quick = { cmd: "node --test", reruns: 1 }
const settings = (values) => ({ "boxsync.json": JSON.stringify(values) })

describe("after a check that passed", () => {
  const built = {
    ".gitignore": "out\n",
    "src/a.js": 'exports.a = require("./b.js")',
    "src/b.js": "",
    "src/a.test.js": nodeFile({ loads: 'require("./a.js")' }),
    "src/c.js": "",
    "src/c.test.js": nodeFile({ other: 'require("./c.js")' }),
  }
  const build = { reruns: 1, cmd: "mkdir -p out && cp src/* out && cd out && node --test" }
  const generated = settings({ setup: [{ cmd: "echo > made.js", out: ["made.js"] }] })
  const needs = (file) => ({ "a.test.js": nodeFile({ loads: `require("./${file}")` }), ".gitignore": "made.js\n" })

  // biome-ignore format: a table
  it.each([
    ["a module that is still required is deleted", built, build, (at) => rmSync(`${at}/src/b.js`), "broken"],
    ["a module goes with its test", built, build, (at) => git(at, "rm", "-q", "src/c.js", "src/c.test.js"), "passed"],
    ["a needed file is deleted and ignored", { ...needs("lib.js"), "lib.js": "" }, quick, (at) => git(write(at, { ".gitignore": "lib.js\n" }), "rm", "-q", "lib.js"), "broken"],
    ["a file that the command rewrote is deleted", { ...needs("lib.js"), "lib.js": "" }, { ...quick, cmd: "sed -i 's/^/ /' *.js; node --test" }, (at) => rmSync(`${at}/lib.js`), "broken"],
    ["a needed step is taken out", { ...needs("made.js"), ...generated }, quick, (at) => write(at, settings({})), "broken"],
  ])("%s", async (_, files, request, change, verdict) => {
    const { check, folder } = project(files, README)
    expect(gist(await check(request))).toBe("passed")
    change(folder)
    expect((await check(request)).verdict).toBe(verdict)
  })

  it("a test that writes its own missing snapshot fails each time", async () => {
    const body = 'const isThere = fs.existsSync("a.snap"); fs.writeFileSync("a.snap", ""); assert.ok(isThere)'
    const { check } = project({ "a.test.js": nodeFile({ fine: "" }) }, { "b.test.js": nodeFile({ matches: body }) })
    expect([gist(await check(quick)), gist(await check(quick))]).toEqual(["broken", "broken"])
  })

  it("only what is kept is still there, and no process", async () => {
    const files = { ...settings({ keep: ["*.cache"] }), "Cargo.toml": "", a: "", "b/c": "" }
    const { check, dest, folder, log } = project(files, README)
    const litter =
      "mkdir -p target deep/er ro; touch target/x deep/er/y.cache deep/z ro/f; chmod 555 ro; rm -r a b; mkdir a; touch a/in b"
    await check({ cmd: `${litter}; sleep 60 >/dev/null 2>&1 & echo $! > ${log}` })
    expect(isAlive(Number(readFileSync(log, "utf8")))).toBe(false)
    expect((await check({ cmd: "true" })).verdict).toBe("passed")
    expect(read(`${dest}-check-mine`)).toEqual({ ...read(folder, ".git"), "target/x": "", "deep/er/y.cache": "" })
  })
})

describe("what users have on the box", () => {
  it("is neither touched nor counted, and a job in dest goes on", async () => {
    const test = nodeFile({ fine: "", needs: 'require("./by-hand.js")' })
    const { check, dest, run, request, folder, log } = project({ ".gitignore": "*.db\n" }, { "a.test.js": test })
    const job = { ...request(), dest: basename(folder), cmd: `echo $$ > ${log}; echo up; exec sleep 60` }
    const { jobId } = await run(runIn({ ...job, background: true, readyLog: "up" }))
    write(dest, { "by-hand.js": "", "data.db": "rows" })
    write(`${dest}-baseline`, { "lib.js": "mine" })
    const before = read(dest)
    expect(gist(await check(quick))).toBe("broken")
    expect([read(dest), read(`${dest}-baseline`)]).toEqual([before, { "lib.js": "mine" }])
    expect([jobId, isAlive(Number(readFileSync(log, "utf8")))]).toEqual([expect.any(String), true])
    await run(removeDest({ id: request().id, dest: basename(folder), force: true }))
  })

  it("is left alone where it has the name of a check's tree", async () => {
    const { refusal, dest } = project({ a: "" })
    write(`${dest}-check-mine`, { notes: "mine" })
    expect((await refusal({ cmd: "true" })).message).toContain("did not make it")
    expect(read(`${dest}-check-mine`)).toEqual({ notes: "mine" })
  })
})

describe("a check's trees", () => {
  it("are listed, outlast a kill without holding up the next check, and go when idle or with dest", async () => {
    const { check, folder, root, trees, log, run, request } = project({ a: "" }, { b: "" })
    const name = basename(folder)
    const cmd = `[ $BOXSYNC_TREE != scratch ] || { touch ${log}; sleep 60; }; ! test -e b`
    const { child, done } = start([BOXSYNC, "check", "--blame", "--box", `dir:${root}`, "--", cmd], { cwd: folder })
    await eventually(() => expect(existsSync(log)).toBe(true))
    child.kill("SIGKILL")
    await done
    const { dests } = await run(listDests({ id: request().id }))
    expect(dests.filter(({ checkOf }) => checkOf === name)).toHaveLength(3)

    const longAgo = new Date(Date.now() - 7.1 * 24 * 3600_000)
    const state = stateFolderOf(root, `${name}-check-mix`)
    for (const file of ["status.json", "sent"]) utimesSync(`${state}/${file}`, longAgo, longAgo)
    const other = repo({ a: "" })
    await check({ localPath: other, dest: "other", cmd: "true" })
    await eventually(() => expect(trees()).not.toContain("dest-check-mix"))
    expect((await check({ cmd: "true" })).verdict).toBe("passed")
    await run(removeDest({ id: request().id, dest: name }))
    expect(trees()).toEqual(["other", "other-check-mine"])
  })

  it("serve one check at a time", async () => {
    const { check, log } = project({ a: "" }, README)
    const cmd = `mkdir ${log} && sleep 0.3 && rmdir ${log}`
    const results = await Promise.all([check({ cmd }), check({ cmd })])
    expect(results.map(gist)).toEqual(["passed", "passed"])
  })

  it("do not share a package that the tests patch in place", async () => {
    const test = nodeFile({ fine: "", uses: 'assert.equal(require("dep"), 1)' })
    const { check, dest, folder } = project(
      { "a.test.js": test, "patch.sh": "", ".gitignore": "node_modules\n" },
      README,
    )
    write(dest, { "node_modules/dep/index.js": "module.exports = 1\n" })
    write(folder, { "patch.sh": "echo 'module.exports = 2' >> node_modules/dep/index.js" })
    const request = { ...quick, cmd: "cat patch.sh | sh; node --test" }
    expect(gist(await check(request))).toBe("broken")
    expect(read(`${dest}/node_modules`)).toEqual({ "dep/index.js": "module.exports = 1\n" })
    write(folder, { "patch.sh": "" })
    expect(gist(await check(request))).toBe("passed")
  })
})

it("takes an inherited path into the checkout for the same place in each tree", async () => {
  const tool = (code) => ({ "bin/tool": { text: `#!/bin/sh\nexit ${code}\n`, mode: 0o755 } })
  const test = nodeFile({
    byPath: 'require("node:child_process").execFileSync("tool")',
    byNodePath: 'require("own")',
    fine: "",
  })
  const { folder, root } = project(
    { "a.test.js": test, "src/own.js": "", ...tool(0) },
    { "src/own.js": "null.x", ...tool(1) },
  )
  const env = { PATH: `${folder}/bin:${process.env.PATH}`, NODE_PATH: `${folder}/src`, BOXSYNC_BOX: `dir:${root}` }
  for (const args of [
    ["check", "--reruns=0"],
    ["run", "--baseline=HEAD"],
  ]) {
    const { stdout } = await start([BOXSYNC, ...args, "--json", "--", "node --test"], { cwd: folder, env }).done
    const result = JSON.parse(stdout)
    expect(args[0] === "run" ? result.exec : result).toMatchObject({ verdict: "broken", onlyMine: { length: 2 } })
  }
})

describe("what stays home", () => {
  const reads = (path) => nodeFile({ fine: "", reads: `fs.readFileSync("${path}"); require("./lib.js")` })
  const BROKEN = { "lib.js": "null.x" }

  it.each([".env", "data/set.csv"])(
    "is a doubt where an old failure may need %s, until it is settled",
    async (path) => {
      const files = { "a.test.js": reads(path), "lib.js": "", ".gitignore": ".env\ndata\n" }
      const { check } = project(files, { ...BROKEN, [path]: "SECRET=hunter2" })
      const result = await check(quick)
      expect(gist(result)).toBe("inconclusive left-home")
      expect(result.doubts[0].message).toMatch(new RegExp(`include: \\["/${path}"\\].*exclude: \\["/${path}"\\]`))
      expect(JSON.stringify(result)).not.toContain("hunter2")
      expect(gist(await check({ ...quick, include: [`/${path}`] }))).toBe("broken")
      expect(gist(await check({ ...quick, exclude: [`/${path}`] }))).toBe("no-new-failures")
    },
  )

  it("is no doubt beside a suite that passes, and is one beside a skip", async () => {
    const files = { "a.test.js": nodeFile({ fine: "" }), ".gitignore": ".env\nnode_modules\n" }
    const { check, folder } = project(files, { ...README, ".env": "", "node_modules/x/index.js": "" })
    expect(gist(await check(quick))).toBe("passed")
    commit(folder, { "b.test.js": nodeFile({ online: "if (!process.env.KEY) t.skip()" }) })
    expect(gist(await check(quick))).toBe("inconclusive left-home")
  })

  it("is no doubt where the command makes it anew", async () => {
    const files = {
      "a.test.js": nodeFile({ fine: 'require("./out/a.js")', old: "assert.fail()" }),
      ".gitignore": "out\n",
    }
    const { check } = project(files, { ...README, "out/a.js": "" })
    expect(gist(await check({ ...quick, cmd: "mkdir out && touch out/a.js && node --test" }))).toBe("no-new-failures")
  })

  it("is a doubt if the change touches it", async () => {
    const { check } = project(
      { "a.test.js": nodeFile({ fine: "" }), "cart.js": "", "other.js": "" },
      { "cart.js": ")(" },
    )
    expect(gist(await check({ ...quick, exclude: ["cart.js"] }))).toBe("inconclusive left-home")
    expect(gist(await check({ ...quick, exclude: ["other.js"] }))).toBe("passed")
  })

  it("is never a submodule that the checkout has, and is a doubt if that is empty", async () => {
    const { check, folder } = project({ "a.test.js": reads("vendor/data"), "lib.js": "" })
    git(folder, "submodule", "add", "-q", repo({ data: "" }), "vendor")
    commit(folder)
    expect(gist(await check({ ...quick, localPath: write(folder, BROKEN) }))).toBe("broken")
    const worktree = `${scratch()}/worktree`
    git(folder, "worktree", "add", "-q", worktree)
    expect(gist(await check({ ...quick, localPath: write(worktree, BROKEN) }))).toBe("inconclusive left-home")
  })
})

const POSTGRES = "/usr/lib/postgresql"

it.skipIf(lacks("PostgreSQL", existsSync(POSTGRES)))(
  "gives each run a database that has just been migrated",
  async () => {
    const [, script] = /```sh\n(# scripts\/test-db\.sh[^`]*)```/.exec(readFileSync("docs/setup.md", "utf8"))
    const psql = `${POSTGRES}/${readdirSync(POSTGRES).at(-1)}/bin/psql`
    const db = {
      cmd: "sh scripts/test-db.sh",
      readyLog: "ready to accept connections",
      prepare: `${psql} -v ON_ERROR_STOP=1 -f migration.sql`,
      env: { PGHOST: "127.0.0.1", PGPORT: "$PORT", PGUSER: "test", PGDATABASE: "postgres" },
    }
    const query = (sql) => `require("node:child_process").execFileSync("${psql}", ["-tAc", "${sql}"]).toString().trim()`
    const test = nodeFile({
      fine: "",
      "starts empty": `assert.equal(${query("select count(*) from carts")}, "0"); ${query("insert into carts values (1)")}; require("./lib.js")`,
    })
    const files = {
      "scripts/test-db.sh": script,
      "migration.sql": "create table carts (id int);",
      "a.test.js": test,
      "lib.js": "",
    }
    const { check, folder } = project({ ...files, ...settings({ services: { db } }) }, README)
    const twice = async () => [gist(await check(quick)), gist(await check(quick))]
    expect(await twice()).toEqual(["passed", "passed"])
    expect(gist(await check({ ...quick, localPath: write(folder, { "lib.js": "null.x" }) }))).toBe("broken")
    write(folder, { "lib.js": "", "migration.sql": "nonsense;" })
    expect(await twice()).toEqual(["broken", "broken"])
  },
)

describe("a second check compiles only what changed", () => {
  it.skipIf(lacksProgram("cargo"))("under Cargo", async () => {
    const crate = (name, more = "") =>
      `[package]\nname = "${name}"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n${more}`
    const { check, folder } = project({
      "Cargo.toml": crate("app", '[dependencies]\nsteady = { path = "steady" }\n'),
      "src/lib.rs": "#[test] fn works() {}",
      "steady/Cargo.toml": crate("steady"),
      "steady/src/lib.rs": "",
    })
    const compiled = async () => (await check({ cmd: "cargo test --offline" })).exec.stderr.match(/(?<=Compiling )\w+/g)
    expect(await compiled()).toEqual(["steady", "app"])
    write(folder, { "src/lib.rs": "#[test] fn works() {} // Edited." })
    expect(await compiled()).toEqual(["app"])
  })

  it.skipIf(lacksProgram("go"))("under Go", async () => {
    const { check, folder } = project({
      "go.mod": "module m\ngo 1.18\n",
      "steady/a.go": "package steady\nconst A = 1\n",
      "app/a.go": 'package app\nimport "m/steady"\nconst A = steady.A\n',
      "app/a_test.go": 'package app\nimport "testing"\nfunc TestA(t *testing.T) {}\n',
    })
    const env = { GOCACHE: scratch(), GOFLAGS: "-vet=off", CGO_ENABLED: "0" }
    const cmd = "go test -x ./app 2>&1 | grep -o -e ' -p m/[a-z]* ' -e '^ok'"
    const compiled = async () => (await check({ cmd, env })).exec.stdout.match(/m\/\w+/g)
    expect(await compiled()).toEqual(["m/steady", "m/app"])
    write(folder, { "app/b.go": "package app\n" })
    expect(await compiled()).toEqual(["m/app"])
  })
})

it.skipIf(lacksNewest())("keeps no trace of a lockfile that pnpm writes by itself", async () => {
  const files = { ...manifest({ test: "node --test" }), "a.test.js": nodeFile({ fine: "" }) }
  const { check } = project(files, README)
  const cmd = "pnpm install --offline && pnpm run test && ls pnpm-lock.yaml"
  expect(gist(await check({ cmd, env: newest.env }))).toBe("passed")
  expect((await check({ cmd: "ls", env: newest.env })).exec.stdout).not.toContain("lock")
})
