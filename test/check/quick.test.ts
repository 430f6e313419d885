import { spawnSync } from "node:child_process"
import { rmSync } from "node:fs"
import { join } from "node:path"
import { describe, expect, it } from "vitest"
import type { RelPath } from "../../src/domain/path.ts"
import { Tree } from "../../src/domain/tree.ts"
import { partialText } from "../../src/front/cli/render/check.ts"
import { type ReachRecord, select } from "../../src/verdict/change/reach.ts"
import { commit, scratch, write } from "../support/disk.ts"
import { isLeftToSoak, lacks, lacksProgram } from "../support/needs.ts"
import { startWatch } from "../watch/support.ts"
import { gist, manifest, node_modules, nodeFile, project } from "./support.ts"

const { PATH, TEST_NEWEST_PATH, TEST_NEWEST_RUNNERS, TEST_NEWEST_PYTHON } = process.env

const own = { modules: node_modules.link, path: `${node_modules.link}/.bin:${PATH}`, isLacking: false }
const newest = {
  modules: join(TEST_NEWEST_RUNNERS ?? "", "node_modules"),
  path: `${TEST_NEWEST_RUNNERS}/node_modules/.bin:${TEST_NEWEST_PATH}:${PATH}`,
  isLacking: lacks("the newest Node and test runners", Boolean(TEST_NEWEST_PATH && TEST_NEWEST_RUNNERS)),
}

/** All but `apart` reach `value` or `data.txt`, each in its own way. */
const suite = (head: string, isModule: boolean) => {
  const [end, exported] = isModule ? ["mjs", "export const value ="] : ["js", "exports.value ="]
  const load = (path: string) => (isModule ? `(await import(${path}))` : `require(${path})`)
  const file = (value: string) =>
    `${head}\nit("is one", async (${head.includes("ava") ? "t) => { t.pass();" : ") => {"} ${load('"node:assert"')}.equal(${value}, 1) })\n`
  return {
    broken: { [`src/value.${end}`]: `${exported} 2\n`, "data.txt": "2" },
    files: {
      "data.txt": "1",
      "README.md": "Words.\n",
      [`src/value.${end}`]: `${exported} 1\n`,
      [`src/between.${end}`]: `${exported} ${load(`"./value.${end}"`)}.value\n`,
      [`src/other.${end}`]: `${exported} 1\n`,
      [`test/apart.test.${end}`]: file(`${load(`"../src/other.${end}"`)}.value`),
      [`test/computed.test.${end}`]: file(`${load(`["..", "src", "value.${end}"].join("/")`)}.value`),
      [`test/indirect.test.${end}`]: file(`${load(`"../src/between.${end}"`)}.value`),
      [`test/reads.test.${end}`]: file(`${load('"node:fs"')}.readFileSync("data.txt", "utf8")`),
      [`test/starts.test.${end}`]: file(`${load('"node:child_process"')}.execSync("cat data.txt").toString()`),
    },
  }
}

const PYTHON = {
  broken: { "src/value.py": "value = 2\n", "data.txt": "2" },
  files: {
    "data.txt": "1",
    "conftest.py": "",
    "src/__init__.py": "",
    "src/value.py": "value = 1\n",
    "src/between.py": "from .value import value\n",
    "src/other.py": "value = 1\n",
    "src/kept.py": "import functools\n@functools.lru_cache\ndef data(): return open('data.txt').read()\n",
    "test/test_apart.py": "from src import other\ndef test_one(): assert other.value == 1\n",
    "test/test_between.py":
      "from src import between, kept\ndef test_one(): assert (kept.data(), between.value) == ('1', 1)\n",
    "test/test_computed.py":
      "import importlib\ndef test_one(): assert importlib.import_module('src.between').value == 1\n",
    "test/test_reads.py": "import src.kept\ndef test_one(): assert src.kept.data() == '1'\n",
    "test/test_starts.py": "import os\ndef test_one(): assert os.system('grep -q 1 data.txt') == 0\n",
  },
}

const NODE = suite('import { it } from "node:test"', true)
const REQUIRED = suite('const { it } = require("node:test")', false)
const VITEST = suite('import { it } from "vitest"', true)
const JEST = suite("", false)

const prepared = (cmd: string, files: object, { modules, path } = own) => {
  const { check, folder } = project({ node_modules: { link: modules }, ...manifest({}), ...files })
  const after = (edits: object, more: object = { affected: true }) => {
    write(folder, edits)
    return check({ cmd, setup: false, reruns: 0, env: { PATH: path }, ...more })
  }
  return { after, folder }
}

