import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { termsOf } from "../../src/domain/voice.ts"
import { comparisonFields } from "../../src/ops/trial/fields.ts"
import { judge } from "../../src/verdict/judge.ts"
import { Observer } from "../../src/verdict/observer.ts"
import { attempt, compare, gist, LOAD_ERROR, part, plain, said, suite } from "./support.ts"

const GREEN = suite("+a", "+b", "+c")
const OLD = suite("+a", "-b", "+c")
const NEW = suite("+a", "-b", "-c")
const one = (tests, more, ending) => attempt([part(tests, more)], ending)
const tap = (name, ...lines) => one(["+a", "-b", "+c"], { runner: "TAP", name, lines })
const foreign = (run) => ({ ...run, doubts: [{ code: "foreign-code", message: "x" }] })
const shared = (isMineStale) => ({
  sharedInstalls: [{ dir: "", manifests: ["package.json"], installer: "npm install", isMineStale }],
})
const AHEAD = { ahead: { revision: "main", head: "HEAD", commits: 2 } }
const HANG = { type: "neverExits" }
const types = (...messages) =>
  part(
    messages.map((message) => ({ type: "diagnostic", fault: { message, file: "a.ts" } })),
    { name: "tsc", runner: "tsc", exitCode: messages.length && 2 },
  )
const RED = part(["+a", "-b"])
const lint = (exitCode) => part(undefined, { name: "lint", exitCode })

