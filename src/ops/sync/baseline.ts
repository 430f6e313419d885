// A baseline is a second workspace, seeded from dest, with a commit's snapshot.

import * as Effect from "effect/Effect"
import type { CloneRequest } from "../../box/endpoint.ts"
import { Box } from "../../box/service.ts"
import { type Caller, withProgressTicks } from "../../domain/caller.ts"
import type { SyncError } from "../../domain/errors.ts"
import { type Note, notesAmong, type Unworded } from "../../domain/notes.ts"
import {
  baselineOf,
  type CheckTree,
  checkTreeOf,
  child,
  enclosing,
  nameOf,
  parentOf,
  parseRelPath,
  type RelPath,
  shown,
} from "../../domain/path.ts"
import type { Choice } from "../../domain/selection.ts"
import type { Snapshotting } from "../../domain/snapshot.ts"
import { DEFAULT_CLONE_TIMEOUT_MS, type SyncRequest, syncAgain } from "../../domain/sync-request.ts"
import type { SyncResult } from "../../domain/sync-result.ts"
import type { Tree } from "../../domain/tree.ts"
import { isInstallFolder, isManifest } from "../../ecosystems/all.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { PACKAGE_FILE } from "../../ecosystems/node/package.ts"
import type { Fs } from "../../fs/service.ts"
import type { Git } from "../../git/service.ts"
import { keptNotes } from "./box-work.ts"
import { installNotes, sendAlso, shortfallNotes, treeNotes } from "./notes.ts"
import { syncTree } from "./pipeline.ts"
import { treeResult, withoutInstalls } from "./report.ts"
import type { SyncedTree, TreeTask } from "./task.ts"

/** What selects the baseline's files. */
export const baselineChoice = ({
  localPath,
  commit,
  baseline,
  include,
  exclude,
  submodules,
  baselineCopy,
  within,
}: Choice): Choice => ({
  localPath,
  commit: baseline,
  head: commit,
  include,
  exclude,
  submodules,
  baselineCopy,
  within,
})

const isPackageFile = (path: RelPath): boolean => nameOf(path) === PACKAGE_FILE && isManifest(path)

/** dest's listing misses an install that was itself synced, or that lies outside `alsoPaths`. */
const installsOf = (own: SyncedTree, seeded: Tree, isClean: boolean): Array<RelPath> => {
  const isLent = (path: RelPath): boolean => (isClean ? isInstallFolder(path) : nameOf(path) === NODE_MODULES)
  const listed = [...own.extras.keys()].filter(isLent)
  const manifests = [own.snapshot.tree, seeded].flatMap((tree) => tree.pathsNamed(isPackageFile))
  return [...new Set([...listed, ...manifests.map((path) => child(parentOf(path), NODE_MODULES))])].sort()
}

const cloneRequest = (
  request: SyncRequest,
  own: SyncedTree,
  seeded: Tree,
  madeLater: ReadonlySet<RelPath>,
  isClean: boolean,
): CloneRequest => {
  const isLeft = (path: RelPath): boolean => enclosing(path, madeLater) === undefined
  return {
    from: own.opened.folder,
    nodeModules: request.baselineDeps === false ? [] : installsOf(own, seeded, isClean).filter(isLeft),
    copy: (request.baselineCopy ?? []).flatMap((typed) => parseRelPath(typed) ?? []).filter(isLeft),
    isClean,
    timeoutMs: request.cloneTimeoutMs ?? DEFAULT_CLONE_TIMEOUT_MS,
  }
}

