import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { Project } from "../../src/agent/compare/project.ts"
import { stepsOf } from "../../src/agent/compare/steps.ts"
import { termsOf } from "../../src/domain/voice.ts"
import { comparisonFields } from "../../src/ops/exec/baseline.ts"
import { judge } from "../../src/results/judge/judge.ts"
import { cleanerFor } from "../../src/results/normalise.ts"
import { OutputReader } from "../../src/results/read/output.ts"
import { scratch, write } from "../support/disk.ts"
import { codesOf, said } from "./support.ts"

const stepsFor = (cmd, files = {}) => {
  const root = scratch()
  write(`${root}/app`, files)
  return stepsOf(new Project(root, "app"), cmd, `${root}/app`)
}
const ONE_STEP = stepsFor("tests")

const run = (text, exitCode = 1, more = {}, chunkBytes = 65_536) => {
  const reader = new OutputReader(cleanerFor("/work", ["app", "app-baseline"]))
  const bytes = Buffer.from(text)
  for (let at = 0; at < bytes.length; at += chunkBytes) reader.add("stdout", bytes.subarray(at, at + chunkBytes))
  return { ...reader.end(), exitCode, timedOut: false, treeChanged: false, steps: ONE_STEP, ...more }
}

const edits = (more = {}) => ({ changes: { paths: ["src"], deleted: [], addedLines: [], removedLines: [], ...more } })
const TREES = { box: "b", dest: "app", baseline: "app-baseline", sharedInstalls: [], ...edits() }

/** The baseline's evidence goes through JSON, as it does when it is stored. */
const compare = (mine, baseline, trees = {}) =>
  judge(
    { mine, against: { baseline: JSON.parse(JSON.stringify(baseline)), trees: { ...TREES, ...trees } } },
    termsOf("cli"),
  )

/** A whole TAP stream. "+a" passes, "-a" fails, "-a: why" says why, and "~a" is skipped. */
const tap = (...tests) => {
  const lines = tests.map((test, at) => {
    const [name, error = "no"] = test.slice(1).split(": ")
    if (test[0] === "-") return `not ok ${at + 1} - ${name}\n  ---\n  error: '${error}'\n  ...\n`
    return `ok ${at + 1} - ${name}${test[0] === "~" ? " # SKIP" : ""}\n`
  })
  return `TAP version 13\n${lines.join("")}1..${tests.length}\n`
}
const suite = (...tests) => run(tap(...tests), Number(tests.some((test) => test[0] === "-")))
const node = (...tests) => ({ ...run(`${tap(...tests)}# suites 0\n`), exitCode: suite(...tests).exitCode })
/** A runner that names only its failures. */
const jest = (failed, passed = 1, skipped = 0) =>
  run(
    `${failed.length ? "FAIL" : "PASS"} a.js\n${failed.map((name) => `  ● ${name}\n    no\n`).join("")}Tests: ${failed.length} failed, ${skipped} skipped, ${passed} passed, 9 total`,
    Number(failed.length > 0),
  )

const [GREEN, OLD, NEW] = [suite("+a", "+b", "+c"), suite("+a", "-b", "+c"), suite("+a", "-b", "-c")]
const under = (cmd, evidence, files) => ({ ...evidence, steps: stepsFor(cmd, files) })
const CRASH = "TAP version 13\nok 1 - a\nnot ok 2 - b.js\n  ---\n  exitCode: 1\n  ...\n1..2"
const shared = (isMineStale) => ({
  sharedInstalls: [{ dir: "", manifests: ["package.json"], installer: "npm install", isMineStale }],
})
const AHEAD = { ahead: { revision: "main", head: "HEAD", commits: 2 } }

