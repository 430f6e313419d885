// Adds a reporter to Jest's scheduler, beside those that the user has set.
import type { TestOutcome } from "../events.ts"
import { faultOf } from "../preload/fault.ts"
import { hasMethods } from "../preload/hooks.ts"
import { isInsideTest, patternOf, Run } from "../preload/run.ts"

interface File {
  readonly path: string
  readonly context: { readonly config: { readonly displayName?: { readonly name: string } } }
}

interface Titled {
  readonly ancestorTitles: ReadonlyArray<string>
  readonly title: string
}

interface TestResult extends Titled {
  readonly status: string
  readonly failing?: boolean
  readonly failureMessages: ReadonlyArray<string>
}

interface FileResult {
  readonly testResults: ReadonlyArray<TestResult>
  readonly testExecError?: { readonly message?: string; readonly stack?: string | null }
}

interface Totals {
  readonly numFailedTests: number
  readonly success: boolean
  readonly wasInterrupted: boolean
  readonly snapshot: { readonly failure: boolean; readonly unmatched: number }
}

interface Scheduler {
  _globalConfig: { readonly bail: number; readonly testNamePattern?: string; readonly collectTests?: boolean }
  readonly _dispatcher: { _reporters: ReadonlyArray<object>; getErrors(): ReadonlyArray<Error> }
  addReporter(reporter: object): void
  scheduleTests(files: ReadonlyArray<File>, ...args: unknown[]): Promise<Totals>
}

const OUTCOMES: Readonly<Record<string, TestOutcome>> = { passed: "passed", failed: "failed" }

const nameOf = ({ ancestorTitles, title }: Titled): string => [...ancestorTitles, title].join(" > ")

const scopeOf = (run: Run, { path, context }: File): string =>
  [context.config.displayName?.name, run.scopeOf(path)].filter(Boolean).join(" ")

/** Of one file: the passes that have been reported, and the failures that a retry may yet undo. */
interface Progress {
  readonly file: File
  readonly passed: Map<string, number>
  readonly failed: Map<string, TestResult>
}

const reporterOf = (run: Run, files: ReadonlyArray<File>, bail: number) => {
  // Jest gives the events of a test the path of its file, but the context of any project. So a file that several
  // projects share is reported only at its end.
  const running = new Map<string, Progress>()
  const unfinished = new Set(files.map((file) => scopeOf(run, file)))

  const end = (of: File, test: TestResult): void => {
    const scope = scopeOf(run, of)
    const file = run.scopeOf(of.path)
    const outcome = OUTCOMES[test.status] ?? "skipped"
    const fault = outcome === "failed" ? faultOf(test.failureMessages, run.runnerFolder, file) : undefined
    const expectsFailure = test.failing || test.status === "todo" || undefined
    const name = nameOf(test)
    run.report({ type: "ended", scope, name, outcome, fault, expectsFailure, file: file === scope ? undefined : file })
  }

  const projectCounts = new Map<string, number>()
  for (const { path } of files) projectCounts.set(path, (projectCounts.get(path) ?? 0) + 1)

  const startFile = (file: File): void => {
    if (projectCounts.get(file.path) === 1) running.set(file.path, { file, passed: new Map(), failed: new Map() })
  }

  const startTest = ({ path }: File, test: Titled): void => {
    const progress = running.get(path)
    if (progress === undefined || progress.failed.has(nameOf(test))) return
    run.report({ type: "begun", scope: scopeOf(run, progress.file), name: nameOf(test) })
  }

  const endAttempt = ({ path }: File, test: TestResult): void => {
    const progress = running.get(path)
    const name = nameOf(test)
    if (test.status === "failed") progress?.failed.set(name, test)
    if (test.status !== "passed" || progress === undefined) return
    progress.failed.delete(name)
    progress.passed.set(name, (progress.passed.get(name) ?? 0) + 1)
    end(progress.file, test)
  }

  const endFailures = ({ file, failed }: Progress): void => {
    for (const test of failed.values()) end(file, test)
  }

  const endFile = (file: File, { testResults, testExecError }: FileResult): void => {
    const scope = scopeOf(run, file)
    const progress = running.get(file.path)
    running.delete(file.path)
    unfinished.delete(scope)
    for (const test of testResults) {
      const reported = test.status === "passed" ? (progress?.passed.get(nameOf(test)) ?? 0) : 0
      if (reported > 0) progress?.passed.set(nameOf(test), reported - 1)
      else end(file, test)
    }
    if (!testExecError) return
    const hasTests = testResults.length > 0
    if (progress !== undefined && !hasTests) endFailures(progress)
    const { message = "", stack } = testExecError
    const error = stack?.includes(message) ? stack : `${message}\n${stack ?? ""}`
    run.error(scope, hasTests ? "failed as a whole" : "did not load", error, !hasTests, file.path)
  }

  /** Jest exits after this if it bails. */
  const complete = (_contexts: unknown, { numFailedTests }: Totals): void => {
    if (!bail || numFailedTests < bail) return
    if (unfinished.size > 0) run.gap("Jest stops at a failure. Pass --bail=0")
    run.finish()
  }

  run.report(...[...unfinished].map((scope) => ({ type: "found" as const, scope })))
  process.on("exit", () => run.safely(() => running.forEach(endFailures)))
  return {
    onTestFileStart: (file: File) => run.safely(() => startFile(file)),
    onTestCaseStart: (file: File, test: Titled) => run.safely(() => startTest(file, test)),
    onTestCaseResult: (file: File, test: TestResult) => run.safely(() => endAttempt(file, test)),
    onTestFileResult: (file: File, result: FileResult) => run.safely(() => endFile(file, result)),
    // Before Jest 26.2, a file is reported only as a whole. Later versions call this only in the lack of the one above.
    onTestResult: (file: File, result: FileResult) => run.safely(() => endFile(file, result)),
    onRunComplete: (contexts: unknown, totals: Totals) => run.safely(() => complete(contexts, totals)),
  }
}

