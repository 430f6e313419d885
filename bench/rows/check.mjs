import { warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { race } from "../measure.mjs"

const INSTALLED_FILES = 20_000

/** What it costs to see that an install is as it was, beside a check of the same tree without one. */
export const cleaning = async (bench, tree) => {
  const client = await warmBoxsync(bench, tree, "fast")
  const fill = `mkdir -p node_modules && cd node_modules && for p in $(seq 400); do mkdir -p $p && (cd $p && touch $(seq ${INSTALLED_FILES / 400})); done`
  await client.check({ cmd: "true", dest: "installed" })
  await client.exec(`cd installed && ${fill}`)
  const tools = [
    {
      name: "with",
      go: () => client.check({ cmd: "test -d node_modules", dest: "installed", baselineCopy: ["node_modules"] }),
    },
    { name: "without", go: () => client.check({ cmd: "true" }) },
  ]
  for (const tool of [...tools, ...tools]) await tool.go()
  const { ms } = await race({ tools, rounds: bench.rounds(15), attempt: (tool) => tool.go() })
  await client.exec("rm -r installed/node_modules")
  return [
    figure("What keeping an install clean adds to a check", "ms", { boxsync: ms.with - ms.without }, { most: 100 }),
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
