import { utimesSync } from "node:fs"
import * as v from "valibot"
import { type RelPath, STATE_FOLDER } from "../domain/path.ts"
import { keyOf, quietly, readTextIfPresent, writeWhole } from "../fs/disk.ts"
import { BaselineAhead } from "../wire/sync-messages.ts"

const DestStatus = v.object({
  version: v.literal(1),
  /** False from the start of a sync until it has succeeded. */
  isSynced: v.boolean(),
  isBaseline: v.boolean(),
  commitSha: v.optional(v.string()),
  ahead: v.optional(BaselineAhead),
  /** The machine and folder that the last good sync came from. */
  source: v.optional(v.string()),
  /** The globs that the last whole sync left alone. */
  exclude: v.optional(v.array(v.string())),
})

/** How the last sync to a dest ended. */
export type DestStatus = v.InferOutput<typeof DestStatus>

export const statesFolderIn = (root: string): string => `${root}/${STATE_FOLDER}/dests`

/** The folder that holds the state of one dest, given as its real place. */
export const stateFolderOf = (root: string, dest: RelPath): string => `${statesFolderIn(root)}/${keyOf(dest)}`

/** Nothing if the dest was never synced, or its status is lost or damaged. */
export const readStatus = (root: string, dest: RelPath): DestStatus | undefined => {
  try {
    return v.parse(DestStatus, JSON.parse(readTextIfPresent(`${stateFolderOf(root, dest)}/status.json`) ?? ""))
  } catch {
    return undefined
  }
}

export const writeStatus = (root: string, dest: RelPath, status: Omit<DestStatus, "version">): void =>
  writeWhole(`${stateFolderOf(root, dest)}/status.json`, JSON.stringify({ version: 1, ...status }), 0o644)

/** The status's time is that of the last good sync. */
export const touchStatus = (root: string, dest: RelPath): void =>
  quietly(() => utimesSync(`${stateFolderOf(root, dest)}/status.json`, new Date(), new Date()))

interface TreeWithStatus {
  readonly dest: RelPath
  readonly status: DestStatus
}

/** For a baseline or a tree of a check, the dest that boxsync made it for. A user's own dest may have a like name. */
export const ownerOf = ({ dest, status }: TreeWithStatus): RelPath | undefined => {
  const suffix = /-(?:baseline|check-(?:mine|base|mix)|scratch-[0-9a-f]{16})$/
  return status.isBaseline && suffix.test(dest) ? (dest.replace(suffix, "") as RelPath) : undefined
}

/** Whether only boxsync's own commands work in it. */
export const isCheckTree = (tree: TreeWithStatus): boolean =>
  ownerOf(tree) !== undefined && !tree.dest.endsWith("-baseline")

export const isCheckTreeAt = (root: string, dest: RelPath): boolean => {
  const status = readStatus(root, dest)
  return status !== undefined && isCheckTree({ dest, status })
}
