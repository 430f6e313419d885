import { randomBytes } from "node:crypto"
import { existsSync, rmSync } from "node:fs"
import { basename } from "node:path"
import { describe, expect, it } from "vitest"
import { BOXSYNC, boxFor, boxsync, boxsyncJson, shell, start } from "../support/cli.ts"
import { commit, git, read, readCheckout, repo, scratch, write } from "../support/disk.ts"
import { lacksProgram } from "../support/needs.ts"
import { eventually } from "../support/processes.ts"
import { bothWays } from "../support/resident.ts"
import { slowBox } from "../support/slow-box.ts"
import { lacksSshd } from "../support/sshd.ts"

bothWays("boxsync sync", () => {
  it("sends this folder to the local box under its own name, and says where", async () => {
    const cwd = repo({ a: "1" })
    const dest = `${process.env.BOXSYNC_HOME}/data/local/${basename(cwd)}`
    const { code, stdout, stderr } = await boxsync(["sync"], { cwd })
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" })
    expect(stdout).toContain(`[local] Synced ${dest}: sent 1 of 1 file`)
    expect(read(dest)).toEqual({ a: "1" })
  })

  it("reads paths from the folder that it is typed in, and prints the same when it is typed again", async () => {
    const box = boxFor(write(repo({ "one/src/a": "1", "two/src/b": "2" }), { "two/src/b": "edited" }))
    for (const name of ["one", "two"]) await boxsync(["sync", "src", name], { ...box, cwd: `${box.cwd}/${name}` })
    expect(["one", "two"].map((name) => read(`${box.root}/${name}`))).toEqual([{ a: "1" }, { b: "edited" }])
    const again = async (BOXSYNC_RESIDENT = process.env.BOXSYNC_RESIDENT) => {
      const { json } = await boxsyncJson(["sync", "two/src", "two"], { ...box, env: { ...box.env, BOXSYNC_RESIDENT } })
      return { ...json, ms: 0, syncId: "" }
    }
    expect(await again()).toEqual(await again("0"))
  })

  it("exits 1 and says NOT SYNCED, and the next exec warns once", async () => {
    const box = boxFor(repo({ big: randomBytes(20_000) }))
    const { code, stdout, stderr } = await boxsync(["sync", ".", "app", "--max-mb", "0.01"], box)
    expect({ code, stdout }).toEqual({ code: 1, stdout: "" })
    expect(stderr).toContain(`[${box.id}] NOT SYNCED: ${box.root}/app`)
    expect((await boxsync(["exec", "--", "true"], box)).stderr).toContain("warning:")
    expect((await boxsync(["exec", "--", "true"], box)).stderr).not.toContain("warning:")
  })

  it("lists in a dry run what pruning would delete", async () => {
    const box = boxFor(repo({ a: "1" }))
    write(`${box.root}/app`, Object.fromEntries(Array.from({ length: 22 }, (_, n) => [`old${n + 10}`, ""])))
    const { stdout } = await boxsync(["sync", ".", "app", "--prune", "--dry-run"], box)
    expect(stdout).toMatch(/Stale on the box:\n( {2}old\d+\n){20} {2}and 2 more\n/)
  })

  it("gives an error's fields with --json", async () => {
    const box = boxFor(repo({ conf: "a file" }))
    write(box.root, { "app/conf/theirs": "in the way" })
    const { code, json, stderr } = await boxsyncJson(["sync", ".", "app"], box)
    expect({ code, stderr }).toEqual({ code: 1, stderr: "" })
    expect(json).toMatchObject({ ok: false, error: { tag: "NotSyncedError", remotePath: `${box.root}/app` } })
    expect(json.error).toMatchObject({ phase: expect.any(String), cause: expect.stringContaining("conf") })
  })

  it("escapes control characters in names", async () => {
    const box = boxFor(repo({ a: "1" }))
    const name = "\x1b[2J\r\u202e\n[local] Synced"
    await boxsync(["sync", ".", "app"], box)
    write(box.cwd, { [`new${name}`]: "2" })
    write(box.root, { [`app/stale${name}`]: "3" })
    const outputs = [
      await boxsync(["sync", ".", "app", "--max-mb", "0.0000001"], box),
      await boxsync(["sync", ".", "app"], box),
      await boxsync(["why", `new${name}`], box),
      await boxsync(["pull", "app", "back"], box),
    ]
    for (const text of outputs.map(({ stdout, stderr }) => stdout + stderr)) {
      expect(text).toContain("new\\u001b[2J\\r\\u202e")
      expect(text.replaceAll("\n", "")).not.toMatch(/[\p{Cc}\u202e]/u)
      expect(text).not.toMatch(/^\[local\]/m)
    }
  })

  it("prints a hint that keeps the exclusion and deletes nothing", async () => {
    const box = boxFor(repo({ a: "1", "my secret's": "2", big: randomBytes(20_000) }))
    write(box.root, { "app/stale": "3" })
    const failed = await boxsync(["sync", ".", "app", "--exclude", "my secret's", "--max-mb", "0.01"], box)
    expect(failed.code).toBe(1)
    const [hint] = /boxsync sync .*/.exec(failed.stderr)
    expect(await shell(hint, box)).toMatchObject({ code: 0 })
    expect(Object.keys(read(`${box.root}/app`))).toEqual(["a", "big", "stale"])
  })

  it.skipIf(lacksSshd()).each(["sync", "run"])(
    "exits 130 when %s is interrupted, and the next exec warns",
    async (name) => {
      const { id, root, uploaded } = await slowBox()
      const [cwd, cmd] = [repo({ big: randomBytes(8_000_000) }), name === "run" ? ["--", "true"] : []]
      const { child, done } = start([BOXSYNC, name, ".", "app", "--box", id, ...cmd], { cwd })
      await eventually(() => expect(uploaded()).toBeGreaterThan(300_000))
      child.kill("SIGINT")
      expect(await done).toMatchObject({ code: 130, stdout: "", stderr: expect.stringContaining("NOT SYNCED") })
      expect(existsSync(`${root}/app/big`)).toBe(false)
      expect((await boxsync(["exec", "--box", id, "--", "true"])).stderr).toContain("warning:")
    },
  )

  it.skipIf(lacksSshd() || lacksProgram("python3"))(
    "shows a bar and colours on a terminal, and erases the bar",
    async () => {
      const { id } = await slowBox()
      const terminal = ["python3", "-c", "import pty, sys; pty.spawn(sys.argv[1:])", BOXSYNC, "sync", "--box", id]
      const place = { cwd: repo({ big: randomBytes(1_000_000) }), env: { TERM: "xterm", NO_COLOR: "" } }
      const { stdout } = await start(terminal, place).done
      expect(stdout).toMatch(/[█░]{24} uploading/)
      expect(stdout.split("\r\x1b[K").at(-1)).toContain(`\x1b[1m[${id}]\x1b[22m \x1b[32mSynced`)
      const plain = await start(terminal, { ...place, env: { TERM: "xterm", NO_COLOR: "1" } }).done
      expect(plain.stdout.replaceAll("\r\x1b[K", "")).not.toContain("\x1b")
    },
  )
})

