import { readFileSync, writeFileSync } from "node:fs"
import { expect, it } from "vitest"
import { run as runOn } from "../../src/front/operations/run.ts"
import { codesOf, project } from "../check/support.ts"
import { named } from "../support/client.ts"
import { write } from "../support/disk.ts"
import { casesOf, DEAD, groupOf, SHARDED, suite } from "./support.ts"

const RED = suite({ b: "true", c: "false", d: "true", e: "true" })
/** It comes first, so every other test moves to the next shard. */
const MOVING = casesOf({ a: "true" })

/** A box whose commands can end it, by `kill -9 $BOX_PID`. */
const mortalBox = (root: string) => named({ root, command: ["sh", "-c", 'BOX_PID=$$ exec "$@"', "sh"] })

const onGroup = (committed, edits) => {
  const [made, group] = [project(committed, edits), groupOf(2)]
  const takeLog = () => {
    const lines = readFileSync(made.log, "utf8").trim().split("\n")
    writeFileSync(made.log, "")
    return lines
  }
  const check = (more = {}) => made.check({ id: group.id, cmd: SHARDED, reruns: 1, ...more })
  return { ...made, ...group, check, takeLog }
}

it("merges the shards before it compares, and reruns without them", async () => {
  const { check, takeLog, ids, folder, run, id } = onGroup(RED, MOVING)
  expect(await check()).toMatchObject({
    ok: true,
    verdict: "no-new-failures",
    tests: { passed: 4, failed: 1 },
    alreadyFailing: ["c"],
    boxes: [
      { id: ids[0], exec: { exitCode: 1 } },
      { id: ids[1], exec: { exitCode: 0 } },
    ],
  })
  expect(takeLog().filter((line) => line.includes(" c "))).toEqual(["mine c 1/2", "baseline c 2/2", "baseline c 1/1"])

  const compared = await run(runOn({ id, localPath: folder, dest: "app", baseline: "HEAD", cmd: SHARDED }))
  expect(compared.exec).toMatchObject({ verdict: "no-new-failures", onlyMine: [], alreadyFailing: ["c"] })
  expect(compared.boxes.map(({ exec }) => exec.verdict)).toEqual([undefined, undefined])
})

it("tells a flaky test, and blames a new failure, on one box", async () => {
  const wobbly = 'exit $(($(grep -c "^$BOXSYNC_TREE e " "$LOG") % 2))'
  const { check, takeLog } = onGroup({ ...RED, ...casesOf({ e: wobbly }) }, casesOf({ a: "true", d: "false" }))
  expect(await check({ blame: true })).toMatchObject({
    verdict: "broken",
    onlyMine: ["d"],
    flaky: [{ test: "e" }],
    culprits: [{ test: "d", hunks: [{ path: "cases/d" }] }],
  })
  expect(new Set(takeLog().flatMap((line) => /^scratch . (.*)/.exec(line)?.[1] ?? []))).toEqual(new Set(["1/1"]))
})

it("takes a script that names the variables for a sharded one", async () => {
  const { check } = onGroup(
    {
      ...RED,
      "all.sh": "sh suite.sh $BOXSYNC_INDEX $BOXSYNC_TOTAL\n",
      "suite.sh": `: $BOXSYNC_INDEX $BOXSYNC_TOTAL\n${RED["suite.sh"]}`,
    },
    MOVING,
  )
  expect(await check({ cmd: "sh all.sh" })).toMatchObject({ verdict: "no-new-failures", tests: { passed: 4 } })
})

it("makes no reruns of a command that cannot be run whole", async () => {
  const { check, takeLog } = onGroup(RED, casesOf({ d: "false" }))
  const result = await check({ cmd: "sh suite.sh {index} 2", blame: true })
  expect(result).toMatchObject({ verdict: "broken", onlyMine: ["d"], noteCodes: ["no-total"] })
  expect(takeLog()).toHaveLength(8)
})

it("is never green while a shard is missing", async () => {
  const { roots, folder, ...group } = onGroup(RED, MOVING)
  const ids = [await mortalBox(roots[0]), await mortalBox(roots[1])]
  const check = (more = {}) => group.check({ id: ids.join(), ...more })
  const lost = (when: string) =>
    check({
      cmd: `if [ "$BOXSYNC_TREE {index}/{total}" = "${when}" ]; then kill -9 $BOX_PID; sleep 60; fi; ${SHARDED}`,
      fresh: true,
    })
  for (const [result, id] of [
    [await check({ id: `${DEAD},${ids[0]}` }), DEAD],
    [await lost("mine 1/2"), ids[0]],
    [await lost("baseline 2/2"), ids[1]],
    [await lost("baseline 1/1"), ids[0]],
  ]) {
    expect([result.ok, result.verdict, codesOf(result)]).toEqual([false, "inconclusive", ["missing-box"]])
    expect(result.doubts[0].message).toContain(id)
    expect(result.boxes.filter(({ error }) => error)).toMatchObject([{ id, ok: false }])
  }

  // Only old failures are named, but in the user's tree alone the other shard did not get to its tests.
  const crashed = await check({ cmd: `[ "$BOXSYNC_TREE {index}" != "mine 2" ] || exit 1; ${SHARDED}` })
  expect([crashed.verdict, codesOf(crashed)]).toEqual(["broken", ["stopped-early"]])

  const step = { cmd: `case $PWD in ${roots[0]}/*) exit 1 ;; esac; touch made`, out: ["made"] }
  write(folder, { "boxsync.json": JSON.stringify({ setup: [step] }) })
  const unready = await check()
  expect([unready.verdict, unready.doubts[0].message]).toEqual(["inconclusive", expect.stringContaining(ids[0])])
})

