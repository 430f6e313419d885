import { expect, it } from "vitest"
import { LabelledLines } from "../../src/front/cli/labelled.ts"
import { boxsync } from "../support/cli.ts"
import { named } from "../support/client.ts"
import { repo, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"
import { casesOf, DEAD, groupOf, SHARDED, suite } from "./support.ts"

it("labels whole lines, and holds back no more than a limit", () => {
  const lines = new LabelledLines("stdout", "é")
  const bytes = Buffer.from("one\ntwö\nthree")
  const pieces = [lines.add(bytes.subarray(0, 7)), lines.add(bytes.subarray(7)), lines.end(), lines.end()]
  expect(pieces.map(String)).toEqual(["[é] one\n", "[é] twö\n", "[é] three\n", ""])
  expect(lines.add(Buffer.alloc(100_000, "x"))).toHaveLength(100_006)
})

it("shows each box's output and ending on the command line", async () => {
  const [{ ids, id }, cwd] = [groupOf(2), write(repo(suite({ b: "false", c: "true" })), casesOf({ a: "true" }))]
  const ran = await boxsync(["run", "--box", id, "--", "printf {index}; exit $(({index} * 5 - 5))"], { cwd })
  expect([ran.code, ran.stdout.split("\n").sort()]).toEqual([5, ["", `[${ids[0]}] 1`, `[${ids[1]}] 2`].sort()])
  expect(ran.stderr).toMatch(/Failed: 1 of 2 boxes ok.\n$/)
  expect(ran.stderr.match(/uncommitted change went/g)).toHaveLength(1)

  const checked = await boxsync(["check", "--reruns", "0", "--", SHARDED], { cwd, env: { BOXSYNC_BOX: id } })
  expect([checked.code, checked.stdout]).toEqual([
    0,
    expect.stringMatching(/\[2 boxes\] .*2 passed, 1 failed.*no-new-failures/s),
  ])

  const short = await boxsync(["check", "--markdown", "--box", `${ids[0]},${DEAD}`, "--", SHARDED], { cwd })
  expect([short.code, short.stdout]).toEqual([3, expect.stringContaining(`- \`${DEAD}\`: no result`)])

  const synced = await boxsync(["sync", "--box", `${ids[0]},${DEAD}`], { cwd })
  expect([synced.code, synced.stdout]).toEqual([1, expect.stringContaining(`[${DEAD}] NOT SYNCED`)])
})

it("takes a group over MCP, but only of boxes that the user has set up", async () => {
  const [{ ids, id }, localPath] = [groupOf(3), write(repo(suite({ b: "false", c: "true" })), casesOf({ c: "false" }))]
  const [third, pool] = [await named({ address: ids[2] }), await named({ address: ids.slice(0, 2).join() })]
  const { good, call } = await startMcp(["--box", pool])

  const { result, text } = await call("check", { localPath, cmd: SHARDED, reruns: 0 })
  expect(result).toMatchObject({ verdict: "broken", onlyMine: ["c"], boxes: [{ id: ids[0] }, { id: ids[1] }] })
  expect(text.length).toBeLessThan(3000)
  const { id: box, jobId } = result.boxes[1]
  expect((await good("jobs", { action: "logs", id: box, jobId })).stdout).toContain("not ok 1 c")

  const started = await good("run", { localPath, cmd: "echo {index}", waitSec: 0.001 })
  expect(await good("jobs", { action: "wait", jobId: started.jobId })).toMatchObject({
    ok: true,
    boxes: [{ exec: { stdout: "1\n" } }, { exec: { stdout: "2\n" } }],
  })
  expect((await good("run", { localPath, cmd: "true" })).boxes).toHaveLength(2)
  expect((await good("sync", { id: `${third},${ids[0]}`, localPath, dest: "app" })).boxes).toHaveLength(2)
  for (const stranger of [id, `${third},${DEAD}`])
    expect((await call("sync", { id: stranger, localPath, dest: "app" })).text).toContain("id must be one of")
  expect((await call("exec", { cmd: "true" })).text).toMatch(/^InvalidRequestError: .* is a group/)
})
