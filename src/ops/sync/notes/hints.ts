import { child, type RelPath, shown } from "../../../domain/path.ts"
import { SyncRequest } from "../../../domain/sync-request.ts"
import type { Fields } from "../../../domain/voice.ts"
import type { NoteContext } from "./context.ts"

// A call ends its note, with no full stop after it, so that it can be copied as it stands.

/** The end of a sentence that gives the caller's sync with these changes. It says so if that deletes. */
export const bySyncing = (
  { request, terms, boxId }: Pick<NoteContext, "request" | "terms" | "boxId">,
  changes: Partial<SyncRequest>,
): string => {
  const all: Fields = { ...request, id: boxId, ...changes }
  const fields = Object.fromEntries(Object.keys(SyncRequest.fields).map((name) => [name, all[name]]))
  const trees = all.baseline === undefined ? "" : " in both trees"
  const warning = all.prune && !all.dryRun ? ` (this deletes all stale files${trees})` : ""
  return `${warning}: ${terms.call("sync", fields)}`
}

/** As `bySyncing`, with these paths added to `alsoPaths`. */
export const bySending = (context: NoteContext, paths: ReadonlyArray<string>): string =>
  bySyncing(context, { alsoPaths: [...new Set([...(context.request.alsoPaths ?? []), ...paths])] })

/** The end of a sentence that gives the exec call for `cmd` in a folder of this tree. */
export const byRunning = ({ terms, boxId, dest }: NoteContext, folder: RelPath, cmd: string): string =>
  `: ${terms.call("exec", { id: boxId, cwd: shown(child(dest, folder)), cmd })}`

/** What a real sync did, or what a dry run foresees. */
export const tense = ({ request }: NoteContext, real: string, dry: string): string => (request.dryRun ? dry : real)
