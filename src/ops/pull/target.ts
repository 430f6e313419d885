import { realpathSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import * as Effect from "effect/Effect"
import { type FsError, InvalidRequestError } from "../../domain/errors.ts"
import { nameOf, type RelPath, touchesGit } from "../../domain/path.ts"
import type { Terms } from "../../domain/voice.ts"
import { ifPresent, lstatIfPresent } from "../../fs/disk.ts"
import type { Home } from "../../fs/home.ts"
import { onDisk } from "../../fs/service.ts"
import { nearestMarker } from "../../git/repository.ts"
import { lastPulled } from "./records.ts"

/** Where a pull writes. */
export interface Target {
  /** The real, absolute folder that paths count from. It need not exist. */
  readonly folder: string
  /** For one file: its name in that folder. */
  readonly name?: RelPath
}

/**
 * Resolves the links that lead to a path, such as `/tmp` on macOS. It gives up at one that may be someone else's
 * doing: a link that lies in a checkout, or that a pull brought.
 */
const realWayTo = (path: string, home: Home): string | { readonly link: string } => {
  if (path === dirname(path)) return path
  const parent = realWayTo(dirname(path), home)
  if (typeof parent !== "string") return parent
  const here = join(parent, basename(path))
  if (!lstatIfPresent(here)?.isSymbolicLink()) return here
  const isTrusted = nearestMarker(parent) === undefined && lastPulled(home)(here).length === 0
  return (isTrusted && ifPresent(() => realpathSync.native(here))) || { link: here }
}

const isFolder = (path: string): boolean =>
  lstatIfPresent(ifPresent(() => realpathSync.native(path)) ?? path)?.isDirectory() ?? false

/** The target, or what is wrong with it. */
const locate = (localPath: string, file: RelPath | undefined, home: Home): Target | string => {
  const given = resolve(localPath)
  const isNamed = file !== undefined && !localPath.endsWith("/") && !isFolder(given)
  const wanted = isNamed ? dirname(given) : given
  const folder = !isNamed && lstatIfPresent(given)?.isSymbolicLink() ? { link: given } : realWayTo(wanted, home)
  if (typeof folder !== "string")
    return `goes through the link ${folder.link}, and a pull never writes through one. Pass the real path if you mean it.`
  const name = (isNamed ? basename(given) : file && nameOf(file)) as RelPath | undefined
  if (touchesGit(`${folder}/${name ?? ""}`)) return "lies in .git, where a pull never writes. Pass another path."
  if (lstatIfPresent(folder)?.isDirectory() === false)
    return `needs ${folder} to be a folder, but it is a file. Pass another path.`
  return name === undefined ? { folder } : { folder, name }
}

/** `file` is the box's path, if one file is pulled. */
export const targetOf = (
  localPath: string,
  file: RelPath | undefined,
  home: Home,
  terms: Terms,
): Effect.Effect<Target, InvalidRequestError | FsError> =>
  Effect.flatMap(
    onDisk(() => locate(localPath, file, home)),
    (target) =>
      typeof target === "string"
        ? new InvalidRequestError({ field: "localPath", message: `${terms.field("localPath")} ${localPath} ${target}` })
        : Effect.succeed(target),
  )