describe("the verdict", () => {
  // biome-ignore format: a table
  it.each([
    ["all passes", GREEN, GREEN, {}, "passed"],
    ["an old failure is mended", GREEN, OLD, {}, "passed"],
    ["an unknown program succeeds", run("fine", 0), run("FAIL"), {}, "passed"],
    ["only an old test fails", OLD, OLD, {}, "no-new-failures"],
    ["one of two old failures is mended", OLD, NEW, {}, "no-new-failures"],
    ["a runner exits with the number of its failures", OLD, { ...NEW, exitCode: 2 }, {}, "no-new-failures"],
    ["a test fails that passed", NEW, OLD, {}, "broken"],
    ["a new test fails", NEW, suite("+a", "-b"), {}, "broken"],
    ["a failure's exit code is lost", { ...NEW, exitCode: 0 }, GREEN, {}, "broken"],
    ["an unknown program fails that succeeded", run("boom"), run("", 0), {}, "broken"],
    ["the runner no longer starts", run("bad config"), run("Tests: 1 passed, 1 total", 0), {}, "broken stopped-early"],
    ["a file no longer loads", run(CRASH), GREEN, {}, "broken stopped-early"],

    ["a file loads in neither", run(CRASH), run(CRASH), {}, "inconclusive stopped-early load-failure"],
    ["a test fails in another way", suite("+a", "-b: other"), suite("+a", "-b"), {}, "inconclusive different-failure"],
    ["that, beside a new failure", suite("+a", "-b: other", "-c"), OLD, {}, "broken different-failure"],
    ["an unknown program fails in both", run("FAIL x"), run("FAIL x"), {}, "inconclusive matched-by-lines"],
    ["both fail in silence", run(""), run(""), {}, "inconclusive matched-by-lines"],
    ["the exit codes differ", { ...OLD, exitCode: 139 }, OLD, {}, "inconclusive unexplained-failure"],
    ["something else fails too", run(`${tap("+a", "-b")}lint error`), OLD, {}, "inconclusive unexplained-failure"],
    ["a test of a known runner logs an error", under("tape", run(`${tap("+a", "-b")}error: logged`)), OLD, {}, "no-new-failures"],
    ["coverage falls short", under("tape", run(`${tap("+a", "-b")}coverage threshold (80%) not met`)), OLD, {}, "inconclusive unexplained-failure"],
    ["no test ran", suite(), GREEN, {}, "inconclusive no-tests"],
    ["every test was skipped", suite("~a"), GREEN, {}, "inconclusive no-tests"],
    ["the runner was never started", run("", 0), GREEN, {}, "inconclusive no-tests"],
    ["every test fails in both", suite("-a"), suite("-a"), {}, "inconclusive no-tests"],
    ["the plan is missing", run("ok 1 - a\nnot ok 2 - b"), run("ok 1 - a\nnot ok 2 - b"), {}, "inconclusive stopped-early"],
    ["the plan is not met, with exit code 0", run("1..2\nok 1 - a", 0), GREEN, {}, "inconclusive stopped-early"],
    ["Jest exits with 0 halfway", run('  ●  process.exit called with "0"', 0), jest([]), {}, "inconclusive no-tests stopped-early"],
    ["Jest counts more than was read", run("FAIL a.js\n  ● a\n    no\nTests: 2 failed, 1 passed, 3 total"), jest(["a"]), {}, "inconclusive stopped-early"],
    ["a test file of node's reports nothing", node("+a", "+b.test.js"), node("+a", "+b.test.js"), {}, "inconclusive stopped-early"],
    ["plain scripts pass under node", node("+a.test.js"), node("+a.test.js"), {}, "passed"],
    ["node's filter matches nothing", under("node --test --test-name-pattern=x", node("+a.test.js")), node("+a.test.js"), {}, "inconclusive no-tests"],
    ["tests vanish under node", node("+a"), node("+a", "+b"), {}, "inconclusive stopped-early"],
    ["they were deleted", node("+a"), node("+a", "+b"), edits({ removedLines: ['test("b", f)'] }), "passed"],
    ["their line was only edited", node("+a"), node("+a", "+b"), edits({ removedLines: ['test("b", f)'], addedLines: ['test("b", g)'] }), "inconclusive stopped-early"],
    ["yours timed out", { ...OLD, timedOut: true, exitCode: 124 }, OLD, {}, "inconclusive stopped-early"],
    ["the baseline stopped before the new failure", NEW, run("1..3\nok 1 - a\nnot ok 2 - b\n  error: 'no'"), {}, "inconclusive stopped-early"],
    ["the baseline stopped after passing it", suite("-a", "+b"), run("1..3\nok 1 - a\nok 2 - b"), {}, "broken stopped-early"],
    ["the baseline could not start", NEW, run("sh: tape: not found", 127), {}, "inconclusive baseline-unfit"],
    ["that, while yours passes", GREEN, run("sh: tape: not found", 127), {}, "passed baseline-unfit"],

    ["your tree changed", { ...GREEN, treeChanged: true }, GREEN, {}, "inconclusive tree-changed"],
    ["your tree changed under a new failure", { ...NEW, treeChanged: true }, OLD, {}, "inconclusive tree-changed"],
    ["the baseline changed", NEW, { ...OLD, treeChanged: true }, {}, "inconclusive tree-changed"],
    ["the baseline changed, and yours passes", GREEN, { ...OLD, treeChanged: true }, {}, "passed tree-changed"],
    ["the baseline ran your code", OLD, { ...OLD, foreignCode: "x" }, {}, "inconclusive foreign-code"],
    ["yours ran other code", { ...GREEN, foreignCode: "x" }, GREEN, {}, "inconclusive foreign-code"],
    ["one install, old failure", OLD, OLD, shared(false), "inconclusive shared-install"],
    ["one install, new failure", NEW, OLD, shared(false), "broken shared-install"],
    ["one install, all passes", GREEN, GREEN, shared(false), "passed shared-install"],
    ["your dependencies were never installed", GREEN, GREEN, shared(true), "inconclusive shared-install"],
    ["the baseline moved on, new failure", NEW, OLD, AHEAD, "inconclusive baseline-ahead"],
    ["the baseline moved on, old failure", OLD, OLD, AHEAD, "inconclusive baseline-ahead"],
    ["the baseline moved on, all passes", GREEN, GREEN, AHEAD, "passed baseline-ahead"],
    ["the same files fail", OLD, OLD, edits({ paths: [] }), "inconclusive same-files"],
    ["the same files fail once", NEW, OLD, edits({ paths: [] }), "inconclusive same-files"],
    ["nothing is known of the files", OLD, OLD, { changes: undefined }, "inconclusive unknown-trees"],

    ["a name holds its time", suite("+a in 2ms", "-b in 13ms"), suite("+a in 1ms", "-b in 9ms"), {}, "no-new-failures"],
    ["a name holds a seed", suite("+a", "-seed 7f3"), suite("+a", "-seed 19"), {}, "no-new-failures"],
    ["like names hold their times", suite("+t 2ms", "-t 3ms"), suite("+t 1ms", "-t 2ms"), {}, "no-new-failures"],
    ["like names with times swap", suite("-t 2ms", "+t 3ms"), suite("+t 1ms", "-t 4ms"), {}, "inconclusive ambiguous-name"],
    ["fixed durations swap", suite("+waits 10ms", "-waits 20ms"), suite("-waits 10ms", "+waits 20ms"), {}, "broken"],
    ["namesakes swap", suite("-a", "+a"), suite("+a", "-a"), {}, "inconclusive ambiguous-name"],
    ["a second namesake fails", suite("+z", "-a", "-a"), suite("+z", "+a", "-a"), {}, "broken"],
    ["an unlisted name holds a port", jest(["on localhost:41234"]), jest(["on localhost:39001"]), {}, "no-new-failures"],
    ["an unlisted name holds a duration", jest(["waits 20ms"]), jest(["waits 10ms"]), {}, "inconclusive ambiguous-name"],
    ["an unlisted name holds a seed", jest(["seed 48213"]), jest(["seed 90417"]), {}, "inconclusive ambiguous-name"],
    ["another parameter fails", jest(["adds 2"]), jest(["adds 1"]), {}, "broken"],
    ["namesakes in two starts swap", run(tap("+z", "-a") + tap("+z", "+a")), run(tap("+z", "+a") + tap("+z", "-a")), {}, "inconclusive ambiguous-name"],
    ["the same start fails", run(tap("+z", "-a") + tap("+a")), run(tap("+z", "-a") + tap("+a")), {}, "no-new-failures"],
  ])("when %s", (_, mine, baseline, trees, expected) => {
    const judged = compare(mine, baseline, trees)
    expect([judged.verdict, ...codesOf(judged)].join(" ")).toBe(expected)
  })

  const scripts = (all) => ({ "package.json": `\uFEFF${JSON.stringify({ scripts: all })}` })
  // biome-ignore format: a table
  it.each([
    ["tape a && tape b", {}, OLD, "stopped-early"],
    ["tape a && eslint .", {}, OLD, "stopped-early"],
    ["tape a && tsc", {}, OLD, "stopped-early"],
    ["build && tests", {}, OLD, "stopped-early"],
    ["tape a || exit 1; tape b", {}, OLD, "stopped-early"],
    ["cd x && tsc && eslint . && CI=1 npx tape a 2>&1 && echo 'a && b'", {}, OLD, ""],
    ["tsc && tests", {}, OLD, ""],
    ["tape 'a && b' # && c", {}, OLD, ""],
    ["npm test", scripts({ test: "tape", posttest: "eslint ." }), OLD, "stopped-early"],
    ["yarn check", scripts({ check: "run-s test:*", "test:a": "tape a", "test:b": "tape b" }), OLD, "stopped-early"],
    ["npm t", scripts({ test: "run-s lint unit", lint: "eslint", unit: "tape" }), OLD, ""],
    ["npm test", scripts({ test: "npm test" }), OLD, "stopped-early"],
    ["./t", { t: "#!/bin/sh -e\r\ntape a\r\n\r\ntape b\r\n" }, OLD, "stopped-early"],
    ["sh t", { t: "set -eu\nfor f in *; do\n tape $f\ndone" }, OLD, "stopped-early"],
    ["sh t", { t: "set -e\ncat >x <<EOF\n a & b\nEOF\ntape \\\n a\n" }, OLD, ""],
    ["make test", { Makefile: "test: build\n\t@tape\n\nbuild:\n\tcc x\n" }, OLD, ""],
    ["make test", { Makefile: "test: a b\na:\n\ttape a\nb:\n\ttape b\n" }, OLD, "stopped-early"],
    ["make test", { Makefile: "test: $(ALL)\n" }, OLD, "stopped-early"],
    ["tape | tail -5", {}, OLD, "hidden-exit"],
    ["tape | tail -5", {}, GREEN, ""],
    ["tests 2>&1 | tee log", {}, run("", 0), "hidden-exit"],
    ["tests || true", {}, run("", 0), "hidden-exit"],
    ["tests -t 'a|head'", {}, run("", 0), ""],
    ["npm test &", scripts({ test: "lint && tape" }), run("", 0), "background"],
    ["npm test", scripts({ test: "nohup tests >log 2>&1 &" }), run("", 0), "background"],
    ["(tests &); sleep 1", {}, run("", 0), "background"],
    ["setsid -f tests", {}, run("", 0), "background"],
    ["tape & other", {}, run("", 0), "background"],
    ["tape >log; echo done", {}, run("", 0), "hidden-exit"],
    ["if tape >log; then echo fine; fi", {}, run("", 0), "hidden-exit"],
    ["tape >log; code=$?; rm -r x; exit $code", {}, run("", 0), ""],
    ["if [ -d t ]; then tape >log; fi", {}, run("", 0), ""],
    ["tape", {}, run("", 0), "no-tests"],
    ["vitest --reporter=json", {}, run("{}", 0), ""],
    ["npm run tset --if-present", scripts({ test: "tape" }), run("", 0), "no-tests"],
    ["node spawner.js", {}, run("", 0, { leftRunning: true }), "background"],
    ["server & tape", {}, { ...GREEN, leftRunning: true }, ""],
    ["tape & wait", {}, GREEN, ""],
    ["server & tape", {}, GREEN, ""],
  ])("of %s with %j", (cmd, files, evidence, doubt) => {
    const judged = compare(under(cmd, evidence, files), under(cmd, evidence, files))
    const clear = evidence.exitCode === 0 ? "passed" : "no-new-failures"
    expect([judged.verdict, codesOf(judged).join()]).toEqual([doubt === "" ? clear : "inconclusive", doubt])
  })

  it("is in doubt when go stops at its first failure, or a later step hides an error", () => {
    const go = under("go test -failfast ./...", run("--- FAIL: T (0s)\nFAIL\nFAIL\tp\t1s"))
    expect(codesOf(compare(go, go))).toEqual(["stopped-early"])
    expect(codesOf(compare(under("a; b", run("FAIL new", 0)), run("", 0)))).toEqual(["hidden-exit"])
  })

  it("needs no baseline to pass a run, and cannot do more without one", () => {
    const alone = (mine) => judge({ mine }, termsOf()).verdict
    expect([GREEN, suite(), OLD].map(alone)).toEqual(["passed", "inconclusive", "inconclusive"])
  })

  it("counts the tests that only the baseline ran", () => {
    const mine = [suite("+a", "-b"), suite("+a", "-b", "~c"), suite("+a", "-b", "+d")]
    expect(mine.map((one) => compare(one, OLD).newlySkipped)).toEqual([1, 1, 0])
  })

  it("gives cures in the caller's terms", () => {
    expect(said(compare(OLD, OLD, AHEAD))).toMatch(/2 commits.*--baseline main\.\.\.HEAD$/)
    expect(said(compare(OLD, OLD, shared(false)))).toMatch(/boxsync exec --box b --cwd app-baseline -- 'npm install'$/)
  })
})

