// Listens to Mocha's runner. Under `--parallel` each worker reports its own tests, and the main process only the end.
import type { TestName } from "../events.ts"
import { faultOf } from "../preload/fault.ts"
import { beforeCall, hasMethods } from "../preload/hooks.ts"
import { isInsideTest, Run } from "../preload/run.ts"
import type { Invitation } from "../preload/variables.ts"

/** A test, a hook, or what stands in for one when an error belongs to neither. */
interface Runnable {
  readonly type?: string
  readonly title: string
  readonly originalTitle?: string
  readonly file?: string
  readonly parent?: Suite
  titlePath(): ReadonlyArray<string>
}

interface Test extends Runnable {
  fullTitle(): string
  /** Each retry is a copy of this. */
  retriedTest(): Test | undefined
}

interface Suite extends NodeJS.EventEmitter {
  readonly file?: string
  readonly suites: ReadonlyArray<Suite>
  readonly _bail: boolean
  tests: ReadonlyArray<Test>
  titlePath(): ReadonlyArray<string>
}

interface Runner {
  readonly suite: Suite
  readonly failures: number
  readonly _grep: RegExp
  readonly _invert?: boolean
  readonly _abort: boolean
  readonly _opts?: { failZero?: boolean }
  emit(event: string, ...args: unknown[]): boolean
}

interface Mocha {
  readonly suite: Suite
  readonly options: { readonly parallel?: boolean; readonly dryRun?: boolean }
  readonly isWorker?: boolean
  files: ReadonlyArray<string>
  loadFilesAsync(...args: unknown[]): Promise<unknown>
  readonly run: unknown
}

type Listener = (runner: Runner, event: string, runnable: Runnable, error: unknown) => void

const NAME = "Mocha"
const BAILS = "Mocha stops at a failure. Pass --no-bail"

/** The run that this process works for, if it is a worker. */
let joined: Run | undefined
/** The instance whose tests are loading or running. Any other is one that a test has made. */
let active: { readonly mocha: Mocha; readonly run: Run; listen?: Listener } | undefined
let hasRun = false

const suitesIn = (suite: Suite): ReadonlyArray<Suite> => [suite, ...suite.suites.flatMap(suitesIn)]

const testsIn = (root: Suite): ReadonlyArray<Test> => suitesIn(root).flatMap((suite) => suite.tests)

const scopeOf = (run: Run, { file, parent }: Runnable): string => {
  const path = file ?? parent?.file
  return path === undefined ? "" : run.scopeOf(path)
}

const testListener = (run: Run, root: Suite): Listener => {
  // Mocha drops the tests that a `.only` leaves out before it starts.
  const declared = testsIn(root)
  const open = new Set<Test>()
  const ended = new Set<Test>()
  const idOf = (test: Runnable): TestName => ({ scope: scopeOf(run, test), name: test.titlePath().join(" > ") })
  const isWanted = (test: Test): boolean => run.wants(scopeOf(run, test), idOf(test).name)

  const start = (runner: Runner): void => {
    const kept = new Set(testsIn(root))
    for (const test of declared) if (!kept.has(test) && isWanted(test)) end(test, "skipped")
    // Every file is loaded even so, since any of them may hold hooks for all tests, or a `.only`.
    if (run.isNarrowed) {
      for (const suite of suitesIn(root)) suite.tests = suite.tests.filter(isWanted)
      if (runner._opts) runner._opts.failZero = false
    }
    const names = new Map<string, string[]>()
    for (const test of testsIn(root)) {
      if (test.fullTitle().search(runner._grep) >= 0 === Boolean(runner._invert)) continue
      const { scope, name } = idOf(test)
      open.add(test)
      if (!names.get(scope)?.push(name)) names.set(scope, [name])
    }
    for (const file of joined ? (active?.mocha.files ?? []) : [])
      if (!names.has(run.scopeOf(file))) names.set(run.scopeOf(file), [])
    run.report(...[...names].map(([scope, names]) => ({ type: "found" as const, scope, names })))
  }

  const end = (attempt: Test, outcome: "passed" | "failed" | "skipped", error?: unknown): void => {
    const test = attempt.retriedTest() ?? attempt
    const id = idOf(test)
    open.delete(test)
    ended.add(test)
    const fault = outcome === "failed" ? faultOf([error], run.runnerFolder, id.scope) : undefined
    run.hold({ type: "ended", ...id, outcome, fault })
  }

  const fail = (runnable: Runnable, error: unknown): void => {
    const test = runnable.type === "test" ? (runnable as Test) : undefined
    const scope = scopeOf(run, runnable)
    const hook = [...(runnable.parent?.titlePath() ?? []), runnable.originalTitle ?? runnable.title].join(" > ")
    // Whether it kept tests from running is known at the end.
    if (test !== undefined && !ended.has(test.retriedTest() ?? test)) end(test, "failed", error)
    else run.error(scope, runnable.type === "hook" ? `failed in ${hook}` : "threw outside a test", error, false)
  }

  const explainRest = (runner: Runner): void => {
    const scopes = new Set([...open].map((test) => scopeOf(run, test)))
    if (scopes.size === 0) return
    if (runner._abort) run.gap("Mocha gives up after an error that is thrown outside a test. Mend that first")
    else if (suitesIn(root).some((suite) => suite._bail)) run.gap(BAILS)
    else for (const scope of scopes) run.gap(`a hook failed before tests of ${scope}. Mend it first`, scope)
  }

  return (runner, event, runnable, error) => {
    if (event === "start") start(runner)
    else if (event === "test" && !(runnable as Test).retriedTest()) run.report({ type: "begun", ...idOf(runnable) })
    else if (event === "pass") end(runnable as Test, "passed")
    else if (event === "pending") end(runnable as Test, "skipped")
    else if (event === "fail") fail(runnable, error)
    else if (event === "end") explainRest(runner)
    // Only the next test comes without delay.
    if (event === "hook" || event === "fail" || event === "suite end" || event === "end") run.report()
  }
}

