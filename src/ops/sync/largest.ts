import type { RelPath } from "../../domain/path.ts"
import type { LargeFolder } from "../../domain/sync-result.ts"
import { plural, printable, toMB } from "../../domain/text.ts"
import type { SyncPlan } from "./plan.ts"

const MOST_SHOWN = 10

interface Weight {
  readonly path: string
  bytes: number
  files: number
}

/** A folder's share, and that of the subfolder which holds over half of it. */
export interface Share extends Weight {
  readonly mostly: Weight | undefined
}

/** The path cut after its `depth`th folder, or all of it if it has fewer. */
const cutAt = (path: RelPath, depth: number): string => {
  const names = path.split("/", depth + 1)
  return names.length > depth ? `${names.slice(0, depth).join("/")}/` : path
}

const weigh = (files: ReadonlyMap<RelPath, { readonly size: number }>, depth: number): Array<Weight> => {
  const weights = new Map<string, Weight>()
  for (const [file, { size }] of files) {
    const path = cutAt(file, depth)
    const weight = weights.get(path) ?? { path, bytes: 0, files: 0 }
    weight.bytes += size
    weight.files++
    weights.set(path, weight)
  }
  return [...weights.values()].sort((a, b) => b.bytes - a.bytes)
}

/** The largest top-level folders and files that a sync would upload. */
export const largestOf = ({ uploads, historyBytes }: SyncPlan): Array<Share> => {
  const files = new Map<RelPath, { readonly size: number }>(uploads)
  if (historyBytes > 0) files.set(".git/pack" as RelPath, { size: historyBytes })
  const subfolders = weigh(files, 2).filter(({ path }) => path.endsWith("/"))
  return weigh(files, 1)
    .slice(0, MOST_SHOWN)
    .map((top) => ({
      ...top,
      mostly: subfolders.find(
        ({ path, bytes }) => top.path.endsWith("/") && path.startsWith(top.path) && bytes > top.bytes / 2,
      ),
    }))
}

export const asLargeFolder = ({ path, bytes, files, mostly }: Share): LargeFolder => ({
  path,
  MB: toMB(bytes),
  files,
  ...(mostly && { mostly: mostly.path }),
})

/** As in `renderer/ 195.2 MB in 1203 files (renderer/dist-win/ 191.6 MB)`. */
export const shareText = ({ path, bytes, files, mostly }: Share): string =>
  printable(
    `${path} ${toMB(bytes)} MB in ${plural(files, "file")}${mostly ? ` (${mostly.path} ${toMB(mostly.bytes)} MB)` : ""}`,
  )
