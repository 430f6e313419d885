import { spawnSync } from "node:child_process"
import { resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { exec } from "../../src/front/operations/operations.ts"
import { scratch } from "../support/disk.ts"
import { lacks, lacksProgram } from "../support/needs.ts"
import { boxWithBaseline, client } from "./support.ts"

const { succeed } = client()
const node_modules = { link: resolve("node_modules") }
const python = ["/usr/bin/python3", "python3"].find((name) => spawnSync(name, ["-c", "import pytest"]).status === 0)
// Colours on, since real logs often have them.
const env = { FORCE_COLOR: "1", GOCACHE: scratch(), GOFLAGS: "-vet=off", CGO_ENABLED: "0" }

/** What `value` gives for each name. A test passes on 1. */
const MINE = { broken: 2, old: 2, fixed: 1 }
const BASELINE = { broken: 1, old: 2, fixed: 2 }

const compared = (cmd, mine, baseline) =>
  succeed(exec({ id: boxWithBaseline(mine, baseline).id, cwd: "app", cmd, env, baseline: true }))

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
  { cmd: "go test ./...", isMissing: lacksProgram("go"), project: goProject, names: goNames, damaged: "a/a_test.go" },
  { cmd: "go test -v ./...", isMissing: lacksProgram("go"), project: goProject, names: goNames },
  {
    cmd: "cargo test --offline --no-fail-fast",
    isMissing: lacksProgram("cargo"),
    project: rustProject,
    names: ["sums src/lib.rs > broken", "tests/b.rs > old", "sums src/lib.rs > old", "sums src/lib.rs > fixed"],
    damaged: "src/lib.rs",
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

for (const { cmd, isMissing, project, names, damaged } of RUNNERS)
  describe.skipIf(isMissing)(cmd, () => {
    const [broken, namesake, old, fixed] = names

    it("puts each failure in its list, also with one name in two files", async () => {
      const result = await compared(cmd, project(MINE, "\n\n"), project(BASELINE, ""))
      expect({ ...result, onlyMine: result.onlyMine.toSorted() }).toMatchObject({
        ok: false,
        onlyMine: [broken, namesake].toSorted(),
        alreadyFailing: [old],
        fixedByMine: [fixed],
      })
      expect(result.notes).toBeUndefined()
    })

    if (!damaged) return
    it("blames a change that does not compile, and calls nothing fixed", async () => {
      const files = project(BASELINE, "")
      const result = await compared(cmd, { ...files, [damaged]: `${files[damaged]}\n)(` }, files)
      expect(result.onlyMine.join()).toContain(damaged)
      expect(result).toMatchObject({ alreadyFailing: [], fixedByMine: [] })
      expect(result.notes.join()).toContain("not counted as fixed")
    })
  })

it.skipIf(lacksProgram("cargo"))("says when cargo stopped before a binary that may hide a failure", async () => {
  const result = await compared("cargo test --offline --quiet", rustProject(MINE, ""), rustProject(BASELINE, ""))
  expect(result).toMatchObject({
    onlyMine: ["--lib > broken"],
    alreadyFailing: ["--lib > old"],
    fixedByMine: ["--lib > fixed"],
  })
  expect(result.notes).toEqual([expect.stringContaining("--no-fail-fast")])
})

const withBoth = (cmd, project) => compared(cmd, project(true), project(false))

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
    expect(result.onlyMine.length > 0 || /fewer ran/.test(result.notes)).toBe(true)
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
      notes: expect.arrayContaining([expect.stringContaining("CARGO_TARGET_DIR")]),
    })
  })

  it.each([
    ["npm test --workspaces --no-update-notifier", ""],
    ["node_modules/.bin/pnpm -r --no-bail test", "p/"],
  ])("of the same name in another package: %s", async (cmd, folder) => {
    const member = (name, fails) => ({
      [`p/${name}/package.json`]: JSON.stringify({ name, version: "1.0.0", scripts: { test: "sh test" } }),
      [`p/${name}/test`]: fails ? "echo 'not ok 1 - out'; echo 'not ok 2 - err' >&2; exit 1" : "",
    })
    const result = await withBoth(cmd, (isMine) => ({
      node_modules,
      "package.json": '{ "workspaces": ["p/*"] }',
      "pnpm-workspace.yaml": "packages: [p/*]\nupdateNotifier: false",
      ...member("a", isMine),
      ...member("b", !isMine),
    }))
    expect(result.onlyMine.toSorted()).toEqual([`${folder}a: err`, `${folder}a: out`])
    expect(result.fixedByMine.toSorted()).toEqual([`${folder}b: err`, `${folder}b: out`])
  })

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
        notes: [expect.stringMatching(/^1 entry .* another message.*AttributeError/)],
      })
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

describe("a baseline without its dependencies", () => {
  const test = 'import "dep"; import { test } from "node:test"; test("old", () => { throw new Error("no") })'
  const dependency = { "node_modules/dep/index.js": "" }
  const SHOWS_NOTHING = {
    alreadyFailing: [],
    fixedByMine: [],
    notes: [expect.stringMatching(/shows nothing.*Install/)],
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
