// Folds the events of one command into an attempt, as they come.

import { posix } from "node:path"
import { plural } from "../domain/text.ts"
import type { Doubt } from "../domain/verdict.ts"
import type { Event, Fault, OutputLines, PartEvent, RunnerEvent } from "../runners/events.ts"
import { normalise } from "../runners/lines/normalise.ts"
import {
  type Attempt,
  type Failure,
  type Gap,
  NO_LINES,
  type Part,
  type Result,
  type RunnerRun,
  type Source,
} from "./attempt.ts"
import { mergeLines } from "./lines.ts"
import { MOST_MESSAGE_LENGTH, reasonOf, someTexts } from "./words.ts"

const MOST_RESULTS = 500_000

/** Where a command ran, and what for. */
export interface Viewpoint {
  /** The absolute folder of its tree. */
  readonly tree: string
  readonly cmd: string
  /** Takes the trees' paths out of a text. */
  readonly clean: (text: string) => string
  /** The one of several checks that it is. It keeps the ids of their parts apart. */
  readonly check?: string | undefined
  /** What its results are marked with, if it tests another project than the one that was asked about. */
  readonly package?: string | undefined
}

/** How the box saw the command end. */
export interface Ending {
  readonly exitCode: number
  readonly timedOut: boolean
  readonly treeChanged: boolean
  /** Some of its processes outlived its shell. */
  readonly leftRunning?: boolean | undefined
}

interface OpenPart extends Omit<Extract<PartEvent, { type: "partFound" }>, "type"> {
  state: "found" | "started" | "skipped" | "exited"
  exitCode?: number
  lines?: OutputLines | undefined
  readonly runs: Array<OpenRun>
  readonly doubts: Array<Doubt>
}

interface OpenRun {
  readonly source: Source
  readonly isProbed: boolean
  readonly results: Array<Result>
  readonly gaps: Array<Gap>
  /** By scope, how often each name is still to end. A scope without names is waiting for any word of it. */
  readonly awaited: Map<string, Map<string, number> | undefined>
  readonly running: Set<string>
  isFinished: boolean
}

const idIn = (check: string | undefined, part: string): string => (check === undefined ? part : `${check}\n${part}`)

/** Of these ids, those that belong to this check, as its shell knows them. */
export const idsWithin = (check: string | undefined, ids: ReadonlyArray<string>): Array<string> =>
  ids.flatMap((id) => (id.startsWith(idIn(check, "")) ? id.slice(idIn(check, "").length) : []))

const gapsOf = ({ source, gaps, awaited, running, isFinished }: OpenRun, { timedOut }: Ending): Array<Gap> => {
  if (!isFinished) {
    const isExplained = !timedOut && running.size === 0 && gaps.some(({ scope }) => scope === undefined)
    if (isExplained) return gaps
    const during = running.size > 0 ? ` while it ran ${someTexts([...running].reverse())}` : ""
    return [...gaps, { why: `${source.runner} ${timedOut ? "timed out" : "ended before it had finished"}${during}` }]
  }
  const unheard = [...awaited].flatMap(([scope, names]): Array<Gap> => {
    if (gaps.some((gap) => (gap.scope ?? scope) === scope) || names?.size === 0) return []
    const what = names ? `${plural(names.size, "test")} (${someTexts([...names.keys()])})` : "the tests"
    return [{ scope, why: `${what} of ${scope || source.runner} never ended` }]
  })
  return [...gaps, ...unheard]
}

const cleanLines = ({ alarming, other, isCut }: OutputLines, clean: Viewpoint["clean"]): OutputLines => ({
  alarming: alarming.map(([line, count]) => [clean(line), count]),
  other: other.map(clean),
  isCut,
})

export class Observer {
  private readonly parts = new Map<string, OpenPart>()
  private readonly runs = new Map<string, OpenRun>()
  readonly doubts: Array<Doubt> = []
  private room = MOST_RESULTS

  constructor(
    private readonly view: Viewpoint,
    private readonly onFailure?: (result: Result) => void,
  ) {}

  /** Takes one line of the file of events. */
  add(line: string): void {
    try {
      const event = JSON.parse(line) as Event
      if (event.type === "started") this.start(event)
      else if ("run" in event) this.hearRunner(event)
      else this.hearPart(event)
    } catch {
      this.lose("Some of what its runners reported could not be read. See that the box's disk has room.")
    }
  }

  /** Says that events are missing. */
  lose(message: string): void {
    if (!this.doubts.some((doubt) => doubt.message === message)) this.doubts.push({ code: "stopped-early", message })
  }

