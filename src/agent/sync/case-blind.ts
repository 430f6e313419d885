import { type RelPath, STATE_FOLDER, TOP } from "../../domain/path.ts"
import { folded, spellingsOf } from "../../domain/spelling.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import type { SyncTask } from "./task.ts"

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
