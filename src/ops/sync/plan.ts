import type { Deletion } from "../../box/endpoint.ts"
import type { Differences, Extra } from "../../domain/comparison.ts"
import { type Entry, FOLDER, sameContent } from "../../domain/entry.ts"
import { MB } from "../../domain/limits.ts"
import { enclosing, type RelPath } from "../../domain/path.ts"
import { DEFAULT_MAX_MB, type SyncRequest } from "../../domain/sync-request.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Leftovers } from "./extras.ts"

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
export interface SyncPlan {
  /** The files that differ, sorted. */
  readonly changed: ReadonlyArray<RelPath>
  /** Those of them whose content the box lacks. */
  readonly uploads: ReadonlyMap<RelPath, Entry>
  /** Their size, and that of git's history if some goes. */
  readonly uploadBytes: number
  readonly historyBytes: number
  readonly deletions: ReadonlyMap<RelPath, Deletion>
  /** The stale files that stay, sorted. */
  readonly stale: ReadonlyArray<RelPath>
  /** Those of them that were made or edited on the box. */
  readonly madeOnBox: ReadonlyArray<RelPath>
  /** Nothing unprotected stays beside the selection. */
  readonly isClean: boolean
  readonly obstacle: Obstacle | undefined
}

interface PlanPolicy {
  readonly request: Pick<SyncRequest, "prune" | "dryRun" | "maxMB">
  readonly isTidy: boolean
  /** The workspace that this one is made from. */
  readonly seed?: { readonly tree: Tree } | undefined
}

interface FolderComparison {
  readonly wanted: Tree
  readonly differences: Differences
  readonly leftovers: Leftovers
  readonly historyBytes?: number
}

const folderInTheWay = (
  { wanted, leftovers: { inTheWay } }: FolderComparison,
  prune: boolean,
): Obstacle | undefined => {
  const staying = [...inTheWay].filter(([, extra]) => extra !== "ours" && !(prune && extra === "file"))
  const folder = staying[0] && enclosing(staying[0][0], wanted)
  if (folder === undefined) return undefined
  const own = staying.filter(([path]) => enclosing(path, wanted) === folder)
  const isPrunable = own.every(([, extra]) => extra === "file")
  return { kind: "folder", folder, holds: own.map(([path]) => path).sort(), isPrunable }
}

const uploadsOf = (
  { request, seed }: PlanPolicy,
  { wanted, differences }: FolderComparison,
  changed: SyncPlan["changed"],
): SyncPlan["uploads"] => {
  const uploads = new Map<RelPath, Entry>()
  for (const path of changed) {
    const entry = wanted.get(path) as Entry
    // A dry run has not filled the seed, from which a real one would copy.
    const inSeed = request.dryRun ? seed?.tree.get(path) : undefined
    if (differences.get(path) !== "onBox" && !(inSeed && sameContent(inSeed, entry))) uploads.set(path, entry)
  }
  return uploads
}

/** Why a stale file goes, if it does. A dry run lists what `prune` would delete, but not what a seeded workspace sheds. */
const deletionOf = ({ request, isTidy, seed }: PlanPolicy, extra: Extra): Deletion | undefined => {
  const isShed = extra === "ours" && seed !== undefined
  if (request.dryRun) return isShed ? "ours" : undefined
  if (request.prune) return "stale"
  return isShed || (isTidy && extra === "ours") ? "ours" : undefined
}

export const makePlan = (policy: PlanPolicy, compared: FolderComparison): SyncPlan => {
  const { wanted, differences, leftovers, historyBytes = 0 } = compared
  const { prune = false, dryRun = false, maxMB = DEFAULT_MAX_MB } = policy.request
  const changed = [...differences.keys()].filter((path) => wanted.get(path)?.mode !== FOLDER).sort()
  const uploads = uploadsOf(policy, compared, changed)
  const uploadBytes = [...uploads.values()].reduce((sum, { size }) => sum + size, historyBytes)

  const deletions = new Map<RelPath, Deletion>()
  const stale: Array<RelPath> = []
  const unreadable: Array<RelPath> = []
  for (const path of leftovers.inTheWay.keys()) deletions.set(path, prune ? "stale" : "blocking")
  for (const [path, extra] of leftovers.stale) {
    const deletion = deletionOf(policy, extra)
    if (extra === "unreadable") unreadable.push(path)
    else if (deletion === undefined) stale.push(path)
    else deletions.set(path, deletion)
  }

  const unlisted: Obstacle | undefined =
    prune && unreadable[0] ? { kind: "unreadable", folder: unreadable[0] } : undefined
  const tooLarge: Obstacle | undefined = !dryRun && uploadBytes > maxMB * MB ? { kind: "size" } : undefined
  const obstacle = folderInTheWay(compared, prune) ?? unlisted ?? tooLarge
  const madeOnBox = stale.sort().filter((path) => leftovers.stale.get(path) === "file")
  const isClean = stale.length + leftovers.ignoreFiles.length === 0
  return { changed, uploads, uploadBytes, historyBytes, deletions, stale, madeOnBox, isClean, obstacle }
}
