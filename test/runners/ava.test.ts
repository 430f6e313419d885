import { describeVersions, FOREVER, nested, ODD, ODD_NAME } from "./javascript.ts"

const file = (body: string) => `import test from "ava"; import { createRequire } from "node:module"
const require = createRequire(import.meta.url)
${body}`

/** AVA makes one space of any white space in a title. */
const TITLE = ODD_NAME.replace("\n", " ")

describeVersions(
  () => ({
    runner: "AVA",
    files: { "package.json": JSON.stringify({ type: "module", ava: { concurrency: 1, timeout: "2m" } }) },
    whole: {
      files: {
        "it's.test.js": file(`test("adds", (t) => t.pass())
test("fails", (t) => {
  t.deepEqual({ sum: 1 + 1 }, { sum: 3 })
})
test.skip("skips", () => {})
test(${ODD}, (t) => t.pass())
test.todo("later")
test.failing("known", (t) => t.fail())
test("nests", (t) => { ${nested("node --test inner.cjs")}; t.pass() })`),
        "only.test.js": file(`test.only("kept", (t) => t.pass()); test("dropped", (t) => t.pass())`),
        "live.test.js": file(`test("live", (t) => t.pass())`),
        "inner.cjs": `require("node:test")("inner", () => {})`,
      },
      line: "ava --tap",
      outcomes: {
        "it's.test.js > adds": "passed",
        "it's.test.js > fails": "failed",
        "it's.test.js > skips": "skipped",
        [`it's.test.js > ${TITLE}`]: "passed",
        "it's.test.js > later": "skipped as marked",
        "it's.test.js > known": "passed as marked",
        "it's.test.js > nests": "passed",
        "only.test.js > kept": "passed",
        "only.test.js > dropped": "skipped",
        "live.test.js > live": "passed",
      },
      faults: {
        "it's.test.js > fails": {
          message: /- +sum: 2,\n\+ +sum: 3/,
          file: "it's.test.js",
          line: 5,
          statement: "t.deepEqual({ sum: 1 + 1 }, { sum: 3 })",
        },
      },
    },
    narrowed: {
      line: 'ava only.test.js "it\'s.test.js"',
      only: [
        { scope: "only.test.js", name: "kept" },
        { scope: "only.test.js", name: "dropped" },
        { scope: "live.test.js" },
      ],
      ran: ["only.test.js > kept"],
    },
    troubles: {
      "files that do not load or exit halfway, a hook that fails and a late error": {
        files: {
          "exits.test.js": file(`test("exits", () => process.exit(0))`),
          "hook.test.js": file(`test.before(() => { throw new Error("no db") }); test("reads", (t) => t.pass())`),
          "late.test.js": file(`test("leaks", (t) => { Promise.reject(new Error("too late")); t.pass() })`),
          "load.test.js": file(`throw new Error("no load")`),
        },
        line: "ava",
        errors: [
          { scope: "exits.test.js", says: "process.exit", stopsTests: true },
          { scope: "hook.test.js", says: "no db", stopsTests: true },
          { scope: "late.test.js", says: "too late", stopsTests: false },
          { scope: "load.test.js", says: "no load", stopsTests: true },
        ],
        unaccounted: ["hook.test.js > reads"],
      },
      "a bail": {
        files: { "a.test.js": file(`test.serial("red", (t) => t.fail()); test.serial("next", (t) => t.pass())`) },
        line: "ava --fail-fast",
        gap: /--no-fail-fast/,
        unaccounted: ["a.test.js > next"],
      },
    },
    hang: {
      files: { "a.test.js": file(`test("first", (t) => t.pass()); test("hangs", () => ${FOREVER})`) },
      line: "ava",
      running: "a.test.js > hangs",
    },
  }),
  "ava@6",
)
