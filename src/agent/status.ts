import * as v from "valibot"
import { type RelPath, STATE_FOLDER } from "../domain/path.ts"
import { keyOf, readTextIfPresent, writeWhole } from "../fs/disk.ts"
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

/** The folder that holds the state of one dest, given as its real place. */
export const stateFolderOf = (root: string, dest: RelPath): string => `${root}/${STATE_FOLDER}/dests/${keyOf(dest)}`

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
