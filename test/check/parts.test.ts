// Projects whose tests are several commands, and runs that are easy to misread.
import { spawnSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { scratch, write } from "../support/disk.ts"
import { lacks, lacksProgram } from "../support/needs.ts"
import { gist, manifest, node_modules, nodeFile, project } from "./support.ts"

const README = { "README.md": "harmless\n" }
const RED = { "a.test.js": nodeFile({ fine: 'require("./lib.js")', old: "assert.fail('no')" }), "lib.js": "" }
const env = { npm_config_update_notifier: "false", PATH: `${resolve("node_modules/.bin")}:${process.env.PATH}` }
const quick = { setup: false, reruns: 1, env }
const hasPytest = spawnSync("/usr/bin/python3", ["-c", "import pytest"]).status === 0

describe("a rerun", () => {
  /** The test logs its folder and variables, and each start of npm is logged too. */
  const checked = async (scripts, more = {}, npmrc = "") => {
    const seen =
      "fs.appendFileSync(process.env.LOG + process.env.BOXSYNC_TREE, JSON.stringify([process.cwd(), process.env]) + '\\n')"
    const files = {
      ...manifest({}, { workspaces: ["pkg", "other"] }),
      "other/package.json": JSON.stringify({ name: "other", scripts: { test: "true" } }),
      "pkg/package.json": JSON.stringify({ name: "pkg", scripts }),
      ".npmrc": npmrc,
      "pkg/a.test.js": nodeFile({ works: `${seen}; assert.ok(require("./lib.js"))` }),
      "pkg/lib.js": "module.exports = true",
    }
    const text = `#!/bin/sh\necho "$BOXSYNC_TREE npm 0" >> "$LOG"; PATH=\${PATH#*counting:}; exec "\${0##*/}" "$@"`
    const bin = write(`${scratch()}/counting`, { npm: { text, mode: 0o755 }, yarn: { text, mode: 0o755 } })
    const { check, runsOf, log } = project(files, { "pkg/lib.js": "module.exports = false" })
    const result = await check({
      setup: false,
      reruns: 2,
      cmd: "npm test -w pkg",
      env: { ...env, PATH: `${bin}:${env.PATH}:${process.env.TEST_INSTALLERS_PATH}` },
      ...more,
    })
    expect(result).toMatchObject({ verdict: "broken", onlyMine: [expect.stringMatching(/pkg.*works$/)] })
    const trees = ["mine", "baseline"]
    const surroundings = trees.map((tree) =>
      readFileSync(log + tree, "utf8")
        .trim()
        .split("\n"),
    )
    return { starts: trees.map((tree) => runsOf(tree, "npm")), surroundings }
  }

  it("starts the only script without npm, with the folder and variables that npm gave it in that tree", async () => {
    const { starts, surroundings } = await checked({ test: "node --test" }, {}, "node-options=--no-deprecation\n")
    expect(starts).toEqual([1, 1])
    for (const lines of surroundings) {
      const [first, ...later] = lines.map((line) => JSON.parse(line.replace(/probes\/\w+|\\"run\\":.*?}/g, "")))
      expect(first[1]).toMatchObject({ npm_lifecycle_event: "test", NODE_OPTIONS: "--no-deprecation" })
      expect(later).toEqual([first, first])
    }
  })

  it.skipIf(lacks("Yarn 1", process.env.TEST_INSTALLERS_PATH !== undefined))(
    "starts it without Yarn 1 too",
    async () => {
      expect((await checked({ test: "node --test" }, { cmd: "yarn --cwd pkg test" })).starts).toEqual([1, 1])
    },
  )

  it.each([
    ["failFast has ended", "node --test && sleep 100", { failFast: true }],
    ["recorded what each file reaches", "node --test", { affected: true }],
  ])("does so after a run that %s", async (_, test, more) => {
    const { starts, surroundings } = await checked({ test }, more)
    expect(starts).toEqual([1, 1])
    expect(surroundings.map(({ length }) => length)).toEqual([3, 3])
  })

  it.each([
    ["another script runs too", { pretest: "echo > made", test: "node --test" }, {}],
    ["another member has one", { test: "node --test" }, { cmd: "npm test --workspaces" }],
    ["a program stands before it", { test: "node --test" }, { cmd: "nice npm test -w pkg" }],
  ])("goes through npm where %s", async (_, scripts, more) => {
    expect((await checked(scripts, more)).starts).toEqual([3, 3])
  })
})

