import { execFileSync } from "node:child_process"
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs"
import { join, resolve } from "node:path"
import { PassThrough } from "node:stream"
import { beforeEach, expect, onTestFinished } from "vitest"
import { stateAt } from "../../src/agent/dispatch.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { Channel } from "../../src/wire/channel.ts"
import { client } from "../support/client.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { newest } from "../support/newest.ts"

export const XFS = process.env.TEST_XFS_FOLDER
/** A filesystem that has hard links and no reflinks, whatever the temporary folder is on. */
export const TMPFS = "/dev/shm"
export const lacksXfs = () => lacks("TEST_XFS_FOLDER", XFS !== undefined)
export const lacksTmpfs = () => lacks(TMPFS, existsSync(TMPFS))

export const scratchOn = (mount) => {
  const folder = realpathSync(mkdtempSync(join(mount, "bx-")))
  onTestFinished(() => rmSync(folder, { recursive: true, maxRetries: 5 }))
  return folder
}

/** A repository with these files, and a box to sync it to. */
export const project = (files, root = scratch()) => {
  const local = repo(files)
  const id = `dir:${root}`
  const { run } = client()
  return {
    local,
    root,
    id,
    dest: join(root, "app"),
    baseline: join(root, "app-baseline"),
    run,
    sync: (fields = {}, voice = "cli") => run(sync({ id, localPath: local, dest: "app", ...fields }, { voice })),
  }
}

export const DEP = "node_modules/dep/index.js"
export const INSTALL = {
  [DEP]: "dep",
  "node_modules/dep/cli.js": { text: "cli", mode: 0o755 },
  "node_modules/.bin/dep": { link: "../dep/cli.js" },
  "node_modules/.package-lock.json": "{}",
}

export const has = (text) => expect.stringContaining(text)

export const asWindowsSaves = (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}\r\n\r\n`

/** An agent in this process. Ending `input` is the client leaving. */
export const agentAt = (root, beat = () => {}) => {
  const input = new PassThrough()
  return { ...stateAt(root), channel: new Channel(input, new PassThrough()), beat, input }
}

/** A package's tarball, as a file of the project, so that installs need no registry. */
export const tarball = (name, version, manifest = {}) => {
  const folder = write(scratch(), {
    "package/package.json": JSON.stringify({ name, version, bin: "bin.js", ...manifest }),
    "package/index.js": `module.exports = "${name} ${version}"`,
    "package/bin.js": { text: "#!/usr/bin/env node\nconsole.log(__dirname)", mode: 0o755 },
  })
  return { [`${name}-${version}.tgz`]: execFileSync("tar", ["czf", "-", "package"], { cwd: folder }) }
}

export const manifest = (fields) => JSON.stringify({ name: "app", version: "1.0.0", ...fields })

/** The environment in which npm and pnpm stay offline, and out of the user's caches. */
const OFFLINE = {
  PATH: `${resolve("node_modules/.bin")}:${process.env.PATH}`,
  npm_config_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  npm_config_update_notifier: "false",
  pnpm_config_offline: "true",
  pnpm_config_update_notifier: "false",
}

const stores = () => ({
  npm_config_cache: `${process.env.SEALED_FOLDER}/npm-store`,
  npm_config_store_dir: `${process.env.SEALED_FOLDER}/pnpm-store`,
  pnpm_config_store_dir: `${process.env.SEALED_FOLDER}/pnpm-store`,
})

/** Has `run` and `follow` use the newest npm and pnpm, in the tests of this `describe`. */
export const useNewest = () =>
  beforeEach(() => {
    const usual = OFFLINE.PATH
    OFFLINE.PATH = newest.env.PATH
    return () => {
      OFFLINE.PATH = usual
    }
  })

export const run = (folder, program, ...args) =>
  execFileSync(program, args, {
    cwd: folder,
    encoding: "utf8",
    stdio: "pipe",
    env: { HOME: process.env.HOME, BOXSYNC_HOME: process.env.BOXSYNC_HOME, ...OFFLINE, ...stores() },
  }).trim()

/** Has a shell run the call that ends a note, as it is printed. */
export const follow = (note) => {
  const command = `boxsync() { node "$0" "$@"; }; ${note.slice(note.indexOf(": boxsync ") + 2)}`
  return run(scratch(), "sh", "-c", command, resolve("dist/boxsync.cjs"))
}

/** A workspace whose `web` needs its `lib` and the package `dep`. */
export const workspace = (manager) => ({
  ...Object.assign({}, ...[1, 2, 3, 4].map((major) => tarball("dep", `${major}.0.0`))),
  ".gitignore": "node_modules/\n",
  "package.json": manifest({
    workspaces: ["packages/*"],
    scripts: { test: "node packages/web/test.js" },
    dependencies: { dep: "file:dep-1.0.0.tgz" },
  }),
  ...(manager === "pnpm" ? { "pnpm-workspace.yaml": "packages:\n  - packages/*\n" } : {}),
  "packages/lib/package.json": manifest({ name: "lib" }),
  "packages/lib/index.js": 'module.exports = "old"',
  "packages/web/package.json": manifest({
    name: "web",
    dependencies: { lib: manager === "pnpm" ? "workspace:*" : "*", dep: "file:../../dep-3.0.0.tgz" },
  }),
  "packages/web/test.js": 'console.log(require("lib"), require("dep"))',
})
