import { statSync } from "node:fs"
import {
  baselineOf,
  checkTreeOf,
  child,
  nameOf,
  parentOf,
  type RelPath,
  STATE_FOLDER,
  TOP,
  under,
} from "../../domain/path.ts"
import { ifPresent } from "../../fs/disk.ts"
import { lineageOf, overlap } from "../../fs/lineage.ts"
import type { Message } from "../../wire/fields.ts"
import type { Open } from "../../wire/sync-messages.ts"
import { Refusal } from "../context.ts"
import { realPlace } from "../place.ts"

/** Where a sync's paths count from, as a real place, and for one file its name there. */
export interface SyncTarget {
  readonly folder: RelPath
  readonly fileName?: RelPath
}

const fileTarget = (root: string, dest: RelPath, file: { name: RelPath; isInside: boolean }): SyncTarget => {
  const isInside = file.isInside || ifPresent(() => statSync(under(root, dest)))?.isDirectory()
  const folder = realPlace(root, isInside ? dest : parentOf(dest), "dest")
  const fileName = isInside ? file.name : (nameOf(dest) as RelPath)
  if (child(folder, fileName) === STATE_FOLDER) realPlace(root, fileName, "dest")
  return { folder, fileName }
}

const refuseOverlap = (
  root: string,
  place: RelPath,
  lineage: ReadonlyArray<string> | undefined,
  field: string,
): void => {
  if (lineage !== undefined && overlap(lineageOf(under(root, place)), lineage))
    throw new Refusal(
      field,
      `This box is on this machine, and ${under(root, place)} is, holds or lies inside the local path. ` +
        "Pass another dest, or a box whose root is elsewhere.",
    )
}

/** The place of a dest's baseline, or of one of its scratch trees. */
const placeBeside = (root: string, dest: RelPath, { lineage, scratch }: Message<typeof Open>): RelPath => {
  const own = realPlace(root, dest, "dest")
  if (own === TOP)
    throw new Refusal("baseline", "A baseline lies beside dest, so dest cannot be the root. Pass a folder as dest.")
  const place = scratch === undefined ? baselineOf(own) : checkTreeOf(own, scratch)
  if (place !== realPlace(root, place, "baseline"))
    throw new Refusal("baseline", `${under(root, place)} is a link. Remove it, or pass another dest.`)
  refuseOverlap(root, place, lineage, "baseline")
  return place
}

export const findTarget = (root: string, open: Message<typeof Open>): SyncTarget => {
  if (open.baselineOf !== undefined) return { folder: placeBeside(root, open.baselineOf, open) }
  const target: SyncTarget = open.file
    ? fileTarget(root, open.dest, open.file)
    : { folder: realPlace(root, open.dest, "dest") }
  refuseOverlap(root, child(target.folder, target.fileName ?? TOP), open.lineage, "dest")
  if (open.hasBaseline) placeBeside(root, open.dest, open)
  return target
}
