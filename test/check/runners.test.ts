import { spawnSync } from "node:child_process"
import { describe, expect, it } from "vitest"
import { scratch } from "../support/disk.ts"
import { isLeftToSoak, lacks, lacksProgram } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { node_modules, probed, project, rules } from "./support.ts"

const KEYS = ["bystander", "later", "mine", "old", "wobbly"]
const odd = (key) => `${key}: it's "odd" (a+b) [x] $HOME * ^|`

const javascript = (script, head, more = {}) => ({
  node_modules,
  "package.json": JSON.stringify({ scripts: { test: script } }),
  "test/a.test.js": `${head}
const probe = (key) => { if (process.getBuiltinModule("node:child_process").spawnSync("sh", ["probe.sh", key]).status) throw new Error(key + " went wrong") }
describe("a group?", () => {\n${KEYS.map((key) => `  it(${JSON.stringify(odd(key))}, () => probe("${key}"))`).join("\n")}\n})`,
  ...more,
})
const nodeProject = javascript("node --test test/*.test.js", 'const { describe, it } = require("node:test")')

const pytestProject = {
  "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-q'\n",
  ".gitignore": "__pycache__\n",
  "test/test_a.py": `import pytest, subprocess
${KEYS.map((key) => `@pytest.mark.parametrize("name", [${JSON.stringify(odd(key))}])\ndef test_${key}(name):\n    assert subprocess.call(["sh", "probe.sh", "${key}"]) == 0, "${key} went wrong"`).join("\n")}\n`,
}

const goProject = {
  "go.mod": "module example.invalid/m\ngo 1.18\n",
  "test/a_test.go": `package a\nimport ("os/exec"; "testing")\nfunc TestAll(t *testing.T) {
${KEYS.map((key) => `t.Run(${JSON.stringify(odd(key))}, func(t *testing.T) { if exec.Command("sh", "../probe.sh", "${key}").Run() != nil { t.Error("${key} went wrong") } })`).join("\n")}\n}`,
}

const cargoProject = {
  "Cargo.toml":
    '[package]\nname = "a"\nversion = "0.1.0"\nedition = "2021"\n[lib]\npath = "test/a.rs"\ndoctest = false\n',
  ".gitignore": "target\nCargo.lock\n",
  "test/a.rs": KEYS.map(
    (key) =>
      `#[test] fn ${key}() { assert!(std::process::Command::new("sh").args(["probe.sh", "${key}"]).status().unwrap().success(), "${key} went wrong") }`,
  ).join("\n"),
}

const hasPytest = spawnSync("/usr/bin/python3", ["-c", "import pytest"]).status === 0
const env = { GOCACHE: scratch(), GOFLAGS: "-vet=off", CGO_ENABLED: "0", RUST_TEST_THREADS: "1" }
const pnpm = { "pnpm-lock.yaml": "lockfileVersion: '9.0'\n" }
const withBin = { PATH: `${node_modules.link}/.bin:${process.env.PATH}` }

describe.each([
  ["Vitest", javascript("vitest run --no-isolate --pool=threads", 'import { describe, it } from "vitest"'), false, {}],
  ["Jest", javascript("jest", ""), false, {}],
  ["Mocha under pnpm", javascript("mocha", "", pnpm), false, withBin],
  ["node --test", nodeProject, false, {}],
  ["the newest node --test", nodeProject, isLeftToSoak || lacksNewest(), newest.env],
  ["pytest", pytestProject, lacks("pytest", hasPytest), { PATH: `/usr/bin:${process.env.PATH}` }],
  ["go test", goProject, lacksProgram("go"), {}],
  ["cargo test", cargoProject, lacksProgram("cargo"), {}],
])("%s", (_, files, isSkipped, more) => {
  const options = { setup: false, env: { ...env, ...more } }

  it.skipIf(isSkipped)("tells new, old and flaky failures apart by narrowed reruns, from a subfolder", async () => {
    const before = probed({ ...files, ...rules({ old: "fail", wobbly: "alternate" }) })
    const { check, folder, runsOf } = project(before, rules({ mine: "fail" }))
    const result = await check({ ...options, localPath: `${folder}/test`, reruns: 2 })

    expect(result).toMatchObject({
      verdict: "broken",
      onlyMine: [expect.stringContaining("mine")],
      alreadyFailing: [expect.stringContaining("old")],
      flaky: [
        { test: expect.stringContaining("wobbly"), mine: { failed: 2, runs: 3 }, baseline: { failed: 2, runs: 3 } },
      ],
      failures: [{ test: result.onlyMine[0], message: expect.stringContaining("mine went wrong") }],
    })
    expect(result.doubts).toBeUndefined()
    expect(["mine", "baseline"].map((tree) => [runsOf(tree, "bystander"), runsOf(tree, "mine")])).toEqual([
      [1, 3],
      [0, 3],
    ])
  })
})

it("does not call a test flaky that fails only after another, and blames it by whole runs", async () => {
  const { check, runsOf } = project(probed(nodeProject), rules({ later: "after" }))
  const result = await check({ setup: false, reruns: 1, blame: true })
  expect(result).toMatchObject({ verdict: "broken", onlyMine: [expect.stringContaining("later")], flaky: [] })
  expect([runsOf("mine", "bystander"), runsOf("mine", "later")]).toEqual([2, 4])
  expect(result.culprits).toMatchObject([{ hunks: [{ path: "rules/later" }] }])
})

it("widens a filter that misses a subtest of node --test", async () => {
  const text = `const { test } = require("node:test")
const probe = (key) => require("node:assert").equal(require("node:child_process").spawnSync("sh", ["probe.sh", key]).status, 0)
test("bystander", () => probe("bystander"))
test("outer", (t) => t.test("mine", () => probe("mine")))`
  const { check, runsOf } = project(probed({ "a.test.js": text }), rules({ mine: "fail" }))
  expect(await check({ cmd: "node --test", reruns: 2 })).toMatchObject({ verdict: "broken", flaky: [] })
  expect([runsOf("mine", "bystander"), runsOf("mine", "mine")]).toEqual([1, 3])
})
