import { existsSync, readFileSync, realpathSync } from "node:fs"
import { describe, expect, it } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { wantsBash } from "../../src/ops/exec/bashisms.ts"
import { boxWithBaseline, client, newBox } from "../exec/support.ts"
import { BOXSYNC, boxFor, boxsync, shell, start } from "../support/cli.ts"
import { named } from "../support/client.ts"
import { scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { eventually, isRunning } from "../support/processes.ts"

const { succeed, fail } = client()
const { id } = newBox({ ".venv/bin/activate": "VENV=on\n" })
const sh = (cmd, request = {}) => succeed(exec({ id, cmd, ...request }))

describe("input", () => {
  it("reaches the command only with -i, and is left unread without it", async () => {
    const box = boxFor(scratch())
    expect((await shell("printf 'x\\0\\377' | boxsync exec -i -- od -An -tx1", box)).stdout.trim()).toBe("78 00 ff")
    expect((await shell("echo x | { boxsync exec -- cat; echo left; cat; }", box)).stdout).toBe("left\nx\n")
  })

  it("streams, and need not end for the command to", async () => {
    const { child, seen, done } = start([BOXSYNC, "exec", "--box", id, "--stdin", "--", 'read a; echo "$a"; read b'])
    child.stdin.write("one\n")
    await eventually(() => expect(seen.stdout).toBe("one\n"))
    child.stdin.write("two\n")
    expect((await done).code).toBe(0)
  })

  it("may be endless, empty, or opened by its path", async () => {
    expect((await shell("yes | boxsync exec -i -- head -n 1", boxFor(scratch()))).stdout).toBe("y\n")
    expect(await sh("cat", { stdin: "" })).toMatchObject({ ok: true, stdout: "" })
    expect((await sh("cat /dev/stdin", { stdin: "a\r\n" })).stdout).toBe("a\r\n")
  })

  it("is the same in both runs of a comparison", async () => {
    const { id, root } = boxWithBaseline({}, {})
    await shell(`echo same | boxsync exec --cwd app --baseline -i -- 'cat > got'`, { env: { BOXSYNC_BOX: id } })
    expect(["app", "app-baseline"].map((tree) => readFileSync(`${root}/${tree}/got`, "utf8"))).toEqual([
      "same\n",
      "same\n",
    ])
  })

  it("that fails midway is an error, and not its end", async () => {
    const input = (async function* () {
      yield Buffer.from("half")
      throw new Error("EIO")
    })()
    expect(await fail(exec({ id, cmd: "cat" }, { input }))).toMatchObject({ field: "stdin" })
  })
})

describe("the shell", () => {
  const isDash = /dash$/.test(realpathSync("/bin/sh"))
  it
    .runIf(isDash)
    .each([
      'source .venv/bin/activate && [ "$VENV" = on ]',
      "[[ a = a ]]",
      "cat <(echo a)",
      "cat <<< a",
      "a=(1 2)",
      "a=b; echo $" + "{a/b/c}",
      "for ((i = 0; i < 1; i++)); do :; done",
      "[ a == a ]",
    ])("is sh, with a note for %s, which bash runs", async (cmd) => {
    expect(await sh(cmd)).toMatchObject({ ok: false, noteCodes: ["needs-bash"] })
    expect(await sh(cmd, { shell: "bash" })).toMatchObject({ ok: true, stderr: "" })
  })

  it("gets the blame only for the line's own words", () => {
    expect(wantsBash("set -o pipefail; a | b", "sh: 1: set: Illegal option -o pipefail\n")).toBe(true)
    expect(wantsBash("npm test", "sh: 1: source: not found\n")).toBe(false)
    expect(wantsBash("grep source a", "source: not found\n")).toBe(false)
  })

  it("must be on the box", async () => {
    expect(await fail(exec({ id, cmd: "true", shell: "bash -e" }))).toMatchObject({ field: "shell" })
  })

  it("has its helpers' output awaited", async () => {
    const cmd = "exec > >(sleep 0.3; cat); seq 10"
    expect((await sh(cmd, { shell: "bash" })).stdout).toBe("1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n")
  })
})

it("runs a command although the profile talks, reads its input and fails", async () => {
  const HOME = write(scratch(), { ".profile": "echo hello; read -r _; exit 1\n" })
  const ended = await boxsync(["exec", "--box", newBox().id, "--", "echo own"], { env: { HOME, SHELL: "/bin/sh" } })
  expect(ended).toMatchObject({ code: 0, stdout: "own\n" })
})

it.skipIf(lacksProgram("bwrap"))("leaves no zombie where the first process collects none", async () => {
  const first = 'exec 3<&0; "$@" <&3 & exec sleep 60'
  const sandbox = [
    "bwrap",
    "--dev-bind",
    "/",
    "/",
    "--unshare-pid",
    "--as-pid-1",
    "--die-with-parent",
    "--proc",
    "/proc",
  ]
  const id = await named({ root: scratch(), command: [...sandbox, "sh", "-c", first, "sh"] })
  for (const request of [{}, { stdin: "a" }, { cmd: "exec sleep 9", timeoutSec: 0.1 }])
    await succeed(exec({ id, cmd: "echo a | cat", ...request }))
  expect((await succeed(exec({ id, cmd: "grep -l '^State:.*Z' /proc/*/status" }))).stdout).toBe("")
})

it("exits on Ctrl-C although its reader has stopped", async () => {
  const began = `${scratch()}/began`
  const { child } = start([BOXSYNC, "exec", "--box", id, "--", `head -c 1000000 /dev/zero; touch ${began}; yes`])
  child.stdout.pause()
  await eventually(() => expect(existsSync(began)).toBe(true))
  child.kill("SIGINT")
  await eventually(() => expect(child.exitCode).toBe(130))
  child.stdout.destroy()
})

it("stops a background job on Ctrl-C before it is ready", async () => {
  const line = ["exec", "--box", id, "--background", "--ready-log", "never", "--", "echo $$; exec sleep 600"]
  const { child, seen, done } = start([BOXSYNC, ...line])
  await eventually(() => expect(seen.stdout).toMatch(/^\d+\n/))
  child.kill("SIGINT")
  expect([(await done).code, isRunning(Number(seen.stdout))]).toEqual([130, false])
})
