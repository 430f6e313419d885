// `node --test` starts a process for each file. Each reports its own tests, since only it knows whether it got to its end.
// A file that is run by itself is both runner and worker.
import { resolve } from "node:path"
import type { TestOutcome } from "../events.ts"
import { faultOf } from "../preload/fault.ts"
import { beforeCall, hasMethods } from "../preload/hooks.ts"
import { isInsideTest, Run } from "../preload/run.ts"
import type { Invitation } from "../preload/variables.ts"

/** Node's own class, of which suites, hooks, files and the root are kinds. */
interface Test {
  readonly name: string
  readonly parent: Test | null
  readonly root: Test
  readonly subtests: ReadonlyArray<Test>
  readonly hooks: Record<"before" | "after", ReadonlyArray<Test>>
  readonly reporter: NodeJS.EventEmitter
  readonly config?: object
  readonly harness?: { readonly bootstrapPromise?: unknown; readonly bootstrapComplete?: boolean } | null
  readonly entryFile?: string | null
  readonly error: (Error & { readonly failureType?: string; readonly signal?: string | null }) | null
  readonly passed: boolean
  readonly cancelled: boolean
  readonly filtered?: boolean
  readonly isTodo: boolean
  readonly expectFailure?: unknown
  /** Whether the root has written its summary. */
  readonly reported?: boolean
  skipped: boolean
  fn: () => void
  readonly start: unknown
  readonly run: unknown
  readonly finalize: unknown
}

const NAME = "node --test"
const LATE_ERROR =
  /^(?:Error|Warning): (.*) generated asynchronous activity .*? created the error "([\s\S]*)" (?:and|which) /
const MISSED_THRESHOLD = /^Error: (.* coverage does not meet threshold.*)/
const UNSETTLED_AWAIT = 13

/** The run that this process works for, if it is the process of one file. */
let joined: Run | undefined
let root: Test | undefined
/** Whether something has been reported that explains an exit code. */
let hasFailure = false
let lastUncaught: unknown

const kindOf = (test: Test): string => test.constructor.name

const nameOf = (test: Test): string => (test.parent?.parent ? `${nameOf(test.parent)} > ${test.name}` : test.name)

const scopeOf = (run: Run, test?: Test): string => run.scopeOf(test?.entryFile ?? process.argv[1] ?? "")

/** Node wraps what a test throws, and makes an error of its own for a parent of failed tests. */
const ownErrorOf = ({ error }: Test): unknown =>
  error === null || error.failureType === "subtestsFailed" ? undefined : (error.failureType && error.cause) || error

const fail = (run: Run, scope: string, how: string, error: unknown, stopsTests: boolean): void => {
  hasFailure = true
  run.error(scope, how, error, stopsTests)
}

const skip = (test: Test): void => {
  test.skipped = true
  test.fn = () => {}
}

/** The subtests of a test are steps of its body, so they all run with it. */
const isWanted = (run: Run, test: Test): boolean => {
  const names = run.namesIn(scopeOf(run, test))
  if (names === undefined) return true
  const name = nameOf(test)
  if (names.some((picked) => picked === name || picked.startsWith(`${name} > `))) return true
  const isStep = ({ parent }: Test): boolean => Boolean(parent?.parent && (kindOf(parent) === "Test" || isStep(parent)))
  return isStep(test)
}

const outcomeOf = (test: Test): TestOutcome => {
  if (test.isTodo || test.filtered) return "skipped"
  if (!test.passed && ownErrorOf(test) !== undefined) return "failed"
  return test.skipped ? "skipped" : "passed"
}

