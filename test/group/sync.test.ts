import { existsSync, writeFileSync } from "node:fs"
import * as Effect from "effect/Effect"
import * as Stream from "effect/Stream"
import { expect, it, onTestFinished, vi } from "vitest"
import { addBox, checkBox, forward, listBoxes, listDests } from "../../src/front/operations/boxes.ts"
import { exec, listJobs } from "../../src/front/operations/exec.ts"
import { pull } from "../../src/front/operations/pull.ts"
import { run as runOn } from "../../src/front/operations/run.ts"
import { sync } from "../../src/front/operations/sync.ts"
import { watch } from "../../src/front/operations/watch.ts"
import { HashCache } from "../../src/fs/hash-cache.ts"
import { Git } from "../../src/git/service.ts"
import { client, named } from "../support/client.ts"
import { read, repo, scratch, write } from "../support/disk.ts"
import { DEAD, groupOf } from "./support.ts"

const FILES = { a: "one", "sub/b": "two" }

/** A box that starts to answer once a file exists. */
const lateBox = async () => {
  const [root, gate] = [scratch(), `${scratch()}/open`]
  const id = await named({ root, command: ["sh", "-c", 'until [ -e "$0" ]; do sleep 0.05; done; exec "$@"', gate] })
  const open = () => writeFileSync(gate, "")
  onTestFinished(open)
  return { id, root, open }
}

it("selects once and hashes each file once for all boxes, and sends each what it lacks", async () => {
  const [{ run }, { id, ids, roots }, localPath] = [client(), groupOf(3), repo(FILES)]
  await run(sync({ id: ids[0], localPath, dest: "app" }))
  write(localPath, { a: "edited", "sub/b": "two" })
  const [reads, selected] = [vi.spyOn(HashCache.prototype, "read"), []]
  onTestFinished(() => reads.mockRestore())
  const counted = Effect.updateService(sync({ id, localPath, dest: "app", baseline: "HEAD" }), Git, (git) => ({
    ...git,
    select: (choice, field) => Effect.tap(git.select(choice, field), () => selected.push(field)),
  }))

  const result = await run(counted)
  expect(selected.sort()).toEqual(["baseline", "commit"])
  expect(reads.mock.calls.map(([path]) => path).sort()).toEqual(["a", "sub/b"])
  expect(result).toMatchObject({ ok: true, boxes: [1, 2, 2].map((sentFiles, at) => ({ id: ids[at], sentFiles })) })
  for (const root of roots) {
    expect(read(`${root}/app`)).toEqual({ ...FILES, a: "edited" })
    expect(read(`${root}/app-baseline`)).toEqual(FILES)
  }
})

it("finishes the other boxes while one is slow, and names one that is dead", async () => {
  const [{ run }, { ids, roots }, late] = [client(), groupOf(1), await lateBox()]
  const onSynced = (_, box) => {
    if (box !== ids[0]) return
    expect([read(`${roots[0]}/app`), existsSync(`${late.root}/app`)]).toEqual([FILES, false])
    late.open()
  }
  const result = await run(
    sync({ id: [late.id, DEAD, ...ids].join(), localPath: repo(FILES), dest: "app" }, { onSynced }),
  )
  expect(result).toMatchObject({
    ok: false,
    notes: [`Not ok on ${DEAD}.`],
    boxes: [{ id: late.id, ok: true }, { id: DEAD, ok: false, error: { tag: "NotSyncedError" } }, { ok: true }],
  })
  expect(read(`${late.root}/app`)).toEqual(FILES)
})

it("is not green when its shards got different versions of a file", async () => {
  const [{ run }, { id }, late, localPath] = [client(), groupOf(1), await lateBox(), repo(FILES)]
  const onSynced = () => {
    write(localPath, { a: "edited meanwhile" })
    late.open()
  }
  const result = await run(runOn({ id: `${id},${late.id}`, localPath, dest: "app", cmd: ": {index}" }, { onSynced }))
  expect(result).toMatchObject({ ok: false, noteCodes: ["boxes-differ"], boxes: [{ ok: true }, { ok: true }] })
  expect(result.exec).toBeUndefined()
})

