// The real npm and the real mise. Package managers come from the registry, and all else from a mirror on loopback.
import { execFileSync } from "node:child_process"
import { createHash } from "node:crypto"
import { existsSync, readdirSync, symlinkSync } from "node:fs"
import { createServer } from "node:http"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished } from "vitest"
import { Box } from "../../src/box/service.ts"
import { check } from "../../src/front/operations/check.ts"
import { foresee } from "../../src/ops/prepare/prepare.ts"
import { setupOf } from "../../src/ops/prepare/setup.ts"
import { manifest, tarball } from "../deps/support.ts"
import { commit, git, repo, scratch, write } from "../support/disk.ts"
import { isLeftToSoak, lacks, lacksProgram } from "../support/needs.ts"
import { listen } from "../support/processes.ts"
import { checkout, settings, statesOf, WHEELS } from "./support.ts"

const { TEST_MISE_PATH, TEST_NODE_18, REGISTRY_CA_CERTS } = process.env
const NO_NETWORK = { npm_config_registry: "http://127.0.0.1:9", npm_config_prefer_offline: "false" }

const script = (text: string) => ({ text: `#!/bin/sh\n${text}`, mode: 0o755 })

/** A checkout whose box has Node, npm, the system's programs and those in `bin`. */
const asking = (files, env = {}, bin = scratch()) => {
  symlinkSync(process.execPath, `${bin}/node`)
  symlinkSync(`${dirname(process.execPath)}/npm`, `${bin}/npm`)
  const certificates = REGISTRY_CA_CERTS && { NODE_EXTRA_CA_CERTS: REGISTRY_CA_CERTS }
  const variables = { PATH: `${bin}:/usr/bin:/bin`, npm_config_prefer_offline: "true", ...certificates, ...env }
  const it = checkout({
    ...settings({ env: variables }),
    ".gitignore": "node_modules\n.venv\n.yarn\n.pnp.*\n",
    ...files,
  })
  return { ...it, go: (fields) => it.go({ setup: true, ...fields }) }
}

const pinning = (pin: string) => ({
  "package.json": manifest({
    packageManager: pin,
    scripts: { test: "node test.js" },
    dependencies: { dep: "file:./dep-1.0.0.tgz" },
  }),
})
const AGENT = 'require("dep"); console.log("=", process.env.npm_config_user_agent.split(" ")[0])'
const agentIn = ({ stdout }) => /^= (.*)/m.exec(stdout)?.[1].replace("/", "@")

describe("a package manager that the box lacks", () => {
  it.for(["pnpm@9.15.9", "pnpm@10.18.0", "pnpm@12.31.0", "yarn@1.22.22", "yarn@4.9.2", "bun@1.2.20"])(
    "comes from the registry once, as %s, and its install leaves no lockfile for a later run",
    async (pin, { skip }) => {
      skip(isLeftToSoak && !/^pnpm@12/.test(pin))
      const [name, version] = pin.split("@")
      const { go, run, request, dest } = asking({ ...tarball("dep", "1.0.0"), ...pinning(pin), "test.js": AGENT })
      const { tools, setup, exec } = await go({ cmd: `${name} run test` })
      expect([tools, setup]).toMatchObject([
        [{ name, wanted: version, version, state: "installed" }],
        [{ state: "ran" }],
      ])
      expect([agentIn(exec), existsSync(`${dest}/pnpm-lock.yaml`)]).toEqual([pin, false])
      const checked = await run(check(request()))
      expect([checked.verdict, checked.tools, agentIn(checked.exec)]).toMatchObject([
        "passed",
        [{ state: "found" }],
        pin,
      ])
    },
  )

  it("is each tree's own where a change raises the pin", async () => {
    const { go, edit } = asking({ ...tarball("dep", "1.0.0"), ...pinning("yarn@1.22.21"), "test.js": AGENT })
    edit(pinning("yarn@1.22.22"))
    const { exec, baselineTools } = await go({ cmd: "yarn run test; false", baseline: "HEAD" })
    expect([agentIn(exec), agentIn(exec.baseline), baselineTools]).toMatchObject([
      "yarn@1.22.22",
      "yarn@1.22.21",
      [{ version: "1.22.21" }],
    ])
  })

  it.each([
    ["there is no network", "yarn@1.22.22", { ...NO_NETWORK, npm_config_cache: "cache" }, "ECONNREFUSED"],
    ["it has another hash than the pin", `yarn@1.22.22+sha512.${"0".repeat(128)}`, {}, "hash"],
  ])("stops all before anything runs if %s", async (_, pin, env, reason) => {
    const { go } = asking(pinning(pin), env)
    const result = await go({ cmd: "yarn run test" })
    expect(result).toMatchObject({
      ok: false,
      tools: [{ name: "yarn", state: "missing" }],
      setup: [{ state: "failed" }],
      notes: [expect.stringMatching(new RegExp(`${reason}.*nothing was run.*npm install -g yarn@1.22.22$`))],
    })
    expect(result).not.toHaveProperty("exec")
  })
})

