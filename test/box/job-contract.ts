import { createHash, randomBytes } from "node:crypto"
import { expect, test } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { shellLine } from "../../src/domain/text.ts"
import { exec, jobLogs, listJobs, stopJob, waitForJob } from "../../src/front/operations/exec.ts"
import { client } from "../support/client.ts"
import { write } from "../support/disk.ts"
import { freePort } from "../support/processes.ts"
import type { TestBox } from "./contract.ts"

export const serverOn = (port: number) =>
  shellLine([
    "node",
    "-e",
    `http.createServer((_, r) => r.end("hi")).listen(${port}, "127.0.0.1", () => console.log("up"))`,
  ])

/** Commands that serve the word `hi` on a port, and that fetch it. */
const peersOn = (port: number, { isOffline }: TestBox) =>
  isOffline
    ? { serve: `echo up; exec nc -ll -p ${port} -e printf hi`, get: `nc 127.0.0.1 ${port}` }
    : {
        serve: serverOn(port),
        get: shellLine(["node", "-e", `http.get("http://127.0.0.1:${port}", (r) => r.pipe(process.stdout))`]),
      }

/** What every transport must do for commands and jobs. */
export const jobContract = (theBox: () => TestBox) => {
  test("gives a command input, a shell and the login PATH, and keeps its log", async () => {
    const { run } = client()
    const { id, home = process.env.HOME } = theBox()
    const stdin = randomBytes(3 * MB).toString("hex")
    const sum = createHash("sha1").update(stdin).digest("hex")
    expect((await run(exec({ id, cmd: "sha1sum", stdin }))).stdout).toContain(sum)
    expect(
      await run(exec({ id, cmd: "echo {1,2}; false | true; set -o pipefail; false | true", shell: "bash" })),
    ).toMatchObject({
      exitCode: 1,
      stdout: "1 2\n",
    })

    const profile = 'PATH="$HOME/.local/bin:$PATH"\n'
    const tool = { text: "#!/bin/sh\necho found", mode: 0o755 }
    write(home, { ".profile": profile, ".zprofile": profile, ".local/bin/own-tool": tool, ".local/bin/seq": tool })
    expect((await run(exec({ id, cmd: "own-tool; seq 1" }))).stdout).toBe("found\n1\n")

    const { jobId, truncated } = await run(exec({ id, cmd: "seq 100000" }))
    expect(truncated).toBe(true)
    expect(await run(jobLogs({ id, jobId, grep: "5000", tail: 2 }))).toMatchObject({
      stdout: "85000\n95000\n",
      exitCode: 0,
    })
  })

  test("keeps a background job for a later client", async () => {
    const { id } = theBox()
    const [first, port] = [client(), await freePort()]
    const { serve, get } = peersOn(port, theBox())
    const request = { id, cmd: serve, background: true, readyPort: port, readyLog: "up", timeoutSec: 60 }
    const started = await first.run(exec(request))
    expect(started).toMatchObject({ ok: true, running: true, stdout: "up\n" })
    await first.close()

    const [{ run }, { jobId }] = [client(), started]
    expect((await run(exec({ id, cmd: get }))).stdout).toBe("hi")
    expect((await run(listJobs({ id }))).jobs).toContainEqual(expect.objectContaining({ jobId, running: true }))
    expect(await run(stopJob({ id, jobId }))).toMatchObject({ ok: true, running: false })
    expect(await run(waitForJob({ id, jobId }))).toMatchObject({ ok: false, exitCode: 143, stdout: "up\n" })
    expect((await run(exec({ id, cmd: get }))).ok).toBe(false)
  })
}
