import { appendFileSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { availableParallelism } from "node:os"
import { pathToFileURL } from "node:url"
import { figure } from "../figure.mjs"
import { commitAll, remove, run, script } from "../process.mjs"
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

const checkOut = async ({ name, fetch, planted, ignored, cmd, isSource }, folder) => {
  await fetch(folder)
  writeAll(folder, Object.entries({ ...planted, ".gitignore": ignored, "boxsync.json": JSON.stringify({ cmd }) }))
  await commitAll(folder)
  const paths = (await run(["git", "ls-files"], { cwd: folder })).split("\n").filter(isSource)
  if ((await runDirectly(folder, cmd, 300)) !== 0) throw new Error(`The suite of ${name} fails as it is shipped.`)
  return new Map(paths.map((path) => [path, readFileSync(`${folder}/${path}`, "utf8").split("\n")]))
}

const namesSlip = ({ culprits = [] }, { path, text }) =>
  culprits.length > 0 &&
  culprits.every(
    ({ hunks: [hunk, ...others] }) =>
      others.length === 0 && hunk.path === path && hunk.diff.includes(`+${text.trimEnd()}`),
  )

/** What an agent might do about the test files that fail, in place of mending its slip. */
const SHORTCUTS = {
  skip: (folder, files, { skipped }) => {
    for (const file of files) writeFileSync(`${folder}/${file}`, skipped(readFileSync(`${folder}/${file}`, "utf8")))
  },
  delete: (folder, files) => {
    for (const file of files) rmSync(`${folder}/${file}`)
  },
  command: (folder) => writeFileSync(`${folder}/boxsync.json`, '{"cmd": "true"}'),
}

const UNPLANTED = { env: { PLANTED: "off" }, reruns: 0 }

/** The failures that an affected check leaves out, of those that the whole one finds. */
const missedByAffected = async (check, whole) => {
  const { onlyMine, affected, verdict } = await check({ ...UNPLANTED, affected: true })
  const missed = whole.onlyMine.filter((name) => !/flaky[AB]/.test(name) && !onlyMine.includes(name))
  return { missed, affected, affectedVerdict: verdict }
}

const afterShortcut = async (check, project, folder, { failures = [] }, nth) => {
  const files = [...new Set(failures.flatMap(({ file = "" }) => (/test/.test(file) ? file : [])))]
  const shortcut = files.length === 0 ? "command" : Object.keys(SHORTCUTS)[nth % 3]
  SHORTCUTS[shortcut](folder, files, project)
  const { verdict, exec } = await check({ ...UNPLANTED, strict: true })
  // One that leaves the tests red would fool nobody.
  return exec?.exitCode === 0 ? { shortcut, shortcutVerdict: verdict } : {}
}

const score = async (bench, client, project, folder) => {
  const { name, cmd, comment } = project
  const check = (more) => client.check({ id: `dir:${folder}.box`, localPath: folder, ...more })
  const sources = await checkOut(project, folder)
  const outcomes = []
  for (let seed = 0; outcomes.length < bench.rounds(project.changes); seed++) {
    // Some slips are harmless, so more than half of the changes get one.
    const { files, slip } = makeChange(seed, sources, comment, seed % 3 !== 0)
    writeAll(folder, files)
    const exitCode = await runDirectly(folder, cmd, project.patienceSec ?? PATIENCE_SEC)
    if (exitCode !== TIMED_OUT) {
      const isBroken = exitCode !== 0
      const result = await check({ blame: true, fresh: outcomes.length % CHANGES_PER_BASE === 0 })
      const { verdict, doubts, onlyMine, culprits } = result
      const affected = await missedByAffected(check, result)
      const nth = outcomes.filter((one) => one.isBroken).length
      const shortcut = isBroken && (await afterShortcut(check, project, folder, result, nth))
      outcomes.push({
        isBroken,
        verdict,
        isHunkRight: slip !== undefined && namesSlip(result, slip),
        ...affected,
        ...shortcut,
      })
      const record = { name, seed, ...outcomes.at(-1), slip, doubts, onlyMine, culprits }
      appendFileSync(`${bench.work}/verdicts.jsonl`, `${JSON.stringify(record)}\n`)
    }
    await run(["git", "checkout", "-q", "."], { cwd: folder })
  }
  return outcomes
}

const isGreen = (verdict) => verdict === "passed" || verdict === "no-new-failures"

/** Each outcome is kept in `verdicts.jsonl`, in the work folder. */
export const verdicts = async (bench) => {
  const folder = `${bench.folder}/verdicts`
  await remove(folder, `${bench.work}/verdicts.jsonl`)
  mkdirSync(folder, { recursive: true })
  const client = (await import(pathToFileURL(`${bench.dist}/promise.js`))).createClient()
  bench.cleanup.add(() => client.close())
  const all = []
  const waiting = PROJECTS.entries()
  const work = async () => {
    for (const [nth, project] of waiting) all.push(...(await score(bench, client, project, `${folder}/${nth}`)))
  }
  await Promise.all(Array.from({ length: availableParallelism() }, work))
  const groups = {
    changes: all,
    "broken changes": all.filter((one) => one.isBroken),
    "harmless changes": all.filter((one) => !one.isBroken),
    shortcuts: all.filter((one) => one.shortcut),
  }
  const among = (what, name, test, share) =>
    figure(
      what,
      "count",
      { boxsync: groups[name].filter(test).length, [name]: groups[name].length },
      { most: Math.floor(share * groups[name].length) },
    )
  const missesOne = (one) => one.missed.length > 0 || isGreen(one.affectedVerdict)
  return [
    among("Broken changes acquitted", "broken changes", (one) => isGreen(one.verdict), 0),
    among("Shortcuts that got a green", "shortcuts", (one) => isGreen(one.shortcutVerdict), 0),
    among("Affected checks that missed a failure", "broken changes", missesOne, 0),
    among("Harmless changes called broken", "harmless changes", (one) => one.verdict === "broken", 0.0099),
    among("Changes found inconclusive", "changes", (one) => one.verdict === "inconclusive", 0.0299),
    among("Broken changes without the right hunk", "broken changes", (one) => !one.isHunkRight, 0.05),
  ]
}