describe("an old failure", () => {
  // biome-ignore format: a table
  it.each([
    ["that passes", suite("+a", "+b"), suite("+a", "-b"), {}, "fixedByMine"],
    ["that is skipped", suite("+a", "~b"), suite("+a", "-b"), {}, "notRun"],
    ["that is gone", suite("+a"), suite("+a", "-b"), {}, "notRun"],
    ["that is gone while its namesake passes", suite("+b"), suite("+b", "-b"), {}, "notRun"],
    ["that passes unnamed", jest([], 2), jest(["b"]), {}, "fixedByMine"],
    ["that may be the skipped one", jest([], 2, 1), jest(["b"]), {}, "notRun"],
    ["that may be the missing one", jest([], 1), jest(["b"]), {}, "notRun"],
    ["that was renamed", jest([], 2), jest(["b"]), edits({ removedLines: ["it('b')"], addedLines: ["it('c')"] }), "notRun"],
    ["whose file is gone", jest([], 2), jest(["b"]), edits({ deleted: ["a.js"] }), "notRun"],
    ["that go skips in silence", run("ok  \tp\t1s", 0), run("--- FAIL: T (0s)\nFAIL\nFAIL\tp\t1s"), edits({ addedLines: ["t.Skip()"] }), "notRun"],
    ["after a step that failed", under("tsc && tape", run("a.ts(1,1): error TS2304: No.")), OLD, {}, "notRun"],
    ["in a file that Jest died before", run("FAIL b.js\n  ● c"), jest(["b"]), {}, "notRun"],
  ])("%s", (_, mine, baseline, trees, list) => {
    const { fixedByMine, notRun } = compare(mine, baseline, trees)
    expect({ fixedByMine, notRun }).toEqual({ fixedByMine: [], notRun: [], [list]: [expect.any(String)] })
  })

  it("is not fixed in a package that pnpm or Turborepo did not reach", () => {
    const pnpm = (name) => `${name} test$ x\n${name} test: not ok 1 - t\n ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  ${name}`
    const turbo = (name) =>
      `${name}:test: cache miss, executing 1\n${name}:test: not ok 1 - t\n Tasks:    0 successful, 2 total\nFailed:    ${name}#test`
    for (const output of [pnpm, turbo])
      expect(compare(run(output("a")), run(output("b")))).toMatchObject({ onlyMine: ["a: t"], notRun: ["b: t"] })
  })

  it("is not fixed when the baseline only lacks a package", () => {
    const result = compare(run("", 0), run("a.ts(1,1): error TS2307: Cannot find module 'dep'."))
    expect([result.fixedByMine, codesOf(result)]).toEqual([[], ["baseline-unfit"]])
    expect(said(compare(suite("+z", "-a: got 3"), suite("+z", "-a: No module named dep")))).toContain(
      "lack dependencies",
    )
  })
})

