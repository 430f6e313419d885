import type { StreamName } from "../../domain/events.ts"
import type { Packages } from "../evidence.ts"
import type { OpenFailure, Origin } from "../tally.ts"
import { type Cue, CueSearch } from "./cues.ts"

/** How pnpm and Turborepo announce a package's script. Each of its lines then starts the same, up to a colon. */
const ANNOUNCED = /^((\S+) \S+)\$ |^(([^\s:]+):\S+): cache (?:miss|hit|bypass)\b/
const NPM_STARTED = /^> (\S+)@\S+ \S+$/
const NPM_FAILED = /^npm (?:error|ERR!) +(?:in )?workspace:? (@?[^\s@]+)/
const MOST_PACKAGES = 500

/** The lines that `Workspaces` must see. */
export const WORKSPACE_CUE: Cue = { starts: /> |npm | {0,4}Tasks: |Failed: /, holds: ["$ ", ": cache ", "ERR_PNPM_"] }

const SEARCH = new CueSearch([WORKSPACE_CUE])

/** A line as the package's own script printed it. */
export interface PlacedLine {
  readonly text: string
  /** What a tool that interleaves its packages had put before it. */
  readonly prefix: string
  readonly origin: Origin
}

/** Tells which package of a workspace printed each line, since two packages can have a test of one name and path. */
export class Workspaces {
  private readonly prefixes = new Map<string, Origin>()
  private readonly current: Record<StreamName, Origin> = { stdout: { name: "" }, stderr: { name: "" } }
  private readonly started = new Set<string>()
  private readonly failed = new Set<string>()
  private stoppedBecause: string | undefined
  private unfinishedTasks = 0

  /** Whether any line may start with a package's name. */
  get hasPrefixes(): boolean {
    return this.prefixes.size > 0
  }

  get packages(): Packages {
    const { started, failed, stoppedBecause } = this
    return { started: [...started], failed: [...failed], ...(stoppedBecause !== undefined && { stoppedBecause }) }
  }

  place(stream: StreamName, line: string): PlacedLine {
    const isCue = SEARCH.isIn(line)
    if (isCue) this.readAnnouncement(line)
    const prefix = this.hasPrefixes ? line.slice(0, Math.max(0, `${line} `.indexOf(": "))) : ""
    const origin = this.prefixes.get(prefix)
    if (origin !== undefined) {
      const text = line.slice(prefix.length + 2)
      if (text === "Failed" || text.startsWith("ERROR: command finished with error")) this.failed.add(origin.name)
      return { text, prefix, origin }
    }
    // A line that starts the next package still ends the last one's output.
    const placed = { text: line, prefix: "", origin: this.current[stream] }
    if (isCue) this.readTool(stream, line)
    return placed
  }

  /**
   * The package of each failure: nothing in a project of one package. `batches` holds each runner's failures, start by
   * start. Where the tool marks no package's output, those that failed are matched with them by their order.
   */
  packagesOf(batches: ReadonlyArray<ReadonlyArray<OpenFailure>>): Map<OpenFailure, string> {
    const isNamed = ({ origin: { name } }: OpenFailure): boolean => this.started.has(name) || this.failed.has(name)
    const names = new Map(batches.flat().flatMap((one) => (isNamed(one) ? [[one, one.origin.name] as const] : [])))
    const unnamed = batches.map((batch) => batch.filter((one) => !isNamed(one))).filter(({ length }) => length > 0)
    const explained = new Set(names.values())
    const silent = [...this.failed].filter((name) => !explained.has(name))
    const candidates = [silent, [...this.failed]].find(({ length }) => length === unnamed.length) ?? []
    candidates.forEach((name, at) => {
      for (const failure of unnamed[at] ?? []) names.set(failure, name)
    })
    return names
  }

  private readAnnouncement(line: string): void {
    const [, pnpmPrefix, folder, turboPrefix, turboName] = ANNOUNCED.exec(line) ?? []
    const prefix = pnpmPrefix ?? turboPrefix
    const name = folder ?? turboName
    if (prefix === undefined || name === undefined || this.prefixes.size >= MOST_PACKAGES) return
    this.prefixes.set(prefix, { name })
    this.started.add(name)
  }

  private readTool(stream: StreamName, line: string): void {
    // npm names a package on stderr after a script that failed, and older versions also on stdout before each.
    const started = NPM_STARTED.exec(line)?.[1]
    const failed = NPM_FAILED.exec(line)?.[1]
    if (started !== undefined) this.current[stream] = { name: started }
    if (failed !== undefined && this.failed.size < MOST_PACKAGES) {
      this.failed.add(failed)
      this.current[stream].name = failed
      this.current[stream] = { name: "" }
    }
    if (line.includes("ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL"))
      this.stoppedBecause = "pnpm stops at the first package that fails (pass --no-bail)"
    const [, successful, total] = /^ *Tasks: +(\d+) successful, (\d+) total$/.exec(line) ?? []
    if (total !== undefined) this.unfinishedTasks = Number(total) - Number(successful)
    if (line.startsWith("Failed: ") && line.split(",").length < this.unfinishedTasks)
      this.stoppedBecause = "Turborepo stops at the first package that fails (pass --continue)"
  }
}