const poolListener = (run: Run, mocha: Mocha): Listener => {
  mocha.files = mocha.files.filter((file) => run.wants(run.scopeOf(file)))
  run.report(...mocha.files.map((file) => ({ type: "found" as const, scope: run.scopeOf(file) })))
  return (runner, event, _runnable, error) => {
    // Only now, so that the global set-up is not taken for a worker.
    if (event === "start") run.inviteWorkers("mocha")
    if (event === "fail" && /Worker terminated/.test(String(error)))
      run.error("", "lost a worker", "A worker exited before its file had ended.", true)
    if (event === "end" && runner.failures > 0 && runner.suite._bail) run.gap(BAILS)
  }
}

/** Gives the run, if this instance is the suite's. One program may run several in turn. */
const enter = (mocha: Mocha): Run | undefined => {
  if (active === undefined && !mocha.options.dryRun && (joined || hasRun || !isInsideTest())) {
    active = { mocha, run: joined ?? Run.start(NAME, process.cwd()) }
    hasRun = true
  }
  return active?.mocha === mocha ? active.run : undefined
}

const watchLoading = (prototype: Mocha): void => {
  const { loadFilesAsync } = prototype
  prototype.loadFilesAsync = function (...args) {
    const run = enter(this)
    if (run === undefined) return loadFilesAsync.apply(this, args)
    let loading = ""
    this.suite.prependListener("pre-require", (_context, file) => {
      loading = file ? run.scopeOf(file) : loading
    })
    return loadFilesAsync.apply(this, args).catch((error) => {
      run.error(loading, "did not load", error, true)
      active = undefined
      throw error
    })
  }
}

const watchRunning = (mochas: Mocha, runners: Runner): void => {
  beforeCall(mochas, "run", (mocha) => {
    const run = enter(mocha)
    run?.safely(() => {
      const isPool = mocha.options.parallel && !mocha.isWorker
      if (active) active.listen ??= isPool ? poolListener(run, mocha) : testListener(run, mocha.suite)
    })
  })
  const { emit } = runners
  let followed: Runner | undefined
  runners.emit = function (event, ...args) {
    if (event === "start" && this.suite === active?.mocha.suite) followed = this
    if (this !== followed || active === undefined) return emit.call(this, event, ...args)
    const { run, listen } = active
    run.safely(() => listen?.(this, event, args[0] as Runnable, args[1]))
    if (event === "end") {
      active = undefined
      if (run !== joined) run.finish()
    }
    return emit.call(this, event, ...args)
  }
}

export const accept = (invitation: Invitation): boolean => {
  if (!/\/mocha\/lib\/nodejs\/worker\.c?js$/.test(process.argv[1] ?? "")) return false
  joined = Run.join(NAME, invitation)
  return true
}

export const watch = ({ prototype, Runner }: { prototype: Mocha; Runner?: { prototype: Runner } }): void => {
  if (Runner === undefined || !hasMethods(prototype, "loadFilesAsync", "run")) return
  watchLoading(prototype)
  watchRunning(prototype, Runner.prototype)
}