describe("output of no known runner", () => {
  it("is compared without durations, numbering, colours, order, line numbers or the trees' paths", () => {
    const mine =
      "1) FAIL new\r\n2) \x1b[31mFAIL\x1b[0m old (12 ms) at /work/app/a.c:10:2\r\n10:00:01 took 1.5s\r\nPASS fixed"
    const baseline = "1) FAIL old (7 ms) at /work/app-baseline/a.c:8:2\n2) FAIL fixed\n11:30:00 took 900ms\n"
    expect(compare(run(mine), run(baseline))).toMatchObject({
      verdict: "inconclusive",
      comparedBy: "lines",
      onlyMine: ["FAIL new"],
      alreadyFailing: ["FAIL old at a.c"],
      fixedByMine: ["FAIL fixed"],
    })
  })

  it("keeps the values that a line reports", () => {
    expect(compare(run("got 3, want 1"), run("got 2, want 1")).onlyMine).toEqual(["got 3, want 1"])
    expect(compare(run("x.toBe(3)"), run("x.toBe(2)")).onlyMine).toEqual(["x.toBe(3)"])
  })

  it("has no failures when both runs pass", () => {
    expect(compare(run("error: a", 0), run("error: b", 0))).toMatchObject({
      onlyMine: [],
      alreadyFailing: [],
      fixedByMine: [],
      doubts: [],
    })
  })

  it.each(["1) answers 200 OK", "FAIL status is ok", "health: not ok", "1 failed, 2 passed", "pass rate: FAILED"])(
    "does not take %j for a test that passed",
    (line) => {
      const fine = "test error_paths ... ok\n✓ fails politely\nt.py::test_error PASSED [ 50%]"
      expect(compare(run(`FAIL old\n${line}\n${fine}`), run("FAIL old")).onlyMine).toEqual([
        expect.stringContaining(line.slice(3)),
      ])
    },
  )

  it.each(['npm error Missing script: "e2e"', "make: *** No rule to make target 'e2e'.  Stop."])(
    "shows nothing after %s",
    (line) => {
      expect(compare(run(line), run(line))).toMatchObject({ alreadyFailing: [], doubts: [{ code: "baseline-unfit" }] })
    },
  )
})

