import { FOLDER } from "../../domain/entry.ts"
import { MOST_STALE_COUNTED, PATHS_SHOWN, SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import type { Note, Unworded } from "../../domain/notes.ts"
import { child, enclosing, type RelPath, shown } from "../../domain/path.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import type { TreeResult } from "../../domain/sync-result.ts"
import { toMB } from "../../domain/text.ts"
import type { Tree } from "../../domain/tree.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { overwrittenBy } from "./box-work.ts"
import { asLargeFolder, largestOf } from "./largest.ts"
import type { SyncPlan } from "./plan.ts"
import type { SyncedTree, TreeTask } from "./task.ts"

const somePaths = (paths: ReadonlyArray<string>): TreeResult["excluded"] =>
  paths.length === 0 ? undefined : { count: paths.length, paths: paths.slice(0, PATHS_SHOWN) }

export const staleOf = ({ stale }: SyncPlan): TreeResult["staleInDest"] =>
  stale.length > MOST_STALE_COUNTED
    ? { count: MOST_STALE_COUNTED, paths: stale.slice(0, PATHS_SHOWN), countIsPartial: true }
    : somePaths(stale)

const folderCounts = new WeakMap<Tree, number>()

/** Submodules that go as empty folders are no files. */
const countFiles = ({ tree, selection: { fixed } }: Snapshot): number => {
  const folders = folderCounts.get(fixed) ?? fixed.pathsWhere(({ mode }) => mode === FOLDER).length
  folderCounts.set(fixed, folders)
  return tree.size - folders
}

const dryRunFields = ({
  snapshot,
  plan,
}: SyncedTree): Pick<TreeResult, "dryRun" | "sendMB" | "totalMB" | "largest"> => {
  let bytes = 0
  snapshot.tree.forEach(({ size }) => {
    bytes += size
  })
  const largest = largestOf(plan).map(asLargeFolder)
  return { dryRun: true, sendMB: toMB(plan.uploadBytes), totalMB: toMB(bytes), largest }
}

const ifAny = <A>(items: ReadonlyArray<A>): ReadonlyArray<A> | undefined => (items.length > 0 ? items : undefined)

/** All paths that were sent, in any attempt, or would be. */
export const changedBy = ({ plan, standing: { perhapsWritten } }: SyncedTree): ReadonlyArray<RelPath> =>
  perhapsWritten.length === 0 ? plan.changed : [...new Set([...perhapsWritten, ...plan.changed])].sort()

export const treeResult = (
  { request, isTidy }: Pick<TreeTask, "request" | "isTidy">,
  synced: SyncedTree,
  notes: ReadonlyArray<Note>,
): Unworded<TreeResult> => {
  const { dest, snapshot, plan, local, applied, standing } = synced
  const { facts, mode, summary } = snapshot.selection
  const changed = changedBy(synced)
  const withSubmodules = request.submodules && mode === "commit"
  return {
    ok: true,
    dest: shown(dest),
    remotePath: standing.remotePath,
    selected: summary,
    files: countFiles(snapshot),
    sentFiles: changed.length,
    sentPaths: changed.slice(0, SENT_PATHS_SHOWN),
    changedOnBox: applied.changed,
    uploadedBytes: standing.uploadedBytes,
    skipped: local.skipped,
    staleInDest: staleOf(plan),
    pruned: request.prune || isTidy || applied.pruned > 0 ? applied.pruned : undefined,
    overwritten: overwrittenBy(synced),
    excluded: somePaths(facts.excluded),
    uncommitted: somePaths(local.uncommitted),
    deps: ifAny(
      applied.deps.flatMap(({ dir, lock, state }) => (state === "unreadable" ? [] : { dir: shown(dir), lock, state })),
    ),
    commitSha: facts.commitSha,
    submodules: withSubmodules ? facts.submodules : undefined,
    submodulesMissing: withSubmodules ? facts.submodulesMissing : undefined,
    ...(request.dryRun && dryRunFields(synced)),
    notes,
  }
}

/** Leaves out what the box has said of the installs at these paths. */
export const withoutInstalls = (synced: SyncedTree, paths: ReadonlySet<RelPath>): SyncedTree => {
  const deps = synced.applied.deps.filter(({ dir }) => enclosing(child(dir, NODE_MODULES), paths) === undefined)
  return { ...synced, applied: { ...synced.applied, deps } }
}
