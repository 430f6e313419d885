// What a sync says about files that were made or edited on the box.
import { PATHS_SHOWN } from "../../domain/limits.ts"
import { type Fix, type Note, notesAmong } from "../../domain/notes.ts"
import { child, nameOf, TOP } from "../../domain/path.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import type { TreeResult } from "../../domain/sync-result.ts"
import type { SyncedTree } from "./pipeline.ts"

export const pullChangedCall = ({ id, dest, localPath }: Pick<SyncRequest, "id" | "dest" | "localPath">): Fix => ({
  operation: "pull",
  fields: { id, path: dest, localPath, changed: true },
})

export const overwrittenBy = ({ applied: { overwritten = [] } }: SyncedTree): TreeResult["overwritten"] =>
  overwritten.length === 0
    ? undefined
    : {
        count: overwritten.reduce((sum, { count }) => sum + count, 0),
        paths: overwritten.flatMap(({ paths }) => paths).slice(0, PATHS_SHOWN),
      }

/** A file that changed here too comes back to a folder under `aside`, since its own path holds the caller's edit. */
export const overwrittenNotes = (request: SyncRequest, synced: SyncedTree, aside: string): Array<Note> => {
  const { id, localPath } = request
  const { fileName = TOP } = synced.opened
  return (synced.applied.overwritten ?? []).map(({ keptIn, count, paths, isContested }): Note => {
    if (keptIn === undefined) return { code: "overwritten", count, paths, isDry: true, isContested }
    const fields = isContested
      ? { id, path: keptIn, localPath: `${aside}/overwritten-${nameOf(keptIn)}` }
      : { id, path: child(keptIn, fileName), localPath }
    return { code: "overwritten", count, paths, isDry: false, isContested, fix: { operation: "pull", fields } }
  })
}

export const madeOnBoxNotes = (
  request: SyncRequest,
  { plan: { madeOnBox }, opened, standing }: SyncedTree,
): Array<Note> => {
  const hasRecord = !request.dryRun || opened.lastSource === opened.source
  return notesAmong(
    madeOnBox.length > 0 && {
      code: "made-on-box",
      paths: madeOnBox.slice(0, PATHS_SHOWN),
      count: madeOnBox.length,
      remotePath: standing.remotePath,
      fix: hasRecord ? pullChangedCall(request) : undefined,
    },
  )
}
