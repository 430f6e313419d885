import { spawn, spawnSync } from "node:child_process"
import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { chmodSync, existsSync } from "node:fs"
import { describe, expect, it, onTestFinished } from "vitest"
import { exec } from "../../src/front/operations/exec.ts"
import { BOXSYNC, boxsyncJson, start } from "../support/cli.ts"
import { named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { eventually } from "../support/processes.ts"
import { project } from "../sync/support.ts"

const TOO_SMALL = { maxMB: 1e-9 }

const warned = () => {
  const it = project({ a: "1" })
  const { id } = it.request()
  return { ...it, id, warning: async (box = id) => (await it.run(exec({ id: box, cmd: "true" }))).warning }
}

describe("after a failed sync", () => {
  it("the next command warns, once and last, and only on that box", async () => {
    const { id, run, fail, warning } = warned()
    await fail(TOO_SMALL)
    expect(await warning(`dir:${scratch()}`)).toBeUndefined()
    const result = await run(exec({ id, cmd: "true" }))
    expect(Object.entries(result).at(-1)).toEqual(["warning", expect.stringMatching(/^NOT SYNCED.* app /)])
    expect(await warning()).toBeUndefined()
  })

  it("one of several commands at once gets the warning", async () => {
    const { fail, warning } = warned()
    await fail(TOO_SMALL)
    expect((await Promise.all([warning(), warning(), warning()])).filter(Boolean)).toHaveLength(1)
  })

  it("a good sync to that dest withdraws it, but not a dry run or another dest", async () => {
    const { sync, fail, warning } = warned()
    await fail(TOO_SMALL)
    await sync({ dest: "/work/app/" })
    expect(await warning()).toBeUndefined()

    await fail({ commit: "no-such-revision" })
    await sync({ dryRun: true })
    await sync({ dest: "other" })
    expect(await warning()).toContain("NOT SYNCED")
  })

  it("a refused command leaves it for the next", async () => {
    const { id, run, fail, warning } = warned()
    await fail(TOO_SMALL)
    await expect(run(exec({ id, cmd: "true", cwd: "absent" }))).rejects.toMatchObject({ field: "cwd" })
    expect(await warning()).toContain("NOT SYNCED")
  })

  it("there is none if it was a dry run, or had no valid dest", async () => {
    const { root, fail, warning } = warned()
    write(root, { out: { link: scratch() } })
    for (const fields of [{ dryRun: true, commit: "nope" }, { dest: "../x" }, { dest: "out/x" }]) await fail(fields)
    expect(await warning()).toBeUndefined()
  })
})

it("warns in another process after a sync was killed, and only remarks on it while it runs", async () => {
  const { local, root, run } = project({ a: "1" })
  const gate = scratch()
  // The first connection hangs until its client is gone.
  const command = ["sh", "-c", 'mkdir "$0/held" 2>/dev/null && exec cat >/dev/null; exec "$@"', gate]
  const id = await named({ command, root })
  const syncing = start([BOXSYNC, "sync", "--box", id, local, "app"])
  onTestFinished(() => void syncing.child.kill("SIGKILL"))
  await eventually(() => expect(existsSync(`${gate}/held`)).toBe(true))
  const meanwhile = await run(exec({ id, cmd: "true" }))
  expect([meanwhile.warning, meanwhile.notes]).toEqual([undefined, [expect.stringContaining("still going on")]])

  syncing.child.kill("SIGKILL")
  await syncing.done
  expect((await boxsyncJson(["exec", "--box", id, "--", "true"])).json.warning).toMatch(/^NOT SYNCED.* app /)
  expect((await run(exec({ id, cmd: "true" }))).warning).toBeUndefined()
})

// In a user namespace, root too can be a plain user, and a plain user can mount.
const AS_USER = ["unshare", "--map-user=1000", "--map-group=1000"]
const hasNamespaces = spawnSync("unshare", ["-rm", "mount", "-t", "tmpfs", "none", scratch()]).status === 0

describe.skipIf(lacks("user namespaces", hasNamespaces))("a box that cannot write", () => {
  /** Syncs, lets `spoil` make the next sync fail, and checks what follows. */
  const expectFailure = async (command, root, spoil, words) => {
    const { local, run, sync, fail } = project({ a: "old", "sub/b": "old" })
    const cutter = makeCutter()
    const id = await named({ command: [...cutter.argv, ...command], root })
    await sync({ id })
    spoil(local)
    const error = await fail({ id })
    expect(error).toMatchObject({ _tag: "NotSyncedError", partial: false })
    for (const word of ["NOT SYNCED", ...words]) expect(error.message).toContain(word)
    expect(cutter.runs()).toBe(1)
    expect(await run(exec({ id, cwd: "app", cmd: "cat a sub/*" }))).toMatchObject({
      stdout: "oldold",
      warning: expect.stringContaining("NOT SYNCED"),
    })
    return { local, sync: () => sync({ id }) }
  }

  it("in one folder says so without a retry, and the next command warns", async () => {
    const root = scratch()
    const spoil = (local) => {
      chmodSync(`${root}/app/sub`, 0o555)
      onTestFinished(() => chmodSync(`${root}/app/sub`, 0o755))
      write(local, { a: "new", "sub/b": "new" })
    }
    await expectFailure(AS_USER, root, spoil, ["EACCES", `${root}/app/sub`])
  })

  it("on a full disk says so without a retry, and takes a smaller sync afterwards", async () => {
    const root = scratch()
    const holder = spawn("unshare", ["-rm", "sh", "-c", 'mount -t tmpfs -o size=2m none "$0" && echo && cat', root])
    onTestFinished(() => void holder.stdin.end())
    await once(holder.stdout, "data")
    const enter = ["nsenter", "-U", "-m", "--preserve-credentials", "-t", String(holder.pid)]
    const spoil = (local) => write(local, { a: "new", "sub/big": randomBytes(3_000_000) })
    const { local, sync } = await expectFailure(enter, root, spoil, ["ENOSPC", `${root}/app/sub/big`])
    write(local, { "sub/big": randomBytes(300_000) })
    expect(await sync()).toMatchObject({ ok: true, sentFiles: 2 })
  })
})
