// Stands in for `go test`. It has each test binary wrapped, and sees the packages that never become one.
import { resolve } from "node:path"
import { goCover } from "../cover/go.ts"
import { LISTING_FLAGS, tellImports } from "../reach/go.ts"
import type { Variables } from "../runner.ts"
import { type Exit, runPlainly } from "../shell/real-shell.ts"
import { answerOf, FOLDER, leave, runFiltered, textOf } from "../wrapped/child.ts"
import { LAUNCHER, launchedWith } from "../wrapped/launcher.ts"
import { faultOf, type Place } from "../wrapped/source.ts"
import { SUCCESS, ToolRun } from "../wrapped/tool.ts"
import { type Arguments, readArguments, wordsOf } from "./arguments.ts"

export interface GoFacts {
  /** The words of the user's own `-exec`. */
  readonly exec: ReadonlyArray<string>
  /** Whether a binary can mark the lines that are its own, as it can from Go 1.20. */
  readonly canFrame: boolean
}

const OLDEST_MINOR = 19
const RUNS_NO_TESTS = ["c", "n", "list", "bench", "fuzz", "h", "help"]
const MOST_COMPLAINTS = 50

/** What go says of the packages that it could not build. */
class Builds {
  private readonly failed = new Map<string, string>()
  private readonly complaints: Array<{ readonly scope: string; readonly message: string; readonly place?: Place }> = []
  private building: string | undefined

  constructor(private readonly folder: string) {}

  read(line: string): void {
    if (line.startsWith("{")) {
      const output = /"Output":("(?:FAIL\\t|# |[^\s"]+\.go:)(?:[^"\\]|\\.)*")/.exec(line)?.[1]
      if (output !== undefined && !line.includes('"Test":')) this.read(JSON.parse(output))
      return
    }
    const [, failed, stage] = /^FAIL\t(\S+) \[(\w+ failed)\]/.exec(line) ?? []
    const [, file, at, message] = /^(?:vet: )?(\S+\.go):(\d+)(?::\d+)?: (?!warning|note)(.+)/.exec(line) ?? []
    if (failed !== undefined && stage !== undefined) this.failed.set(failed, stage)
    if (/^(?:FAIL|ok {2}|=== |--- )/.test(line)) this.building = undefined
    else if (line.startsWith("# ")) this.building = /^# \[?([^\s\]]+?)(?:_test)?[\s\]]/.exec(line)?.[1]
    else if (this.building !== undefined && message !== undefined && this.complaints.length < MOST_COMPLAINTS)
      this.complaints.push({
        scope: this.building,
        message,
        place: { file: resolve(this.folder, file ?? ""), line: Number(at) },
      })
  }

  /** Whether any failed. Before Go 1.20, only the exit code 2 tells of a package that has no tests. */
  report({ report }: ToolRun, { code }: Exit): boolean {
    if (code === 2 && this.failed.size === 0)
      for (const { scope } of this.complaints) this.failed.set(scope, "build failed")
    for (const [scope, how] of this.failed) {
      const own = this.complaints.filter((each) => each.scope === scope)
      const told = own.length > 0 ? own : this.complaints
      const fault = faultOf(
        told.map(({ message }) => message).join("\n") || how,
        told.flatMap(({ place }) => place ?? []),
      )
      report({ type: "error", scope, how, fault, stopsTests: true })
    }
    return this.failed.size > 0
  }
}

/** Has `go list` tell of the packages that the command names. */
type List = (flags: ReadonlyArray<string>) => string | undefined

const listerFor =
  (go: ReadonlyArray<string>, patterns: ReadonlyArray<string>, { flags }: Arguments, env: Variables): List =>
  (more) => {
    if (patterns.length === 0 || patterns.some((each) => each.endsWith(".go"))) return undefined
    const choosing = ["tags", "mod", "modfile", "overlay", "race"].filter((name) => flags.has(name))
    return answerOf(
      [...go, "list", "-e", ...more, ...choosing.map((name) => `-${name}=${flags.get(name)}`), ...patterns],
      env,
    )
  }

