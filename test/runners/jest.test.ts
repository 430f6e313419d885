import { describeVersions, FOREVER, nested, ODD, ODD_NAME } from "./javascript.ts"

const config = (settings: object = {}) => ({ "jest.config.json": JSON.stringify({ transform: {}, ...settings }) })

describeVersions(
  (age) => ({
    runner: "Jest",
    // It says this on a busy machine.
    steady: (output) => output.replace(/^A worker process has failed to exit gracefully.*\n/m, ""),
    files: config(),
    whole: {
      files: {
        ...config({ transform: undefined, reporters: ["default", "./reporter.js"] }),
        "reporter.js": `module.exports = class { onRunComplete() { console.log("the user's reporter") } }`,
        "it's.test.js": `jest.retryTimes(1)
describe("sums", () => {
  test("adds", () => {})
  test("fails", () => {
    expect({ sum: 1 + 1 }).toEqual({ sum: 3 })
  })
  test("live", () => {})
  test.skip("skips", () => {})
})
test(${ODD}, () => {})
test.todo("later")
test.failing("known", () => { throw new Error() })
let tries = 0
test("retries", () => expect(++tries).toBe(2))
test("nests", () => { ${nested("node --test inner.cjs")} })`,
        "only.test.js": `test.only("kept", () => {}); test("dropped", () => {})`,
        "inner.cjs": `require("node:test")("inner", () => {})`,
      },
      line: "jest --maxWorkers=2",
      outcomes: {
        "it's.test.js > sums > adds": "passed",
        "it's.test.js > sums > fails": "failed",
        "it's.test.js > sums > live": "passed",
        "it's.test.js > sums > skips": "skipped",
        [`it's.test.js > ${ODD_NAME}`]: "passed",
        "it's.test.js > later": "skipped as marked",
        "it's.test.js > known": age === "oldest" ? "passed" : "passed as marked",
        "it's.test.js > retries": "passed",
        "it's.test.js > nests": "passed",
        "only.test.js > kept": "passed",
        "only.test.js > dropped": "skipped",
      },
      faults: {
        "it's.test.js > sums > fails": {
          message: /- +"sum": 3,\n\+ +"sum": 2/,
          file: "it's.test.js",
          line: 5,
          statement: "expect({ sum: 1 + 1 }).toEqual({ sum: 3 })",
        },
      },
    },
    narrowed: {
      line: "NODE_OPTIONS=--experimental-vm-modules jest -t '^(?!.*live)'",
      only: [ODD_NAME, "sums > live", "sums > adds"].map((name) => ({ scope: "it's.test.js", name })),
      ran: [ODD_NAME, "sums > adds"].map((name) => `it's.test.js > ${name}`),
    },
    troubles: {
      "a file that does not load, a last hook that fails and a missed threshold": {
        files: {
          ...config({ coverageProvider: "v8", coverageThreshold: { global: { functions: 100 } } }),
          "lib.js": "exports.unused = function () {}",
          "hook.test.js": `require("./lib"); afterAll(() => { throw new Error("no clean-up") }); test("reads", () => {})`,
          "load.test.js": `throw new Error("no load")`,
        },
        line: "jest -i --coverage",
        errors: [
          { scope: "", says: "threshold", stopsTests: false },
          { scope: "hook.test.js", says: "no clean-up", stopsTests: false },
          { scope: "load.test.js", says: "no load", stopsTests: true },
        ],
      },
      "a bail": {
        files: {
          "a.test.js": `test("the larger file is first", () => { throw 1 })`,
          "b.test.js": `test("b", () => {})`,
        },
        line: "jest -i --bail",
        gap: /--bail=0/,
        unaccounted: ["b.test.js"],
      },
      "a test that exits": {
        files: { "a.test.js": `test("exits", () => process.exit(0))` },
        line: "jest",
      },
    },
    hang: {
      files: { "a.test.js": `test("first", () => {}); test("hangs", () => ${FOREVER}, 100_000)` },
      line: "jest",
      running: "a.test.js > hangs",
    },
  }),
  "jest@29",
)
