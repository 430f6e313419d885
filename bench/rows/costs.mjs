// What each kind of verdict costs on a real suite, beside its own `npm test`.
import { readFileSync, writeFileSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { figure } from "../figure.mjs"
import { race } from "../measure.mjs"
import { commitAll, remove, run, script } from "../process.mjs"
import { install } from "../verdicts/npm.mjs"
import { FIND_MY_WAY, ZOD } from "./real-suites.mjs"

const BARE = "the bare command"
const RELATED = "vitest related"
/** Three reruns with the change, and four runs in the baseline. */
const NARROWED_RUNS = 7

const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`

const timed = async (work) => {
  const began = performance.now()
  const result = await work()
  return { ms: performance.now() - began, result }
}

/** The suite as a repository, and a warm client. Each timed call comes after an edit. */
const open = async (bench, suite) => {
  const folder = `${bench.folder}/costs/${suite.name}`
  const cwd = `${folder}/app`
  await remove(folder)
  await suite.fetch(cwd)
  writeFileSync(`${cwd}/.gitignore`, "node_modules\n")
  await install(cwd)
  const client = (await import(pathToFileURL(`${bench.dist}/promise.js`))).createClient()
  bench.cleanup.add(() => client.close())

  const source = readFileSync(`${cwd}/${suite.edited}`, "utf8")
  let edits = 0
  const edit = (slip = ["", ""]) => writeFileSync(`${cwd}/${suite.edited}`, `${source.replace(...slip)}// ${edits++}\n`)
  return {
    cwd,
    moveBase: () => {
      edit()
      return commitAll(cwd)
    },
    bare: async (argv, slip) => {
      edit(slip)
      return (await timed(() => run(script(`"$@" >/dev/null 2>&1${slip ? " || :" : ""}`, ...argv), { cwd }))).ms
    },
    check: async (wanted, flags, slip) => {
      edit(slip)
      const checked = await timed(() => client.check({ id: `dir:${folder}/box`, localPath: cwd, ...flags }))
      if (checked.result.verdict === wanted) return checked
      throw new Error(`The verdict on ${suite.name} is ${checked.result.verdict}, and should be ${wanted}.`)
    },
  }
}

/** One turn: the milliseconds of each work, which is named with its target. */
const turn = async ({ runner, slips, red: [redFile, redTest] }, { cwd, moveBase, bare, check }, targets) => {
  const ms = {}
  const note = (work, times, value) => {
    targets.set(work, times)
    ms[work] = value
  }
  note("A passing check", 1.1, (await check("passed")).ms)
  const wholeMs = await bare(["npm", "test"])
  for (const slip of slips) {
    await moveBase()
    const { result, ms: brokenMs } = await check("broken", {}, slip)
    const files = [...new Set(result.onlyMine.map((test) => test.split(" > ")[0]))]
    const broken = `${plural(result.onlyMine.length, "test")} broken in ${plural(files.length, "file")}`
    note(`${broken}, on a new base`, 1.5, brokenMs)
    const narrowedMs = await bare([...runner, ...files], slip)
    note(`${broken}: the same runs without boxsync`, undefined, wholeMs + NARROWED_RUNS * narrowedMs)
  }
  // The record of what each file reaches is that of a passing check.
  await check("passed", { failFast: true })
  note("A broken change, with fail-fast", 0.5, (await check("broken", { failFast: true }, slips.at(-1))).ms)
  writeFileSync(`${cwd}/${redFile}`, redTest)
  await moveBase()
  note("An old failure, the first time", 2.4, (await check("no-new-failures")).ms)
  note("An old failure, after that", 1.4, (await check("no-new-failures")).ms)
  await remove(`${cwd}/${redFile}`)
  await moveBase()
  return { ...ms, [BARE]: wholeMs }
}

/** Both start Vitest without npm. */
const affected = async (bench, { name, program, edited }, { bare, check }, wholeMs) => {
  const ways = {
    boxsync: async () => (await check("passed", { affected: true, cmd: `${program} run` })).ms,
    [RELATED]: () => bare([program, "related", "--run", edited]),
  }
  await ways.boxsync()
  const tools = Object.keys(ways).map((way) => ({ name: way }))
  const { ms } = await race({
    tools,
    rounds: bench.rounds(5),
    attempt: async (tool) => ({ ms: await ways[tool.name]() }),
  })
  return [
    figure(`${name}: An affected check`, "ms", { boxsync: ms.boxsync, [BARE]: wholeMs }, { times: 0.25, of: BARE }),
    figure(`${name}: The same, beside the runner's own choice`, "ms", ms, { times: 1, of: RELATED }),
  ]
}

const costsOn = (suite) => async (bench) => {
  const project = await open(bench, suite)
  await project.moveBase()
  await project.check("passed")
  const targets = new Map()
  const attempt = () => turn(suite, project, targets)
  const ms = await race({ tools: [{ name: "boxsync" }], rounds: bench.rounds(suite.rounds), attempt })
  const wholeMs = ms[BARE].boxsync
  const figures = Array.from(targets, ([work, times]) =>
    figure(`${suite.name}: ${work}`, "ms", { ...ms[work], [BARE]: wholeMs }, { times, of: BARE }),
  )
  return suite.program ? [...figures, ...(await affected(bench, suite, project, wholeMs))] : figures
}

export const costs = costsOn(FIND_MY_WAY)
export const vitest = costsOn(ZOD)
