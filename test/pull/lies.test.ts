import { PassThrough } from "node:stream"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import { expect, it, onTestFinished, vi } from "vitest"
import { makeExchange } from "../../src/box/link.ts"
import { FOLDER, LINK } from "../../src/domain/entry.ts"
import { BoxError } from "../../src/domain/errors.ts"
import { encodeChanges } from "../../src/domain/rows.ts"
import { pull } from "../../src/front/operations/pull.ts"
import { hashBytes } from "../../src/fs/hash.ts"
import { Channel } from "../../src/wire/channel.ts"
import { RecordWriter } from "../../src/wire/records.ts"
import { client } from "../support/client.ts"
import { read, scratch, write } from "../support/disk.ts"
import { linkedBox } from "../support/linked-box.ts"

const file = (path, text = "evil", mode = 0o644) => ({
  path,
  text,
  mode,
  size: text.length,
  hash: hashBytes(Buffer.from(text)),
})

const listOf = (files) => encodeChanges(new Map(files.map((entry) => [entry.path, entry])))

const dataOf = (files) => {
  const records = new RecordWriter()
  for (const { path, text, mode, size, hash } of files) {
    records.begin(path, mode, size)
    records.data(Buffer.from(text))
    records.end(hash)
  }
  records.finish()
  return Buffer.concat(records.full)
}

/** A box that gives these answers whatever it is asked. */
const scripted = ({ list, data, isFile = false, meanwhile = () => {}, ending = "fetched" }) => {
  const answer = async (box, down) => {
    const { head } = await box.receive()
    if (head.type === "list") return box.send({ type: "listed", isFile, leftOut: 0, leftOutPaths: [] }, list)
    meanwhile()
    await box.send({ type: "data" }, data)
    if (ending === "cut") down.end()
    else if (ending !== "silence") await box.send({ type: ending })
  }
  const hello = { root: "/work", givenRoot: "/work" }
  const cut = Effect.succeed(new BoxError({ reason: "cut", message: "cut" }))
  const openStream = Effect.sync(() => {
    const [up, down] = [new PassThrough(), new PassThrough()]
    void answer(new Channel(up, down), down)
    return { ...makeExchange(new Channel(down, up), cut), hello }
  })
  return linkedBox(hello, openStream)
}

/** Pulls into `target`, beside which lies `outside`. */
const puller = () => {
  const { run } = client()
  return async (script) => {
    const around = write(scratch(), { "target/keep": "mine", "outside/x": "mine" })
    const pulling = pull({ id: "ssh://liar", path: "app", localPath: `${around}/target`, force: true })
    const box = scripted({ ...script, meanwhile: () => script.meanwhile?.(around) })
    const outcome = await run(Effect.merge(Effect.provide(pulling, box)))
    return { outcome, files: read(around) }
  }
}

const UNTOUCHED = { "target/keep": "mine", "outside/x": "mine" }
const good = file("a", "good")
const link = file("out", "../outside", LINK)

it("takes an honest box's files, also one that has changed since it was listed", async () => {
  const { files } = await puller()({ list: listOf([file("a", "older"), link]), data: dataOf([good, link]) })
  expect(files).toEqual({ ...UNTOUCHED, "target/a": "good", "target/out": { link: "../outside" } })
})

it.each([
  ...["../outside/x", "/x", "b/../../outside/x", ".git/hooks/x", "b/.GIT/config", ".git", "", "."].flatMap((path) => [
    [`lists ${JSON.stringify(path)}`, [good, file(path)]],
    [`sends ${JSON.stringify(path)}`, [good], [good, file(path)]],
  ]),
  ["lists a link and a path through it", [link, file("out/x")]],
  ["lists a path and then a link above it", [file("out/x"), link]],
  ["lists a folder as a file", [good, file("b", "", FOLDER)]],
  ["lists a set-uid file", [file("b", "", 0o4755)]],
  ["sends a file that it did not list", [good], [good, file("keep")]],
  ["sends a link for a file", [file("out")], [link]],
  ["sends a file twice", [good], [good, good]],
  ["sends bytes that do not match their hash", [good], [{ ...good, text: "evil" }]],
  ["sends more bytes than it said", [good], [{ ...good, text: "good and more" }]],
  ["lists a new mode and sends new content", [file("keep", "mine", 0o755)], [file("keep", "evil", 0o755)]],
  ["leaves a file out", [good, file("b")], [good]],
  ["gives two files for one", [good, file("b")], undefined, { isFile: true }],
  ["gives a link for one file", [link], undefined, { isFile: true }],
  ["is cut off before its last word", [good], undefined, { ending: "cut" }],
  ["ends with another message", [good], undefined, { ending: "exited" }],
])("writes nothing for a box that %s", async (_, listed, sent = listed, rest = {}) => {
  const { outcome, files } = await puller()({ list: listOf(listed), data: dataOf(sent), ...rest })
  expect(outcome).toMatchObject({ _tag: "PullError", message: expect.stringContaining("NOT PULLED") })
  expect(files).toEqual(UNTOUCHED)
})

it("gives up on a box that falls silent", async () => {
  vi.stubEnv("BOXSYNC_STALL_MS", "200")
  onTestFinished(() => void vi.unstubAllEnvs())
  const { outcome, files } = await puller()({ list: listOf([good]), data: dataOf([good]), ending: "silence" })
  expect([outcome.message, files]).toEqual([expect.stringContaining("Nothing moved"), UNTOUCHED])
})

it.each([
  ["an edit", "keep", { "target/keep": "edit" }],
  ["a new file", "a", { "target/a": "edit" }],
  ["a link", "b/x", { "target/b": { link: "../outside" } }],
])("spares %s that is made during the download, even when forced", async (_, path, made) => {
  const meanwhile = (around) => write(around, made)
  const { outcome, files } = await puller()({ list: listOf([file(path)]), data: dataOf([file(path)]), meanwhile })
  expect([outcome._tag, files]).toEqual(["PullError", { ...UNTOUCHED, ...made }])
})

it("says so when it has placed only some of the files", async () => {
  const [sent, made] = [[good, file("b/y")], { "target/b": { link: "../outside" } }]
  const meanwhile = (around) => write(around, made)
  const { outcome, files } = await puller()({ list: listOf(sent), data: dataOf(sent), meanwhile })
  expect(outcome).toMatchObject({ message: expect.stringContaining("PULLED IN PART: 1 of 2"), paths: ["b/y"] })
  expect(files).toEqual({ ...UNTOUCHED, ...made, "target/a": "good" })
})

it("ends with a typed error or with verified files, whichever bytes are damaged", async () => {
  const attempt = puller()
  const honest = [good, file("b/c", "good")]
  const damage = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 3, 46, 47, 127, 255)), { maxLength: 2 })
  const damaged = (bytes, places) => {
    for (const [at, byte] of places) bytes[at % bytes.length] = byte
    return bytes
  }
  const property = fc.asyncProperty(damage, damage, async (inList, inData) => {
    const { outcome, files } = await attempt({
      list: damaged(listOf(honest), inList),
      data: damaged(dataOf(honest), inData),
    })
    expect(files).toEqual(outcome.ok ? { ...UNTOUCHED, "target/a": "good", "target/b/c": "good" } : UNTOUCHED)
    if (!outcome.ok) expect(outcome._tag).toBe("PullError")
  })
  await fc.assert(property, { seed: 10, numRuns: 150 })
})
