import { execFileSync } from "node:child_process"
import { rmSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { git, read, readCheckout, scratch, write } from "../support/disk.ts"
import { nodeTests, project, rules } from "./support.ts"

/** TAP from a plain script, since each search makes many runs. */
const suite = (condition) => ({
  "t.cjs": `const lib = require("./lib.cjs"); console.log("1..2\\nok 1 loads")
try { console.log(${condition} ? "ok 2 works" : "not ok 2 works\\n# wrong") } catch (error) { console.log("not ok 2 works\\n# " + error.name) }`,
})
const tap = { cmd: "node t.cjs", reruns: 0, blame: true }

/** Line `2 * n + 1` sets `v<n>`. The lines between keep the hunks apart. */
const library = (count, line) => ({
  "lib.cjs": Array.from({ length: count }, (_, nth) => `${line(nth) ?? `exports.v${nth} = 1`}\n// after ${nth}\n`).join(
    "",
  ),
})
const edited = (special) => (nth) => special[nth] ?? `exports.v${nth} = 1 // edited`
const placesOf = ({ culprits }) =>
  culprits.map(({ hunks }) => hunks.map(({ path, startLine }) => `${path}:${startLine}`))

describe("blame", () => {
  it("names one hunk among 32 in at most 14 runs, and leaves dest and the checkout as they were", async () => {
    const before = { ...suite("lib.v22 === 1"), ...library(32, () => undefined) }
    const { check, folder, dest } = project(before, library(32, edited({ 22: "exports.v22 = 2" })))
    const [files, status] = [readCheckout(folder), git(folder, "status", "--porcelain")]
    const { culprits } = await check(tap)
    const diff = "-exports.v22 = 1\n+exports.v22 = 2"
    expect(culprits).toMatchObject([{ test: "works", hunks: [{ path: "lib.cjs", startLine: 45, endLine: 45, diff }] }])
    expect(culprits[0].runs).toBeLessThanOrEqual(14)
    expect([read(dest), readCheckout(folder), git(folder, "status", "--porcelain")]).toEqual([files, files, status])
  })

  it.each([
    ["two hunks that fail only together", "lib.v1 + lib.v4 > 0", { 1: "exports.v1 = 0", 4: "exports.v4 = 0" }, [3, 9]],
    ["a culprit beside hunks that need each other", "lib.v2", { 0: "if (1) {", 5: "}", 2: "exports.v2 = 0" }, [5]],
    ["a culprit with the hunk that it needs", "lib.v4", { 0: "const zero = 0", 4: "exports.v4 = zero" }, [1, 9]],
  ])("finds %s", async (_, condition, special, lines) => {
    const { check } = project({ ...suite(condition), ...library(6, () => undefined) }, library(6, edited(special)))
    expect(placesOf(await check(tap))).toEqual([lines.map((line) => `lib.cjs:${line}`)])
  })

  const exists = (path) => `require("node:fs").existsSync("${path}")`
  it.each([
    ["a new file", `!${exists("new")}`, (folder) => write(folder, { new: "x\n" }), "new:1"],
    ["a deletion", exists("data"), (folder) => rmSync(`${folder}/data`), "data:0"],
    ["a binary file", `!${exists("bytes")}`, (folder) => write(folder, { bytes: Buffer.alloc(2e6) }), "bytes:1"],
    [
      "a folder in place of a file",
      `!${exists("data/x")}`,
      (folder) => [rmSync(`${folder}/data`), write(folder, { "data/x": "" })],
      "data/x:1",
    ],
  ])("finds %s", async (_, condition, change, place) => {
    const { check, folder } = project(
      { ...suite(condition), ...library(3, () => undefined), data: "x\n" },
      library(3, edited({})),
    )
    change(folder)
    expect(placesOf(await check(tap))).toEqual([[place]])
  })

  it("finds a change of the lockfile, with each mixture's own install", async () => {
    const packed = (version) => {
      const source = write(scratch(), { "package.json": JSON.stringify({ name: "dep", version }) })
      execFileSync("npm", ["pack", "--silent"], { cwd: source })
      return `${source}/dep-${version}.tgz`
    }
    const locked = (version) => {
      const dependencies = { dep: `file:${packed(version)}` }
      const folder = write(scratch(), { "package.json": JSON.stringify({ name: "app", dependencies }) })
      execFileSync("npm", ["install", "--package-lock-only", "--silent"], { cwd: folder })
      return read(folder)
    }
    const files = { ...suite('require("dep/package.json").version === "1.0.0"'), ".gitignore": "node_modules\n" }
    const { check } = project(
      { ...files, ...locked("1.0.0"), ...library(1, () => undefined) },
      { ...locked("2.0.0"), ...library(1, edited({})) },
    )
    const result = await check({ ...tap, env: { npm_config_audit: "false" } })
    expect(result.verdict).toBe("broken")
    expect(result.culprits[0].hunks.map(({ path }) => path)).toEqual(["package-lock.json", "package.json"])
  })

  it("traces a command that names no test, and keeps CRLF", async () => {
    const { check } = project({ a: "1\r\n-\r\n1\r\n" }, { a: "2\r\n-\r\n3\r\n" })
    const cmd = "[ $(grep -c \"$(printf '\\r')\" a) = 3 ] && ! grep -q 3 a"
    expect(await check({ cmd, blame: true })).toMatchObject({
      verdict: "broken",
      culprits: [{ test: "! grep -q 3 a", hunks: [{ startLine: 3, diff: "-1\n+3" }] }],
    })
  })

  it("runs only the failing test, and gives each failure its own cause", async () => {
    const before = { ...nodeTests("bystander", "a", "b"), ...rules({ a: "pass", b: "pass" }) }
    const { check, runsOf } = project(before, rules({ a: "fail", b: "fail" }))
    expect(placesOf(await check({ ...tap, cmd: "node --test" }))).toEqual([["rules/a:1"], ["rules/b:1"]])
    expect(runsOf("scratch", "bystander")).toBe(0)
  })

  it("has git in the scratch tree if dest has", async () => {
    const { check } = project({ a: "1\n", b: "1\n" }, { a: "2\n", b: "2\n" })
    expect(placesOf(await check({ cmd: "git diff --quiet HEAD -- b", git: true, blame: true }))).toEqual([["b:1"]])
  })

  it("says so if no hunk is the cause", async () => {
    const { check } = project({ b: "" }, { a: "" })
    expect(await check({ cmd: "test $BOXSYNC_TREE != mine", blame: true })).toMatchObject({
      culprits: [],
      noteCodes: ["no-culprit"],
    })
  })
})

describe("prove", () => {
  const head = 'const { test } = require("node:test"), assert = require("node:assert"), { abs } = require("./lib.js")\n'
  const test = (name, body) => `test("${name}", () => {\n  ${body}\n})\n`
  const before = {
    "lib.js": "exports.abs = (n) => n\n",
    "a.test.js": head + test("untouched", "assert.equal(abs(1), 1)"),
  }
  const fix = { "lib.js": "exports.abs = Math.abs\n" }
  const request = { cmd: "node --test", prove: true }

  it("tells a test that catches the bug from one that passes anyway, and from one that only fails to load", async () => {
    const { check } = project(before, {
      ...fix,
      "a.test.js":
        before["a.test.js"] + test("negative", "assert.equal(abs(-1), 1)") + test("zero", "assert.equal(abs(0), 0)"),
      "extra.js": "",
      "b.test.js": `${head}require("./extra.js")\n${test("extra", "")}`,
    })
    expect(await check(request)).toMatchObject({
      verdict: "passed",
      proof: {
        failWithoutChange: ["a.test.js > negative", "b.test.js > extra (only fails to load)"],
        passAnyway: ["a.test.js > zero"],
      },
    })
  })

  it("says so if the change has no test", async () => {
    expect(await project(before, fix).check(request)).toMatchObject({
      proof: { failWithoutChange: [], passAnyway: [] },
      noteCodes: ["no-changed-tests"],
    })
  })
})
