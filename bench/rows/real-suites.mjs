// The real suites on which the cost of a verdict is measured. Each has a file to edit, and slips that break that file.
import { rmSync, writeFileSync } from "node:fs"
import { fromNpm } from "../verdicts/npm.mjs"

const VITEST = "node_modules/.bin/vitest"

export const FIND_MY_WAY = {
  name: "find-my-way",
  rounds: 3,
  fetch: (folder) => {
    const devDependencies = { proxyquire: "^2", rfdc: "^1" }
    return fromNpm("find-my-way@9.11.0", folder, { scripts: { test: "node --test" }, devDependencies })
  },
  runner: ["node", "--test"],
  edited: "index.js",
  slips: [
    ["return route !== null", "return route === null"],
    ["const originPath = path", "const originPath = path.toLowerCase()"],
  ],
  red: ["test/red.test.js", 'require("node:test")("is red", (t) => t.assert.ok(false))\n'],
}

/** Three test files are left out, since they need packages that it does not name. */
export const ZOD = {
  name: "Zod",
  rounds: 2,
  fetch: async (folder) => {
    const fields = { type: "module", scripts: { test: "vitest run" }, devDependencies: { vitest: "3.2.4" } }
    await fromNpm("zod@4.1.12", folder, fields)
    const settings = { resolve: { alias: { zod: "/src" } }, test: { include: ["src/v4/**/*.test.ts"] } }
    writeFileSync(`${folder}/vitest.config.mjs`, `export default ${JSON.stringify(settings)}\n`)
    for (const name of ["datetime", "file", "to-json-schema"]) rmSync(`${folder}/src/v4/classic/tests/${name}.test.ts`)
  },
  runner: [VITEST, "run"],
  edited: "src/v4/mini/schemas.ts",
  slips: [["core._email(ZodMiniEmail", "core._email(ZodMiniGUID"]],
  red: ["src/v4/red.test.ts", 'import { expect, it } from "vitest"\nit("is red", () => expect(1).toBe(2))\n'],
  program: VITEST,
}