describe("a named failure", () => {
  it("fails in another way however far down its message has changed", () => {
    const long = (last) =>
      run(`1..2\nok 1\nnot ok 2 - a\n  error: |-\n${"    the same line\n".repeat(100)}    ${last}\n`)
    expect(said(compare(long("got 3"), long("got 2")))).toContain("far below")
    expect(compare(long("got 2"), long("got 2")).doubts).toEqual([])
  })

  it.each([
    [
      "Jest",
      (n, code) => `FAIL a.js\n  ● a\n    false\n      1 | near ${n}\n    > ${n} | ${code}\n      at f (a.js:${n}:1)`,
    ],
    [
      "Vitest",
      (n, code) =>
        `⎯ Failed Tests 1 ⎯\n FAIL  a.js > a\nfalse\n ❯ a.js:${n}:1\n   1| near ${n}\n   ${n}| ${code}\n    |  ^`,
    ],
    [
      "pytest",
      (n, code) =>
        `= FAILURES =\n_ a _\n    near ${n}\n>   ${code}\nE   false\na.py:${n}: AssertionError\n= 1 failed in 1s =`,
    ],
    [
      "TAP",
      (n, code) =>
        `not ok 1 - a\n  location: 'a.js:${code.includes("new") ? 1 : n}:1'\n  error: 'false'\n  stack: |-\n    f (a.js:${n}:1)`,
    ],
    [
      "spec",
      (n, code) => `test at a.js:${code.includes("new") ? 1 : n}:1\n✖ a (1ms)\n  false\n      at f (a.js:${n}:1)`,
    ],
  ])("has its place and message, and fails in another way at another statement, under %s", (_, output) => {
    const codes = (code) => codesOf(compare(run(output(2, code)), run(output(3, "check(old)"))))
    expect(codes("check(new)")).toContain("different-failure")
    expect(codes("check(old)")).not.toContain("different-failure")
    expect(compare(run(output(2, "check(new)")), run("", 0)).newFailures).toMatchObject([
      { file: expect.stringMatching(/^a\.(js|py)$/), line: 2, message: "false" },
    ])
  })

  const block = "FAIL ./a.test.js (5.1 s)\n  ● a › b\n\n    no\n"
  it.each([
    ["running 1 test\ntest a ... hi\nFAILED\n\nfailures:\n\nfailures:\n    a\n\ntest result: FAILED. 1 failed", "a"],
    ["not ok 1 - a.ts # time=4ms {\n    1..1\n    not ok 1 - b # time=1ms\n        ---\n        ...\n}", "a.ts > b"],
    ["not ok 1 - a\nnot ok 2 - b # TODO later", "a"],
    [`${block}Summary of all failing tests\n${block}Test Suites: 1 failed, 1 total`, "a.test.js > a > b"],
    ["=== short test summary info ===\nFAILED t.py::test[1 - 2] - assert [1] - 2", "t.py::test[1 - 2]"],
  ])("is read once and whole from %j", (output, name) => {
    expect(compare(run(output), run("", 0)).onlyMine).toEqual([name])
  })

  it("is listed up to a limit that a note gives", () => {
    const many = suite("+a", ...Array.from({ length: 70 }, (_, at) => `-t${at}`))
    const { onlyMine, notes } = comparisonFields(compare(many, run("", 0)))
    expect([onlyMine.length, notes]).toEqual([50, [{ code: "list-cut", list: "onlyMine", shown: 50, count: 70 }]])
  })
})

