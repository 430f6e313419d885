import { realpathSync } from "node:fs"
import { basename, dirname, join } from "node:path"
import * as Effect from "effect/Effect"
import { callerPath, callerTerms } from "../../domain/caller.ts"
import { refuse } from "../../domain/errors.ts"
import { nameOf, type RelPath, touchesGit } from "../../domain/path.ts"
import { ifPresent, lstatIfPresent } from "../../fs/disk.ts"
import type { Home } from "../../fs/home.ts"
import { type LocalPulls, onDisk, type PullTarget } from "../../fs/service.ts"
import { nearestMarker } from "../../git/repository.ts"
import { compileGlobs } from "../select/exclusion.ts"
import { callerHome, lastPulled } from "./folders.ts"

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
const locate = (given: string, endsInSlash: boolean, file: RelPath | undefined, home: Home): PullTarget | string => {
  const isNamed = file !== undefined && !endsInSlash && !isFolder(given)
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

export const pullTarget: LocalPulls["target"] = (localPath, file) =>
  Effect.gen(function* () {
    const given = yield* callerPath(localPath)
    const home = yield* callerHome
    const terms = yield* callerTerms
    const target = yield* onDisk(() => locate(given, localPath.endsWith("/"), file, home))
    return typeof target === "string"
      ? yield* refuse("localPath", `${terms.field("localPath")} ${localPath} ${target}`)
      : target
  })

export const pullGlobs: LocalPulls["globs"] = (localPath, globs) =>
  Effect.gen(function* () {
    return yield* compileGlobs(globs, [yield* callerPath(localPath)], yield* callerTerms)
  })
