import { FOLDER } from "../../domain/entry.ts"
import { MOST_STALE_COUNTED, PATHS_SHOWN, SENT_PATHS_SHOWN } from "../../domain/limits.ts"
import { type RelPath, shown } from "../../domain/path.ts"
import type { TreeResult } from "../../domain/sync-result.ts"
import { toMB } from "../../domain/text.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Scan } from "../../source/scan/scan.ts"
import { type Comparison, type Finished, sourceNameOf } from "./compare.ts"
import { asLargeFolder, largestOf } from "./largest.ts"
import { notesFor } from "./notes/notes.ts"
import type { Plan } from "./plan.ts"
import type { Remarks } from "./remarks.ts"
import type { Task } from "./task.ts"

/** Everything that the sync of one tree came to. */
export interface Story {
  readonly dest: RelPath
  readonly scan: Scan
  readonly comparison: Comparison
  readonly plan: Plan
  readonly remarks: Remarks
  readonly finished: Finished
}

const somePaths = (paths: ReadonlyArray<string>): TreeResult["excluded"] =>
  paths.length === 0 ? undefined : { count: paths.length, paths: paths.slice(0, PATHS_SHOWN) }

const staleOf = ({ stale }: Plan): TreeResult["staleInDest"] =>
  stale.length > MOST_STALE_COUNTED
    ? { count: MOST_STALE_COUNTED, paths: stale.slice(0, PATHS_SHOWN), countIsPartial: true }
    : somePaths(stale)

const folderCounts = new WeakMap<Tree, number>()

/** Submodules that go as empty folders are no files. */
const countFiles = ({ tree, selection: { fixed } }: Scan): number => {
  const folders = folderCounts.get(fixed) ?? fixed.pathsWhere(({ mode }) => mode === FOLDER).length
  folderCounts.set(fixed, folders)
  return tree.size - folders
}

const dryRunFields = ({ scan, plan }: Story): Partial<TreeResult> => {
  let bytes = 0
  scan.tree.forEach(({ size }) => {
    bytes += size
  })
  const largest = largestOf(plan.uploads).map(asLargeFolder)
  return { dryRun: true, sendMB: toMB(plan.uploadBytes), totalMB: toMB(bytes), largest }
}

const ifAny = <A>(items: ReadonlyArray<A>): ReadonlyArray<A> | undefined => (items.length > 0 ? items : undefined)

const withoutUndefined = <A extends object>(fields: A): A =>
  Object.fromEntries(Object.entries(fields).filter(([, value]) => value !== undefined)) as A

export const report = (task: Task, story: Story): TreeResult => {
  const { request, tracker } = task
  const { dest, scan, comparison, plan, remarks, finished } = story
  const { selection } = scan
  const { facts } = selection
  const { source } = comparison.opened
  const { perhapsWritten } = tracker
  const changed = perhapsWritten.length === 0 ? plan.changed : [...new Set([...perhapsWritten, ...plan.changed])].sort()
  const notes = notesFor({
    ...remarks,
    request,
    terms: task.terms,
    boxId: task.box.id,
    dest: selection.mode === "file" ? comparison.opened.folder : dest,
    remotePath: tracker.remotePath,
    isBaseline: task.twin !== undefined,
    selection,
    wasNew: comparison.opened.isNew,
    changed,
    stale: staleOf(plan),
    deps: finished.deps,
    clone: finished.clone,
    retriedBecause: tracker.retriedBecause,
    otherSource: selection.mode === "file" || source === sourceNameOf(task) ? undefined : source,
    sendMB: toMB(plan.uploadBytes),
  })
  const withSubmodules = request.submodules && selection.mode === "commit"
  return withoutUndefined({
    ok: true,
    dest: shown(dest),
    remotePath: tracker.remotePath,
    selected: selection.summary,
    files: countFiles(scan),
    sentFiles: changed.length,
    sentPaths: changed.slice(0, SENT_PATHS_SHOWN),
    changedOnBox: finished.changed,
    uploadedBytes: tracker.uploadedBytes,
    skipped: remarks.skipped,
    staleInDest: staleOf(plan),
    pruned: request.prune || task.isTidy || finished.pruned > 0 ? finished.pruned : undefined,
    excluded: somePaths(facts.excluded),
    uncommitted: somePaths(remarks.uncommitted),
    deps: ifAny(
      finished.deps.flatMap(({ dir, lock, state }) => (state === "unreadable" ? [] : { dir: shown(dir), lock, state })),
    ),
    commitSha: facts.commitSha,
    submodules: withSubmodules ? facts.submodules : undefined,
    submodulesMissing: withSubmodules ? facts.submodulesMissing : undefined,
    ...(request.dryRun && dryRunFields(story)),
    notes: ifAny(notes),
  })
}
