import { randomBytes } from "node:crypto"
import { once } from "node:events"
import { PassThrough, Transform } from "node:stream"
import { buffer } from "node:stream/consumers"
import { setImmediate } from "node:timers/promises"
import { expect, test } from "vitest"
import { MB } from "../../src/domain/limits.ts"
import { Multiplexer, type MuxStream, WINDOW_BYTES } from "../../src/wire/multiplexer.ts"
import { encodeHeader } from "../../src/wire/packets.ts"

/** Both ends of a connection. Each way, bytes arrive in pieces of `pieceBytes`. */
const connected = (pieceBytes = Number.POSITIVE_INFINITY) => {
  const moved = { up: 0, down: 0 }
  const [up, down] = (["up", "down"] as const).map(
    (way) =>
      new Transform({
        transform(chunk, _, done) {
          moved[way] += chunk.length
          for (let at = 0; at < chunk.length; at += pieceBytes) this.push(chunk.subarray(at, at + pieceBytes))
          done()
        },
      }),
  )
  const accepted: MuxStream[] = []
  const acceptor = new Multiplexer(up, down, (stream) => accepted.push(stream))
  const opener = new Multiplexer(down, up)
  const pair = async () => {
    const near = opener.open()
    await put(near, "?")
    await settled()
    const far = accepted.at(-1) as MuxStream
    far.input.read(1)
    return [near, far]
  }
  /** Nothing here waits for a timer or the system, so a few idle turns of the event loop mean that all has moved. */
  const settled = async () => {
    for (let [idle, seen] = [0, -1]; idle < 5; seen = moved.up + moved.down) {
      await setImmediate()
      idle = seen === moved.up + moved.down ? idle + 1 : 0
    }
  }
  return { opener, acceptor, accepted, up, down, moved, pair, settled }
}

const put = ({ output }: MuxStream, bytes) =>
  new Promise((resolve, reject) => {
    output.once("error", () => {}).write(bytes, (error) => (error ? reject(error) : resolve(undefined)))
  })

test.for([1, 3, 1000])("streams keep their bytes apart, up to their close, in pieces of %i", async (pieceBytes) => {
  const { opener, accepted, settled } = connected(pieceBytes)
  const contents = Array.from({ length: 200 }, (_, n) => randomBytes(2 + n))
  await Promise.all(
    contents.map(async (content) => {
      const stream = opener.open()
      await put(stream, content.subarray(0, 1))
      await put(stream, content.subarray(1))
      stream.close()
    }),
  )
  await settled()
  expect(await Promise.all(accepted.map(({ input }) => buffer(input)))).toEqual(contents)
})

test("a stream costs three bytes a packet, and a whole window goes before the other side says a word", async () => {
  const { opener, moved } = connected()
  await put(opener.open(), "hello")
  expect(moved.up).toBe(8)
  await put(opener.open(), Buffer.alloc(WINDOW_BYTES))
  expect(moved.down).toBe(0)
})

test("a reader that has stopped holds up its own writer only, and then gets everything", async () => {
  const { pair, moved, settled } = connected()
  const [[stopped, flooding], [near, far]] = [await pair(), await pair()]
  const flood = randomBytes(WINDOW_BYTES + 5 * MB)
  const written = put(flooding, flood).then(() => flooding.close())
  await settled()
  expect(Math.floor(moved.down / MB)).toBe(WINDOW_BYTES / MB)
  await put(far, "passing")
  expect(String(await once(near.input, "data"))).toBe("passing")
  expect((await buffer(stopped.input)).equals(flood)).toBe(true)
  await written
})

test("a paced stream has little under way until it is read", async () => {
  const { pair, moved, settled } = connected()
  const [near, far] = await pair()
  far.pace()
  put(far, Buffer.alloc(20 * MB)).then(() => far.close())
  await settled()
  expect(moved.down).toBeLessThan(MB / 3)
  expect((await buffer(near.input)).length).toBe(20 * MB)
})

test("closing a stream fails the writer that waits on it, and the connection goes on", async () => {
  const { pair, settled, opener } = connected()
  const [near, far] = await pair()
  const written = put(far, Buffer.alloc(WINDOW_BYTES + 1))
  await settled()
  near.close()
  await expect(written).rejects.toMatchObject({ reason: "cut" })
  await pair()
  expect(opener.ended.aborted).toBe(false)
})

test("the end of the connection ends each stream after what had arrived", async () => {
  const { pair, down, opener } = connected()
  const [near, far] = await pair()
  await put(far, "last words")
  down.end()
  expect(String(await buffer(near.input))).toBe("last words")
  expect(opener.ended.aborted).toBe(true)
  await expect(put(opener.open(), "late")).rejects.toMatchObject({ reason: "cut" })
})

test.for([
  ["text in place", Buffer.from("Welcome!")],
  ["a damaged packet", Buffer.concat([encodeHeader("data").subarray(0, 1), Buffer.alloc(9, 255)])],
  ["cannot be opened", encodeHeader("open", 7)],
  ["window", Buffer.concat([encodeHeader("data", 1, WINDOW_BYTES + 1), Buffer.alloc(WINDOW_BYTES + 1)])],
] as const)("bad input ends the connection and is named: %s", async ([words, bytes]) => {
  const input = new PassThrough()
  const streams = new Multiplexer(input, new PassThrough())
  const failed = once(streams.open().input, "error")
  input.write(bytes)
  expect(await failed).toMatchObject([{ reason: "protocol", message: expect.stringContaining(words) }])
  expect(streams.ended.aborted).toBe(true)
})