const watchTests = (run: Run, prototype: Test): void => {
  const begun = new WeakSet<Test>()
  /** Node forgets the tests of a suite that it filters out. */
  const declared = new WeakMap<Test, ReadonlyArray<Test>>()
  let hasInvited = false

  const startFile = (file: Test): void => {
    if (!hasInvited) run.inviteWorkers("node")
    hasInvited = true
    const scope = run.scopeOf(resolve(file.name))
    if (run.wants(scope)) run.report({ type: "found", scope })
    else skip(file)
  }

  /** A process that exits has reported for itself. */
  const endFile = ({ name, error, cancelled }: Test): void => {
    const why = error?.signal ? `It was ended by ${error.signal}.` : cancelled && error?.message
    if (why) fail(run, run.scopeOf(resolve(name)), "did not finish", why, true)
    hasFailure ||= error !== null
  }

  const startSuite = (suite: Test): void => {
    declared.set(suite, suite.subtests)
    if (!isWanted(run, suite)) Object.assign(suite.hooks, { before: [], after: [] })
  }

  const leaveOut = (test: Test): void => {
    if (kindOf(test) === "Suite") (declared.get(test) ?? test.subtests).forEach(leaveOut)
    else run.report({ type: "ended", scope: scopeOf(run, test), name: nameOf(test), outcome: "skipped" })
  }

  const endSuite = (suite: Test): void => {
    const error = ownErrorOf(suite)
    const stopsTests = suite.error?.message !== "failed running after hook"
    if (suite.filtered) leaveOut(suite)
    else if (error !== undefined && !suite.passed && !suite.isTodo)
      fail(run, scopeOf(run, suite), `failed in ${nameOf(suite)}`, error, stopsTests)
  }

  const startTest = (test: Test): void => {
    if (isWanted(run, test)) run.hold({ type: "found", scope: scopeOf(run, test), names: [nameOf(test)] })
    else skip(test)
  }

  const beginTest = (test: Test): void => {
    if (kindOf(test) !== "Test" || test.parent === null || test.skipped || begun.has(test)) return
    begun.add(test)
    run.report({ type: "begun", scope: scopeOf(run, test), name: nameOf(test) })
  }

  const endTest = (test: Test): void => {
    const scope = scopeOf(run, test)
    const name = nameOf(test)
    const outcome = outcomeOf(test)
    const error = ownErrorOf(test)
    hasFailure ||= outcome === "failed"
    if (!isWanted(run, test)) return
    if (test.cancelled && !begun.has(test)) {
      run.gap(`tests of ${scope} were cancelled before they began. Mend what failed before them`, scope)
    } else if (outcome === "failed" && run.scopeOf(name) === scope) {
      // Without isolation, a test stands in for a file that has none.
      fail(run, scope, "did not load", error, true)
    } else {
      const fault = outcome === "failed" ? faultOf([error], run.runnerFolder, scope) : undefined
      const expectsFailure = test.isTodo || Boolean(test.expectFailure) || undefined
      const isUncounted = (outcome === "passed" && !test.passed) || undefined
      run.report({ type: "ended", scope, name, outcome, fault, expectsFailure, isUncounted })
      if (fault && test.subtests.length > 0) run.gap(`${name} failed, and may have more subtests. Mend it`, scope)
    }
  }

  const starts: Record<string, (test: Test) => void> = { FileTest: startFile, Suite: startSuite, Test: startTest }
  const ends: Record<string, (test: Test) => void> = { FileTest: endFile, Suite: endSuite, Test: endTest }
  beforeCall(prototype, "start", (test) => run.safely(() => starts[kindOf(test)]?.(test)))
  beforeCall(prototype, "run", (test) => run.safely(() => beginTest(test)))
  beforeCall(prototype, "finalize", (test) => run.safely(() => ends[kindOf(test)]?.(test)))
}

/** Node tells of errors outside tests only in words. Those of a file's process come by again in the runner's. */
const readDiagnostic = (run: Run, message: string): void => {
  const [, source, error] = LATE_ERROR.exec(message) ?? []
  const [, threshold] = MISSED_THRESHOLD.exec(message) ?? []
  if (threshold !== undefined) fail(run, "", "missed a coverage threshold", threshold, false)
  if (source === undefined || root?.subtests.some((test) => kindOf(test) === "FileTest")) return
  // One that belongs to no test may have come while the file was still declaring them.
  fail(run, scopeOf(run), "threw outside a test", error, source === "A resource")
}

const watchExit = (run: Run): void => {
  const onExit = (code: number): void => {
    const scope = scopeOf(run)
    const isCutShort = root !== undefined && !root.reported
    for (const hook of root?.hooks.after ?? [])
      if (hook.error) fail(run, scope, "failed in an after hook", ownErrorOf(hook), false)
    if (code !== 0 && lastUncaught !== undefined && !root?.reported)
      fail(run, scope, "did not load", lastUncaught, true)
    else if (code !== 0 && !hasFailure && (run === joined || isCutShort))
      fail(run, scope, "failed as a whole", `It exited with ${code}.`, !root?.reported || code === UNSETTLED_AWAIT)
    else if (isCutShort) run.gap(`${scope} exited before its tests had ended. Take out its process.exit`, scope)
    else if (run !== joined) run.finish()
    else if (root !== undefined || hasLoadedNodeTest()) run.report({ type: "found", scope, names: [] })
    // A plain program is one test.
    else run.report({ type: "ended", scope, name: "", outcome: "passed" })
  }
  process.on("uncaughtExceptionMonitor", (error) => {
    lastUncaught = error
    // While it is starting up, the harness throws the error again, and the process ends with no event.
    const isStarting = root?.harness?.bootstrapPromise || root?.harness?.bootstrapComplete === false
    if (isStarting) run.safely(() => fail(run, scopeOf(run), "did not load", error, true))
  })
  process.on("exit", (code) => run.safely(() => onExit(Number(process.exitCode ?? code))))
}

const hasLoadedNodeTest = (): boolean => Reflect.get(process, "moduleLoadList").includes("NativeModule test")

export const accept = (invitation: Invitation): boolean => {
  if (process.env.NODE_TEST_CONTEXT === undefined) return false
  joined = Run.join(NAME, invitation)
  watchExit(joined)
  return true
}

/** `first` is still being made. It is the root, unless that was made before the preload ran. */
export const watch = (first: Test): void => {
  let prototype: Test = Object.getPrototypeOf(first)
  while (kindOf(prototype) !== "Test") prototype = Object.getPrototypeOf(prototype)
  if (!hasMethods(prototype, "start", "run", "finalize") || !hasMethods(first.reporter, "on")) return
  if (joined === undefined && isInsideTest()) return
  const run = joined ?? Run.start(NAME, process.cwd())
  root = first.root ?? first
  // A part of the tests cannot meet a threshold.
  if (run.isNarrowed) Object.assign(root.config ?? {}, { lineCoverage: 0, branchCoverage: 0, functionCoverage: 0 })
  watchTests(run, prototype)
  root.reporter.on("test:diagnostic", ({ message }) => run.safely(() => readDiagnostic(run, String(message))))
  if (run !== joined) watchExit(run)
}
