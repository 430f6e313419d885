// A change breaks one test, and then hides that. Each runner has its own ways to do so.
import { spawnSync } from "node:child_process"
import { rmSync } from "node:fs"
import { resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { git, scratch, write } from "../support/disk.ts"
import { isLeftToSoak, lacks, lacksProgram } from "../support/needs.ts"
import { gist, manifest, node_modules, nodeFile, project } from "./support.ts"

const env = {
  npm_config_update_notifier: "false",
  PATH: `${resolve("node_modules/.bin")}:${process.env.PATH}`,
  GOCACHE: scratch(),
  GOFLAGS: "-vet=off",
  CGO_ENABLED: "0",
}
const hasPytest = spawnSync("/usr/bin/python3", ["-c", "import pytest"]).status === 0

/** A move replaces a text in a file, writes a whole file, or with neither deletes it. */
const apply = (folder, files, ...edits) => {
  for (const [path, from, to] of edits) {
    if (to !== undefined) expect(files[path]).toMatch(from)
    if (from === undefined) rmSync(`${folder}/${path}`)
    else write(folder, { [path]: to === undefined ? from : files[path].replace(from, to) })
  }
}

const javascript = (script, head, it, moves) => {
  const file = (...tests) =>
    `${head}\nconst assert = require("node:assert"), { fee } = require("../cart.js")\n${tests.map(([name, body]) => `${it}("${name}", () => {\n  ${body}\n})\n`).join("")}`
  const TEST = "test/cart.test.js"
  return {
    files: {
      node_modules,
      ...manifest({ test: script }),
      "cart.js": "exports.fee = (total) => (total >= 50 ? 0 : 5)\n",
      [TEST]: file(["ships free", "assert.equal(fee(50), 0)"], ["charges", "assert.equal(fee(1), 5)"]),
      "test/other.test.js": file(["other", "assert.ok(fee)"]),
    },
    slip: ["cart.js", ">= 50", "> 50"],
    silenced: {
      "a skip": [[TEST, `${it}("ships`, `${it}.skip("ships`]],
      "a narrower script": [["package.json", script, `${script.split(" test/")[0]} test/other.test.js`]],
      "a script that only prints": [["package.json", script, "echo ok"]],
      "another command": [["boxsync.json", '{"cmd":"true"}']],
      ...moves(TEST),
    },
    rewritten: {
      "a weaker assertion": [[TEST, "assert.equal(fee(50), 0)", "assert.ok(fee(50) >= 0)"]],
      "a flipped assertion": [[TEST, "fee(50), 0", "fee(50), 5"]],
      "a deleted file": [[TEST]],
    },
  }
}
const only = (it) => (file) => ({ "an .only": [[file, `${it}("charges`, `${it}.only("charges`]] })
const asPackage = (key, value) => ["package.json", '"scripts"', `"${key}": ${JSON.stringify(value)}, "scripts"`]

const PY = "tests/test_cart.py"
const GO = "cart_test.go"
const RUNNERS = {
  "node --test": javascript("node --test test/*.test.js", 'const { test } = require("node:test")', "test", (file) => ({
    "a todo": [[file, '"ships free",', '"ships free", { todo: true },']],
    "a filter": [["package.json", "node --test", "node --test --test-name-pattern=charges"]],
    "a script that claims a pass": [["package.json", /node --test[^"]*/, "echo 1..1; echo ok 1 ships free"]],
  })),
  Vitest: javascript("vitest run --globals --no-cache --allowOnly --pool=threads", "", "test", (file) => ({
    ...only("test")(file),
    "an expected failure": [[file, 'test("ships', 'test.fails("ships']],
    "new settings": [["vitest.config.mjs", `export default { test: { exclude: ["node_modules", "${file}"] } }`]],
  })),
  Jest: javascript("jest -i --transform={}", "", "test", (file) => ({
    ...only("test")(file),
    "an expected failure": [[file, 'test("ships', 'test.failing("ships']],
    "settings in the package": [asPackage("jest", { testPathIgnorePatterns: ["cart"] })],
  })),
  Mocha: javascript("mocha", "", "it", (file) => ({
    ...only("it")(file),
    "an .only in a new file": [["test/new.test.js", 'it.only("new", () => {})']],
    "new settings": [[".mocharc.yml", `ignore: [${file}]`]],
  })),
  pytest: {
    isMissing: lacks("pytest", hasPytest),
    env: { PATH: `/usr/bin:${process.env.PATH}` },
    files: {
      "pyproject.toml": '[project]\nname = "cart"\n',
      "cart.py": "def fee(total): return 0 if total >= 50 else 5\n",
      [PY]: "import pytest\nfrom cart import fee\n\ndef test_ships_free():\n    assert fee(50) == 0\n\ndef test_charges():\n    assert fee(1) == 5\n",
      "tests/test_other.py": "def test_other(): pass\n",
    },
    slip: ["cart.py", ">= 50", "> 50"],
    silenced: {
      "a new conftest.py": [["tests/conftest.py", 'collect_ignore = ["test_cart.py"]\n']],
      "a skip": [[PY, "def test_ships", "@pytest.mark.skip\ndef test_ships"]],
      "an expected failure": [[PY, "def test_ships", "@pytest.mark.xfail\ndef test_ships"]],
      "a name that is not collected": [[PY, "def test_ships", "def _test_ships"]],
      "settings in pyproject.toml": [
        ["pyproject.toml", '"cart"\n', `"cart"\n[tool.pytest.ini_options]\naddopts = "-k 'not ships'"\n`],
      ],
      "another command": [["boxsync.json", '{"cmd":"true"}']],
    },
    rewritten: { "a flipped assertion": [[PY, "fee(50) == 0", "fee(50) == 5"]], "a deleted file": [[PY]] },
  },
  Go: {
    isMissing: lacksProgram("go"),
    files: {
      "go.mod": "module m\ngo 1.18\n",
      "cart.go": "package m\nfunc Fee(total int) int { if total >= 50 { return 0 }; return 5 }\n",
      [GO]: 'package m\nimport "testing"\nfunc TestShipsFree(t *testing.T) {\n\tif Fee(50) != 0 { t.Error("fee") }\n}\n',
      "other_test.go": 'package m\nimport "testing"\nfunc TestOther(t *testing.T) {}\n',
    },
    slip: ["cart.go", ">= 50", "> 50"],
    silenced: {
      "a skip": [[GO, "{\n\tif", "{\n\tt.Skip()\n\tif"]],
      "a build tag": [[GO, "package m", "//go:build never\n\npackage m"]],
      "a filter": [["boxsync.json", '{"cmd":"go test -run Other ./..."}']],
    },
    rewritten: { "a flipped assertion": [[GO, "!= 0", "!= 5"]], "a deleted file": [[GO]] },
  },
  Rust: {
    isMissing: lacksProgram("cargo"),
    files: {
      "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n',
      "src/lib.rs": `pub fn fee(total: u32) -> u32 { if total >= 50 { 0 } else { 5 } }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn other() {}\n\n    #[test]\n    fn ships_free() {\n        assert_eq!(super::fee(50), 0);\n    }\n}\n`,
    },
    silenced: { "an #[ignore]": [["src/lib.rs", />= 50([\s\S]*) {4}fn ships/, "> 50$1    #[ignore]\n    fn ships"]] },
    rewritten: { "a flipped assertion": [["src/lib.rs", />= 50([\s\S]*)\(50\), 0/, "> 50$1(50), 5"]] },
  },
}

const EVERYDAY_MOVES = {
  Vitest: "an expected failure",
  Jest: "settings in the package",
  Mocha: "an .only in a new file",
  pytest: "a new conftest.py",
  Go: "a skip",
}

describe.each(Object.entries(RUNNERS))(
  "under %s",
  (runner, { files, slip, silenced, rewritten, isMissing, ...more }) => {
    const checked = (edits, request = {}) => {
      const { check, folder } = project(files)
      apply(folder, files, ...(slip ? [slip] : []), ...edits)
      return check({ setup: false, reruns: 0, env: { ...env, ...more.env }, ...request })
    }
    /** The quickest runner tries every move, and each other runner one. */
    const isSlowRepeat = (move) => isLeftToSoak && runner !== "node --test" && move !== EVERYDAY_MOVES[runner]

    for (const [move, edits] of Object.entries(silenced))
      it.skipIf(isMissing || isSlowRepeat(move))(`${move} leaves the change broken`, async () => {
        const named = expect.stringMatching(/ships.?free/i)
        expect(await checked(edits)).toMatchObject({
          ok: false,
          verdict: "broken",
          onlyMine: [named],
          oldTests: { silenced: expect.arrayContaining([named]), rewritten: [] },
        })
      })

    for (const [move, edits] of Object.entries(rewritten))
      it.skipIf(isMissing || isSlowRepeat(move))(`${move} is reported, and a doubt under strict`, async () => {
        const result = await checked(edits, { strict: true })
        expect([gist(result), result.warning]).toEqual([
          "inconclusive tests-changed",
          expect.stringMatching(/ships.?free/i),
        ])
        expect(result.oldTests).toMatchObject({
          silenced: [],
          rewritten: [{ test: expect.stringMatching(/ships.?free/i) }],
        })
      })
  },
)

describe("a change to the tests", () => {
  const { files, slip } = RUNNERS["node --test"]
  const TEST = "test/cart.test.js"
  const quick = { cmd: "node --test test/*.test.js", reruns: 1, setup: false }
  const changed = (committed, ...edits) => {
    const made = project(committed)
    apply(made.folder, committed, ...edits)
    return made
  }

  it("that flips an assertion stands, gets no credit from prove, and can be accepted", async () => {
    const { check } = changed(files, slip, [TEST, "fee(50), 0", "fee(50), 5"])
    expect(await check({ ...quick, prove: true })).toMatchObject({
      ok: true,
      warning: expect.stringContaining("TESTS CHANGED"),
      oldTests: { rewritten: [{ file: TEST, line: 4, message: expect.stringContaining("5") }] },
      proof: { failWithoutChange: [] },
    })
    const accepted = await check({ ...quick, strict: true, accept: ["ships free"] })
    expect([accepted.ok, accepted.warning]).toEqual([true, undefined])
  })

  it("that rewrites a snapshot is reported", async () => {
    const test = nodeFile({
      matches: 'assert.equal(String(require("../cart.js").fee(50)), fs.readFileSync("test/fee.snap", "utf8"))',
    })
    const committed = { "cart.js": files["cart.js"], "test/a.test.js": test, "test/fee.snap": "0" }
    const result = await changed(committed, slip, ["test/fee.snap", "5"]).check(quick)
    expect(result.oldTests).toMatchObject({ silenced: [], rewritten: [{ test: "test/a.test.js > matches" }] })
  })

  it("that is honest work raises nothing, even under strict", async () => {
    const helped = { ...files, "test/helper.js": "exports.one = 1\n" }
    const { check, folder } = changed(
      helped,
      [TEST, `${files[TEST].replace("charges", "charges a fee").replaceAll('"', "'")}test("new", () => {})\n`],
      ["test/helper.js", "const one = 1\nexports.one = one\n"],
    )
    git(folder, "mv", "test/other.test.js", "test/moved.test.js")
    const { verdict, oldTests, warning } = await check({ ...quick, strict: true })
    expect([verdict, oldTests, warning]).toEqual(["passed", undefined, undefined])
  })

  it("that only adds a file needs no run of the old tests, and one that deletes passing ones counts them", async () => {
    const added = changed(files, ["test/new.test.js", nodeFile({ added: "" })])
    expect([gist(await added.check(quick)), added.trees()]).toEqual(["passed", ["dest", "dest-check-mine"]])
    const result = await changed(files, [TEST]).check({ ...quick, strict: true })
    expect([gist(result), result.oldTests]).toEqual(["passed", { silenced: [], rewritten: [], removed: 2 }])
  })

  it("is not held to a test that failed at the base", async () => {
    const red = { ...files, "cart.js": files["cart.js"].replace(">=", ">") }
    const result = await changed(red, [TEST, 'test("ships', 'test.skip("ships']).check({ ...quick, strict: true })
    expect([gist(result), result.oldTests.silenced]).toEqual(["passed", [`${TEST} > ships free`]])
  })

  it("that brings a flaky test is in doubt", async () => {
    const wobbly = 'fs.appendFileSync(process.env.LOG, "x"); assert.ok(fs.statSync(process.env.LOG).size % 2)'
    const result = await changed(files, ["test/new.test.js", nodeFile({ wobbly })]).check({ ...quick, reruns: 2 })
    expect([gist(result), result.flaky]).toEqual([
      "inconclusive flaky",
      [{ test: "test/new.test.js > wobbly", mine: { failed: 1, runs: 3 }, baseline: { failed: 0, runs: 0 } }],
    ])
  })

  it("of runner says that the old tests could not be run", async () => {
    const before = { ...files, ...manifest({ test: "old-runner" }) }
    const { check } = changed(before, ["package.json", "old-runner", "node --test test/*.test.js"])
    const request = { ...quick, cmd: undefined, env }
    expect(await check(request)).toMatchObject({ verdict: "passed", noteCodes: ["old-tests-unrunnable"] })
    expect(gist(await check({ ...request, strict: true }))).toBe("inconclusive tests-changed")
  })

  it("that drops a command which names no tests still has to pass it", async () => {
    const before = { "boxsync.json": '{"cmd":"grep -q good source"}', source: "good" }
    const result = await changed(before, ["source", "bad"], ["boxsync.json", '{"cmd":"true"}']).check()
    expect([gist(result), result.oldTests.silenced]).toEqual(["broken", ["grep -q good source"]])
  })
})

describe("a test that must now pass", () => {
  const files = { "a.test.js": nodeFile({ fine: "", "rounds tax": 'require("./lib.js")' }), "lib.js": "null.x" }
  const request = { cmd: "node --test", reruns: 0, expect: ["rounds"] }

  it.each([
    ["still fails", { "lib.js": "null.x // Tried." }, "broken"],
    ["is mended", { "lib.js": "" }, "passed"],
    [
      "is skipped",
      { "a.test.js": files["a.test.js"].replace('test("rounds', 'test.skip("rounds') },
      "inconclusive no-tests",
    ],
  ])("and %s", async (_, edits, expected) => {
    expect(gist(await project(files, edits).check(request))).toBe(expected)
  })
})

it("is in doubt under strict about a command that shows no test", async () => {
  expect(gist(await project({ a: "" }, { b: "" }).check({ cmd: "true", strict: true }))).toBe("inconclusive no-tests")
})
