import { mkdirSync, symlinkSync, writeFileSync } from "node:fs"
import { fileURLToPath, pathToFileURL } from "node:url"
import { figure } from "../figure.mjs"
import { race } from "../measure.mjs"
import { commitAll, remove, run, script } from "../process.mjs"

const MODULES = fileURLToPath(new URL("../../node_modules", import.meta.url))
const VITEST = "node_modules/.bin/vitest"
const FILES = 30
const SOURCES = 10

const testFile = (source) => `import { expect, it } from "vitest"
import { size } from "../src/${source}.mjs"
it("has a size", () => expect(size).toBe(5000))
for (let at = 0; at < 50; at++) it("sorts " + at, () => void Array.from({ length: size }, (_, n) => (n * 7919) % 5003).sort())
`

/** A Vitest suite of 30 files, and an edit that one in ten reaches. */
export const quick = async (bench) => {
  const folder = `${bench.folder}/quick`
  const cwd = `${folder}/app`
  await remove(folder)
  for (const name of ["src", "test"]) mkdirSync(`${cwd}/${name}`, { recursive: true })
  let edits = 0
  const edit = (source, size) =>
    writeFileSync(`${cwd}/src/${source}.mjs`, `export const size = ${size} // ${edits++}\n`)
  for (let source = 0; source < SOURCES; source++) edit(source, 5000)
  for (let file = 0; file < FILES; file++) writeFileSync(`${cwd}/test/${file}.test.mjs`, testFile(file % SOURCES))
  writeFileSync(`${cwd}/package.json`, "{}")
  symlinkSync(MODULES, `${cwd}/node_modules`)
  await commitAll(cwd)

  const client = (await import(pathToFileURL(`${bench.dist}/promise.js`))).createClient()
  bench.cleanup.add(() => client.close())
  const request = { id: `dir:${folder}/box`, localPath: cwd, cmd: `${VITEST} run`, setup: false }
  const checking = (flags, wanted) => async () => {
    const { verdict } = await client.check({ ...request, ...flags })
    if (verdict !== wanted) throw new Error(`The verdict is ${verdict}, and should be ${wanted}.`)
  }
  const bare = (words) => () => run(script(`${VITEST} ${words} >/dev/null 2>&1 || :`), { cwd })
  const after = async (size, ways) => {
    const attempt = async ({ name }) => {
      edit(0, size)
      const began = performance.now()
      await ways[name]()
      return { ms: performance.now() - began }
    }
    return (await race({ tools: Object.keys(ways).map((name) => ({ name })), rounds: bench.rounds(5), attempt })).ms
  }
  const affected = checking({ affected: true }, "passed")
  await affected()
  const of = "the bare command"
  const related = bare("related --run src/0.mjs")
  const harmless = await after(5000, { boxsync: affected, [of]: bare("run"), "vitest related": related })
  const broken = await after(4999, { boxsync: checking({ failFast: true }, "broken"), [of]: bare("run") })
  return [
    figure("An affected check", "ms", harmless, { times: 0.25, of }),
    figure("The same edit broken, with fail-fast", "ms", broken, { times: 0.5, of }),
  ]
}
