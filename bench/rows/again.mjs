import { once } from "node:events"
import { setTimeout } from "node:timers/promises"
import { Worker } from "node:worker_threads"
import { boxsync, residentBoxsync, warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { metered, race, settle, syncOnce, verify, weighedOnBox } from "../measure.mjs"
import { rsync, unison } from "../peers.mjs"
import { run } from "../process.mjs"
import { MOST_KB } from "./first.mjs"

const WARM = "boxsync, warm"
const TRUSTING = "boxsync, warm, events alone"
const RESIDENT = "boxsync, resident"
const SWEEPS = "boxsync, sweeps alone"
const MOST_BYTES = 2000
/** The resident process gives memory back after 3 s. */
const IDLE_MS = 5000
const BY_COMMAND = { mid: { times: 1 }, large: { times: 0.4 } }

const trusting = (bench, tree) =>
  warmBoxsync(bench, tree, "fast", { name: TRUSTING, place: "trusting", variables: { BOXSYNC_JOURNAL: "1" } })

const everyWay = async (bench, tree, host) => [
  boxsync(bench, tree),
  residentBoxsync(bench, tree),
  await warmBoxsync(bench, tree, host),
]

/** Races `ours` and the peers, once all copies are up to date. */
const raceWithPeers = async (bench, tree, host, { ours, rounds = tree.name === "large" ? 5 : 15, attempt }) => {
  const tools = [...ours, ...bench.peers(tree, rsync, unison)]
  await settle(tools, host)
  return race({ tools, rounds: bench.rounds(rounds), tree, attempt })
}

export const unchanged = async (bench, tree) => {
  const attempt = (tool) => syncOnce(tool, "fast")
  const { ms } = await raceWithPeers(bench, tree, "fast", { ours: await everyWay(bench, tree, "fast"), attempt })
  return [
    figure("No change, command", "ms", ms, BY_COMMAND[tree.name], RESIDENT),
    figure("No change, command, no resident", "ms", ms),
    figure("No change, warm", "ms", ms, {}, WARM),
  ]
}

/** What looking at every file on both sides takes in Node, with nothing else to do. No sync that looks can be quicker. */
const bareSweeps = async (bench, tree, copy) => {
  const paths = (await run(["git", "-C", tree.path, "ls-files", "-z"])).split("\0").slice(0, -1)
  const sides = [tree.path, copy].map((folder) => {
    const workerData = paths.map((path) => `${folder}/${path}`)
    const worker = new Worker(new URL("../stat-loop.mjs", import.meta.url), { workerData })
    bench.cleanup.add(() => worker.terminate())
    return worker
  })
  const sync = async () => {
    const began = performance.now()
    for (const side of sides) side.postMessage("look")
    await Promise.all(sides.map((side) => once(side, "message")))
    return { ms: performance.now() - began }
  }
  return { name: SWEEPS, sync, copy: tree.path }
}

export const edit = async (bench, tree) => {
  const attempt = (tool) => {
    tree.edit()
    return syncOnce(tool, "fast")
  }
  const ours = [...(await everyWay(bench, tree, "fast")), await trusting(bench, tree)]
  await syncOnce(ours[0], "fast")
  ours.push(await bareSweeps(bench, tree, ours[0].copy))
  const { ms } = await raceWithPeers(bench, tree, "fast", { ours, attempt })
  const isLarge = tree.name === "large"
  return [
    figure("One edit, command", "ms", ms, BY_COMMAND[tree.name], RESIDENT),
    figure("One edit, command, no resident", "ms", ms, isLarge ? { times: 1.5 } : {}),
    figure("One edit, warm", "ms", ms, { times: isLarge ? 0.4 : 0.35 }, WARM),
    figure("One edit, warm, BOXSYNC_JOURNAL=1", "ms", ms, isLarge ? { times: 0.06 } : {}, TRUSTING),
    figure("A bare lstat of each file, on both sides at once", "ms", ms, {}, SWEEPS),
  ]
}

const AS_BENCH = ["user.name=bench", "user.email=bench@example.invalid", "gc.auto=0", "maintenance.auto=false"]

export const staged = async (bench, tree) => {
  const git = (...args) => run(["git", "-C", tree.path, ...AS_BENCH.flatMap((setting) => ["-c", setting]), ...args])
  const head = (await git("rev-parse", "HEAD")).trim()
  bench.cleanup.add(() => git("reset", "-q", "--hard", head))
  const attempt = async (tool) => {
    const after = async (...args) => {
      tree.edit()
      await git(...args)
      return (await syncOnce(tool, "fast")).ms
    }
    return { added: await after("add", "-u"), committed: await after("commit", "-qam", "edit") }
  }
  // The look at every file would hide what following the index costs.
  const ours = [await trusting(bench, tree)]
  const { added, committed } = await raceWithPeers(bench, tree, "fast", { ours, attempt })
  const target = { times: tree.name === "large" ? 0.2 : 0.5 }
  return [
    figure("One edit, warm, after git add, BOXSYNC_JOURNAL=1", "ms", added, target, TRUSTING),
    figure("One edit, warm, after git commit, BOXSYNC_JOURNAL=1", "ms", committed, target, TRUSTING),
  ]
}

export const wire = async (bench, tree) => {
  const attempt = async (tool) => {
    // The tool before this one has made an edit.
    await syncOnce(tool, "slow")
    const same = await metered(bench, () => syncOnce(tool, "slow"))
    tree.edit()
    const edited = await metered(bench, () => syncOnce(tool, "slow"))
    return { bytes: same.bytes, trips: same.trips, editTrips: edited.trips, editMs: edited.ms }
  }
  const ours = [boxsync(bench, tree), await warmBoxsync(bench, tree, "slow")]
  const { bytes, trips, editTrips, editMs } = await raceWithPeers(bench, tree, "slow", { ours, rounds: 1, attempt })
  return [
    figure("Bytes, no change, command, no resident", "bytes", bytes, { most: MOST_BYTES }),
    figure("Bytes, no change, warm", "bytes", bytes, { most: MOST_BYTES }, WARM),
    figure("Round trips, no change, warm", "count", trips, { most: 1 }, WARM),
    figure("Round trips, one edit, warm", "count", editTrips, { most: 2 }, WARM),
    figure("One edit, warm, slow link", "ms", editMs, {}, WARM),
  ]
}

export const idle = async (bench, tree) => {
  const tool = residentBoxsync(bench, tree)
  await tool.forget()
  for (let round = 0; round < 50; round++) {
    tree.edit()
    await syncOnce(tool, "fast")
  }
  await verify(tree.path, tool.copy)
  await setTimeout(IDLE_MS)
  const values = { boxsync: await tool.residentKB() }
  return [figure("Memory of the idle resident, after 50 edits", "KB", values, { most: 100 * 1024 })]
}

export const memory = async (bench, tree) => {
  await syncOnce(boxsync(bench, tree, { place: "warm" }), "fast")
  const { clientKB, boxKB } = await weighedOnBox(bench, async () => {
    const client = await warmBoxsync(bench, tree, "weighed")
    for (let round = 0; round < 50; round++) {
      tree.edit()
      await client.sync()
    }
    const last = await client.sync()
    await verify(tree.path, client.copy)
    await client.close()
    return last
  })
  return [
    figure("Peak memory here, 50 warm edits", "KB", { boxsync: clientKB }, { most: MOST_KB[tree.name] }),
    figure("Peak memory on the box, 50 warm edits", "KB", { boxsync: boxKB }, { most: MOST_KB[tree.name] }),
  ]
}
