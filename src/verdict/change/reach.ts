// Which test files a change can reach, by what each loaded and read when it last ran.
import { isFile } from "../../domain/entry.ts"
import type { RelPath } from "../../domain/path.ts"
import { groupBy } from "../../domain/text.ts"
import type { Tree } from "../../domain/tree.ts"
import { isManifest, isTestSettings } from "../../ecosystems/all.ts"
import { ANYTHING, EVERY_TEST, type Reading } from "../../runners/reach/reading.ts"
import type { Picked } from "../../runners/settings.ts"
import { type Attempt, failuresOf, fileOf, isFailed, type Part, type Result, resultsOf, runnerOf } from "../attempt.ts"
import { keyOfPick, pickOf, valueIn } from "../pairing.ts"

/** A file's place in a record's `files`, or `UNKNOWN`. */
type FileNumber = number

/** Another program, or a file that something has made. Any change may reach those. */
const UNKNOWN = -1

interface RecordedFile {
  readonly pick: Picked
  readonly hasPassed: boolean
  readonly reads: ReadonlyArray<FileNumber>
}

/** Plain data. Each test file in it ended as it did on what it reads of these very files. */
export interface ReachRecord {
  readonly files: ReadonlyArray<readonly [path: RelPath, mode: number, hash: string]>
  /** What is read for all tests. */
  readonly shared: ReadonlyArray<FileNumber>
  readonly testFiles: ReadonlyArray<RecordedFile>
}

/** Tools read these once for all tests, or in ways that cannot be seen. */
const SETTINGS = /(^|\/)(\.[^/]*|[^/]*\.config\.[^/]*|[jt]sconfig[^/]*\.json|boxsync\.json)$/
/** Native code opens these, so any test may use one unseen. */
const DATABASE = /\.(db|sqlite3?|duckdb)$/
const PROSE = /\.(md|rst|adoc)$|(^|\/)(LICEN[CS]E|NOTICE|AUTHORS)$/

const isSettings = (path: RelPath): boolean => isManifest(path) || isTestSettings(path) || SETTINGS.test(path)

export interface Selection {
  /** The test files that passed, and read nothing that differs now or is part of the change. */
  readonly unreached: ReadonlyArray<Picked>
  /** What could make one of them fail even so. It follows "since". */
  readonly doubt: string | undefined
}

/** `changed` is what differs from the base. Where that touches what tests share, it may have silenced some in any file. */
export const select = (
  record: ReachRecord,
  tree: Tree,
  changed: ReadonlyArray<RelPath>,
  maySilence = false,
): Selection => {
  const { files, shared, testFiles } = record
  const numbers = new Map(files.map(([path], at) => [path, at]))
  const edited = files.filter(([path, , hash]) => !hash || tree.get(path)?.hash !== hash).map(([path]) => path)
  const touched = new Set([UNKNOWN, ...[...edited, ...changed].flatMap((path) => numbers.get(path) ?? [])])
  const read = new Set(testFiles.flatMap(({ reads }) => reads))
  // A test may list a folder, and a new file may be found in place of another.
  const [added] = tree.pathsWhere((_, path) => !numbers.has(path))
  const [replaced] =
    files.find(([path, mode, hash]) => {
      const entry = tree.get(path)
      return entry?.mode !== mode || (!isFile(entry) && entry.hash !== hash)
    }) ?? []
  const suspects = [...edited, ...(maySilence ? changed : [])]
  const settings = suspects.find(isSettings)
  const forAll = shared.find((file) => touched.has(file))
  // What no test was seen to read may be read by a build, a script or a native library.
  const isSeen = (path: RelPath): boolean => read.has(numbers.get(path) as FileNumber) && !DATABASE.test(path)
  const unread = suspects.find((path) => !isSeen(path) && !PROSE.test(path))
  const doubts = [
    added && `${added} is new`,
    replaced && `${replaced} is gone, or is another kind of file`,
    settings && `${settings} holds settings`,
    forAll !== undefined && `all of them use ${files[forAll]?.[0] ?? "another program, or a file that was made"}`,
    unread && `it cannot be seen what reads ${unread}`,
  ]
  return {
    unreached: testFiles
      .filter(({ hasPassed, reads }) => hasPassed && !reads.some((file) => touched.has(file)))
      .map(({ pick }) => pick),
    doubt: doubts.find(Boolean) || undefined,
  }
}

