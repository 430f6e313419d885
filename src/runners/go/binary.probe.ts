// Stands in for one test binary of Go, in its package's folder.
import { tellOpened } from "../reach/go.ts"
import type { Exit } from "../shell/real-shell.ts"
import { leave, runFiltered } from "../wrapped/child.ts"
import { BinaryRun, SUCCESS } from "../wrapped/tool.ts"
import { narrowedPattern } from "./arguments.ts"
import { importPathOf } from "./module.ts"
import type { GoFacts } from "./tool.probe.ts"
import { Transcript } from "./transcript.ts"

const VERBOSE = /^--?test\.v(?:=(.*))?$/
const RUN = /^--?test\.run=(.*)$/s

const lastValue = (args: ReadonlyArray<string>, flag: RegExp): string | undefined =>
  args.flatMap((arg) => (flag.test(arg) ? (flag.exec(arg)?.[1] ?? "true") : [])).pop()

const test = async (run: BinaryRun<GoFacts>, [binary = "", ...given]: ReadonlyArray<string>): Promise<Exit> => {
  let args = given
  // After `-args`, a pattern can come as a word of its own, which is left as it is.
  if (run.picked !== undefined && !args.some((arg) => /^--?test\.run$/.test(arg))) {
    const pattern = narrowedPattern(lastValue(args, RUN) ?? "", run.picked)
    if (run.picked.length === 0 || pattern === "") return SUCCESS
    args = [`-test.run=${pattern}`, ...args.filter((arg) => !RUN.test(arg))]
  }
  // Only a verbose binary names the tests that pass or are skipped.
  const asked = lastValue(args, VERBOSE) ?? "false"
  const isQuiet = asked === "false"
  const verbosity = isQuiet ? (run.facts.canFrame ? "test2json" : "true") : asked
  const transcript = new Transcript(run.scope, run.report, { isQuiet, isFramed: verbosity === "test2json" })
  const { reach, tree } = run.settings
  const log = `${run.mark}.log`
  const own = [`-test.v=${verbosity}`, ...(reach ? [`-test.testlogfile=${log}`] : [])]
  const words = [...run.facts.exec, binary, ...own, ...args.filter((arg) => !VERBOSE.test(arg))]
  const exit = await runFiltered(words, run.env, transcript)
  transcript.finish(exit)
  if (reach) tellOpened(tree, log)
  return exit
}

const run = new BinaryRun<GoFacts>(importPathOf(process.cwd()))
test(run, process.argv.slice(2)).then((exit) => {
  run.close(exit)
  leave(exit)
})
