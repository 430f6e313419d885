// Package scripts under real package managers: going on past a failure, and bringing it back.
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are lines for a shell.
import { existsSync } from "node:fs"
import { resolve } from "node:path"
import { describe, it } from "vitest"
import { lacks } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { observed, scripts } from "./observed.ts"

const { PATH, TEST_INSTALLERS_PATH, TEST_SCRIPT_TOOLS_PATH, TEST_YARN_4_PATH } = process.env
const env = { PATH: `${TEST_INSTALLERS_PATH}:${TEST_SCRIPT_TOOLS_PATH}:${resolve("node_modules/.bin")}:${PATH}` }
const lacksYarn = lacks("Yarn 1 and Bun", TEST_INSTALLERS_PATH !== undefined)
const lacksTools = lacks("Turborepo and run-s", TEST_SCRIPT_TOOLS_PATH !== undefined)
const goesOn = { goesOn: true, env }

describe.concurrent("a package's script", () => {
  const chain = { pretest: "tape red 3", test: "npm run unit && tape a", unit: "tape red && tape", posttest: "tape b" }

  it("goes on past failed tests, and the first failure comes back before a typed step", async ({ expect }) => {
    const { code, parts, codes } = await observed(
      "set -e; npm test -- c; touch deployed",
      { "package.json": scripts(chain) },
      goesOn,
    )
    expect([code, codes]).toEqual([3, ""])
    expect(parts).toEqual([
      ...[
        "set -e = 0",
        "npm test -- c = 3",
        "touch deployed = never",
        "tape red 3 = 3",
        "npm run unit = 1",
        "tape a c = 0",
      ],
      ...["tape red = 1", "tape = 0", "tape b = 0"],
    ])
  })

  it("stops unless it is told to go on, and what was to follow is listed", async ({ expect }) => {
    const { code, parts } = await observed("npm test", { "package.json": scripts(chain) })
    expect([code, parts.slice(1)]).toEqual([
      3,
      ["tape red 3 = 3", "npm run unit = never", "tape a = never", "tape b = never"],
    ])
  })

  // biome-ignore format: a table
  it.for([
    ["tape red 3 && false && touch on", 3, false],
    ["tape cut && touch on", 1, false],
    ["tape red && touch on || exit 4", 4, false],
    ["tape red && touch on; exit $?", 1, false],
    ["set -e; (tape red 3; tape red); touch on", 3, true],
    ["sh t && touch on", 1, true],
    ["if npm run red; then touch on; fi", 0, false],
    ["node deploy.js", 1, false],
    [". ./deploy.sh", 1, false],
  ])("%s exits with %i, and reaches its last step: %s", async ([test, code, isOn], { expect }) => {
    const files = {
      "package.json": scripts({ test, red: "tape red" }),
      t: "tape red",
      "deploy.sh": "npm run red && touch on",
      "deploy.js": 'const { execFileSync: run } = require("child_process"); run("npm", ["run", "red"]); run("touch", ["on"])',
    }
    const result = await observed("npm test", files, goesOn)
    expect([result.code, existsSync(`${result.tree}/on`)]).toEqual([code, isOn])
  })

  it("has the shell that the project chose, which is all that an install's script gets", async ({ expect }) => {
    const print = "echo ${BASH_VERSION:+bash}"
    const files = { "package.json": scripts({ test: print, prepare: print }), ".npmrc": "script-shell=/bin/bash\r\n" }
    const { stdout, parts } = await observed("npm -s test; npm -s run prepare", files)
    expect([stdout, parts.length]).toEqual(["bash\nbash\n", 3])
  })

  it.skipIf(lacksNewest())(
    "under node --run is in doubt, since Node gives it to the plain shell",
    async ({ expect }) => {
      const files = { "package.json": scripts({ test: "tape red && tape" }) }
      expect((await observed("node --run test", files, { env: newest.env })).codes).toBe("stopped-early")
    },
  )

  it.skipIf(lacksTools)(
    "goes on under run-s, which otherwise is in doubt if it left a script out",
    async ({ expect }) => {
      const files = { "package.json": scripts({ "t:a": "tape red", "t:b": "tape" }) }
      expect(await observed("run-s 't:*'", files, goesOn)).toMatchObject({ code: 1, codes: "", parts: { length: 3 } })
      const { doubts } = await observed("run-s t:b t:a; run-s 't:*'", files, { env })
      expect(doubts).toMatchObject([{ message: expect.stringMatching(/t:\*.*--continue-on-error/) }])
    },
  )

  it.skipIf(lacksYarn || lacks("Yarn 4", TEST_YARN_4_PATH !== undefined))(
    "in a shell of Yarn's or Bun's own sees its failure",
    async ({ expect }) => {
      const all = { test: "tape red && tape b", one: "tape red", nested: "npm run one && touch on" }
      const files = {
        "package.json": scripts(all),
        ".yarnrc.yml": "enableNetwork: false\nenableImmutableInstalls: false",
        "yarn.lock": "",
      }
      const line = "yarn install; yarn test; yarn one; yarn nested; bun run nested"
      const { doubts, tree } = await observed(line, files, {
        goesOn: true,
        env: { PATH: `${TEST_YARN_4_PATH}:${env.PATH}` },
      })
      expect(existsSync(`${tree}/on`)).toBe(false)
      expect(doubts.map(({ message }) => message)).toEqual([
        expect.stringContaining('"checks": {"red": "yarn exec tape red", "b": "yarn exec tape b"}'),
        expect.stringContaining("`yarn nested`"),
        expect.stringContaining("`bun run nested`"),
      ])
    },
  )
})

