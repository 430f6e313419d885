// Follows Vitest's tree of tasks, which has kept its shape while the reporters' interface changed.
import type { TestOutcome } from "../events.ts"
import { faultOf } from "../preload/fault.ts"
import type { Run } from "../preload/run.ts"

/** A file, a suite or a test. */
export interface Task {
  readonly id: string
  readonly name: string
  readonly mode: string
  readonly tasks?: ReadonlyArray<Task>
  readonly fails?: boolean
  readonly result?: { readonly state: string; readonly duration?: number; readonly errors?: ReadonlyArray<unknown> }
}

export interface File extends Task {
  readonly filepath: string
  readonly projectName?: string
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

export const scopeOf = (run: Run, file: string, project: string | undefined): string =>
  project ? `|${project}| ${run.scopeOf(file)}` : run.scopeOf(file)

const below = (task: Task, groups: ReadonlyArray<string> = []): ReadonlyArray<readonly [Task, string]> =>
  (task.tasks ?? []).flatMap((child) => {
    const names = [...groups, child.name]
    return [[child, names.join(" > ")] as const, ...below(child, names)]
  })

export class Tasks {
  /** The tests that have been found and have not ended, by id. */
  private readonly open = new Map<string, Place>()
  private readonly begun = new Set<string>()
  private readonly collected = new Set<string>()

  constructor(
    private readonly run: Run,
    private readonly taskOf: (id: string) => Task | undefined,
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
    const task = this.taskOf(id)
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
