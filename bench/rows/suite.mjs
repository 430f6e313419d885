import { mkdirSync, readFileSync, writeFileSync } from "node:fs"
import { setTimeout } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { commandOf } from "../boxsync.mjs"
import { figure } from "../figure.mjs"
import { commitAll, remove, run } from "../process.mjs"

const MOCHA = fileURLToPath(new URL("../../node_modules/mocha/bin/mocha.js", import.meta.url))
const FILES = 100
const TESTS_PER_FILE = 1000

/** The first test of each file fails. */
const testFile = (file) => `describe("table ${file}", () => {
  for (let n = 0; n < ${TESTS_PER_FILE}; n++) it("handles case " + n, () => require("node:assert").ok(n))
})
`

/** The resident process's memory for a check that runs 100,000 tests in both trees, and acquits the change. */
export const suite = async (bench) => {
  const folder = `${bench.folder}/suite`
  const cwd = `${folder}/app`
  await remove(folder)
  mkdirSync(`${cwd}/test`, { recursive: true })
  for (let file = 0; file < FILES; file++) writeFileSync(`${cwd}/test/${file}.js`, testFile(file))
  await commitAll(cwd)
  writeFileSync(`${cwd}/edit`, "")

  const env = {
    ...process.env,
    BOXSYNC_HOME: `${folder}/home`,
    BOXSYNC_BOX: `dir:${folder}/box`,
    BOXSYNC_RESIDENT: "1",
  }
  const boxsync = (...words) => run([...commandOf(bench), ...words], { cwd, env })
  bench.cleanup.add(() => boxsync("resident", "stop"))
  await boxsync("check", "--json", "--", process.execPath, MOCHA, "--reporter=dot")
  const { pid } = JSON.parse(await boxsync("resident", "status", "--json"))
  await setTimeout(5000)
  const status = readFileSync(`/proc/${pid}/status`, "utf8")
  const kilobytes = (name) => ({ boxsync: Number(new RegExp(`${name}:\\s*(\\d+)`).exec(status)[1]) })
  return [
    figure("Peak memory, a check of 100,000 tests", "KB", kilobytes("VmHWM"), { most: 300 * 1024 }),
    figure("The resident process, 5 s after that", "KB", kilobytes("VmRSS"), { most: 150 * 1024 }),
  ]
}
