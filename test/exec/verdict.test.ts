// Whole stories, with real git, installs and runners, in which a comparison could tell a lie.
import { execFileSync } from "node:child_process"
import { existsSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { run } from "../../src/front/operations/run.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { boxFor, boxsync, shell } from "../support/cli.ts"
import { commit, git, repo, scratch, write } from "../support/disk.ts"
import { isLeftToSoak } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"
import { client, codesOf, newBox, said } from "./support.ts"

const { succeed, fail } = client()

const story = (files, fields = {}) => {
  const [local, { id, root }] = [
    repo({ ".gitignore": "node_modules\n.venv\n*.egg-info\n__pycache__\ndist\n", ...files }),
    newBox(),
  ]
  const request = { id, localPath: local, dest: "app", ...fields }
  return {
    local,
    root,
    request,
    send: (more = {}) => succeed(sync({ ...request, ...more })),
    inBox: async (cmd, cwd = "app") => expect(await succeed(exec({ id, cwd, cmd }))).toMatchObject({ ok: true }),
    judged: async (cmd, more = {}) => (await succeed(run({ ...request, baseline: "HEAD", cmd, ...more }))).exec,
  }
}

const gist = (result) => [result.verdict, ...codesOf(result)].join(" ")

const tap = (...failing) => ({
  results: `1..3\n${["fine", "old", "new"].map((name, at) => `${failing.includes(name) ? "not " : ""}ok ${at + 1} - ${name}\n`).join("")}`,
})
const TAP = "awk '{ print } /^not/ { failed = 1 } END { exit failed }' results"

describe.concurrent("a dependency that is raised to a version that breaks a test", () => {
  const tarballs = scratch()
  for (const version of [1, 2]) {
    const manifest = JSON.stringify({ name: "dep", version: `${version}.0.0` })
    write(tarballs, { "package/package.json": manifest, "package/index.js": `module.exports = ${version}` })
    execFileSync("tar", ["czf", `${version}.tgz`, "package"], { cwd: tarballs })
  }
  const manifest = (version, more = {}) => ({
    "package.json": JSON.stringify({ name: "app", dependencies: { dep: `file:${tarballs}/${version}.tgz` }, ...more }),
  })
  const tests = {
    "a.test.js": `const { test } = require("node:test")\ntest("fine", () => {})\ntest("old", () => { throw 1 })\ntest("uses dep", () => { if (require("dep") !== 1) throw 1 })`,
    ".npmrc": "audit=false\nfund=false\noffline=true\nupdate-notifier=false",
  }
  const lock = (local) => execFileSync("npm", ["install", "--package-lock-only"], { cwd: local, stdio: "ignore" })

  it.for([true, false])(
    "is not acquitted, and the doubt's call settles it (lockfile: %s)",
    async (isLocked, { skip }) => {
      skip(isLeftToSoak && !isLocked)
      const { local, send, inBox, judged, request } = story({ ...manifest(1), ...tests })
      if (isLocked) lock(local)
      commit(local)
      write(local, manifest(2))
      if (isLocked) lock(local)
      await send()
      await inBox(isLocked ? "npm ci" : "npm install --no-package-lock")
      const { stderr } = await boxsync([
        "run",
        local,
        "app",
        "--box",
        request.id,
        "--baseline",
        "HEAD",
        "--",
        "node --test",
      ])
      expect(stderr).toMatch(/doubt \(shared-install\).*\nVerdict: inconclusive\n$/s)
      expect((await shell(/boxsync exec .*/.exec(stderr)[0])).code).toBe(0)
      const settled = await judged("node --test")
      expect([gist(settled), settled.onlyMine]).toEqual(["broken", ["a.test.js > uses dep"]])
    },
  )

  it("does not pass on the old install, while an edit beside the dependencies is judged", async () => {
    const { local, send, inBox, judged } = story({ ...manifest(1), ...tests })
    await send()
    await inBox("npm install --no-package-lock")
    write(local, manifest(1, { scripts: { lint: "x" }, version: "2.0.0" }))
    write(local, { "test/fixtures/package.json": '{ "dependencies": { "other": "1" } }' })
    expect(gist(await judged("node --test a.test.js"))).toBe("no-new-failures")
    write(local, manifest(2))
    expect(gist(await judged("node --test --test-name-pattern=dep a.test.js"))).toBe("inconclusive shared-install")
  })

  it.each([
    ["requirements.txt", "inconclusive shared-install"],
    ["api/poetry.lock", "inconclusive shared-install"],
    ["composer.lock", "inconclusive shared-install"],
    ["Gemfile.lock", "inconclusive shared-install"],
    ["go.sum", "no-new-failures"],
  ])("in %s is %s", async (file, expected) => {
    const { local, judged } = story({ ...tap("old"), [file]: "dep 1" })
    write(local, { [file]: "dep 2" })
    expect(gist(await judged(TAP))).toBe(expected)
  })
})

describe.skipIf(lacksNewest()).concurrent("a Python project that is installed", () => {
  const project = {
    "pyproject.toml": '[project]\nname = "sums"\nversion = "1"\n',
    "src/sums/__init__.py": "def add(a, b): return a + b\n",
    "tests/test_sums.py": "from sums import add\ndef test_fine(): pass\ndef test_add(): assert add(1, 1) == 2\n",
  }
  const broken = { "src/sums/__init__.py": "def add(a, b): return a - b\n" }
  const install = (venv, flags) =>
    `${newest.python} -m venv --without-pip --system-site-packages ${venv} && ${venv}/bin/python -m pip install -q --no-index --no-deps --no-build-isolation ${flags}`

  it("as editable, outside dest, makes the baseline run your code, though no output shows it", async () => {
    const [{ local, send, inBox, judged }, venv] = [story(project), scratch()]
    await send()
    await inBox(install(venv, "-e ."))
    write(local, broken)
    const result = await judged(`. ${venv}/bin/activate && python -m pytest -q`)
    expect([gist(result), result.alreadyFailing]).toEqual(["inconclusive foreign-code", []])
    expect(result.baseline.stdout).toContain("1 failed")
    expect(gist(await judged(`PYTHONPATH=src ${venv}/bin/python -m pytest -q`))).toBe("broken")
  })

  it("from another checkout does not pass your tree", async () => {
    const [{ local, send, inBox, judged }, venv] = [story(project), scratch()]
    await send({ dest: "elsewhere" })
    await inBox(install(venv, "."), "elsewhere")
    write(local, broken)
    const result = await judged(`${venv}/bin/python -m pytest -q`)
    expect([result.ok, gist(result)]).toEqual([true, "inconclusive foreign-code"])
  })

  it("in dest is judged once it is cloned, until the requirements differ", async () => {
    const { local, send, inBox, judged } = story(project, { baselineCopy: [".venv"] })
    await send({ baselineCopy: undefined })
    await inBox(install(".venv", "-e ."))
    write(local, broken)
    expect(gist(await judged(".venv/bin/python -m pytest -q"))).toBe("broken")
    write(local, { "requirements.txt": "more" })
    expect(gist(await judged(".venv/bin/python -m pytest -q"))).toBe("broken shared-install")
  })
})

describe.concurrent("the baseline runs your code", () => {
  it("through a node_modules above both trees", async () => {
    const { local, root, judged } = story({ ...tap("old"), "lib/index.js": "1" })
    write(root, { "node_modules/@own/lib": { link: "../../app/lib" } })
    write(local, { "lib/index.js": "2" })
    expect(gist(await judged(TAP))).toBe("inconclusive foreign-code")
  })

  it("through a clone of your build", async () => {
    const { local, root, judged } = story(tap("old"), { baselineCopy: ["dist"] })
    write(root, { "app/dist/a.js": "" })
    write(local, { source: "2" })
    expect(gist(await judged(TAP))).toBe("inconclusive foreign-code")
  })
})

describe.concurrent("a main branch that has since mended an old failure", () => {
  const branched = () => {
    const it = story(tap("old"))
    git(it.local, "branch", "mine")
    commit(it.local, tap())
    git(it.local, "checkout", "-q", "mine")
    commit(it.local, { feature: "1" })
    return it
  }

  it("does not put the blame on you, and the form that the doubt gives acquits", async () => {
    const { judged } = branched()
    const result = await judged(TAP, { baseline: "main" })
    expect([gist(result), said(result)]).toEqual([
      "inconclusive baseline-ahead",
      expect.stringContaining('"main...HEAD"'),
    ])
    for (const baseline of ["main...HEAD", "main...", "HEAD~1"])
      expect(await judged(TAP, { baseline })).toMatchObject({ verdict: "no-new-failures", alreadyFailing: ["old"] })
  })

  it("is known to a later exec, and no longer once it is merged", async () => {
    const { local, send, judged, request } = branched()
    await send({ baseline: "main" })
    const { stdout } = await boxsync(["exec", "--json", "--box", request.id, "--cwd", "app", "--baseline", "--", TAP])
    expect(gist(JSON.parse(stdout))).toBe("inconclusive baseline-ahead")
    git(local, "merge", "-q", "--no-edit", "main")
    write(local, tap("new"))
    for (const baseline of ["main", "main...HEAD"]) expect(gist(await judged(TAP, { baseline }))).toBe("broken")
  })

  it("is measured against the commit that you send", async () => {
    const { local, judged } = branched()
    git(local, "checkout", "-q", "main")
    expect(said(await judged(TAP, { baseline: "main", commit: "mine" }))).toContain('"main...mine"')
  })

  it.each(["main...nothing", "main...--all", "main...other"])("is refused as %s", async (baseline) => {
    const { local, request } = branched()
    git(local, "branch", "other", git(local, "commit-tree", "-m", "unrelated", "HEAD^{tree}"))
    expect((await fail(sync({ ...request, baseline }))).message).toContain("common ancestor")
  })
})

describe.concurrent("a change", () => {
  it("that is committed leaves nothing to judge against HEAD, unless the box has edited a file", async () => {
    const { local, judged, inBox, request } = story({ ...tap(), other: "1" })
    commit(local, tap("new"))
    expect(gist(await judged(TAP))).toBe("inconclusive same-files")
    await inBox("echo 2 > other")
    expect(gist(await succeed(exec({ id: request.id, cwd: "app", cmd: TAP, baseline: true })))).toBe("no-new-failures")
  })

  it("is not passed by tests that are left in the background", async () => {
    const { local, judged } = story({ ...tap(), "package.json": JSON.stringify({ scripts: { test: TAP } }) })
    write(local, tap("new"))
    const result = await judged("npm test >/dev/null 2>&1 &")
    expect([result.ok, gist(result)]).toEqual([true, "inconclusive background"])
  })

  it.each(["mine", "baseline"])("is not judged when a sync lands during the run in %s", async (tree) => {
    const { local, judged, send, root } = story({ ...tap("old"), other: "1" })
    write(local, { other: "2" })
    const cmd = `[ $BOXSYNC_TREE != ${tree} ] || { touch ../began; until [ -e ../go ]; do sleep 0.05; done; }; ${TAP}`
    const judging = judged(cmd)
    await expect.poll(() => existsSync(`${root}/began`), { timeout: 30_000 }).toBe(true)
    commit(local, { other: "3" })
    await send({ baseline: "HEAD" })
    write(root, { go: "" })
    expect(gist(await judging)).toBe("inconclusive tree-changed")
  })

  it("gets its verdict on the CLI's last line, with the command's exit code", async () => {
    const local = repo(tap("old"))
    write(local, tap("old", "new"))
    const { code, stderr } = await boxsync(["run", "--baseline", "HEAD", "--", TAP], boxFor(local))
    expect([code, stderr]).toEqual([1, expect.stringMatching(/ {2}new\n.*\nVerdict: broken\n$/s)])
  })

  it("is judged through 2 MB of blank lines", async () => {
    const { local, judged } = story(tap("old"))
    write(local, { other: "2" })
    expect(gist(await judged(`yes '' | head -c 2000000; ${TAP}`))).toBe("no-new-failures")
  })
})
