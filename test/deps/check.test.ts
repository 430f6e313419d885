import { cpSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import * as fc from "effect/FastCheck"
import * as v from "valibot"
import { afterEach, beforeAll, describe, expect, it, vi } from "vitest"
import { checkDeps } from "../../src/agent/deps/check.ts"
import { MB } from "../../src/domain/limits.ts"
import { isLockfile, LOCKFILE_NAMES } from "../../src/ecosystems/node/lockfiles.ts"
import { DepsTrouble } from "../../src/wire/clone-messages.ts"
import { scratch, write } from "../support/disk.ts"
import { agentAt, asWindowsSaves, manifest, run, tarball } from "./support.ts"

const check = (folder, agent = agentAt(folder)) => checkDeps(agent, folder, readdirSync(folder).filter(isLockfile))

const copyOf = (folder) => {
  const copy = scratch()
  cpSync(folder, copy, { recursive: true, verbatimSymlinks: true })
  return copy
}

const remove = (folder, path) => rmSync(join(folder, path), { recursive: true })
const edit = (folder, path, change) => write(folder, { [path]: change(readFileSync(join(folder, path), "utf8")) })
const installed = (name, version) => ({ [`node_modules/${name}/package.json`]: manifest({ name, version }) })

afterEach(() => vi.useRealTimers())

describe("npm", () => {
  let project: string
  beforeAll(() => {
    project = write(scratch(), {
      ...tarball("dep", "1.0.0"),
      ...tarball("real", "2.0.0"),
      ...tarball("tool", "1.0.0"),
      ...tarball("native", "1.0.0", { os: ["aix"] }),
      "package.json": manifest({
        dependencies: { dep: "file:dep-1.0.0.tgz", alias: "file:real-2.0.0.tgz" },
        devDependencies: { tool: "file:tool-1.0.0.tgz" },
        optionalDependencies: { native: "file:native-1.0.0.tgz" },
      }),
    })
    run(project, "npm", "install")
  })

  it("does not count another platform's optional package", () => {
    expect(readFileSync(join(project, "package-lock.json"), "utf8")).toContain("node_modules/native")
    expect(check(project)).toEqual([])
  })

  it("sees a package deleted by hand, and counts dev packages apart", () => {
    const folder = copyOf(project)
    remove(folder, "node_modules/dep")
    remove(folder, "node_modules/tool")
    expect(check(folder)[0].detail).toBe(
      "1 package absent or at another version (dep is absent), and 1 dev package absent (tool)",
    )
  })

  it("sees an edit of the same size when warm", () => {
    const folder = copyOf(project)
    const agent = agentAt(folder)
    vi.setSystemTime(Date.now() + 60_000)
    expect(check(folder, agent)).toEqual([])
    edit(folder, "node_modules/dep/package.json", (text) => text.replace("1.0.0", "1.0.1"))
    expect(check(folder, agent)[0].detail).toContain("dep is 1.0.1 and should be 1.0.0")
  })

  it("lets a shrinkwrap override the lockfile, and reads version 1", () => {
    const dependencies = { alias: { version: "npm:real@2.0.0", dependencies: { inner: { version: "1.0.0" } } } }
    const folder = write(copyOf(project), {
      "npm-shrinkwrap.json": JSON.stringify({ lockfileVersion: 1, dependencies }),
    })
    expect(check(folder)).toMatchObject([
      {
        lock: "npm-shrinkwrap.json",
        detail: "1 package absent or at another version (alias/node_modules/inner is absent)",
      },
    ])
  })

  it("goes by the install's own manager where another's lockfile lies around", () => {
    expect(check(write(copyOf(project), { "yarn.lock": 'dep@^9:\n  version "9.0.0"\n' }))).toEqual([])
  })

  it("misses nothing in a project without dependencies", () => {
    const folder = write(scratch(), { "package.json": manifest({}) })
    run(folder, "npm", "install")
    expect(readdirSync(folder).sort()).toEqual(["package-lock.json", "package.json"])
    expect(check(folder)).toEqual([])
  })
})

const YARN_1 =
  '# yarn lockfile v1\n\n\n"@s/dep@^1.0.0", "@s/dep@^1.1.0":\n  version "1.2.0"\n\nother@1:\n  version "1.0.0"\n'
const YARN_4 =
  '__metadata:\n  version: 8\n\n"@s/dep@npm:^1.0.0":\n  version: 1.2.0\n\n"app@workspace:.":\n  version: 0.0.0-use.local\n'
const BUN = '{\n  "lockfileVersion": 1,\n  "packages": {\n    "@s/dep": ["@s/dep@1.2.0", "", {}, "sha512-x"],\n  }\n}\n'

describe.each([
  ["Yarn 1", "yarn.lock", YARN_1, 1],
  ["Yarn 4", "yarn.lock", YARN_4, 2],
  ["Bun", "bun.lock", BUN, undefined],
])("%s", (_, lock, text, yarn) => {
  it.each([text, asWindowsSaves(text)])("tells missing, clean and stale apart (%#)", (text) => {
    const folder = write(scratch(), { "package.json": manifest({ dependencies: { "@s/dep": "^1" } }), [lock]: text })
    expect(check(folder)).toEqual([{ dir: "", lock, state: "missing", yarn }])
    expect(check(write(folder, installed("other", "1.0.0")))[0].detail).toContain("@s/dep is absent")
    expect(check(write(folder, installed("@s/dep", "1.2.0")))).toEqual([])
    expect(check(write(folder, installed("@s/dep", "2.0.0")))[0].detail).toContain("is 2.0.0 and should be 1.2.0)")
  })
})

it("misses nothing under Yarn PnP", () => {
  expect(check(write(scratch(), { "package.json": manifest({}), "yarn.lock": YARN_4, ".pnp.cjs": "" }))).toEqual([])
})

it("checks each project in a tree, and no installed package's lockfile", () => {
  const files = {
    "a/b/package.json": "{}",
    "a/b/bun.lockb": "\0",
    "node_modules/x/yarn.lock": YARN_1,
    "c/yarn.lock": "",
  }
  const lockfiles = Object.keys(files).filter(isLockfile)
  expect(lockfiles).toEqual(["a/b/bun.lockb", "c/yarn.lock"])
  const folder = write(scratch(), files)
  expect(checkDeps(agentAt(folder), folder, lockfiles)).toEqual([{ dir: "a/b", lock: "bun.lockb", state: "missing" }])
})

it("answers any lockfile with something that the wire accepts", () => {
  const folder = write(scratch(), {
    "package.json": manifest({ dependencies: { a: "1" } }),
    ...installed("a", "1.0.0"),
  })
  const npm = fc.jsonValue().chain((x) => fc.constantFrom({ packages: x }, { packages: { "node_modules/a": x } }))
  const torn = fc.tuple(fc.constantFrom(YARN_1, YARN_4, BUN), fc.nat(80), fc.string())
  const texts = fc.oneof(
    fc.json(),
    npm.map((lock) => JSON.stringify(lock)),
    torn.map(([text, at, noise]) => text.slice(0, at) + noise + text.slice(at + 3)),
  )
  const states = new Set()
  fc.assert(
    fc.property(fc.constantFrom(...LOCKFILE_NAMES), texts, (lock, text) => {
      const troubles = checkDeps(agentAt(folder), write(folder, { [lock]: text }), [lock])
      for (const trouble of troubles) states.add(v.parse(DepsTrouble, trouble).state)
    }),
    { seed: 1, numRuns: 300 },
  )
  expect(states).toEqual(new Set(["stale", "unreadable"]))
})

const MANY = 100_000
const nested = (depth) => `${'{"dependencies":{"a":'.repeat(depth)}{}${"}}".repeat(depth)}`

it.each([
  [
    "an endless version",
    "package-lock.json",
    `{"packages":{"node_modules/a":{"version":"1.1.${"1".repeat(MB)}!"}}}`,
    [],
  ],
  ["endless nesting", "package-lock.json", nested(MANY), ["unreadable"]],
  [
    "names times versions",
    "yarn.lock",
    `${"a@1, ".repeat(MANY)}a@1:\n${'  version "2.0.0"\n'.repeat(MANY)}`,
    ["stale"],
  ],
  ["one long line", "bun.lock", `    "a": ["${"a@".repeat(MB)}`, []],
  ["more than the size limit", "pnpm-lock.yaml", " ".repeat(17 * MB), ["unreadable"]],
])("gets through a lockfile with %s", (_, lock, text, states) => {
  const folder = write(scratch(), { "package.json": "{}", [lock]: text, ...installed("a", "1.0.0") })
  expect(check(folder).map((trouble) => v.parse(DepsTrouble, trouble).state)).toEqual(states)
})
