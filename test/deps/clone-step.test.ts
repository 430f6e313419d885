// What a sync from outside cannot bring about or observe: another OS, a second mount, the moment that work stops.
import * as fs from "node:fs"
import { join } from "node:path"
import { expect, it, onTestFinished, vi } from "vitest"
import { borrowFromDest } from "../../src/agent/prepare/borrow.ts"
import { Dest } from "../../src/agent/sync/dest.ts"
import { MB } from "../../src/domain/limits.ts"
import { read, scratch, write } from "../support/disk.ts"
import { agentAt, DEP, INSTALL, lacksTmpfs, lacksXfs, scratchOn, TMPFS, XFS } from "./support.ts"

const treesWith = (inDest, folderFor: (name: string) => string = scratch) => {
  const [dest, baseline, work] = ["dest", "baseline", "work"].map((name) => folderFor(name))
  const request = { from: write(dest, inDest).slice(1), nodeModules: ["node_modules"], copy: [], timeoutMs: 2 ** 40 }
  // The trees may be on any mount, so the root is the system's, and the state lies elsewhere.
  const state = new Dest(baseline, scratch())
  const clone = (fields = {}, agent = agentAt("/")) =>
    borrowFromDest({ ...agent, dests: { at: () => state } }, baseline.slice(1), { ...request, ...fields }, work)
  return { dest, baseline, clone }
}

it("makes a clean room's clones equal to dest's, whatever a run has done to them", async () => {
  const { dest, baseline, clone } = treesWith({ ...INSTALL, ".env": "A=1" })
  const cloned = async (copy = [".env"]) => (await clone({ isClean: true, copy })).cloned
  write(baseline, { [DEP]: "left there" })
  expect(await cloned()).toEqual([".env", "node_modules"])
  write(baseline, { [DEP]: "patched", "node_modules/added/a": "", ".env": "A=2" })
  expect([await cloned(), read(baseline)]).toEqual([[], { ...INSTALL, ".env": "A=1" }])
  fs.rmSync(join(dest, "node_modules"), { recursive: true })
  expect([await cloned([]), read(baseline)]).toEqual([[], {}])
})

it.skipIf(lacksXfs())("has cp clone on macOS, shown with a cp that reads -c as Linux's reflink", async () => {
  const text = `#!/bin/sh\n[ "$1" = -c ] && shift && touch "$0.ran" && exec /bin/cp --reflink=always "$@"`
  const bin = write(scratch(), { cp: { text, mode: 0o755 } })
  vi.stubEnv("PATH", `${bin}:${process.env.PATH}`)
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("darwin")
  onTestFinished(() => {
    platform.mockRestore()
    vi.unstubAllEnvs()
  })
  const { baseline, clone } = treesWith({ ...INSTALL, "node_modules/.vite/x": "" }, () => scratchOn(XFS))
  expect(await clone()).toMatchObject({ method: "reflink" })
  expect(read(baseline)).toEqual(INSTALL)
  expect(fs.existsSync(join(bin, "cp.ran"))).toBe(true)
})

it.skipIf(lacksTmpfs())("copies into a baseline on another mount, keeping modes and times", async () => {
  const files = { ...INSTALL, "node_modules/dep/large": { text: "x".repeat(17 * MB), mode: 0o755 } }
  const { dest, baseline, clone } = treesWith(files, (name) => (name === "baseline" ? scratchOn(TMPFS) : scratch()))
  fs.utimesSync(join(dest, DEP), 1000, 1000)
  expect(await clone()).toMatchObject({ method: "copy" })
  expect(read(baseline)).toEqual(read(dest))
  expect(fs.readdirSync(baseline)).toEqual(["node_modules"])
  expect(fs.statSync(join(baseline, DEP)).mtimeMs).toBe(1_000_000)
})

it("stops when the client leaves", async () => {
  const { baseline, clone } = treesWith(INSTALL)
  const agent = agentAt("/", () => agent.input.emit("end"))
  await expect(clone({}, agent)).rejects.toThrow("cut")
  expect(fs.readdirSync(baseline)).toEqual([])
})