bothWays("boxsync run", () => {
  const tests = (failing: string[]) => ({
    "a.test.mjs": `import { test } from "node:test"
      for (const name of ["mine", "old", "fixed"])
        test(name, () => { if (${JSON.stringify(failing)}.includes(name)) throw new Error("no") })`,
  })

  it("lists the user's failures, then the old ones, then the fixed ones", async () => {
    const box = boxFor(write(repo(tests(["old", "fixed"])), tests(["mine", "old"])))
    const { code, stderr } = await boxsync(["run", "--baseline", "HEAD", "--", "node", "--test"], box)
    expect(code).toBe(1)
    expect(stderr).toMatch(/only with your change:\n.*mine\nAlready failing.*\n.*old\nFixed by.*\n.*fixed\n/)
  })

  it("removes a file that was deleted here, and exits with the command's code", async () => {
    const box = boxFor(repo({ a: "1", b: "2" }))
    expect(await boxsync(["run", "--", "cat b"], box)).toMatchObject({ code: 0, stdout: "2" })
    rmSync(`${box.cwd}/b`)
    const { code, json } = await boxsyncJson(["run", "--", "cat b || exit 9"], box)
    expect(code).toBe(9)
    expect(json).toMatchObject({ ok: false, sync: { pruned: 1 }, exec: { exitCode: 9 } })
  })

  it("runs nothing after NOT SYNCED, a failed baseline or a dry run", async () => {
    const box = boxFor(repo({ big: randomBytes(20_000) }))
    git(box.cwd, "rm", "-q", "big")
    commit(box.cwd, { a: "1" })
    const marker = `${scratch()}/ran`
    const run = async (...flags: string[]) => (await boxsync(["run", ...flags, "--", "touch", marker], box)).code
    expect(await run("--max-mb", "0.01", "--commit", "HEAD~")).toBe(1)
    expect(await run("--max-mb", "0.01", "--baseline", "HEAD~")).toBe(1)
    expect(await run("--dry-run")).toBe(0)
    expect(existsSync(marker)).toBe(false)
  })
})

