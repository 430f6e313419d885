import type { StreamName } from "../domain/events.ts"
import { MOST_FAILURES, type Origin } from "./findings.ts"

/** How pnpm and Turborepo announce a package's script. Each of its lines then starts the same, up to a colon. */
const ANNOUNCED = /^((\S+) \S+)\$ |^(([^\s:]+):\S+): cache (?:miss|hit|bypass)\b/
const NPM_SCRIPT = /^> (\S+)@\S+ \S+$/
const NPM_FAILED = /^npm (?:error|ERR!) +(?:in )?workspace:? (\S+)@/
const MOST_PREFIXES = 500

/** A line as the package's own script printed it. */
export interface Placed {
  readonly text: string
  /** What a tool that interleaves its packages had put before it. */
  readonly prefix: string
  readonly origin: Origin
}

/** Tells which package of a workspace printed each line, since two packages can have a test of one name and path. */
export class Workspaces {
  /** Why some packages' scripts may not have run. */
  stoppedBecause: string | undefined
  private readonly prefixes = new Map<string, Origin>()
  private readonly current: Record<StreamName, Origin> = { stdout: { name: "" }, stderr: { name: "" } }
  private readonly named = new Set<string>()
  private unfinishedTasks = 0

  place(stream: StreamName, line: string): Placed {
    const [, pnpmPrefix, folder, turboPrefix, turboName] = ANNOUNCED.exec(line) ?? []
    const [announced, name] = [pnpmPrefix ?? turboPrefix, folder ?? turboName]
    if (announced !== undefined && name !== undefined && this.prefixes.size < MOST_PREFIXES) {
      this.prefixes.set(announced, { name })
      this.named.add(name)
    }
    const prefix = this.prefixes.size === 0 ? "" : line.slice(0, Math.max(0, `${line} `.indexOf(": ")))
    const origin = this.prefixes.get(prefix)
    if (origin !== undefined) return { text: line.slice(prefix.length + 2), prefix, origin }
    // A line that starts the next package still ends the last one's output.
    const placed = { text: line, prefix: "", origin: this.current[stream] }
    this.readNpm(stream, line)
    this.readEnding(line)
    return placed
  }

  /** What goes before a failure's name. A project of one package needs nothing. */
  labelOf({ name }: Origin): string {
    return this.named.has(name) ? `${name}: ` : ""
  }

  /** npm names a package on stdout before its script, and on stderr after a script that failed. */
  private readNpm(stream: StreamName, line: string): void {
    const [started, failed] = [NPM_SCRIPT.exec(line)?.[1], NPM_FAILED.exec(line)?.[1]]
    if (started !== undefined) this.current[stream] = { name: started }
    if (failed === undefined || this.named.size >= MOST_FAILURES) return
    this.named.add(failed)
    this.current[stream].name = failed
    this.current[stream] = { name: "" }
  }

  private readEnding(line: string): void {
    if (line.includes("ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL"))
      this.stoppedBecause = "pnpm stops at the first package that fails (pass --no-bail)"
    const [, successful, total] = /^ *Tasks: +(\d+) successful, (\d+) total$/.exec(line) ?? []
    if (total !== undefined) this.unfinishedTasks = Number(total) - Number(successful)
    if (line.startsWith("Failed: ") && line.split(",").length < this.unfinishedTasks)
      this.stoppedBecause = "Turborepo stops at the first package that fails (pass --continue)"
  }
}
