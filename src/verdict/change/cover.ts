// Which of the changed lines ran, from what the probes of one run saw.
import type { CheckResult, LineRange } from "../../domain/check.ts"
import { notesAmong, type Unworded } from "../../domain/notes.ts"
import type { RelPath } from "../../domain/path.ts"
import { groupBy } from "../../domain/text.ts"
import { isSourceFile, isTestSide } from "../../ecosystems/all.ts"
import type { Sighting, Spot } from "../../runners/cover/sightings.ts"
import { NODE_RUNNERS } from "../../runners/preload/runners.ts"
import { type Attempt, fileOf, keptWith, testsOf } from "../attempt.ts"
import type { Hunk } from "./hunks.ts"

const MOST_RANGES = 50

export const SCRIPT = /(?<!\.d)\.[cm]?[jt]sx?$/

const DECLARATIONS = /\.d\.[cm]?[jt]sx?$/
const TYPE_TESTS = /-d\.[cm]?tsx?$/
/** Tools keep scripts of their own under such names. */
const HIDDEN = /(?:^|\/)\./

/** The files that probes measure, each with the runners that show that its tests were run. */
const MEASURED: ReadonlyArray<readonly [files: RegExp, runners: ReadonlyArray<string>]> = [
  [SCRIPT, NODE_RUNNERS.map(({ name }) => name)],
  [/\.py$/, ["pytest", "unittest"]],
  [/\.go$/, ["go test"]],
]

export type Covered = Unworded<Pick<CheckResult, "untested" | "cover" | "notes">>

/** A source file that the change adds lines to. */
export interface ChangedSource {
  readonly path: RelPath
  /** None if it is too large to be read. */
  readonly text: string | undefined
  readonly lines: ReadonlySet<number>
  /** Of a script that could be read. */
  readonly spots?: ReadonlyArray<Spot> | undefined
}

/** A file that was only moved has no changed lines. */
export const changedSources = (hunks: ReadonlyArray<Hunk>): Array<ChangedSource> => {
  const deleted = hunks.flatMap(({ file }) => (file.kind === "deleted" && file.before) || [])
  return [...groupBy(hunks, ({ file }) => file.path).values()].flatMap((ofFile) => {
    const { path, kind, after } = (ofFile[0] as Hunk).file
    const isSource = isSourceFile(path) && !DECLARATIONS.test(path)
    const isMoved = kind === "added" && deleted.some((bytes) => after?.equals(bytes))
    const lines = new Set(ofFile.flatMap(({ newAt, added }) => added.map((_, at) => newAt + at + 1)))
    const hasNews = kind !== "deleted" && !isMoved && (after === undefined || lines.size > 0)
    return isSource && hasNews && !isTestSide(path) ? [{ path, text: after?.toString(), lines }] : []
  })
}

type ByPath = Map<string, Set<number>>

const addTo = (byPath: ByPath, path: string, lines: ReadonlyArray<number>): void => {
  const known = byPath.get(path) ?? new Set<number>()
  for (const line of lines) known.add(line)
  byPath.set(path, known)
}

/** Sums up the sightings of all processes, as they come. */
export class Sightings {
  readonly code: ByPath = new Map()
  readonly ran: ByPath = new Map()
  readonly reportedCode: ByPath = new Map()
  readonly reportedRan: ByPath = new Map()
  readonly scripts = new Set<string>()
  readonly opaque = new Set<string>()
  readonly holders = new Set<string>()
  isCut = false

  add(line: string): void {
    try {
      this.take(JSON.parse(line))
    } catch {
      this.isCut = true
    }
  }

  private take(sighting: Sighting): void {
    if (sighting.seen === "code" || sighting.seen === "ran") addTo(this[sighting.seen], sighting.path, sighting.lines)
    else if (sighting.seen === "reported") {
      addTo(this.reportedCode, sighting.path, sighting.lines)
      addTo(this.reportedRan, sighting.path, sighting.ran)
    } else if (sighting.seen === "script") {
      this.scripts.add(sighting.path)
      if (sighting.isOpaque) this.opaque.add(sighting.path)
    } else if (sighting.seen === "holding") this.holders.add(sighting.holder)
    else this.holders.delete(sighting.holder)
  }
}

