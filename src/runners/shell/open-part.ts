// Follows the parts of one line as they start and end, and decides whether the line goes on.
import type { StreamName } from "../../domain/events.ts"
import { ctestFormat } from "../ctest/read.ts"
import type { eventWriter } from "../emit.ts"
import { eslintFormat } from "../eslint/read.ts"
import { JUNIT_PROGRAM } from "../junit/runner.ts"
import { gapsInReports } from "../junit/stoppers.ts"
import { besideResults } from "../lines/collector.ts"
import { OutputReader, type ReadRun } from "../lines/output.ts"
import type { Settings } from "../settings.ts"
import { batsFormat } from "../tap/bats.ts"
import { tapFormat } from "../tap/read.ts"
import { tscFormat } from "../tsc/read.ts"
import type { Family, Note, Span } from "./family.ts"
import type { Heard, HeardRun } from "./heard.ts"
import { IdleWatch } from "./idle.ts"
import type { Part } from "./plan.ts"
import { isChore, runsScripts } from "./programs.ts"
import type { Step } from "./rewrite.ts"
import type { Ended } from "./stops.ts"

export const FORMATS = [ctestFormat, tapFormat, batsFormat, tscFormat, eslintFormat]

const LAST_WORDS_BYTES = 2000
const MOST_READ_TWICE = 4_000_000
/** Above it, a shell's exit code tells of a signal. */
const MOST_OWN_CODE = 128

/** What every part of a command shares. */
export interface Surroundings {
  readonly settings: Settings
  readonly family: Family
  readonly heard: Heard
  readonly emit: ReturnType<typeof eventWriter>
  /** Takes the tree's own path out of a line. */
  readonly clean: (line: string) => string
}

/** Reports a run that was read from output or from reports. */
export const emitRun = (
  { emit }: Surroundings,
  run: string,
  part: string,
  folder: string,
  { runner, events }: ReadRun,
): void => {
  emit({ type: "started", run, runner, folder, part })
  for (let at = 0; at < events.length; at += 1000)
    emit(...events.slice(at, at + 1000).map((event) => ({ run, ...event })))
}

const failedByTests = (exitCode: number, runs: ReadonlyArray<HeardRun>, notes: ReadonlyArray<Note>): boolean => {
  const failures = notes.filter((note) => note.type === "failed")
  if (!runs.every(({ isFinished }) => isFinished) || !failures.every(({ isByTests }) => isByTests)) return false
  if (runs.some(({ neverExits }) => neverExits)) return true
  return (
    (failures.length > 0 || runs.some((run) => run.failures.length > 0)) &&
    (exitCode <= MOST_OWN_CODE || runs.some((run) => run.failures.length >= exitCode))
  )
}

/** Whether the scripts below it may hand it a failure in place of an exit code. After `exec`, no shell is left to tell. */
const collects = ({ shape, substitutes, isNegated, words, text }: Part): boolean =>
  shape === "simple" && !substitutes && !isNegated && !/^(?:\S+=\S* +)*exec /.test(text) && runsScripts(words)

const roleOf = ({ words }: Part, isHeard: boolean, isParent: boolean): Span["role"] => {
  if (JUNIT_PROGRAM.test(words[0] ?? "")) return "reporter"
  return isHeard ? "heard" : isParent || isChore(words) ? "other" : "unheard"
}

/** A part between its start and its end. */
export class OpenPart {
  private readonly output: OutputReader
  private readonly idle: IdleWatch
  private readonly startedMs: number
  private bytes = 0
  /** Its scripts' shells read its output, and there is too much to do that twice. */
  private isReadBelow = false
  private lastWords = ""

  /** `folder` is absolute. */
  constructor(
    private readonly around: Surroundings,
    readonly step: Step & { readonly name: string },
    private readonly folder: string,
  ) {
    const { settings, family, emit, clean } = around
    this.output = new OutputReader(FORMATS, clean)
    this.idle = new IdleWatch(settings.idleSec * 1000, ({ run }) => emit({ type: "neverExits", run }))
    this.startedMs = family.announce({ part: step.id, collects: collects(step.part) })
    emit({ type: step.isSkipped ? "partSkipped" : "partStarted", part: step.id })
  }

  see(stream: StreamName, bytes: Buffer): void {
    this.bytes += bytes.length
    if (!this.isReadBelow) this.output.add(stream, bytes)
    if (/^g?make$/.test(this.step.part.words[0] ?? ""))
      this.lastWords = (this.lastWords + bytes.subarray(-LAST_WORDS_BYTES).toString()).slice(-LAST_WORDS_BYTES * 10)
  }

  look(): void {
    const { heard, family } = this.around
    const { part, id } = this.step
    this.isReadBelow ||= this.bytes > MOST_READ_TWICE && runsScripts(part.words) && family.notesTo(id).length > 0
    heard.catchUp()
    this.idle.look(heard.runsOf(id), this.bytes + heard.eventCountOf(id))
  }

  end(seenCode: number, shellPid: number | undefined): Ended | undefined {
    const { around, folder, lastWords } = this
    const { heard, family, emit, settings } = around
    const { part, id, name, isSkipped } = this.step
    if (isSkipped) return undefined
    const { lines, runs: read } = this.output.end({ words: part.words, exitCode: seenCode })
    const notes = family.notesTo(id)
    // A signal ends the part at once, while a script's shell has yet to report the same output.
    const isLeftToScript = seenCode > MOST_OWN_CODE && notes.some((note) => family.isUnfinished(note))
    heard.catchUp()
    // A path in the output has lost the tree's own, and so counts from its top if it was absolute, as ESLint's are.
    const folderOf = ({ runner }: ReadRun): string => (runner === eslintFormat.name ? settings.tree : folder)
    if (!isLeftToScript && heard.runsWithin(id).length === 0)
      for (const [at, run] of read.entries()) emitRun(around, `${id}-${at}`, id, folderOf(run), run)
    heard.catchUp()

    const runs = heard.runsOf(id)
    const failures = notes.filter((note) => note.type === "failed")
    const exitCode = failures.find(({ isHandedUp }) => isHandedUp)?.exitCode ?? seenCode
    // A program may also fail before or after the scripts that it starts, as pnpm does for one that it lacks.
    const isExplainedBelow = notes.length > 0 && (seenCode === 0 || failures.some(({ isHandedUp }) => !isHandedUp))
    emit({
      type: "partExited",
      part: id,
      exitCode,
      lines: isExplainedBelow || this.isReadBelow ? undefined : runs.length > 0 ? besideResults(lines) : lines,
    })
    family.addSpan({
      part: id,
      fromMs: this.startedMs,
      toMs: Date.now() + 1,
      role: roleOf(part, runs.length > 0, notes.length > 0),
      gaps: seenCode === 0 ? [] : gapsInReports(part.words.join(" "), folder, lines),
    })
    const isByTests = failedByTests(seenCode, runs, notes) && (isExplainedBelow || runs.length > 0)
    return {
      part,
      id,
      name,
      folder,
      seenCode,
      exitCode,
      isByTests,
      runs,
      runsWithin: heard.runsWithin(id),
      notes,
      lastWords,
      shellPid,
    }
  }
}