describe("the verdict", () => {
  // biome-ignore format: a table
  it.each([
    ["all passes", GREEN, GREEN, {}, "passed"],
    ["an old failure is mended", GREEN, OLD, {}, "passed"],
    ["an unknown program succeeds", plain(0, "fine"), plain(1, "FAIL"), {}, "passed"],
    ["only an old test fails", OLD, OLD, {}, "no-new-failures"],
    ["one of two old failures is mended", OLD, NEW, {}, "no-new-failures"],
    ["a runner exits with the number of its failures", OLD, one(["+a", "-b", "-c"], { exitCode: 2 }), {}, "no-new-failures"],
    ["a test fails that passed", NEW, OLD, {}, "broken"],
    ["a new test fails", NEW, suite("+a", "-b"), {}, "broken"],
    ["a suite's only test fails", suite("-a"), suite("+a"), {}, "broken"],
    ["a failure's exit code is lost", { ...NEW, exitCode: 0 }, GREEN, {}, "broken"],
    ["an unknown program fails that succeeded", plain(1, "boom"), plain(0), {}, "broken"],
    ["the runner no longer starts", plain(1, "bad config"), GREEN, {}, "broken"],
    ["that, beside an old failure", plain(1, "bad config"), OLD, {}, "broken"],
    ["a file no longer loads", suite("+a", LOAD_ERROR), GREEN, {}, "broken stopped-early"],
    ["an error comes after a red file's tests", suite("+a", "-b", "+c", { ...LOAD_ERROR, scope: "a.js", stopsTests: false }), OLD, {}, "broken"],

    ["a file loads in neither", suite("+a", LOAD_ERROR), suite("+a", LOAD_ERROR), {}, "inconclusive stopped-early load-failure"],
    ["a test fails in another way", suite("+a", "-b: other"), suite("+a", "-b"), {}, "inconclusive different-failure"],
    ["that, beside a new failure", suite("+a", "-b: other", "-c"), OLD, {}, "broken different-failure"],
    ["an unknown program fails in both", plain(1, "FAIL x"), plain(1, "FAIL x"), {}, "inconclusive matched-by-lines"],
    ["both fail in silence", plain(1), plain(1), {}, "inconclusive matched-by-lines"],
    ["the exit codes differ", one(["+a", "-b", "+c"], { exitCode: 139 }), OLD, {}, "inconclusive unexplained-failure"],
    ["something else fails too", tap("tests", "lint error"), tap("tests"), {}, "inconclusive unexplained-failure"],
    ["a test of a known runner logs an error", tap("tape", "error: logged"), tap("tape"), {}, "no-new-failures"],
    ["coverage falls short", tap("tape", "coverage threshold (80%) not met"), tap("tape"), {}, "inconclusive unexplained-failure"],
    ["no test ran", suite(), GREEN, {}, "inconclusive no-tests"],
    ["every test was skipped", suite("~a"), GREEN, {}, "inconclusive no-tests"],
    ["the runner was never started", plain(0), GREEN, {}, "inconclusive no-tests"],
    ["every test fails in both", suite("-a"), suite("-a"), {}, "inconclusive no-tests"],
    ["neither runner finishes", one(["+a", "-b"], { isFinished: false }), one(["+a", "-b"], { isFinished: false }), {}, "inconclusive stopped-early"],
    ["a test never ends, with exit code 0", suite("+a", "?b"), GREEN, {}, "inconclusive stopped-early"],
    ["a file is found, and no more is heard of it", suite("+a", { type: "found", scope: "b.js" }), GREEN, {}, "inconclusive stopped-early"],
    ["tests were deleted", suite("+a"), GREEN, {}, "passed"],
    ["yours timed out", one(["+a", "-b", "?c"], { isFinished: false }, { timedOut: true, exitCode: 124 }), OLD, {}, "inconclusive stopped-early"],
    ["the baseline stopped before the new failure", NEW, suite("+a", "-b", "?c"), {}, "inconclusive stopped-early"],
    ["the baseline stopped after passing it", suite("-a", "+b"), suite("+a", "+b", "?c"), {}, "broken stopped-early"],
    ["the baseline could not start", NEW, plain(127, "sh: tape: not found"), {}, "inconclusive baseline-unfit"],
    ["that, while yours passes", GREEN, plain(127, "sh: tape: not found"), {}, "passed baseline-unfit"],
    ["only your runner never exits", one(["+a", HANG], { exitCode: 143 }), GREEN, {}, "broken never-exits"],
    ["neither runner exits", one(["+a", HANG], { exitCode: 143 }), one(["+a", HANG], { exitCode: 143 }), {}, "inconclusive never-exits"],

    ["a part follows an old failure", attempt([RED, types()]), attempt([RED, types()]), {}, "no-new-failures"],
    ["that part is broken", attempt([RED, types("TS1: x")]), attempt([RED, types()]), {}, "broken"],
    ["that part has old complaints", attempt([RED, types("TS1: x")]), attempt([RED, types("TS1: x", "TS2: y")]), {}, "no-new-failures"],
    ["an unknown part fails anew", attempt([RED, lint(1)]), attempt([RED, lint(0)]), {}, "broken"],
    ["an unknown part fails in both", attempt([RED, lint(1)]), attempt([RED, lint(1)]), {}, "inconclusive matched-by-lines"],
    ["a part is never started", attempt([RED, { isStarted: false }]), attempt([RED, { isStarted: false }]), {}, "inconclusive stopped-early"],
    ["one test fails in another of two parts", attempt([part(["+a", "+b"]), RED]), attempt([RED, part(["+a", "+b"])]), {}, "broken"],
    ["a namesake fails in another package", attempt([{ ...RED, package: "x" }]), attempt([{ ...RED, package: "y" }]), {}, "broken"],

    ["your tree changed", { ...GREEN, treeChanged: true }, GREEN, {}, "inconclusive tree-changed"],
    ["your tree changed under a new failure", { ...NEW, treeChanged: true }, OLD, {}, "inconclusive tree-changed"],
    ["the baseline changed", NEW, { ...OLD, treeChanged: true }, {}, "inconclusive tree-changed"],
    ["the baseline changed, and yours passes", GREEN, { ...OLD, treeChanged: true }, {}, "passed tree-changed"],
    ["the baseline ran your code", OLD, foreign(OLD), {}, "inconclusive foreign-code"],
    ["yours ran other code", foreign(GREEN), GREEN, {}, "inconclusive foreign-code"],
    ["one install, old failure", OLD, OLD, shared(false), "inconclusive shared-install"],
    ["one install, new failure", NEW, OLD, shared(false), "broken shared-install"],
    ["one install, all passes", GREEN, GREEN, shared(false), "passed shared-install"],
    ["your dependencies were never installed", GREEN, GREEN, shared(true), "inconclusive shared-install"],
    ["the baseline moved on, new failure", NEW, OLD, AHEAD, "inconclusive baseline-ahead"],
    ["the baseline moved on, old failure", OLD, OLD, AHEAD, "inconclusive baseline-ahead"],
    ["the baseline moved on, all passes", GREEN, GREEN, AHEAD, "passed baseline-ahead"],
    ["the same files fail", OLD, OLD, { changed: [] }, "inconclusive same-files"],
    ["the same files fail once", NEW, OLD, { changed: [] }, "inconclusive same-files"],
    ["nothing is known of the files", OLD, OLD, { changed: undefined }, "inconclusive unknown-trees"],

    ["a name holds its time", suite("+a in 2ms", "-b in 13ms"), suite("+a in 1ms", "-b in 9ms"), {}, "no-new-failures"],
    ["a name holds a port", suite("+a", "-on localhost:41234"), suite("+a", "-on localhost:39001"), {}, "no-new-failures"],
    ["a name holds a seed", suite("+a", "-seed 7f3"), suite("+a", "-seed 19"), {}, "no-new-failures"],
    ["a number in a name was edited", suite("+a", "-adds 2"), suite("+a", "-adds 1"), { changed: ["a.js"] }, "broken"],
    ["another parameter fails", suite("+adds 1", "-adds 2"), suite("-adds 1", "+adds 2"), {}, "broken"],
    ["like names hold their times", suite("+t 2ms", "-t 3ms"), suite("+t 1ms", "-t 2ms"), {}, "no-new-failures"],
    ["like names with times swap", suite("-t 2ms", "+t 3ms"), suite("+t 1ms", "-t 4ms"), {}, "inconclusive ambiguous-name"],
    ["fixed durations swap", suite("+waits 10ms", "-waits 20ms"), suite("-waits 10ms", "+waits 20ms"), {}, "broken"],
    ["namesakes swap", suite("-a", "+a"), suite("+a", "-a"), {}, "inconclusive ambiguous-name"],
    ["one of two namesakes is gone", suite("+z", "-a"), suite("+z", "+a", "-a"), {}, "inconclusive ambiguous-name"],
    ["a passing namesake is added", suite("+a", "-a"), suite("+z", "-a"), {}, "no-new-failures"],
    ["a second namesake fails", suite("+z", "-a", "-a"), suite("+z", "+a", "-a"), {}, "broken"],
  ])("when %s", (_, mine, baseline, trees, expected) => {
    expect(gist(compare(mine, baseline, trees))).toBe(expected)
  })

  it("needs no baseline to pass a run, and cannot do more without one", () => {
    const alone = (mine) =>
      judge({ rules: { reruns: 0 }, entries: [{ role: "mine", attempt: mine }], doubts: [] }, termsOf()).verdict
    expect([GREEN, suite(), OLD].map(alone)).toEqual(["passed", "inconclusive", "inconclusive"])
  })

  it("is given for each part", () => {
    expect(compare(attempt([RED, types("TS1: x"), lint(0)]), attempt([RED, types(), lint(0)])).parts).toEqual([
      { name: "tests", verdict: "no-new-failures", tests: { passed: 1, failed: 1, skipped: 0 } },
      { name: "tsc", verdict: "broken" },
      { name: "lint", verdict: "passed" },
    ])
  })

  it("counts the tests that only the baseline ran", () => {
    const mine = [suite("+a", "-b"), suite("+a", "-b", "~c"), suite("+a", "-b", "+d")]
    expect(mine.map((run) => compare(run, OLD).newlySkipped)).toEqual([1, 1, 0])
  })

  it("gives cures in the caller's terms, and names the test that a timeout cut short", () => {
    expect(said(compare(OLD, OLD, AHEAD))).toMatch(/2 commits.*--baseline main\.\.\.HEAD$/)
    expect(said(compare(OLD, OLD, shared(false)))).toMatch(/boxsync exec --box b --cwd app-baseline -- 'npm install'$/)
    const cut = one(["+a", "?slow"], { isFinished: false, exitCode: 143 }, { timedOut: true, exitCode: 124 })
    expect(said(compare(cut, GREEN))).toContain("timed out while it ran slow")
    const chain = attempt([RED, { name: "tsc -p .", isStarted: false }])
    expect(said(compare(chain, chain))).toContain('"checks": {"part1":"tests","part2":"tsc -p ."}')
  })
})

