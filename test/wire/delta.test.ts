import { createCipheriv } from "node:crypto"
import { closeSync, openSync, readFileSync } from "node:fs"
import { join } from "node:path"
import * as fc from "effect/FastCheck"
import { expect, it } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { Slices } from "../../src/domain/slices.ts"
import { WireError } from "../../src/domain/wire-error.ts"
import { hashBytes, UnsteadyError } from "../../src/fs/hash.ts"
import { Stage } from "../../src/fs/stage.ts"
import { DeltaEncoder } from "../../src/wire/delta.ts"
import { RecordWriter, readRecords } from "../../src/wire/records.ts"
import { signatureOf } from "../../src/wire/signature.ts"
import { scratch, write } from "../support/disk.ts"

const noise = (size, seed = 0) =>
  createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(size))

const sign = async (old, size = old.length) => {
  const fd = openSync(join(write(scratch(), { old }), "old"), "r")
  return signatureOf(fd, size, new Slices()).finally(() => closeSync(fd))
}

/** Encodes `next` through one reused chunk, and rebuilds it from `old`. */
const transfer = (signature, old, next, chunkSize = 256 * 1024) => {
  const parts = []
  const copies = []
  let sent = 0
  const encoder = new DeltaEncoder(signature, {
    data: (bytes) => {
      sent += bytes.length
      parts.push(Buffer.from(bytes))
    },
    copy: (offset, length) => {
      copies.push([offset, length])
      parts.push(old.subarray(offset, offset + length))
    },
  })
  const chunk = Buffer.alloc(chunkSize)
  for (let at = 0; at < next.length; at += chunkSize) encoder.push(chunk.subarray(0, next.copy(chunk, 0, at)))
  encoder.end()
  return { isRight: Buffer.concat(parts).equals(next), sent, copies }
}

const splice = (bytes, at, removed, added) =>
  Buffer.concat([bytes.subarray(0, at), added, bytes.subarray(at + removed)])

const damageTo = (bytes) => fc.tuple(fc.nat(bytes.length), fc.nat(3), fc.uint8Array({ maxLength: 3 }))

it("sends a sliver of a large file after an insertion", async () => {
  const old = noise(20 * MB)
  const { isRight, sent, copies } = transfer(await sign(old), old, splice(old, 10 * MB, 0, noise(1024, 1)))
  expect(isRight).toBe(true)
  expect(sent).toBeLessThan(old.length / 1000)
  expect(copies).toHaveLength(6)
})

it("lets the other side copy while it reads on", async () => {
  const [old, records] = [noise(9 * MB), new RecordWriter()]
  new DeltaEncoder(await sign(old), records).push(old)
  const starts = []
  for (const body of records.full) await readRecords(body, { copy: (offset) => starts.push(Math.floor(offset / MB)) })
  expect(starts).toEqual([0, 4])
})

it.each([
  ["noise", noise(3 * MB + 17)],
  ["zeros", Buffer.alloc(3 * MB + 17)],
  ["a file shorter than a block", noise(100)],
])("makes one copy of unchanged %s", async (_, old) => {
  expect(transfer(await sign(old), old, old)).toEqual({ isRight: true, sent: 0, copies: [[0, old.length]] })
})

it("finds blocks that moved, also after megabytes that match nothing", async () => {
  const old = noise(2 * MB)
  const { isRight, sent } = transfer(
    await sign(old),
    old,
    Buffer.concat([noise(3 * MB + 5, 1), old.subarray(MB), old.subarray(0, MB)]),
  )
  expect(isRight).toBe(true)
  expect(sent).toBeLessThan(3.02 * MB)
})

it("gets through a file whose every offset has a block's weak sum", async () => {
  const zeros = Buffer.alloc(16 * MB)
  const signature = await sign(zeros)
  for (let at = 14; at < signature.length; at += 14) signature[at] ^= 1
  expect(transfer(signature, zeros, zeros)).toEqual({ isRight: true, sent: zeros.length, copies: [] })
})

it("describes what is left of a file that has shrunk", async () => {
  const old = noise(5000)
  expect(transfer(await sign(old, 9000), old, old)).toEqual({ isRight: true, sent: 0, copies: [[0, 5000]] })
})

it("rebuilds any edit of any file, however it is chunked", async () => {
  const bytes = (most) =>
    fc.tuple(fc.nat(most), fc.constantFrom(1, 7, 1024, most)).map(([size, period]) => Buffer.alloc(size, noise(period)))
  const edits = fc.array(fc.tuple(fc.nat(30_000), fc.nat(3000), bytes(3000)), { maxLength: 4 })
  await fc.assert(
    fc.asyncProperty(bytes(30_000), edits, fc.integer({ min: 1, max: 5000 }), async (old, edits, chunkSize) => {
      const next = edits.reduce((file, edit) => splice(file, ...edit), old)
      const { isRight, sent } = transfer(await sign(old), old, next, chunkSize)
      expect(isRight).toBe(true)
      expect(sent).toBeLessThanOrEqual(edits.reduce((sum, edit) => sum + edit[2].length + 3 * 1024, 0))
    }),
    { seed: 1, numRuns: 200 },
  )
})

it("refuses a damaged signature, or still rebuilds the file", async () => {
  const old = noise(10_000)
  const signature = await sign(old)
  fc.assert(
    fc.property(damageTo(signature), ([at, removed, added]) => {
      let outcome: unknown
      try {
        outcome = transfer(splice(signature, at, removed, added), old, old).isRight
      } catch (error) {
        outcome = error instanceof WireError && error.reason === "protocol"
      }
      expect(outcome).toBe(true)
    }),
    { seed: 1, numRuns: 500 },
  )
  expect(() => transfer(Buffer.alloc(0), old, old)).toThrow(WireError)
  expect(() => transfer(Buffer.alloc(10), old, old)).toThrow(WireError)
})

it("refuses a signature with more blocks than it may hold in memory", () => {
  const blocks = 2 ** 16 + 1
  const signature = Buffer.alloc(10 + 14 * blocks)
  signature.writeUIntBE(blocks * 4 * MB, signature.writeUInt32BE(4 * MB), 6)
  expect(() => new DeltaEncoder(signature, new RecordWriter())).toThrow(WireError)
})

it("stages the right bytes from a damaged delta, or nothing", async () => {
  const old = noise(10_000)
  const next = splice(old.subarray(1024), 4096, 0, noise(20, 1))
  const folder = write(scratch(), { old })
  const records = new RecordWriter()
  records.begin("f", 0o644, next.length)
  const encoder = new DeltaEncoder(await sign(old), records)
  encoder.push(next)
  encoder.end()
  records.end(hashBytes(next))
  records.finish()
  const [delta] = records.full
  const options = { accepts: (path) => path === "f", basisOf: () => join(folder, "old"), target: folder }
  const outcomes = new Set()
  for (const [at, removed, added] of fc.sample(damageTo(delta), { seed: 1, numRuns: 500 })) {
    const stage = new Stage(scratch(), options, new Slices())
    const error = await stage
      .receive((sink) => readRecords(splice(delta, at, removed, added), sink))
      .catch((error) => error)
    stage.close()
    if (stage.files.size > 0) expect(readFileSync(join(stage.folder, "f")).equals(next)).toBe(true)
    outcomes.add(error?.constructor ?? (stage.files.size > 0 ? "staged" : "unfinished"))
  }
  outcomes.delete("unfinished")
  expect(outcomes).toEqual(new Set(["staged", WireError, UnsteadyError]))
})
