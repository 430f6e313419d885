// Ends a runner that has finished, and that an open server or a timer keeps alive.
import { processInfo, signal } from "../../fs/processes.ts"
import { lineageOf } from "./family.ts"
import type { HeardRun } from "./heard.ts"

const GRACE_MS = 2000

/** Watches one part. */
export class IdleWatch {
  private progress = -1
  private since = performance.now()
  /** When the process of each finished run began, as it was first seen. It tells a later one with the same id. */
  private readonly births = new Map<string, string | undefined>()

  constructor(
    private readonly idleMs: number,
    private readonly onEnding: (run: HeardRun) => void,
  ) {}

  /** `progress` grows with the part's output and events. */
  look(runs: ReadonlyArray<HeardRun>, progress: number): void {
    if (progress !== this.progress) this.since = performance.now()
    this.progress = progress
    const idleMs = performance.now() - this.since
    // One process may have several runs, and the last of them speaks for it.
    const lastRuns = new Map(runs.map((run) => [run.pid, run]))
    for (const [pid, run] of lastRuns) {
      if (pid === undefined || !run.isFinished) continue
      if (!this.births.has(run.run)) this.births.set(run.run, processInfo(pid)?.startedAt)
      if (idleMs < this.idleMs || runs.some(({ isFinished }) => !isFinished) || !this.isStill(pid, run)) continue
      if (!run.neverExits) this.end(pid, run)
    }
  }

  private end(pid: number, run: HeardRun): void {
    run.neverExits = true
    this.onEnding(run)
    signal(pid, "SIGTERM")
    setTimeout(() => this.isStill(pid, run) && signal(pid, "SIGKILL"), GRACE_MS).unref()
  }

  private isStill(pid: number, { run }: HeardRun): boolean {
    const isSame = signal(pid, 0) && processInfo(pid)?.startedAt === this.births.get(run)
    return isSame && [...lineageOf(pid)].slice(1).some((ancestor) => ancestor.pid === process.pid)
  }
}
