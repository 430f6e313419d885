import { existsSync, mkdirSync } from "node:fs"
import { basename } from "node:path"
import { describe, expect, it } from "vitest"
import { BOXSYNC, boxFor, boxsync, boxsyncJson, shell, start } from "../support/cli.ts"
import { scratch } from "../support/disk.ts"
import { eventually, isRunning } from "../support/processes.ts"
import { bothWays } from "../support/resident.ts"

bothWays("boxsync exec", () => {
  it("exits with the command's code, and keeps its own words off stdout", async () => {
    const box = boxFor(scratch())
    const { code, stdout, stderr } = await boxsync(["exec", "--cwd", ".", "--", "echo out; echo err >&2; exit 7"], box)
    expect({ code, stdout }).toEqual({ code: 7, stdout: "out\n" })
    expect(stderr.split("\n")).toEqual([
      `[${box.id}] ${box.root} $ echo out; echo err >&2; exit 7`,
      "err",
      expect.stringContaining("failed with exit code 7"),
      "",
    ])
  })

  it("passes several words as typed", async () => {
    const words = ["a b", "$HOME", "*", "it's", "", "--json", "x\ny"]
    const { stdout } = await boxsync(["exec", "--", "printf", "<%s>", ...words], boxFor(scratch()))
    expect(stdout).toBe(words.map((word) => `<${word}>`).join(""))
  })

  it("runs in the dest that sync would pick, once the box has it", async () => {
    const box = boxFor(scratch())
    const dest = `${box.root}/${basename(box.cwd)}`
    const pwd = () => boxsync(["exec", "--", "pwd"], box)
    expect(await pwd()).toMatchObject({ stdout: `${box.root}\n`, stderr: expect.stringContaining("in its root") })
    mkdirSync(dest)
    expect(await pwd()).toMatchObject({ stdout: `${dest}\n`, stderr: expect.not.stringContaining("note:") })
    expect((await boxsync(["exec", "--cwd", ".", "--", "pwd"], box)).stdout).toBe(`${box.root}\n`)
  })

  it("puts the output inside the one object with --json", async () => {
    const args = ["exec", "--env", "A=x=y", "--env", "B=", "--note", "look", "--", 'echo "$A[$B]"; exit 3']
    const { code, json, stderr } = await boxsyncJson(args, boxFor(scratch()))
    expect({ code, stderr }).toEqual({ code: 3, stderr: "" })
    expect(json).toMatchObject({ ok: false, exitCode: 3, stdout: "x=y[]\n", note: "look" })
  })

  it("ends a command at --timeout", async () => {
    const { code, stderr } = await boxsync(["exec", "--timeout", "0.2", "--", "sleep 100"], boxFor(scratch()))
    expect(code).toBe(124)
    expect(stderr).toMatch(/timed out.*\n.*Raise --timeout/)
  })

  it.each([
    ["SIGINT", 130],
    ["SIGTERM", 143],
  ] as const)("streams output live, and on %s ends the command and exits %i", async (signal, code) => {
    const { child, seen, done } = start([BOXSYNC, "exec", "--", "sleep 100 & echo $!; wait"], boxFor(scratch()))
    await eventually(() => expect(seen.stdout).toMatch(/\d\n/))
    child.kill(signal)
    expect((await done).code).toBe(code)
    await eventually(() => expect(isRunning(Number(seen.stdout))).toBe(false))
  })

  it("passes on bytes unchanged, and stops when its reader leaves", async () => {
    const box = boxFor(scratch())
    const copy = "boxsync exec -- 'head -c 3000000 /dev/urandom | tee bytes' > bytes"
    expect(
      (await shell(`${copy} && cmp bytes "$ROOT/bytes"`, { ...box, env: { ...box.env, ROOT: box.root } })).code,
    ).toBe(0)
    expect((await shell("boxsync exec -- yes | head -n 1", box)).stdout).toBe("y\n")
  })

  it("passes on its input with -i, and otherwise leaves it for the next program", async () => {
    const box = boxFor(scratch())
    const line =
      "head -c 300000 /dev/urandom > in; boxsync exec -i -- cat < in | cmp - in && echo left | { boxsync exec -- cat; cat; }"
    expect(await shell(line, box)).toMatchObject({ code: 0, stdout: "left\n" })
  })

  it("gives a command on this machine each caller's own environment and umask", async () => {
    const box = boxFor(scratch())
    const show = `boxsync exec -- 'echo "$WHO" $(umask)'`
    const { stdout } = await shell(`umask 022; WHO=first ${show}; ${show}; umask 077; WHO=third ${show}`, box)
    expect(stdout).toBe("first 0022\n 0022\nthird 0077\n")
  })

  it("refuses a missing folder by name, and runs nothing", async () => {
    const box = boxFor(scratch())
    const { code, stderr } = await boxsync(["exec", "--cwd", "nowhere", "--", "touch ran"], box)
    expect(code).toBe(2)
    expect(stderr).toContain("nowhere")
    expect(existsSync(`${box.root}/ran`)).toBe(false)
  })
})

describe("boxsync box", () => {
  it("adds, lists, checks and removes a name", async () => {
    const { id, root } = boxFor(scratch())
    expect((await boxsync(["box", "add", "mine", id])).code).toBe(0)
    expect((await boxsync(["box", "list"])).stdout).toBe("local  local (default)\nmine   dir\n")
    expect(await boxsync(["box", "check", "mine"])).toMatchObject({ code: 0, stdout: expect.stringContaining(root) })
    expect((await boxsync(["box", "remove", "mine"])).code).toBe(0)
    expect((await boxsync(["box", "check", "mine"])).code).toBe(2)
  })
})
