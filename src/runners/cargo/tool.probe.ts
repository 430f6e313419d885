// Stands in for `cargo test`. It has each test binary and rustdoc wrapped, and sees the crates that do not compile.
import { type Exit, runPlainly } from "../shell/real-shell.ts"
import { FOLDER, leave, runFiltered, textOf } from "../wrapped/child.ts"
import { LAUNCHER, launchedWith } from "../wrapped/launcher.ts"
import { SUCCESS, ToolRun } from "../wrapped/tool.ts"
import { Builds, setupOf } from "./setup.ts"

const LEFT_ALONE = /^(?:--no-run|--help|-h|--list|--bench$|--logfile)/

const main = async (words: ReadonlyArray<string>): Promise<Exit> => {
  const harnessArgs = words.includes("--") ? words.slice(words.indexOf("--")) : []
  const isLeftAlone = words.some((word) => LEFT_ALONE.test(word) && (word !== "--bench" || harnessArgs.includes(word)))
  const setup = isLeftAlone ? undefined : setupOf(words, launchedWith(process.env))
  if (setup === undefined) return runPlainly(words, launchedWith(process.env))

  const run = new ToolRun("cargo test")
  if (run.picked?.length === 0) {
    run.finish(SUCCESS, true, "")
    return SUCCESS
  }
  const wrapper = `${FOLDER}/${LAUNCHER} cargo/binary.cjs`
  const env = run.linked(setup, { [setup.variable]: wrapper, RUSTDOC: `${FOLDER}/cargo/rustdoc` })
  const builds = new Builds()
  const exit = await runFiltered(words, env, {
    line: (line) => {
      builds.read(textOf(line))
      return line.replace(`${wrapper} `, () => setup.runner.map((word) => `${word} `).join(""))
    },
  })
  const hasFailedBuild = exit.code !== 0 && !run.hasStartedBinary && builds.report(run)
  if (run.hasFailedBinary && !words.includes("--no-fail-fast"))
    run.report({ type: "gap", why: "cargo stops at the first test binary that fails (pass --no-fail-fast)" })
  run.finish(exit, hasFailedBuild || run.hasFailedBinary, builds.lastWords)
  return exit
}

main(process.argv.slice(2)).then(leave)
