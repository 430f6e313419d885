import * as fs from "node:fs"
import { dirname } from "node:path"
import * as Effect from "effect/Effect"
import * as fc from "effect/FastCheck"
import { beforeEach, expect, test, vi } from "vitest"
import { Box } from "../../src/box/service.ts"
import { addBox, listBoxes, removeBox } from "../../src/front/operations/boxes.ts"
import { client } from "../support/client.ts"
import { scratch, write } from "../support/disk.ts"

/** Version 1 of the format, which every later boxsync must read. */
const SAMPLE = `{
  "version": 1,
  "boxes": {
    "dev": {
      "address": "ssh://me@dev/srv/work",
      "node": "/opt/node/bin/node"
    },
    "hosted": {
      "address": "http://box.example:8000",
      "tokenEnv": "HOSTED_TOKEN",
      "allowHttp": true
    },
    "vm": {
      "command": [
        "limactl",
        "shell",
        "default"
      ],
      "root": "/work"
    }
  }
}
`
const LISTED = [
  { id: "local", kind: "local", default: true },
  { id: "dev", kind: "ssh", default: false },
  { id: "hosted", kind: "http", default: false },
  { id: "vm", kind: "command", default: false },
]

let file: string
const save = (text: string | Buffer) => write(dirname(file), { "boxes.json": text })
const resolve = (id?: string) => Effect.flatMap(Box, (boxes) => boxes.resolve(id))

beforeEach(() => {
  vi.unstubAllEnvs()
  vi.stubEnv("BOXSYNC_HOME", scratch())
  file = `${process.env.BOXSYNC_HOME}/config/boxes.json`
})

test("added boxes are stored in the versioned format, without their tokens", async () => {
  const { run } = client()
  vi.stubEnv("HOSTED_TOKEN", "secret")
  for (const [name, entry] of Object.entries<object>(JSON.parse(SAMPLE).boxes))
    expect(await run(addBox({ name, ...entry }))).toEqual({ ok: true, id: name, file })
  expect(fs.readFileSync(file, "utf8")).toBe(SAMPLE)
  expect(fs.readdirSync(dirname(file))).toEqual(["boxes.json"])
  await run(removeBox({ name: "dev" }))
  expect((await run(listBoxes({}))).boxes).toEqual(LISTED.filter(({ id }) => id !== "dev"))
})

test.for([
  ["as written", SAMPLE],
  ["with a byte-order mark, CRLF and blank lines", `\ufeff\r\n${SAMPLE.replaceAll("\n", "\r\n\r\n")}`],
])("the list reads the same %s", async ([, text]) => {
  save(text)
  expect(await client().run(listBoxes({}))).toEqual({ boxes: LISTED })
})

test.for([
  [SAMPLE.slice(0, 90), "Mend the file"],
  [SAMPLE.replace('"version": 1', '"version": 2'), "A newer boxsync wrote it"],
  [SAMPLE.replace("tokenEnv", "token"), "boxes.hosted.token"],
  [SAMPLE.replace('"/work"', "7"), "boxes.vm.root has the wrong type"],
  ["[]", 'It must look like {"version": 1'],
])("a list that cannot be read is named and left alone, and local still works (%#)", async ([text, fault]) => {
  const { run, fail } = client()
  save(text)
  for (const call of [
    addBox({ name: "x", address: "ssh://x" }),
    removeBox({ name: "dev" }),
    listBoxes({}),
    resolve("dev"),
  ]) {
    const { message } = await fail(call)
    expect(message).toContain(file)
    expect(message).toContain(fault)
  }
  expect(fs.readFileSync(file, "utf8")).toBe(text)
  expect(await run(resolve())).toMatchObject({ id: "local", root: `${process.env.BOXSYNC_HOME}/data/local` })
})

test.for([[""], ["\ufeff\r\n\r\n"]])("a blank list %j is an empty one", async ([text]) => {
  save(text)
  expect(await client().run(listBoxes({}))).toEqual({ boxes: LISTED.slice(0, 1) })
})

test("an entry that makes no sense is named, and can be removed, while the others work", async () => {
  const { run, fail } = client()
  save(SAMPLE.replace("ssh://me@dev", "me@dev"))
  for (const call of [resolve("dev"), listBoxes({})])
    expect((await fail(call)).message).toMatch(/The box dev in .*boxes\.json cannot be used.*box remove dev$/)
  expect(await run(resolve("vm"))).toMatchObject({ kind: "command" })
  await run(removeBox({ name: "dev" }))
  expect((await run(listBoxes({}))).boxes).toHaveLength(3)
})

test.for(["ssh://vm", "local"])("the name %s, written in by hand, is named and can be removed", async (name) => {
  const { run, fail } = client()
  save(SAMPLE.replace('"vm"', `"${name}"`))
  expect((await fail(listBoxes({}))).message).toContain(`boxsync box remove ${name}`)
  await run(removeBox({ name }))
  expect((await run(listBoxes({}))).boxes).toEqual(LISTED.slice(0, 3))
})