describe.skipIf(lacks("mise and Node 18", !!TEST_MISE_PATH && !!TEST_NODE_18))("a runtime that the box lacks", () => {
  const ARCH = { x64: "amd64", arm64: "arm64" }[process.arch]
  const archive = (files) =>
    execFileSync("tar", ["czf", "-", Object.keys(files)[0].split("/")[0]], { cwd: write(scratch(), files) })
  const sha256 = (bytes) => createHash("sha256").update(bytes).digest("hex")

  /** Serves files by their names. Everything that mise asks of any host is sent here. */
  const mirror = async (files) => {
    const asked: Array<string> = []
    const state = { damage: (bytes) => bytes }
    const server = createServer(({ url }, reply) => {
      asked.push(url)
      const file = files[url.split("/").at(-1)]
      if (file === undefined) reply.writeHead(404).end()
      else reply.end(url.endsWith(".tar.gz") ? state.damage(file) : file)
    })
    const url = `http://127.0.0.1:${await listen(server)}/`
    onTestFinished(() => void server.close())
    const bin = scratch()
    symlinkSync(`${TEST_MISE_PATH}/mise`, `${bin}/mise`)
    return {
      asked,
      state,
      bin,
      env: { MISE_URL_REPLACEMENTS: JSON.stringify({ "regex:^https://": url }), NVM_NODEJS_ORG_MIRROR: url },
    }
  }

  it("is Node from the user's mirror, never from a download that is cut short or altered", async () => {
    const version = execFileSync(TEST_NODE_18, ["--version"], { encoding: "utf8" }).trim()
    const name = `node-${version}-${process.platform}-${process.arch}`
    const nodeWith = (text) =>
      archive({
        [`${name}/bin/node`]: script(`exec ${TEST_NODE_18} "$@"${text}`),
        [`${name}/bin/npm`]: script("echo 10.0.0"),
      })
    const good = nodeWith("")
    const { asked, state, bin, env } = await mirror({
      "index.json": JSON.stringify([{ version, date: "2025-01-01", files: ["linux-x64", "linux-arm64"] }]),
      "SHASUMS256.txt": `${sha256(good)}  ${name}.tar.gz\n`,
      [`${name}.tar.gz`]: good,
    })
    const { go, edit, root } = asking({ ".nvmrc": "18\n" }, env, bin)
    const retry = (attempt) => edit(settings({ env: { ...env, PATH: `${bin}:/usr/bin:/bin`, ATTEMPT: attempt } }))
    for (const damage of [(bytes) => bytes.subarray(0, -20), () => nodeWith(" # altered")]) {
      state.damage = damage
      expect(await go({ cmd: "node --version" })).toMatchObject({
        tools: [{ name: "node", wanted: "18", version: process.versions.node, state: "missing" }],
        exec: { stdout: `${process.version}\n`, warning: expect.stringContaining("asks for 18") },
        // mise takes its own complaint for a missing file where a port or a hash in it happens to hold "404".
        notes: [expect.stringMatching(/checksum|archive not found/i)],
      })
      expect(asked.slice(-2)).toEqual([`/${version}/${name}.tar.gz`, `/${version}/SHASUMS256.txt`])
      retry(String(asked.length))
    }
    state.damage = (bytes) => bytes
    const home = readdirSync(process.env.HOME)
    expect(await go({ cmd: "node --version" })).toMatchObject({
      tools: [{ state: "installed" }],
      exec: { stdout: `${version}\n` },
    })
    asked.length = 0
    expect(await go({ cmd: "node --version", dest: "other" })).toMatchObject({
      tools: [{ state: "found" }],
      exec: { stdout: `${version}\n` },
    })
    expect([asked, readdirSync(process.env.HOME), existsSync(`${root}/.boxsync/tools`)]).toEqual([[], home, true])
  })

  it("is the Go that go.mod needs, or else one message that names it", async () => {
    const name = `go1.99.1.${process.platform}-${ARCH}.tar.gz`
    const go199 = archive({ "go/bin/go": script("echo go version go1.99.1 linux/amd64") })
    const files = { [`${name}.sha256`]: sha256(go199) }
    const { bin, env } = await mirror(files)
    const tags = repo({ a: "" })
    git(tags, "tag", "go1.99.1")
    const { go } = asking({ "go.mod": "module m\ngo 1.99.1\n" }, { ...env, MISE_GO_REPO: tags }, bin)
    expect(await go({ cmd: "go version" })).toMatchObject({
      ok: false,
      notes: [expect.stringMatching(/go >=1.99.1.*nothing was run.*go@1.99.1$/)],
    })
    files[name] = go199
    expect(await go({ cmd: "go version" })).toMatchObject({
      tools: [{ state: "installed" }],
      exec: { stdout: expect.stringContaining("go1.99.1") },
    })
  })
})

