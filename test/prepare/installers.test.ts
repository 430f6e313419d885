// The real package managers, on packages that lie in the project.
import { execFileSync } from "node:child_process"
import { rmSync } from "node:fs"
import { resolve } from "node:path"
import { describe, expect, it } from "vitest"
import { installerOf } from "../../src/ecosystems/all.ts"
import { check } from "../../src/front/operations/check.ts"
import { manifest, tarball } from "../deps/support.ts"
import { commit, scratch } from "../support/disk.ts"
import { isLeftToSoak, lacks, lacksProgram } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { checkout, settings, statesOf, WHEELS } from "./support.ts"

const { TEST_INSTALLERS_PATH, TEST_YARN_4_PATH, PATH } = process.env
const lacksInstallers = () => lacks("Yarn, Bun and uv", !!TEST_INSTALLERS_PATH && !!TEST_YARN_4_PATH)
const USUAL_PATH = [resolve("node_modules/.bin"), PATH, TEST_INSTALLERS_PATH].join(":")

const offline = (path: string) => {
  const store = scratch()
  return {
    PATH: path,
    npm_config_offline: "true",
    npm_config_audit: "false",
    npm_config_fund: "false",
    npm_config_update_notifier: "false",
    npm_config_cache: `${store}/npm`,
    npm_config_store_dir: `${store}/pnpm`,
    pnpm_config_offline: "true",
    YARN_ENABLE_TELEMETRY: "0",
    UV_OFFLINE: "1",
    UV_PYTHON_DOWNLOADS: "never",
  }
}

/** A checkout whose project file has only variables, so that its installs are derived. */
const installing = (files, path = USUAL_PATH) => {
  const env = offline(path)
  const it = checkout({
    ...settings({ env }),
    ".gitignore": "node_modules\n.venv\n.yarn\n.pnp.*\n__pycache__\n",
    ...files,
  })
  const here = (line: string) =>
    execFileSync("sh", ["-c", line], { cwd: it.local, env: { HOME: process.env.HOME, ...env }, stdio: "pipe" })
  return { ...it, env, here, go: (fields) => it.go({ setup: true, ...fields }) }
}

const DEPS = { ...tarball("dep", "1.0.0"), ...tarball("dep", "2.0.0") }
const TAP =
  'const ok = require("dep") === "dep 1.0.0"; console.log((ok ? "" : "not ") + "ok 1 - uses dep\\nok 2 - other\\n1..2"); process.exitCode = +!ok'

