import { boxsync, residentBoxsync, serve, warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { metered, race, startAfresh, syncOnce, weighed } from "../measure.mjs"
import { rsync, rsyncCompressed, tar, tarCompressed, unison } from "../peers.mjs"
import { remove } from "../process.mjs"

export const MOST_KB = { mid: 150 * 1024, large: 400 * 1024 }

const afresh = (attempt) => async (tool) => {
  await startAfresh(tool)
  return attempt(tool)
}

/** A new root for each turn. The last one is removed when the next is made, or when the row ends. */
const freshRoots = (bench, stem) => {
  let turn = 0
  const root = () => `${stem}-${turn}`
  bench.cleanup.add(() => remove(root()))
  return { root, renew: () => remove(root()).then(() => turn++) }
}

/**
 * The command with a resident process that has synced the tree to another box. In each turn's root it has no
 * connection and no agent, and remembers nothing.
 */
const toNewBoxes = async (bench, tree) => {
  const tool = residentBoxsync(bench, tree)
  const { root, renew } = freshRoots(bench, tool.root)
  const fresh = {
    ...tool,
    argv: (host) => tool.argv(host).map((word) => word.replace(tool.root, root())),
    get copy() {
      return `${root()}/tree`
    },
    forget: renew,
  }
  await tool.forget()
  await syncOnce(fresh, "fast")
  return fresh
}

/** A library client that has synced the tree to another box, and has run one command on each new one. */
const connectedToNewBoxes = async (bench, tree) => {
  const client = await warmBoxsync(bench, tree, "fast", { place: "connected" })
  const { root, renew } = freshRoots(bench, client.root)
  const id = () => `ssh://fast${root()}`
  const fresh = {
    name: client.name,
    sync: () => client.sync({ id: id() }),
    get copy() {
      return `${root()}/tree`
    },
    forget: () => renew().then(() => client.exec("true", { id: id() })),
  }
  await client.forget()
  await fresh.sync()
  return fresh
}

export const first = async (bench, tree) => {
  const isLarge = tree.name === "large"
  const others = bench.peers(tree, unison, tar).map((tool) => ({ ...tool, rounds: isLarge ? 1 : 3 }))
  const resident = await toNewBoxes(bench, tree)
  // A client keeps the agents of its earlier turns, whose memory the large tree's copies need.
  const warm = isLarge ? [] : [await connectedToNewBoxes(bench, tree)]
  const { ms, clientKB, boxKB } = await race({
    tools: [boxsync(bench, tree), resident, ...warm, ...bench.peers(tree, rsync), ...others],
    rounds: bench.rounds(isLarge ? 2 : 5),
    tree,
    attempt: afresh((tool) => ([resident, ...warm].includes(tool) ? syncOnce(tool, "fast") : weighed(bench, tool))),
  })
  return [
    ...warm.map(({ name }) => figure("First sync, warm", "ms", ms, { times: 1.1, of: "rsync -a" }, name)),
    figure("First sync, resident running", "ms", ms, { times: 1.1, of: "rsync -a" }, resident.name),
    figure("First sync", "ms", ms, { times: isLarge ? 1.15 : 1.5, of: "rsync -a" }),
    figure("Peak memory here, first sync", "KB", clientKB, { most: MOST_KB[tree.name] }),
    figure("Peak memory on the box, first sync", "KB", boxKB, { most: MOST_KB[tree.name] }),
  ]
}

export const slow = async (bench, tree) => {
  const resident = await toNewBoxes(bench, tree)
  const { ms, bytes } = await race({
    tools: [boxsync(bench, tree), resident, ...bench.peers(tree, rsyncCompressed, tarCompressed)],
    rounds: bench.rounds(3),
    tree,
    attempt: afresh((tool) => metered(bench, () => syncOnce(tool, "slow"))),
  })
  return [
    figure("First sync, slow link", "ms", ms, { times: 1, of: "rsync -az" }),
    figure("First sync, slow link, resident running", "ms", ms, { times: 1, of: "rsync -az" }, resident.name),
    figure("Bytes, first sync, slow link", "bytes", bytes),
  ]
}

export const http = async (bench, tree) => {
  const served = boxsync(bench, tree, { place: "http" })
  const { ms } = await race({
    tools: [
      { ...served, host: await serve(bench, served) },
      { ...boxsync(bench, tree, { name: "over ssh" }), host: "fast" },
    ],
    rounds: bench.rounds(3),
    tree,
    attempt: afresh((tool) => syncOnce(tool, tool.host)),
  })
  return [figure("First sync over HTTP", "ms", ms, { times: 1.25, of: "over ssh" })]
}