it("uses what the box's version manager has, in the tree that asks for it alone", async () => {
  write(process.env.HOME, { ".nvm/versions/node/v99.1.0/bin/node": script("echo v99.1.0") })
  const { go, edit } = asking({}, NO_NETWORK)
  edit({ ".node-version": "99" })
  const { tools, exec } = await go({ cmd: "node --version; false", baseline: "HEAD" })
  expect([tools, exec.stdout, exec.baseline.stdout]).toMatchObject([
    [{ version: "99.1.0", state: "found" }],
    "v99.1.0\n",
    `${process.version}\n`,
  ])
})

it("tells what set-up would do, and does none of it", async () => {
  const { sync, run, request, root, onBox } = asking({ ...pinning("yarn@1.1.0"), ".nvmrc": process.version })
  await sync()
  const before = onBox()
  const plan = Effect.gen(function* () {
    const boxes = yield* Box
    const box = yield* boxes.resolve(request().id)
    const place = { box, endpoint: yield* boxes.connect(box), folder: "app", tree: "mine", isJustSynced: true }
    return yield* foresee(place, setupOf({}, { setup: true }))
  })
  expect(await run(Effect.scoped(plan))).toMatchObject({
    tools: [
      { name: "node", state: "found" },
      { name: "yarn", wanted: "1.1.0", state: "missing" },
    ],
    steps: [{ dir: ".", cmd: "yarn install --no-lockfile" }],
  })
  expect([onBox(), readdirSync(`${root}/.boxsync/tools`)]).toEqual([before, ["answers-1.json"]])
})

it.skipIf(lacksProgram("python3"))("gives a Python project without uv an environment in each tree", async () => {
  const wheels = scratch()
  execFileSync("python3", ["-c", `${WHEELS}\nwheel(".", "pytest", "9", {})`], { cwd: wheels })
  const env = { PATH: process.env.PATH, PIP_FIND_LINKS: wheels }
  const { go, edit, local, root } = asking({ "requirements.txt": "dep==1\r\n" }, env)
  expect((await go({ cmd: "true" })).setup).toEqual([])
  commit(local, { "tests/test_a.py": "" })
  expect(await go({ cmd: "dep" })).toMatchObject({
    setup: [{ state: "ran" }],
    exec: { stdout: `1 ${root}/app/.venv\n` },
  })
  edit({ "requirements.txt": "dep==2" })
  const { exec, baselineSetup } = await go({ cmd: "dep; false", baseline: "HEAD" })
  expect([
    exec.stdout,
    exec.baseline.stdout,
    statesOf(baselineSetup),
    exec.doubts?.find(({ code }) => /shared|foreign/.test(code)),
  ]).toEqual([`2 ${root}/app/.venv\n`, `1 ${root}/app-baseline/.venv\n`, ["restored"], undefined])
})
