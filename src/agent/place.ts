import { realpathSync } from "node:fs"
import { relative } from "node:path"
import {
  child,
  isWithin,
  nameOf,
  parentOf,
  parseRelPath,
  type RelPath,
  STATE_FOLDER,
  TOP,
  under,
} from "../domain/path.ts"
import { ifPresent, lstatIfPresent } from "../fs/disk.ts"
import { Refusal } from "./context.ts"

const resolveLinks = (root: string, path: RelPath, field: string): RelPath => {
  if (path === TOP) return TOP
  const absolute = under(root, path)
  const real = ifPresent(() => realpathSync.native(absolute))
  // Another agent may have made the folder since the first look.
  if (real === undefined && !lstatIfPresent(absolute)?.isSymbolicLink())
    return child(resolveLinks(root, parentOf(path), field), nameOf(path))
  const inside = real === undefined ? undefined : parseRelPath(relative(root, real))
  if (inside !== undefined) return inside
  const leads = real === undefined ? "nowhere" : `out of the root, to ${real}`
  throw new Refusal(
    field,
    `${field} goes through the link ${absolute}, which leads ${leads}. Pass a path below ${root}.`,
  )
}

/** Where `path` really is, counted from the root. It need not exist, but it must stay in the root and out of the state. */
export const realPlace = (root: string, path: RelPath, field: string): RelPath => {
  const place = resolveLinks(root, path, field)
  if (isWithin(place, STATE_FOLDER as RelPath))
    throw new Refusal(field, `${field} lies in ${STATE_FOLDER}, where boxsync keeps its own state. Pass another path.`)
  return place
}
