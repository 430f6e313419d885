import { lstatSync, mkdirSync, realpathSync, renameSync, writeFileSync } from "node:fs"
import { boxsync, warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { metered, race, settle, syncOnce, timed, verify } from "../measure.mjs"
import { commitAll, remove, run, script } from "../process.mjs"

const LEAST_CLONED_FILES = 5000

export const commit = async (bench, tree) => {
  const tools = [
    boxsync(bench, tree, { flags: ["--commit", "HEAD"], place: "commit" }),
    boxsync(bench, tree, { name: "working tree" }),
  ]
  await settle(tools, "fast")
  const { ms } = await race({ tools, rounds: bench.rounds(11), tree, attempt: (tool) => syncOnce(tool, "fast") })
  return [figure("No change, command with --commit HEAD", "ms", ms, { times: 1.25, of: "working tree" })]
}

export const baseline = async (bench, tree) => {
  const files = (await run(["git", "ls-files", "-z"], { cwd: tree.path })).split("\0").slice(0, -1)
  const size = files.reduce((sum, file) => sum + lstatSync(`${tree.path}/${file}`).size, 0)
  for (const file of files.filter((file) => /^perf\/builtin-.*\.c$/.test(file)).slice(0, 10)) tree.edit(file)
  const tool = boxsync(bench, tree, { place: "baseline" })
  await tool.forget()
  await syncOnce(tool, "slow")
  const { bytes } = await metered(bench, () => timed([...tool.argv("slow"), "--baseline", "HEAD"], tool.env))
  await verify(tree.path, tool.copy)
  await tree.restore()
  await verify(tree.path, `${tool.copy}-baseline`)
  const values = { boxsync: bytes, "the tree": size }
  return [figure("Bytes, first baseline, 10 files differ", "bytes", values, { times: 0.02, of: "the tree" })]
}

export const rename = async (bench, tree) => {
  const client = await warmBoxsync(bench, tree, "fast")
  await client.sync()
  renameSync(`${tree.path}/perf`, `${tree.path}/renamed`)
  const { result } = await client.sync({ prune: true })
  await verify(tree.path, client.copy)
  await tree.restore()
  await client.sync({ prune: true })
  return [figure("Content uploaded, a folder renamed", "bytes", { boxsync: result.uploadedBytes }, { most: 0 })]
}

/** Times a whole warm sync whose only work is to clone this project's own `node_modules`. */
export const clone = async (bench) => {
  const tree = { name: "clone", path: `${bench.folder}/sources/clone` }
  await remove(tree.path)
  mkdirSync(tree.path, { recursive: true })
  writeFileSync(`${tree.path}/package.json`, "{}")
  await commitAll(tree.path)
  const client = await warmBoxsync(bench, tree, "fast")
  await client.forget()
  await client.sync({ baseline: "HEAD" })
  const install = `${client.copy}/node_modules`
  await run(["cp", "-a", realpathSync(new URL("../../node_modules", import.meta.url)), install])
  await run(script('cd "$1" && rm -rf .cache .tmp .vite*', install))
  const count = (await run(["find", install, "-type", "f", "-printf", "."])).length
  if (count < LEAST_CLONED_FILES) throw new Error(`node_modules has only ${count} files. Run npm ci.`)
  const copied = `${client.copy}-copied`
  const { ms } = await race({
    tools: [
      { name: "boxsync", copy: `${client.copy}-baseline/node_modules`, go: () => client.sync({ baseline: "HEAD" }) },
      { name: "cp -a", copy: copied, go: () => timed(["cp", "-a", install, copied]) },
    ],
    rounds: bench.rounds(7),
    tree: { path: install },
    attempt: (tool) => remove(tool.copy).then(tool.go),
  })
  return [figure(`Clone a node_modules of ${count} files`, "ms", ms, { times: 1.5, of: "cp -a" })]
}
