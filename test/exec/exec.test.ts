import { existsSync, readFileSync, writeFileSync } from "node:fs"
import { dirname } from "node:path"
import { setTimeout } from "node:timers/promises"
import { describe, expect, it, vi } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { processInfo } from "../../src/fs/processes.ts"
import { BOXSYNC, boxsyncJson, start } from "../support/cli.ts"
import { scratch, write } from "../support/disk.ts"
import { eventually, withTimeEnough } from "../support/processes.ts"
import { client, isAlive, newBox, pidsIn } from "./support.ts"

const { succeed, fail } = client()
const { id, root } = newBox({ "app/sub/file": "", out: { link: scratch() }, inside: { link: "app/sub" } })
const sh = (cmd, request = {}, options = {}) => succeed(exec({ id, cmd, ...request }, options))

describe("a command", () => {
  it("gives its outputs, its exit code and its note", async () => {
    expect(await sh("echo out; echo err >&2; exit 3", { note: "why" })).toEqual({
      ok: false,
      exitCode: 3,
      jobId: expect.stringMatching(/^[0-9a-f]{16}$/),
      cwd: ".",
      note: "why",
      stdout: "out\n",
      stderr: "err\n",
      truncated: false,
      durationMs: expect.any(Number),
      timedOut: false,
    })
  })

  it.each([
    ["cat; printf done", 0, "done"],
    ["echo a > /dev/stdout; echo b > /dev/stderr", 0, "a\n"],
    ["printf 'a\\377'", 0, "a\uFFFD"],
    ["echo a; exec >/dev/null 2>&1; exit 5", 5, "a\n"],
    ["echo a; kill -9 $$", 137, "a\n"],
    ["trap 'kill 0' EXIT; echo a", 143, "a\n"],
    ["kill -9 0", 137, ""],
    ["if", 2, ""],
    ["no-such-program", 127, ""],
    ["yes | head -n 1", 0, "y\n"],
  ])("ends as in a terminal: %s", async (cmd, exitCode, stdout) => {
    expect(await sh(cmd)).toMatchObject({ exitCode, stdout })
  })

  it("gets its variables as typed, and a PATH with Node on it", async () => {
    const env = { A: "it's $(x)\n", constructor: "c" }
    expect((await sh('printf %s "$A$constructor"', { env })).stdout).toBe("it's $(x)\nc")
    expect((await sh('echo "$PATH"')).stdout.trim().split(":")).toContain(dirname(process.execPath))
    expect((await sh('echo "$PATH"', { env: { PATH: "/nowhere" } })).stdout).toBe("/nowhere\n")
  })

  it("does not see the token", async () => {
    vi.stubEnv("BOXSYNC_TOKEN", "secret")
    const result = await succeed(exec({ id: newBox().id, cmd: 'echo "[$BOXSYNC_TOKEN]"' }))
    vi.unstubAllEnvs()
    expect(result.stdout).toBe("[]\n")
  })

  it.each(["app/sub", "/work/app/sub/", "inside", "ROOT/app/sub"])("runs in %s", async (cwd) => {
    const starts = []
    const result = await sh("pwd", { cwd: cwd.replace("ROOT", root) }, { onStart: (start) => starts.push(start) })
    expect(result).toMatchObject({ cwd: "app/sub", stdout: `${root}/app/sub\n` })
    expect(starts).toEqual([
      { tree: "mine", cmd: "pwd", jobId: result.jobId, box: id, cwd: "app/sub", remotePath: `${root}/app/sub` },
    ])
  })

  it("runs in the preferred folder only if the box has it", async () => {
    expect((await sh("true", {}, { preferredCwd: "app" })).cwd).toBe("app")
    expect((await sh("true", {}, { preferredCwd: "absent" })).cwd).toBe(".")
  })

  it.each([
    [{ cwd: "../x" }, "cwd", "../x"],
    [{ cwd: "/etc" }, "cwd", "/etc"],
    [{ cwd: "out" }, "cwd", "out of the root"],
    [{ cwd: "absent" }, "cwd", "absent"],
    [{ cwd: "app/sub/file" }, "cwd", "not a folder"],
    [{ cwd: ".boxsync" }, "cwd", ".boxsync"],
    [{ env: { "A=B": "c" } }, "env", "A=B"],
    [{ timeoutSec: 0 }, "timeoutSec", "above 0"],
    [{ timeout: 5 }, "timeout", "Unknown field"],
    [{ cmd: `: ${"x".repeat(3_000_000)}` }, "cmd", "Put it in a file"],
  ])("is refused by name (%#)", async (request, field, words) => {
    const error = await fail(exec({ id, cmd: `touch ${root}/ran`, ...request }))
    expect(error).toMatchObject({ _tag: "InvalidRequestError", field, message: expect.stringContaining(words) })
    expect(existsSync(`${root}/ran`)).toBe(false)
  })

  it("reports progress with its note", async () => {
    const go = `${scratch()}/go`
    const onProgress = ({ phase, message }) => phase === "running" && writeFileSync(go, message)
    const cmd = `until [ -s ${go} ]; do sleep 0.02; done`
    await sh(cmd, { note: "unit tests" }, { onProgress, progressMs: 20 })
    expect(readFileSync(go, "utf8")).toMatch(/^running "unit tests" for \d+ s$/)
  })

  it("is not cut short by a timeout that is too long for a timer", async () => {
    expect(await sh("sleep 0.05", { timeoutSec: 1e12 })).toMatchObject({ ok: true, timedOut: false })
  })
})

