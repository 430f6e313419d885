import { hostname } from "node:os"
import { basename } from "node:path"
import * as Effect from "effect/Effect"
import type { BoxFault } from "../box/endpoint.ts"
import { Box } from "../box/service.ts"
import { type Caller, callerPath, callerTerms } from "../domain/caller.ts"
import { type FsError, refuse } from "../domain/errors.ts"
import { destNameFor, shown } from "../domain/path.ts"
import type { SyncRequest } from "../domain/sync-request.ts"
import { keyOf } from "../fs/disk.ts"
import { Fs } from "../fs/service.ts"

const SUFFIX_CHARS = 6

type DestRequest = Pick<SyncRequest, "id" | "localPath" | "dryRun"> & { readonly dest?: string | undefined }

/** The request's dest. Without one, the folder's name, with a short suffix if another checkout has that dest. */
export const chooseDest = ({
  id,
  localPath,
  dest,
  dryRun = false,
}: DestRequest): Effect.Effect<string, BoxFault | FsError, Box | Fs | Caller> =>
  Effect.gen(function* () {
    if (dest !== undefined) return dest
    const { resolve, connect } = yield* Box
    const from = yield* (yield* Fs).locate(localPath)
    const name = destNameFor(basename(yield* callerPath(localPath)))
    if (from.file !== undefined || name === "")
      return yield* refuse("dest", `${(yield* callerTerms).field("dest")} is required for ${localPath}.`)
    const endpoint = yield* connect(yield* resolve(id))
    const suffix = keyOf(hostname(), from.folder).slice(0, SUFFIX_CHARS)
    const usual = yield* endpoint.pathOf("dest", `./${name}`)
    const spare = yield* endpoint.pathOf("dest", `./${name}-${suffix}`)
    return shown(yield* endpoint.dests.claim(from, usual, spare, dryRun))
  }).pipe(Effect.scoped)
