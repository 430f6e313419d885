// Follows Vitest's tree of tasks in its main process. That has kept its shape while the reporters' interface changed.
import { readdirSync, realpathSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import type { TestOutcome } from "../events.ts"
import { faultOf } from "../preload/fault.ts"
import { hasMethods } from "../preload/hooks.ts"
import { isInsideTest, patternOf, Run } from "../preload/run.ts"

/** A file, a suite or a test. */
interface Task {
  readonly id: string
  readonly name: string
  readonly mode: string
  readonly tasks?: ReadonlyArray<Task>
  readonly fails?: boolean
  readonly result?: { readonly state: string; readonly duration?: number; readonly errors?: ReadonlyArray<unknown> }
}

interface File extends Task {
  readonly filepath: string
  readonly projectName?: string
}

interface Config {
  testNamePattern?: RegExp | undefined
}

/** One file of one project. */
interface Specification {
  readonly moduleId: string
  readonly project: { readonly config: Config & { readonly name?: string } }
}

interface Sequencer {
  shard(specifications: ReadonlyArray<Specification>): Promise<ReadonlyArray<Specification>>
}

interface Vitest {
  readonly mode?: string
  readonly config: Config & {
    readonly root: string
    readonly bail?: number
    readonly dangerouslyIgnoreUnhandledErrors?: boolean
    readonly sequence: { readonly sequencer: new (vitest: Vitest) => Sequencer }
    readonly coverage: object
    shard?: unknown
    passWithNoTests?: boolean
  }
  /** What the command line says, which wins over each project's settings. */
  readonly configOverride?: Config
  readonly coverageProvider?: { readonly options?: object } | null
  readonly isCancelling: boolean
  readonly logger: { error(...words: unknown[]): void }
  readonly state: {
    readonly idMap: ReadonlyMap<string, Task>
    getFiles(): ReadonlyArray<File>
    getUnhandledErrors(): ReadonlyArray<{ readonly VITEST_TEST_PATH?: string }>
  }
  start(...args: unknown[]): Promise<unknown>
  runFiles(specifications: ReadonlyArray<Specification>, ...args: unknown[]): Promise<unknown>
  report(event: string, ...args: unknown[]): Promise<void>
}

interface Place {
  readonly scope: string
  readonly name: string
  readonly file: string
}

const OUTCOMES: Readonly<Record<string, TestOutcome>> = {
  pass: "passed",
  fail: "failed",
  skip: "skipped",
  todo: "skipped",
}
const MISSED_THRESHOLD = /^ERROR: ((?:Coverage for|Uncovered) .*threshold.*)/

const scopeOf = (run: Run, file: string, project: string | undefined): string =>
  project ? `|${project}| ${run.scopeOf(file)}` : run.scopeOf(file)

const below = (task: Task, groups: ReadonlyArray<string> = []): ReadonlyArray<readonly [Task, string]> =>
  (task.tasks ?? []).flatMap((child) => {
    const names = [...groups, child.name]
    return [[child, names.join(" > ")] as const, ...below(child, names)]
  })

class Tasks {
  /** The tests that have been found and have not ended, by id. */
  private readonly open = new Map<string, Place>()
  private readonly begun = new Set<string>()
  private readonly collected = new Set<string>()

  constructor(
    private readonly run: Run,
    private readonly vitest: Vitest,
  ) {}

  collect(file: File): void {
    const scope = scopeOf(this.run, file.filepath, file.projectName)
    const tests = below(file).filter(([task]) => task.tasks === undefined && !this.collected.has(task.id))
    for (const [{ id }, name] of tests) {
      this.collected.add(id)
      this.open.set(id, { scope, name, file: this.run.scopeOf(file.filepath) })
    }
    if (tests.length > 0) this.run.report({ type: "found", scope, names: tests.map(([, name]) => name) })
  }

  /** A test has a duration only after its last attempt. */
  update(id: string): void {
    const place = this.open.get(id)
    const task = this.vitest.state.idMap.get(id)
    if (place === undefined || task?.result === undefined) return
    if (task.result.duration !== undefined || task.result.state === "skip") this.end(task)
    else if (!this.begun.has(id)) this.run.report({ type: "begun", scope: place.scope, name: place.name })
    this.begun.add(id)
  }

  private end(task: Task): void {
    const place = this.open.get(task.id)
    const outcome = OUTCOMES[task.result?.state ?? task.mode]
    if (place === undefined || outcome === undefined) return
    this.open.delete(task.id)
    const { scope, name, file } = place
    const fault = outcome === "failed" ? faultOf(task.result?.errors ?? [], this.run.runnerFolder, file) : undefined
    const expectsFailure = task.fails || task.mode === "todo" || undefined
    this.run.report({
      type: "ended",
      scope,
      name,
      outcome,
      fault,
      expectsFailure,
      file: file === scope ? undefined : file,
    })
  }

  /** Reports the errors of a file and of its suites, and the tests of which nothing was said. */
  close(file: File): void {
    this.collect(file)
    const scope = scopeOf(this.run, file.filepath, file.projectName)
    const tasks = below(file)
    for (const [task, name] of [[file, ""] as const, ...tasks]) {
      if (task.tasks === undefined) this.end(task)
      if (task.tasks === undefined || task.result?.state !== "fail") continue
      // A hook that fails before its tests makes them all skipped.
      const hasRunAny = below(task).some(([{ tasks, result }]) => !tasks && /pass|fail/.test(result?.state ?? ""))
      const how = name === "" ? (tasks.length === 0 ? "did not load" : "failed as a whole") : `failed in ${name}`
      for (const error of task.result.errors ?? []) this.run.error(scope, how, error, !hasRunAny, file.filepath)
    }
    if (tasks.length === 0 && file.result !== undefined) this.run.report({ type: "found", scope, names: [] })
  }
}

/** Older versions pick the shard's files only after they have announced all of them. */
const ownShare = async (vitest: Vitest, all: ReadonlyArray<Specification>): Promise<ReadonlyArray<Specification>> =>
  vitest.config.shard && !hasMethods(vitest, "_shardSpecifications")
    ? new vitest.config.sequence.sequencer(vitest).shard([...all])
    : all

const narrow = (run: Run, vitest: Vitest, wanted: ReadonlyArray<Specification>, scopes: ReadonlyArray<string>) => {
  const names = run.namesIn(...scopes)
  const overrides = vitest.configOverride?.testNamePattern ? [vitest.configOverride] : []
  for (const config of new Set([vitest.config, ...overrides, ...wanted.map(({ project }) => project.config)])) {
    const users = config.testNamePattern
    if (names?.length) config.testNamePattern = new RegExp(patternOf(names, users?.source), users?.flags)
  }
  Object.assign(vitest.config, { shard: undefined, passWithNoTests: true })
  // A part of the tests cannot meet a threshold.
  for (const options of [vitest.config.coverage, vitest.coverageProvider?.options])
    Object.assign(options ?? {}, { thresholds: undefined })
}

const follow = (vitest: Vitest): ((error?: unknown) => void) => {
  const run = Run.start("Vitest", vitest.config.root)
  const tasks = new Tasks(run, vitest)
  const { report, runFiles, logger } = vitest
  const scopeOfFile = ({ moduleId, project }: Specification) => scopeOf(run, moduleId, project.config.name)

  vitest.report = (event, ...args) => {
    run.safely(() => {
      if (event === "onCollected") for (const file of (args[0] ?? []) as File[]) tasks.collect(file)
      if (event === "onTestModuleCollected") tasks.collect((args[0] as { task: File }).task)
      if (event === "onTaskUpdate") for (const [id] of args[0] as [string][]) tasks.update(id)
    })
    return report.call(vitest, event, ...args)
  }

  vitest.runFiles = (all, ...args) =>
    ownShare(vitest, all).then((share) => {
      let wanted = all
      run.safely(() => {
        const kept = share.filter((file) => run.wants(scopeOfFile(file)))
        const scopes = kept.map(scopeOfFile)
        run.report(...scopes.map((scope) => ({ type: "found" as const, scope })))
        if (!run.isNarrowed) return
        narrow(run, vitest, kept, scopes)
        wanted = kept
      })
      return runFiles.call(vitest, wanted, ...args)
    })

  const logError = logger.error
  logger.error = (...words) => {
    const [, threshold] = (typeof words[0] === "string" && MISSED_THRESHOLD.exec(words[0])) || []
    if (threshold !== undefined) run.error("", "missed a coverage threshold", threshold, false)
    logError.apply(logger, words)
  }

  return (error) =>
    run.safely(() => {
      const { state, config } = vitest
      for (const file of state.getFiles()) tasks.close(file)
      for (const unhandled of config.dangerouslyIgnoreUnhandledErrors ? [] : state.getUnhandledErrors()) {
        const file = unhandled?.VITEST_TEST_PATH
        // One that names no file is the death of a worker, or a failure of the set-up.
        run.error(file ? run.scopeOf(file) : "", "threw outside a test", unhandled, !file)
      }
      if (vitest.isCancelling)
        run.gap(config.bail ? "Vitest stops at a failure. Pass --bail=0" : "Vitest was interrupted. Run it again")
      if (error === undefined || (error as { code?: string }).code === "VITEST_FILES_NOT_FOUND") run.finish()
      else run.error("", "failed as a whole", error, true)
    })
}

const wrap = (prototype: Vitest): void => {
  const { start } = prototype
  prototype.start = function (...args) {
    const isKnown = hasMethods(this.state, "getFiles", "getUnhandledErrors") && hasMethods(this.logger, "error")
    if (!isKnown || isInsideTest() || this.mode === "benchmark") return start.apply(this, args)
    const end = follow(this)
    return start.apply(this, args).then(
      (result) => {
        end()
        return result
      },
      (error) => {
        end(error)
        throw error
      },
    )
  }
}

/** Loads the module that the program is about to load, which then takes far longer to read its settings. */
export const watch = (program: string): void => {
  const chunks = join(realpathSync(program).replace(/\/(?:vitest\.mjs|dist\/cli\.js)$/, ""), "dist/chunks")
  const load = async (name: string): Promise<void> => {
    const exported: ReadonlyArray<{ prototype?: Vitest }> = Object.values(
      await import(pathToFileURL(join(chunks, name)).href),
    )
    const prototype = exported
      .map((each) => each?.prototype)
      .find((each) => hasMethods(each, "start", "runFiles", "report"))
    if (prototype !== undefined) wrap(prototype)
  }
  for (const name of readdirSync(chunks))
    if (/^cli-api\..*js$/.test(name)) setImmediate(() => load(name).catch(() => {}))
}
