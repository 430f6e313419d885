import { execFileSync } from "node:child_process"
import { once } from "node:events"
import * as fs from "node:fs"
import { createServer } from "node:net"
import { tmpdir, userInfo } from "node:os"
import { dirname } from "node:path"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { publicText, settingsFiles } from "../../src/box/sandbox/settings.ts"
import { shellLine } from "../../src/domain/text.ts"
import { chooseBox } from "../../src/front/mcp/fields.ts"
import { addBox, checkBox, listBoxes, removeBox } from "../../src/front/operations/boxes.ts"
import { exec, stopJob } from "../../src/front/operations/exec.ts"
import { run as runOperation } from "../../src/front/operations/run.ts"
import { manifest, nodeFile, project } from "../check/support.ts"
import { CHECKOUT, start } from "../support/cli.ts"
import { client, named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { isLeftToSoak, lacksProgram } from "../support/needs.ts"
import { contract, oddFolder } from "./contract.ts"

const id = "sandbox"
const program = (line: string) => ({ text: `#!/bin/sh\n${line}\n`, mode: 0o755 })
const pathOf = (name: string) => execFileSync("sh", ["-c", 'command -v "$0"', name], { encoding: "utf8" }).trim()

const stubEnv = (variables: Record<string, string>) => {
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value)
  onTestFinished(() => void vi.unstubAllEnvs())
}