describe.each([
  ["npm", "npm install --package-lock-only", "npm ci", USUAL_PATH, false],
  ["pnpm", "pnpm install --lockfile-only", "pnpm install --frozen-lockfile", USUAL_PATH, isLeftToSoak],
  ["the newest pnpm", "pnpm install --lockfile-only", "pnpm install --frozen-lockfile", newest.env.PATH, lacksNewest()],
  [
    "Yarn 1",
    "yarn install --offline",
    "yarn install --frozen-lockfile",
    `${TEST_INSTALLERS_PATH}:${PATH}`,
    isLeftToSoak || lacksInstallers(),
  ],
  [
    "Yarn 4",
    "touch yarn.lock; yarn install",
    "yarn install --immutable",
    `${TEST_YARN_4_PATH}:${PATH}`,
    lacksInstallers(),
  ],
  ["Bun", "bun install --lockfile-only", "bun install --frozen-lockfile", USUAL_PATH, lacksInstallers()],
])("a workspace of %s", (_, lock, install, path, isLacking) => {
  const manager = install.split(" ")[0]
  const top = (version) => ({
    "package.json": manifest({
      private: true,
      workspaces: ["packages/*"],
      scripts: { show: "node show.js", test: "node test.js" },
      dependencies: { dep: `file:./dep-${version}.tgz` },
    }),
  })

  it.skipIf(isLacking)(
    "is installed once, runs its own code in each tree, and shows an upgrade to be broken",
    async () => {
      const { here, go, edit, local, dest } = installing(
        {
          ...DEPS,
          ...top("1.0.0"),
          ...(manager === "pnpm" && { "pnpm-workspace.yaml": "packages:\n  - packages/*\n" }),
          "test.js": TAP,
          "packages/lib/package.json": manifest({ name: "lib" }),
          "packages/lib/index.js": 'module.exports = "old"',
          "packages/web/package.json": manifest({
            name: "web",
            dependencies: { lib: manager === "pnpm" ? "workspace:*" : "1.0.0" },
          }),
          "packages/web/index.js": 'module.exports = require("lib")',
          "show.js": 'console.log("=", require("./packages/web"), require("dep"))',
        },
        path,
      )
      here(lock)
      commit(local)
      const seen = async (fields) => {
        const { setup, exec, sync } = await go({ cmd: `${manager} run show`, ...fields })
        expect(sync.noteCodes ?? []).not.toContain("install-missing")
        return [
          setup.map(({ cmd, state, stderr = "" }) => `${cmd}: ${state}${stderr}`),
          /^= (.*)/m.exec(exec?.stdout)?.[1],
        ]
      }
      expect(await seen({})).toEqual([[`${install}: ran`], "old dep 1.0.0"])
      rmSync(dest, { recursive: true })
      edit({ "packages/lib/index.js": 'module.exports = "new"' })
      expect(await seen({ dest: "other" })).toEqual([[`${install}: restored`], "new dep 1.0.0"])
      expect(await seen({ dest: "other" })).toEqual([[`${install}: current`], "new dep 1.0.0"])

      edit(top("2.0.0"))
      here(lock)
      const { setup, baselineSetup, exec, sync } = await go({
        dest: "other",
        cmd: `${manager} run test`,
        baseline: "HEAD",
      })
      expect([statesOf(setup), statesOf(baselineSetup), sync.baseline.depsCopied]).toEqual([["ran"], ["restored"], []])
      expect(exec).toMatchObject({ verdict: "broken", onlyMine: ["uses dep"] })
      expect(exec).not.toHaveProperty("doubts")
    },
  )
})

it("shows an upgrade to be broken where there is no lockfile", async () => {
  const using = (version) => ({ "package.json": manifest({ dependencies: { dep: `file:dep-${version}.tgz` } }) })
  const { go, edit, run, request } = installing({ ...DEPS, ...using("1.0.0"), "test.js": TAP })
  edit(using("2.0.0"))
  expect((await go({ cmd: "node test.js", baseline: "HEAD" })).exec).toMatchObject({
    verdict: "broken",
    onlyMine: ["uses dep"],
  })
  expect(await run(check(request({ cmd: "node test.js", reruns: 1 })))).toMatchObject({
    verdict: "broken",
    onlyMine: ["uses dep"],
  })
})

it("runs an install with the project's own script after any edit, and in each tree if it writes outside out", async () => {
  const fields = { scripts: { postinstall: "cp schema generated" }, dependencies: { dep: "file:dep-1.0.0.tgz" } }
  const { go, edit, env } = installing({ ...DEPS, "package.json": manifest(fields), schema: "1" })
  const seen = (dest) =>
    go({ dest, cmd: "cat generated" }).then(({ setup, exec }) => `${statesOf(setup)} ${exec.stdout}`)
  expect([await seen("app"), await seen("app"), await seen("other")]).toEqual(["ran 1", "current 1", "ran 1"])
  edit({ schema: "2" })
  expect(await go({ cmd: "cat generated" })).toMatchObject({
    exec: { stdout: "2" },
    noteCodes: ["install-reads-sources"],
  })

  edit(settings({ env, setup: [{ cmd: "npm install --no-package-lock", inputs: ["schema"] }] }))
  expect(await seen("app")).toBe("ran 2")
  edit({ other: "" })
  expect(await seen("app")).toBe("current 2")
})

it("takes a lockfile that an install wrote for its output, so that it pins no later install", async () => {
  const using = (version) => ({ "package.json": manifest({ dependencies: { dep: `file:dep-${version}.tgz` } }) })
  const { go, edit, env, onBox } = installing({ ...DEPS, ...using("1.0.0") })
  edit(settings({ env, setup: [{ cmd: "npm install" }] }))
  expect((await go({ cmd: "test -f package-lock.json" })).ok).toBe(true)
  edit({ "package.json": "{" })
  const { setup, notes } = await go({ cmd: "true" })
  expect([statesOf(setup), notes, onBox()["package-lock.json"]]).toEqual([["failed"], undefined, undefined])
})

