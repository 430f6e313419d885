// Stands in for one test binary of Rust, in its package's folder.
import { cpus } from "node:os"
import { eventWriter } from "../emit.ts"
import { type Exit, runPlainly } from "../shell/real-shell.ts"
import { answerOf, endOf, FOLDER, leave } from "../wrapped/child.ts"
import { faultOf } from "../wrapped/source.ts"
import { BinaryRun, SUCCESS } from "../wrapped/tool.ts"
import { faultInOutput, groupsOf, runHarness } from "./harness.ts"
import { type CargoSetup, valuesOf } from "./setup.ts"
import { doubtsAbout, hasHarness, targetOf } from "./target.ts"

const [binary = "", ...given] = process.argv.slice(2)
const target = targetOf(binary, process.cwd(), process.env.CARGO_PKG_NAME ?? "")
const { scope, root } = target
const run = new BinaryRun<CargoSetup>(scope)
const program = [...run.facts.runner, binary]

/** Those that the user's filters leave. Nothing from a harness that has no log file. */
const listed = (): Array<string> | undefined => {
  const args = groupsOf(given).filter(([flag = ""]) => !/^(?:--format|--quiet|-q$)/.test(flag))
  const list = answerOf([...program, "--list", "--logfile", "/dev/null", ...args.flat()], run.env)
  return list?.split("\n").flatMap((line) => /^(.+): (?:test|bench(?:mark)?)$/.exec(line)?.[1] ?? [])
}

/** A program of the project's own is one test, which may hold any number of others. */
const runWhole = async (): Promise<Exit> => {
  run.report({ type: "begun", scope, name: "main" })
  const exit = await runPlainly([...program, ...given], run.env)
  const fault = exit.code === 0 ? undefined : faultOf(`It ${endOf(exit)}`)
  run.report({ type: "ended", scope, name: "main", outcome: fault ? "failed" : "passed", file: target.file, fault })
  if (fault)
    run.report({
      type: "gap",
      scope,
      why: `${scope} has a harness of its own, which names no tests (mend it, or leave it out)`,
    })
  return exit
}

const test = async (): Promise<Exit> => {
  if (run.picked?.length === 0) return SUCCESS
  eventWriter(FOLDER)(...doubtsAbout(binary, run.settings.tree, run.env))
  const all = hasHarness(binary, target, process.cwd()) ? listed() : undefined
  if (all === undefined) return runWhole()
  const names = all.filter((name) => run.picked?.includes(name) ?? true)
  if (run.picked !== undefined && names.length === 0) return SUCCESS
  const flags = groupsOf(given).filter(([flag = ""]) => flag.startsWith("-") && !/^--(?:skip|exact|$)/.test(flag))
  const args = run.picked === undefined ? given : [...flags.flat(), "--exact", ...names]
  if (names.length > 0) run.report({ type: "found", scope, names })

  // The harness says nothing when a test begins. It takes them in the order of its list, one for each thread.
  const threads = Number(valuesOf(given, "--test-threads")[0] ?? run.env.RUST_TEST_THREADS ?? cpus().length) || 1
  const waiting = new Set(names)
  const failed: Array<string> = []
  let begun = 0
  const begin = (): void => {
    for (const name of names.slice(begun, names.length - waiting.size + threads)) {
      if (waiting.has(name)) run.report({ type: "begun", scope, name })
      begun++
    }
  }
  // Unit tests lie in any of a crate's files.
  const file = scope.includes("src/") ? undefined : target.file
  const log = `${run.mark}.log`
  begin()
  const { exit, reasonOf, isWhole, lastWords } = await runHarness(
    [...program, "--logfile", log, ...args],
    run.env,
    log,
    {
      awaits: (name) => waiting.has(name),
      ended: (name, outcome) => {
        waiting.delete(name)
        if (outcome === "failed") failed.push(name)
        else run.report({ type: "ended", scope, name, outcome, file })
        begin()
      },
    },
  )
  for (const name of failed)
    run.report({
      type: "ended",
      scope,
      name,
      outcome: "failed",
      file,
      fault: faultInOutput(reasonOf(name), root),
    })
  if (!isWhole || (exit.code !== 0 && (failed.length === 0 || exit.signal !== null)))
    run.report({
      type: "error",
      scope,
      how: "crashed",
      fault: faultOf(`It ${endOf(exit)}\n${lastWords}`),
      stopsTests: !isWhole,
    })
  return exit
}

test().then((exit) => {
  run.close(exit)
  leave(exit)
})