describe.skipIf(lacksProgram("bwrap"))("the sandbox", () => {
  describe("as a transport", () =>
    contract(async () => {
      const { argv, cutAfter } = makeCutter()
      const { BOXSYNC_HOME, PATH } = process.env
      const bin = write(scratch(), { bwrap: program(`exec ${shellLine([...argv, pathOf("bwrap")])} "$@"`) })
      const own = oddFolder()
      Object.assign(process.env, { BOXSYNC_HOME: own, PATH: `${bin}:${PATH}` })
      const stop = () => Object.assign(process.env, { BOXSYNC_HOME, PATH })
      return { id, folder: `${own}/data/sandbox`, home: `${own}/data/sandbox-home`, cutAfter, stop }
    }))

  test.skipIf(lacksProgram("setpriv"))(
    "shows an ordinary user's toolchains and mirrors, and nothing private",
    async () => {
      const top = fs.realpathSync(fs.mkdtempSync(`${tmpdir()}/bx-user-`))
      onTestFinished(() => fs.rmSync(top, { recursive: true }))
      const home = `${top}/home`
      const nvm = `${home}/.nvm/versions/node/v1.0.0`
      const files = {
        ".ssh/id_ed25519": "SECRET",
        ".npmrc": "registry=http://me:SECRET@127.0.0.1:9/\r\n//127.0.0.1:9/:_authToken=SECRET\r\n",
        ".nvm/versions/node/v1.0.0/bin/in-nvm": program("echo nvm"),
        ".nvm/versions/node/v1.0.0/etc/npmrc": "_auth=SECRET",
        ".pyenv/shims/in-pyenv": program('exec "$PYENV_ROOT/versions/3/bin/python"'),
        ".pyenv/versions/3/bin/python": program("echo pyenv"),
        ".cargo/bin/in-cargo": program('cat "$RUSTUP_HOME/settings.toml"'),
        ".cargo/credentials.toml": "SECRET",
        ".rustup/settings.toml": "rustup\n",
        "sdk/go/bin/go": program("echo go"),
        "sdk/go/pkg/tool/compile": "",
        ".local/bin/uv": program("echo uv"),
        ".local/bin/deploy": program("echo SECRET"),
        ".local/bin/poetry": { link: "../share/pipx/venvs/poetry/bin/poetry" },
        ".local/share/pipx/venvs/poetry/bin/poetry": program("echo poetry"),
        ".local/share/keyrings/login": "SECRET",
        "boxsync-local/other/file": "SECRET",
        "app/.git/config": "SECRET",
        "app/env/conda-meta/history": "SECRET",
        "app/env/bin/python": program("echo SECRET"),
        "ca.pem": "SECRET\n-----BEGIN CERTIFICATE-----\nAA==\n-----END CERTIFICATE-----\n",
      }
      write(home, files)
      for (const name of ["dist", "package.json"])
        fs.cpSync(CHECKOUT + name, `${top}/boxsync/${name}`, { recursive: true })
      const agent = createServer().listen(`${top}/agent.sock`)
      onTestFinished(() => void agent.close())
      await once(agent, "listening")
      const isRoot = process.getuid?.() === 0
      if (isRoot) execFileSync("chown", ["-R", "65534:65534", top])

      const bins = [
        `${nvm}/bin`,
        ...[".pyenv/shims", ".cargo/bin", "sdk/go/bin", ".local/bin", "app/env/bin"].map((bin) => `${home}/${bin}`),
      ]
      const variables = {
        HOME: home,
        PATH: [...bins, dirname(pathOf("bwrap")), "/usr/bin:/bin"].join(":"),
        BOXSYNC_RESIDENT: "0",
        SSH_AUTH_SOCK: `${top}/agent.sock`,
        ANY_NAME: "SECRET",
        https_proxy: "me:SECRET@127.0.0.1:9",
        GOPROXY: "http://127.0.0.1:9/a,http://me:SECRET@127.0.0.1:9/b?key=SECRET",
        SSL_CERT_FILE: `${home}/ca.pem`,
      }
      const cmd = `in-nvm; in-pyenv; in-cargo; go; uv; poetry
      echo $https_proxy $GOPROXY; cat $npm_config_userconfig; grep -c BEGIN $SSL_CERT_FILE
      grep -rlE 'SEC[R]ET' ${top} /run /proc/[0-9]*/environ --exclude-dir=.boxsync
      find ${top} -type s; ls ${home}/app
      for folder in ${top} ${home} ${nvm}/bin ${home}/.cargo/bin . ~ /tmp; do touch $folder/new && echo wrote $folder; done`
      const { stdout } = await start(
        [
          ...(isRoot ? ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] : []),
          ...["env", "-i", ...Object.entries(variables).map((pair) => pair.join("="))],
          ...[process.execPath, `${top}/boxsync/dist/boxsync.cjs`, "exec", "--json", "--box", id, "--", cmd],
        ],
        { cwd: `${home}/app` },
      ).done

      expect(JSON.parse(stdout).stdout.trim().split("\n")).toEqual([
        ...["nvm", "pyenv", "rustup", "go", "uv", "poetry"],
        "127.0.0.1:9 http://127.0.0.1:9/a,http://127.0.0.1:9/b",
        ...["registry=http://127.0.0.1:9/", "1"],
        ...["wrote .", "wrote /run/boxsync/home", "wrote /tmp"],
      ])
      expect(fs.readdirSync(`${home}/boxsync-sandbox`)).toEqual([".boxsync", "new"])
    },
  )

  test("keeps a service and /tmp for a later client, with no privilege", async () => {
    const serve = `echo kept >/tmp/note; exec node -e 'http.createServer((_, r) => r.end("hi")).listen(process.env.PORT, "127.0.0.1")'`
    const services = { web: { cmd: serve, env: { URL: "http://127.0.0.1:$PORT" } } }
    const localPath = repo({ "boxsync.json": JSON.stringify({ services }) })
    const [first, second] = [client(), client()]
    const request = { id, localPath, dest: "app", cmd: "cat /tmp/note; grep CapEff /proc/self/status" }
    expect(await first.run(runOperation(request))).toMatchObject({ ok: true, services: [{ state: "started" }] })
    await first.close()
    const again = await second.run(runOperation(request))
    expect(again).toMatchObject({
      services: [{ state: "running" }],
      exec: { stdout: "kept\nCapEff:\t0000000000000000\n" },
    })
    await second.run(stopJob({ id, jobId: again.services[0].jobId }))
  })

  const PYTEST = "def test_sum():\n    assert 1 + 1 == 2\n"
  const GO = 'package a\nimport "testing"\nfunc TestSum(t *testing.T) {}\n'
  for (const [tool, files, isSlow] of [
    ["npm", { ...manifest({ test: "node --test" }), "a.test.js": nodeFile({ sum: "" }) }],
    ["pytest", { "pytest.ini": "", "test_a.py": PYTEST }],
    ["go", { "go.mod": "module a\n", "a_test.go": GO }, true],
    [
      "cargo",
      {
        "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n',
        "src/lib.rs": "#[test] fn sum() {}",
        ".gitignore": "target\nCargo.lock\n",
      },
      true,
    ],
  ] as const)
    test.skipIf((isSlow && isLeftToSoak) || lacksProgram(tool))(
      `checks a project with ${tool}`,
      async () => {
        // It lies below the real home folder, which the tests' own HOME hides.
        stubEnv({ PYENV_ROOT: process.env.PYENV_ROOT ?? `${userInfo().homedir}/.pyenv` })
        expect(await project(files).check({ id })).toMatchObject({ verdict: "passed", tests: { passed: 1 } })
      },
      180_000,
    )

  test("is not left for local by a caller of the MCP server", async () => {
    const { run, fail } = client()
    for (const other of ["local", `${id},local`])
      expect(await fail(chooseBox(other, id))).toMatchObject({ field: "id" })
    expect(await run(chooseBox(undefined, id))).toBe(id)
  })

  test("is an address like any other, unless a box has its name", async () => {
    const { run } = client()
    expect(await run(checkBox({ id: await named({ address: id }) }))).toMatchObject({ ok: true, kind: "sandbox" })
    expect(await run(checkBox({ id: `local,${id}` }))).toMatchObject({ ok: true })
    await run(addBox({ name: id, address: `dir:${scratch()}` }))
    expect((await run(listBoxes({}))).boxes).toContainEqual({ id, kind: "dir", default: false })
    await run(removeBox({ name: id }))
  })
})

