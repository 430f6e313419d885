// The box shares the writing of many files with a second thread.
import { lstatSync } from "node:fs"
import { describe, expect, it, onTestFinished } from "vitest"
import type { RelPath } from "../../src/domain/path.ts"
import { Slices } from "../../src/domain/slices.ts"
import { hashBytes, hasStats } from "../../src/fs/hash.ts"
import { Stage } from "../../src/fs/stage.ts"
import { WriterThread } from "../../src/fs/writer-thread.ts"
import { noise } from "../box/noise.ts"
import { named } from "../support/client.ts"
import { makeCutter } from "../support/cutter.ts"
import { read, readCheckout, scratch, write } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { lacksNodeless, nodeless } from "../support/nodeless.ts"
import { eventually } from "../support/processes.ts"
import { project } from "./support.ts"

describe("a stage with a helper", () => {
  const time = new Date(1_000_000)
  const started = async () => {
    const helper = new WriterThread(time)
    onTestFinished(() => helper.end())
    await eventually(() => expect(helper.roomFor(0)).toBeDefined())
    const stage = new Stage(scratch(), { accepts: () => true, target: "/dest", time, helper }, new Slices())
    const send = (path: string, bytes: Buffer, mode = 0o644, hash = hashBytes(bytes)) =>
      stage.receive(async (sink) => {
        sink.begin(path as RelPath, mode, bytes.length)
        for (let at = 0; at < bytes.length; at += 3000) sink.data(bytes.subarray(at, at + 3000))
        sink.end(hash)
      })
    return { stage, send }
  }

  it("holds each file with its bytes, mode and time, whichever thread wrote it", async () => {
    const { stage, send } = await started()
    const files = Array.from({ length: 60 }, (_, at) => ({
      path: `${at % 7}/${at}` as RelPath,
      text: `${at},`.repeat(at * at * 30),
      mode: [0o644, 0o755, 0o600][at % 3],
    }))
    for (const { path, text, mode } of files) await send(path, Buffer.from(text), mode)
    expect(stage.files.size).toBeGreaterThan(0)
    expect(stage.files.size).toBeLessThan(files.length)
    await stage.settle()
    const wanted = files.map(({ path, text, mode }) => [path, mode === 0o644 ? text : { text, mode }])
    expect(read(stage.folder)).toEqual(Object.fromEntries(wanted))
    for (const { path } of files) {
      const stats = lstatSync(`${stage.folder}/${path}`)
      expect([hasStats(stage.files.get(path), stats), stats.mtime]).toEqual([true, time])
    }
  })

  it("leaves the helper only a few hundred files to finish, however small they are", async () => {
    const { stage, send } = await started()
    for (let at = 0; at < 1000; at++) await send(String(at), Buffer.alloc(0))
    expect(stage.files.size).toBe(100)
    await stage.settle()
    expect(stage.files.size).toBe(1000)
  })

  it("writes nothing of a reading that was given up, or that does not match its hash", async () => {
    const { stage, send } = await started()
    stage.begin("a" as RelPath, 0o644, 5)
    stage.data(Buffer.from("torn"))
    await send("a", Buffer.from("whole"))
    await expect(send("b", Buffer.from("b"), 0o644, hashBytes(Buffer.from("c")))).rejects.toThrow(/hash/)
    await stage.settle()
    expect(read(stage.folder)).toEqual({ a: "whole" })
  })

  it("fails with the helper's error, which names the file's place in dest", async () => {
    const { stage, send } = await started()
    write(stage.folder, { b: { link: "elsewhere" } })
    for (const name of ["a", "b", "c"]) await send(name, Buffer.from(name))
    await expect(stage.settle()).rejects.toThrow(/EEXIST.*'\/dest\/b'/)
    expect([[...stage.files.keys()], read(stage.folder)]).toEqual([["a"], { a: "a", b: { link: "elsewhere" } }])
  })
})

const node18 = process.env.TEST_NODE_18

for (const [runtime, isMissing, entryAt] of [
  ["Node 18", lacks("TEST_NODE_18", node18 !== undefined), (root) => ({ root, command: [], node: node18 })],
  ["the brought runtime", lacksNodeless(), (root) => ({ root: "/work", command: nodeless(root) })],
] as const)
  it.skipIf(isMissing)(`goes on after a cut, and makes a true copy, on ${runtime}`, async () => {
    const many = Object.entries(noise(2000, 2000)).map(([name, bytes], at) => [
      `${at % 40}/${name}`,
      bytes.toString("hex"),
    ])
    const { local, root, sync, onBox } = project(Object.fromEntries(many))
    const [cutter, { command, ...entry }] = [makeCutter(), entryAt(root)]
    const id = await named({ ...entry, command: [...cutter.argv, ...command] })
    await sync({ id, localPath: write(scratch(), { a: "" }), dest: "other" })
    cutter.cutAfter(3_500_000)
    expect(await project().sync({ id, localPath: local })).toMatchObject({ ok: true })
    expect([cutter.runs(), cutter.passed().length < 2_500_000]).toEqual([3, true])
    expect(onBox()).toEqual(readCheckout(local))
  })
