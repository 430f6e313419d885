// Follows the file of events, to learn what the runners and shells below a part have said.
import { fstatSync, openSync, readSync } from "node:fs"
import { quietly } from "../../fs/disk.ts"
import type { Event, RunnerEvent } from "../events.ts"

const CHUNK_BYTES = 1024 * 1024
const MOST_FAILURE_NAMES = 5000

type Started = Extract<RunnerEvent, { type: "started" }>

export interface HeardRun extends Started {
  isFinished: boolean
  neverExits: boolean
  passed: number
  /** The names of its failed tests, errors and diagnostics. */
  readonly failures: Array<string>
}

export class Heard {
  readonly runs = new Map<string, HeardRun>()
  private readonly parents = new Map<string, string | undefined>()
  private readonly counts = new Map<string | undefined, number>()
  private readonly file: number
  private position: number
  private rest: Buffer = Buffer.alloc(0)

  /** What is in the file by now is of other shells. */
  constructor(path: string) {
    this.file = openSync(path, "r")
    this.position = fstatSync(this.file).size
  }

  catchUp(): void {
    for (;;) {
      const chunk = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, fstatSync(this.file).size - this.position))
      const count = chunk.length === 0 ? 0 : readSync(this.file, chunk, 0, chunk.length, this.position)
      if (count === 0) return
      this.position += count
      const bytes = Buffer.concat([this.rest, chunk.subarray(0, count)])
      const end = bytes.lastIndexOf("\n") + 1
      this.rest = bytes.subarray(end)
      for (const line of bytes.toString("utf8", 0, end).split("\n"))
        if (line !== "") quietly(() => this.take(JSON.parse(line)))
    }
  }

  /** The runs of the part itself. */
  runsOf(part: string): Array<HeardRun> {
    return [...this.runs.values()].filter((run) => run.part === part)
  }

  /** Those, and the runs of the scripts that it started. */
  runsWithin(part: string): Array<HeardRun> {
    const isWithin = (id: string | undefined): boolean =>
      id !== undefined && (id === part || isWithin(this.parents.get(id)))
    return [...this.runs.values()].filter((run) => isWithin(run.part))
  }

  /** It grows with each event of the part's own runs. */
  eventCountOf(part: string): number {
    return this.counts.get(part) ?? 0
  }

  private take(event: Event): void {
    if ("run" in event) this.takeOfRun(event)
    else if (event.type === "partFound") this.parents.set(event.part, event.parent)
  }

  private takeOfRun(event: RunnerEvent): void {
    if (event.type === "started")
      this.runs.set(event.run, { ...event, isFinished: false, neverExits: false, passed: 0, failures: [] })
    const run = this.runs.get(event.run)
    if (run === undefined) return
    this.counts.set(run.part, (this.counts.get(run.part) ?? 0) + 1)
    const hasFailed = event.type === "ended" ? event.outcome === "failed" : /^(?:error|diagnostic)$/.test(event.type)
    if (hasFailed && run.failures.length < MOST_FAILURE_NAMES)
      run.failures.push(`${"scope" in event ? event.scope : ""} ${"name" in event ? event.name : ""}`)
    if (event.type === "ended" && event.outcome === "passed") run.passed++
    if (event.type === "finished") run.isFinished = true
    if (event.type === "neverExits") run.neverExits = true
  }
}