test("the sandbox runs nothing without bubblewrap, and says what to do", async () => {
  const mark = `${scratch()}/ran`
  const failure = async (files) => {
    stubEnv({ PATH: write(scratch(), files) })
    return (await client().fail(exec({ id, cmd: `: >${mark}` }))).message
  }
  expect(await failure({})).toContain("needs bubblewrap")
  const refusing = program("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")
  expect(await failure({ bwrap: refusing })).toContain("bwrap-userns-restrict")
  expect(fs.existsSync(mark)).toBe(false)
})

test.each([
  [".npmrc", "\uFEFF@a:registry=https://u:p@ss@m/\r\n\r\n_auth=p\r\n", "@a:registry=https://m/"],
  [".yarnrc.yml", 'npmAuthToken: p\nnpmRegistryServer: "https://u:p@m"', 'npmRegistryServer: "https://m"'],
  [
    ".config/pip/pip.conf",
    "[global]\nclient-cert = p\nextra-index-url =\n  https://u:p@m/a",
    "[global]\nextra-index-url =\n  https://m/a",
  ],
  [".config/uv/uv.toml", 'publish-token = "p"\n[[index]]\nurl = "https://p@m"', '[[index]]\nurl = "https://m"'],
  [".config/go/env", "GOAUTH=p\nGOPROXY=https://u:p@m,direct", "GOPROXY=https://m,direct"],
  [
    ".cargo/config.toml",
    '[env]\nA = "p"\n[registries.a]\ntoken = "p"\nindex = "sparse+https://m/"',
    '[registries.a]\nindex = "sparse+https://m/"',
  ],
])("the sandbox gets only the mirrors of %s", (name, text, expected) => {
  const home = write(scratch(), { [name]: text })
  const texts = settingsFiles({}, home).flatMap(({ file, publicPart }) => publicText(file, publicPart)?.trim() ?? [])
  expect(texts).toEqual([expected])
})