/** The run that measured, and what it is set against. */
export interface Measuring {
  readonly seen: Sightings
  readonly attempt: Attempt
  readonly judged: Attempt
  /** Whether a file is one of the user's, and so was not built. */
  readonly isSynced: (path: RelPath) => boolean
}

interface Measure {
  readonly code: Iterable<number>
  readonly ran: ReadonlySet<number> | undefined
}

/** Not if tests ran in a browser, or ran a build of which nothing says what it was made of. */
const sawAllScripts = keptWith(({ seen, attempt, isSynced }: Measuring): boolean => {
  const isUnseen = (file: string): boolean =>
    SCRIPT.test(file) && !TYPE_TESTS.test(file) && isSynced(file as RelPath) && !seen.scripts.has(file)
  const isBuilt = (script: string): boolean => !isSynced(script as RelPath) && !HIDDEN.test(script)
  return seen.scripts.size > 0 && !testsOf(attempt).map(fileOf).some(isUnseen) && ![...seen.opaque].some(isBuilt)
})

/** Whether a file that was not seen to load did not run in some other shape either: built, or installed. */
const isTrulyUnloaded = (path: string, measuring: Measuring): boolean => {
  const { parts, doubts } = measuring.attempt
  const runners = MEASURED.find(([files]) => files.test(path))?.[1] ?? []
  const isRun = parts.some(({ runs }) => runs.some(({ source }) => runners.includes(source.runner)))
  const isForeign = [...doubts, ...parts.flatMap((part) => part.doubts)].some(({ code }) => code === "foreign-code")
  return isRun && !isForeign && (!SCRIPT.test(path) || sawAllScripts(measuring))
}

const measureOf = ({ path, text, spots }: ChangedSource, measuring: Measuring): Measure | undefined => {
  const { seen } = measuring
  if (text === undefined) return undefined
  const code = spots?.map(({ line }) => line) ?? seen.code.get(path)
  const ran = seen.ran.get(path)
  if (code && !seen.opaque.has(path) && (ran || isTrulyUnloaded(path, measuring))) return { code, ran }
  const reported = seen.reportedCode.get(path)
  // Some tools count every line of a function.
  const texts = text.split("\n")
  const isCode = (line: number): boolean => /^(?!\s*(?:\/[/*]|\*\s|#(?:\s|$))).*\w/.test(texts[line - 1] ?? "")
  return reported && { code: [...reported].filter(isCode), ran: seen.reportedRan.get(path) }
}

/** Lines that are no code do not end a range. */
const rangesOf = (
  path: string,
  code: ReadonlyArray<number>,
  isUntested: (line: number) => boolean,
): Array<LineRange> => {
  const ranges: Array<{ path: string; startLine: number; endLine: number }> = []
  let open: (typeof ranges)[number] | undefined
  for (const line of code) {
    if (!isUntested(line)) open = undefined
    else if (open) open.endLine = line
    else {
      open = { path, startLine: line, endLine: line }
      ranges.push(open)
    }
  }
  return ranges
}

/** A process that dies takes its counts along, and so its lines look untested. */
const isCutShort = ({ seen, attempt, judged }: Measuring): boolean =>
  seen.isCut ||
  seen.holders.size > 0 ||
  attempt.timedOut ||
  testsOf(attempt).length < testsOf(judged).length ||
  attempt.parts.some(({ runs }) => runs.some(({ gaps }) => gaps.length > 0))

export const coverOf = (sources: ReadonlyArray<ChangedSource>, measuring: Measuring): Covered => {
  const untested: Array<LineRange> = []
  const paths: Array<string> = []
  const cover = { changedLines: 0, coveredLines: 0 }
  for (const source of sources) {
    const { code, ran } = measureOf(source, measuring) ?? {}
    if (code === undefined) paths.push(source.path)
    const inOrder = [...(code ?? [])].sort((a, b) => a - b)
    const changed = inOrder.filter((line) => source.lines.has(line))
    cover.changedLines += changed.length
    cover.coveredLines += changed.filter((line) => ran?.has(line)).length
    untested.push(...rangesOf(source.path, inOrder, (line) => source.lines.has(line) && !ran?.has(line)))
  }
  return {
    ...(paths.length < sources.length && { untested: untested.slice(0, MOST_RANGES), cover }),
    notes: notesAmong(
      paths.length > 0 && { code: "not-measured", paths },
      untested.length > 0 && isCutShort(measuring) && { code: "measured-in-part" },
    ),
  }
}
