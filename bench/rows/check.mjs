import { writeFileSync } from "node:fs"
import { warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { race } from "../measure.mjs"

const INSTALLED_FILES = 20_000

/** What it costs to see that an install is as it was, beside a check of the same tree without one. */
export const cleaning = async (bench, tree) => {
  const client = await warmBoxsync(bench, tree, "fast")
  const fill = `mkdir -p node_modules && cd node_modules && for p in $(seq 400); do mkdir -p $p && (cd $p && touch $(seq ${INSTALLED_FILES / 400})); done`
  const setup = [{ cmd: fill, inputs: ["boxsync.json"], out: ["node_modules"] }]
  writeFileSync(`${tree.path}/boxsync.json`, JSON.stringify({ setup }))
  await client.check({ cmd: "true", dest: "by-hand", setup: false })
  await client.exec(`cd by-hand && ${fill}`)
  const cmd = "test -d node_modules"
  const tools = [
    { name: "made", go: () => client.check({ cmd, dest: "by-step" }) },
    { name: "cloned", go: () => client.check({ cmd, dest: "by-hand", setup: false, baselineCopy: ["node_modules"] }) },
    { name: "without", go: () => client.check({ cmd: "true", setup: false }) },
  ]
  for (const tool of [...tools, ...tools]) await tool.go()
  const { ms } = await race({ tools, rounds: bench.rounds(15), attempt: (tool) => tool.go() })
  await client.exec("rm -r by-hand/node_modules")
  const added = (work, ms) => figure(work, "ms", { boxsync: ms }, { most: 100 })
  return [
    added("What keeping an install clean adds to a check", ms.made - ms.without),
    added("The same for one made in dest by hand, which is looked at twice", ms.cloned - ms.without),
  ]
}

export const check = async (bench, tree) => {
  const client = await warmBoxsync(bench, tree, "fast")
  const cmd = "sleep 0.1"
  const tools = [
    { name: "boxsync", go: () => client.check({ cmd }) },
    { name: "the bare command", go: () => client.exec(cmd) },
  ]
  for (const tool of [...tools, ...tools]) await tool.go()
  const { ms } = await race({ tools, rounds: bench.rounds(15), attempt: (tool) => tool.go() })
  return [figure("A passing check, warm", "ms", ms, { most: Math.round(ms["the bare command"] + 150) })]
}