it("fails with what each box said, if none has a result", async () => {
  const error = await client().fail(sync({ id: `${DEAD},${DEAD}2`, localPath: repo(FILES), dest: "app" }))
  expect(error).toMatchObject({ _tag: "NotSyncedError", partial: false })
  expect(error.message.match(/^\[.*?\] NOT SYNCED/gm)).toEqual([`[${DEAD}] NOT SYNCED`, `[${DEAD}2] NOT SYNCED`])
})

it("runs a shard on each box, with the same input, and fails if one does", async () => {
  const [{ run }, { id, ids }] = [client(), groupOf(2)]
  const request = { id, localPath: repo(FILES), dest: "app" }
  const cmd = 'echo {index}/{total} $BOXSYNC_INDEX/$BOXSYNC_TOTAL "$(cat)"; exit $(({index} * 7 - 7))'
  const input = (async function* () {
    yield Buffer.from("piped")
  })()
  expect(await run(runOn({ ...request, cmd }, { input }))).toMatchObject({
    ok: false,
    exec: { exitCode: 7 },
    boxes: [
      { id: ids[0], ok: true, exec: { stdout: "1/2 1/2 piped\n" } },
      { id: ids[1], ok: false, exec: { stdout: "2/2 2/2 piped\n" } },
    ],
  })
  const short = await run(runOn({ ...request, id: `${ids[0]},${DEAD}`, cmd: "true" }))
  expect([short.ok, short.sync.ok, short.exec]).toEqual([false, false, undefined])

  // On one box, only the project's own command is a shard.
  write(request.localPath, { "boxsync.json": '{"cmd": "echo {index}/{total}"}' })
  const alone = (cmd?) => run(runOn({ ...request, id: ids[0], cmd }))
  expect([(await alone("echo {index}")).exec.stdout, (await alone()).exec.stdout]).toEqual(["{index}\n", "1/1\n"])
  expect(await alone()).not.toHaveProperty("boxes")
})

it("gives a group a name, and checks each of its boxes", async () => {
  const [{ run, fail }, { id, ids }] = [client(), groupOf(2)]
  await run(addBox({ name: "pool", address: id }))
  expect((await run(listBoxes({}))).boxes).toContainEqual({ id: "pool", kind: "group", default: false })
  expect(await run(checkBox({ id: "pool" }))).toMatchObject({ ok: true, boxes: ids.map((id) => ({ id, ok: true })) })
  expect((await fail(addBox({ name: "outer", address: "pool,local" }))).message).toContain("cannot hold another")
  expect((await fail(addBox({ name: "other", address: id, node: "/bin/node" }))).field).toBe("node")
})

it("refuses what makes no sense on a group, before anything is sent", async () => {
  const [{ fail }, { id, ids, roots }] = [client(), groupOf(2)]
  const request = { id, localPath: repo(FILES), dest: "app" }
  const many = Array.from({ length: 65 }, (_, at) => `${ids[0]}/${at}`).join()
  for (const [field, words, call] of [
    ["id", "is a group", exec({ id, cmd: "true" })],
    ["id", "is a group", pull({ id, path: "app", localPath: scratch() })],
    ["id", "is a group", forward({ id, ports: ["80"] })],
    ["id", "is a group", listJobs({ id })],
    ["id", "is a group", listDests({ id })],
    ["id", "is a group", Stream.runDrain(watch(request))],
    ["pull", "cannot go with a group", runOn({ ...request, cmd: "true", pull: true })],
    ["ports", "cannot go with a group", runOn({ ...request, cmd: "true", ports: ["80"] })],
    ["background", "cannot go with a group", runOn({ ...request, cmd: "true", background: true })],
    ["cmd", "counts on 3 shards", runOn({ ...request, cmd: "jest --shard={index}/3" })],
    ["id", "twice", sync({ ...request, id: `${id},${ids[0]}/` })],
    ["id", "comma too many", sync({ ...request, id: `local,,${id}` })],
    ["id", 'No box is named "nobody"', sync({ ...request, id: `nobody,${id}` })],
    ["id", "may have 64", sync({ ...request, id: many })],
  ])
    expect(await fail(call)).toMatchObject({
      _tag: "InvalidRequestError",
      field,
      message: expect.stringContaining(words),
    })
  expect(roots.map((root) => read(root))).toEqual([{}, {}])
})
