import type { Stats } from "node:fs"
import { type RelPath, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { lstatIfPresent, quietly } from "../../fs/disk.ts"
import { hashPath } from "../../fs/hash.ts"
import type { Project } from "./project.ts"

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