/** Those that are to run. Nothing if all are, or if that cannot be told. */
const pickedPackages = (list: List, { picked, spared }: ToolRun): Array<string> | undefined => {
  if (picked === undefined && spared.length === 0) return undefined
  const isWanted = (name: string): boolean =>
    picked ? picked.some(({ scope }) => scope === name) : !spared.some(({ scope }) => scope === name)
  return list(["-find"])
    ?.split("\n")
    .filter((name) => name !== "" && isWanted(name))
}

/** Nothing where the run is better left alone. */
const factsOf = (
  go: ReadonlyArray<string>,
  own: Arguments,
  env: Variables,
): [GoFacts, failsFast: boolean] | undefined => {
  const answer = answerOf([...go, "env", "GOVERSION", "GOOS", "GOARCH", "GOHOSTOS", "GOHOSTARCH", "GOFLAGS"], env)
  const [version = "", system, processor, hostSystem, hostProcessor, standing = ""] = answer?.split("\n") ?? []
  const flags = new Map([...readArguments(wordsOf(standing)).flags, ...own.flags])
  const minor = Number(/\bgo1\.(\d+)/.exec(version)?.[1] ?? 0)
  const exec = wordsOf(flags.get("exec") ?? "")
  const isRunnable = exec.length > 0 || (system === hostSystem && processor === hostProcessor)
  if (minor < OLDEST_MINOR || !isRunnable || RUNS_NO_TESTS.some((name) => flags.has(name))) return undefined
  return [{ exec, canFrame: minor > OLDEST_MINOR }, flags.get("failfast") === "true"]
}

const main = async (words: ReadonlyArray<string>): Promise<Exit> => {
  const go = words.slice(0, words[1] === "-C" ? 3 : 1)
  const args = words.slice(go.length + 1)
  const own = readArguments(args)
  const elsewhere = own.flags.has("C") ? ["-C", own.flags.get("C") ?? ""] : []
  const [facts, failsFast] = factsOf([...go, ...elsewhere], own, launchedWith(process.env)) ?? []
  if (facts === undefined) return runPlainly(words, launchedWith(process.env))

  const run = new ToolRun("go test")
  const patterns = own.packages.map((at) => args[at] ?? "")
  const list = listerFor([...go, ...elsewhere], patterns, own, run.env)
  const packages = pickedPackages(list, run)
  if (packages?.length === 0) {
    run.finish(SUCCESS, true, "")
    return SUCCESS
  }
  const kept = args
    .slice(0, own.end)
    .flatMap((word, at) =>
      packages === undefined || !own.packages.includes(at) ? word : at === own.packages[0] ? packages : [],
    )
  // The last `-exec` counts. With any, go neither stores a result nor replays one.
  const wrapper = `${FOLDER}/${LAUNCHER} go/binary.cjs`
  const folder = resolve(go[2] ?? elsewhere[1] ?? ".")
  const builds = new Builds(folder)
  const cover = goCover([...go, ...elsewhere], folder, own.flags.get("coverprofile"), run.env)
  let lastWords = ""
  const exit = await runFiltered(
    [...go, "test", ...kept, ...(cover?.flags ?? []), `-exec=${wrapper}`, ...args.slice(own.end)],
    run.linked(facts),
    {
      line: (line) => {
        builds.read(textOf(line))
        if (lastWords.length < 1000) lastWords += textOf(line)
        return line.replace(`${wrapper} `, "")
      },
    },
  )
  cover?.report()
  if (run.tellsReach) tellImports(run.tree, list(LISTING_FLAGS))
  const hasFailedBuild = builds.report(run, exit)
  if (failsFast && exit.code !== 0) run.report({ type: "gap", why: "go test stopped at a failure (drop -failfast)" })
  run.finish(exit, hasFailedBuild || run.hasFailedBinary, lastWords)
  return exit
}

main(process.argv.slice(2)).then(leave)
