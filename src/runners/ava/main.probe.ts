// Follows the changes of state that AVA's workers send to its main process.
import { realpathSync } from "node:fs"
import { pathToFileURL } from "node:url"
import type { TestOutcome } from "../events.ts"
import { faultOf } from "../preload/fault.ts"
import { hasMethods } from "../preload/hooks.ts"
import { isInsideTest, Run } from "../preload/run.ts"

interface SerializedError {
  readonly type?: string
  readonly name?: string
  readonly message?: string
  readonly stack?: string
  readonly formattedError?: string
  readonly formattedDetails?: ReadonlyArray<{ readonly label: string; readonly formatted: string }>
  readonly source?: { readonly file: string; readonly line: number } | null
}

interface Change {
  readonly type: string
  readonly testFile?: string
  readonly title: string
  readonly skip?: boolean
  readonly todo?: boolean
  readonly knownFailing?: boolean
  readonly err?: SerializedError
  readonly period?: number
  readonly signal?: string
  readonly nonZeroExitCode?: number
}

interface RunStatus {
  /** AVA lets a share of a run succeed with no tests. */
  emptyParallelRun: boolean
  emitStateChange(change: Change): void
  suggestExitCode(...args: unknown[]): number
}

interface Plan {
  /** The very list that AVA goes on to run. */
  readonly files: string[]
  readonly failFastEnabled: boolean
  readonly status: RunStatus
}

interface Emitter {
  readonly options?: { readonly projectDir?: string }
  emit(event: unknown, ...args: unknown[]): unknown
}

/** Of one file's tests. */
interface Progress {
  /** Those that are not selected by the end were left out by a `.only` or `--match`. */
  readonly unselected: Set<string>
  readonly open: Set<string>
  hasTests: boolean
  hasError: boolean
}

const thrownOf = ({ type, name, message, stack, source, formattedError, formattedDetails }: SerializedError = {}) => {
  const details = (formattedDetails ?? []).flatMap(({ label, formatted }) => [label, formatted])
  const text = [message ?? formattedError, ...details].filter(Boolean).join("\n")
  return { name: type === "ava" ? undefined : name, message: text, stack, stacks: source ? [source] : [] }
}

const follow = (run: Run, { files, failFastEnabled, status }: Plan): void => {
  // Only whole files are picked, since AVA's `match` would run tests that a `.only` leaves out.
  files.splice(0, files.length, ...files.filter((file) => run.wants(run.scopeOf(file))))
  if (run.isNarrowed && files.length === 0) status.emptyParallelRun = true
  const unfinished = new Map<string, Progress>()
  for (const file of files)
    unfinished.set(run.scopeOf(file), { unselected: new Set(), open: new Set(), hasTests: false, hasError: false })
  run.report(...[...unfinished.keys()].map((scope) => ({ type: "found" as const, scope })))
  let isIncomplete = false

  const readOfFile = (scope: string, progress: Progress, change: Change): void => {
    const { title: name, err } = change
    const end = (name: string, outcome: TestOutcome): void => {
      const fault = outcome === "failed" ? faultOf([thrownOf(err)], run.runnerFolder, scope) : undefined
      const expectsFailure = change.knownFailing || change.todo || undefined
      progress.open.delete(name)
      run.report({ type: "ended", scope, name, outcome, fault, expectsFailure })
    }
    const fail = (how: string, error: unknown, stopsTests = progress.open.size > 0 || !progress.hasTests): void => {
      progress.hasError = true
      run.error(scope, how, error, stopsTests)
    }
    switch (change.type) {
      case "declared-test":
        progress.unselected.add(name)
        break
      case "selected-test":
        progress.hasTests = true
        progress.unselected.delete(name)
        progress.open.add(name)
        run.report({ type: "found", scope, names: [name] })
        if (change.skip || change.todo) end(name, "skipped")
        break
      case "test-register-log-reference":
        if (progress.open.has(name)) run.report({ type: "begun", scope, name })
        break
      case "test-passed":
      case "test-failed":
        end(name, change.type === "test-passed" ? "passed" : "failed")
        break
      case "hook-failed":
        fail(`failed in ${name}`, thrownOf(err))
        break
      case "uncaught-exception":
      case "internal-error":
        fail(progress.hasTests ? "threw outside a test" : "did not load", thrownOf(err))
        break
      case "unhandled-rejection":
        fail("threw outside a test", thrownOf(err), false)
        break
      case "process-exit":
        fail("did not finish", "It called process.exit.")
        break
      case "missing-ava-import":
        fail("did not load", "It does not import AVA.")
        break
      case "worker-failed":
      case "worker-finished": {
        const exit = `It exited with ${change.signal ?? change.nonZeroExitCode}.`
        if (change.type === "worker-failed" && !progress.hasError) fail("did not finish", err ? thrownOf(err) : exit)
        if (!progress.hasError) for (const left of progress.unselected) end(left, "skipped")
        run.report({ type: "found", scope, names: [] })
        isIncomplete ||= progress.open.size > 0
        unfinished.delete(scope)
      }
    }
  }

  const read = (change: Change): void => {
    const scope = change.testFile === undefined ? "" : run.scopeOf(change.testFile)
    const progress = unfinished.get(scope)
    if (progress !== undefined) readOfFile(scope, progress, change)
    else if (change.type === "timeout") run.error("", "timed out", `No test ended for ${change.period} ms.`, true)
    else if (change.type === "interrupt") run.gap("AVA was interrupted. Run it again")
    else if (change.err !== undefined) run.error(scope, "failed as a whole", thrownOf(change.err), true)
  }

  const { emitStateChange, suggestExitCode } = status
  status.emitStateChange = (change) => {
    run.safely(() => read(change))
    emitStateChange.call(status, change)
  }
  status.suggestExitCode = (...args) => {
    if (failFastEnabled && (isIncomplete || unfinished.size > 0)) run.gap("AVA stops at a failure. Pass --no-fail-fast")
    run.finish()
    return suggestExitCode.apply(status, args)
  }
}

/** AVA's main object cannot be loaded before its settings are, but it shares `emit` with this class. */
const wrap = (statuses: RunStatus): void => {
  const emitters: Emitter = Object.getPrototypeOf(statuses)
  if (!hasMethods(statuses, "emit", "emitStateChange", "suggestExitCode")) return
  const { emit } = emitters
  emitters.emit = function (event, ...args) {
    const plan = args[0] as Plan | undefined
    const folder = this.options?.projectDir
    if (event === "run" && folder !== undefined && plan?.status && Array.isArray(plan.files) && !isInsideTest()) {
      const run = Run.start("AVA", folder)
      run.safely(() => follow(run, plan))
    }
    return emit.call(this, event, ...args)
  }
}

export const watch = (program: string): void => {
  const url = new URL("../lib/run-status.js", pathToFileURL(realpathSync(program)))
  const load = async (): Promise<void> => wrap((await import(url.href)).default.prototype)
  setImmediate(() => load().catch(() => {}))
}