describe("an old failure", () => {
  // biome-ignore format: a table
  it.each([
    ["that passes", suite("+a", "+b"), suite("+a", "-b"), "fixedByMine"],
    ["that is skipped", suite("+a", "~b"), suite("+a", "-b"), "notRun"],
    ["that is gone", suite("+a"), suite("+a", "-b"), "notRun"],
    ["that is gone while its namesake passes", suite("+b"), suite("+b", "-b"), "notRun"],
    ["that was renamed", suite("+a", "+c"), suite("+a", "-b"), "notRun"],
    ["after a part that failed", attempt([types("TS1: x"), { isStarted: false }]), attempt([types(), RED]), "notRun"],
    ["that the runner died before", one(["-c"], { isFinished: false }), suite("+c", "-b"), "notRun"],
    ["of a file that loads now", suite("+a"), suite("+a", LOAD_ERROR), "fixedByMine"],
  ])("%s", (_, mine, baseline, list) => {
    const { fixedByMine, notRun } = compare(mine, baseline)
    expect({ fixedByMine, notRun }).toEqual({ fixedByMine: [], notRun: [], [list]: [expect.any(String)] })
  })

  it("is not fixed when the baseline only lacks a package", () => {
    const result = compare(attempt([types()]), attempt([types("TS2307: Cannot find module 'dep'.")]))
    expect([result.fixedByMine, gist(result)]).toEqual([[], "passed baseline-unfit"])
    expect(said(compare(suite("+z", "-a: got 3"), suite("+z", "-a: No module named dep")))).toContain(
      "lack dependencies",
    )
  })
})