  end(ending: Ending): Attempt {
    const { exitCode, timedOut, treeChanged } = ending
    if (this.parts.size === 0) this.partFor(undefined)
    const all = this.inOrder()
    const parents = new Set(all.map(({ parent }) => parent))
    const hasFailed = (part: OpenPart): boolean =>
      part.state === "started" || (part.exitCode ?? 0) !== 0 || this.childrenOf(part).some(hasFailed)
    // A part that only starts others is news if it fails while none of them does.
    const isShown = (part: OpenPart): boolean =>
      part.runs.length > 0 ||
      (parents.has(part.part)
        ? exitCode !== 0 && hasFailed(part) && !this.childrenOf(part).some(hasFailed)
        : part.state !== "skipped" && !part.isCondition && !(part.state === "found" && part.isOptional))
    // `exit $code` only passes on the failure of another part.
    const isRelay = ({ name }: OpenPart): boolean => /^(?:exit|return)\b/.test(name)
    const isRelayed = all.some((part) => isShown(part) && !isRelay(part) && hasFailed(part))
    const hidden = all.filter((part) => !isShown(part) || (isRelayed && isRelay(part)))
    const shown = all.filter((part) => !hidden.includes(part)).map((part) => this.closed(part, ending))
    if (exitCode !== 0 && shown.every((part) => (part.exitCode ?? 0) === 0))
      shown.push(this.closed({ ...this.wholeCommand(), state: "started" }, ending))
    const isUnheard = ending.leftRunning && this.runs.size === 0
    const background: Doubt = {
      code: "background",
      message: "A process outlived the command, which printed no results. Wait for it, or stop it, in the command.",
    }
    const doubts = [...this.doubts, ...hidden.flatMap((part) => part.doubts), ...(isUnheard ? [background] : [])]
    return { exitCode, timedOut, treeChanged, parts: shown, commands: all.map(({ name }) => name), doubts }
  }

  /** A script's parts are found when it starts, and belong where it was called. */
  private inOrder(): Array<OpenPart> {
    const below = (part: OpenPart): Array<OpenPart> => [part, ...this.childrenOf(part).flatMap(below)]
    return [...this.parts.values()]
      .filter(({ parent }) => parent === undefined || !this.parts.has(parent))
      .flatMap(below)
  }

  /** In `echo FAIL; exit 1`, one part fails and another says why. */
  private linesOf(part: OpenPart): OutputLines {
    const { lines = NO_LINES } = part
    if (!part.exitCode || part.runs.length + lines.alarming.length + lines.other.length > 0) return lines
    const siblings = [...this.parts.values()].filter(({ parent, runs }) => parent === part.parent && runs.length === 0)
    return mergeLines(siblings.flatMap((sibling) => sibling.lines ?? []))
  }

  private childrenOf({ part }: OpenPart): Array<OpenPart> {
    return [...this.parts.values()].filter(({ parent }) => parent === part)
  }

  private closed(part: OpenPart, ending: Ending): Part {
    const { check, clean } = this.view
    const runs = part.runs.map(
      (run): RunnerRun => ({ source: run.source, isProbed: run.isProbed, gaps: gapsOf(run, ending) }),
    )
    return {
      id: idIn(check, part.part),
      command: clean(part.name),
      package: this.packageOf(part),
      check,
      exitCode: part.state === "found" ? undefined : (part.exitCode ?? ending.exitCode),
      runs,
      results: part.runs.flatMap(({ results }) => results),
      lines: cleanLines(this.linesOf(part), clean),
      isTrivial: runs.length === 0 && (part.isBuiltin === true || part.isOptional === true),
      doubts: part.doubts,
    }
  }

  private packageOf(part: OpenPart): string {
    return part.package ?? this.view.package ?? ""
  }

  private wholeCommand(): OpenPart {
    return { part: "", name: this.view.cmd, state: "started", runs: [], doubts: [] }
  }

  /** A tool may drop the variable that names the part. Then it is the one that was started last. */
  private partFor(id: string | undefined): OpenPart {
    const found = this.parts.get(id ?? "") ?? [...this.parts.values()].findLast(({ state }) => state === "started")
    if (found === undefined) this.parts.set("", this.wholeCommand())
    return found ?? (this.parts.get("") as OpenPart)
  }