const summary = (result) => `${gist(result)}, ${result.onlyMine.length} new${partialText(result)}`

describe("a check of the affected test files", () => {
  const python = { ...own, isLacking: lacks("the newest pytest", Boolean(TEST_NEWEST_PYTHON)) }
  const always = [
    ["node --test", NODE, own],
    [`${TEST_NEWEST_PYTHON} -m pytest`, PYTHON, python],
  ] as const
  const inSoak = [
    ["vitest run", VITEST, own],
    ["vitest run --pool=threads", VITEST, own],
    ["vitest run --pool=forks", VITEST, newest],
    ["vitest run --pool threads", VITEST, newest],
    ["jest -i", JEST, own],
    ["jest -w2 --no-cache", JEST, newest],
    ["node --test test/*.mjs", NODE, newest],
    ["node --test test/*.js", REQUIRED, newest],
    ["ava", suite('import it from "ava"', true), newest],
    [`${TEST_NEWEST_PYTHON} -m pytest -n2`, PYTHON, python],
  ] as const
  for (const [cmd, { files, broken }, tools] of [...always, ...(isLeftToSoak ? [] : inSoak)])
    it.skipIf(tools.isLacking)(`finds every failure under ${cmd.replace(/^\S*\//, "")}`, async () => {
      const { after } = prepared(cmd, files, tools)
      expect(await after({})).toMatchObject({ verdict: "passed", affected: { ran: 5, total: 5 } })
      expect(summary(await after(broken))).toBe("broken, 4 new (partial: 4 of 5 test files ran)")
    })

  const oneOfEach = [always[1], inSoak[2], inSoak[4], inSoak[8]]
  for (const [cmd, { files }, tools] of isLeftToSoak ? [] : oneOfEach)
    it.skipIf(tools.isLacking)(`passes with no file to run under ${cmd.replace(/^\S*\//, "")}`, async () => {
      const followed = Object.entries({ ...files, "README.md": "" }).filter(([path]) => !path.includes("starts"))
      const { after } = prepared(cmd, Object.fromEntries(followed), tools)
      await after({})
      expect(summary(await after({ "README.md": "More." }))).toBe("passed, 0 new (partial: 0 of 4 test files ran)")
    })

  const { "test/apart.test.js": apart, "test/reads.test.js": reads, "src/other.js": other } = REQUIRED.files
  const two = { "test/apart.test.js": apart, "test/reads.test.js": reads, "src/other.js": other, "data.txt": "1" }

  it("runs no test for prose, a failing one until it passes, and all for a new file", async () => {
    const { after } = prepared("node --test", { ...two, "README.md": "" })
    await after({})
    expect(summary(await after({ "README.md": "More." }))).toBe("passed, 0 new (partial: 0 of 2 test files ran)")
    expect(summary(await after({ "data.txt": "2" }))).toBe("broken, 1 new (partial: 1 of 2 test files ran)")
    expect(summary(await after({ "data.txt": "1" }))).toBe("passed, 0 new (partial: 1 of 2 test files ran)")
    expect((await after({ "new.txt": "" })).affected).toEqual({ ran: 2, total: 2 })
  })

  it("ends early with failFast only at a new failure", async () => {
    const { after } = prepared("node --test", two)
    const failFast = { failFast: true }
    await after({}, failFast)
    expect(summary(await after({ "data.txt": "2" }, failFast))).toBe(
      "broken stopped-early, 1 new (partial: 1 of 2 test files ran)",
    )
    const mended = await after({ "data.txt": "1" }, failFast)
    expect([summary(mended), mended.tests?.passed]).toEqual(["passed, 0 new", 2])
  })

  it.skipIf(lacksProgram("go"))("finds every failure under go test", async () => {
    const test = (name: string, imports: string, failure: string) =>
      `package ${name}\nimport ("testing"; ${imports})\nfunc TestOne(t *testing.T) { if ${failure} { t.Fail() } }\n`
    const { after } = prepared("go test -vet=off ./...", {
      "go.mod": "module example.invalid/m\ngo 1.18\n",
      "value/value.go": "package value\nconst One = 1\n",
      "between/between.go": 'package between\nimport "example.invalid/m/value"\nconst One = value.One\n',
      "apart/a_test.go": test("apart", "", "false"),
      "indirect/a_test.go": test("indirect", '"example.invalid/m/between"', "between.One != 1"),
      "reads/a_test.go": test("reads", '"os"', 'text, _ := os.ReadFile("../value/value.go"); text[26] != 49'),
      "starts/a_test.go": test(
        "starts",
        '"os/exec"',
        'exec.Command("grep", "-q", "1", "../value/value.go").Run() != nil',
      ),
    })
    const more = { affected: true, env: { GOCACHE: scratch(), CGO_ENABLED: "0" } }
    expect(await after({}, more)).toMatchObject({ verdict: "passed", affected: { ran: 4, total: 4 } })
    const broken = await after({ "value/value.go": "package value\nconst One = 2\n" }, more)
    expect(summary(broken)).toBe("broken, 3 new (partial: 3 of 4 test files ran)")
  })

  it.skipIf(lacksProgram("go"))("runs every Go package again if their imports could not be listed", async () => {
    const go = spawnSync("sh", ["-c", "command -v go"], { encoding: "utf8" }).stdout.trim()
    const text = `#!/bin/sh\ncase "$*" in *-deps*) exit 1 ;; esac\nexec ${go} "$@"\n`
    const test = (imports: string, body: string) =>
      `package a\nimport ("os"; "testing"; ${imports})\nfunc TestOne(t *testing.T) { ${body} }\n`
    const { after } = prepared("go test -vet=off ./...", {
      "go.mod": "module m\ngo 1.18\n",
      "value/value.go": "package value\nconst One = 1\n",
      "reads/a_test.go": test("", 'os.ReadFile("../value/value.go")'),
      "uses/a_test.go": test('"m/value"', 'os.ReadFile("a_test.go"); if value.One != 1 { t.Fail() }'),
    })
    const bin = write(scratch(), { go: { text, mode: 0o755 } })
    const more = { affected: true, env: { GOCACHE: scratch(), CGO_ENABLED: "0", PATH: `${bin}:${PATH}` } }
    expect(gist(await after({}, more))).toBe("passed")
    expect(gist(await after({ "value/value.go": "package value\nconst One = 2\n" }, more))).toBe("broken")
  })

  it("stops a run with failFast at a new failure, and goes on past an old one", async () => {
    const waits = 'if (fs.existsSync("wait")) await new Promise(() => setInterval(() => {}, 1000))'
    const { check, folder } = project({
      ...manifest({ test: "node --test --test-concurrency=1" }),
      "a.test.js": nodeFile({ old: "assert.fail()" }),
      "b.test.js": nodeFile({ fresh: 'assert(!fs.existsSync("wait"))' }),
      "c.test.js": nodeFile({ last: waits }),
    })
    const stages: string[] = []
    const after = (edits: object) => {
      write(folder, edits)
      return check({ failFast: true, reruns: 0 }, { onStage: (message) => stages.push(message) })
    }
    expect(await after({ "note.txt": "" })).toMatchObject({ verdict: "no-new-failures", tests: { passed: 2 } })
    stages.length = 0
    const broken = await after({ wait: "" })
    expect([gist(broken), broken.onlyMine]).toEqual(["broken stopped-early", [expect.stringContaining("fresh")]])
    expect(stages.filter((stage) => stage.startsWith("Failed"))).toEqual([expect.stringMatching(/may be new: .*fresh/)])
  })

  it("stops it also after more failures than are shown", async () => {
    const tap = "echo 1..11; for n in $(seq 11); do echo not ok $n old$n; done; exit 1"
    const waits = 'if (fs.existsSync("wait")) await new Promise(() => setInterval(() => {}, 1000))'
    const checks = { tap, unit: "node --test --test-concurrency=1" }
    const files = {
      "boxsync.json": JSON.stringify({ checks }),
      "a.test.js": nodeFile({ fresh: 'assert(!fs.existsSync("wait"))' }),
      "b.test.js": nodeFile({ last: waits }),
    }
    const result = await project(files, { wait: "" }).check({ failFast: true, reruns: 0, timeoutSec: 30 })
    expect([result.verdict, result.exec.timedOut]).toEqual(["broken", false])
  })

  it("is made on each save by a watch, from a subfolder too", async () => {
    const { folder, run, request } = project({ ...two, ...manifest({ test: "node --test" }) })
    const { of, until } = startWatch(
      { run, request },
      { check: true, dest: "app", setup: false, localPath: `${folder}/src` },
    )
    await until("checked", 1)
    write(folder, { "data.txt": "01" })
    await until("checked", 2)
    expect(of("checked").map(({ result }) => summary(result))).toEqual([
      "passed, 0 new",
      "passed, 0 new (partial: 1 of 2 test files ran)",
    ])
  })

  const SETS = 'module.exports = () => { process.env.VALUE = require("./src/other.js").value }'
  const USES = 'it("is set", () => { if (process.env.VALUE !== "1") throw new Error("no") })'
  const jest = { "test/apart.test.js": JEST.files["test/apart.test.js"], "test/uses.test.js": USES }
  const direct = (name: string) => ({ [`test/${name}.test.js`]: JEST.files["test/apart.test.js"] })
  const hidden = [
    [
      "a build",
      "cp src/other.js made.js && node --test",
      { ...two, "test/made.test.js": apart?.replace("src/other", "made") },
    ],
    ["Jest's global set-up", "jest -i --globalSetup ./all.js", { ...jest, "all.js": SETS }],
    [
      "Vitest's global set-up",
      "vitest run --globals",
      {
        ...jest,
        "all.mjs": 'import { value } from "./src/other.js"\nexport default () => { process.env.VALUE = value }',
        "vitest.config.mjs": 'export default { test: { globalSetup: "all.mjs" } }',
      },
    ],
    [
      "Vitest's settings",
      "vitest run --globals",
      {
        ...jest,
        "vitest.config.mjs":
          'import other from "./src/other.js"\nexport default { test: { env: { VALUE: String(other.value) } } }',
      },
    ],
    [
      "a worker without isolation",
      "vitest run --globals --no-isolate --no-file-parallelism",
      { ...direct("one"), ...direct("two") },
    ],
  ] as const
  for (const [way, cmd, files] of isLeftToSoak ? [] : hidden)
    it(`finds a failure that comes through ${way}`, async () => {
      const { after } = prepared(cmd, { "src/other.js": other, ...files })
      expect(gist(await after({}))).toBe("passed")
      expect((await after({ "src/other.js": "exports.value = 2\n" })).onlyMine).toHaveLength(2)
    })

  // The other test reads the file plainly, so an edit to it casts no doubt of its own.
  const styles = (tools: typeof own) => ({
    tools,
    cmd: "vitest run --globals",
    path: "inner.css",
    files: {
      "outer.css": '@import "./inner.css";',
      "uses.test.js": 'import css from "./outer.css?inline"\nit("is red", () => expect(css).toContain("red"))',
      "other.test.js": 'import "./inner.css"\nit("loads", () => {})',
      "apart.test.js": 'it("is apart", () => {})',
      "vitest.config.mjs": "export default { test: { css: true } }",
    },
  })
  const inNode = (path: string, text: string, tools = own) => ({
    tools,
    cmd: "node --test",
    path,
    files: {
      "uses.test.js": nodeFile({ uses: `assert.match(${text}, /red/)` }),
      "other.test.js": nodeFile({ reads: `fs.readFileSync("${path}")` }),
    },
  })
  const roundabout = {
    "a style sheet that another takes in": styles(own),
    "the same under the newest Vitest, which has a cache": styles(newest),
    "a Blob": inNode("data.txt", 'await (await fs.openAsBlob("data.txt")).text()'),
    "a file of variables": inNode("test.env", '(process.loadEnvFile("test.env"), process.env.SHADE)', newest),
    "a size under pytest": {
      tools: python,
      cmd: `${TEST_NEWEST_PYTHON} -m pytest`,
      path: "data.txt",
      files: {
        "test_uses.py": "import os\ndef test_one(): assert os.stat('data.txt').st_size == len('SHADE=red')\n",
        "test_other.py": "def test_one(): open('data.txt').close()\n",
      },
    },
  }
  for (const [way, { tools, cmd, path, files }] of Object.entries(roundabout))
    it.skipIf(tools.isLacking)(`finds a failure that comes through ${way}`, async () => {
      const holding = (color: string) => ({
        [path]: path.endsWith(".css") ? `a { color: ${color} }` : `SHADE=${color}`,
      })
      const { after } = prepared(cmd, { ...files, ...holding("red") }, tools)
      expect(gist(await after({}))).toBe("passed")
      expect((await after(holding("blue"))).onlyMine).toEqual([expect.stringContaining("uses.")])
    })

  for (const [which, tools] of Object.entries(isLeftToSoak ? {} : { own, newest }))
    it.skipIf(tools.isLacking)(
      `leaves out the tests that load no edited style sheet, under the ${which} Vitest`,
      async () => {
        const { cmd, files } = styles(tools)
        const { after } = prepared(cmd, { ...files, "inner.css": "a { color: red }" }, tools)
        await after({})
        expect(summary(await after({ "outer.css": "" }))).toBe("broken, 1 new (partial: 1 of 3 test files ran)")
      },
    )

  it.skipIf(isLeftToSoak)("acquits an old failure, and still sees a test that is silenced", async () => {
    const { after, folder } = prepared("node --test", { ...two, "test/old.test.js": apart?.replace(", 1)", ", 3)") })
    await after({})
    expect(summary(await after({ "data.txt": "01" }))).toBe("no-new-failures, 0 new (partial: 2 of 3 test files ran)")
    const silenced = { "data.txt": "2", "test/reads.test.js": reads?.replace('it("', 'it.skip("') }
    expect(summary(await after(silenced))).toBe("broken, 1 new (partial: 2 of 3 test files ran)")
    rmSync(`${folder}/data.txt`)
    expect((await after({})).affected).toEqual({ ran: 3, total: 3 })
  })
})

