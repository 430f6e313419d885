import { expect, it } from "vitest"
import { type Content, scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { observe, runBare } from "./observe.ts"

const { TEST_INSTALLERS_PATH, PATH } = process.env

const GREEN = { "a.test.js": `require("node:test")("adds", () => {})` }

const commandOf = (line: string, files: Record<string, Content> = {}) => ({ tree: write(scratch(), files), line })

it("leaves no trace in the stack of a program that is no runner", async () => {
  const command = commandOf("node main.js", { "main.js": `Error.stackTraceLimit = 50; require("./missing")` })
  expect(await observe(command)).toMatchObject({ ...(await runBare(command)), events: [] })
})

it("stays out of runners whose insides it does not know", async () => {
  const seen = await observe(
    commandOf("node main.js && node node_modules/vitest/vitest.mjs && node node_modules/ava/entrypoints/cli.js", {
      "main.js": `require("mocha/lib/mocha.js"); require("@jest/core/build/index.js"); console.log("loaded")`,
      "node_modules/mocha/lib/mocha.js": "module.exports = class {}",
      "node_modules/@jest/core/build/index.js": "",
      "node_modules/vitest/vitest.mjs": `console.log("vitest")`,
      "node_modules/ava/entrypoints/cli.js": `console.log("ava")`,
    }),
  )
  expect(seen).toMatchObject({ exitCode: 0, output: "loaded\nvitest\nava\n", events: [] })
})

it("takes no thread of a module loader for a test file", async () => {
  const seen = await observe(commandOf("node --experimental-loader ./hooks.mjs --test", { ...GREEN, "hooks.mjs": "" }))
  expect(seen.outcomes, seen.output).toEqual({ "a.test.js > adds": "passed" })
  expect(seen.isWhole).toBe(true)
})

it("puts back the variables that a task runner has dropped", async () => {
  const print = `node -p 'JSON.stringify([process.env.BOXSYNC_PROBES, process.env.PYTHONPATH])'`
  const { output } = await observe(commandOf(`${print}; env -i PATH="$PATH" NODE_OPTIONS="$NODE_OPTIONS" ${print}`))
  const [whole, filtered] = output.split("\n")
  expect(whole).toMatch(/^\["\/.+","\/.+"\]$/)
  expect(filtered).toBe(whole)
})

it("follows a package script that sets NODE_OPTIONS, on the project's own node", async () => {
  const seen = await observe(
    commandOf("npm test --silent", {
      ...GREEN,
      "package.json": JSON.stringify({ scripts: { test: "NODE_OPTIONS=--no-warnings wrapped" } }),
      "node_modules/.bin/wrapped": { text: "#!/bin/sh\nexec node --test", mode: 0o755 },
      "node_modules/.bin/node": { text: `#!/bin/sh\necho own node\nexec ${process.execPath} "$@"`, mode: 0o755 },
    }),
  )
  expect(seen.output).toContain("own node")
  expect(seen).toMatchObject({ exitCode: 0, outcomes: { "a.test.js > adds": "passed" } })
})

it.skipIf(lacks("Yarn 1", TEST_INSTALLERS_PATH !== undefined))("follows such a script under Yarn 1", async () => {
  const manifest = JSON.stringify({ scripts: { test: "NODE_OPTIONS=--no-warnings node --test" } })
  const command = commandOf("yarn --silent test", { ...GREEN, "package.json": manifest })
  const seen = await observe({ ...command, env: { PATH: `${TEST_INSTALLERS_PATH}:${PATH}` } })
  expect(seen, seen.output).toMatchObject({ exitCode: 0, outcomes: { "a.test.js > adds": "passed" } })
})

it.skipIf(lacksNewest())("lets a program run that may read none of the probes", async () => {
  const seen = await observe({ ...commandOf("node --permission -p 1+1"), env: newest.env })
  expect(seen).toMatchObject({ exitCode: 0, output: "2\n" })
})
