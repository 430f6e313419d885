import { mkdirSync, writeFileSync } from "node:fs"
import { buildCommit } from "../../scripts/build-commit.mjs"
import { commandOf } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { race, timed } from "../measure.mjs"
import { commitAll, remove } from "../process.mjs"

const RELEASED = "bf7cac8"
const MB = 311

/** A server's log with a test's line after every thousandth, as a suite prints that does not silence its subject. */
const chatter = () => {
  const lines = Array.from({ length: 10_000 }, (_, at) =>
    at % 1000 === 999
      ? `✓ answers request ${at} (${at % 17} ms)`
      : `2026-01-01T10:00:${String(at % 60).padStart(2, "0")}.000Z info GET /api/items/${at} 200 in ${at % 97} ms, request ${at * 7919}`,
  )
  return `${lines.join("\n")}\n`
}

/** Comparing two runs that each print 311 MB, beside the first release and beside one run without a comparison. */
export const output = async (bench) => {
  const folder = `${bench.folder}/output`
  bench.cleanup.add(() => remove(folder))
  const [source, text] = [`${folder}/source`, chatter()]
  mkdirSync(source, { recursive: true })
  writeFileSync(`${source}/log`, text)
  await commitAll(source)
  writeFileSync(`${source}/new`, "")

  const cmd = `for n in $(seq ${Math.round((MB * 2 ** 20) / text.length)}); do cat log; done`
  const tool = (name, build, ...flags) => {
    const box = ["--box", `dir:${folder}/${name}`, "--json", ...flags]
    return { name, go: () => timed([...commandOf(build), "run", source, "app", ...box, "--", cmd]) }
  }
  const released = { dist: buildCommit(RELEASED, `${folder}/built`) }
  const tools = [
    tool("boxsync", bench, "--baseline", "HEAD"),
    { ...tool(RELEASED, released, "--baseline", "HEAD"), rounds: 1 },
    tool("one plain run", bench),
  ]
  const { ms } = await race({ tools, rounds: bench.rounds(3), attempt: ({ go }) => go() })
  return [figure(`Compare ${MB} MB of output from each tree`, "ms", ms, { times: 0.33, of: RELEASED })]
}
