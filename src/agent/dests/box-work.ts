// What would be lost with a dest.

import { readdirSync } from "node:fs"
import { child, foldersOf, nameOf, parentOf, type RelPath, relativeTo, TOP, under } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { quietly } from "../../fs/disk.ts"
import type { Agent } from "../context.ts"
import { BoxGit } from "../git/box-git.ts"
import { isOwnRepository } from "../git/record.ts"
import { hasBoxCommits } from "../git/refs.ts"
import { editsAt, madePaths } from "../prepare/made.ts"
import { stateFolderOf } from "../status.ts"
import { Dest } from "../sync/dest.ts"
import { namedPlaces } from "./states.ts"

/**
 * The paths in `place` that no sync or step wrote, sorted. A folder of which no sync knows is one path, with a slash.
 * A sync of one file, or of a folder in or around `place`, has a record of its own, and all of them count.
 */
export const findBoxWork = async (
  agent: Agent,
  place: RelPath,
  slices: Slices,
  leftOut?: ReadonlySet<RelPath>,
): Promise<Array<string>> => {
  const { root } = agent
  const named = new Set(namedPlaces(root))
  const leadsToNamed = new Set([...named].flatMap((other) => [other, ...foldersOf(other)]))
  const loaded = new Map<RelPath, { readonly dest: Dest; readonly outs: ReadonlySet<RelPath> }>()
  const recordsOf = (path: RelPath): Array<{ dest: Dest; outs: ReadonlySet<RelPath>; inner: RelPath }> =>
    [TOP, ...foldersOf(path)]
      .filter((folder) => named.has(folder))
      .map((folder) => {
        let record = loaded.get(folder)
        if (record === undefined) {
          const dest = new Dest(under(root, folder), stateFolderOf(root, folder))
          dest.load()
          record = { dest, outs: new Set(madePaths(dest)) }
          loaded.set(folder, record)
        }
        return { ...record, inner: relativeTo(folder, path) }
      })

  const isSynced = async (path: RelPath): Promise<boolean> => {
    for (const { dest, inner } of recordsOf(path)) if (await dest.isOurs(inner, slices)) return true
    return false
  }

  const workAt = async (path: RelPath, isFolder: boolean): Promise<Array<string>> => {
    if (leftOut?.has(path)) return []
    if (slices.isOver()) await slices.pause()
    const records = recordsOf(path)
    const shown = relativeTo(place, path)
    const output = records.find(({ outs, inner }) => outs.has(inner))
    if (output !== undefined) {
      const { dest, inner } = output
      const edits = await editsAt({ folder: dest.folder, stateFolder: dest.stateFolder, slices }, [inner])
      return edits.map((edit) => child(shown, relativeTo(inner, edit)))
    }
    if (!isFolder) return (await isSynced(path)) ? [] : [shown]
    const around = under(root, parentOf(path))
    if (nameOf(path) === ".git" && isOwnRepository(around))
      return (await hasBoxCommits(new BoxGit(around, agent.channel.ended, agent.beat))) ? [`commits in ${shown}`] : []
    const inside = await workIn(path)
    const isKnown = leadsToNamed.has(path) || records.some(({ dest, inner }) => dest.holdsWritten(inner))
    return inside === undefined || (inside.length > 0 && !isKnown) ? [`${shown}/`] : inside
  }

  /** Nothing if the folder cannot be read. */
  const workIn = async (folder: RelPath): Promise<Array<string> | undefined> => {
    const listing = quietly(() => readdirSync(under(root, folder), { withFileTypes: true }))
    const work: Array<Array<string>> = []
    for (const found of listing ?? []) work.push(await workAt(child(folder, found.name), found.isDirectory()))
    return listing && work.flat()
  }

  return ((await workIn(place)) ?? ["./"]).sort()
}
