import * as fs from "node:fs"
import { brotliCompressSync, constants } from "node:zlib"
import * as fc from "effect/FastCheck"
import { expect, it } from "vitest"
import { MB, MOST_FILES, MOST_FRAME_BYTES } from "../../src/domain/limits.ts"
import { isEntryPath } from "../../src/domain/path.ts"
import { decodeChanges, encodeChanges } from "../../src/domain/rows.ts"
import { Tree } from "../../src/domain/tree.ts"
import { WireError } from "../../src/domain/wire-error.ts"
import { StoredTree } from "../../src/fs/table-file.ts"
import { parse } from "../../src/wire/fields.ts"
import { FrameSplitter } from "../../src/wire/frames.ts"
import { RecordWriter, readRecords } from "../../src/wire/records.ts"
import { Compare, EXTRAS, Finished, Open, Opened } from "../../src/wire/sync-messages.ts"
import { scratch } from "../support/disk.ts"
import { frameOf } from "./tapped.ts"

const RUNS = { seed: 1, numRuns: 1000 }
const entry = (digit: string) => ({ mode: 0o644, hash: digit.repeat(40), size: 3 })
const FILES = new Map(["a", "d/b", "d/.gix", "e/é/_."].map((path, at) => [path, entry(`${at}`)]))

/** `whole` with a few bytes changed, dropped or added. */
const damaged = (whole: Buffer) => {
  const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 255, ...Buffer.from("/.t")))
  const edit = fc.tuple(fc.nat(whole.length), fc.constantFrom(0, 1, 1, 1e9), fc.array(byte, { maxLength: 2 }))
  return fc.array(edit, { minLength: 1, maxLength: 3 }).map((edits) => {
    const bytes = [...whole]
    for (const [at, dropped, added] of edits) bytes.splice(at, dropped, ...added)
    return Buffer.from(bytes)
  })
}

/** `read` gives the paths that it found. They must be safe, unless it throws the protocol's own error. */
const survives = async (inputs, read) => {
  let refused = 0
  const check = async (input) => {
    try {
      expect((await read(input)).filter((path) => !isEntryPath(path))).toEqual([])
    } catch (cause) {
      if (!(cause instanceof WireError)) throw cause
      refused++
    }
  }
  await fc.assert(fc.asyncProperty(inputs, check), RUNS)
  expect(refused).toBeGreaterThan(0)
}

const framesIn = async (bytes: Buffer) => {
  const splitter = new FrameSplitter()
  splitter.push(bytes)
  const frames = []
  for (let frame = splitter.next(); frame; frame = splitter.next()) frames.push(await frame)
  return frames
}

const headerOf = (tag: number, length: number) => {
  const header = Buffer.from([tag, 0, 0, 0, 0, 0, 0, 0, 2])
  header.writeUInt32BE(length, 1)
  return header
}

it("refuses a damaged tree, or reads safe paths from it", () =>
  survives(damaged(encodeChanges(FILES)), (bytes) => [...decodeChanges(bytes).keys()]))

it("does so with a list of paths", () =>
  survives(damaged(EXTRAS.encode(new Map([...FILES.keys()].map((path) => [path, "file"])))), (bytes) => [
    ...EXTRAS.decode(bytes).keys(),
  ]))

it("does so with file data", () => {
  const writer = new RecordWriter()
  for (const [path, { mode, size, hash }] of FILES) {
    writer.begin(path, mode, size)
    writer.data(Buffer.from("ab"))
    writer.copy(0, 1)
    writer.end(hash)
  }
  writer.finish()
  return survives(damaged(writer.full[0]), async (bytes) => {
    const paths = []
    await readRecords(bytes, { begin: (path) => paths.push(path), data() {}, copy() {}, end() {} })
    return paths
  })
})

it("does so with frames and their messages", async () => {
  const compare = { type: "compare", next: "0".repeat(16), files: 1, scope: [""], explore: ["d/.gix"], source: "" }
  const stream = Buffer.concat([await frameOf(compare, Buffer.from("body")), await frameOf(compare)])
  await survives(damaged(stream), async (bytes) =>
    (await framesIn(bytes)).flatMap((frame) => parse(frame, Compare).explore),
  )
  const heads = fc.oneof(
    fc.jsonValue(),
    fc.record({ type: fc.constantFrom("open", "opened", "finished"), dest: fc.jsonValue(), folder: fc.jsonValue() }),
  )
  await survives(heads, (head) => [parse({ head, body: Buffer.of(), wireBytes: 0 }, Open, Opened, Finished).dest])
})

it("refuses a frame past the limit from its header alone, and one that unpacks past it", async () => {
  await expect(framesIn(headerOf(0xb5, MOST_FRAME_BYTES + 1))).rejects.toThrow("a frame past the limit of 256 MB")
  const params = { [constants.BROTLI_PARAM_QUALITY]: 0 }
  const bomb = brotliCompressSync(Buffer.alloc(MOST_FRAME_BYTES + MB).fill("{}", 0, 2), { params })
  await expect(framesIn(Buffer.concat([headerOf(0xb6, bomb.length), bomb]))).rejects.toThrow(WireError)
})

it("refuses a list of more paths than a selection may hold", () => {
  expect(() => EXTRAS.decode(Buffer.from(`${"0a\0".repeat(MOST_FILES)}0a`))).toThrow("over 1000000 paths")
})

it("reads a damaged table as one of the versions that were saved, under that version's own id", () => {
  const file = `${scratch()}/table`
  const versions = new Map([["0".repeat(16), Tree.empty]])
  const stored = new StoredTree(file)
  for (const digit of "123") {
    const tree = Tree.of(new Map([...FILES, [`new${digit}`, entry(digit)]]))
    stored.save(tree, digit.repeat(16))
    versions.set(digit.repeat(16), tree)
  }
  const seen = new Set()
  const check = (bytes) => {
    fs.writeFileSync(file, bytes)
    const { tree, id } = new StoredTree(file).read()
    expect(tree.toMap()).toEqual(versions.get(id).toMap())
    seen.add(id)
  }
  fc.assert(fc.property(damaged(fs.readFileSync(file)), check), RUNS)
  expect(seen.size).toBe(versions.size)
})
