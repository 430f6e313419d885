// Results that are read from what a program prints or writes.
import { resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { OutputReader } from "../../src/runners/lines/output.ts"
import { FORMATS } from "../../src/runners/shell/open-part.ts"
import { lacks, lacksProgram } from "../support/needs.ts"
import { accountOf } from "./observe.ts"
import { observed } from "./observed.ts"

const read = (text, { words = ["x"], exitCode = 1, chunkBytes = 65_536 } = {}) => {
  const reader = new OutputReader(FORMATS, String)
  const bytes = Buffer.from(text)
  for (let at = 0; at < bytes.length; at += chunkBytes) reader.add("stdout", bytes.subarray(at, at + chunkBytes))
  const { lines, runs } = reader.end({ words, exitCode })
  const events = runs.flatMap(({ runner, events }) => [{ type: "started", runner }, ...events])
  return { lines, ...accountOf(events) }
}

const diagnosticsOf = ({ events }) =>
  events.filter(({ type }) => type === "diagnostic").map(({ fault }) => `${fault.file}:${fault.line} ${fault.message}`)

describe("output", () => {
  const TAP = "TAP version 13\nok 1 - a\nnot ok 2 - b\n  ---\n  error: |-\n    x\n    y\n  ...\nok 3 c # SKIP\n1..3\n"
  const TSC = "a.ts(1,1): error TS2304: No."
  // biome-ignore format: a table
  it.each([
    [TAP, {}, { outcomes: { a: "passed", b: "failed", c: "skipped" }, faults: { b: { message: "x\ny" } }, isWhole: true }],
    [TAP.replaceAll("\n", "\r\n\r\n"), {}, { faults: { b: { message: "x\ny" } }, isWhole: true }],
    [TAP + TAP, {}, { runners: ["TAP", "TAP"], isWhole: true }],
    ["1..1\nnot ok 1 - a\n# why\n1..1\nok 1 - b", {}, { faults: { a: { message: "why" } }, runners: { length: 2 }, isWhole: true }],
    ["1..1\nok 1 - a\nok 2 - b", {}, { isFinished: false }],
    ["1..2\nok 1 - a", {}, { isFinished: false, gaps: ["the TAP output has 1 of 2 planned tests"] }],
    ["ok 1 - a\nnot ok 2 - b", {}, { isFinished: false }],
    ["1..1\nnot ok 1 - a\nBail out!", {}, { isWhole: false }],
    ["ok 1 file was copied", {}, { runners: [] }],
    ["# Subtest: g\n    not ok 1 - a\n    1..1\nnot ok 1 - g\n  ---\n  failureType: 'subtestsFailed'\n  ...\n1..1", {}, { faults: { "g > a": {} }, isWhole: true }],
    ["1/2 Test #1: a ....***Failed 0.1 sec\nnot ok 1 - inner\n0% tests passed, 1 tests failed out of 1", {}, { runners: ["CTest"], gaps: ["CTest ran 1 of its 2 tests"] }],
    [TSC, { words: ["tsc"], exitCode: 2 }, { isWhole: true }],
    [TSC, { words: ["tsc"], exitCode: 134 }, { isFinished: false }],
    [TSC, { words: ["tsc", "-b"] }, { isFinished: true, isWhole: false }],
    [TSC, {}, { runners: ["tsc"], isFinished: false }],
    ["a.ts(1,1): error TS1005: ';' expected.", { words: ["tsc"] }, { isWhole: false }],
    ["", { words: ["tsc"], exitCode: 0 }, { runners: ["tsc"], isWhole: true }],
    ["/a.js\n  1:1  error  No  semi\n✖ 2 problems (2 errors, 0 warnings)", {}, { runners: ["ESLint"], isWhole: false }],
  ])("%j of %j is read, however it is cut", (text, options, expected) => {
    expect(read(text, options)).toMatchObject(expected)
    expect(read(text, { ...options, chunkBytes: 3 })).toEqual(read(text, options))
  })

  it("of CTest gives a line to the test that printed it, also right after another's failure", () => {
    const start = (at) => `test ${at}\n    Start ${at}: t${at}\n\n${at}: Test command: /bin/sh\n`
    const failure = (at) => `${at}/2 Test #${at}: t${at} ....***Failed 0.1 sec\n`
    const text = `${start(1)}${start(2)}${failure(1)}7: first\n2: second\n${failure(2)}0% tests passed, 2 tests failed out of 2`
    expect(read(text).faults).toMatchObject({ t1: { message: "7: first" }, t2: { message: "second" } })
  })

  it("is read the same amid chatter, of which only a bounded part is kept", () => {
    const chatter = "chatter chatter\n".repeat(40_000)
    const { lines, events } = read(chatter + TAP.replace("1..3", `${chatter}1..3`) + chatter, { chunkBytes: 4096 })
    expect([lines.isCut, events]).toEqual([{ alarming: false, other: true }, read(TAP).events])
  })

  it("has a limit on failures, and on a message, which still tells a change far down", () => {
    const many = read(`${Array.from({ length: 6000 }, (_, at) => `not ok ${at + 1}\n`).join("")}1..6000`)
    expect([Object.keys(many.faults).length, many.gaps]).toEqual([5000, ["TAP printed too much to read it all"]])
    const long = (last) => read(`not ok 1 - a\n${"# the same line\n".repeat(3000)}# ${last}\n1..1`).faults.a.message
    expect(long("got 2").length).toBeLessThanOrEqual(20_000)
    expect(long("got 2")).not.toBe(long("got 3"))
  })
})

describe.concurrent("the real", () => {
  const { TEST_SCRIPT_TOOLS_PATH: tools, PATH } = process.env
  const lacksTools = lacks("tape and ESLint", tools !== undefined)
  const env = { PATH: `${tools}:${resolve("node_modules/.bin")}:${PATH}`, NODE_PATH: `${tools}/../lib/node_modules` }

  it.skipIf(lacksTools)("tape names tests by their group, and its crash is an error", async () => {
    const tests = (more) =>
      `const test = require("tape")\ntest("g", (t) => { t.ok(1, "a"); t.equal(1, 2, "b"); ${more} })`
    const whole = await observed("node a.js", { "a.js": tests("t.end()") }, { env })
    expect(whole.account).toMatchObject({
      outcomes: { "g > a": "passed", "g > b": "failed" },
      faults: { "g > b": { file: "a.js", line: 2, message: expect.stringMatching(/expected: 2\s+actual: +1/) } },
      isWhole: true,
    })
    const { account } = await observed("node a.js", { "a.js": tests('throw new TypeError("boom")') }, { env })
    expect(account).toMatchObject({ errors: [{ fault: { message: "TypeError: boom" } }], isFinished: false })
  })

  it.skipIf(lacksProgram("bats"))("Bats is read in both of its formats", async () => {
    const files = { "a.bats": '@test "a" {\n true\n}\n@test "b" {\n [ 1 = 2 ]\n}\n' }
    expect((await observed("bats .; TERM=xterm bats --pretty .", files)).account).toMatchObject({
      runners: ["TAP", "Bats"],
      outcomes: { a: "passed", b: "failed", "a.bats > a": "passed", "a.bats > b": "failed" },
      faults: { b: { file: "a.bats", line: 5 }, "a.bats > b": { message: expect.stringContaining("[ 1 = 2 ]") } },
      isWhole: true,
    })
  })

  it.skipIf(lacksProgram("ctest"))("CTest tells how a test failed, and its report is not counted again", async () => {
    const files = { "CTestTestfile.cmake": 'add_test(a true)\nadd_test(b sh -c "echo got 3; false")' }
    expect((await observed("ctest --output-junit a.xml", files, { reports: ["a.xml"] })).account).toMatchObject({
      runners: ["CTest"],
      outcomes: { a: "passed", b: "failed" },
      faults: { b: { message: "got 3" } },
      isWhole: true,
    })
  })

  it("tsc gives the same diagnostics plain and pretty", async () => {
    const files = {
      "tsconfig.json": '{ "compilerOptions": { "noEmit": true, "types": [], "lib": ["es5"] } }',
      "a.ts": "export {}\nx",
    }
    const { account } = await observed("tsc --pretty false; tsc --pretty", files, { env })
    expect([diagnosticsOf(account), account.isWhole]).toEqual([
      Array(2).fill("a.ts:2 TS2304: Cannot find name 'x'."),
      true,
    ])
  })

  it.skipIf(lacksTools)("ESLint gives its errors, and not its warnings", async () => {
    const files = {
      "eslint.config.cjs": 'module.exports = [{ rules: { "no-debugger": "error", "no-var": "warn" } }]',
      "src/a.js": "var a\ndebugger",
    }
    const { account } = await observed("cd src && eslint --color .", files, { env })
    expect([diagnosticsOf(account), account.isWhole]).toEqual([
      ["src/a.js:2 no-debugger: Unexpected 'debugger' statement"],
      true,
    ])
  })
})

describe.concurrent("a JUnit report", () => {
  const REPORT =
    '<testsuite><testcase classname="C" name="a"/><testcase classname="C" name="b"><failure message="no"/></testcase></testsuite>'
  const writer = (text = REPORT) => ({
    text: `#!/usr/bin/env node\nrequire("fs").writeFileSync("junit.xml", ${JSON.stringify(text)}); process.exit(1)`,
    mode: 0o755,
  })

  it("is a run of the part that wrote it", async () => {
    const { account, ofType, codes } = await observed("tape; ./run; git lint", {
      run: writer(),
      "old.xml": "<testsuite>",
    })
    expect(account).toMatchObject({
      runners: ["TAP", "JUnit"],
      outcomes: { "C > a": "passed", "C > b": "failed" },
      isWhole: true,
    })
    expect([ofType("started")[1].part, codes]).toEqual([ofType("partFound")[1].part, ""])
  })

  // biome-ignore format: a table
  it.for([
    ["./run", { run: writer(REPORT.slice(0, -5)) }, {}, "not whole"],
    ["./run", { run: writer() }, { reports: ["*.xml", "out/*.txt"] }, "no JUnit report that matches out/*.txt"],
    ["./mvnw test", { mvnw: writer(), "pom.xml": "<module>a</module>" }, {}, "-Dmaven.test.failure.ignore"],
    ["./gradlew check", { gradlew: writer() }, {}, "--continue"],
    ["./rspec --fail-fast", { rspec: writer() }, {}, "without that option"],
  ])("of %s has a gap (%#)", async ([line, files, settings, why], { expect }) => {
    expect((await observed(line, files, settings)).account.gaps).toEqual([expect.stringContaining(why)])
  })
})