  private hearPart(event: PartEvent): void {
    if (event.type === "partFound") {
      if (!this.parts.has(event.part)) this.parts.set(event.part, { ...event, state: "found", runs: [], doubts: [] })
      return
    }
    if (event.type === "partDoubt") {
      const { doubts } = this.parts.get(event.part) ?? this
      return void doubts.push({ code: event.code, message: event.message })
    }
    const part = this.partFor(event.part)
    if (event.type === "partStarted") part.state = "started"
    else if (event.type === "partSkipped") part.state = "skipped"
    else Object.assign(part, { state: "exited", exitCode: part.exitCode || event.exitCode, lines: event.lines })
  }

  private hearRunner(event: Exclude<RunnerEvent, { type: "started" }>): void {
    const run = this.runs.get(event.run) as OpenRun
    const { source, awaited } = run
    const clean = this.view.clean
    const failed = (kind: Result["kind"], scope: string, name: string, fault: Fault): void =>
      this.keep(run, { kind, source, scope, name, outcome: "failed", failure: this.failureOf(source, fault) })

    if (event.type === "found") {
      const scope = clean(event.scope)
      const names = awaited.get(scope) ?? (event.names && new Map<string, number>())
      for (const name of event.names?.map(clean) ?? []) names?.set(name, (names.get(name) ?? 0) + 1)
      awaited.set(scope, names)
    } else if (event.type === "begun") run.running.add(clean(event.name))
    else if (event.type === "ended") this.endTest(run, event)
    else if (event.type === "error") {
      const scope = clean(event.scope)
      failed("error", scope, event.how, event.fault)
      if (awaited.get(scope) === undefined) awaited.delete(scope)
      if (event.stopsTests) run.gaps.push({ scope: scope || undefined, why: `${scope || source.runner} ${event.how}` })
    } else if (event.type === "diagnostic") {
      const file = event.fault.file && posix.relative(`/${source.folder}`, `/${this.inTree(source, event.fault.file)}`)
      failed("diagnostic", file ?? "", clean(event.fault.message).split("\n", 1).join(""), event.fault)
    } else if (event.type === "gap") run.gaps.push({ scope: event.scope && clean(event.scope), why: clean(event.why) })
    else if (event.type === "finished") run.isFinished = true
    else failed("hang", "", "never exits", { message: `${source.runner} finished its tests, and did not exit.` })
  }

  private start({ run, runner, folder, part: id, pid }: Extract<RunnerEvent, { type: "started" }>): void {
    const part = this.partFor(id)
    const source = {
      part: idIn(this.view.check, part.part),
      package: this.packageOf(part),
      runner,
      folder: posix.relative(this.view.tree, folder),
    }
    const isProbed = pid !== undefined
    const open = { source, isProbed, results: [], gaps: [], awaited: new Map(), running: new Set<string>() }
    part.runs.push({ ...open, isFinished: false })
    this.runs.set(run, part.runs.at(-1) as OpenRun)
  }

  private endTest(run: OpenRun, event: Extract<RunnerEvent, { type: "ended" }>): void {
    const { source, awaited } = run
    const { outcome, expectsFailure, isUncounted } = event
    const last = run.results.at(-1)
    // Tests of one scope share its text, which matters where there are very many.
    const scope = last?.scope === event.scope ? last.scope : this.view.clean(event.scope)
    const name = this.view.clean(event.name)
    const names = awaited.get(scope)
    const left = (names?.get(name) ?? 1) - 1
    if (names === undefined) awaited.delete(scope)
    else if (left > 0) names.set(name, left)
    else names.delete(name)
    run.running.delete(name)
    this.keep(run, {
      kind: "test",
      source,
      scope,
      name,
      outcome,
      ...(event.file && { file: this.inTree(source, event.file) }),
      ...(expectsFailure && { expectsFailure }),
      ...(isUncounted && { isUncounted }),
      ...(outcome === "failed" && { failure: this.failureOf(source, event.fault ?? { message: "" }) }),
    })
  }

  private keep(run: OpenRun, result: Result): void {
    if (result.outcome === "failed") this.onFailure?.(result)
    if (this.room-- > 0) run.results.push(result)
    else this.lose(`Only the first ${MOST_RESULTS} results are read. Check a part of the tests at a time.`)
  }

  private inTree({ folder }: Source, file: string): string {
    return posix.relative(this.view.tree, posix.resolve(this.view.tree, folder, file))
  }

  private failureOf(source: Source, { message, file, line, statement = "" }: Fault): Failure {
    const said = this.view.clean(message).trim()
    const reason = reasonOf(`${said}\n${statement}`.split("\n").map(normalise))
    return { message: said.slice(0, MOST_MESSAGE_LENGTH), reason, file: file && this.inTree(source, file), line }
  }
}