const narrow = (run: Run, scheduler: Scheduler, all: ReadonlyArray<File>): ReadonlyArray<File> => {
  const files = all.filter((file) => run.wants(scopeOf(run, file)))
  const names = run.namesIn(...files.map((file) => scopeOf(run, file)))
  const { _globalConfig: config, _dispatcher: dispatcher } = scheduler
  const pattern = names?.length ? { testNamePattern: patternOf(names, config.testNamePattern) } : {}
  // A part of the tests cannot meet a threshold.
  scheduler._globalConfig = { ...config, ...pattern, ...{ coverageThreshold: undefined } }
  dispatcher._reporters = dispatcher._reporters.filter((each) => each.constructor.name !== "CoverageReporter")
  return files
}

const finish = (run: Run, scheduler: Scheduler, { snapshot, success, wasInterrupted }: Totals): void => {
  for (const { message } of scheduler._dispatcher.getErrors())
    run.error("", /threshold/.test(message) ? "missed a coverage threshold" : "failed as a whole", message, false)
  if (snapshot.failure && snapshot.unmatched === 0 && !success)
    run.error("", "has obsolete snapshots", "No test checks some of the snapshots.", false)
  if (wasInterrupted) run.gap("Jest was interrupted. Run it again")
  run.finish()
}

const wrap = (prototype: Scheduler): void => {
  const { scheduleTests } = prototype
  prototype.scheduleTests = function (all, ...args) {
    if (isInsideTest() || this._globalConfig.collectTests) return scheduleTests.call(this, all, ...args)
    const run = Run.start("Jest", process.cwd())
    let files = all
    run.safely(() => {
      if (run.isNarrowed) files = narrow(run, this, all)
      this.addReporter(reporterOf(run, files, this._globalConfig.bail))
    })
    return scheduleTests.call(this, files, ...args).then((totals) => {
      run.safely(() => finish(run, this, totals))
      return totals
    })
  }
}

interface SchedulerModule {
  /** Before Jest 27. */
  readonly default?: { readonly prototype?: Scheduler }
  /** Since then the class is not exported, so an instance is made to get at it. */
  readonly createTestScheduler?: (config: object, context: object) => Promise<Scheduler>
}

const wrapped = new WeakSet<object>()

const wrapOnce = (prototype: Scheduler | undefined): void => {
  if (prototype === undefined || wrapped.has(prototype) || !hasMethods(prototype, "scheduleTests", "addReporter"))
    return
  wrapped.add(prototype)
  wrap(prototype)
}

export const watch = (exported: SchedulerModule): void => {
  wrapOnce(exported.default?.prototype)
  const load = async (): Promise<void> => {
    const scheduler = await exported.createTestScheduler?.({ reporters: [] }, {})
    if (scheduler?._globalConfig && hasMethods(scheduler._dispatcher, "getErrors"))
      wrapOnce(Object.getPrototypeOf(scheduler))
  }
  load().catch(() => {})
}