describe("output of no known runner", () => {
  it("is compared by its lines, which keep their values", () => {
    expect(compare(plain(1, "FAIL new", "FAIL old"), plain(1, "FAIL old", "FAIL fixed"))).toMatchObject({
      verdict: "inconclusive",
      comparedBy: "lines",
      onlyMine: ["FAIL new"],
      alreadyFailing: ["FAIL old"],
      fixedByMine: ["FAIL fixed"],
    })
    expect(compare(plain(1, "got 3, want 1"), plain(1, "got 2, want 1")).onlyMine).toEqual(["got 3, want 1"])
  })

  it("has no failures when both runs pass", () => {
    const none = { onlyMine: [], alreadyFailing: [], fixedByMine: [], doubts: [] }
    expect(compare(plain(0, "error: a"), plain(0, "error: b"))).toMatchObject(none)
  })

  it.each(['npm error Missing script: "e2e"', "make: *** No rule to make target 'e2e'.  Stop."])(
    "shows nothing after %s",
    (line) => {
      const result = compare(plain(1, line), plain(1, line))
      expect(result).toMatchObject({ alreadyFailing: [], doubts: [{ code: "baseline-unfit" }] })
    },
  )
})

describe("a named failure", () => {
  const failing = (fault) => suite("+z", { type: "ended", scope: "a.js", name: "a", outcome: "failed", fault })

  it("fails in another way however far down its message has changed", () => {
    const long = (last) => failing({ message: `${"the same line\n".repeat(100)}${last}` })
    expect(said(compare(long("got 3"), long("got 2")))).toContain("far below")
    expect(compare(long("got 2"), long("got 2")).doubts).toEqual([])
  })

  it("fails in another way at another statement, and in the same way at another line", () => {
    const at = (line, statement) => failing({ message: "false", file: "/work/app/a.js", line, statement })
    expect(gist(compare(at(2, "check(new)"), at(3, "check(old)")))).toBe("inconclusive different-failure")
    expect(gist(compare(at(2, "check(old)"), at(3, "check(old)")))).toBe("no-new-failures")
    expect(compare(at(2, "x"), GREEN).newFailures[0].result.failure).toMatchObject({ file: "a.js", line: 2 })
  })

  it("is listed up to a limit that a note gives", () => {
    const many = suite("+a", ...Array.from({ length: 70 }, (_, at) => `-t${at}`))
    const { onlyMine, notes } = comparisonFields(compare(many, GREEN))
    expect([onlyMine.length, notes]).toEqual([50, [{ code: "list-cut", list: "onlyMine", shown: 50, count: 70 }]])
  })
})

describe("any events", () => {
  const test = fc.tuple(fc.constantFrom("+", "-", "~", "?"), fc.constantFrom("a", "b", "n 1", "n 2", "t 1ms"))
  const run = fc.array(
    test.map((words) => words.join("")),
    { maxLength: 6 },
  )
  const failures = (tests) => tests.filter((name) => name[0] === "-").length

  it("never acquit a run that has more failures than the baseline's, or a test that never ends", () => {
    const property = fc.property(run, run, (mine, baseline) => {
      const { verdict, doubts } = compare(suite(...mine), suite(...baseline))
      if (failures(mine) > failures(baseline) || mine.some((name) => name[0] === "?"))
        expect(["broken", "inconclusive"]).toContain(verdict)
      expect(verdict !== "inconclusive" || doubts.length > 0).toBe(true)
    })
    fc.assert(property, { seed: 4, numRuns: 500 })
  })

  it.each(["{", "null", '{"type":"ended","run":"unknown"}'])("are in doubt if one is as damaged as %s", (line) => {
    const observer = new Observer({ tree: "/work/app", cmd: "tests", clean: String })
    observer.add(line)
    expect(gist(compare(observer.end({ exitCode: 0 }), plain(0)))).toBe("inconclusive stopped-early")
  })
})
