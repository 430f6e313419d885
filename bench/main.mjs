import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { buildCommit } from "../scripts/build-commit.mjs"
import { compareBuilds, comparisonLine, comparisonSummary } from "./against.mjs"
import { compileCommand } from "./boxsync.mjs"
import { drawChart } from "./chart.mjs"
import { readOptions } from "./options.mjs"
import { Cleanup, remove } from "./process.mjs"
import { lineOf, publish } from "./report.mjs"
import { startSsh } from "./ssh.mjs"
import { TREES } from "./trees.mjs"

const NEEDED = ["/usr/sbin/sshd", "/usr/bin/time", "/usr/bin/rsync", "/usr/bin/unison", "/usr/bin/zstd"]

/** Two runs would edit the same trees, and slow each other down. */
const claim = (work, cleanup) => {
  const file = `${work}/pid`
  const other = existsSync(file) && readFileSync(file, "utf8")
  if (other && existsSync(`/proc/${other}`)) throw new Error(`Process ${other} is using ${work}. Wait, or pass --work.`)
  mkdirSync(work, { recursive: true })
  writeFileSync(file, String(process.pid))
  cleanup.add(() => rmSync(file))
}

/** The user's own settings must neither be touched nor count. NODE_EXTRA_CA_CERTS slows each start of Node. */
const sealEnvironment = (folder) => {
  for (const name of Object.keys(process.env))
    if (/^(BOXSYNC_|GIT_|RSYNC_|UNISON|NODE_EXTRA_CA_CERTS$|NODE_OPTIONS$)/.test(name)) delete process.env[name]
  Object.assign(process.env, {
    BOXSYNC_HOME: `${folder}/home`,
    BOXSYNC_RESIDENT: "0",
    GIT_CONFIG_GLOBAL: "/dev/null",
    GIT_CONFIG_NOSYSTEM: "1",
  })
}

const measureRow = async (bench, row, tree) => {
  try {
    await tree?.restore()
    return (await row.measure(bench, tree)).map((figure) => ({ ...figure, tree: tree?.name }))
  } finally {
    await bench.cleanup.run()
  }
}

/** Measures and prints each row. Gives the figures by the row's name, and none for a row that failed. */
const runRows = async ({ rows, work }, measure, lineOf) => {
  const byRow = {}
  for (const row of rows) {
    const tree = await TREES[row.treeName]?.(work)
    const start = performance.now()
    try {
      const figures = await measure(row, tree)
      console.log(`${row.name}, ${Math.round((performance.now() - start) / 1000)} s\n${figures.map(lineOf).join("\n")}`)
      byRow[row.name] = figures
    } catch (error) {
      console.error(`FAILED ${row.name}: ${error.message}`)
      process.exitCode = 1
      byRow[row.name] = undefined
    }
  }
  return byRow
}

const figuresIn = (byRow) => Object.values(byRow).flatMap((figures) => figures ?? [])

const runBesidePeers = async (options, bench) => {
  const { work } = options
  await compileCommand(bench)
  const byRow = await runRows(options, (row, tree) => measureRow(bench, row, tree), lineOf)
  const figures = figuresIn(byRow)
  writeFileSync(`${work}/speed.svg`, drawChart(figures))
  const count = (isMet) => figures.filter((figure) => figure.isMet === isMet).length
  console.log(
    `\n${count(true)} met, ${count(false)} missed, in ${Math.round(process.uptime())} s. Chart: ${work}/speed.svg`,
  )
  if (options.write) await publish(byRow, work)
}

const runAgainst = async (options, bench) => {
  // Each build measures a row twice, so each time has half of its rounds.
  const shared = { ...bench, peers: () => [], rounds: (usual) => Math.ceil(bench.rounds(usual) / 2) }
  const built = `${bench.folder}/built`
  await remove(built)
  // The folders' names are of one length, because they count among the bytes sent.
  const ours = { ...shared, folder: `${bench.folder}/new` }
  const theirs = { ...shared, folder: `${bench.folder}/old`, dist: buildCommit(options.against, built) }
  for (const build of [ours, theirs]) await compileCommand(build)
  const measure = (row, tree) => compareBuilds((build) => measureRow(build, row, tree), ours, theirs)
  const figures = figuresIn(await runRows(options, measure, comparisonLine))
  console.log(`\n${comparisonSummary(figures, options.against)}, in ${Math.round(process.uptime())} s.`)
}

const runAll = async (options, cleanup) => {
  const { work, keep } = options
  const folder = `${work}/run`
  const absent = NEEDED.filter((program) => !existsSync(program))
  if (absent.length > 0) throw new Error(`Missing: ${absent.join(", ")}. docs/speed.md lists the packages to install.`)
  claim(work, cleanup)
  sealEnvironment(folder)
  if (!keep) cleanup.add(() => remove(folder))
  const bench = {
    work,
    folder,
    home: process.env.BOXSYNC_HOME,
    dist: fileURLToPath(new URL("../dist", import.meta.url)),
    ...(await startSsh(`${folder}/box-home`, cleanup)),
    /** Runs after each row. */
    cleanup: new Cleanup(),
    rounds: (usual) => Number(options.rounds ?? usual),
    peers: (tree, ...peers) => (options["no-peers"] ? [] : peers.map((peer) => peer(bench, tree))),
  }
  cleanup.add(() => bench.cleanup.run())
  await (options.against === undefined ? runBesidePeers : runAgainst)(options, bench)
}

const cleanup = new Cleanup()
for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => cleanup.run().then(() => process.exit(130)))
await runAll(readOptions(), cleanup).catch((error) => {
  console.error(error.message)
  process.exitCode = 1
})
await cleanup.run()
