// What the fixtures of the runners in Node have in common.
import { execFileSync } from "node:child_process"
import { dirname, join, resolve } from "node:path"
import { beforeAll, describe } from "vitest"
import { type Content, scratch } from "../support/disk.ts"
import { isLeftToSoak, lacks } from "../support/needs.ts"
import { type Fixture, keepsTheContract } from "./contract.ts"

const { TEST_NEWEST_PATH, TEST_NEWEST_RUNNERS, TEST_NODE_18, PATH } = process.env

export const ODD_NAME = 'it\'s "odd" \0 (a+b)* [x] $1 \\ > é\nend'

export const ODD = JSON.stringify(ODD_NAME)

/** A statement that throws unless `line` succeeds, and sees nothing of the probes but the mark of a test. */
export const nested = (line: string): string =>
  `require("node:child_process").execSync(${JSON.stringify(
    `test "$NODE_OPTIONS" = --no-deprecation && test -z "$BOXSYNC_PROBES" && ! echo "$PATH" | grep -q shims/node && ${line}`,
  )}, { stdio: "pipe" })`

export const FOREVER = "new Promise(() => setInterval(() => {}, 1000))"

const withRunner = (fixture: Fixture, nodePath: string, project?: string, name?: string): Fixture => {
  const modules = join(project ?? "", "node_modules")
  const link: Record<string, Content> = name ? { [`node_modules/${name}`]: { link: join(modules, name) } } : {}
  const path = [project && join(modules, ".bin"), nodePath, PATH].filter(Boolean).join(":")
  const env = { PATH: path, NODE_OPTIONS: "--no-deprecation", CLAUDECODE: "1", ...fixture.env }
  return { ...fixture, env, files: { "package.json": "{}", ...link, ...fixture.files } }
}

/**
 * Tries the newest version of a runner on the newest Node. The soak adds this project's own version, and the oldest
 * that the manual names on Node 18. `oldest` are the packages to install for that, the runner's first.
 */
export const describeVersions = (
  fixtureFor: (age: "newest" | "own" | "oldest") => Fixture,
  ...oldest: string[]
): void => {
  const name = oldest[0]?.split("@")[0]
  const hasNewest = TEST_NEWEST_PATH !== undefined && TEST_NEWEST_RUNNERS !== undefined

  describe.skipIf(lacks("the newest Node and test runners", hasNewest))("the newest version", () => {
    keepsTheContract(withRunner(fixtureFor("newest"), TEST_NEWEST_PATH ?? "", TEST_NEWEST_RUNNERS, name))
  })

  describe.skipIf(name === "ava" || (isLeftToSoak && hasNewest))("this project's version", () => {
    keepsTheContract(withRunner(fixtureFor("own"), dirname(process.execPath), resolve("."), name))
  })

  describe.skipIf(isLeftToSoak || lacks("Node 18", TEST_NODE_18 !== undefined))("the oldest version", () => {
    const project = scratch()
    beforeAll(() => {
      const env = { ...process.env, NODE_EXTRA_CA_CERTS: process.env.REGISTRY_CA_CERTS }
      const flags = ["--ignore-scripts", "--no-audit", "--no-fund", "--prefix", project]
      if (name !== undefined) execFileSync("npm", ["install", ...flags, ...oldest], { env, stdio: "pipe" })
    })
    keepsTheContract(withRunner(fixtureFor("oldest"), dirname(TEST_NODE_18 ?? ""), project, name))
  })
}
