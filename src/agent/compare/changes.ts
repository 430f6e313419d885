import type { Stats } from "node:fs"
import { type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { lstatIfPresent, quietly } from "../../fs/disk.ts"
import { hashPath } from "../../fs/hash.ts"
import type { FileChanges } from "../../wire/compare-messages.ts"
import { type Project, smallText } from "./project.ts"

const MOST_PATHS = 5000
const MOST_FILES_READ = 500
const MOST_LINE_CHARACTERS = 200_000
const MOST_LINE_LENGTH = 300

const statsOf = (project: Project, path: RelPath): Stats | undefined =>
  quietly(() => lstatIfPresent(under(project.folder, path)))

const contentOf = async (project: Project, path: RelPath, slices: Slices): Promise<string> => {
  const entry = await hashPath(under(project.folder, path), slices).catch(() => undefined)
  return `${entry?.mode} ${entry?.hash}`
}

/** Files that a command on the box may have edited: they changed after the sync was recorded. */
const touchedSinceSync = async (project: Project, slices: Slices): Promise<Array<RelPath>> => {
  const syncedAt = lstatIfPresent(`${project.stateFolder}/sent`)?.mtimeMs ?? 0
  const touched: Array<RelPath> = []
  for (const path of project.sent.toMap().keys()) {
    if ((statsOf(project, path)?.ctimeMs ?? syncedAt) >= syncedAt) touched.push(path)
    if (slices.isOver()) await slices.pause()
  }
  return touched
}

/** The paths that syncs wrote and that differ between the trees. Nothing if the box has no record of one of them. */
export const changedPaths = async (
  mine: Project,
  baseline: Project,
  slices: Slices,
): Promise<Array<RelPath> | undefined> => {
  if (!mine.hasRecord || !baseline.hasRecord) return undefined
  const differing = async (paths: ReadonlyArray<RelPath>): Promise<Array<RelPath>> => {
    const found: Array<RelPath> = []
    for (const path of new Set(paths)) {
      const isSameSize = statsOf(mine, path)?.size === statsOf(baseline, path)?.size
      if (!isSameSize || (await contentOf(mine, path, slices)) !== (await contentOf(baseline, path, slices)))
        found.push(path)
      if (slices.isOver()) await slices.pause()
    }
    return found
  }
  const others = [mine, baseline].flatMap(({ alsoWritten }) => [...alsoWritten.toMap().keys()])
  const paths = await differing([...baseline.sent.changesTo(mine.sent).keys(), ...others])
  if (paths.length > 0) return paths
  return differing([...(await touchedSinceSync(mine, slices)), ...(await touchedSinceSync(baseline, slices))])
}

/** The lines that `text` has more often than `other`. */
const linesOnlyIn = (text: string, other: string): Array<string> => {
  const spare = new Map<string, number>()
  for (const line of other.split("\n")) spare.set(line.trim(), (spare.get(line.trim()) ?? 0) + 1)
  return text.split("\n").flatMap((padded) => {
    const line = padded.trim()
    const count = spare.get(line) ?? 0
    spare.set(line, count - 1)
    return count > 0 || line === "" ? [] : [line.slice(0, MOST_LINE_LENGTH)]
  })
}

const looksLikeTest = (path: RelPath): boolean => /test|spec/i.test(path)

export const describeChanges = (mine: Project, baseline: Project, paths: ReadonlyArray<RelPath>): FileChanges => {
  const testsFirst = [...paths.filter(looksLikeTest), ...paths.filter((path) => !looksLikeTest(path))].slice(
    0,
    MOST_PATHS,
  )
  const [addedLines, removedLines]: [Array<string>, Array<string>] = [[], []]
  let room = MOST_LINE_CHARACTERS
  for (const path of testsFirst.slice(0, MOST_FILES_READ)) {
    const [now = "", before = ""] = [mine, baseline].map(({ folder }) => smallText(under(folder, path)))
    const added = linesOnlyIn(now, before)
    const removed = linesOnlyIn(before, now)
    // Half of a file's edits would make a test that moved look deleted.
    const size = added.join().length + removed.join().length
    if (size > room) continue
    room -= size
    for (const line of added) addedLines.push(line)
    for (const line of removed) removedLines.push(line)
  }
  return { paths: testsFirst, deleted: testsFirst.filter((path) => !statsOf(mine, path)), addedLines, removedLines }
}
