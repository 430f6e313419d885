import { type Entry, FOLDER, sameEntry, withExecutable } from "../../domain/entry.ts"
import type { RelPath } from "../../domain/path.ts"
import { STATE_FOLDER, TOP } from "../../domain/path.ts"
import type { Slices } from "../../domain/slices.ts"
import { folded, spellingsOf } from "../../domain/spelling.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import type { SyncTask } from "./task.ts"

/** A `chmod +x` on the box stays for as long as the file is sent as it was before. */
const isChmodOnBox = (wanted: Entry, held: Entry | undefined, lastWritten: Entry | undefined): boolean =>
  sameEntry(wanted, lastWritten) && sameEntry(withExecutable(wanted, true), held)

/** The wanted entries that dest does not hold. Only what changed on either side is looked at. */
export const findDiffering = async (
  { dest, scan, wanted, changes }: SyncTask,
  slices: Slices,
): Promise<Map<RelPath, Entry>> => {
  const differing = new Map<RelPath, Entry>()
  for (const path of new Set([...changes.keys(), ...scan.drift.keys()])) {
    const entry = wanted.get(path)
    if (entry === undefined) continue
    await scan.reach(path, slices)
    const held = await scan.read(path, slices)
    const isThere =
      entry.mode === FOLDER
        ? scan.isFolder(path)
        : sameEntry(entry, held) || isChmodOnBox(entry, held, dest.lastWritten(path))
    if (!isThere) differing.set(path, entry)
    if (slices.isOver()) await slices.pause()
  }
  return differing
}

/** Whether dest may still have such a `chmod +x`, though the sync has succeeded. */
export const hasKeptModes = ({ scan, wanted }: SyncTask): boolean =>
  [...scan.drift].some(([path, held]) => {
    const entry = wanted.get(path)
    return entry !== undefined && !sameEntry(entry, held) && isChmodOnBox(entry, held, entry)
  })

/** Only boxsync writes in its state folder, and it has made `dests` there. */
const isCaseBlind = (root: string): boolean => lstatIfPresent(`${root}/${STATE_FOLDER}/DESTS`) !== undefined

/**
 * On a disk that is blind to letter case: what dest holds under another spelling of a wanted path, with the right one.
 * Such a file must be renamed, since pruning it would delete the wanted one. Two wanted names that would merge fail.
 */
export const findMisspelt = ({ agent, wanted, changes, scan }: SyncTask): Map<RelPath, RelPath> => {
  const misspelt = new Map<RelPath, RelPath>()
  if (!isCaseBlind(agent.root)) return misspelt
  const spellings = spellingsOf(wanted)
  if (!(spellings instanceof Map))
    throw new Error(`The box's disk cannot tell ${spellings[0]} from ${spellings[1]}. Rename or exclude one of them.`)
  for (const path of [...changes.keys(), ...scan.drift.keys(), ...scan.closed, ...scan.open]) {
    const right = spellings.get(folded(path)) ?? path
    if (path !== TOP && right !== path && (scan.isFolder(path) || scan.held(path))) misspelt.set(path, right)
  }
  return misspelt
}
