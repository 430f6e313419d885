import { commandOf, warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { race, timed } from "../measure.mjs"
import { run, script } from "../process.mjs"

const raceWarmedUp = async (bench, tools) => {
  for (const tool of tools) await tool.go()
  return race({ tools, rounds: bench.rounds(21), attempt: (tool) => tool.go() })
}

export const start = async (bench) => {
  const { ms } = await raceWarmedUp(bench, [
    { name: "boxsync", go: () => timed([...commandOf(bench), "--version"]) },
    { name: "node -e 0", go: () => timed([process.execPath, "-e", "0"]) },
  ])
  return [figure("boxsync --version", "ms", ms, { times: 3.5, of: "node -e 0" })]
}

export const exec = async (bench) => {
  const client = await warmBoxsync(bench, { name: "exec" }, "fast")
  const { ms } = await raceWarmedUp(bench, [
    { name: "boxsync", go: () => client.exec("true") },
    { name: "ssh true", go: () => timed(["ssh", "fast", "true"]) },
  ])
  return [figure("Exec of true, warm", "ms", ms, { times: 1, of: "ssh true" })]
}

const SANDBOX_MS = 30

export const sandbox = async (bench) => {
  const tree = { name: "sandbox", path: `${bench.folder}/sources/sandbox` }
  await run(script('mkdir -p "$1" && git init -q "$1" && echo text >"$1/file"', tree.path))
  const client = await warmBoxsync(bench, tree, "fast")
  const { ms } = await raceWarmedUp(bench, [
    { name: "boxsync", go: () => client.run({ id: "sandbox", cmd: "true" }) },
    { name: "on local", go: () => client.run({ id: "local", cmd: "true" }) },
  ])
  return [figure("Run of true in the sandbox, warm", "ms", ms, { most: ms["on local"] + SANDBOX_MS })]
}
