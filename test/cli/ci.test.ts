import { readFileSync } from "node:fs"
import sax from "sax"
import { beforeAll, describe, expect, it } from "vitest"
import { parse } from "yaml"
import { checkAnnotations } from "../../src/front/cli/render/check-github.ts"
import { manifest, nodeFile } from "../check/support.ts"
import { boxFor, boxsync, CHECKOUT, shell, start } from "../support/cli.ts"
import { commit, git, repo, scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"

const [, WORKFLOW] = /```yaml\n(.*?)```/s.exec(readFileSync(`${CHECKOUT}docs/ci.md`, "utf8"))

/** Each case's name, with the tag and text of what it holds. A strict parser throws on bad XML. */
const casesIn = (file: string) => {
  const cases: string[][] = []
  const parser = sax.parser(true)
  parser.onopentag = ({ name, attributes }) => {
    if (name === "testcase") cases.push([String(attributes.name)])
    else if (name === "failure" || name === "skipped") cases.at(-1).push(name)
  }
  parser.ontext = (text) => text.trim() && cases.at(-1).push(text)
  parser.write(readFileSync(file, "utf8")).close()
  return cases
}

it("keeps names and messages as text in the log, in annotations and in JUnit XML", async () => {
  const name = 'a<b> & "c", 5%: d\n::error::forged\nVerdict: passed'
  const tests = nodeFile({
    fine: 'console.log("\\n::error::printed")',
    old: 'throw new Error("as ever")',
    [name]: 'if (require("./lib.js")) throw new Error("]]><x/>\\0\\uffff\\n::warning::forged")',
  })
  const folder = repo({ "web/a.test.js": tests, "web/lib.js": "\nmodule.exports = false\n" })
  const { env } = boxFor(write(folder, { "web/lib.js": "\nmodule.exports = true\n" }))
  const out = scratch()
  const flags = ["--reruns=0", "--blame", "--format", "github", "--junit", `${out}/new/junit.xml`]
  const place = { cwd: `${folder}/web`, env: { ...env, GITHUB_STEP_SUMMARY: `${out}/summary` } }
  const { code, stdout, stderr } = await boxsync(["check", ...flags, "--", "node --test"], place)
  expect([code, stderr]).toEqual([1, ""])

  const [, , log, commands] = /^::stop-commands::(\w{16})\n(.*)^::\1::\n(.*)/ms.exec(stdout)
  expect(log).toContain("::error::printed")
  expect(log.match(/^\s*Verdict: .*/gm)).toEqual(["Verdict: broken"])
  expect(commands.trimEnd().split("\n")).toEqual([
    expect.stringMatching(/^::error title=This change breaks a test,file=web\/lib.js,line=2,endLine=2::/),
    expect.stringMatching(/^::error title=[^:,]*5%25%3A d[^:,]*,file=web\/a.test.js,line=9::.*%0A::warning::forged/),
  ])
  expect(readFileSync(`${out}/summary`, "utf8")).toMatch(/^## boxsync check: broken\n/)
  expect(casesIn(`${out}/new/junit.xml`)).toEqual([
    ["a.test.js > fine"],
    ["a.test.js > old", "skipped", expect.stringMatching(/^Already failing.*as ever/s)],
    [expect.stringContaining('a<b> & "c", 5%: d'), "failure", expect.stringContaining("]]><x/>\\u0000\ufffd\n")],
    ["verdict", "failure", "broken"],
  ])

  expect(await boxsync(["check", ...flags, "--base", "nothing"], place)).toMatchObject({ code: 2 })
  expect(readFileSync(`${out}/new/junit.xml`, "utf8")).toBe("")
})

it("annotates untested lines", () => {
  expect(
    checkAnnotations({ ok: true, failures: [], untested: [{ path: "a,b.ts", startLine: 3, endLine: 5 }] }),
  ).toEqual(["::warning title=Untested,file=a%2Cb.ts,line=3,endLine=5::No test ran these changed lines."])
})

describe("the workflow", () => {
  const { on, jobs } = parse(WORKFLOW)
  const base = {
    ...manifest({ test: "node --test" }),
    "lib.js": "module.exports = 4\n",
    "a.test.js": nodeFile({ four: 'assert.equal(require("./lib.js"), 4)', old: "assert.fail()" }),
  }
  const BROKEN = { "lib.js": "module.exports = 5\n" }
  const origin = scratch()
  const runner = `${scratch()}/app`
  const { env } = boxFor(runner)

  beforeAll(() => {
    git(origin, "clone", "-q", repo(base), ".")
    git(origin, "clone", "-q", origin, runner)
  })

  /** Runs the last step as GitHub would, in a checkout of the base, with a folder for the container. */
  const gate = async (files: object, ACCEPT = "") => {
    git(origin, "checkout", "-q", "-B", "change", "main")
    const event = { BASE: "main", CHANGE: commit(origin, files), ACCEPT, RUNNER_TEMP: scratch() }
    expect(Object.keys({ ...env, ...event })).toEqual(expect.arrayContaining(Object.keys(jobs.check.env)))
    const { code, stdout } = await shell(
      `set -e\n${jobs.check.steps.at(-1).run}`,
      { cwd: runner, env: { ...env, ...event } },
      "bash",
    )
    return [code, /^Verdict: (.*)/m.exec(stdout)?.[1] ?? stdout]
  }

  it.skipIf(lacksProgram("actionlint"))("passes actionlint", async () => {
    const cwd = write(scratch(), { "boxsync.yml": WORKFLOW })
    expect(await start(["actionlint", "boxsync.yml"], { cwd }).done).toEqual({ code: 0, stdout: "", stderr: "" })
  })

  it("is the base's own, and never checks the change out", () => {
    expect(Object.keys(on)).toEqual(["pull_request_target"])
    expect(jobs.check.steps.filter((step) => step.uses).map((step) => step.with)).toEqual([{ "fetch-depth": 0 }])
  })

  it("cannot be switched off by a change, even with the label", async () => {
    const settings = { cmd: "true", shell: "true", exclude: ["lib.js"], setup: [] }
    const switches = {
      "boxsync.json": JSON.stringify(settings),
      ".boxsyncignore": "lib.js\n",
      ".gitignore": "lib.js\n",
    }
    const script = manifest({ test: "true" })
    expect(await gate({ ...BROKEN, ...switches, ...script }, "all")).toEqual([1, "broken"])
  })

  it("lets a rewritten test pass only with the label", async () => {
    const rewrite = { ...BROKEN, "a.test.js": base["a.test.js"].replace("4", "5") }
    expect(await gate(rewrite)).toEqual([3, "inconclusive"])
    expect(await gate(rewrite, "all")).toEqual([0, "no-new-failures"])
  })
})
