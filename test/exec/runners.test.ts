import { spawnSync } from "node:child_process"
import { resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { run } from "../../src/front/operations/run.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { isLeftToSoak, lacks, lacksProgram } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { boxWithBaseline, client, codesOf, newBox, said } from "./support.ts"

const { succeed } = client()
const node_modules = { link: resolve("node_modules") }
const python = ["/usr/bin/python3", "python3"].find((name) => spawnSync(name, ["-c", "import pytest"]).status === 0)
// Colours on, since real logs often have them.
const env = { FORCE_COLOR: "1", GOCACHE: scratch(), GOFLAGS: "-vet=off", CGO_ENABLED: "0" }

/** What `value` gives for each name. A test passes on 1. */
const MINE = { broken: 2, old: 2, fixed: 1 }
const BASELINE = { broken: 1, old: 2, fixed: 2 }

const compared = (cmd, mine, baseline, more = {}) =>
  succeed(exec({ id: boxWithBaseline(mine, baseline).id, cwd: "app", cmd, env: { ...env, ...more }, baseline: true }))

const each = (values, line) =>
  Object.entries(values)
    .map(([name, value]) => line(name, value))
    .join("\n")

// Each project has a second file with a test named "old", which only the change breaks. `pad` moves the lines.
const javascript = (head, assertion, extension) => (values, pad) => ({
  node_modules,
  "package.json": "{}",
  [`a.test.${extension}`]: `${pad}${head}\ndescribe("sums", () => {\n${each(values, (name, value) => `test("${name}", () => { ${assertion(value)} })`)}\n})`,
  [`b.test.${extension}`]: `${head}\ndescribe("sums", () => { test("old", () => { ${assertion(values.broken)} }) })`,
})
const expects = (value) => `expect(${value}).toBe(1)`
const nodeProject = javascript(
  'import { describe, test } from "node:test"; import assert from "node:assert"',
  (value) => `assert.equal(${value}, 1)`,
  "mjs",
)
const inFiles = (extension) => [
  `a.test.${extension} > sums > broken`,
  `b.test.${extension} > sums > old`,
  `a.test.${extension} > sums > old`,
  `a.test.${extension} > sums > fixed`,
]

const goProject = (values, pad) => ({
  "go.mod": "module example.invalid/m\ngo 1.18\n",
  "a/a_test.go": `${pad}package a\nimport "testing"\nfunc TestSums(t *testing.T) {\n${each(values, (name, value) => `t.Run("${name}", func(t *testing.T) { if ${value} != 1 { t.Error("not 1") } })`)}\n}`,
  "b/b_test.go": `package b\nimport "testing"\nfunc TestSums(t *testing.T) { t.Run("old", func(t *testing.T) { if ${values.broken} != 1 { t.Error("not 1") } }) }`,
})
const goNames = ["a > TestSums/broken", "b > TestSums/old", "a > TestSums/old", "a > TestSums/fixed"].map(
  (name) => `example.invalid/m/${name}`,
)

const rustProject = (values, pad) => ({
  "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
  "src/lib.rs": `${pad}${each(values, (name, value) => `#[test] fn ${name}() { assert_eq!(${value}, 1); }`)}`,
  "tests/b.rs": `#[test] fn old() { assert_eq!(${values.broken}, 1); }`,
})

const mochaProject = (values, pad) => {
  const test = (name, value) => `it("${name}", () => require("node:assert").equal(${value}, 1))`
  return {
    node_modules,
    "a.test.js": `${pad}describe("sums", () => {\n${each(values, test)}\n})`,
    "b.test.js": `describe("more", () => { ${test("old", values.broken)} })`,
  }
}

const unittestProject = (values, pad) => {
  const test = (name, value) => `    def test_${name}(self):\n        "Says so."\n        self.assertEqual(${value}, 1)`
  const head = "import unittest\nclass Sums(unittest.TestCase):\n"
  return { "test_a.py": pad + head + each(values, test), "test_b.py": head + test("old", values.broken) }
}

// What a test prints is not taken for another runner's results.
const ctestProject = (values) => ({
  "CTestTestfile.cmake": each(
    { ...values, "old too": values.broken },
    (name, value) => `add_test("${name}" sh -c "echo 'not ok 1 - inner'; test ${value} = 1")`,
  ),
})

const batsProject = (values, pad) => {
  const test = (name, value) => `@test "${name}" {\n  [ ${value} = 1 ]\n}`
  return { "a.bats": `${pad}${each(values, test)}\n`, "b.bats": `${test("old too", values.broken)}\n` }
}

const RUNNERS = [
  {
    cmd: "node_modules/.bin/vitest run --no-cache --no-isolate --no-file-parallelism",
    project: javascript('import { describe, expect, test } from "vitest"', expects, "mjs"),
    names: inFiles("mjs"),
    damaged: "a.test.mjs",
  },
  {
    cmd: "node_modules/.bin/jest -i --transform={} --cacheDirectory=.cache",
    project: javascript("", expects, "js"),
    names: inFiles("js"),
    damaged: "a.test.js",
  },
  { cmd: "node --test --test-reporter=tap", project: nodeProject, names: inFiles("mjs"), damaged: "a.test.mjs" },
  { cmd: "node --test --test-reporter=spec", project: nodeProject, names: inFiles("mjs"), damaged: "a.test.mjs" },
  {
    cmd: `${python} -m pytest`,
    isMissing: lacks("pytest", python !== undefined),
    project: (values, pad) => ({
      "test_a.py": pad + each(values, (name, value) => `def test_${name}(): assert ${value} == 1`),
      "test_b.py": `def test_old(): assert ${values.broken} == 1`,
    }),
    names: ["test_a.py::test_broken", "test_b.py::test_old", "test_a.py::test_old", "test_a.py::test_fixed"],
    damaged: "test_a.py",
  },
  ...["spec", "dot"].map((reporter) => ({
    cmd: `node_modules/.bin/mocha -R ${reporter} '*.test.js'`,
    project: mochaProject,
    names: ["sums > broken", "more > old", "sums > old", "sums > fixed"],
  })),
  ...["", " -v"].map((flags) => ({
    cmd: `python3 -m unittest${flags}`,
    project: unittestProject,
    names: ["test_a.Sums.test_broken", "test_b.Sums.test_old", "test_a.Sums.test_old", "test_a.Sums.test_fixed"],
    damaged: flags === "" && "test_a.py",
  })),
  ...["ctest", "ctest -V -j2"].map((cmd) => ({
    cmd,
    isMissing: lacksProgram("ctest"),
    project: ctestProject,
    names: ["broken", "old too", "old", "fixed"],
  })),
  {
    cmd: "bats .",
    isMissing: lacksProgram("bats"),
    project: batsProject,
    names: ["broken", "old too", "old", "fixed"],
  },
  {
    cmd: "TERM=xterm bats --pretty .",
    isMissing: lacksProgram("bats"),
    project: batsProject,
    names: ["a.bats > broken", "b.bats > old too", "a.bats > old", "a.bats > fixed"],
  },
  {
    cmd: "go test ./...",
    isMissing: lacksProgram("go"),
    project: goProject,
    names: goNames,
    damaged: "a/a_test.go",
    whole: "m/a (",
  },
  { cmd: "go test -v ./...", isMissing: lacksProgram("go"), project: goProject, names: goNames },
  {
    cmd: "cargo test --offline --no-fail-fast",
    isMissing: lacksProgram("cargo"),
    project: rustProject,
    names: ["sums src/lib.rs > broken", "tests/b.rs > old", "sums src/lib.rs > old", "sums src/lib.rs > fixed"],
    damaged: "src/lib.rs",
    whole: "sums (did not compile)",
  },
  ...["node_modules/.bin/tsc --pretty false", "node_modules/.bin/tsc --pretty"].map((cmd) => ({
    cmd,
    project: (values, pad) => ({
      node_modules,
      "tsconfig.json": '{ "compilerOptions": { "noEmit": true, "types": [], "lib": ["es5"] } }',
      "a.ts": `${pad}export {}\n${each(values, (name, value) => (value === 1 ? "" : `$${name}`))}`,
      "b.ts": `export {}\n${values.broken === 1 ? "" : "$old"}`,
    }),
    names: ["a.ts broken", "b.ts old", "a.ts old", "a.ts fixed"].map((name) =>
      name.replace(/ (.*)/, ": TS2304: Cannot find name '$$$1'."),
    ),
    damaged: cmd.endsWith("false") && "a.ts",
  })),
]

for (const { cmd, isMissing, project, names, damaged, whole } of RUNNERS)
  describe.skipIf(isMissing)(cmd, () => {
    const [broken, namesake, old, fixed] = names

    it("puts each failure in its list, also with one name in two files", async () => {
      const result = await compared(cmd, project(MINE, "\n\n"), project(BASELINE, ""))
      expect({ ...result, onlyMine: result.onlyMine.toSorted() }).toMatchObject({
        ok: false,
        onlyMine: [broken, namesake].toSorted(),
        alreadyFailing: [old],
        fixedByMine: [fixed],
        notRun: [],
        verdict: "broken",
      })
      expect(result.doubts).toBeUndefined()
      expect(result.notes).toBeUndefined()
    })

    it("acquits a change that only mends and moves tests", async () => {
      const result = await compared(cmd, project({ ...BASELINE, fixed: 1 }, "\n\n"), project(BASELINE, ""))
      expect(result).toMatchObject({ verdict: "no-new-failures", alreadyFailing: [old], fixedByMine: [fixed] })
    })

    if (!damaged) return
    it("blames a change that does not compile, and calls nothing fixed", async () => {
      const files = project(BASELINE, "")
      const result = await compared(cmd, { ...files, [damaged]: `${files[damaged]}\n)(` }, files)
      expect(result.onlyMine.join()).toContain(whole ?? damaged.replace(".py", ""))
      expect(result).toMatchObject({ verdict: "broken", alreadyFailing: [], fixedByMine: [] })
      expect(result.notRun.toSorted()).toEqual([old, fixed].toSorted())
    })
  })

it.skipIf(lacksProgram("cargo"))("says when cargo stopped before a binary that may hide a failure", async () => {
  const result = await compared("cargo test --offline --quiet", rustProject(MINE, ""), rustProject(BASELINE, ""))
  expect(result).toMatchObject({
    onlyMine: ["sums src/lib.rs > broken"],
    alreadyFailing: ["sums src/lib.rs > old"],
    fixedByMine: ["sums src/lib.rs > fixed"],
  })
  expect(said(result)).toContain("--no-fail-fast")
})

const withBoth = (cmd, project, more) => compared(cmd, project(true), project(false), more)

describe("a new failure does not pass for an old one", () => {
  it("of the same name in another group", async () => {
    const group = (name, fails) => `describe("${name}", () => { it("is # 1", () => { if (${fails}) throw 1 }) })\n`
    const result = await withBoth("node --test --test-reporter=spec", (isMine) => ({
      "a.test.mjs": `import { describe, it } from "node:test"\n${group("A", isMine)}${group("B", !isMine)}`,
    }))
    expect(result).toMatchObject({ onlyMine: ["a.test.mjs > A > is # 1"], alreadyFailing: [] })
  })

  it.each(["tap", "spec"])("that ends a file early, which node's %s reporter does not tell", async (reporter) => {
    const result = await withBoth(`node --test --test-reporter=${reporter}`, (isMine) => ({
      "a.test.mjs": `import { test } from "node:test"
test("old", () => { throw 1 })
test("new", () => new Promise((done) => setTimeout(${isMine ? "() => process.exit(1)" : "done"}, 300)))
test("later", () => { throw 1 })`,
    }))
    expect(result.fixedByMine).toEqual([])
    expect(["broken", "inconclusive"]).toContain(result.verdict)
    expect(codesOf(result)).toContain("stopped-early")
  })

  it.skipIf(lacksProgram("cargo"))("of the same name and file in another crate", async () => {
    const crate = (name, fails) => ({
      [`${name}/Cargo.toml`]: `[package]\nname = "${name}"\nversion = "0.1.0"\n`,
      [`${name}/tests/it.rs`]: `#[test] fn works() { assert!(!${fails}) }`,
    })
    const result = await withBoth("cargo test --offline", (isMine) => ({
      "Cargo.toml": '[workspace]\nmembers = ["a", "b"]',
      ...crate("a", isMine),
      ...crate("b", !isMine),
    }))
    expect(result).toMatchObject({ onlyMine: ["a tests/it.rs > works"], alreadyFailing: [], fixedByMine: [] })
  })

  it.skipIf(lacksProgram("cargo"))("in a cargo target folder that the trees share", async () => {
    const cmd = `CARGO_TARGET_DIR=${scratch()} cargo test --offline --lib`
    expect(await withBoth(cmd, (isMine) => rustProject({ broken: isMine ? 2 : 1 }, ""))).toMatchObject({
      onlyMine: ["sums src/lib.rs > broken"],
      verdict: "inconclusive",
      doubts: expect.arrayContaining([{ code: "foreign-code", message: expect.stringContaining("CARGO_TARGET_DIR") }]),
    })
  })

  it.each(["npm test --workspaces --no-update-notifier", "node_modules/.bin/pnpm -r --no-bail test"])(
    "of the same name in another package: %s",
    async (cmd) => {
      const member = (name, fails) => ({
        [`p/${name}/package.json`]: JSON.stringify({ name, version: "1.0.0", scripts: { test: "sh test" } }),
        [`p/${name}/test`]: fails ? "echo 'not ok 1 - out'; exit 1" : "true",
      })
      const result = await withBoth(cmd, (isMine) => ({
        node_modules,
        "package.json": '{ "workspaces": ["p/*"] }',
        "pnpm-workspace.yaml": "packages: [p/*]\nupdateNotifier: false",
        ...member("a", isMine),
        ...member("b", !isMine),
      }))
      expect(result).toMatchObject({ onlyMine: ["a: out"], notRun: ["b: out"], alreadyFailing: [] })
    },
  )

  it.skipIf(python === undefined).each(["", "-rs"])(
    "that pytest reports in the same words: pytest %s",
    async (flags) => {
      const result = await withBoth(`${python} -m pytest ${flags}`, (isMine) => ({
        "test_a.py": `import pytest
@pytest.mark.parametrize("a", ["x] - old", "x] - ${isMine ? "new" : "gone"}"])
def test_a(a, tmp_path): assert not tmp_path
def test_${"long".repeat(20)}(): assert ${isMine ? "None.x" : "0"}`,
      }))
      expect(result).toMatchObject({
        onlyMine: ["test_a.py::test_a[x] - new]"],
      })
      expect(said(result)).toMatch(/1 test .* another way.*AttributeError/)
    },
  )

  it.skipIf(lacksProgram("go"))("in a go package that prints without newlines and exits early", async () => {
    const result = await withBoth("go test", (isMine) => ({
      "go.mod": "module m\ngo 1.18\n",
      "a_test.go": `package a\nimport ("fmt"; "os"; "testing")
func TestOld(t *testing.T) { t.Fail() }
func TestNew(t *testing.T) { fmt.Print("dots"); if ${isMine} { t.Fail() } }
func TestExit(t *testing.T) { if ${isMine} { os.Exit(1) } }`,
    }))
    expect(result).toMatchObject({
      onlyMine: ["m > TestNew", "m (failed as a whole)"],
      alreadyFailing: ["m > TestOld"],
    })
  })
})

describe.concurrent("an old failure does not hide a new one", () => {
  const fails = (name, isFailing = true) => `it("${name}", () => { if (${isFailing}) throw new Error("no") })\n`
  const FINE = fails("fine", false) + fails("old")

  // biome-ignore format: a table
  it.each([
    ["that Mocha's settings keep from running", (isMine) => ({ ".mocharc.yml": "bail: true", "test/a.js": FINE + fails("new", isMine) })],
    ["behind a hook of Mocha's", (isMine) => ({ "test/a.js": `${FINE}describe("g", () => { before(() => { throw 1 }); ${fails("new", isMine)} })` })],
    ["after an error that makes Mocha give up", (isMine) => ({ "test/a.js": `${FINE}it("late", (done) => { setTimeout(() => { done(); throw new Error("x") }, 1) })\n${fails("new", isMine)}` })],
    ["of the same name in another of Mocha's files", (isMine) => ({ "test/a.js": FINE + fails("x", isMine), "test/b.js": fails("x", !isMine) })],
    ["that a .only leaves out", (isMine) => ({ "test/a.js": isMine ? `it.only("a", () => {})\n${fails("new")}` : `it("a", () => {})\n${fails("new", false)}` })],
    ["that exits with 0 before Mocha has printed a result", (isMine) => ({ "test/a.js": `it("a", () => { if (${isMine}) process.exit(0) })` })],
    ["in a file that Mocha cannot load", (isMine) => ({ "test/a.js": FINE, "test/b.js": isMine ? ")(" : "" })],
  ])("%s", async (_, project) => {
    const [local, { id }] = [repo({ "package.json": "{}", ...project(false) }), newBox()]
    write(local, project(true))
    const cmd = resolve("node_modules/.bin/mocha")
    const { exec: result } = await succeed(run({ id, localPath: local, dest: "app", baseline: "HEAD", cmd }))
    expect(["broken", "inconclusive"], result.stdout).toContain(result.verdict)
  })

  it.skipIf(lacksProgram("ctest")).each([
    ["inside one of CTest's tests", "ctest", "different-failure"],
    ["that CTest stops before", "ctest --stop-on-failure", "stopped-early"],
  ])("%s", async (_, cmd, doubt) => {
    const result = await withBoth(cmd, (isMine) => ({
      "CTestTestfile.cmake": 'add_test(fine true)\nadd_test(suite sh -c "cat log; false")\nadd_test(last true)',
      log: `[  FAILED  ] A.old (${Number(isMine)} ms)\n[${isMine && cmd === "ctest" ? "  FAILED  " : "       OK "}] A.new\n`,
    }))
    expect([result.verdict, codesOf(result)]).toEqual(["inconclusive", [doubt]])
  })

  it("in another subtest of unittest's", async () => {
    const result = await withBoth("python3 -m unittest 2>&1", (isMine) => ({
      "test_a.py": `import unittest
class A(unittest.TestCase):
    def test_fine(self): pass
    def test_sub(self):
        for i in range(2):
            with self.subTest(i=i): assert OK[i]
OK = [0, ${Number(!isMine)}]`,
    }))
    expect(result).toMatchObject({ onlyMine: ["test_a.A.test_sub (i=1)"], alreadyFailing: ["test_a.A.test_sub (i=0)"] })
  })
})

const nodeTest = (name, fails) =>
  `import { test } from "node:test"\ntest("fine", () => {})\ntest("${name}", () => { if (${fails}) throw new Error("no") })`

for (const [version, more, isMissing] of [
  ["today's", { PATH: `${resolve("node_modules/.bin")}:${process.env.PATH}` }, false],
  ["the newest", newest.env, lacksNewest()],
])
  describe.skipIf(isMissing).concurrent(`${version} npm and pnpm`, () => {
    const quiet = { ...more, npm_config_update_notifier: "false", pnpm_config_verify_deps_before_run: "false" }

    it.skipIf(isLeftToSoak && version === "today's").each([
      ["npm test", { test: "node --test a.mjs && node --test b.mjs" }, "inconclusive"],
      ["pnpm test", { pretest: "node --test a.mjs", test: "node --test b.mjs" }, "inconclusive"],
      ["npm test", { test: "npm run a; npm run b", a: "node --test a.mjs", b: "node --test b.mjs" }, "broken"],
      ["npm test", { pretest: "node -e 0", test: "node -e 0 && node --test a.mjs" }, "no-new-failures"],
    ])("%s with %j, where a already fails and b is newly broken, is %s", async (cmd, scripts, verdict) => {
      const project = (isMine) => ({
        "package.json": JSON.stringify({ name: "app", scripts }),
        "a.mjs": nodeTest("old", true),
        "b.mjs": nodeTest("new", isMine),
      })
      const result = await withBoth(cmd, project, quiet)
      expect([result.verdict, codesOf(result)]).toEqual([verdict, verdict === "inconclusive" ? ["stopped-early"] : []])
    })

    const workspace = (failing, dependencies) => ({
      "package.json": '{ "workspaces": ["p/*"] }',
      "pnpm-workspace.yaml": "packages:\n  - 'p/*'\nupdateNotifier: false",
      ...Object.fromEntries(
        ["a", "b"].flatMap((name) => [
          [
            `p/${name}/package.json`,
            JSON.stringify({
              name,
              version: "1.0.0",
              scripts: { test: "node --test" },
              ...(name === "b" && { dependencies }),
            }),
          ],
          [`p/${name}/x.test.mjs`, nodeTest("works", failing.includes(name))],
        ]),
      ),
    })

    it.skipIf(isLeftToSoak && version === "today's").each([
      ["npm test --workspaces", "b", "a", ["broken"]],
      ["npm test --workspaces", "a", "ab", ["no-new-failures"]],
      ["pnpm -r test", "b", "a", ["broken", "inconclusive"]],
      ["pnpm -r --no-bail test", "ab", "a", ["broken", "inconclusive"]],
    ])("%s, failing in %s and before in %s, is one of %j", async (cmd, mine, before, verdicts) => {
      const dependencies = { a: cmd.startsWith("pnpm") ? "workspace:*" : "*" }
      const result = await compared(cmd, workspace(mine, dependencies), workspace(before, dependencies), quiet)
      expect(verdicts, JSON.stringify(result)).toContain(result.verdict)
    })
  })

it.skipIf(lacksNewest())("names a subtest of pytest's by its test first, and each failure once", async () => {
  const result = await withBoth(`${newest.python} -m pytest`, (isMine) => ({
    "test_a.py": `def test_fine(): pass
def test_sub(subtests):
    for i in range(3):
        with subtests.test(msg="m - sg", i=i): assert OK[i]
OK = [0, ${Number(!isMine)}, 1]`,
  }))
  expect(result).toMatchObject({
    verdict: "broken",
    onlyMine: ["test_a.py::test_sub [m - sg] (i=1)"],
    alreadyFailing: ["test_a.py::test_sub [m - sg] (i=0)"],
  })
  expect(result.doubts).toBeUndefined()
})

it.concurrent.each(
  [
    ["node_modules/.bin/vitest run --no-cache --changed --passWithNoTests", false],
    ["node_modules/.bin/jest --transform={} --cacheDirectory=.cache -t nothing", false],
    ["node --test --test-reporter=tap none/", false],
    [`${python} -m pytest -q`, python === undefined],
    ["node_modules/.bin/mocha -g nothing --ui qunit a.test.js", false],
    ["ctest -R nothing", lacksProgram("ctest")],
    ["go test -run Nothing ./...", lacksProgram("go")],
  ].filter(([, isMissing]) => !isMissing),
)("does not pass %s, which runs no test", async (cmd) => {
  const result = await withBoth(cmd, () => ({
    ...goProject(MINE, ""),
    node_modules,
    "package.json": "{}",
    "none/.keep": "",
    "CTestTestfile.cmake": "add_test(a false)",
    "a.test.js": 'test("a", () => { throw 1 })',
    "test_a.py": "import pytest\n@pytest.mark.skip\ndef test_a(): assert 0",
  }))
  expect([result.ok, result.verdict, codesOf(result)]).toEqual([true, "inconclusive", ["no-tests"]])
})

describe("a baseline without its dependencies", () => {
  const test = 'import "dep"; import { test } from "node:test"; test("old", () => { throw new Error("no") })'
  const dependency = { "node_modules/dep/index.js": "" }
  const SHOWS_NOTHING = {
    alreadyFailing: [],
    fixedByMine: [],
    doubts: expect.arrayContaining([
      { code: "baseline-unfit", message: expect.stringMatching(/shows nothing.*Install/) },
    ]),
  }

  it("shows nothing when its tests cannot load", async () => {
    const result = await compared("node --test", { "a.test.mjs": test, ...dependency }, { "a.test.mjs": test })
    expect(result).toMatchObject({ ...SHOWS_NOTHING, onlyMine: ["a.test.mjs > old"] })
  })

  it("shows nothing when the user's tree lacks them too", async () => {
    expect(await compared("node --test", { "a.test.mjs": test }, { "a.test.mjs": test })).toMatchObject(SHOWS_NOTHING)
  })

  it("shows nothing when the runner is not there", async () => {
    const result = await compared("node_modules/.bin/vitest --version", { node_modules }, {})
    expect(result).toMatchObject({ ...SHOWS_NOTHING, ok: true, baseline: { exitCode: 127 } })
  })
})