it("does not take a shard that printed nothing for one that passed", async () => {
  const { check } = onGroup(suite({ a: "true", b: "true" }), casesOf({ b: "false" }))
  const result = await check({ cmd: `[ {index} != 2 ] || exit 0; ${SHARDED}` })
  expect(result).toMatchObject({ verdict: "broken", onlyMine: ["b"], noteCodes: ["ran-unsharded"] })
})

it("does not take a new failure for a repeat of its namesake in another shard", async () => {
  const helper =
    'module.exports = (name, value) => require("node:test")(name, () => require("assert").equal(value, true))'
  const holds = (value: boolean) => `require("./helper.js")("works", ${value})`
  const committed = {
    "helper.js": helper,
    "a.test.js": holds(false),
    "y.test.js": holds(true),
    "z.test.js": holds(true),
  }
  const { check, run, id, folder } = onGroup(committed, { "b.test.js": holds(false) })
  const cmd = "node --test --test-shard={index}/{total}"
  expect(await check({ cmd })).toMatchObject({ verdict: "broken", tests: { failed: 2 } })
  const { exec } = await run(runOn({ id, localPath: folder, dest: "app", baseline: "HEAD", cmd }))
  expect(exec.verdict).toBe("broken")
})

it("blames a failure that has passing namesakes in other shards, as under tape", async () => {
  const files = suite({ a: "true", b: "true", c: "true", d: "true" })
  const nameless = files["suite.sh"].replace(/name=\S+/, "name=holds")
  const { check } = onGroup({ ...files, "suite.sh": nameless }, casesOf({ b: "false" }))
  expect(await check({ blame: true })).toMatchObject({
    verdict: "broken",
    culprits: [{ hunks: [{ path: "cases/b" }] }],
  })
})

it("does not let one shard's results cover for a runner that died in another", async () => {
  const unit = `printf "a (t.T.a) ... ok\\n\\n${"-".repeat(70)}\\nRan 1 test in 0.1s\\n\\nOK\\n"`
  const { check } = onGroup(suite({ a: "true", b: "true" }), casesOf({ b: "kill -9 $$" }))
  expect((await check({ cmd: `${SHARDED} > out && cat out; ${unit}` })).noteCodes).toContain("ran-unsharded")
})

it("refuses a fixed number of shards that is not the group's, in a script too", async () => {
  const script = "node --test --test-shard=$BOXSYNC_INDEX/3"
  const { check } = onGroup({ "package.json": JSON.stringify({ scripts: { test: script } }) }, { edit: "" })
  for (const cmd of [script, "npm test"])
    await expect(check({ cmd, setup: false })).rejects.toThrow("counts on 3 shards")
})

it("runs the project's command as shard 1 of 1 on one box", async () => {
  const cmd = "echo {index}/{total} $BOXSYNC_INDEX/$BOXSYNC_TOTAL"
  const { run, ids, folder } = onGroup({ "boxsync.json": JSON.stringify({ cmd }) }, {})
  expect((await run(runOn({ id: ids[0], localPath: folder, dest: "app" }))).exec.stdout).toBe("1/1 1/1\n")
})

it("gives an unsharded comparison the worst verdict, though that box exited with 0", async () => {
  const { run, id, roots, folder } = onGroup(RED, MOVING)
  const cmd = `case $PWD in ${roots[0]}/*) echo 1..0 ;; *) sh suite.sh 1 1 ;; esac`
  const { exec, boxes } = await run(runOn({ id, localPath: folder, dest: "app", baseline: "HEAD", cmd }))
  expect([exec, ...boxes.map((box) => box.exec)].map(({ verdict }) => verdict)).toEqual([
    "inconclusive",
    "inconclusive",
    "no-new-failures",
  ])
})

it("proves on one box, and leaves out a shard that has no tests unless something else can have failed there", async () => {
  const test = 'require("node:test")("a", () => require("./added.js"))'
  const { check } = onGroup({ README: "" }, { "a.test.js": test, "added.js": "" })
  const cmd = "node --test --test-shard={index}/{total}"
  expect(await check({ cmd, prove: true })).toMatchObject({
    verdict: "passed",
    tests: { passed: 1 },
    proof: { failWithoutChange: ["a.test.js > a"] },
  })
  const failsWhereEmpty = `${cmd} && expr {index} != {total}`
  expect((await check({ cmd: failsWhereEmpty })).ok).toBe(false)
})

it("runs a command without {index} whole on every box, and judges each by itself", async () => {
  const { check, ids, roots, folder } = onGroup(RED, MOVING)
  write(folder, casesOf({ d: `case $PWD in ${roots[1]}/*) exit 1 ;; esac` }))
  const cmd = "sh suite.sh 1 1"
  expect(await check({ cmd })).toMatchObject({
    ok: false,
    verdict: "broken",
    onlyMine: ["d"],
    notes: [`Not ok on ${ids[1]}.`],
    boxes: [
      { id: ids[0], verdict: "no-new-failures", tests: { passed: 4, failed: 1 } },
      { id: ids[1], verdict: "broken", tests: { passed: 3, failed: 2 } },
    ],
  })
  const short = await check({ cmd, id: `${ids[0]},${DEAD}` })
  expect([short.ok, short.verdict, codesOf(short)]).toEqual([false, "inconclusive", ["missing-box"]])
})