describe("output", () => {
  it("streams whole, while the result keeps its two ends", async () => {
    const chunks = []
    const result = await sh("seq 1 500000; echo oops >&2", {}, { onOutput: ({ bytes }) => void chunks.push(bytes) })
    expect(Buffer.concat(chunks).length).toBe(3_388_895 + 5)
    expect(result).toMatchObject({ truncated: true, stderr: "oops\n" })
    expect(result.stdout).toMatch(/^1\n2\n.*bytes left out.*\n499999\n500000\n$/s)
    expect(result.stdout.length).toBeLessThan(20_000)
  })

  it("is not cut inside a character", async () => {
    expect((await sh("yes € | head -n 20001 | tr -d '\\n'; echo x >&2")).stdout).not.toContain("\uFFFD")
  })

  it("holds the command back while the reader is busy", async () => {
    const done = `${scratch()}/done`
    let wasDone: boolean | undefined
    const onOutput = async () => {
      wasDone ??= await setTimeout(700).then(() => existsSync(done))
    }
    await sh(`head -c 30000000 /dev/zero; touch ${done}`, {}, { onOutput })
    expect([wasDone, existsSync(done)]).toEqual([false, true])
  })

  it("stays bounded when it never ends", async () => {
    const result = await withTimeEnough(
      (seconds) => sh("yes", { timeoutSec: 0.3 * seconds }),
      ({ truncated }) => truncated,
    )
    expect(result).toMatchObject({ timedOut: true, truncated: true })
    expect(result.stdout.length).toBeLessThan(20_000)
  })
})

it.runIf(process.platform === "linux")("holds a flood of output in neither the client nor the agent", async () => {
  const peakOfAncestors = `p=$$; until [ $p = $TEST_PID ]; do grep VmHWM /proc/$p/status; p=$(sed -n 's/^PPid:\\s*//p' /proc/$p/status); done`
  const cmd = `head -c 600000000 /dev/zero; (${peakOfAncestors}) >&2`
  const { json } = await boxsyncJson(["exec", "--box", id, "--env", `TEST_PID=${process.pid}`, "--", cmd])
  const peaksKB = json.stderr.match(/\d+/g).map(Number)
  expect(peaksKB.filter((peak) => peak > 30_000)).toHaveLength(2)
  expect(Math.max(...peaksKB)).toBeLessThan(300_000)
})

describe.concurrent("its processes", () => {
  /** A shell with a child, a child that ignores TERM and, on Linux, a child in a group of its own. */
  const family = (hasOwnGroup = process.platform === "linux") => {
    const file = `${scratch()}/pids`
    const apart = hasOwnGroup ? "setsid" : ""
    const cmd = `sleep 60 & a=$!; (trap '' TERM; exec sleep 60) & b=$!; ${apart} sleep 60 & echo $$ $a $b $! > ${file}; echo up; wait`
    return { cmd, alive: () => pidsIn(file).filter(isAlive) }
  }

  it("end at the timeout", async () => {
    const { cmd, alive } = family()
    const result = await withTimeEnough(
      (timeoutSec) => sh(`trap 'echo bye; exit' TERM; ${cmd}`, { timeoutSec }),
      ({ stdout }) => stdout.startsWith("up"),
    )
    expect(result).toMatchObject({ ok: false, exitCode: 124, timedOut: true, stdout: "up\nbye\n" })
    expect(result.notes).toEqual([expect.stringContaining("timeoutSec")])
    await eventually(() => expect(alive()).toEqual([]))
  })

  it("end on a cancel", async () => {
    const { cmd, alive } = family()
    const cancel = new AbortController()
    await expect(succeed(exec({ id, cmd }, { onOutput: () => cancel.abort() }), cancel.signal)).rejects.toThrow()
    await eventually(() => expect(alive()).toEqual([]))
  })

  it.runIf(process.platform === "linux")("end on a cancel, also one that leaves its session just then", async () => {
    const file = `${scratch()}/pid`
    const leaves = `trap "exec setsid sleep 60" TERM; echo $$ > ${file}; echo up; while :; do sleep 0.05; done`
    const cancel = new AbortController()
    const running = exec({ id, cmd: `sh -c '${leaves}' & wait` }, { onOutput: () => cancel.abort() })
    await expect(succeed(running, cancel.signal)).rejects.toThrow()
    await eventually(() => expect(pidsIn(file).filter(isAlive)).toEqual([]))
  })

  it.runIf(process.platform === "linux")("end when the agent is killed, and are not started again", async () => {
    const { cmd, alive } = family(false)
    const runs = `${scratch()}/runs`
    const killAgent = () => process.kill(processInfo(processInfo(alive()[0]).session).parent, "SIGKILL")
    const error = await fail(
      exec({ id: newBox().id, cmd: `echo >> ${runs}; ${cmd}` }, { onOutput: () => void killAgent() }),
    )
    expect(error).toMatchObject({ _tag: "BoxError", message: expect.stringContaining("not run again") })
    await eventually(() => expect(alive()).toEqual([]))
    expect(readFileSync(runs, "utf8")).toBe("\n")
  })

  it("end when the client is killed, which cuts the connection", async () => {
    const { cmd, alive } = family()
    const { child, seen } = start([BOXSYNC, "exec", "--box", id, "--", cmd])
    await eventually(() => expect(seen.stdout).toBe("up\n"))
    child.kill("SIGKILL")
    await eventually(() => expect(alive()).toEqual([]))
  })

  it("may include a server, which lives on and may log", async () => {
    const folder = write(scratch(), {
      server:
        "while [ ! -e go ]; do sleep 0.05; done; seq 100000 && sleep 0.1 && seq 100000 >&2 && seq 9 && touch logged",
    })
    expect(await sh(`cd ${folder}; sh server & echo started`)).toMatchObject({ ok: true, stdout: "started\n" })
    write(folder, { go: "" })
    await eventually(() => expect(existsSync(`${folder}/logged`)).toBe(true))
  })
})
