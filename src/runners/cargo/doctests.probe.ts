// Stands in for rustdoc, which is the harness of a crate's doctests.
import { existsSync, writeFileSync } from "node:fs"
import { dirname, join, resolve } from "node:path"
import { type Exit, runPlainly } from "../shell/real-shell.ts"
import { answerOf, endOf, leave } from "../wrapped/child.ts"
import { launchedWith } from "../wrapped/launcher.ts"
import { faultOf } from "../wrapped/source.ts"
import { BinaryRun, linkOf, SUCCESS } from "../wrapped/tool.ts"
import { faultInOutput, groupsOf, runHarness } from "./harness.ts"
import { type CargoSetup, valuesOf } from "./setup.ts"

const NEWEST_MINOR_WITH_LOG = 95
const NAME = /^((.+?) - (.*?)) ?\(line (\d+)\)$/

const given = process.argv.slice(2)
const { facts } = linkOf<CargoSetup>()
const besideCargo = join(dirname(process.env.CARGO ?? "/"), "rustdoc")
const rustdoc = facts.rustdoc ?? (existsSync(besideCargo) ? besideCargo : "rustdoc")

/** Cargo hands the wrapper of test binaries on to rustdoc, where the user's own runner belongs. */
const withOwnRunner = (): Array<string> => {
  const at = given.findIndex((arg) => /^--(?:test-)?runtool$/.test(arg))
  const own = facts.runner.flatMap((word, index) => [`${given[at]}${index === 0 ? "" : "-arg"}`, word])
  return at === -1 ? given : [...given.slice(0, at), ...own, ...given.slice(at + 4)]
}

/** The harness takes several filters as a choice, so they can be added only where the user has none. */
const filtersFor = (picked: ReadonlyArray<string> = []): Array<string> => {
  const own = groupsOf(valuesOf(given, "--test-args").flatMap((each) => each.split(/\s+/)))
  const isFiltered = own.some(([word = ""]) => word === "--exact" || !word.startsWith("-"))
  return isFiltered ? [] : picked.map((name) => name.replace(/ -$/, "").split(" ").pop() ?? "")
}

const hasLog = ({ mark, env }: BinaryRun<CargoSetup>): boolean => {
  if (facts.minor <= NEWEST_MINOR_WITH_LOG) return true
  writeFileSync(`${mark}.md`, "")
  return answerOf([rustdoc, "--test", `${mark}.md`, "--test-args", "--logfile /dev/null"], env) !== undefined
}

const test = async (run: BinaryRun<CargoSetup>): Promise<Exit> => {
  const { scope } = run
  if (run.picked?.length === 0) return SUCCESS
  if (!hasLog(run)) {
    run.report({ type: "gap", scope, why: "this version of rustdoc cannot be observed (pass --tests)" })
    return runPlainly([rustdoc, ...withOwnRunner()], run.env)
  }
  const log = `${run.mark}.log`
  const added = ["--logfile", log, ...filtersFor(run.picked)].flatMap((word) => ["--test-args", word])
  const failed: Array<string> = []
  // The line is left out of the name, and so two examples of one item share theirs.
  const tell = (full: string, outcome: "passed" | "failed" | "skipped", reason?: string): void => {
    const [, name = full, path = "", , line] = NAME.exec(full) ?? []
    const file = resolve(path)
    const fault =
      reason === undefined ? undefined : { message: faultInOutput(reason, ".").message, file, line: Number(line) }
    run.report({ type: "ended", scope, name: name.trim(), outcome, file, fault })
  }
  const { exit, reasonOf, isWhole, lastWords } = await runHarness(
    [rustdoc, ...withOwnRunner(), ...added],
    run.env,
    log,
    {
      awaits: () => true,
      ended: (name, outcome) => (outcome === "failed" ? failed.push(name) : tell(name, outcome)),
    },
  )
  for (const name of failed) tell(name, "failed", reasonOf(name))
  if (!isWhole || (exit.code !== 0 && failed.length === 0))
    run.report({
      type: "error",
      scope,
      how: "crashed",
      fault: faultOf(`It ${endOf(exit)}\n${lastWords}`),
      stopsTests: true,
    })
  return exit
}

if (given.includes("--test")) {
  const run = new BinaryRun<CargoSetup>(`${valuesOf(given, "--crate-name")[0]} doc-tests`)
  test(run).then((exit) => {
    run.close(exit)
    leave(exit)
  })
} else runPlainly([rustdoc, ...given], launchedWith(process.env)).then(leave)
