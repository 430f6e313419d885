// One run, as a probe in Node takes part in it.
import { dirname, relative, resolve } from "node:path"
import { eventWriter, joinRun, type Report, type RunEvent, readSettings, startRun } from "../emit.ts"
import { EVERY_TEST } from "../reach/reading.ts"
import { INSIDE_TEST_VARIABLE, PART_VARIABLE, type Picked } from "../settings.ts"
import { faultOf } from "./fault.ts"
import { detach, type Invitation, invite } from "./variables.ts"

const folder = dirname(__dirname)
const part = process.env[PART_VARIABLE]

const WHOLE_SCOPE = ""
const MOST_HELD = 100

/** Whether a runner that starts now is one that a test has started. */
export const isInsideTest = (): boolean => process.env[INSIDE_TEST_VARIABLE] !== undefined

export class Run {
  /** Names by scope. None if the run is not narrowed. */
  private readonly picks: Map<string, Set<string>> | undefined
  private readonly settings = readSettings(folder)
  private readonly spared: ReadonlySet<string>
  private readonly scopes = new Map<string, string>()
  private readonly held: RunEvent[] = []
  private hasEnded = false

  private constructor(
    private readonly runner: string,
    private readonly id: string,
    readonly runnerFolder: string,
    private readonly write: Report,
  ) {
    const { settings } = this
    this.picks = settings.only && new Map()
    const isOwn = (pick: Picked): boolean => pick.runner === runner && pick.folder === runnerFolder
    for (const { scope, name = WHOLE_SCOPE } of settings.only?.filter(isOwn) ?? [])
      this.picks?.set(scope, (this.picks.get(scope) ?? new Set<string>()).add(name))
    this.spared = new Set(settings.spared?.filter(isOwn).map(({ scope }) => scope))
    detach(folder, settings)
  }

  static start(runner: string, runnerFolder: string): Run {
    // An earlier run of this process has taken it away.
    if (part !== undefined) process.env[PART_VARIABLE] = part
    const { run, report } = startRun(folder, runner, runnerFolder)
    return new Run(runner, run, runnerFolder, report)
  }

  static join(runner: string, { run, runnerFolder }: Invitation): Run {
    return new Run(runner, run, runnerFolder, joinRun(folder, run))
  }

  /** Has the Node processes that this one starts from now on load `probe`. */
  inviteWorkers(probe: string): void {
    invite(folder, { probe, run: this.id, runnerFolder: this.runnerFolder, runnerPid: process.pid })
  }

  get isNarrowed(): boolean {
    return this.picks !== undefined || this.spared.size > 0
  }

  /** Also writes what has been held. */
  report(...events: ReadonlyArray<RunEvent>): void {
    this.write(...this.held.splice(0), ...events)
  }

  /** Tells of files that bear on every test, if the run records what its tests reach. */
  readForAll(files: ReadonlyArray<string>): void {
    const { reach, tree } = this.settings
    const paths = reach ? files.map((file) => relative(tree, resolve(file))) : []
    const own = paths.filter((path) => !/^\.\.\/|(?:^|\/)node_modules\//.test(path))
    eventWriter(folder)(...own.map((reads) => ({ reader: EVERY_TEST, reads })))
  }

  /** Saves a write, for an event that the next one follows at once. */
  hold(event: RunEvent): void {
    if (this.held.push(event) >= MOST_HELD) this.report()
  }

  scopeOf(file: string): string {
    const scope = this.scopes.get(file) ?? relative(this.runnerFolder, resolve(this.runnerFolder, file))
    this.scopes.set(file, scope)
    return scope
  }

  /** The names that are to run in these scopes. None if all of some scope are. */
  namesIn(...scopes: ReadonlyArray<string>): ReadonlyArray<string> | undefined {
    const { picks } = this
    const names = picks && scopes.flatMap((scope) => [...(picks.get(scope) ?? [])])
    return names?.includes(WHOLE_SCOPE) ? undefined : names
  }

  wants(scope: string, name?: string): boolean {
    const names = this.picks?.get(scope)
    if (names === undefined) return this.picks === undefined && !this.spared.has(scope)
    return name === undefined || names.has(name) || names.has(WHOLE_SCOPE)
  }

  /** Does the probe's own work, whose failure must neither reach the runner nor pass for a whole account of the run. */
  safely(work: () => void): void {
    try {
      work()
    } catch (error) {
      this.gap(`boxsync could not follow this version of ${this.runner} (${String(error)})`)
    }
  }

  gap(why: string, scope?: string): void {
    this.report({ type: "gap", scope, why })
  }

  error(scope: string, how: string, error: unknown, stopsTests: boolean, file: string = scope): void {
    const fault = faultOf([error], this.runnerFolder, file)
    this.report({ type: "error", scope, how, fault, stopsTests })
  }

  /** The runner catches nothing after its end, so what is thrown then ends the process. */
  reportLateErrors(): void {
    if (this.hasEnded) return
    this.hasEnded = true
    process.once("uncaughtExceptionMonitor", (error) => this.error("", "crashed after its tests", error, false))
  }

  finish(): void {
    if (!this.hasEnded) this.report({ type: "finished" })
    this.reportLateErrors()
  }
}

const escaped = (text: string): string =>
  text.replace(/\W/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)

/** Matches those of `names` that the user's pattern does, whether a runner joins groups with a space or with " > ". */
export const patternOf = (names: ReadonlyArray<string>, usersPattern = ""): string => {
  const each = names.map((name) => name.split(" > ").map(escaped).join("(?: >)? "))
  return `^(?= ?(?:${each.join("|")})$)[^]*?(?:${usersPattern})`
}
