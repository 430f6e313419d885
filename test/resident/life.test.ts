import * as fs from "node:fs"
import { basename } from "node:path"
import { describe, expect, it } from "vitest"
import { BOXSYNC, boxsync, CHECKOUT, shell, start } from "../support/cli.ts"
import { read, repo, scratch, write } from "../support/disk.ts"
import { isLeftToSoak } from "../support/needs.ts"
import { eventually, isRunning } from "../support/processes.ts"
import { residents, withResident } from "../support/resident.ts"

const gone = (pid: number) => eventually(() => expect(isRunning(pid)).toBe(false))
const COUNTED = ["exec", "--cwd", ".", "--", "echo ran >> count"]

describe("the resident process", () => {
  it("starts by itself, shows its checkouts, and stops", async () => {
    const box = withResident()
    expect(await boxsync(["resident", "status"], box)).toMatchObject({ code: 1 })
    const pid = await box.started()
    expect(await boxsync(["resident", "status"], box)).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(new RegExp(`process ${pid} is running.*\n  ${box.cwd}\n$`)),
    })
    expect((await boxsync(["resident", "stop"], box)).stdout).toBe(`Stopped resident process ${pid}.\n`)
    expect(isRunning(pid)).toBe(false)
    expect(fs.readdirSync(box.folder)).toEqual([])
  })

  it.each([
    [{ BOXSYNC_RESIDENT: undefined, CI: undefined }, 1],
    [{ BOXSYNC_RESIDENT: undefined, CI: "true" }, 0],
    [{ BOXSYNC_RESIDENT: "0", CI: undefined }, 0],
    [{ KUBECONFIG: "here/config" }, 0],
  ])("with %o, %i run", async (env, count) => {
    const box = withResident(env)
    expect((await boxsync(["sync"], box)).code).toBe(0)
    expect(await residents(box)).toHaveLength(count)
  })

  it("is started once by twenty commands, each of which runs once", async () => {
    const box = withResident()
    const names = Array.from({ length: 20 }, (_, n) => String(n + 10))
    const ended = await Promise.all(names.map((n) => boxsync(["exec", "--", `echo ${n} >> count; echo ${n}`], box)))
    expect(ended.map(({ code, stdout }) => [code, stdout])).toEqual(names.map((n) => [0, `${n}\n`]))
    expect(String(read(box.root).count).trim().split("\n").sort()).toEqual(names)
    await eventually(async () => expect(await residents(box)).toHaveLength(1))
  })

  it("ends when its folder is removed", async () => {
    const box = withResident()
    const pid = await box.started()
    fs.rmSync(box.folder, { recursive: true })
    await gone(pid)
    expect(fs.existsSync(box.folder)).toBe(false)
  })

  it("lets go of a checkout that is not used, keeps one that is, and ends once all is idle", async () => {
    const box = withResident({ BOXSYNC_RESIDENT_IDLE_MS: "2000" })
    const busy = { ...box, cwd: repo() }
    const { child, seen, done } = start([BOXSYNC, "exec", "-i", "--", "echo up; cat"], busy)
    await eventually(() => expect(seen.stdout).toBe("up\n"))
    const pid = await box.started()
    await eventually(async () => expect(await residents(box)).toMatchObject([{ pid, checkouts: [busy.cwd] }]))
    child.stdin.end()
    expect((await done).code).toBe(0)
    await gone(pid)
  })

  it.skipIf(process.platform !== "linux")("holds no pipe, file or folder of the command that started it", async () => {
    const box = withResident({ SECRET: "of the first caller" })
    // This returns only when every process has closed the pipe.
    expect((await shell("boxsync sync 2>&1 3>&1 9>lock | cat", box)).stdout).toContain("Synced")
    const [{ pid }] = await residents(box)
    const held = ["cwd", ...fs.readdirSync(`/proc/${pid}/fd`).map((fd) => `fd/${fd}`)]
    const targets = held.map((name) => `/proc/${pid}/${name}`).filter(fs.existsSync)
    expect(targets.map((link) => fs.readlinkSync(link)).filter((path) => path.startsWith(box.cwd))).toEqual([])
    expect(fs.readFileSync(`/proc/${pid}/environ`, "utf8")).not.toContain("SECRET")
  })

  it("finishes its call through an upgrade, and never hears from the new version", async () => {
    const installed = write(scratch(), { "package.json": fs.readFileSync(`${CHECKOUT}package.json`) })
    fs.cpSync(`${CHECKOUT}dist`, `${installed}/dist`, { recursive: true, filter: (path) => basename(path) !== "types" })
    const [box, program] = [withResident(), `${installed}/dist/boxsync.cjs`]
    const old = start([program, "exec", "-i", "--", "echo up; cat"], box)
    await eventually(() => expect(old.seen.stdout).toBe("up\n"))
    const [{ pid }] = await residents(box)
    const [build] = fs.readdirSync(box.folder).flatMap((name) => /^(\w+)-\w+\.sock$/.exec(name)?.[1] ?? [])
    fs.writeFileSync(program, fs.readFileSync(program, "utf8").replaceAll(build, "0".repeat(build.length)))

    expect((await start([program, ...COUNTED], box).done).code).toBe(0)
    expect(await residents(box)).toHaveLength(2)
    old.child.stdin.end("still here")
    expect(await old.done).toMatchObject({ code: 0, stdout: "up\nstill here" })
    await gone(pid)
    expect(read(box.root).count).toBe("ran\n")
  })
})

