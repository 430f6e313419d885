import * as v from "valibot"
import type { RelPath } from "../../domain/path.ts"
import { lstatIfPresent, readTextIfPresent, stampKey, writeWhole } from "../../fs/disk.ts"
import { stateFolderOf } from "../status.ts"

const Stored = v.object({
  version: v.literal(1),
  copies: v.array(v.tuple([v.string(), v.object({ source: v.string(), clone: v.string() })])),
})

/** The stamps of each `baselineCopy` path and of its clone, as they were when it was cloned. */
export type CopyStamps = Map<string, { readonly source: string; readonly clone: string }>

/** It changes when a file or link does. A folder's stays. */
export const stampOf = (path: string): string => {
  const stats = lstatIfPresent(path)
  return stats?.isDirectory() ? "folder" : stampKey(stats)
}

const fileOf = (root: string, baseline: RelPath): string => `${stateFolderOf(root, baseline)}/copies.json`

/** A record that is lost or damaged is empty, so that no file in the baseline counts as a clone. */
export const readCopies = (root: string, baseline: RelPath): CopyStamps => {
  try {
    return new Map(v.parse(Stored, JSON.parse(readTextIfPresent(fileOf(root, baseline)) ?? "")).copies)
  } catch {
    return new Map()
  }
}

export const writeCopies = (root: string, baseline: RelPath, copies: CopyStamps): void =>
  writeWhole(fileOf(root, baseline), JSON.stringify({ version: 1, copies: [...copies] }), 0o644)
