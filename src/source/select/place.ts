import { lstatSync, realpathSync, statSync } from "node:fs"
import { basename, dirname, isAbsolute, relative } from "node:path"
import * as Effect from "effect/Effect"
import { type Caller, callerPath, callerTerms } from "../../domain/caller.ts"
import { type FsError, type InvalidRequestError, refuse } from "../../domain/errors.ts"
import { parseRelPath, type RelPath, touchesGit } from "../../domain/path.ts"
import type { LocalPlace } from "../../domain/selection.ts"
import { codeOf } from "../../domain/text.ts"
import { isAbsence } from "../../fs/disk.ts"
import { onDisk } from "../../fs/service.ts"

const ifReachable = <A>(look: () => A): A | undefined => {
  try {
    return look()
  } catch (cause) {
    if (isAbsence(cause) || codeOf(cause) === "ELOOP" || codeOf(cause) === "ENAMETOOLONG") return undefined
    throw cause
  }
}

/** The real folder that `path` is or links to. */
export const realFolder = (path: string): string | undefined =>
  ifReachable(() => (statSync(path).isDirectory() ? realpathSync.native(path) : undefined))

const look = (given: string): LocalPlace | string => {
  const folder = realFolder(given)
  if (folder !== undefined) return { given, folder }
  const stats = ifReachable(() => lstatSync(given))
  if (stats === undefined) return "does not exist"
  if (!stats.isFile() && !stats.isSymbolicLink()) return "is neither a folder, a file nor a link"
  return { given, folder: realpathSync.native(dirname(given)), file: basename(given) as RelPath }
}

export const findPlace = (localPath: string): Effect.Effect<LocalPlace, InvalidRequestError | FsError, Caller> =>
  Effect.gen(function* () {
    const given = yield* callerPath(localPath)
    const terms = yield* callerTerms
    const place = yield* onDisk(() => look(given))
    if (typeof place !== "string" && !touchesGit(`${place.folder}/${place.file ?? ""}`)) return place
    const fault = typeof place === "string" ? place : "is part of .git, which is never sent"
    return yield* refuse("localPath", `${terms.field("localPath")} ${given} ${fault}. Pass the folder or file to send.`)
  })

/** A path as a user typed it, counted from the place's folder. Gives nothing if it lies elsewhere. */
export const pathIn = (place: LocalPlace, typed: string): RelPath | undefined => {
  if (!isAbsolute(typed)) return parseRelPath(typed)
  const top = place.file === undefined ? place.given : dirname(place.given)
  return parseRelPath(relative(place.folder, typed)) ?? parseRelPath(relative(top, typed))
}
