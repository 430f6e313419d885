// Runs the slow variants of tests, and the seeded ones at length. `npm run soak -- 10` runs ten times as many seeds.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { availableParallelism } from "node:os"
import { text } from "node:stream/consumers"
import "./setup.mjs"

/** These have slow variants that `npm test` skips. */
const VARIANTS = [
  "deps/installs",
  "prepare/tools",
  "prepare/installers",
  "check/runners",
  "exec/runners",
  "exec/verdict",
  "check/old-tests",
  "check/cover",
  "check/quick",
  "group/runners",
  "faults/state",
  "resident/life",
  "box/runtime",
  "box/podman",
  "box/image",
  "box/sandbox",
  "runners/python",
  "runners/go",
  ...["node", "vitest", "jest", "mocha", "ava"].map((runner) => `runners/${runner}`),
]

/** These use the command, which `npm test` runs without a resident process. */
const BY_COMMAND = [
  "check/fronts",
  "cli/agents",
  "check/explain",
  "jobs",
  "ports",
  "pull",
  "prepare/services",
  "package/examples",
]

const SUITES = [
  ...VARIANTS.map((name) => ({ name: "VARIANTS", file: `test/${name}.test.ts`, seeds: 1, share: 1 })),
  ...BY_COMMAND.map((name) => ({ name: "RESIDENT", file: `test/${name}`, seeds: 1, share: 1 })),
  { name: "VERDICTS", file: "test/check/model.test.ts", seeds: 110, share: 55 },
  { name: "HISTORIES", file: "test/model/histories.test.ts", seeds: 200, share: 50 },
  { name: "KILLS", file: "test/faults/kills.test.ts", seeds: 50, share: 50 },
  { name: "FUZZ", file: "test/faults/wire.test.ts", seeds: 250, share: 250, only: "whatever either side says" },
  { name: "STEPS", file: "test/prepare/model.test.ts", seeds: 20, share: 10 },
  { name: "WARM", file: "test/model/warm.test.ts", seeds: 6, share: 6 },
  { name: "ROOMS", file: "test/check/clean-model.test.ts", seeds: 500, share: 25 },
]

const scale = Number(process.argv[2] ?? 1)
if (!(scale > 0)) throw new Error("Pass a number above 0, such as 0.1 for a tenth of the run.")

const shares = SUITES.flatMap(({ seeds, share, ...suite }) => {
  const count = seeds === 1 ? 1 : Math.ceil(seeds * scale)
  return Array.from({ length: Math.ceil(count / share) }, (_, at) => ({
    ...suite,
    range: `${at * share}-${Math.min(count, (at + 1) * share)}`,
  }))
})

const run = async ({ name, file, range, only = "" }) => {
  const began = process.uptime()
  const child = spawn(process.execPath, ["node_modules/vitest/vitest.mjs", "run", file, "-t", only], {
    env: { ...process.env, [`SOAK_${name}`]: range },
    stdio: ["ignore", "pipe", "pipe"],
  })
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "exit")])
  console.log(
    `${code === 0 ? "ok" : "FAILED"}  SOAK_${name}=${range} npx vitest run ${file}  (${Math.round(process.uptime() - began)} s)`,
  )
  if (code === 0) return
  console.log(stdout + stderr)
  process.exitCode = 1
}

const work = async () => {
  while (shares.length > 0) await run(shares.shift())
}

// One more than there are cores, since tests also wait.
await Promise.all(Array.from({ length: availableParallelism() + 1 }, work))
console.log(`${process.exitCode ? "FAILED" : "All passed"} in ${Math.round(process.uptime() / 60)} min.`)