describe("a chain", () => {
  const typed = {
    ...RED,
    ...manifest({ test: "node --test && npm run types", types: "tsc" }),
    "tsconfig.json": '{ "compilerOptions": { "noEmit": true, "types": [], "lib": ["es5"] }, "files": ["a.ts"] }',
    "a.ts": "export const a: number = 1\n",
  }

  it("in the test script goes on past an old failure, and each part is judged", async () => {
    const { check, folder } = project(typed, README)
    expect(await check(quick)).toMatchObject({
      ok: true,
      verdict: "no-new-failures",
      comparedBy: expect.stringContaining("tsc"),
      exec: { exitCode: 1 },
      parts: [
        { name: "node --test", verdict: "no-new-failures", tests: { passed: 1, failed: 1 } },
        { name: "tsc", verdict: "passed" },
      ],
    })
    write(folder, { "a.ts": 'export const a: number = "1"\n' })
    expect(await check({ ...quick, blame: true })).toMatchObject({
      verdict: "broken",
      failures: [{ test: expect.stringMatching(/^a\.ts: TS2322/), file: "a.ts", line: 1 }],
      alreadyFailing: ["a.test.js > old"],
      culprits: [{ hunks: [{ path: "a.ts" }] }],
    })
  })

  it("that was typed stops as the shell would, and the checks that its doubt prints settle it", async () => {
    const { check, folder } = project(RED, { "lib.js": "// TODO\n" })
    const result = await check({ ...quick, cmd: 'node --test && test -z "$(grep -l TODO lib.js)"' })
    expect(gist(result)).toBe("inconclusive stopped-early")
    write(folder, { "boxsync.json": `{${/"checks".*/.exec(result.doubts[0].message)[0]}}` })
    expect(await check(quick)).toMatchObject({
      verdict: "broken",
      parts: [
        { name: "part1", verdict: "no-new-failures" },
        { name: "part2", verdict: "broken" },
      ],
    })
    expect((await check({ ...quick, only: ["part1"] })).verdict).toBe("no-new-failures")
    await expect(check({ ...quick, only: ["unit"] })).rejects.toThrow(/lacks: unit\. It has part1, part2/)
  })

  it("runs what comes before a failing part once in each tree, and nothing after it again", async () => {
    const note = (name) => `node -e "fs.appendFileSync(process.env.LOG, process.env.BOXSYNC_TREE + ' ${name} 0\\n')"`
    const files = {
      ...manifest({ test: `${note("build")} && cp lib.js out.js && node --test && ${note("after")}` }),
      "a.test.js": nodeFile({ fine: "", works: 'assert.ok(require("./out.js"))' }),
      "lib.js": "module.exports = true",
    }
    const { check, runsOf } = project(files, { "lib.js": "module.exports = false" })
    expect(gist(await check({ ...quick, reruns: 2 }))).toBe("broken")
    const counts = ["mine", "baseline"].map((tree) => [runsOf(tree, "build"), runsOf(tree, "after")])
    expect(counts).toEqual([
      [1, 1],
      [1, 0],
    ])
  })

  it("does not let a flaky test cover for a runner that could not load its tests", async () => {
    const wobbly = `const file = process.env.LOG + process.env.BOXSYNC_TREE; fs.appendFileSync(file, "x"); assert.ok(fs.statSync(file).size % 2 === 0)`
    const files = {
      "a.test.js": nodeFile({ fine: "", wobbly }),
      "test_a.py": "import unittest, lib\nclass A(unittest.TestCase):\n    def test_a(self): pass\n",
      "lib.py": "",
    }
    const result = await project(files, { "lib.py": ")(" }).check({ ...quick, cmd: "python3 -m unittest; node --test" })
    expect([result.verdict, result.flaky.length]).toEqual(["broken", 1])
  })

  it("goes through each package of a workspace, whose tests may have one name", async () => {
    const member = (name, body) => ({
      [`p/${name}/package.json`]: JSON.stringify({ name, scripts: { test: "node --test" } }),
      [`p/${name}/x.test.js`]: nodeFile({ fine: "", works: body }),
      [`p/${name}/lib.js`]: "",
    })
    const files = {
      ...manifest({ test: "pnpm -r test" }),
      "pnpm-workspace.yaml": "packages: [p/*]\nupdateNotifier: false\n",
      ...member("a", "assert.fail('no')"),
      ...member("b", 'require("./lib.js")'),
    }
    const { check, folder } = project(files, README)
    const request = { ...quick, cmd: "pnpm test" }
    expect(await check(request)).toMatchObject({ verdict: "no-new-failures", alreadyFailing: ["a: x.test.js > works"] })
    write(folder, { "p/b/lib.js": "null.x" })
    expect(await check(request)).toMatchObject({
      verdict: "broken",
      failures: [{ test: "b: x.test.js > works", file: "p/b/x.test.js" }],
    })
  })
})