it("names an installer that the box lacks", async () => {
  const { go } = checkout(settings({ env: { PATH: scratch() }, setup: [{ cmd: "bun install" }] }))
  expect(await go({ cmd: "true" })).toMatchObject({ ok: false, noteCodes: ["installer-missing"] })
})

it.skipIf(lacksInstallers() || lacksProgram("python3"))(
  "gives each tree an environment of its own with uv",
  async () => {
    const using = (version) => ({
      "pyproject.toml": `[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.8"\ndependencies = ["dep"]\n[tool.uv.sources]\ndep = { path = "dep-${version}-py3-none-any.whl" }\n`,
    })
    const test =
      'import dep, sys\nok = dep.VERSION == 1\nprint(("" if ok else "not ") + "ok 1 - uses dep\\nok 2 - other\\n1..2")\nsys.exit(not ok)'
    const { here, go, edit, local, root, dest } = installing({ ...using(1), "wheels.py": WHEELS, "check.py": test })
    here("python3 wheels.py && uv lock")
    commit(local)
    expect((await go({ cmd: "true" })).setup).toMatchObject([{ cmd: "uv sync --locked", state: "ran" }])
    rmSync(dest, { recursive: true })
    for (const state of ["restored", "current"])
      expect(await go({ dest: "other", cmd: ".venv/bin/dep && uv run dep" })).toMatchObject({
        setup: [{ state }],
        exec: { stdout: `1 ${root}/other/.venv\n`.repeat(2) },
      })
    edit(using(2))
    here("uv lock")
    const { exec, baselineSetup } = await go({ dest: "other", cmd: ".venv/bin/python check.py", baseline: "HEAD" })
    expect([statesOf(baselineSetup), exec.verdict, exec.doubts]).toEqual([["restored"], "broken", undefined])
  },
)

it.each([
  ["npm ci", "npm"],
  ["npm install --omit=dev --no-audit", "npm"],
  ["corepack pnpm i --frozen-lockfile", "pnpm"],
  ["yarn", "yarn"],
  ["uv sync --all-extras", "uv"],
  ["yarn build", undefined],
  ["npm init", undefined],
  ["npm install ./folder", undefined],
  ["npm ci --prefix=web", undefined],
  ["npm ci && npm run build", undefined],
  ["npm ci\nmake", undefined],
])("takes %j for the installer %s", (cmd, installer) => expect(installerOf(cmd)?.name).toBe(installer))

it.each([
  ["npm ci", { "package.json": { dependencies: { a: "^1", b: "file:b.tgz" }, scripts: { test: "./x" } } }, false],
  ["npm ci", { "package.json": { scripts: { prepare: "x" } } }, true],
  ["npm ci --ignore-scripts", { "package.json": { scripts: { prepare: "x" } } }, false],
  ["npm ci", { "package.json": { dependencies: { a: "file:a" } } }, true],
  ["npm ci", { "package.json": { devDependencies: { a: "../a" } } }, true],
  ["npm ci", { "package.json": {}, "fixture/package.json": { scripts: { install: "x" } } }, false],
  ["npm ci", { "package.json": { workspaces: ["*"] }, "a/package.json": { scripts: { install: "x" } } }, true],
  ["pnpm i", { "package.json": { dependenciesMeta: { a: { injected: true } } } }, true],
  ["pnpm i", { "package.json": {}, "pnpm-workspace.yaml": "injectWorkspacePackages: true" }, true],
  ["uv sync", { "pyproject.toml": "", "uv.lock": 'source = { editable = "." }' }, false],
  ["uv sync", { "pyproject.toml": "", "uv.lock": 'source = { directory = "lib" }' }, true],
  ["uv sync", { "pyproject.toml": "", "setup.py": "" }, true],
])("knows whether %s reads sources in %j", (cmd, files, expected) => {
  const read = (path) => (typeof files[path] === "object" ? JSON.stringify(files[path]) : files[path])
  expect(installerOf(cmd).readsSources({ paths: new Set(Object.keys(files)), read }, "")).toBe(expected)
})