test.for([["a file"], [{ link: "nowhere" }]])("a config folder that is %j is named", async ([config]) => {
  write(process.env.BOXSYNC_HOME as string, { config })
  const { message } = await client().fail(addBox({ name: "x", address: "ssh://x" }))
  expect(message).toContain(`The box list ${file} cannot be written`)
})

test("a mangled list gives boxes or a typed error", async () => {
  const { run } = client()
  const edit = fc.tuple(fc.nat(SAMPLE.length), fc.nat(8), fc.oneof(fc.string(), fc.json({ maxDepth: 1 })))
  const property = fc.asyncProperty(edit, async ([at, length, text]) => {
    save(SAMPLE.slice(0, at) + text + SAMPLE.slice(at + length))
    const outcome = await run(Effect.merge(listBoxes({})))
    expect(outcome.boxes?.[0].id ?? outcome._tag).toMatch(/^(local|InvalidRequestError)$/)
  })
  await fc.assert(property, { seed: 1, numRuns: 150 })
})

test("a change waits for the lock's holder, sees what that wrote, and outlives a dead holder", async () => {
  const { run } = client()
  fs.mkdirSync(`${file}.lock`, { recursive: true })
  const adding = run(addBox({ name: "new", address: "docker://new" }))
  await run(Effect.sleep(50))
  save(SAMPLE)
  fs.utimesSync(`${file}.lock`, 1, 1)
  await adding
  expect((await run(listBoxes({}))).boxes.map(({ id }) => id)).toEqual(["local", "dev", "hosted", "new", "vm"])
})

test("a list that is a link stays one", async () => {
  const real = `${write(scratch(), { boxes: SAMPLE })}/boxes`
  write(dirname(file), { "boxes.json": { link: real } })
  await client().run(removeBox({ name: "vm" }))
  expect([fs.readlinkSync(file), fs.readFileSync(real, "utf8").includes("limactl")]).toEqual([real, false])
})

test.for([
  [{ name: "local", address: "ssh://x" }, "name"],
  [{ name: "ssh://x", address: "ssh://x" }, "name"],
  [{ name: "dev", address: "ssh://other" }, "name"],
  [{ name: "x" }, "address"],
  [{ name: "x", address: "dev" }, "address"],
  [{ name: "x", address: "http://box.example" }, "address"],
  [{ name: "x", address: "ssh://x", command: ["env"] }, "command"],
  [{ name: "x", address: "ssh://x", root: "/work" }, "root"],
  [{ name: "x", command: ["env"] }, "root"],
  [{ name: "x", command: ["env"], root: "work" }, "root"],
  [{ name: "x", address: "ssh://x", tokenEnv: "TOKEN" }, "tokenEnv"],
  [{ name: "x", address: "https://x", tokenEnv: "sk_live_a1b2" }, "tokenEnv"],
  [{ name: "x", address: "https://x", token: "secret" }, "token"],
  [{ name: "x", address: "https://x", node: "/bin/node" }, "node"],
] as const)("adding %j is refused for its %s", async ([request, field]) => {
  save(SAMPLE)
  expect(await client().fail(addBox(request))).toMatchObject({ _tag: "InvalidRequestError", field })
  expect(fs.readFileSync(file, "utf8")).toBe(SAMPLE)
})

test("adding the same box again changes nothing", async () => {
  save(SAMPLE)
  await client().run(addBox({ node: "/opt/node/bin/node", name: "dev", address: "ssh://me@dev/srv/work" }))
  expect(fs.readFileSync(file, "utf8")).toBe(SAMPLE)
})

test("an unknown name lists the known ones", async () => {
  save(SAMPLE)
  for (const call of [resolve("constructor"), removeBox({ name: "constructor" })])
    expect((await client().fail(call)).message).toContain("dev, hosted, vm")
})

test("the default is the given box, else BOXSYNC_BOX, else local", async () => {
  const { run } = client()
  const defaults = async (id?: string) => (await run(listBoxes({ id }))).boxes.filter((box) => box.default)
  save(SAMPLE)
  vi.stubEnv("BOXSYNC_BOX", "vm")
  expect(await defaults()).toEqual([{ id: "vm", kind: "command", default: true }])
  expect(await defaults("docker://app")).toEqual([{ id: "docker://app", kind: "docker", default: true }])
  expect(await defaults("missing")).toEqual([])
})

test("every id of one place has the same key", async () => {
  const { run } = client()
  const keyOf = async (id: string) => (await run(resolve(id))).key
  save(SAMPLE)
  expect(await keyOf("dev")).toBe(await keyOf("ssh://me@dev/srv/work/"))
  expect(await keyOf("dev")).not.toBe(await keyOf("ssh://me@dev/srv/other"))
  expect(await keyOf("local")).toBe(await keyOf(`dir:${process.env.BOXSYNC_HOME}/data/local`))
})
