import { describeVersions, FOREVER, nested, ODD, ODD_NAME } from "./javascript.ts"

const file = (body: string) => `import { test, describe, beforeAll, expect } from "vitest"
${body}`

describeVersions(
  () => ({
    runner: "Vitest",
    // It sorts the phases by their times.
    steady: (output) => output.replace(/Duration .*/, ""),
    whole: {
      files: {
        "it's.test.ts": file(`interface Gone {
  lines: number
}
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
test.fails("known", () => { throw new Error() })
let tries = 0
test("retries", { retry: 2 }, async () => { await new Promise((go) => setTimeout(go, 120)); expect(++tries).toBe(2) })
test("nests", () => { ${nested("node --test inner.cjs")} }, 60_000)`),
        "only.test.js": file(`test.only("kept", () => {}); test("dropped", () => {})`),
        "inner.cjs": `require("node:test")("inner", () => {})`,
      },
      line: "vitest run --reporter=tap-flat",
      outcomes: {
        "it's.test.ts > sums > adds": "passed",
        "it's.test.ts > sums > fails": "failed",
        "it's.test.ts > sums > live": "passed",
        "it's.test.ts > sums > skips": "skipped",
        [`it's.test.ts > ${ODD_NAME}`]: "passed",
        "it's.test.ts > later": "skipped as marked",
        "it's.test.ts > known": "passed as marked",
        "it's.test.ts > retries": "passed",
        "it's.test.ts > nests": "passed",
        "only.test.js > kept": "passed",
        "only.test.js > dropped": "skipped",
      },
      faults: {
        "it's.test.ts > sums > fails": {
          message: /- +"sum": 3,\n\+ +"sum": 2/,
          file: "it's.test.ts",
          line: 8,
          statement: "expect({ sum: 1 + 1 }).toEqual({ sum: 3 })",
        },
      },
    },
    narrowed: {
      line: "vitest run -t '^(?!.*live)' --shard=1/1",
      only: [ODD_NAME, "sums > live", "sums > adds"].map((name) => ({ scope: "it's.test.ts", name })),
      ran: [ODD_NAME, "sums > adds"].map((name) => `it's.test.ts > ${name}`),
    },
    troubles: {
      "a file that does not load, a hook that fails and a late error": {
        files: {
          "hook.test.js": file(
            `describe("db", () => { beforeAll(() => { throw new Error("no db") }); test("reads", () => {}) })`,
          ),
          "late.test.js": file(`test("leaks", () => { Promise.reject(new Error("too late")) })
test("waits", () => new Promise((go) => setTimeout(go, 20)))`),
          "load.test.js": `throw new Error("no load")`,
        },
        line: "vitest run --reporter=tap-flat",
        errors: [
          { scope: "hook.test.js", says: "no db", stopsTests: true },
          { scope: "late.test.js", says: "too late", stopsTests: false },
          { scope: "load.test.js", says: "no load", stopsTests: true },
        ],
      },
      "a bail": {
        files: { "a.test.js": file(`test("red", () => { throw new Error() }); test("next", () => {})`) },
        line: "vitest run --bail=1",
        gap: /--bail=0/,
      },
    },
    hang: {
      files: { "a.test.js": file(`test("first", () => {}); test("hangs", () => ${FOREVER}, 100_000)`) },
      line: "vitest run",
      running: "a.test.js > hangs",
    },
  }),
  "vitest@1.6",
)
