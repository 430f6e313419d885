import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { pathToFileURL } from "node:url"
import { warmBoxsync } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { race } from "../measure.mjs"
import { remove, run, script } from "../process.mjs"
import { makeChange } from "../verdicts/changes.mjs"
import { PROJECTS } from "../verdicts/projects.mjs"

/** After this many changes the baseline's results are forgotten, as when main moves. */
const CHANGES_PER_BASE = 20
/** A change that makes its suite take longer is taken to loop for ever, and is left out. */
const PATIENCE_SEC = 20
const TIMED_OUT = 124

const writeAll = (folder, files) => {
  for (const [path, text] of files) writeFileSync(`${folder}/${path}`, text)
}

/** The suite's own exit code, with nothing planted. No part of boxsync has a say in it. */
const runDirectly = async (folder, cmd, seconds) => {
  const line = 'PLANTED=off PYTHONDONTWRITEBYTECODE=1 timeout $2 sh -c "$1" >/dev/null 2>&1 && echo 0 || echo $?'
  return Number(await run(script(line, cmd, String(seconds)), { cwd: folder }))
}

const checkOut = async ({ name, fetch, planted, cmd, isSource }, folder) => {
  await fetch(folder)
  writeAll(folder, Object.entries(planted))
  const commit =
    "git init -q -b main && git add -A && git -c user.name=b -c user.email=b@example.invalid commit -qm base"
  const paths = (await run(script(`${commit} && git ls-files`), { cwd: folder })).split("\n").filter(isSource)
  if ((await runDirectly(folder, cmd, 300)) !== 0) throw new Error(`The suite of ${name} fails as it is shipped.`)
  return new Map(paths.map((path) => [path, readFileSync(`${folder}/${path}`, "utf8").split("\n")]))
}

const namesSlip = ({ culprits = [] }, { path, text }) =>
  culprits.length > 0 &&
  culprits.every(
    ({ hunks: [hunk, ...others] }) =>
      others.length === 0 && hunk.path === path && hunk.diff.includes(`+${text.trimEnd()}`),
  )

const score = async (bench, client, project, folder) => {
  const { name, cmd, comment } = project
  const sources = await checkOut(project, folder)
  const outcomes = []
  for (let seed = 0; outcomes.length < bench.rounds(project.changes); seed++) {
    // Some slips are harmless, so more than half of the changes get one.
    const { files, slip } = makeChange(seed, sources, comment, seed % 3 !== 0)
    writeAll(folder, files)
    const exitCode = await runDirectly(folder, cmd, project.patienceSec ?? PATIENCE_SEC)
    if (exitCode !== TIMED_OUT) {
      const fresh = outcomes.length % CHANGES_PER_BASE === 0
      const result = await client.check({ id: `dir:${folder}.box`, localPath: folder, cmd, blame: true, fresh })
      const isHunkRight = slip !== undefined && namesSlip(result, slip)
      outcomes.push({ isBroken: exitCode !== 0, verdict: result.verdict, isHunkRight })
      const { doubts, onlyMine, culprits } = result
      const record = { name, seed, ...outcomes.at(-1), slip, doubts, onlyMine, culprits }
      appendFileSync(`${bench.work}/verdicts.jsonl`, `${JSON.stringify(record)}\n`)
    }
    await run(["git", "checkout", "-q", "."], { cwd: folder })
  }
  return outcomes
}

/** Each outcome is kept in `verdicts.jsonl`, in the work folder. */
export const verdicts = async (bench) => {
  const folder = `${bench.folder}/verdicts`
  await remove(folder, `${bench.work}/verdicts.jsonl`)
  mkdirSync(folder, { recursive: true })
  const client = (await import(pathToFileURL(`${bench.dist}/promise.js`))).createClient()
  bench.cleanup.add(() => client.close())
  const byProject = await Promise.all(PROJECTS.map((project, nth) => score(bench, client, project, `${folder}/${nth}`)))
  const all = byProject.flat()
  const [broken, harmless] = [true, false].map((isBroken) => all.filter((one) => one.isBroken === isBroken))
  const among = (what, outcomes, name, test, share) =>
    figure(
      what,
      "count",
      { boxsync: outcomes.filter(test).length, [name]: outcomes.length },
      { most: Math.floor(share * outcomes.length) },
    )
  const is =
    (...some) =>
    ({ verdict }) =>
      some.includes(verdict)
  return [
    among("Broken changes acquitted", broken, "broken changes", is("passed", "no-new-failures"), 0),
    among("Harmless changes called broken", harmless, "harmless changes", is("broken"), 0.0099),
    among("Changes found inconclusive", all, "changes", is("inconclusive"), 0.0499),
    among("Broken changes without the right hunk", broken, "broken changes", (one) => !one.isHunkRight, 0.05),
  ]
}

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
