// These install from the npm registry, or from npm's cache where it has the packages.
import { cpSync, existsSync, readdirSync, readFileSync } from "node:fs"
import { basename } from "node:path"
import { beforeAll, describe, expect, it } from "vitest"
import { version } from "../../package.json"
import { CHECKOUT, start } from "../support/cli.ts"
import { commit, git, read, repo, scratch, write } from "../support/disk.ts"

/** Without what `npm test` itself has put in the environment, as in a user's shell. */
const env = {
  ...Object.fromEntries(
    Object.keys(process.env).flatMap((name) => (/^npm_(?!config_)/.test(name) ? [[name, undefined]] : [])),
  ),
  PATH: process.env.PATH.split(":")
    .filter((folder) => !folder.endsWith("node_modules/.bin"))
    .join(":"),
  NODE_EXTRA_CA_CERTS: process.env.REGISTRY_CA_CERTS,
  npm_config_local_prefix: undefined,
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_update_notifier: "false",
}

const succeeds = async (cwd: string, ...argv: string[]) => {
  const { code, stdout, stderr } = await start(argv, { cwd, env }).done
  expect(code, stdout + stderr).toBe(0)
  return stdout
}

/** Only tests use these, and with them each install would take about twice as long. */
const LEFT_OUT = [
  "@biomejs/biome",
  "@effect/vitest",
  "@modelcontextprotocol/sdk",
  "jest",
  "mocha",
  "pnpm",
  "vite",
  "vitest",
]

/** A clone as it would be if this checkout's changes were committed. */
const freshClone = () => {
  const clone = repo()
  for (const path of git(CHECKOUT, "ls-files", "-z", "-co", "--exclude-standard").split("\0"))
    if (path !== "" && existsSync(CHECKOUT + path)) cpSync(CHECKOUT + path, `${clone}/${path}`)
  const manifest = JSON.parse(readFileSync(`${clone}/package.json`, "utf8"))
  for (const name of LEFT_OUT) delete manifest.devDependencies[name]
  const lock = JSON.parse(readFileSync(`${clone}/package-lock.json`, "utf8"))
  lock.packages[""].devDependencies = manifest.devDependencies
  commit(clone, { "package.json": JSON.stringify(manifest), "package-lock.json": JSON.stringify(lock) })
  return clone
}

const PROGRAM = `
  import { layer, type SyncResult, sync } from "boxsync"
  import { createClient, SizeLimitError } from "boxsync/promise"
  import * as Effect from "effect/Effect"

  const [localPath = "", id] = process.argv.slice(2)
  const first: SyncResult = await Effect.runPromise(sync({ id, localPath, dest: "effect" }).pipe(Effect.provide(layer)))
  const second = await createClient().sync({ id, localPath, dest: "promise" })
  console.log(first.sentFiles + second.sentFiles)

  export const sizeOf = (error: unknown): number => (error instanceof SizeLimitError ? error.sendMB : 0)
  // @ts-expect-error The request's fields are checked.
  export const mistyped = () => createClient().sync({ localPath, dest: "app", dry_run: true })
  // @ts-expect-error So are the errors' tags.
  export const miscaught = sync({ localPath, dest: "app" }).pipe(Effect.catchTag("NoSuchError", Effect.succeed))
`

/** Installs the package in a new project, compiles a program against its types, and syncs in all three ways. */
const useFrom = async (source: string) => {
  const project = write(scratch(), { "package.json": '{"type":"module"}', "program.ts": PROGRAM })
  await succeeds(project, "npm", "install", source)
  const [localPath, root] = [repo({ a: "1" }), scratch()]
  await succeeds(project, "node_modules/.bin/boxsync", "sync", localPath, "command", "--box", `dir:${root}`)
  const types = ["--typeRoots", `${CHECKOUT}node_modules/@types`, "--types", "node"]
  await succeeds(
    project,
    `${CHECKOUT}node_modules/.bin/tsc`,
    "--strict",
    "--module",
    "nodenext",
    ...types,
    "program.ts",
  )
  expect(await succeeds(project, "node", "program.js", localPath, `dir:${root}`)).toBe("2\n")
  for (const dest of ["command", "effect", "promise"]) expect(read(`${root}/${dest}`)).toEqual({ a: "1" })
  return project
}

describe("a fresh clone", { timeout: 300_000 }, () => {
  let clone: string
  beforeAll(() => {
    clone = freshClone()
  })

  it("installs, builds and syncs itself on npm start, and runs any command after --", async () => {
    const dest = `${process.env.BOXSYNC_HOME}/data/local/${basename(clone)}`
    expect(await succeeds(clone, "npm", "start")).toContain(`Synced ${dest}`)
    expect(read(`${dest}/src`)).toEqual(read(`${clone}/src`))
    expect(await succeeds(clone, "npm", "start", "--silent", "--", "--version")).toBe(`${version}\n`)
    expect(git(clone, "status", "--porcelain")).toBe("")
  })

  it("packs into a tarball whose command, library and types work", async () => {
    await succeeds(clone, "npm", "pack")
    const project = await useFrom(`${clone}/boxsync-${version}.tgz`)
    const packed = readdirSync(`${project}/node_modules/boxsync`)
    expect(packed.filter((name) => name !== "README.md")).toEqual([
      "LICENSE",
      "boxsync.schema.json",
      "dist",
      "docs",
      "package.json",
    ])
  })

  it("installs from its git URL", async () => {
    await useFrom(`git+file://${clone}`)
  })
})