describe.concurrent("each member of a workspace", () => {
  const workspace = (more = {}) => ({
    "package.json": JSON.stringify({ name: "top", private: true, workspaces: ["p/*"], ...more }),
    "pnpm-workspace.yaml":
      "packages:\n  - p/*\noffline: true\npmOnFail: ignore\nverifyDepsBeforeRun: false\nupdateNotifier: false\n",
    ".npmrc": "offline=true\nupdate-notifier=false",
    "turbo.json": JSON.stringify({ tasks: { test: { dependsOn: ["^test"] } } }),
    "p/a/package.json": scripts({ test: "tape red && tape" }, { name: "a", version: "1.0.0" }),
    "p/b/package.json": scripts({ test: "tape red" }, { name: "b", version: "1.0.0", dependencies: { a: "1.0.0" } }),
  })
  const TOOLS = [
    { name: "npm", line: "npm test --workspaces" },
    { name: "pnpm 10", line: "pnpm -r --workspace-concurrency=1 test", cure: "--no-bail" },
    {
      name: "pnpm 12",
      line: "pnpm -r --workspace-concurrency=1 test",
      cure: "--no-bail",
      env: newest.env,
      isMissing: lacksNewest(),
    },
    { name: "Yarn 1", line: "yarn workspaces run test", cure: '"checks"', isMissing: lacksYarn },
    {
      name: "Turborepo",
      line: "turbo run test",
      cure: "--continue",
      more: { packageManager: "npm@10.0.0" },
      isMissing: lacksTools,
    },
    {
      name: "Turborepo and pnpm 12",
      line: "turbo run test",
      more: { packageManager: "pnpm@12.0.0" },
      env: { PATH: `${TEST_SCRIPT_TOOLS_PATH}:${newest.env.PATH}` },
      isMissing: lacksTools || lacksNewest(),
    },
  ]
  for (const { name, line, cure, more, isMissing, ...tool } of TOOLS)
    it.skipIf(isMissing)(`runs under ${name}, or else a doubt names the cure`, async ({ expect }) => {
      const options = { env: tool.env ?? env }
      const result = await observed(line, workspace(more), { ...options, goesOn: true })
      // Members may start in any order.
      const expected = [`${line} = 1`, "a: tape red = 1", "a: tape = 0", "b: tape red = 1"].sort()
      const parts = result.parts.toSorted()
      expect([result.code, result.codes, parts], result.stdout + result.stderr).toEqual([1, "", expected])
      const [top, ...below] = result.ofType("partFound")
      expect(new Set(below.map(({ parent }) => parent))).toEqual(new Set([top.part]))
      expect([result.ofType("started").length, existsSync(`${result.tree}/.turbo/cache`)]).toEqual([3, false])
      if (cure !== undefined)
        expect((await observed(line, workspace(more), options)).doubts).toMatchObject([
          { message: expect.stringContaining(cure) },
        ])
    })
})
