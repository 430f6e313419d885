import { mkdirSync, writeFileSync } from "node:fs"
import { warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { race, settle, verify } from "../measure.mjs"
import { remove, run, script } from "../process.mjs"

const ONE = "one box"
const BOXES = 16
const MOST_KB = 300 * 1024
const SHARDS = 4
const [TEST_FILES, WAIT_MS] = [8, 1500]

/** Boxes that last for one row, each behind a slow link of its own. They all run on this machine's cores. */
const boxesFor = async ({ folder, cleanup, logIn }, name, count) => {
  cleanup.add(() => remove(`${folder}/copies/${name}`))
  const boxes = []
  for (let at = 0; at < count; at++) {
    const [host, root] = [`slow-${name}-${at}`, `${folder}/copies/${name}/${at}`]
    await logIn(host, cleanup)
    boxes.push({ root, id: `ssh://${host}${root}` })
  }
  return boxes
}

const idOf = (boxes) => boxes.map(({ id }) => id).join()

export const group = async (bench, tree) => {
  const [single, ...boxes] = await boxesFor(bench, "group", 1 + BOXES)
  const toolFor = async (name, some) => {
    const client = await warmBoxsync(bench, tree, "slow")
    return { name, sync: () => client.sync({ id: idOf(some) }) }
  }
  const tools = [await toolFor("boxsync", boxes), await toolFor(ONE, [single])]
  await settle(tools)
  const attempt = (tool) => {
    tree.edit()
    return tool.sync()
  }
  const { ms } = await race({ tools, rounds: bench.rounds(11), attempt })
  const { clientKB } = await attempt(tools[0])
  for (const { root } of boxes) await verify(tree.path, `${root}/tree`)
  return [
    figure(`One edit to ${BOXES} boxes, warm, slow link`, "ms", ms, { times: 2, of: ONE }),
    figure(`Peak memory here, first sync and edits to ${BOXES} boxes`, "KB", { boxsync: clientKB }, { most: MOST_KB }),
  ]
}

export const shards = async (bench) => {
  const tree = { name: "waiting", path: `${bench.folder}/sources/waiting` }
  mkdirSync(tree.path, { recursive: true })
  await run(script("git init -q"), { cwd: tree.path })
  const test = `require("node:test")("waits", () => require("node:timers/promises").setTimeout(${WAIT_MS}))\n`
  for (let at = 0; at < TEST_FILES; at++) writeFileSync(`${tree.path}/${at}.test.js`, test)

  const [boxes, client] = [await boxesFor(bench, "shards", SHARDS), await warmBoxsync(bench, tree, "slow")]
  const cmd = "node --test --test-concurrency=1 --test-shard={index}/{total}"
  const attempt = async ({ id }) => {
    const answer = await client.check({ id, cmd })
    if (answer.result.tests.passed !== TEST_FILES) throw new Error(`Only ${answer.result.tests.passed} tests passed`)
    return answer
  }
  const tools = [
    { name: "boxsync", id: idOf(boxes) },
    { name: ONE, id: idOf(boxes.slice(0, 1)) },
  ]
  await client.sync({ id: tools[0].id })
  const { ms } = await race({ tools, rounds: bench.rounds(3), attempt })
  const work = `Check of ${TEST_FILES} tests that wait ${WAIT_MS / 1000} s, on ${SHARDS} boxes, slow link`
  return [figure(work, "ms", ms, { times: 0.35, of: ONE })]
}
