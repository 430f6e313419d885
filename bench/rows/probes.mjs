import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { build } from "esbuild"
import { probes as texts } from "../../scripts/probes.mjs"
import { figure } from "../figure.mjs"
import { race, timed } from "../measure.mjs"
import { remove, script } from "../process.mjs"

const HERE = fileURLToPath(new URL("../../", import.meta.url))
const FILES = 20
const TESTS = 50

const SUITES = [
  { runner: "node --test", line: "node --test", heading: `import { it } from "node:test"` },
  { runner: "Vitest", line: "vitest run", heading: `import { it } from "vitest"` },
  { runner: "Jest", line: `jest --testRegex '\\.cjs$'`, heading: "", ending: "cjs" },
  { runner: "Mocha", line: "mocha", heading: "" },
]

/** Each test works for about a millisecond. */
const fileOf = ({ heading }) => `${heading}
for (let at = 0; at < ${TESTS}; at++)
  it("sorts " + at, () => void Array.from({ length: 5000 }, (_, index) => (index * 7919) % 5003).sort())`

const loadAttach = async (outfile) => {
  await build({ entryPoints: [`${HERE}src/runners/attach.ts`], bundle: true, platform: "node", format: "esm", outfile })
  return (await import(outfile)).attach
}

/** A suite of 1,000 quick tests with its runner's probe, beside the same suite without. */
export const probes = async (bench) => {
  const folder = `${bench.folder}/probes`
  bench.cleanup.add(() => remove(folder))
  const attach = await loadAttach(`${folder}/attach.mjs`)
  const env = { ...process.env, PATH: `${HERE}node_modules/.bin:${process.env.PATH}` }
  const figures = []
  for (const [at, suite] of SUITES.entries()) {
    const tree = `${folder}/tree-${at}`
    const observed = `${folder}/observed-${at}`
    for (const inner of ["test", "node_modules"]) mkdirSync(join(tree, inner), { recursive: true })
    symlinkSync(`${HERE}node_modules/vitest`, `${tree}/node_modules/vitest`)
    writeFileSync(`${tree}/package.json`, "{}")
    for (let file = 0; file < FILES; file++)
      writeFileSync(`${tree}/test/${file}.test.${suite.ending ?? "mjs"}`, fileOf(suite))
    const interpreter = { words: [process.execPath], variables: {} }
    const settings = { tree, interpreter, shell: "/bin/sh", goesOn: false, idleSec: 20 }
    const argv = script(`cd "$1" && ${suite.line}`, tree)
    const tools = [
      { name: "boxsync", env: attach(observed, texts, settings, env) },
      { name: "no probe", env },
    ]
    await timed(argv, tools[0].env)
    const ended = readFileSync(`${observed}/events.jsonl`, "utf8").split('"ended"').length - 1
    if (ended !== FILES * TESTS) throw new Error(`The probe of ${suite.runner} reported ${ended} tests.`)
    const { ms } = await race({ tools, rounds: bench.rounds(9), attempt: (tool) => timed(argv, tool.env) })
    figures.push(figure(`${suite.runner} with its probe`, "ms", ms, { times: 1.03, of: "no probe" }))
  }
  return figures
}
