import { describe } from "vitest"
import type { Fixture } from "./contract.ts"
import { describeVersions, FOREVER, nested, ODD, ODD_NAME } from "./javascript.ts"

const HOOK = `describe("db", () => { before(() => { throw new Error("no db") }); it("reads", () => {}) })`

const fixture = (mocha: string, troubles: Fixture["troubles"]): Fixture => ({
  runner: "Mocha",
  whole: {
    files: {
      "test/it's.js": `const assert = require("node:assert")
describe("sums", () => {
  it("adds", () => {})
  it("fails", () => {
    assert.strictEqual(1 + 1, 3, "wrong sum")
  })
  it("live", () => {})
  it.skip("skips", () => {})
})
it(${ODD}, () => {})
let tries = 0
it("retries", () => assert.equal(++tries, 2)).retries(2)
it("nests", () => { ${nested("mocha inner.js")} }).timeout(0)`,
      "test/other.js": `it("other", () => {})`,
      "test/helper.js": "",
      "inner.js": `it("inner", () => {})`,
    },
    line: `${mocha} --reporter tap --fail-zero`,
    outcomes: {
      "sums > adds": "passed",
      "sums > fails": "failed",
      "sums > live": "passed",
      "sums > skips": "skipped",
      [ODD_NAME]: "passed",
      retries: "passed",
      nests: "passed",
      other: "passed",
    },
    faults: {
      "sums > fails": {
        message: /wrong sum[\s\S]*(expected: 3\nactual: 2|2 !== 3)/,
        file: "test/it's.js",
        line: 5,
        statement: 'assert.strictEqual(1 + 1, 3, "wrong sum")',
      },
    },
  },
  narrowed: {
    line: `${mocha} --grep live --invert`,
    only: [ODD_NAME, "sums > live", "sums > adds"].map((name) => ({ scope: "test/it's.js", name })),
    ran: [ODD_NAME, "sums > adds"],
  },
  troubles: {
    "a file that does not load": {
      files: { "test/a.js": `it("a", () => {})`, "test/load.js": `throw new Error("no load")` },
      line: `${mocha} --reporter tap`,
      errors: [{ scope: "test/load.js", says: "no load", stopsTests: true }],
    },
    "a hook that fails": {
      files: { "test/hook.js": HOOK },
      line: mocha,
      errors: [{ scope: "test/hook.js", says: "no db" }],
      gap: /a hook failed/,
      unaccounted: ["db > reads"],
    },
    "a bail": {
      files: { "test/a.js": `it("red", () => { throw new Error() }); it("next", () => {})` },
      line: `${mocha} --bail`,
      gap: /--no-bail/,
      unaccounted: ["next"],
    },
    ...troubles,
  },
  hang: {
    files: { "test/a.js": `it("first", () => {}); it("hangs", () => ${FOREVER}).timeout(0)` },
    line: mocha,
    running: "hangs",
  },
})

describe("in one process", () => {
  const troubles: Fixture["troubles"] = {
    "an error after the end": {
      files: {
        "test/a.js": `it("leaks", () => { process.once("beforeExit", () => { throw new Error("too late") }) })`,
      },
      line: "mocha",
      errors: [{ scope: "", says: "too late", stopsTests: false }],
      isWhole: true,
    },
    "a test that exits": {
      files: { "test/a.js": `it("exits", () => process.exit(0))` },
      line: "mocha",
      unaccounted: ["exits"],
    },
  }
  describeVersions(() => fixture("mocha", troubles), "mocha@10")
})

describe("in parallel", () => {
  const troubles: Fixture["troubles"] = {
    "a test that ends its worker": {
      files: { "test/a.js": `it("exits", () => process.exit(0))` },
      line: "mocha --parallel --jobs 2 --reporter xunit --reporter-option output=report.xml",
      errors: [{ scope: "", says: "A worker exited", stopsTests: true }],
      unaccounted: ["exits"],
    },
  }
  describeVersions(() => fixture("mocha --parallel --jobs 2", troubles), "mocha@10")
})
