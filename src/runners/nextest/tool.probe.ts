// Stands in for `cargo nextest run`, and turns what the stub of each test tells it into events.
import { readFileSync, rmSync, writeFileSync } from "node:fs"
import { shellLine } from "../../domain/text.ts"
import { faultInOutput } from "../cargo/harness.ts"
import { Builds, setupOf } from "../cargo/setup.ts"
import { doubtsAbout, type Target, targetOf } from "../cargo/target.ts"
import { eventWriter } from "../emit.ts"
import { type Exit, runPlainly } from "../shell/real-shell.ts"
import { answerOf, FOLDER, leave, listenAt, runFiltered, textOf } from "../wrapped/child.ts"
import { launchedWith } from "../wrapped/launcher.ts"
import { faultOf } from "../wrapped/source.ts"
import { SUCCESS, ToolRun } from "../wrapped/tool.ts"

const NO_TESTS = 4
const LEFT_ALONE = /^(?:--no-run|--help|-h|--debugger|--tracer)\b/
const SUMMARY = /^ +Summary \[.*\] (\d+)(\/\d+)? tests? run/

class Tests {
  ended = 0
  hasFailure = false
  private readonly targets = new Map<string, Target>()
  private readonly running = new Map<string, { readonly target: Target; readonly name: string }>()
  /** By scope and name. They are skipped, unless the command asks for them. */
  private readonly ignored = new Map<string, { readonly scope: string; readonly name: string }>()

  constructor(private readonly run: ToolRun) {}

  hear(line: string): void {
    const [kind = "", pid = "", ...fields] = line.split("\t")
    if (kind === "ended") this.end(pid, fields.map(Number))
    else this.begin(kind, pid, fields)
  }

  private begin(kind: string, pid: string, [binary = "", folder = "", packageName = "", ...args]: Array<string>): void {
    if (!this.targets.has(binary)) {
      this.targets.set(binary, targetOf(binary, folder, packageName))
      eventWriter(FOLDER)(...doubtsAbout(binary, this.run.tree, this.run.env))
    }
    const target = this.targets.get(binary) as Target
    const { scope } = target
    if (kind === "ignored") {
      for (const [, name = ""] of this.take(pid).matchAll(/^(.+): \w+$/gm))
        this.ignored.set(`${scope}\0${name}`, { scope, name })
      return
    }
    const name = args.slice(args.indexOf(binary) + 1).find((arg) => !arg.startsWith("--")) ?? ""
    this.ignored.delete(`${scope}\0${name}`)
    this.running.set(pid, { target, name })
    this.run.report({ type: "begun", scope, name })
  }

  /** A test that has no end by now was killed, with its stub. */
  finish(): void {
    for (const pid of [...this.running.keys()]) this.end(pid, [137, 1, 1])
    for (const test of this.ignored.values()) this.run.report({ type: "ended", ...test, outcome: "skipped" })
  }

  private take(pid: string): string {
    const path = `${this.run.marks}/${pid}`
    const text = readFileSync(path, { encoding: "latin1", flag: "a+" })
    rmSync(path)
    return textOf(text)
  }

  private end(pid: string, [status = 0, attempt = 1, attempts = 1]: ReadonlyArray<number>): void {
    const test = this.running.get(pid)
    const output = this.take(pid)
    this.running.delete(pid)
    if (test === undefined || (status !== 0 && attempt < attempts)) return
    const { scope, root, file } = test.target
    const fault =
      status === 0 ? undefined : output === "" ? faultOf(`It exited with ${status}`) : faultInOutput(output, root)
    this.ended++
    this.hasFailure ||= status !== 0
    const outcome = status === 0 ? "passed" : "failed"
    this.run.report({
      type: "ended",
      scope,
      name: test.name,
      outcome,
      file: scope.includes("src/") ? undefined : file,
      fault,
    })
  }
}

const isKnown = (words: ReadonlyArray<string>): boolean => {
  const nextest = words.slice(0, words.indexOf("nextest") + 1)
  const rest = words.slice(nextest.length)
  if (!rest.some((word) => /^r(?:un)?$/.test(word)) || rest.some((word) => LEFT_ALONE.test(word))) return false
  return /^cargo-nextest 0\.9\./.test(answerOf([...nextest, "--version"], launchedWith(process.env)) ?? "")
}

const main = async (words: ReadonlyArray<string>): Promise<Exit> => {
  const setup = isKnown(words) ? setupOf(words, launchedWith(process.env)) : undefined
  if (setup === undefined) return runPlainly(words, launchedWith(process.env))

  const run = new ToolRun("nextest")
  if (run.picked?.length === 0) {
    run.finish(SUCCESS, true, "")
    return SUCCESS
  }
  const stub = `${FOLDER}/nextest/test ${run.marks}`
  const env = run.linked(setup, { [setup.variable]: stub })
  const restoring = Object.keys(env)
    .filter((name) => env[name] !== run.env[name])
    .map((name) =>
      run.env[name] === undefined ? `unset ${name}` : `export ${shellLine([`${name}=${run.env[name]}`])}`,
    )
  writeFileSync(`${run.marks}/restore`, [...restoring, `set -- ${shellLine(setup.runner)} "$@"\n`].join("\n"))
  if (run.picked !== undefined) writeFileSync(`${run.marks}/narrowed`, "")

  const tests = new Tests(run)
  const builds = new Builds()
  const log = listenAt(`${run.marks}/log`, (line) => tests.hear(line))
  let summary = undefined as RegExpExecArray | undefined
  const ran = await runFiltered(words, env, {
    line: (line) => {
      builds.read(textOf(line))
      summary = SUMMARY.exec(textOf(line)) ?? summary
      // nextest says which runner it uses.
      return line.includes(stub) && setup.runner.length === 0 && line.includes("using target runner")
        ? ""
        : line.replace(stub, () => setup.runner.join(" "))
    },
  })
  await log.close()
  if (summary !== undefined) tests.finish()
  const exit = run.picked !== undefined && ran.code === NO_TESTS ? SUCCESS : ran
  const hasFailedBuild = exit.code !== 0 && tests.ended === 0 && builds.report(run)
  if (summary?.[2] !== undefined) run.report({ type: "gap", why: "nextest stopped at a failure (pass --no-fail-fast)" })
  else if (Number(summary?.[1] ?? 0) !== tests.ended)
    run.report({ type: "gap", why: "nextest ran tests that could not be observed" })
  run.finish(exit, hasFailedBuild || tests.hasFailure || exit.code === NO_TESTS, builds.lastWords)
  return exit
}

main(process.argv.slice(2)).then(leave)
