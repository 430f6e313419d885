import type { StreamName } from "../../domain/events.ts"
import type { Step } from "../../wire/compare-messages.ts"
import type { Failure, Gap, Reading, Report, TestOutcome } from "../evidence.ts"
import { RUNNERS } from "../runners/all.ts"
import { Allowance, type LineReader, type OpenFailure, type Origin, type Runner, Tally } from "../tally.ts"
import { type Cue, CueSearch } from "./cues.ts"
import { ALARMING, LineCollector, LineSplitter, withoutColours } from "./lines.ts"
import { WORKSPACE_CUE, Workspaces } from "./workspaces.ts"

const STREAMS: ReadonlyArray<StreamName> = ["stdout", "stderr"]

/** Something else that looks at a run's lines, before the tree's path is taken out of them. */
export interface LineWatcher {
  readonly mayMatter: (lines: string) => boolean
  readonly line: (line: string) => void
}

/** One runner's readers for the lines of one package. */
interface Listener {
  readonly runner: Runner
  readonly search: CueSearch
  readonly tally: Tally
  readonly readers: Readonly<Record<StreamName, LineReader>>
  /** Of the last line that it got on each stream. */
  readonly origins: Partial<Record<StreamName, Origin>>
}

const cuesOf = ({ command, cue, cueIfCalled }: Runner, steps: ReadonlyArray<Step>): Array<Cue> =>
  cueIfCalled !== undefined && steps.some(({ line }) => command.test(line)) ? [cue, cueIfCalled] : [cue]

export const closed = ({ origin: _, explanation, ...identity }: OpenFailure, name = ""): Failure => ({
  ...identity,
  package: name,
  ...explanation.place,
  message: explanation.message,
  reason: explanation.reason,
})

export const reportOn = (
  tallies: ReadonlyArray<Tally>,
  failures: ReadonlyArray<Failure>,
  isExceeded: boolean,
): Report => {
  const runner = tallies[0]?.runner ?? ""
  const sum = (outcome: TestOutcome): number => tallies.reduce((total, { counts }) => total + counts[outcome], 0)
  const failed = Math.max(sum("failed"), failures.filter(({ kind }) => kind === "test").length)
  const gaps: Array<Gap> = tallies.flatMap((tally) => tally.gaps)
  if (isExceeded) gaps.unshift({ why: `${runner} printed too much to read it all` })
  else if (failed > failures.length)
    gaps.push({ why: `only ${failures.length} of ${runner}'s ${failed} failures could be read` })
  return {
    runner,
    rounds: tallies.reduce((total, { rounds }) => total + Math.max(1, rounds), 0),
    ...(tallies.every(({ hasCounts }) => hasCounts) && {
      counts: { passed: sum("passed"), failed, skipped: sum("skipped") },
    }),
    tests: tallies.flatMap(({ tests }) => tests),
    failures,
    gaps,
    hidesExits: tallies.some(({ hidesExits }) => hidesExits),
    silentFiles: tallies.flatMap(({ silentFiles }) => silentFiles),
  }
}

const byRound = (failures: ReadonlyArray<OpenFailure>): Array<Array<OpenFailure>> =>
  [...new Set(failures.map(({ round }) => round))].map((round) => failures.filter((one) => one.round === round))

/** Reads a run's output as it comes, in bounded memory. */
export class OutputReader {
  private readonly collector = new LineCollector()
  private readonly workspaces = new Workspaces()
  private readonly allowances = RUNNERS.map(() => new Allowance())
  /** By the prefix of their lines. */
  private readonly listeners = new Map<string, ReadonlyArray<Listener>>()
  private readonly splitters = { stdout: this.splitterFor("stdout"), stderr: this.splitterFor("stderr") }

  private readonly searches: ReadonlyArray<CueSearch>
  private readonly anyCue: CueSearch

  /** `clean` takes the tree's own path out of a line. */
  constructor(
    private readonly clean: (line: string) => string,
    private readonly watcher?: LineWatcher,
    steps: ReadonlyArray<Step> = [],
  ) {
    const cues = RUNNERS.map((runner) => cuesOf(runner, steps))
    this.searches = cues.map((some) => new CueSearch(some))
    this.anyCue = new CueSearch([WORKSPACE_CUE, ...cues.flat()])
  }

  add(stream: StreamName, bytes: Buffer): void {
    this.splitters[stream].add(bytes)
  }

  end(): Reading {
    for (const stream of STREAMS) this.splitters[stream].end()
    const listeners = [...this.listeners.values()].flat()
    for (const { tally, readers, origins } of listeners) {
      for (const stream of STREAMS) {
        tally.origin = origins[stream] ?? origins.stdout ?? tally.origin
        readers[stream].end?.()
      }
      tally.abandon()
    }
    const heard = listeners.filter(({ tally }) => tally.rounds + tally.failures.length > 0)
    const packages = this.workspaces.packagesOf(heard.flatMap(({ tally }) => byRound(tally.failures)))
    const reports = RUNNERS.flatMap((runner, at) => {
      const tallies = heard.filter((one) => one.runner === runner).map(({ tally }) => tally)
      const failures = tallies.flatMap((tally) => tally.failures).map((one) => closed(one, packages.get(one)))
      return tallies.length === 0 ? [] : [reportOn(tallies, failures, this.allowances[at]?.isExceeded === true)]
    })
    return { reports, lines: this.collector.lines, packages: this.workspaces.packages }
  }

  private splitterFor(stream: StreamName): LineSplitter {
    return new LineSplitter(
      (line) => this.read(stream, line),
      (lines) => this.isDull(stream, lines),
    )
  }

  private listenersFor(prefix: string): ReadonlyArray<Listener> {
    const known = this.listeners.get(prefix)
    if (known !== undefined) return known
    const listeners = RUNNERS.map((runner, at) => {
      const tally = new Tally(runner.name, this.allowances[at] as Allowance)
      return { runner, search: this.searches[at] as CueSearch, tally, readers: runner.read(tally), origins: {} }
    })
    this.listeners.set(prefix, listeners)
    return listeners
  }

  /** Large outputs are mostly chatter, and one search of a whole chunk is far cheaper than one of each line. */
  private isDull(stream: StreamName, lines: Buffer): boolean {
    if (!this.collector.isFull("other") || this.workspaces.hasPrefixes) return false
    if (this.listenersFor("").some(({ readers }) => readers[stream].isBusy())) return false
    const text = withoutColours(lines.toString())
    const isAlarming = !this.collector.isFull("alarming") && ALARMING.test(text)
    return !isAlarming && !this.anyCue.isInLines(text) && !this.watcher?.mayMatter(text)
  }

  private read(stream: StreamName, shown: string): void {
    if (this.watcher?.mayMatter(shown)) this.watcher.line(shown)
    const line = this.clean(shown)
    this.collector.add(line)
    const { text, prefix, origin } = this.workspaces.place(stream, line)
    if (text === "") return
    const isCue = this.anyCue.isIn(text)
    const listeners = this.listenersFor(prefix)
    const quoting = listeners.find(({ runner, readers }) => runner.quotesOthers && readers[stream].isBusy())
    for (const { search, tally, readers, origins } of quoting === undefined ? listeners : [quoting])
      if (readers[stream].isBusy() || (isCue && search.isIn(text))) {
        tally.origin = origins[stream] = origin
        readers[stream].line(text)
      }
  }
}
