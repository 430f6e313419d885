// Finds the main object of Vitest, narrows its files and hands its events on.
import { existsSync, readdirSync, realpathSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { afterFirstSet, hasMethods } from "../preload/hooks.ts"
import { isInsideTest, patternOf, Run } from "../preload/run.ts"
import { type File, scopeOf, type Task, Tasks } from "./tasks.ts"

interface Config {
  testNamePattern?: RegExp | undefined
}

interface Project {
  readonly config: Config & { readonly name?: string }
  readonly vite?: { readonly config?: { readonly configFileDependencies?: ReadonlyArray<string> } }
}

/** One file of one project. Older versions make it a pair. */
interface Specification {
  readonly 0?: Project
  readonly 1?: string
  readonly project: Project
  readonly moduleId: string
}

interface Sequencer {
  shard(specifications: ReadonlyArray<Specification>): Promise<ReadonlyArray<Specification>>
}

interface Vitest extends Pick<Project, "vite"> {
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

const MISSED_THRESHOLD = /^ERROR: ((?:Coverage for|Uncovered) .*threshold.*)/

const configOf = (file: Specification) => (file[0] ?? file.project).config

/** Older versions pick the shard's files only after they have announced all of them. */
const ownShare = async (vitest: Vitest, all: ReadonlyArray<Specification>): Promise<ReadonlyArray<Specification>> =>
  vitest.config.shard && !hasMethods(vitest, "_shardSpecifications")
    ? new vitest.config.sequence.sequencer(vitest).shard([...all])
    : all

const narrow = (run: Run, vitest: Vitest, wanted: ReadonlyArray<Specification>, scopes: ReadonlyArray<string>) => {
  const names = run.namesIn(...scopes)
  const overrides = vitest.configOverride?.testNamePattern ? [vitest.configOverride] : []
  for (const config of new Set([vitest.config, ...overrides, ...wanted.map(configOf)])) {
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
  const tasks = new Tasks(run, (id) => vitest.state.idMap.get(id))
  const { report, runFiles, logger } = vitest
  const scopeOfFile = (file: Specification) => scopeOf(run, file[1] ?? file.moduleId, configOf(file).name)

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
        // A native bundler reads what the settings import.
        const owners = new Set([vitest, ...all.map((file) => file[0] ?? file.project)])
        for (const { vite } of owners) run.readForAll(vite?.config?.configFileDependencies ?? [])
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

/** Before version 3 the class is not exported, but the plugin starts to make one. That is stopped at its first step. */
const madeBy = (plugin: () => Promise<unknown>): Vitest | undefined => {
  let prototype: Vitest | undefined
  const stop = afterFirstSet(Object.prototype, "mode", (made) => {
    prototype = Object.getPrototypeOf(made)
    throw new Error("Only its class was needed.")
  })
  try {
    plugin().catch(() => {})
  } finally {
    stop()
  }
  return prototype
}

const load = async (path: string): Promise<void> => {
  const exported: ReadonlyArray<() => Promise<unknown>> = Object.values(await import(pathToFileURL(path).href))
  const named = (name: string) => exported.find((each) => each?.name === name)
  const plugin = named("VitestPlugin")
  const prototype = named("Vitest")?.prototype ?? (plugin && madeBy(plugin))
  if (hasMethods(prototype, "start", "runFiles", "report")) wrap(prototype)
}

/** Loads the module that the program is about to load, which then takes far longer to read its settings. */
export const watch = (program: string): void => {
  const dist = join(realpathSync(program).replace(/\/(?:vitest\.mjs|dist\/cli\.js)$/, ""), "dist")
  for (const chunks of [join(dist, "chunks"), join(dist, "vendor")].filter(existsSync))
    for (const name of readdirSync(chunks))
      if (/^cli-api\..*js$/.test(name)) setImmediate(() => load(join(chunks, name)).catch(() => {}))
}