it("syncs the baseline while the tests run, if the last check needed one", async () => {
  const { check, folder } = project({ "a.txt": "" }, { "b.txt": "" })
  await check({ cmd: "false", reruns: 0 })
  commit(write(folder, { "later.txt": "" }))
  const cmd = 'until [ -e "$(pwd | sed "s/mine$/base/")/later.txt" ]; do sleep 0.05; done'
  expect((await check({ cmd, base: "HEAD" })).exec?.exitCode).toBe(0)
})

it("syncs the baseline while the tests run, from their first failure on", async () => {
  const waits = 'while (!fs.existsSync(process.cwd().replace(/mine$/, "base") + "/a.test.js"))'
  const tests = nodeFile({
    red: "assert.fail()",
    waits: `${waits} await require("node:timers/promises").setTimeout(50)`,
  })
  const { check } = project({ "a.test.js": tests }, { "b.txt": "" })
  expect(await check({ cmd: "node --test", reruns: 0, timeoutSec: 60 })).toMatchObject({
    alreadyFailing: ["a.test.js > red"],
    exec: { exitCode: 1 },
  })
})

it("names one cause where nothing has changed and set-up fails", async () => {
  const cmd = 'for left in 3 2 1; do echo "error: try again, $left left"; done; echo "error: no such host"; exit 1'
  const { check } = project({ "boxsync.json": JSON.stringify({ cmd: "true", setup: [{ cmd, out: ["made"] }] }) })
  const message = expect.stringMatching(/It said:\nerror: try again, 3 left\nerror: no such host$/)
  expect((await check()).doubts).toEqual([{ code: "setup-failed", message }])
})