const baselineNotes = (request: SyncRequest, synced: SyncedTree): Array<Note> => {
  const { error, skipped = [], kept = [], withPrisma = [] } = synced.applied.clone ?? {}
  const { remotePath } = synced.standing
  const cloneTimeoutMs = Math.max(DEFAULT_CLONE_TIMEOUT_MS, 5 * (request.cloneTimeoutMs ?? DEFAULT_CLONE_TIMEOUT_MS))
  const fix = error?.tag === "CloneTimeoutError" ? syncAgain(request, { cloneTimeoutMs }) : undefined
  return notesAmong(
    ...shortfallNotes(request, synced),
    error && { code: "clone-failed", ...error, fix },
    ...installNotes(request, synced, true),
    skipped.length > 0 && { code: "copy-skipped", paths: skipped, fix: sendAlso(request, skipped) },
    kept.length > 0 && { code: "copy-kept", paths: kept, remotePath },
    withPrisma.length > 0 && { code: "prisma-client", paths: withPrisma, remotePath },
    ...treeNotes(request, synced),
  )
}

/** A dest that has just been synced. */
export interface SyncedDest {
  readonly task: TreeTask
  readonly own: SyncedTree
  /** The paths that set-up will make after this sync. They are not cloned, and their lack gets no note. */
  readonly madeLater: Effect.Effect<ReadonlySet<RelPath>, never, Fs>
}

/** Syncs a snapshot to the baseline of a dest or to one of the trees that `check` has beside it. */
export const syncSeeded = (
  { task, own, madeLater: findMadeLater }: SyncedDest,
  snapshot: Snapshotting,
  scratch?: CheckTree,
): Effect.Effect<SyncedTree, SyncError, Box | Git | Fs | Caller> =>
  Effect.gen(function* () {
    const { request } = task
    const dest = scratch === undefined ? baselineOf(own.dest) : checkTreeOf(own.dest, scratch)
    const madeLater = yield* findMadeLater
    const clone = (tree: Tree): CloneRequest | undefined =>
      request.dryRun ? undefined : cloneRequest(request, own, tree, madeLater, scratch !== undefined)
    const synced = yield* syncTree({
      ...task,
      snapshot,
      destOn: () => Effect.succeed(dest),
      remotePath: own.standing.remotePath + dest.slice(own.dest.length),
      isPartial: false,
      willSeed: false,
      guard: undefined,
      heldFor: undefined,
      seed: { dest: own.dest, scratch, tree: own.snapshot.tree, clone },
    })
    return withoutInstalls(synced, madeLater)
  })

export interface SyncedBaseline {
  /** What it adds to dest's result. */
  readonly fields: Unworded<Pick<SyncResult, "ok" | "baseline" | "note">>
  readonly tree?: SyncedTree
  readonly error?: string
}

/** A baseline that fails leaves dest synced, so its error is part of that result. */
export const syncBaseline = (
  synced: SyncedDest,
  commit: string,
  snapshot: Snapshotting,
): Effect.Effect<SyncedBaseline, never, Box | Git | Fs | Caller> =>
  Effect.gen(function* () {
    const { task, own } = synced
    const { request, box } = task
    const dest = baselineOf(own.dest)
    const syncing = withProgressTicks(" (baseline)")(syncSeeded(synced, snapshot))
    const unsynced = yield* (yield* Box).unsynced(box)
    return yield* Effect.matchEffect(request.dryRun ? syncing : unsynced.guard(dest)(syncing), {
      onFailure: ({ message: error }) =>
        Effect.succeed<SyncedBaseline>({
          fields: { ok: false, baseline: { dest: shown(dest), commit, error } },
          error,
        }),
      onSuccess: (tree) =>
        Effect.map(keptNotes(box.id, tree.applied.overwritten), (kept): SyncedBaseline => {
          const { cloned = [], method, error } = tree.applied.clone ?? {}
          const result = treeResult(task, tree, [...kept, ...baselineNotes(request, tree)])
          const comparing = { id: box.id, cwd: shown(own.dest), baseline: true, cmd: "npm test" }
          const baseline = { ...result, commit, depsCopied: cloned, cloneMethod: method, cloneError: error }
          const note = { code: "baseline-ready", dest, fix: { operation: "exec", fields: comparing } } as const
          return { fields: { ok: true, baseline, note }, tree }
        }),
    })
  })
