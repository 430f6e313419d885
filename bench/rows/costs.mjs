import { readFileSync, writeFileSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { figure } from "../figure.mjs"
import { race } from "../measure.mjs"
import { commitAll, remove, run, script } from "../process.mjs"
import { fromNpm, install } from "../verdicts/npm.mjs"

const BARE = "the bare command"
const RED = 'require("node:test")("is red", (t) => t.assert.ok(false))\n'
/** One test file notices the first, and many the second. */
const NARROW_SLIP = ["return route !== null", "return route === null"]
const WIDE_SLIP = ["const originPath = path", "const originPath = path.toLowerCase()"]

/** What each kind of verdict costs on find-my-way, which has 81 test files under `node --test`. */
export const costs = async (bench) => {
  const folder = `${bench.folder}/costs`
  const cwd = `${folder}/app`
  await remove(folder)
  const devDependencies = { proxyquire: "^2", rfdc: "^1" }
  await fromNpm("find-my-way@9.11.0", cwd, { scripts: { test: "node --test" }, devDependencies })
  writeFileSync(`${cwd}/.gitignore`, "node_modules\n")
  await install(cwd)
  const source = readFileSync(`${cwd}/index.js`, "utf8")
  let edits = 0
  const edit = (text = source) => writeFileSync(`${cwd}/index.js`, `${text}// ${edits++}\n`)
  const moveBase = async () => {
    edit()
    await commitAll(cwd)
  }

  const client = (await import(pathToFileURL(`${bench.dist}/promise.js`))).createClient()
  bench.cleanup.add(() => client.close())
  const timed = async (work) => {
    const began = performance.now()
    await work()
    return performance.now() - began
  }
  const check = (wanted, flags, text) =>
    timed(async () => {
      edit(text)
      const { verdict } = await client.check({ id: `dir:${folder}/box`, localPath: cwd, ...flags })
      if (verdict !== wanted) throw new Error(`The verdict is ${verdict}, and should be ${wanted}.`)
    })
  const narrow = source.replace(...NARROW_SLIP)
  const attempt = async ({ name }) => {
    if (name === BARE) {
      edit()
      const ms = await timed(() => run(script("npm test >/dev/null"), { cwd }))
      return { passing: ms, broken: ms, widelyBroken: ms, failFast: ms, oldFirst: ms, oldAgain: ms }
    }
    const passing = await check("passed")
    await moveBase()
    const broken = await check("broken", {}, narrow)
    await moveBase()
    const widelyBroken = await check("broken", {}, source.replace(...WIDE_SLIP))
    const failFast = await check("broken", { failFast: true }, source.replace(...WIDE_SLIP))
    writeFileSync(`${cwd}/test/red.test.js`, RED)
    await moveBase()
    const oldFirst = await check("no-new-failures")
    const oldAgain = await check("no-new-failures")
    await remove(`${cwd}/test/red.test.js`)
    await moveBase()
    return { passing, broken, widelyBroken, failFast, oldFirst, oldAgain }
  }
  await moveBase()
  await check("passed")
  const ms = await race({ tools: [{ name: "boxsync" }, { name: BARE }], rounds: bench.rounds(3), attempt })
  const row = (work, values, times) => figure(work, "ms", values, { times, of: BARE })
  return [
    row("A passing check of a real suite", ms.passing, 1.1),
    row("A change that breaks one file's tests, on a new base", ms.broken, 1.5),
    row("One that breaks 18 tests in several files", ms.widelyBroken, 1.5),
    row("The same, with fail-fast", ms.failFast, 0.5),
    row("An old failure, the first time", ms.oldFirst, 2.4),
    row("An old failure, after that", ms.oldAgain, 1.4),
  ]
}