/** The results of each test file that ran. */
export const byTestFile = (attempt: Attempt): Map<string, Array<Result>> =>
  groupBy(
    resultsOf(attempt).filter(({ kind, scope }) => (kind === "test" || kind === "error") && scope !== ""),
    (result) => keyOfPick(pickOf(result)),
  )

/** Who was seen to read what. */
export class Readings {
  private readonly byReader = new Map<string, Set<string>>()

  add(line: string): void {
    const { reader, reads } = JSON.parse(line) as Reading
    valueIn(this.byReader, reader, () => new Set()).add(reads)
  }

  /** One that was not even seen to load itself was not watched. */
  reachOf(reader: string): Set<string> {
    const reached = new Set(this.byReader.get(reader))
    if (reader !== EVERY_TEST && !reached.has(reader)) reached.add(ANYTHING)
    for (const path of reached) for (const next of this.byReader.get(path) ?? []) reached.add(next)
    return reached
  }
}

const isAccountedFor = (part: Part): boolean =>
  part.doubts.length === 0 &&
  part.runs.every(({ gaps }) => gaps.every(({ scope }) => scope !== undefined)) &&
  (part.exitCode === 0 || part.results.some(isFailed))

/** Whether every test file got its turn in every part, and each failure of a runner is that of one file. */
const isWholeAccount = (attempt: Attempt): boolean =>
  !attempt.timedOut &&
  !attempt.treeChanged &&
  attempt.doubts.length === 0 &&
  attempt.parts.every((part) => part.isTrivial || (part.exitCode !== undefined && isAccountedFor(part))) &&
  resultsOf(attempt).every(
    ({ kind, scope }) => kind === "test" || kind === "diagnostic" || (kind === "error" && scope !== ""),
  )

/** The record after a run that left out `spared`, which `before` vouches for. Nothing if the run was cut short. */
export const recordOf = (
  attempt: Attempt,
  readings: Readings,
  tree: Tree,
  spared: ReadonlyArray<Picked>,
  before: ReachRecord | undefined,
): ReachRecord | undefined => {
  if (!isWholeAccount(attempt)) return undefined
  const kept = spared.length > 0 ? before : undefined
  // What is kept goes on naming files by their old numbers.
  const paths = kept?.files.map(([path]) => path) ?? tree.pathsWhere(() => true)
  const numbers = new Map<string, FileNumber>(paths.map((path, at) => [path, at]))
  const reachOf = (reader: string): Array<FileNumber> =>
    [...readings.reachOf(reader)].flatMap(
      (path) => numbers.get(path) ?? (tree.holdsFolder(path as RelPath) ? [] : UNKNOWN),
    )
  const cutShort = new Set(
    attempt.parts.flatMap(({ runs }) => runs.flatMap(({ gaps }) => gaps.map(({ scope }) => scope))),
  )
  const failing = new Set(failuresOf(attempt).map(fileOf))
  const ran = [...byTestFile(attempt).values()].flatMap((results): Array<RecordedFile> => {
    const first = results[0] as Result
    if (!runnerOf(first.source)?.spares) return []
    const isClear = !failing.has(fileOf(first)) && !results.some(isFailed) && !cutShort.has(first.scope)
    const hasPassed = isClear && results.some(({ outcome }) => outcome === "passed")
    return [{ pick: pickOf(first), hasPassed, reads: [...new Set(results.map(fileOf))].flatMap(reachOf) }]
  })
  const isSpared = new Set(spared.map(keyOfPick))
  for (const { pick } of ran) isSpared.delete(keyOfPick(pick))
  return {
    files: paths.map((path) => [path, tree.get(path)?.mode ?? 0, tree.get(path)?.hash ?? ""]),
    shared: [...new Set([...(kept?.shared ?? []), ...reachOf(EVERY_TEST)])],
    testFiles: [...ran, ...(kept?.testFiles.filter(({ pick }) => isSpared.has(keyOfPick(pick))) ?? [])],
  }
}
