import { randomBytes } from "node:crypto"
import { appendFileSync, readFileSync, writeFileSync } from "node:fs"
import { boxsync, residentBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { metered, race, settle, startAfresh, syncOnce, verify, weighed } from "../measure.mjs"
import { rsync } from "../peers.mjs"
import { generatedTree, randomFileTree } from "../trees.mjs"

const MB = 2 ** 20

export const delta = async (bench) => {
  const tree = await randomFileTree(bench, "delta", 50 * MB)
  const resident = residentBoxsync(bench, tree)
  const tools = [boxsync(bench, tree), resident, ...bench.peers(tree, rsync)]
  for (const tool of tools) {
    await tool.forget()
    await syncOnce(tool, "fast")
  }
  const attempt = async (tool) => {
    // The others' turns have edited the file too.
    await syncOnce(tool, "slow")
    const old = readFileSync(tree.file)
    writeFileSync(tree.file, Buffer.concat([old.subarray(0, 25 * MB), randomBytes(1000), old.subarray(25 * MB)]))
    return metered(bench, () => syncOnce(tool, "slow"))
  }
  const { ms, bytes } = await race({ tools, rounds: bench.rounds(5), tree, attempt })
  return [
    figure("Bytes, 1 kB inserted into 50 MB", "bytes", bytes, { most: 0.5 * MB }),
    figure("1 kB inserted into 50 MB, slow link", "ms", ms, { times: 1.25 }, resident.name),
    figure("1 kB inserted into 50 MB, slow link, no resident", "ms", ms),
  ]
}

export const huge = async (bench) => {
  const tree = await randomFileTree(bench, "huge", 2048 * MB)
  const tool = boxsync(bench, tree)
  bench.cleanup.add(tool.forget)
  await startAfresh(tool)
  const whole = await weighed(bench, tool)
  appendFileSync(tree.file, "edit")
  const edited = await weighed(bench, tool)
  await verify(tree.path, tool.copy)
  const peak = (side) => ({ boxsync: Math.max(whole[side], edited[side]) })
  return [
    figure("Peak memory here, a 2 GB file sent and edited", "KB", peak("clientKB"), { most: 200 * 1024 }),
    figure("Peak memory on the box, a 2 GB file sent and edited", "KB", peak("boxKB"), { most: 200 * 1024 }),
  ]
}

export const scale = async (bench) => {
  const FEW = "4,000 files"
  const [many, few] = [await generatedTree(bench.work, 40_000), await generatedTree(bench.work, 4000)]
  const tools = [
    { ...boxsync(bench, many), tree: many },
    { ...boxsync(bench, few, { name: FEW }), tree: few },
  ]
  const attempt = (tool) => syncOnce(tool, "fast")
  const first = await race({
    tools,
    rounds: bench.rounds(2),
    attempt: (tool) => startAfresh(tool).then(() => attempt(tool)),
  })
  await settle(tools, "fast")
  const again = await race({ tools, rounds: bench.rounds(5), attempt })
  for (const tool of tools) await verify(tool.tree.path, tool.copy)
  return [
    figure("First sync of 40,000 files", "ms", first.ms, { times: 12, of: FEW }),
    figure("No change in 40,000 files, command", "ms", again.ms, { times: 12, of: FEW }),
  ]
}