describe("the choice of test files", () => {
  const names = [
    "a.js",
    "b.js",
    "all.js",
    "unread.js",
    "package.json",
    "tsconfig.json",
    "notes.md",
    "a.db",
  ] as Array<RelPath>
  const testFile = (scope: string, reads: number[], hasPassed = true) => ({
    pick: { runner: "Jest", folder: "", scope },
    hasPassed,
    reads,
  })
  const record: ReachRecord = {
    files: names.map((path) => [path, 0o644, "old"]),
    shared: [2],
    testFiles: [testFile("a", [0, 2, 4, 5, 7]), testFile("b", [1]), testFile("red", [], false), testFile("wide", [-1])],
  }
  const entry = (hash: string, mode = 0o644) => ({ mode, hash, size: 1 })
  const recorded = Tree.of(new Map(names.map((path) => [path, entry("old")])))

  it.each([
    ["nothing", {}, [], "a b"],
    ["a file that differs from the record, though not from the base", { "a.js": entry("new") }, [], "b"],
    ["a file of the change that is as recorded", {}, ["b.js"], "a"],
    ["prose", { "notes.md": entry("new") }, [], "a b"],
    ["a file that is read for all", { "all.js": entry("new") }, [], ""],
    ["a file that no test was seen to read", { "unread.js": entry("new") }, [], ""],
    ["a database, though a test reads it", { "a.db": entry("new") }, [], ""],
    ["a manifest", { "package.json": entry("new") }, [], ""],
    ["a compiler's settings", { "tsconfig.json": entry("new") }, [], ""],
    ["a mode", { "a.js": entry("old", 0o755) }, [], ""],
    ["a renamed file", { "notes.md": undefined, "other.md": entry("old") }, [], ""],
  ])("after %s", (_, edits, changed, spared) => {
    const tree = recorded.with(new Map(Object.entries(edits)) as never)
    const { unreached, doubt } = select(record, tree, changed as Array<RelPath>)
    expect(doubt === undefined ? unreached.map(({ scope }) => scope).join(" ") : "").toBe(spared)
  })
})
