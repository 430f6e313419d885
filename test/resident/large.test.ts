import { readFileSync } from "node:fs"
import { expect, it } from "vitest"
import { BOXSYNC, boxsyncJson, CHECKOUT, start } from "../support/cli.ts"
import { git, repo, scratch, write } from "../support/disk.ts"
import { eventually } from "../support/processes.ts"
import { withResident } from "../support/resident.ts"

const SUITE = `console.log("1..99000")
const line = (_, at) => (at % 1000 ? "ok " : "not ok ") + (at + 1) + " the parser handles case " + at + " of the table"
console.log(Array.from({ length: 99000 }, line).join("\\n"))
process.exitCode = 1`

it.skipIf(process.platform !== "linux")(
  "serves another worktree throughout a check of 99,000 tests, and gives the memory back",
  { timeout: 300_000 },
  async () => {
    const box = withResident(
      { NODE_OPTIONS: `--require "${CHECKOUT}test/resident/stalls.cjs"` },
      repo({ "t.js": SUITE }),
    )
    const worktree = `${scratch()}/other`
    git(box.cwd, "worktree", "add", "-q", worktree)
    write(box.cwd, { edit: "" })
    const pid = await box.started()
    const megabytes = () => Number(/VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1024
    const other = start([BOXSYNC, "run", "-i", "--", "echo begun; cat"], { ...box, cwd: worktree })
    await eventually(() => expect(other.seen.stdout).toBe("begun\n"))
    const before = megabytes()

    const { json } = await boxsyncJson(["check", "--", "node t.js"], box)
    expect(json).toMatchObject({ verdict: "no-new-failures", tests: { passed: 98_901, failed: 99 } })
    // CPU time, so that a busy machine does not count.
    const turns = readFileSync(`${box.env.BOXSYNC_HOME}/turns`, "utf8").split("\n").map(Number)
    expect(Math.max(...turns)).toBeLessThan(1000)
    await eventually(() => expect(megabytes()).toBeLessThan(before + 80))
    other.child.stdin.end("ended")
    expect(await other.done).toMatchObject({ code: 0, stdout: "begun\nended" })
  },
)