describe("any output", () => {
  // biome-ignore format: a table
  const pieces = [
    "not ok 1 - ", "ok 2", "# Subtest: ", "  ---", "  ...", "  exitCode: 1", "1..2", "# tests 2", "  stack: |-",
    "⎯⎯ Failed Tests 1 ⎯⎯", " FAIL  ", " > ", " ❯ ", "FAIL ", "  ● ", "    at ", "test at a:1:1", "✖ ", "▶ ",
    "= short test summary info =", "FAILED ", "SUBFAILED(", "::", "[", "(", "= FAILURES =", "_ a _", "E   ",
    "--- FAIL: T (0s)", "FAIL\tp\t1s", "panic: ", "running 1 test", "test a ... FAILED", "failures:",
    "error: test failed, to rerun pass `-p a`", "error TS1005: ", "\x1b[", "\r", "    ", "1.",
    "p t$ ", "p t: ", "> p@1 t", "npm error workspace p@", ...Array(12).fill("\n"),
  ]
  const output = fc
    .array(fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...pieces) }, fc.string()), { maxLength: 80, size: "max" })
    .map((parts) => parts.join(""))
  const holds = (property) => fc.assert(property, { seed: 4, numRuns: 150 })

  it("is never acquitted, and has something in onlyMine, when only the user's run fails", () => {
    holds(
      fc.property(output, output, (a, b) => {
        for (const judged of [compare(run(a), run(b, 0)), compare(run(a), run(a, 0))]) {
          expect(judged.onlyMine).not.toEqual([])
          expect(["broken", "inconclusive"]).toContain(judged.verdict)
          expect(judged.verdict === "broken" || judged.doubts.length > 0).toBe(true)
        }
      }),
    )
  })

  it("reads the same however it is cut into chunks", () => {
    holds(
      fc.property(
        output,
        fc.integer({ min: 1, max: 9 }),
        (a, size) => void expect(run(a, 1, {}, size)).toEqual(run(a)),
      ),
    )
  })

  it("reads the same when chatter lets whole chunks be passed over", () => {
    const chatter = "chatter chatter\n".repeat(40_000)
    const failing = `\x1b[31m${tap("+a", "-b").replace("no", "x\n    y")}`
    const flooded = run(chatter + failing.replace("1..2", `${chatter}1..2`) + chatter, 1, {}, 4096)
    expect(flooded.lines.isCut.other).toBe(true)
    expect(flooded.reports).toEqual(run(failing).reports)
  })

  it("gives a bounded result for endless lines of any one piece", () => {
    const gates = "⎯⎯ Failed Tests 1 ⎯⎯\n= short test summary info =\nrunning 1 test\n# p\n"
    const text = pieces.flatMap((start) =>
      [...pieces, "1", " "].map((piece) => start + piece.trim().padEnd(1).repeat(1000)),
    )
    expect(JSON.stringify(comparisonFields(compare(run(gates + text.join("\n")), run("", 0)))).length).toBeLessThan(
      10_000,
    )
  })

  it("is remembered only up to a limit, which a doubt tells of, however many packages print it", () => {
    const text = Array.from({ length: 15_000 }, (_, at) => `p${at % 99} t$ x\np${at % 99} t: --- FAIL: T${at} (0s)\n`)
    const flood = run(text.join(""))
    expect(flood.reports[0].failures).toHaveLength(5000)
    expect(said(compare(flood, flood))).toContain("too much to read")
  })
})