describe("boxsync watch", () => {
  it("reruns the command after each change, holds it while NOT SYNCED, and exits 130", async () => {
    const box = boxFor(repo({ a: "one\n" }))
    const { child, seen, done } = start([BOXSYNC, "watch", "--max-mb", "0.01", "--", "cat a"], box)
    await eventually(() => expect(seen.stdout).toBe("one\n"))
    write(box.cwd, { big: randomBytes(20_000) })
    await eventually(() => expect(seen.stderr).toContain("NOT SYNCED"))
    write(box.cwd, { a: "two\n" })
    rmSync(`${box.cwd}/big`)
    await eventually(() => expect(seen.stdout).toBe("one\ntwo\n"))
    child.kill("SIGINT")
    expect((await done).code).toBe(130)
    expect(seen.stderr.match(/Watching for changes/g)).toHaveLength(1)
  })

  it("tells of uncommitted changes once, however many files are edited", async () => {
    const box = boxFor(write(repo({ a: "", b: "" }), { a: "1" }))
    const { child, seen, done } = start([BOXSYNC, "watch", "--", "cat b"], box)
    await eventually(() => expect(seen.stderr).toContain("passed"))
    write(box.cwd, { b: "edited" })
    await eventually(() => expect(seen.stdout).toContain("edited"))
    child.kill("SIGINT")
    await done
    expect(seen.stderr.match(/uncommitted change/g)).toHaveLength(1)
  })

  it("prints one object a line with --json", async () => {
    const { child, seen, done } = start([BOXSYNC, "watch", "--json", "--", "cat a"], boxFor(repo({ a: "1" })))
    await eventually(() => expect(seen.stdout).toContain('"ran"'))
    child.kill("SIGINT")
    const lines = (await done).stdout.trimEnd().split("\n")
    expect(lines.map((line) => JSON.parse(line))).toMatchObject([
      { type: "synced", result: { sentFiles: 1 } },
      { type: "running", cmd: "cat a" },
      { type: "ran", result: { stdout: "1" } },
      { ok: false, error: { tag: "Interrupted" } },
    ])
  })
})

bothWays("boxsync pull", () => {
  it("keeps a local edit unless it is forced", async () => {
    const box = boxFor(write(repo({ a: "1" }), { a: "my edit" }))
    write(box.root, { "app/a": "theirs" })
    const refused = await boxsync(["pull", "app/a", "a"], box)
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("--force") })
    expect(readCheckout(box.cwd)).toEqual({ a: "my edit" })
    expect((await boxsync(["pull", "app/a", "a", "--force"], box)).code).toBe(0)
    expect(readCheckout(box.cwd)).toEqual({ a: "theirs" })
  })
})

describe("boxsync why", () => {
  it("names the rule with its file and line", async () => {
    const cwd = write(repo({ ".gitignore": "# secrets\n.env\n" }), { ".env": "x" })
    expect((await boxsync(["why", ".env"], { cwd })).stdout).toMatch(/^\.env: not sent\n.*\.gitignore:2/)
  })
})
