// Runs before each test file: nothing that a test starts may see the user's config, ssh files or default box.
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync } from "node:fs"
import { homedir, tmpdir } from "node:os"
import { join } from "node:path"
import { afterAll, expect, vi } from "vitest"

/** These are about programs, not disks. They take a seventh less time on a tmpfs, which CI gives them. */
const ABOUT_PROGRAMS = /\/test\/(check|cli|exec|git|group|jobs|mcp|ports|prepare|resident)\/[^/]+$/
const inMemory = ABOUT_PROGRAMS.test(expect.getState().testPath) ? process.env.TEST_MEMORY_FOLDER : undefined

const inherited = { ...process.env }
const sealed = realpathSync(mkdtempSync(join(inMemory ?? tmpdir(), "bx-")))
mkdirSync(join(sealed, "home"))
mkdirSync(join(sealed, "boxsync/cache"), { recursive: true, mode: 0o700 })
for (const name of readdirSync(inherited.TEST_CODE_CACHES))
  symlinkSync(join(inherited.TEST_CODE_CACHES, name), join(sealed, "boxsync/cache", name))

// rustup and npm must still find their toolchain and registry once HOME has moved.
process.env.RUSTUP_HOME ??= join(homedir(), ".rustup")
process.env.npm_config_userconfig ??= join(homedir(), ".npmrc")
process.env.npm_config_cache ??= join(homedir(), ".npm")

// Extra certificates slow every start of Node, so only the tests that reach the registry get them back.
if (process.env.NODE_EXTRA_CA_CERTS) process.env.REGISTRY_CA_CERTS = process.env.NODE_EXTRA_CA_CERTS

for (const name of Object.keys(process.env))
  if (/^(BOXSYNC_|GIT_|XDG_|SSH_|DOCKER_|KUBE|MALLOC_|NODE_EXTRA_CA_CERTS|npm_config_(user_agent|loglevel))/.test(name))
    delete process.env[name]
Object.assign(process.env, {
  SEALED_FOLDER: sealed,
  HOME: join(sealed, "home"),
  BOXSYNC_HOME: join(sealed, "boxsync"),
  BOXSYNC_RESIDENT: process.env.SOAK_RESIDENT === undefined ? "0" : "1",
  // A test that meets a box with no Node must not fetch from a real registry.
  BOXSYNC_RUNTIME: process.env.TEST_RUNTIMES ?? sealed,
  // Nor must a tool or a Python package come from its usual host. Port 9 is closed.
  MISE_URL_REPLACEMENTS: '{"regex:^https://":"http://127.0.0.1:9/"}',
  MISE_GO_REPO: sealed,
  RUSTUP_DIST_SERVER: "http://127.0.0.1:9",
  GOPROXY: "off",
  PIP_NO_INDEX: "1",
  GIT_CONFIG_NOSYSTEM: "1",
  GIT_AUTHOR_NAME: "test",
  GIT_AUTHOR_EMAIL: "test@example.invalid",
  GIT_COMMITTER_NAME: "test",
  GIT_COMMITTER_EMAIL: "test@example.invalid",
})

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs()
  for (const name of Object.keys(process.env)) delete process.env[name]
  Object.assign(process.env, inherited)
  rmSync(sealed, { recursive: true, force: true, maxRetries: 5 })
  gc()
})
