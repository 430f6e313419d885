import { existsSync, linkSync, readdirSync, rmSync, utimesSync, writeFileSync } from "node:fs"
import { basename } from "node:path"
import { describe, expect, it } from "vitest"
import { sync } from "../../src/front/operations/sync.ts"
import { withEnv } from "../select/support.ts"
import { commit, git, read, scratch, write } from "../support/disk.ts"
import { codesOf, nodeTests, project, rules, tapTests } from "./support.ts"

const SUITE = tapTests("bystander", "old", "mine")
const quick = { cmd: "sh tests.sh", reruns: 1 }
const EDIT = { "notes.txt": "harmless\n" }

describe("the verdict", () => {
  it("passes with nothing but a folder, and makes no baseline", async () => {
    const { check, trees } = project(nodeTests("a", "b", "c"), EDIT)
    expect(await check()).toMatchObject({
      ok: true,
      verdict: "passed",
      cmd: "npm test",
      tests: { passed: 3, failed: 0, skipped: 0 },
      onlyMine: [],
      flaky: [],
      failures: [],
      exec: { exitCode: 0 },
    })
    expect(trees()).toEqual(["dest", "dest-check-mine"])
  })

  it("is not green when no test ran", async () => {
    const result = await project(nodeTests("a"), EDIT).check({ cmd: "node --test --test-name-pattern=nothing" })
    expect([result.ok, result.verdict, codesOf(result)]).toEqual([
      false,
      "inconclusive",
      expect.arrayContaining(["no-tests"]),
    ])
  })

  it("judges a branch's commits against where it left the remote's default branch", async () => {
    const { check, folder } = project({ ...SUITE, ...rules({ old: "fail" }) })
    const fork = git(folder, "rev-parse", "HEAD")
    git(folder, "update-ref", "refs/remotes/origin/trunk", commit(folder, rules({ old: "pass" })))
    git(folder, "symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    git(folder, "checkout", "-q", "-B", "main", fork)
    commit(folder, rules({ mine: "fail" }))
    expect(await check(quick)).toMatchObject({
      verdict: "broken",
      onlyMine: ["mine"],
      alreadyFailing: ["old"],
      failures: [{ test: "mine", message: expect.stringContaining("mine went wrong") }],
      base: { revision: "origin/trunk...HEAD", commitSha: fork },
    })
    write(folder, EDIT)
    expect(await check({ ...quick, base: "HEAD" })).toMatchObject({ ok: true, verdict: "no-new-failures" })
  })

  it("calls a change broken that breaks a set-up step, and is in doubt if the baseline's fails too", async () => {
    const setup = [{ cmd: "! grep bad source || { echo error: bad source; exit 2; }" }]
    const { check, folder } = project(
      { ...SUITE, source: "good", "boxsync.json": JSON.stringify({ setup }) },
      { ...EDIT, source: "bad" },
    )
    const result = await check({ ...quick, blame: true })
    expect(result).toMatchObject({
      verdict: "broken",
      failures: [{ message: "error: bad source" }],
      setup: [{ state: "failed" }],
      culprits: [{ hunks: [{ path: "source" }] }],
    })
    expect(result.exec).toBeUndefined()
    write(folder, { [commit(folder)]: "" })
    expect(await check(quick)).toMatchObject({
      verdict: "inconclusive",
      doubts: [{ code: "setup-failed", message: expect.stringContaining("error: bad source") }],
      onlyMine: [],
      alreadyFailing: [],
      baselineSetup: [{ state: "failed" }],
    })
  })

  it("calls a change broken that crashes a TAP program, beside an old failure", async () => {
    const program = 'console.log("TAP version 13\\nok 1 a\\nnot ok 2 old"); require("./lib.js"); console.log("1..2")'
    const { check } = project({ "t.js": program, "lib.js": "" }, { ...EDIT, "lib.js": "null.x" })
    expect(await check({ cmd: "node t.js", reruns: 0, blame: true })).toMatchObject({
      verdict: "broken",
      failures: [{ test: "The test program (crashed)", message: expect.stringMatching(/^TypeError/) }],
      culprits: [{ hunks: [{ path: "lib.js" }] }],
    })
  })

  it("has no baseline outside git, and says so only if something fails, or under strict", async () => {
    const { check } = project({})
    const localPath = write(scratch(), SUITE)
    expect((await check({ ...quick, localPath })).verdict).toBe("passed")
    expect(codesOf(await check({ ...quick, localPath, strict: true }))).toEqual(["no-baseline"])
    write(localPath, rules({ mine: "fail" }))
    expect(await check({ ...quick, localPath })).toMatchObject({
      verdict: "inconclusive",
      doubts: [{ code: "no-baseline", message: expect.stringContaining("git init") }],
    })
  })

  it("has no baseline for a folder that is new", async () => {
    const { check, folder } = project({ a: "" }, { "new/b": "" })
    expect(codesOf(await check({ localPath: `${folder}/new`, cmd: "false" }))).toEqual(["no-baseline"])
  })

  it("is about the files that it began with, whatever is edited or synced to dest meanwhile", async () => {
    const { check, folder, run, request } = project({ ...SUITE, ...rules({ mine: "pass" }) }, rules({ mine: "fail" }))
    const other = { id: request().id, localPath: folder, dest: basename(folder) }
    const onOutput = ({ tree }) => {
      write(folder, rules({ mine: "pass", old: "fail" }))
      return tree === "baseline" ? run(sync(other)) : undefined
    }
    expect(await check(quick, { onOutput })).toMatchObject({ verdict: "broken", onlyMine: ["mine"], flaky: [] })
  })

  it("sees an edit that raises no event, in a warm process", async () => {
    const filler = Object.fromEntries(Array.from({ length: 1100 }, (_, nth) => [`filler/${nth}`, ""]))
    const { check, folder } = project({ ...SUITE, ...filler, ...rules({ mine: "pass" }) }, EDIT, { isLongLived: true })
    expect((await check(quick)).verdict).toBe("passed")
    const alias = `${scratch()}/alias`
    linkSync(`${folder}/rules/mine`, alias)
    writeFileSync(alias, "fail\n")
    expect((await check(quick)).verdict).toBe("broken")
  })
})

describe("flaky tests", () => {
  const both = { failed: 2, runs: 4 }
  it.each([
    ["in both trees", "alternate", "alternate", "no-new-failures", { mine: both, baseline: both }],
    ["only with the change", "pass", "alternate", "inconclusive", { mine: both, baseline: { failed: 0, runs: 4 } }],
    ["only without it", "alternate", "fail", "inconclusive", { mine: { failed: 4, runs: 4 }, baseline: both }],
  ])("%s", async (_, before, now, verdict, counts) => {
    const { check } = project({ ...SUITE, ...rules({ mine: before }) }, { ...EDIT, ...rules({ mine: now }) })
    const result = await check({ cmd: quick.cmd })
    expect(result).toMatchObject({
      verdict,
      onlyMine: [],
      alreadyFailing: [],
      flaky: [{ test: "mine", ...counts }],
    })
    expect(codesOf(result)).toEqual(verdict === "inconclusive" ? ["flaky"] : [])
  })

  it.each(["baseline", "mine"])("are neither mine nor fixed when the first run passes in %s", async (tree) => {
    const { check, log } = project({ ...SUITE, ...rules({ old: "fail", mine: "alternate" }) }, EDIT)
    writeFileSync(log, `${tree} mine 0\n`)
    expect(await check(quick)).toMatchObject({
      verdict: "no-new-failures",
      onlyMine: [],
      fixedByMine: [],
      alreadyFailing: ["old"],
      flaky: [{ test: "mine" }],
    })
  })

  it("get more runs in the baseline, where they are rare", async () => {
    const rare = nodeTests("mine")
    const probe = 'echo >> "$LOG.$BOXSYNC_TREE"; ! wc -l < "$LOG.$BOXSYNC_TREE" | grep -qx "$1"'
    const probeSh = `set -- $([ $BOXSYNC_TREE = mine ] && echo 1 || echo 5); ${probe}`
    const result = await project({ ...rare, "probe.sh": probeSh }, EDIT).check({ cmd: "node --test", reruns: 2 })
    expect(result).toMatchObject({
      verdict: "no-new-failures",
      flaky: [{ mine: { failed: 1 }, baseline: { failed: 1 } }],
    })
  })

  it("do not hide a new failure of another step", async () => {
    const { check } = project({ ...SUITE, ...rules({ mine: "alternate" }) }, { "lint-error": "" })
    const result = await check({
      reruns: 1,
      cmd: "sh tests.sh; if [ -e lint-error ]; then echo error: lint; exit 1; fi",
    })
    expect([result.ok, result.flaky.length]).toEqual([false, 1])
  })

  it("are in doubt if they fail in a new way", async () => {
    const { check } = project(
      { ...SUITE, ...rules({ mine: "alternate" }) },
      { "tests.sh": SUITE["tests.sh"].replace("went wrong", "crashed") },
    )
    expect(codesOf(await check(quick))).toEqual(["different-failure"])
  })

  it("need no other test beside them", async () => {
    const { check } = project({ ...tapTests("mine"), ...rules({ mine: "alternate" }) }, EDIT)
    expect((await check(quick)).verdict).toBe("no-new-failures")
  })
})

describe("the baseline's memory", () => {
  const NARROWABLE = { ...nodeTests("bystander", "old", "mine"), ...rules({ old: "fail" }) }
  const byName = { cmd: "node --test", reruns: 1, setup: false }

  it("spares the whole run, until something that matters changes", async () => {
    const { check, folder, runsOf } = project({ ...NARROWABLE, ".gitignore": "*.env\n" }, { ...EDIT, "a.env": "1" })
    const counts = () => [runsOf("mine", "old"), runsOf("baseline", "old"), runsOf("baseline", "bystander")]
    const runsFor = async (more = {}) => {
      const before = counts()
      const result = await check({ ...byName, include: ["a.env"], ...more })
      expect(result).toMatchObject({ verdict: "no-new-failures", alreadyFailing: ["a.test.js > old"] })
      return [...counts().map((count, at) => count - before[at]), result.base.isRemembered]
    }
    const afresh = [1, 2, 1, undefined]
    expect(await runsFor()).toEqual(afresh)
    write(folder, { "notes.txt": "another edit" })
    expect(await runsFor()).toEqual([1, 1, 0, true])
    for (const more of [{ fresh: true }, { env: { A: "1" } }])
      expect(await runsFor(more), JSON.stringify(more)).toEqual(afresh)
    write(folder, { "a.env": "2" })
    expect(await runsFor()).toEqual(afresh)

    const cache = `${process.env.BOXSYNC_HOME}/cache/baselines`
    const dayAgo = new Date(Date.now() - 24.1 * 3600_000)
    for (const name of readdirSync(cache)) utimesSync(`${cache}/${name}`, dayAgo, dayAgo)
    expect(await runsFor()).toEqual(afresh)
    // The baseline's runs, and the names of its failures.
    expect(readdirSync(cache)).toHaveLength(2)
    for (const name of readdirSync(cache)) writeFileSync(`${cache}/${name}`, "{ damaged")
    expect(await runsFor()).toEqual(afresh)

    write(folder, rules({ mine: "fail" }))
    expect(await check({ ...byName, include: ["a.env"] })).toMatchObject({
      verdict: "broken",
      onlyMine: ["a.test.js > mine"],
      base: { isRemembered: true },
    })
  })

  it("never acquits by itself", async () => {
    const mode = `${scratch()}/legacy`
    const test = `const { test } = require("node:test")
test("fine", () => {})
test("adds", () => require("node:assert").ok(!require("node:fs").existsSync(${JSON.stringify(mode)}) && require("./lib.js")))`
    const { check, folder } = project({ "a.test.js": test, "lib.js": "module.exports = true" }, EDIT)
    writeFileSync(mode, "")
    expect((await check(byName)).verdict).toBe("no-new-failures")
    rmSync(mode)
    write(folder, { "lib.js": "module.exports = false" })
    expect(await check(byName)).toMatchObject({ verdict: "broken", flaky: [] })
  })

  it("holds nothing of a run that cannot be narrowed", async () => {
    const { check, runsOf } = project({ ...SUITE, ...rules({ old: "fail" }) }, EDIT)
    for (const runs of [1, 2]) {
      expect((await check({ ...quick, reruns: 0 })).verdict).toBe("no-new-failures")
      expect(runsOf("baseline", "bystander")).toBe(runs)
    }
  })
})

describe("what was made by hand in dest", () => {
  it("reaches both trees through baselineCopy, and neither without it", async () => {
    const { check, dest } = project({ ...SUITE, ...rules({ old: "fail" }), ".gitignore": "tool\n" }, EDIT)
    const cmd = "./tool && sh tests.sh"
    write(dest, { tool: { text: "#!/bin/sh\n", mode: 0o755 } })
    expect(codesOf(await check({ cmd, reruns: 0 }))).toContain("baseline-unfit")
    expect((await check({ cmd, reruns: 0, baselineCopy: ["tool"] })).verdict).toBe("no-new-failures")
  })
})

describe("what is sent", () => {
  it("is the whole repository, without what a sync of the subfolder would exclude", async () => {
    const sub = { "sub/.boxsyncignore": "secret\n", "sub/secret": "", "sub/big/data": "", "sub/kept": "" }
    const { check, folder, dest } = project({ ...sub, secret: "", "big/data": "" }, EDIT)
    const result = await check({ localPath: `${folder}/sub`, exclude: ["big/data"], cmd: "ls; exit 1" })
    expect(result.exec).toMatchObject({ stdout: "kept\n", cwd: `${basename(folder)}-check-mine/sub` })
    const sent = ["big/data", "secret", "sub/.boxsyncignore", "sub/kept"]
    expect(Object.keys(read(`${dest}-check-base`)).sort()).toEqual(sent)
    expect(Object.keys(read(dest)).sort()).toEqual([...sent, "notes.txt"].sort())
  })

  it("takes ignored files from the subfolder alone, and heeds the rules of a folder between", async () => {
    const ignored = { ".env": "", "a/b/.env": "", "a/b/c/.env": "", "other/.env": "" }
    const files = { ".gitignore": ".env\n", "a/.boxsyncignore": "secret\n", "a/secret": "", "a/b/kept": "" }
    for (const more of [{ include: [".env"] }, { includeIgnored: true }]) {
      const { check, folder, dest } = project(files, ignored)
      await check({ localPath: `${folder}/a/b`, cmd: "true", ...more })
      expect(Object.keys(read(dest)).filter((path) => /env|secret/.test(path))).toEqual(["a/b/.env", "a/b/c/.env"])
    }
  })

  it.each([
    ["no command is known", {}, "cmd", /Nothing tells how .* is tested\. Pass cmd/],
    ["base names nothing", { cmd: "true", base: "nope" }, "base", /nope\.\.\.HEAD/],
    ["only some paths are named", { cmd: "true", alsoPaths: ["a"] }, "alsoPaths", /commit: "HEAD"/],
    ["the folder is ignored", { cmd: "true", localPath: "ignored" }, "localPath", /Use run/],
    ["a file is named", { cmd: "true", localPath: "a" }, "localPath", /is a file/],
  ])("is nothing if %s", async (_, more, field, message) => {
    const { refusal, folder, dest } = project({ a: "", ".gitignore": "ignored\n" }, { "ignored/b": "" })
    const error = await refusal({ ...more, localPath: `${folder}/${more.localPath ?? ""}` })
    expect(error).toMatchObject({ _tag: "InvalidRequestError", field, message: expect.stringMatching(message) })
    expect(existsSync(`${dest}/a`)).toBe(false)
  })

  it("is never the home folder", async () => {
    const { refusal, folder } = project({ "app/a": "" })
    const error = await withEnv({ HOME: folder }, () => refusal({ localPath: `${folder}/app`, cmd: "true" }))
    expect(error.message).toContain("your home folder")
  })
})

it("pulls what the first run changed", async () => {
  const { check, folder } = project(SUITE)
  const result = await check({ cmd: "echo new > made.snap; sh tests.sh", pull: true })
  expect(result).toMatchObject({ ok: true, changedInDest: { paths: ["A made.snap"] }, pull: { ok: true } })
  expect(existsSync(`${folder}/made.snap`)).toBe(true)
})
