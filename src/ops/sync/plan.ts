import type { Differences, Extra } from "../../domain/comparison.ts"
import { type Entry, FOLDER, sameContent } from "../../domain/entry.ts"
import { MB } from "../../domain/limits.ts"
import { enclosing, type RelPath } from "../../domain/path.ts"
import { DEFAULT_MAX_MB, type SyncRequest } from "../../domain/sync-request.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Deletion } from "../../wire/sync-messages.ts"
import type { Leftovers } from "./leftovers.ts"

/** Why a sync cannot go on. */
export type Obstacle =
  | { readonly kind: "size" }
  | { readonly kind: "unreadable"; readonly folder: RelPath }
  | {
      readonly kind: "folder"
      readonly folder: RelPath
      /** What is in it that may not be deleted, and whether `prune` would change that. */
      readonly holds: ReadonlyArray<RelPath>
      readonly isPrunable: boolean
    }

/** What a sync will do. A dry run stops here. */
export interface Plan {
  /** The files that differ, sorted. */
  readonly changed: ReadonlyArray<RelPath>
  /** Those of them whose content the box lacks. */
  readonly uploads: ReadonlyMap<RelPath, Entry>
  readonly uploadBytes: number
  readonly deletions: ReadonlyMap<RelPath, Deletion>
  /** The stale files that stay, sorted. */
  readonly stale: ReadonlyArray<RelPath>
  readonly obstacle: Obstacle | undefined
}

export interface Given {
  readonly request: Pick<SyncRequest, "prune" | "dryRun" | "maxMB">
  readonly isTidy: boolean
  /** For a baseline: dest's tree. */
  readonly twin?: { readonly tree: Tree } | undefined
}

export interface Compared {
  readonly wanted: Tree
  readonly differences: Differences
  readonly leftovers: Leftovers
}

const folderInTheWay = ({ wanted, leftovers: { inTheWay } }: Compared, prune: boolean): Obstacle | undefined => {
  const staying = [...inTheWay].filter(([, extra]) => extra !== "ours" && !(prune && extra === "file"))
  const folder = staying[0] && enclosing(staying[0][0], wanted)
  if (folder === undefined) return undefined
  const own = staying.filter(([path]) => enclosing(path, wanted) === folder)
  const isPrunable = own.every(([, extra]) => extra === "file")
  return { kind: "folder", folder, holds: own.map(([path]) => path).sort(), isPrunable }
}

const uploadsOf = (
  { request, twin }: Given,
  { wanted, differences }: Compared,
  changed: Plan["changed"],
): Plan["uploads"] => {
  const uploads = new Map<RelPath, Entry>()
  for (const path of changed) {
    const entry = wanted.get(path) as Entry
    // A dry run has not sent dest, from which a real one would copy.
    const inTwin = request.dryRun ? twin?.tree.get(path) : undefined
    if (differences.get(path) !== "onBox" && !(inTwin && sameContent(inTwin, entry))) uploads.set(path, entry)
  }
  return uploads
}

/** Why a stale file goes, if it does. A dry run lists what `prune` would delete, but not what a baseline sheds. */
const deletionOf = ({ request, isTidy, twin }: Given, extra: Extra): Deletion | undefined => {
  const isShed = extra === "ours" && twin !== undefined
  if (request.dryRun) return isShed ? "ours" : undefined
  if (request.prune) return "stale"
  return isShed || (isTidy && extra === "ours") ? "ours" : undefined
}

export const makePlan = (given: Given, compared: Compared): Plan => {
  const { wanted, differences, leftovers } = compared
  const { prune = false, dryRun = false, maxMB = DEFAULT_MAX_MB } = given.request
  const changed = [...differences.keys()].filter((path) => wanted.get(path)?.mode !== FOLDER).sort()
  const uploads = uploadsOf(given, compared, changed)
  const uploadBytes = [...uploads.values()].reduce((sum, { size }) => sum + size, 0)

  const deletions = new Map<RelPath, Deletion>()
  const [stale, unreadable]: [Array<RelPath>, Array<RelPath>] = [[], []]
  for (const path of leftovers.inTheWay.keys()) deletions.set(path, prune ? "stale" : "blocking")
  for (const [path, extra] of leftovers.stale) {
    const deletion = deletionOf(given, extra)
    if (extra === "unreadable") unreadable.push(path)
    else if (deletion === undefined) stale.push(path)
    else deletions.set(path, deletion)
  }

  const unlisted: Obstacle | undefined =
    prune && unreadable[0] ? { kind: "unreadable", folder: unreadable[0] } : undefined
  const tooLarge: Obstacle | undefined = !dryRun && uploadBytes > maxMB * MB ? { kind: "size" } : undefined
  const obstacle = folderInTheWay(compared, prune) ?? unlisted ?? tooLarge
  return { changed, uploads, uploadBytes, deletions, stale: stale.sort(), obstacle }
}
