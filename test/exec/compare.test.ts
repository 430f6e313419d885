import * as fc from "effect/FastCheck"
import { describe, expect, it } from "vitest"
import { compare } from "../../src/results/compare/compare.ts"
import { cleanerFor } from "../../src/results/normalise.ts"
import { transcriber } from "../../src/results/transcript.ts"

const run = (text, exitCode = 1, chunkBytes = 65_536, cmd = "test") => {
  const { add, end } = transcriber(cmd, cleanerFor("/work", "app"))
  const bytes = Buffer.from(text)
  for (let at = 0; at < bytes.length; at += chunkBytes) add("stdout", bytes.subarray(at, at + chunkBytes))
  return { ...end(), exitCode, timedOut: false }
}

const tap = (name, error = "no") => `not ok 1 - ${name}\n  ---\n  error: '${error}'\n  ...\n`

describe("output of no known runner", () => {
  it("is compared without durations, numbering, colours, order, line numbers or the trees' paths", () => {
    const mine =
      "1) FAIL new\r\n2) \x1b[31mFAIL\x1b[0m old (12 ms) at /work/app/a.c:10:2\r\n10:00:01 took 1.5s\r\nPASS fixed"
    const baseline = "1) FAIL old (7 ms) at /work/app-baseline/a.c:8:2\n2) FAIL fixed\n11:30:00 took 900ms\n"
    expect(compare(run(mine), run(baseline))).toEqual({
      comparedBy: "lines",
      onlyMine: ["FAIL new"],
      alreadyFailing: ["FAIL old at a.c"],
      fixedByMine: ["FAIL fixed"],
      notes: [expect.stringContaining("normalised lines")],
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
      notes: [],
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

  it.each([
    ["npm test 2>&1 | tail -5", ["pipes into tail"]],
    ["npm test | tee log", ['Only your run printed "FAIL new"']],
    ["npm test || true", ['Only your run printed "FAIL new"']],
    ["npm test -- -t 'a|head'", []],
  ])("says so if a failure can be lost in %s", (cmd, words) => {
    const { notes } = compare(run("FAIL new", 0, 99, cmd), run("", 0, 99, cmd))
    expect(notes).toEqual(words.map((text) => expect.stringContaining(text)))
  })

  it.each(['npm error Missing script: "e2e"', "make: *** No rule to make target 'e2e'.  Stop."])(
    "shows nothing after %s",
    (line) => {
      expect(compare(run(line), run(line))).toMatchObject({
        alreadyFailing: [],
        notes: [expect.stringContaining("shows nothing")],
      })
    },
  )

  it("says so when both runs fail in silence", () => {
    expect(compare(run(""), run("")).notes.join()).toContain("does not show whether the cause is the same")
  })
})

describe("named failures", () => {
  it("count one against one", () => {
    expect(compare(run(tap("a") + tap("a")), run(tap("a")))).toMatchObject({ onlyMine: ["a"], alreadyFailing: ["a"] })
  })

  it("keep what looks like a duration in their names", () => {
    expect(compare(run(tap("waits 20ms")), run(tap("waits 10ms"))).onlyMine).toEqual(["waits 20ms"])
  })

  it("get a remark when the message has changed", () => {
    const { alreadyFailing, notes } = compare(run(tap("a", "got 3")), run(tap("a", "got 2")))
    expect(alreadyFailing).toEqual(["a"])
    expect(notes[0]).toMatch(/another message.*got 3.*got 2/)
  })

  it("get that remark however far down the message has changed", () => {
    const long = (last) => `not ok 1 - a\n  error: |-\n${"    the same line\n".repeat(100)}    ${last}\n`
    expect(compare(run(long("got 3")), run(long("got 2"))).notes).toEqual([expect.stringContaining("far below")])
    expect(compare(run(long("got 2")), run(long("got 2"))).notes).toEqual([])
  })

  it.each([
    [
      "Jest",
      (n, code) =>
        `FAIL a.js\n  ● a\n    Received: false\n      1 | near ${n}\n    > ${n} | ${code}\n      at a.js:${n}`,
    ],
    [
      "Vitest",
      (n, code) =>
        `⎯ Failed Tests 1 ⎯\n FAIL  a.js > a\nfalse\n ❯ a.js:${n}\n   1| near ${n}\n   ${n}| ${code}\n    |  ^`,
    ],
    [
      "pytest",
      (n, code) =>
        `= FAILURES =\n_ a _\n    near ${n}\n>   ${code}\nE   assert False\na.py:${n}: AssertionError\n= 1 failed in 1s =`,
    ],
  ])("get that remark when %s fails with the same words at another statement", (_, output) => {
    const remarks = (code) => compare(run(output(2, code)), run(output(3, "check(old)"))).notes.join()
    expect(remarks("check(new)")).toMatch(/another message.*check\(new\)/)
    expect(remarks("check(old)")).not.toContain("another message")
  })

  it("get a remark when an old one keeps later steps from running", () => {
    const notesFor = (script) => compare(run(`> ${script}\n${tap("a")}`), run(`> ${script}\n${tap("a")}`)).notes
    expect(notesFor("node --test && eslint")).toEqual([expect.stringContaining("&&")])
    expect(notesFor("cd test && node --test")).toEqual([])
    expect(notesFor("app@1.0.0 pretest\n> tsc")).toEqual([expect.stringContaining("pretest")])
    expect(notesFor("app@1.0.0 pretest\n> tsc\n> app@1.0.0 test")).toEqual([])
    expect(notesFor("x\nmake: *** [Makefile:2: unit] Error 1")).toEqual([expect.stringContaining("make")])
  })

  it("get a remark when the runner counts more of them than were read", () => {
    const output = (count) => `FAIL a.js\n  ● old\nTests: ${count} failed, 2 total`
    const { onlyMine, notes } = compare(run(output(2)), run(output(1)))
    expect(onlyMine).toEqual(["The totals count 2 failures, and in the baseline 1"])
    expect(notes.join()).toContain("only 1 of Jest's 2 failures")
  })

  it("are not fixed in a package that pnpm or Turborepo did not reach", () => {
    const pnpm = (name) => `${name} test$ x\n${name} test: not ok 1 - t\n ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL  ${name}`
    const turbo = (name) =>
      `${name}:test: cache miss, executing 1\n${name}:test: not ok 1 - t\n Tasks:    0 successful, 2 total\nFailed:    ${name}#test`
    for (const output of [pnpm, turbo])
      expect(compare(run(output("a")), run(output("b")))).toMatchObject({ onlyMine: ["a: t"], fixedByMine: [] })
  })

  it("are read from cargo's last list when a test's output breaks its line", () => {
    const output =
      "running 1 test\ntest a ... hi\nFAILED\n\nfailures:\n\nfailures:\n    a\n\ntest result: FAILED. 1 failed"
    expect(compare(run(output), run("", 0)).onlyMine).toEqual(["a"])
  })

  it("have their groups in Vitest's TAP", () => {
    const output = "not ok 1 - a.ts # time=4ms {\n    1..1\n    not ok 1 - b # time=1ms\n        ---\n        ...\n}"
    expect(compare(run(output), run("", 0)).onlyMine).toEqual(["a.ts > b"])
  })

  it("get a remark when something else went wrong beside them", () => {
    for (const line of ["lint error in b.js", "coverage threshold for lines (80%) not met: 75%", "Segmentation fault"])
      expect(compare(run(tap("a") + line), run(tap("a"))).notes.join()).toContain(line)
  })

  it("are not fixed by a run that stopped before their runner", () => {
    expect(compare(run("a.ts(1,1): error TS2304: No."), run(tap("a")))).toMatchObject({
      onlyMine: ["a.ts: TS2304: No."],
      fixedByMine: [],
    })
    expect(compare(run("make: *** No rule"), run(tap("a")))).toMatchObject({
      onlyMine: ["make: *** No rule"],
      fixedByMine: [],
    })
  })

  it("are not fixed when the baseline only lacks a package", () => {
    const result = compare(run("", 0), run("a.ts(1,1): error TS2307: Cannot find module 'dep'."))
    expect(result).toMatchObject({ fixedByMine: [], notes: [expect.stringContaining("lack dependencies")] })
  })

  it("get a remark when the baseline fails them only for lack of a package", () => {
    const result = compare(run(tap("a", "got 3")), run(tap("a", "No module named dep")))
    expect(result.notes[0]).toContain("lack dependencies")
  })

  it("leave out a TODO", () => {
    expect(compare(run("ok 1 - a\nnot ok 2 - b # TODO later", 0), run("ok 1 - a", 0)).onlyMine).toEqual([])
  })

  it("are listed once when Jest repeats them", () => {
    const block = "FAIL ./a.test.js (5.1 s)\n  ● a › b\n\n    no\n"
    const output = `${block}Summary of all failing tests\n${block}Test Suites: 1 failed, 1 total`
    expect(compare(run(output), run("", 0)).onlyMine).toEqual(["a.test.js > a > b"])
  })

  it("are not fixed by a Jest that died before its totals", () => {
    const [a, b] = ["FAIL a.js\n  ● old\n", "FAIL b.js\n  ● later\nTest Suites: 2 failed, 2 total"]
    expect(compare(run(a), run(a + b))).toMatchObject({ alreadyFailing: ["a.js > old"], fixedByMine: [] })
  })

  it("keep a pytest parameter whole", () => {
    const output = "=== short test summary info ===\nFAILED t.py::test[1 - 2] - assert [1] - 2"
    expect(compare(run(output), run("", 0)).onlyMine).toEqual(["t.py::test[1 - 2]"])
  })

  it("are listed up to a limit that a note gives", () => {
    const { onlyMine, notes } = compare(run(Array.from({ length: 70 }, (_, at) => tap(at)).join("")), run("", 0))
    expect([onlyMine.length, notes]).toEqual([50, ["onlyMine shows the first 50 of 70."]])
  })
})

describe("any output", () => {
  const pieces = [
    ...[
      "not ok 1 - ",
      "ok 2",
      "# Subtest: ",
      "  ---",
      "  ...",
      "  exitCode: 1",
      "⎯⎯ Failed Tests 1 ⎯⎯",
      " FAIL  ",
      " > ",
    ],
    ...[
      "FAIL ",
      "  ● ",
      "test at a:1:1",
      "✖ ",
      "= short test summary info =",
      "FAILED ",
      "::",
      "[",
      "--- FAIL: T (0s)",
    ],
    ...["FAIL\tp\t1s", "panic: ", "running 1 test", "test a ... FAILED", "error TS1005: ", "\x1b[", "\r", "    "],
    ...[
      "= FAILURES =",
      "_ a _",
      "E   ",
      "▶ ",
      "failures:",
      "error: test failed, to rerun pass `-p a`",
      "# tests 2",
      "p t$ ",
      "p t: ",
      "> p@1 t",
      "npm error workspace p@",
      "1.",
    ],
    ...Array(12).fill("\n"),
  ]
  const output = fc
    .array(fc.oneof({ weight: 5, arbitrary: fc.constantFrom(...pieces) }, fc.string()), { maxLength: 80, size: "max" })
    .map((parts) => parts.join(""))
  const holds = (property) => fc.assert(property, { seed: 4, numRuns: 150 })

  it("has something in onlyMine when only the user's run fails", () => {
    holds(
      fc.property(
        output,
        output,
        (a, b) => compare(run(a), run(b, 0)).onlyMine.length > 0 && compare(run(a), run(a, 0)).onlyMine.length > 0,
      ),
    )
  })

  it("reads the same however it is cut into chunks", () => {
    holds(
      fc.property(output, output, fc.integer({ min: 1, max: 9 }), (a, b, size) => {
        expect(compare(run(a, 1, size), run(b))).toEqual(compare(run(a), run(b)))
      }),
    )
  })

  it("gives a bounded result for endless lines of any one piece", () => {
    const gates = "⎯⎯ Failed Tests 1 ⎯⎯\n= short test summary info =\nrunning 1 test\n# p\n"
    const text = pieces.flatMap((start) =>
      [...pieces, "1", " "].map((piece) => start + piece.trim().padEnd(1).repeat(1000)),
    )
    expect(JSON.stringify(compare(run(gates + text.join("\n")), run("", 0))).length).toBeLessThan(10_000)
  })

  it("is remembered only up to a limit, which a note tells of, however many packages print it", () => {
    const text = Array.from({ length: 15_000 }, (_, at) => `p${at % 99} t$ x\np${at % 99} t: --- FAIL: T${at} (0s)\n`)
    const flood = run(text.join(""))
    expect(flood.failures).toHaveLength(5000)
    expect(compare(flood, flood).notes.join()).toContain("too much output")
  })
})
