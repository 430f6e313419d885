// What a sync says about files that were made or edited on the box.

import * as Effect from "effect/Effect"
import type { Overwritten } from "../../box/endpoint.ts"
import type { Caller } from "../../domain/caller.ts"
import { PATHS_SHOWN } from "../../domain/limits.ts"
import { type Fix, type Note, notesAmong } from "../../domain/notes.ts"
import { child, nameOf, type RelPath, TOP } from "../../domain/path.ts"
import type { SyncRequest } from "../../domain/sync-request.ts"
import type { TreeResult } from "../../domain/sync-result.ts"
import { Fs } from "../../fs/service.ts"
import type { SyncedTree } from "./task.ts"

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

/**
 * The way back to what a call kept on the box. Files go to their own paths in `home`, if that is given and they are
 * free there. Otherwise they go to a folder apart.
 */
export const keptNotes = (
  id: string | undefined,
  kept: ReadonlyArray<Overwritten> = [],
  home?: { readonly localPath: string; readonly fileName: RelPath | undefined },
): Effect.Effect<Array<Note>, never, Fs | Caller> =>
  Effect.gen(function* () {
    const aside = yield* (yield* Fs).pulls.folder
    return kept.map(({ keptIn, count, paths, isContested }): Note => {
      const isApart = isContested || home === undefined
      if (keptIn === undefined) return { code: "overwritten", count, paths, isDry: true, isApart }
      const fields = isApart
        ? { id, path: keptIn, localPath: `${aside}/overwritten-${nameOf(keptIn)}` }
        : { id, path: child(keptIn, home.fileName ?? TOP), localPath: home.localPath }
      return { code: "overwritten", count, paths, isDry: false, isApart, fix: { operation: "pull", fields } }
    })
  })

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
