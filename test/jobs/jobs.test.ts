import { spawn } from "node:child_process"
import { appendFileSync, existsSync, readdirSync, utimesSync } from "node:fs"
import { createServer } from "node:net"
import { describe, expect, it, onTestFinished } from "vitest"
import { jobFolder, sweepJobs } from "../../src/agent/jobs/store.ts"
import { MB } from "../../src/domain/limits.ts"
import { exec, jobLogs, listJobs, stopJob, waitForJob } from "../../src/front/operations/exec.ts"
import { run } from "../../src/front/operations/run.ts"
import { ownProcess, processInfo } from "../../src/fs/processes.ts"
import { isAlive, newBox, pidsIn, client as sharedClient } from "../exec/support.ts"
import { BOXSYNC, boxsync, start } from "../support/cli.ts"
import { client, named } from "../support/client.ts"
import { repo, scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { eventually, freePort, listen } from "../support/processes.ts"

const { succeed, fail } = sharedClient()
const { id, root } = newBox()
const isLinux = process.platform === "linux"

/** A shell line that waits, and what lets it go on. */
const gate = () => {
  const folder = scratch()
  const open = () => void write(folder, { go: "" })
  onTestFinished(open)
  return { wait: `until [ -e ${folder}/go ] || [ ! -d ${folder} ]; do sleep 0.02; done`, open }
}

const inBackground = (cmd, request = {}) => succeed(exec({ id, cmd, background: true, ...request }))

describe("a background job", () => {
  it("is ready at its text, in colour and in pieces, and later gives its result", async () => {
    const { wait, open } = gate()
    const cmd = `printf '\\033[1mrea'; sleep 0.1; printf '\\033[0mdy\\n'; ${wait}; cat >&2; exit 7`
    const { jobId, ...started } = await inBackground(cmd, { readyLog: "ready", stdin: "input" })
    expect(started).toMatchObject({ ok: true, running: true })
    expect(started).not.toHaveProperty("exitCode")
    expect(await succeed(waitForJob({ id, jobId, waitSec: 0.05 }))).toMatchObject({ ok: false, running: true })
    open()
    expect(await succeed(waitForJob({ id, jobId }))).toMatchObject({ ok: false, exitCode: 7, stderr: "input", jobId })
  })

  it("that ends before it is ready is not ok, whatever its exit code", async () => {
    expect(await inBackground("echo bye", { readyPort: await freePort() })).toMatchObject({
      ok: false,
      exitCode: 0,
      stdout: "bye\n",
      noteCodes: ["ended-early"],
    })
  })

  // A busy machine may start the shell too late for any one attempt.
  it("that is mistyped does not count as started", () =>
    eventually(async () => expect(await inBackground("no-such-program")).toMatchObject({ ok: false, exitCode: 127 })))

  it("is refused if something else has its port, or if its fields contradict each other", async () => {
    const server = createServer((socket) => socket.destroy())
    onTestFinished(() => void server.close())
    const refused = async (request) => (await fail(exec({ id, cmd: "touch ran", ...request }))).field
    expect(await refused({ background: true, readyPort: await listen(server) })).toBe("readyPort")
    expect(await refused({ readyLog: "up" })).toBe("readyLog")
    expect(await refused({ background: true, readyPort: 70_000 })).toBe("readyPort")
    expect(await refused({ background: true, baseline: true })).toBe("baseline")
    expect(existsSync(`${root}/ran`)).toBe(false)
  })

  it("keeps its timeout", async () => {
    const { jobId } = await inBackground("sleep 60", { timeoutSec: 0.2 })
    expect(await succeed(waitForJob({ id, jobId }))).toMatchObject({ exitCode: 124, timedOut: true })
  })

  it("is stopped with all that it started, even after its shell has ended, and never passes by that", async () => {
    const file = `${scratch()}/pids`
    const polite = await inBackground("trap 'exit 0' TERM; echo up; sleep 60 & wait", { readyLog: "up" })
    expect(await succeed(stopJob({ id, jobId: polite.jobId }))).toMatchObject({ running: false, exitCode: 143 })
    const { jobId } = await inBackground(`(trap '' TERM; exec sleep 60) >/dev/null 2>&1 & echo $! > ${file}`)
    await succeed(waitForJob({ id, jobId }))
    expect(pidsIn(file).filter(isAlive)).toHaveLength(1)
    await succeed(stopJob({ id, jobId }))
    await eventually(() => expect(pidsIn(file).filter(isAlive)).toEqual([]))
  })

  /** The process that watches the command whose shell wrote its id to `file`. */
  const watcherOf = (file) => processInfo(processInfo(pidsIn(file)[0]).session).parent

  it.runIf(isLinux)("survives the death of its client and of the agent", async () => {
    const [{ wait, open }, file] = [gate(), `${scratch()}/pid`]
    const cmd = `echo $$ > ${file}; echo up; ${wait}; exit 5`
    // A resident process would take its caller's death for a Ctrl-C, and stop a job that is not ready.
    const words = ["exec", "--box", id, "--background", "--ready-log", "never", "--", cmd]
    const { child, seen } = start([BOXSYNC, ...words], { env: { BOXSYNC_RESIDENT: "0" } })
    await eventually(() => expect(seen.stdout).toBe("up\n"))
    process.kill(processInfo(watcherOf(file)).parent, "SIGKILL")
    child.kill("SIGKILL")
    const { jobs } = JSON.parse((await boxsync(["jobs", "list", "--box", id, "--json"])).stdout)
    expect(jobs[0]).toMatchObject({ running: true, cwd: ".", cmd: expect.stringMatching(/^echo/) })
    open()
    expect(await boxsync(["jobs", "wait", jobs[0].jobId, "--box", id])).toMatchObject({ code: 5, stdout: "up\n" })
  })

  it.runIf(isLinux)("is lost once its watcher is gone, and a stop spares whoever has that id now", async () => {
    const file = `${scratch()}/pid`
    const { jobId } = await inBackground(`echo $$ > ${file}; echo up; sleep 60`, { readyLog: "up" })
    process.kill(watcherOf(file), "SIGKILL")
    await eventually(() => expect(pidsIn(file).filter(isAlive)).toEqual([]))
    const heir = spawn("sleep", ["60"], { detached: true })
    onTestFinished(() => void heir.kill())
    const { startedAt } = processInfo(heir.pid)
    // In this boot the id has been reused. After a restart, even the time of its start may be the same.
    for (const owner of [`${ownProcess().split("-")[0]}-${heir.pid}-1`, `earlier-${heir.pid}-${startedAt}`]) {
      appendFileSync(`${jobFolder(root, jobId)}/record`, `${JSON.stringify({ owner })}\n`)
      const result = await succeed(waitForJob({ id, jobId }))
      expect(result).toMatchObject({ ok: false, running: false, lost: true, stdout: "up\n", noteCodes: ["job-lost"] })
      expect(await succeed(stopJob({ id, jobId }))).toMatchObject({ lost: true })
    }
    expect(isAlive(heir.pid)).toBe(true)
  })
})

it("says so when a stop cannot reach what a plain command left", async () => {
  const { jobId } = await succeed(exec({ id, cmd: `(${gate().wait}) >/dev/null 2>&1 &` }))
  expect(await succeed(stopJob({ id, jobId }))).toMatchObject({ exitCode: 0, noteCodes: ["left-running"] })
})

describe("waitSec", () => {
  it("leaves a run going on, whose whole result a wait gives", async () => {
    const { wait, open } = gate()
    const request = { id, localPath: repo({ a: "a" }), dest: "app", cmd: `cat a; ${wait}; echo b`, waitSec: 0.001 }
    const first = await succeed(run(request))
    expect(first).toMatchObject({ ok: false, running: true, noteCodes: ["still-running"] })
    const job = { id, jobId: first.jobId }
    expect((await succeed(listJobs({ id }))).jobs).toContainEqual(
      expect.objectContaining({ jobId: job.jobId, running: true }),
    )
    await eventually(async () =>
      expect(await succeed(waitForJob({ ...job, waitSec: 0.01 }))).toMatchObject({
        ok: false,
        running: true,
        stdout: "a",
      }),
    )
    open()
    const result = await succeed(waitForJob(job))
    expect(result).toMatchObject({ ok: true, jobId: job.jobId, sync: { sentFiles: 1 }, exec: { stdout: "ab\n" } })
    expect(await succeed(waitForJob(job))).toEqual(result)
    expect((await boxsync(["jobs", "logs", job.jobId, "--box", id])).stdout).toBe("ab\n")
  })

  it("keeps the work's error for the wait", async () => {
    const { jobId } = await client().run(exec({ id, cmd: "true", waitSec: 60 }))
    expect(await succeed(waitForJob({ id, jobId }))).toMatchObject({ ok: true, exitCode: 0 })
    const own = client()
    const job = await own.run(exec({ id, cmd: "true", cwd: "absent", waitSec: 0.001 }))
    expect(await own.fail(waitForJob({ id, jobId: job.jobId }))).toMatchObject({ field: "cwd" })
  })

  it("gives a background job's readiness once, and then its end", async () => {
    const [before, after] = [gate(), gate()]
    const cmd = `${before.wait}; echo up; ${after.wait}; exit 3`
    const { jobId } = await inBackground(cmd, { readyLog: "up", waitSec: 0.01 })
    before.open()
    expect(await succeed(waitForJob({ id, jobId }))).toMatchObject({ ok: true, running: true })
    after.open()
    expect(await succeed(waitForJob({ id, jobId }))).toMatchObject({ exitCode: 3 })
  })

  it.for(["a stop", "another process's stop", "the client's end", "a cancel"])("ends with %s", async (how) => {
    const [own, file, cancel] = [client(), `${scratch()}/pid`, new AbortController()]
    const request = {
      id,
      cmd: `echo $$ > ${file}.new; mv ${file}.new ${file}; sleep 60`,
      waitSec: how === "a cancel" ? 60 : 0.01,
    }
    const first = own.run(exec(request), cancel.signal).catch(() => ({}))
    await eventually(() => expect(existsSync(file)).toBe(true))
    if (how === "a cancel") cancel.abort()
    const { jobId } = await first
    if (how === "the client's end") await own.close()
    if (how.endsWith("stop")) {
      await (how === "a stop" ? own.run : succeed)(stopJob({ id, jobId }))
      expect(await own.run(waitForJob({ id, jobId }))).toMatchObject({ ok: false, noteCodes: ["job-stopped"] })
    }
    await eventually(() => expect(pidsIn(file).filter(isAlive)).toEqual([]))
  })
})

describe("a job's record", () => {
  it("is there before its command's first step, and is dropped if that cannot start", async () => {
    const { id, root } = newBox()
    expect(await fail(exec({ id, cmd: `: ${"x".repeat(2 * MB)}` }))).toMatchObject({ field: "cmd" })
    expect((await succeed(listJobs({ id }))).jobs).toEqual([])
    expect(await succeed(exec({ id, cmd: `set -- '${root}'/.boxsync/jobs/*/record; test -s "$1"` }))).toMatchObject({
      ok: true,
    })
  })
})

describe("a log", () => {
  it("is followed from its tail, and a job that is not there is refused", async () => {
    const { wait, open } = gate()
    const { jobId } = await inBackground(`seq 5; ${wait}; echo 6; echo 7 >&2`, { readyLog: "5" })
    const { seen, done } = start([BOXSYNC, "jobs", "logs", jobId, "--box", id, "--follow", "--tail", "2"])
    await eventually(() => expect(seen.stdout).toBe("4\n5\n"))
    open()
    expect(await done).toEqual({ code: 0, stdout: "4\n5\n6\n", stderr: "7\n" })
    for (const wrong of ["0123456789abcdef", "../x"])
      expect(await fail(jobLogs({ id, jobId: wrong }))).toMatchObject({ _tag: "InvalidRequestError", field: "jobId" })
  })

  it("keeps its two ends past the size limit, and says so", async () => {
    const { id } = newBox()
    const { jobId } = await succeed(exec({ id, cmd: `echo first; head -c ${100 * MB} /dev/zero; echo last` }))
    const logs = await succeed(jobLogs({ id, jobId }))
    expect(logs).toMatchObject({ stdout: expect.stringMatching(/^first\n.*last\n$/s), noteCodes: ["log-cut"] })
  })

  it("goes after a week, unless its job still runs", async () => {
    const [{ id, root }, { wait }] = [newBox(), gate()]
    const jobs = [{ cmd: "true" }, { cmd: wait, background: true }]
    const ids = await Promise.all(jobs.map(async (job) => (await succeed(exec({ id, ...job }))).jobId))
    const then = Date.now() / 1000 - 8 * 86_400
    for (const folder of ids.map((jobId) => jobFolder(root, jobId)))
      for (const name of [".", ...readdirSync(folder)]) utimesSync(`${folder}/${name}`, then, then)
    sweepJobs(root, true)
    expect((await succeed(listJobs({ id }))).jobs.map(({ jobId }) => jobId)).toEqual([ids[1]])
  })

  it.skipIf(lacksProgram("bwrap"))("gives way on a full disk, where commands still run", async () => {
    const root = scratch()
    const id = await named({ root, command: ["bwrap", "--dev-bind", "/", "/", "--size", `${2 * MB}`, "--tmpfs", root] })
    const long = await succeed(exec({ id, cmd: "seq 1000000" }))
    expect(long).toMatchObject({ ok: true, stdout: expect.stringMatching(/\n1000000\n$/) })
    expect(await succeed(jobLogs({ id, jobId: long.jobId, tail: 1 }))).toMatchObject({ noteCodes: ["log-cut"] })
    expect(await succeed(exec({ id, cmd: "cat /dev/zero > fill; seq 100000" }))).toMatchObject({ ok: true })
    expect((await fail(exec({ id, cmd: "true", background: true }))).message).toMatch(/ENOSPC/)
    expect(await succeed(exec({ id, cmd: "rm fill && echo freed" }))).toMatchObject({ stdout: "freed\n" })
  })
})
