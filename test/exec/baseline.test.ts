import { execFileSync } from "node:child_process"
import { existsSync, renameSync, rmSync } from "node:fs"
import * as Effect from "effect/Effect"
import { describe, expect, it, onTestFinished, vi } from "vitest"
import { writeStatus } from "../../src/agent/status.ts"
import { Box } from "../../src/box/service.ts"
import { exec } from "../../src/front/operations/exec.ts"
import { scratch, write } from "../support/disk.ts"
import { withTimeEnough } from "../support/processes.ts"
import { boxWithBaseline, client, newBox, SHA, said } from "./support.ts"

const { succeed, fail } = client()

const compared = (mine, baseline, request = {}) => {
  const { id } = boxWithBaseline({ script: mine }, { script: baseline })
  return succeed(exec({ id, cwd: "app", cmd: "sh script", baseline: true, ...request }))
}

it("runs at the same place in both trees, and tells each run which it is", async () => {
  const { id, root } = boxWithBaseline({ "pkg/x": "" }, { "pkg/x": "" }, "team/my app")
  const printed = []
  const onOutput = ({ tree, bytes }) => void printed.push([tree, String(bytes)])
  const result = await succeed(
    exec({ id, cwd: "team/my app/pkg", cmd: 'echo "$BOXSYNC_TREE $PWD"; exit 1', baseline: true }, { onOutput }),
  )
  expect(printed).toEqual([
    ["mine", `mine ${root}/team/my app/pkg\n`],
    ["baseline", `baseline ${root}/team/my app-baseline/pkg\n`],
  ])
  expect(result).toMatchObject({ verdict: "inconclusive", noteCodes: ["read-doubts"] })
  expect(result.baseline).toEqual({
    cwd: "team/my app-baseline/pkg",
    commitSha: SHA,
    jobId: expect.any(String),
    exitCode: 1,
    stdout: printed[1][1],
    stderr: "",
  })
})

it("names the cure where a root with an odd name has no temporary folder beside it", async () => {
  const { id } = boxWithBaseline({}, {})
  const odd = `${scratch()}/odd root`
  renameSync(id.replace("dir:", ""), odd)
  vi.stubEnv("TMPDIR", `${odd}/none`)
  onTestFinished(() => void vi.unstubAllEnvs())
  const { message } = await fail(exec({ id: `dir:${odd}`, cwd: "app", cmd: "true", baseline: true }))
  expect(message).toContain("set TMPDIR")
})

it("leaves a daemon of the command able to start Node and scripts", async () => {
  const { stdout } = await compared("node -p 'JSON.stringify(process.env)'", "")
  const env = JSON.parse(stdout)
  expect(env.NODE_OPTIONS).toContain("--require")
  expect(execFileSync(env.npm_config_script_shell, ["-c", "node -p 6*7"], { env, encoding: "utf8" })).toBe("42\n")
})

describe("a failure that both runs have", () => {
  const inBoth = (cmd, printed = "", env = {}) => {
    const { id, root } = boxWithBaseline({}, {})
    const real = (text) => text.replaceAll("ROOT", root)
    const script = real(`echo "1..2\nnot ok 1 - a\nok 2 - b"; echo "${printed}"; exit 1`)
    for (const tree of ["app", "app-baseline"]) write(`${root}/${tree}`, { script })
    return succeed(exec({ id, cwd: "app", cmd: real(cmd), env: JSON.parse(real(JSON.stringify(env))), baseline: true }))
  }

  it.each([
    ["cd ROOT/app && sh script", "", {}],
    ["sh ../app/script", "", {}],
    ["sh script", "    at add (file://ROOT/app/src/add.js:1:2)", {}],
    ["sh script", "../app/src/add.py:3: ValueError", {}],
  ])("is the user's if the baseline may have run their code: %s %s %j", async (...args) => {
    const result = await inBoth(...args)
    expect(result).toMatchObject({ verdict: "inconclusive", onlyMine: ["a"], alreadyFailing: [] })
    expect(said(result)).toContain("may have used the code that is there")
  })

  it("is old if a path only looks like the user's, or is an install", async () => {
    const printed = "$PWD/a.js ROOT/apple /mntROOT/app/a.js ROOT/app/node_modules/a.js require('../app')"
    expect(await inBoth("sh script", printed)).toMatchObject({ verdict: "no-new-failures", alreadyFailing: ["a"] })
  })
})

