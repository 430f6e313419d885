import type { StreamName } from "../../domain/events.ts"
import type { RunEvent } from "../emit.ts"
import type { OutputLines } from "../events.ts"
import { ALARMING, LineCollector } from "./collector.ts"
import { CueSearch } from "./cues.ts"
import { LineSplitter, withoutColours } from "./splitter.ts"
import { type Ending, type Format, type LineReader, Tally } from "./tally.ts"

/** One start of a runner, as its output or its reports tell of it. */
export interface ReadRun {
  readonly runner: string
  readonly events: ReadonlyArray<RunEvent>
}

interface Listener {
  readonly format: Format
  readonly search: CueSearch
  readonly tally: Tally
  readonly readers: Readonly<Record<StreamName, LineReader>>
}

/** Reads one part's output as it comes, in bounded memory. */
export class OutputReader {
  private readonly collector = new LineCollector()
  private readonly listeners: ReadonlyArray<Listener>
  private readonly anyCue: CueSearch
  private readonly splitters = { stdout: this.splitterFor("stdout"), stderr: this.splitterFor("stderr") }

  /** `clean` takes the tree's own path out of a line. */
  constructor(
    formats: ReadonlyArray<Format>,
    private readonly clean: (line: string) => string,
  ) {
    this.anyCue = new CueSearch(formats.map(({ cue }) => cue))
    this.listeners = formats.map((format) => {
      const tally = new Tally(format.name)
      return {
        format,
        search: new CueSearch([format.cue]),
        tally,
        readers: { stdout: format.read(tally), stderr: format.read(tally) },
      }
    })
  }

  add(stream: StreamName, bytes: Buffer): void {
    this.splitters[stream].add(bytes)
  }

  end(ending: Ending): { readonly lines: OutputLines; readonly runs: Array<ReadRun> } {
    for (const splitter of Object.values(this.splitters)) splitter.end()
    const runs = this.listeners.flatMap(({ format, tally, readers }) => {
      for (const reader of Object.values(readers)) reader.end?.(ending)
      return tally.runs().map((events) => ({ runner: format.name, events }))
    })
    return { lines: this.collector.lines, runs }
  }

  private splitterFor(stream: StreamName): LineSplitter {
    return new LineSplitter(
      (line) => this.read(stream, line),
      (lines) => this.isDull(stream, lines),
    )
  }

  /** Large outputs are mostly chatter, and one search of a whole chunk is far cheaper than one of each line. */
  private isDull(stream: StreamName, lines: Buffer): boolean {
    if (!this.collector.isFull("other") || this.isBusy(stream)) return false
    const text = withoutColours(lines.toString())
    const isAlarming = !this.collector.isFull("alarming") && ALARMING.test(text)
    return !isAlarming && !this.anyCue.isInLines(text)
  }

  private isBusy(stream: StreamName): boolean {
    return this.listeners.some(({ readers }) => readers[stream].isBusy())
  }

  private read(stream: StreamName, shown: string): void {
    const line = this.clean(shown)
    this.collector.add(line)
    if (!this.anyCue.isIn(shown) && !this.isBusy(stream)) return
    const quoting = this.listeners.find(({ format, readers }) => format.quotesOthers && readers[stream].isBusy())
    for (const { search, readers } of quoting === undefined ? this.listeners : [quoting])
      if (readers[stream].isBusy() || search.isIn(shown)) readers[stream].line(line)
  }
}
