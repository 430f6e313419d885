import { NODE_MODULES } from "../../domain/lockfiles.ts"
import { child, nameOf, parentOf, parseRelPath, type RelPath } from "../../domain/path.ts"
import { DEFAULT_CLONE_TIMEOUT_MS, type SyncRequest } from "../../domain/sync-request.ts"
import type { BaselineResult, TreeResult } from "../../domain/sync-result.ts"
import type { Tree } from "../../domain/tree.ts"
import type { CloneOutcome, CloneRequest } from "../../wire/clone-messages.ts"
import type { Twin } from "./task.ts"

/** The request that selects the baseline's files. */
export const baselineChoice = (request: SyncRequest): SyncRequest => {
  const { localPath, dest, baseline, exclude, submodules, baselineCopy } = request
  return { localPath, dest, commit: baseline, exclude, submodules, baselineCopy }
}

const isManifest = (path: RelPath): boolean =>
  nameOf(path) === "package.json" && !`/${path}`.includes(`/${NODE_MODULES}/`)

/** dest's listing misses an install that was itself synced, or that lies outside `alsoPaths`. */
const installsOf = (twin: Twin, baseline: Tree): Array<RelPath> => {
  const listed = [...twin.extras.keys()].filter((path) => nameOf(path) === NODE_MODULES)
  const manifests = [twin.tree, baseline].flatMap((tree) => tree.pathsNamed(isManifest))
  return [...new Set([...listed, ...manifests.map((path) => child(parentOf(path), NODE_MODULES))])].sort()
}

export const cloneRequestOf = (request: SyncRequest, twin: Twin, baseline: Tree): CloneRequest | undefined =>
  request.dryRun
    ? undefined
    : {
        from: twin.folder,
        nodeModules: request.baselineDeps === false ? [] : installsOf(twin, baseline),
        copy: (request.baselineCopy ?? []).flatMap((typed) => parseRelPath(typed) ?? []),
        timeoutMs: request.cloneTimeoutMs ?? DEFAULT_CLONE_TIMEOUT_MS,
      }

export const baselineResult = (
  result: TreeResult,
  commit: string,
  clone: CloneOutcome | undefined,
): BaselineResult => ({
  ...result,
  commit,
  depsCopied: clone?.cloned ?? [],
  ...(clone?.method && { cloneMethod: clone.method }),
  ...(clone?.error && { cloneError: clone.error }),
})
