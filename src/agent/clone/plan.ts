import { readFileSync, type Stats } from "node:fs"
import { MB } from "../../domain/limits.ts"
import { foldersOf, isWithin, nameOf, type RelPath, under } from "../../domain/path.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { lstatIfPresent } from "../../fs/disk.ts"
import type { CloneRequest } from "../../wire/clone-messages.ts"
import { type CopyStamps, stampOf } from "./record.ts"
import { holdsOnlyCaches } from "./rules.ts"

/** The real, absolute folders of the two trees. */
export interface TreePair {
  readonly dest: string
  readonly baseline: string
}

/** One path that appears in the baseline whole or not at all. */
export interface CloneItem {
  readonly path: RelPath
  /** The `baselineCopy` paths that it is or holds. They are never hard-linked. */
  readonly copied: ReadonlyArray<RelPath>
  /** A step's output is cloned whole, with whatever it has put in a cache's place. */
  readonly keepsCaches?: boolean
}

export interface ClonePlan {
  readonly items: ReadonlyArray<CloneItem>
  readonly skipped: Array<RelPath>
  readonly kept: Array<RelPath>
}

/** `blocked` if a file or link stands where one of the path's folders would. */
const look = (tree: string, path: RelPath): Stats | "blocked" | undefined =>
  foldersOf(path).some((folder) => lstatIfPresent(under(tree, folder))?.isDirectory() === false)
    ? "blocked"
    : lstatIfPresent(under(tree, path))

/** Whether `tree` has room for a clone at `path`: nothing is there, or nothing but caches. */
const isVacant = (tree: string, path: RelPath, found = look(tree, path)): boolean =>
  found === undefined ||
  (found !== "blocked" && found.isDirectory() && nameOf(path) === NODE_MODULES && holdsOnlyCaches(under(tree, path)))

const holds = (tree: string, path: RelPath): boolean => {
  const found = look(tree, path)
  if (found === undefined || found === "blocked") return false
  return found.isFile() || found.isSymbolicLink() || (found.isDirectory() && !isVacant(tree, path, found))
}

const areEqualSmallFiles = (paths: readonly [string, string]): boolean =>
  paths.map(lstatIfPresent).every((stats) => stats?.isFile() && stats.size <= MB) &&
  readFileSync(paths[0]).equals(readFileSync(paths[1]))

/** A file follows dest's for as long as nobody edits the clone. A folder is cloned once. */
const judgeCopy = (trees: TreePair, copies: CopyStamps, path: RelPath): "skipped" | "lacking" | "current" | "kept" => {
  if (!holds(trees.dest, path)) return "skipped"
  const found = look(trees.baseline, path)
  if (found === "blocked") return "kept"
  if (isVacant(trees.baseline, path, found)) return "lacking"
  const source = under(trees.dest, path)
  const clone = under(trees.baseline, path)
  const then = copies.get(path)
  if (then?.source === stampOf(source)) return "current"
  if (then?.clone === stampOf(clone) && !found?.isDirectory()) return "lacking"
  return areEqualSmallFiles([source, clone]) ? "current" : "kept"
}

const outermost = (paths: ReadonlyArray<RelPath>): Array<RelPath> => {
  const all = new Set(paths)
  return [...all].filter((path) => !foldersOf(path).some((folder) => all.has(folder)))
}

/** What the baseline lacks, `baselineCopy` first. */
export const planClone = (trees: TreePair, request: CloneRequest, copies: CopyStamps): ClonePlan => {
  const verdicts = [...new Set(request.copy)].map((path) => ({ path, verdict: judgeCopy(trees, copies, path) }))
  const judged = (wanted: string): Array<RelPath> => verdicts.flatMap((one) => (one.verdict === wanted ? one.path : []))
  const toCopy = judged("lacking")
  const toLink = request.nodeModules.filter((path) => isVacant(trees.baseline, path) && holds(trees.dest, path)).sort()
  const items = outermost([...toCopy, ...toLink]).map((path) => ({
    path,
    copied: request.copy.some((other) => isWithin(path, other))
      ? [path, ...toCopy.filter((other) => other !== path && isWithin(other, path))]
      : toCopy.filter((other) => isWithin(other, path)),
  }))
  return { items, skipped: judged("skipped"), kept: judged("kept") }
}
