import { execFile } from "node:child_process"
import { lstatSync, readdirSync, statSync } from "node:fs"
import { promisify } from "node:util"
import { describe, expect, onTestFinished, test } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { client } from "../support/client.ts"
import { read, repo, write } from "../support/disk.ts"
import { eventually } from "../support/processes.ts"
import { startRelay } from "../support/relay.ts"
import { lacksSshd, startSshd } from "../support/sshd.ts"

const FILES = {
  "src/a.ts": "a",
  "src/deep/b.ts": "b",
  empty: "",
  "run.sh": { text: "#!/bin/sh\n", mode: 0o755 },
  "key.pem": { text: "private", mode: 0o600 },
  link: { link: "src/a.ts" },
  dangling: { link: "../nowhere" },
}

/** Changes whenever the file is written, replaced or has its mode set. */
const stampsIn = (folder: string) =>
  Object.keys(read(folder)).map((path) => {
    const { ino, ctimeNs } = lstatSync(`${folder}/${path}`, { bigint: true })
    return `${path} ${ino} ${ctimeNs}`
  })

const server = async (setting?: string) => {
  const sshd = await startSshd(setting)
  onTestFinished(sshd.stop)
  return sshd
}

describe.skipIf(lacksSshd())("over ssh", () => {
  test("dest equals the selection, and later syncs touch only what was edited", async () => {
    const sshd = await server()
    const [localPath, dest] = [repo(FILES), `${sshd.home}/boxsync/app`]
    const syncAnew = () => client().run(sync({ id: sshd.id(), localPath, dest: "app" }))
    expect(await syncAnew()).toMatchObject({ ok: true, remotePath: dest, sentFiles: 7 })
    expect(read(dest)).toEqual(FILES)

    const stamps = stampsIn(dest)
    expect(await syncAnew()).toMatchObject({ sentFiles: 0, changedOnBox: 0, uploadedBytes: 0 })
    expect(stampsIn(dest)).toEqual(stamps)

    write(localPath, { "src/a.ts": "A" })
    expect(await syncAnew()).toMatchObject({ sentPaths: ["src/a.ts"], changedOnBox: 1 })
    expect(stampsIn(dest).filter((stamp) => !stamps.includes(stamp))).toEqual([expect.stringMatching(/^src\/a\.ts /)])
    expect(read(dest)).toEqual({ ...FILES, "src/a.ts": "A" })
  })

  test("a sync works when the login shell prints a greeting", async () => {
    const sshd = await server(
      `ForceCommand printf 'Welcome\\n\\265 no newline'; echo beware >&2; $SSH_ORIGINAL_COMMAND`,
    )
    const request = { id: sshd.id(), localPath: repo(FILES), dest: "app" }
    for (const sentFiles of [7, 0]) expect(await client().run(sync(request))).toMatchObject({ ok: true, sentFiles })
  })

  test("a login that greets and never starts the agent shows its greeting, without a retry", async () => {
    const sshd = await server("ForceCommand echo This account is closed")
    const error = await client().fail(sync({ id: sshd.id(), localPath: repo(FILES), dest: "app" }))
    expect(error).toMatchObject({ _tag: "NotSyncedError", message: expect.stringContaining("This account is closed") })
    expect(sshd.sessions()).toBe(1)
  })

  test("the command moves under 2 kB when nothing changed, on a login that it shares privately", async () => {
    const sshd = await server()
    const relay = await startRelay(sshd.port)
    onTestFinished(relay.stop)
    const localPath = repo(Object.fromEntries(Array.from({ length: 300 }, (_, n) => [`${n % 10}/${n}`, `${n}`])))
    const argv = ["dist/boxsync.cjs", "sync", localPath, "app", "--json", "--box", `ssh://box:${relay.port}`]
    const sentByCommand = async () => JSON.parse((await promisify(execFile)(process.execPath, argv)).stdout).sentFiles
    const moved = () => relay.bytes.up + relay.bytes.down
    expect(await sentByCommand()).toBe(300)
    const resent = new Set()
    // A busy box adds signs of life, and the end of the session before may come late.
    await eventually(async () => {
      const before = moved()
      resent.add(await sentByCommand().catch((error) => error))
      expect(moved() - before).toBeLessThan(2000)
    })
    expect([...resent]).toEqual([0])
    expect(sshd.logins()).toBe(1)
    const sockets = `/tmp/boxsync-${process.getuid?.()}`
    expect([statSync(sockets).mode & 0o777, readdirSync(sockets).length > 0]).toEqual([0o700, true])
  })

  test("a warm call starts no ssh and no agent", async () => {
    const sshd = await server()
    const { run } = client()
    const [id, localPath] = [sshd.id(), repo(FILES)]
    const work = async (text: string) => {
      await run(sync({ id, localPath: write(localPath, { empty: text }), dest: "app" }))
      expect(await run(exec({ id, cmd: "cat app/empty" }))).toMatchObject({ stdout: text })
    }
    await work("cold")
    const sessions = sshd.sessions()
    await work("warm")
    expect([sessions, sshd.sessions()]).toEqual([1, 1])
  })
})
