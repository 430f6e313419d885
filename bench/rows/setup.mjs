import { lstatSync, readFileSync, writeFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { metered, race, timed } from "../measure.mjs"
import { remove, run, script } from "../process.mjs"

const NPM_CI = "npm ci --ignore-scripts --no-audit --no-fund --offline"

/** Without an address for each package, npm reads the registry's whole record of it, and takes many times as long. */
const addAddresses = async (file) => {
  const [lock, registry] = [JSON.parse(readFileSync(file, "utf8")), await run(["npm", "config", "get", "registry"])]
  for (const [path, entry] of Object.entries(lock.packages).filter(([, { integrity }]) => integrity)) {
    const name = entry.name ?? path.split("node_modules/").at(-1)
    entry.resolved = `${registry.trim().replace(/\/$/, "")}/${name}/-/${name.split("/").at(-1)}-${entry.version}.tgz`
  }
  writeFileSync(file, JSON.stringify(lock, undefined, 2))
}

/** A clone of this project, whose one step is its install. npm's cache must hold its packages, as after `npm ci`. */
const ownClone = async ({ folder }) => {
  const path = `${folder}/sources/project`
  await remove(path, `${path}-second`)
  await run(["git", "clone", "-q", fileURLToPath(new URL("../..", import.meta.url)), path])
  await addAddresses(`${path}/package-lock.json`)
  // The box has a home of its own, and must get its packages as the peer does.
  const [cache, userconfig] = await Promise.all(
    ["cache", "userconfig"].map((key) => run(["npm", "config", "get", key])),
  )
  const env = { npm_config_cache: cache.trim(), npm_config_userconfig: userconfig.trim() }
  writeFileSync(`${path}/boxsync.json`, JSON.stringify({ cmd: "true", setup: [{ cmd: NPM_CI, env }] }))
  await run(script("git add -A && git -c user.name=bench -c user.email=bench@example.invalid commit -qm a"), {
    cwd: path,
  })
  return { name: "project", path }
}

const expecting = (state) => (answer) => {
  const found = answer.result.setup?.[0].state
  if (found !== state) throw new Error(`The step was to be ${state}, and is ${found}`)
  return answer
}

export const setup = async (bench) => {
  const tree = await ownClone(bench)
  const second = `${tree.path}-second`
  await run(["git", "worktree", "add", "-q", "--detach", second], { cwd: tree.path })
  const npmCi = () => timed(script(`cd "$1" && ${NPM_CI}`, second))
  await npmCi()
  const client = await warmBoxsync(bench, tree, "fast")
  await client.forget()
  await client.run()

  const { ms: warm } = await race({
    tools: [
      { name: "with", go: () => client.run().then(expecting("current")) },
      { name: "without", go: () => client.run({ setup: false }) },
    ],
    rounds: bench.rounds(31),
    attempt: (tool) => tool.go(),
  })

  let count = 0
  const ready = (by) => by.run({ localPath: second, dest: `second-${++count}` }).then(expecting("restored"))
  const { ms } = await race({
    tools: [
      { name: "boxsync", go: () => ready(client) },
      { name: "npm ci", go: () => remove(`${second}/node_modules`).then(npmCi) },
    ],
    rounds: bench.rounds(5),
    attempt: (tool) => tool.go(),
  })

  const slow = await warmBoxsync(bench, tree, "slow")
  await slow.run()
  const { bytes } = await metered(bench, () => ready(slow))
  const files = (await run(["git", "ls-files", "-z"], { cwd: second })).split("\0").slice(0, -1)
  const size = files.reduce((sum, file) => sum + lstatSync(`${second}/${file}`).size, 0)
  const share = { times: 0.02, of: "the tree" }
  return [
    figure("What current steps add to a warm run", "ms", { boxsync: warm.with - warm.without }, { most: 100 }),
    figure("A second worktree, synced and installed", "ms", ms, { times: 0.25, of: "npm ci" }),
    figure("Bytes, a second worktree", "bytes", { boxsync: bytes, "the tree": size }, share),
  ]
}