describe("a repository of several projects", () => {
  const files = {
    ...manifest({ test: "node --test" }),
    "a.test.js": nodeFile({ fine: "" }),
    "tool/pyproject.toml": "",
    "tool/tool.py": "ANSWER = 1\n",
    "tool/test_tool.py": "from tool import ANSWER\ndef test_answer(): assert ANSWER == 1\n",
    "web/package.json": '{ "scripts": { "start": "node index.js" } }',
  }

  it.skipIf(lacks("pytest", hasPytest))("tests each that the change touches", async () => {
    const { check, folder } = project(files, README)
    const request = { ...quick, env: { PATH: `/usr/bin:${process.env.PATH}` } }
    expect(await check(request)).toMatchObject({ verdict: "passed", cmd: "npm test" })
    write(folder, { "tool/tool.py": "ANSWER = 2\n" })
    expect(await check(request)).toMatchObject({ verdict: "broken", onlyMine: ["tool: test_tool.py::test_answer"] })
  })

  it("is in doubt about one that nothing tests", async () => {
    expect(gist(await project(files, { "web/index.js": "" }).check(quick))).toBe("inconclusive untested-project")
  })
})

describe("an old failure", () => {
  it("is the same test under an odd or a generated name", async () => {
    const generated = `test("user " + Math.random().toString(36).replace(/[^a-z]/g, "") + "x", () => assert.fail("no"))\n`
    const text = nodeFile({ fine: "", "nul \0 > [x]": "assert.fail('no')" }) + generated
    const result = await project({ "it's.test.js": text }, { "it's.test.js": `// A comment.\n${text}` }).check({
      ...quick,
      cmd: "node --test",
    })
    expect([gist(result), result.alreadyFailing.length]).toEqual(["no-new-failures", 2])
  })

  it("does not hide an error that comes after its file's tests", async () => {
    const { check } = project(RED, { "lib.js": "setTimeout(() => { throw new Error('late') }, 50)" })
    expect(await check({ ...quick, cmd: "node --test" })).toMatchObject({
      verdict: "broken",
      failures: [{ message: expect.stringContaining("late") }],
    })
  })

  it("is run again without the tests that the command leaves out", async () => {
    const test = (name, body) => `it("${name}", () => { ${body} })\n`
    const live = 'require("fs").appendFileSync(process.env.LOG, "any live 0\\n")'
    const text = test("fine", "") + test("pay", "throw new Error('no')") + test("pay live", live)
    const { check, runsOf } = project({ node_modules, "test/a.js": text }, README)
    expect(gist(await check({ ...quick, cmd: "mocha --grep live --invert" }))).toBe("no-new-failures")
    expect(runsOf("any", "live")).toBe(0)
  })

  it.skipIf(lacks("pytest", hasPytest))("that now fails at an earlier assertion is another", async () => {
    const test = "from lib import *\ndef test_fine(): pass\ndef test_old():\n    assert FIRST\n    assert SECOND\n"
    const { check } = project(
      { "test_a.py": test, "lib.py": "FIRST, SECOND = 1, 0" },
      { "lib.py": "FIRST, SECOND = 0, 0" },
    )
    const cmd = "/usr/bin/python3 -m pytest --tb=native"
    expect(gist(await check({ ...quick, cmd }))).toBe("inconclusive different-failure")
  })

  it.skipIf(lacksProgram("go"))("that stops go early is not acquitted", async () => {
    const files = {
      "go.mod": "module m\ngo 1.18\n",
      "lib.go": "package m\nconst Works = true\n",
      "a_test.go": `package m\nimport "testing"\nfunc TestFine(t *testing.T) {}\nfunc TestOld(t *testing.T) { t.Fail() }
func TestLater(t *testing.T) { if !Works { t.Fail() } }`,
    }
    const { check } = project(files, { "lib.go": "package m\nconst Works = false\n" })
    const go = { GOCACHE: scratch(), GOFLAGS: "-vet=off -failfast", CGO_ENABLED: "0" }
    expect(gist(await check({ ...quick, reruns: 0, env: go }))).toBe("inconclusive stopped-early")
  })
})

it("lets a named check find the programs that the project has installed", async () => {
  const files = { node_modules, "test/a.js": 'it("a", () => {})', "boxsync.json": '{ "checks": { "unit": "mocha" } }' }
  expect(await project(files, README).check({ setup: false })).toMatchObject({
    verdict: "passed",
    tests: { passed: 1 },
  })
})

it("ends a runner that has finished and does not exit, and blames the change for that", async () => {
  const files = { node_modules, "test/a.js": 'it("a", () => { require("../lib.js") })', "lib.js": "" }
  const { check } = project(files, { "lib.js": "setInterval(() => {}, 1000)" })
  const result = await check({ ...quick, cmd: "mocha", env: { ...env, BOXSYNC_IDLE_SEC: "1" } })
  expect([gist(result), result.onlyMine]).toEqual(["broken never-exits", [expect.stringMatching(/never exits/)]])
})
