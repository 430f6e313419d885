import { randomBytes } from "node:crypto"
import { readFileSync } from "node:fs"
import { PassThrough, Writable } from "node:stream"
import { setTimeout } from "node:timers/promises"
import { describe, expect, it } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { Channel } from "../../src/wire/channel.ts"
import { Outflow } from "../../src/wire/outflow.ts"
import { readRecords } from "../../src/wire/records.ts"
import { BOXSYNC, start } from "../support/cli.ts"
import { named } from "../support/client.ts"
import { read, readCheckout, repo, scratch } from "../support/disk.ts"
import { lacks } from "../support/needs.ts"
import { lacksNewest, newest } from "../support/newest.ts"

/** Pours `content` into a link that nothing reads yet. */
const jammed = (content: Buffer, link: Writable = new PassThrough(), isCrowded = false) => {
  const outflow = new Outflow(new Channel(new PassThrough(), link), "far", "brotli", () => isCrowded)
  const progress = { taken: 0 }
  const pour = async () => {
    const file = outflow.begin("f", 0o644, content.length, undefined)
    for (; progress.taken < content.length; progress.taken += MB) {
      file.push(content.subarray(progress.taken, progress.taken + MB))
      await outflow.drain()
    }
    await outflow.finish()
  }
  return { link, progress, poured: pour() }
}

it.each([
  [14, false],
  [4, true],
])(
  "reads under %i MB ahead of a link that is jammed, and then delivers all in order (in a crowd: %s)",
  async (mostMB, isCrowded) => {
    const content = Buffer.from(randomBytes(10 * MB).toString("hex"))
    const { link, progress, poured } = jammed(content, undefined, isCrowded)
    for (let before = -1; before < progress.taken; await setTimeout(300)) before = progress.taken
    expect(progress.taken).toBeLessThan(mostMB * MB)

    const [channel, parts] = [new Channel(link, new PassThrough()), [] as Buffer[]]
    for (let got = 0; got < content.length; )
      await readRecords((await channel.receive()).body, {
        begin() {},
        data(bytes) {
          got += bytes.length
          parts.push(bytes)
        },
      })
    await poured
    expect(Buffer.concat(parts).equals(content)).toBe(true)
  },
)

it("fails when a jammed link is cut", async () => {
  const link = new Writable({ write: (_, __, done) => void setTimeout(50, new Error("cut")).then(done) })
  await expect(jammed(randomBytes(12 * MB), link).poured).rejects.toThrow("the connection was cut")
})

it("keeps a frame that is still being unpacked for the next receiver, if the first gives up", async () => {
  const [link, body] = [new PassThrough(), Buffer.from(randomBytes(100_000).toString("hex"))]
  const channel = new Channel(link, link)
  await channel.send({ type: "data" }, body, 0)
  const giving = new AbortController()
  const first = channel.receive(giving.signal)
  giving.abort()
  await expect(first).rejects.toThrow("aborted")
  expect((await channel.receive()).body.equals(body)).toBe(true)
})

const OLD_NODE = process.env.TEST_NODE_18
const ZSTD_MAGIC = Buffer.of(0x28, 0xb5, 0x2f, 0xfd)

describe.skipIf(lacksNewest() || lacks("TEST_NODE_18", OLD_NODE !== undefined))("from the newest Node", () => {
  it.each([
    { box: "the newest", node: undefined, isZstd: true },
    { box: "Node 18", node: OLD_NODE, isZstd: false },
  ])("uses zstd only if the box has it too ($box)", async ({ node, isZstd }) => {
    const [local, root, heard] = [repo({ text: randomBytes(200_000).toString("hex") }), scratch(), `${scratch()}/heard`]
    const id = await named({ root, command: ["sh", "-c", 'tee "$0" | "$@"', heard], node })
    const { code } = await start(["node", BOXSYNC, "sync", local, "app", "--box", id], newest).done
    expect([code, read(`${root}/app`)]).toEqual([0, readCheckout(local)])
    expect(readFileSync(heard).includes(ZSTD_MAGIC)).toBe(isZstd)
  })
})
