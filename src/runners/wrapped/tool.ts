// One run spans a build tool and the test binaries that it starts, each of which has a wrapper of its own.
import { mkdtempSync, readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { joinRun, type Report, readSettings, startRun } from "../emit.ts"
import { withOriginals } from "../originals.ts"
import type { Variables } from "../runner.ts"
import { INSIDE_TEST_VARIABLE, type Picked, type Settings } from "../settings.ts"
import type { Exit } from "../shell/real-shell.ts"
import { endOf, FOLDER } from "./child.ts"
import { launchedWith } from "./launcher.ts"
import { faultOf } from "./source.ts"

const LINK_VARIABLE = "BOXSYNC_WRAPPED"

/** What a tool tells the wrappers of its binaries. */
interface Link<Facts> {
  readonly run: string
  readonly runner: string
  readonly folder: string
  /** Each wrapper leaves a file here, whose name ends with how far it came. */
  readonly marks: string
  /** Of the variables that lead the tool to the wrappers. */
  readonly originals: Readonly<Record<string, string | null>>
  readonly facts: Facts
}

/** Nothing if the run is not narrowed. */
const pickedIn = (picks: Settings["only"], runner: string, folder: string): ReadonlyArray<Picked> | undefined =>
  picks?.filter((each) => each.runner === runner && each.folder === folder)

export class ToolRun {
  readonly report: Report
  readonly picked: ReadonlyArray<Picked> | undefined
  readonly spared: ReadonlyArray<Picked>
  readonly tellsReach: boolean
  /** Without the probes, so that no build depends on their folder. */
  readonly env: Variables
  readonly marks = mkdtempSync(join(FOLDER, "binaries-"))
  readonly tree: string
  private readonly run: string

  constructor(private readonly runner: string) {
    const settings = readSettings(FOLDER)
    const { run, report } = startRun(FOLDER, runner, process.cwd())
    this.run = run
    this.tree = settings.tree
    this.report = report
    this.picked = pickedIn(settings.only, runner, process.cwd())
    this.spared = pickedIn(settings.spared, runner, process.cwd()) ?? []
    this.tellsReach = settings.reach === true
    this.env = { ...withOriginals(launchedWith(process.env), settings), [INSIDE_TEST_VARIABLE]: "1" }
  }

  /** The tool's variables. Tests see none of `changes`. */
  linked<Facts>(facts: Facts, changes: Readonly<Record<string, string>> = {}): Variables {
    const { run, runner, marks } = this
    const originals = Object.fromEntries(
      [LINK_VARIABLE, ...Object.keys(changes)].map((name) => [name, this.env[name] ?? null]),
    )
    const link: Link<Facts> = { run, runner, folder: process.cwd(), marks, originals, facts }
    return { ...this.env, ...changes, [LINK_VARIABLE]: JSON.stringify(link) }
  }

  get hasStartedBinary(): boolean {
    return readdirSync(this.marks).length > 0
  }

  get hasFailedBinary(): boolean {
    return readdirSync(this.marks).some((name) => name.endsWith(".failed"))
  }

  /** `lastWords` explain an exit code that nothing else has. */
  finish(exit: Exit, isExplained: boolean, lastWords: string): void {
    for (const name of readdirSync(this.marks).filter((each) => each.endsWith(".open"))) {
      const scope = readFileSync(join(this.marks, name), "utf8")
      this.report({ type: "error", scope, how: "crashed", fault: faultOf("It was killed"), stopsTests: true })
    }
    if (exit.code !== 0 && !isExplained) {
      const fault = faultOf(lastWords || `${this.runner} ${endOf(exit)}`)
      this.report({ type: "error", scope: "", how: "did not run its tests", fault, stopsTests: true })
    }
    if (exit.signal === null) this.report({ type: "finished" })
  }
}

export const linkOf = <Facts>(): Link<Facts> => JSON.parse(process.env[LINK_VARIABLE] ?? "")

/** The share of a run that one test binary has. */
export class BinaryRun<Facts> {
  readonly report: Report
  readonly facts: Facts
  readonly settings = readSettings(FOLDER)
  /** For the tests. */
  readonly env: Variables
  /** Nothing if all of its tests are to run. */
  readonly picked: ReadonlyArray<string> | undefined
  /** A path that is this wrapper's own, with any ending. */
  readonly mark: string

  constructor(readonly scope: string) {
    const { run, runner, folder, marks, originals, facts } = linkOf<Facts>()
    const picked = pickedIn(this.settings.only, runner, folder)?.filter((each) => each.scope === scope)
    const restored = Object.entries(originals).map(([name, value]) => [name, value ?? undefined])
    this.report = joinRun(FOLDER, run)
    this.facts = facts
    this.env = { ...launchedWith(process.env), ...Object.fromEntries(restored) }
    this.picked = picked?.every(({ name }) => name !== undefined) ? picked.map(({ name = "" }) => name) : undefined
    this.mark = join(marks, `${process.pid}-${Date.now()}`)
    writeFileSync(`${this.mark}.open`, scope)
  }

  close({ code }: Exit): void {
    renameSync(`${this.mark}.open`, `${this.mark}.${code === 0 ? "passed" : "failed"}`)
  }
}

export const SUCCESS: Exit = { code: 0, signal: null }