describe("the comparison is refused, before anything runs,", () => {
  const refusal = async ({ id, root }, cwd = "app") => {
    const error = await fail(exec({ id, cwd, cmd: `touch ${root}/ran`, baseline: true }, { voice: "cli" }))
    expect([error._tag, existsSync(`${root}/ran`)]).toEqual(["InvalidRequestError", false])
    return error.message
  }

  it("without a baseline", async () => {
    expect(await refusal(newBox({ "app/x": "", "app-baseline/x": "" }))).toMatch(/no baseline.*--baseline HEAD/)
  })

  it("when the baseline was deleted", async () => {
    const box = boxWithBaseline({}, {})
    rmSync(`${box.root}/app-baseline`, { recursive: true })
    expect(await refusal(box)).toContain("no baseline")
  })

  it("when its last sync failed on the box", async () => {
    const box = boxWithBaseline({}, {})
    writeStatus(box.root, "app-baseline", { isSynced: false, isBaseline: true, commitSha: SHA })
    expect(await refusal(box)).toContain("did not succeed")
  })

  it("when its last sync never reached the box, even after the warning", async () => {
    const box = boxWithBaseline({}, {})
    const ledger = await succeed(Effect.flatMap(Box, (boxes) => Effect.flatMap(boxes.resolve(box.id), boxes.unsynced)))
    await fail(ledger.guard("app-baseline")(Effect.fail("too large")))
    expect((await succeed(exec({ id: box.id, cmd: "true" }))).warning).toContain("app-baseline")
    expect(await refusal(box)).toContain("did not succeed")
  })

  it("in a folder that the baseline lacks", async () => {
    expect(await refusal(boxWithBaseline({ "new/x": "" }, {}), "app/new")).toContain("app-baseline/new")
  })
})

it.each([
  ["not ok 7 - the needle", "the needle"],
  ["ERROR: the needle", "ERROR: the needle"],
])("finds %j in the middle of 50 MB", async (line, entry) => {
  const flood = `seq -f "%g ${"chatter ".repeat(30)}" 110000`
  const result = await compared(`${flood}; echo "${line}"; ${flood}; exit 1`, "echo ok 1 - the needle")
  expect(result).toMatchObject({ truncated: true, onlyMine: expect.arrayContaining([entry]) })
  expect(result.stdout).not.toContain("needle")
  expect(JSON.stringify(result).length).toBeLessThan(30_000)
})

describe.concurrent("a timeout", () => {
  const finishes = "echo 'not ok 1 - early'; echo 'not ok 2 - late'; exit 1"
  const hangs = "echo 'not ok 1 - early'; sleep 60"

  const timed = (mine, baseline) =>
    withTimeEnough(
      (timeoutSec) => compared(mine, baseline, { timeoutSec }),
      (result) => result.timedOut !== (result.baseline.timedOut === true) && result.alreadyFailing.length > 0,
    )

  it("in the user's run is theirs, and fixes nothing", async () => {
    expect(await timed(hangs, finishes)).toMatchObject({
      timedOut: true,
      onlyMine: [expect.stringContaining("timed out")],
      alreadyFailing: ["early"],
      fixedByMine: [],
      notRun: ["late"],
      verdict: "inconclusive",
    })
  })

  it("counts a failure once, though the script that printed it outlives its caller", async () => {
    const lingers = `trap 'sleep 0.5; exit 1' TERM; ${hangs}`
    expect(await timed(lingers, finishes)).toMatchObject({
      onlyMine: [expect.stringContaining("timed out")],
      alreadyFailing: ["early"],
    })
  })

  it("in the baseline's run leaves later failures in doubt", async () => {
    expect(await timed(finishes, hangs)).toMatchObject({
      timedOut: false,
      baseline: { timedOut: true },
      onlyMine: ["late"],
      alreadyFailing: ["early"],
      verdict: "inconclusive",
      doubts: expect.arrayContaining([
        { code: "stopped-early", message: expect.stringMatching(/baseline's run.*timed out/) },
      ]),
    })
  })
})
