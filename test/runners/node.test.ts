import { describeVersions, FOREVER, nested, ODD, ODD_NAME } from "./javascript.ts"

const file = (body: string) => `const { test, describe, before, after } = require("node:test")
const assert = require("node:assert")
${body}`

describeVersions(() => ({
  runner: "node --test",
  whole: {
    files: {
      "it's.test.js": file(`describe("sums", () => {
  test("adds", () => {})
  test("fails", () => {
    assert.strictEqual(1 + 1, 3, "wrong sum")
  })
  test("live", () => {})
  test.skip("skips", () => {})
})
test(${ODD}, () => {})
test("later", { todo: true }, () => assert.fail())
test("steps", async (t) => { await t.test("one", () => {}); await t.test("two", () => assert.fail("no")) })
test("nests", () => { ${nested("env -u NODE_TEST_CONTEXT node --test inner.js")} })`),
      "plain.test.js": "",
      "inner.js": file(`test("inner", () => {})`),
    },
    line: "node --test --test-reporter=dot --test-reporter-destination=stdout --test-reporter=tap --test-reporter-destination=stderr",
    outcomes: {
      "it's.test.js > sums > adds": "passed",
      "it's.test.js > sums > fails": "failed",
      "it's.test.js > sums > live": "passed",
      "it's.test.js > sums > skips": "skipped",
      [`it's.test.js > ${ODD_NAME}`]: "passed",
      "it's.test.js > later": "skipped as marked",
      "it's.test.js > steps": "passed",
      "it's.test.js > steps > one": "passed",
      "it's.test.js > steps > two": "failed",
      "it's.test.js > nests": "passed",
      "plain.test.js": "passed",
    },
    faults: {
      "it's.test.js > sums > fails": {
        message: /wrong sum[\s\S]*(expected: 3\nactual: 2|2 !== 3)$/,
        file: "it's.test.js",
        line: 6,
        statement: 'assert.strictEqual(1 + 1, 3, "wrong sum")',
      },
    },
  },
  narrowed: {
    line: "node --test --test-name-pattern='odd|steps|one|two|nests'",
    only: [ODD_NAME, "sums > live", "steps > two"].map((name) => ({ scope: "it's.test.js", name })),
    ran: [ODD_NAME, "steps", "steps > one", "steps > two"].map((name) => `it's.test.js > ${name}`),
  },
  troubles: {
    "files that do not load, exit halfway or die, and a hook that fails": {
      files: {
        "exits.test.js": file(`test("exits", () => process.exit(0))`),
        "hook.test.js": file(
          `describe("db", () => { before(() => { throw new Error("no db") }); test("reads", () => {}) })`,
        ),
        "killed.test.js": file(`test("dies", () => process.kill(process.pid, "SIGKILL"))`),
        "halfway.test.js": file(`test("first", () => {}); throw new Error("no more")`),
        "load.test.js": `require("./missing")`,
        "syntax.test.mjs": "const = 1",
      },
      line: "node --test",
      errors: [
        { scope: "halfway.test.js", says: "no more", stopsTests: true },
        { scope: "hook.test.js", says: "no db", stopsTests: true },
        { scope: "killed.test.js", says: "SIGKILL", stopsTests: true },
        { scope: "load.test.js", says: "Cannot find module", stopsTests: true },
        { scope: "syntax.test.mjs", says: "SyntaxError", stopsTests: true },
      ],
      gap: /exits.test.js exited before its tests had ended/,
      unaccounted: ["exits.test.js > exits", "killed.test.js > dies"],
    },
    "a late error beside a failed test, in a file that is run by itself": {
      files: {
        "late.js": file(`test("red", () => assert.fail())
test("leaks", () => { setTimeout(() => { throw new Error("too late") }, 20) })`),
      },
      line: "node late.js",
      errors: [{ scope: "late.js", says: "too late", stopsTests: false }],
      isWhole: true,
    },
    "a late error and a last hook that fails, under a script that sets NODE_OPTIONS": {
      files: {
        "after.test.js": file(`after(() => { throw new Error("no clean-up") }); test("green", () => {})`),
        "late.test.js": file(`test("red", () => assert.fail())
test("leaks", () => { setTimeout(() => Promise.reject(new Error("too late")), 20) })`),
        // As cross-env does.
        "set.js": `process.exitCode = require("child_process")
  .spawnSync("node", ["--test"], { stdio: "inherit", env: { ...process.env, NODE_OPTIONS: "--no-warnings" } }).status`,
      },
      line: "NODE_OPTIONS= node set.js",
      errors: [
        { scope: "after.test.js", says: "no clean-up", stopsTests: false },
        { scope: "late.test.js", says: "too late", stopsTests: false },
      ],
      isWhole: true,
    },
  },
  hang: {
    files: { "a.test.js": file(`test("first", () => {}); test("hangs", () => ${FOREVER})`) },
    line: "node --test",
    running: "a.test.js > hangs",
  },
}))
