// A short run. For a long one: SYNCS=5000 npx vitest run test/mcp/steady.test.ts
import { readFileSync, rmSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { expect, it } from "vitest"
import { boxFor } from "../support/cli.ts"
import { read, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { startMcp } from "../support/mcp.ts"
import { childrenOf, eventually } from "../support/processes.ts"

const SYNCS = Number(process.env.SYNCS ?? 50)
const WARM_UP = Math.max(50, SYNCS / 10)
/** Room for the code that V8 compiles as it warms up. */
const MOST_GROWTH = 3 * 1024 * 1024

it(`holds no more memory, files or processes after ${SYNCS} syncs`, { timeout: 60_000 + SYNCS * 300 }, async () => {
  const box = boxFor(repo(Object.fromEntries(Array.from({ length: 200 }, (_, n) => [`d${n % 20}/f${n}`, `${n}`]))))
  const folder = scratch()
  const probe = JSON.stringify(fileURLToPath(new URL("probe.cjs", import.meta.url)))
  const env = { ...box.env, PROBE_FOLDER: folder, NODE_OPTIONS: `--expose-gc --require ${probe}` }
  const { good, call, pid } = await startMcp([], { env })
  const request = { localPath: box.cwd, dest: "app", prune: true }

  let round = 0
  const work = async (syncs: number) => {
    for (const end = round + syncs; round < end; round++) {
      write(box.cwd, { [`d${round % 20}/f${round % 200}`]: `edit ${round}` })
      if (round % 10 === 0) {
        rmSync(`${box.cwd}/new${round - 10}`, { recursive: true, force: true })
        write(box.cwd, { [`new${round}/file`]: `${round}` })
      }
      if (round % 25 === 0) {
        expect((await call("sync", { ...request, commit: "no-such-revision" })).isError).toBe(true)
        await good("exec", { cwd: ".", cmd: "true" })
      }
      const result = await good("sync", round % 25 === 12 ? { ...request, baseline: "HEAD" } : request, {
        onprogress() {},
      })
      expect(result.sentFiles).toBeGreaterThan(0)
    }
  }
  const heldBy = (processId: number) => {
    rmSync(`${folder}/${processId}`, { force: true })
    process.kill(processId, "SIGUSR2")
    return eventually(() => JSON.parse(readFileSync(`${folder}/${processId}`, "utf8")))
  }
  const held = async () => {
    const each = await Promise.all([pid, ...childrenOf(pid)].map(heldBy))
    const total = (name: string) => each.reduce((sum, one) => sum + one[name], 0)
    return { processes: each.length, files: total("files"), live: total("live"), rss: total("rss") }
  }

  await work(WARM_UP)
  const before = await held()
  await work(SYNCS)
  const after = await held()
  if (process.env.SYNCS) console.table({ before, after })

  expect(read(`${box.root}/app`)).toEqual(readCheckout(box.cwd))
  expect(after.processes).toBeLessThanOrEqual(before.processes)
  expect(after.files).toBeLessThanOrEqual(before.files)
  expect(after.live - before.live).toBeLessThan(MOST_GROWTH)
})