describe("a command", () => {
  it.each(["SIGKILL", "SIGSTOP"])("runs once if the resident process has had %s, and gets a new one", async (name) => {
    const box = withResident()
    const pid = await box.started()
    process.kill(pid, name)
    expect(fs.readdirSync(box.folder).join()).toContain(".sock")
    expect((await boxsync(COUNTED, box)).code).toBe(0)
    if (name === "SIGSTOP") process.kill(pid, "SIGCONT")
    await gone(pid)
    expect(await box.started()).not.toBe(pid)
    expect(read(box.root).count).toBe("ran\n")
  })

  const isCutOffBy = async (end: (pid: number, box: ReturnType<typeof withResident>) => unknown) => {
    const box = withResident()
    const { seen, done } = start([BOXSYNC, "exec", "--", "echo ran >> count; sleep 100 & echo $!; wait"], box)
    await eventually(() => expect(seen.stdout).toMatch(/\d\n/))
    await end((await residents(box))[0].pid, box)
    expect(await done).toMatchObject({ code: 1, stderr: expect.stringContaining("It may have run") })
    await boxsync(["resident", "stop"], box)
    await gone(Number(seen.stdout))
    expect(read(box.root).count).toBe("ran\n")
  }

  it("says that it was cut off, and is not run again, if the process is killed under it", () =>
    isCutOffBy((pid) => process.kill(pid, "SIGKILL")))

  it("does so after resident stop", () => isCutOffBy((_, box) => boxsync(["resident", "stop"], box)))

  it.skipIf(isLeftToSoak)("does so if the process freezes under it", () =>
    isCutOffBy((pid) => process.kill(pid, "SIGSTOP")),
  )

  it("is ended on the box when its own process is killed", async () => {
    const box = withResident()
    const { child, seen } = start([BOXSYNC, "exec", "--", "sleep 100 & echo $!; wait"], box)
    await eventually(() => expect(seen.stdout).toMatch(/\d\n/))
    const before = await residents(box)
    child.kill("SIGKILL")
    await gone(Number(seen.stdout))
    expect(await box.started()).toBe(before[0].pid)
  })

  it("reaches the process from a home folder too long for a socket's path", async () => {
    const box = withResident({ BOXSYNC_HOME: `${scratch()}/${"long".repeat(40)}` })
    expect(await box.started()).toBe(await box.started())
  })
})
