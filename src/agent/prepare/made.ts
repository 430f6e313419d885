// A tree's record of the steps whose output it holds.

import { readdirSync, type Stats } from "node:fs"
import * as v from "valibot"
import { child, isWithin, nameOf, type RelPath, TOP, under } from "../../domain/path.ts"
import { manifestsFor } from "../../ecosystems/all.ts"
import { VENV } from "../../ecosystems/python/python.ts"
import { keyOf, lstatIfPresent, quietly, readTextIfPresent, writeWhole } from "../../fs/disk.ts"
import { Path } from "../../wire/fields.ts"
import { isCache } from "../clone/rules.ts"
import type { PlacedStep } from "./step.ts"
import type { StepTree } from "./tree.ts"

/** To look at all of an install would take longer than the rest of a warm call. */
const MOST_MARKS = 400
const MOST_STEPS = 100
/** Package managers rewrite these whenever they run a script. */
const RESTLESS = /^(\.pnpm-workspace-state.*|install-state\.gz|\.lock|__pycache__)$/

const Made = v.object({
  key: v.string(),
  dir: Path,
  cmd: v.string(),
  out: v.array(Path),
  /** For an install: a digest of the manifests that it went by. */
  manifests: v.optional(v.string()),
  /** How the outermost of its files and folders looked. */
  marks: v.array(v.tuple([Path, v.string()])),
})
type Made = v.InferOutput<typeof Made>

const Stored = v.object({ version: v.literal(1), steps: v.array(Made) })

type TreeState = Pick<StepTree, "stateFolder">

const fileOf = (tree: TreeState): string => `${tree.stateFolder}/steps.json`

/** A record that is lost or damaged is empty, so that each step is restored or run. */
const readMade = (tree: TreeState): Array<Made> =>
  quietly(() => v.parse(Stored, JSON.parse(readTextIfPresent(fileOf(tree)) ?? "")).steps) ?? []

/** The paths that steps have made in a tree. */
export const madePaths = (tree: TreeState): Array<RelPath> => readMade(tree).flatMap(({ out }) => out)

const writeMade = (tree: StepTree, steps: ReadonlyArray<Made>): void =>
  writeWhole(fileOf(tree), JSON.stringify({ version: 1, steps: steps.slice(-MOST_STEPS) }), 0o644)

/** It has no ctime, which a new hard link changes. The top's tells a tree from a later one in the same place. */
const markOf = (path: RelPath, stats: Stats | undefined): string => {
  if (stats === undefined) return ""
  if (path === TOP) return `${stats.ino} ${stats.birthtimeMs}`
  // `uv run` installs a local package anew whenever its source has another time, as it has in every other tree.
  if (`/${path}`.includes(`/${VENV}/`)) return "present"
  return stats.isDirectory() ? String(stats.ino) : `${stats.ino} ${stats.size} ${stats.mtimeMs} ${stats.mode}`
}

const marksOf = (tree: StepTree, out: ReadonlyArray<RelPath>): Made["marks"] => {
  const marks: Made["marks"] = []
  const waiting = out.filter((path) => !RESTLESS.test(nameOf(path)))
  for (const path of waiting) {
    const stats = lstatIfPresent(under(tree.folder, path))
    if (stats !== undefined) marks.push([path, markOf(path, stats)])
    for (const name of stats?.isDirectory() && waiting.length < MOST_MARKS
      ? readdirSync(under(tree.folder, path)).sort()
      : [])
      if (waiting.length < MOST_MARKS && !isCache(nameOf(path), name) && !RESTLESS.test(name))
        waiting.push(child(path, name))
  }
  return marks.length > 0 ? marks : [[TOP, markOf(TOP, lstatIfPresent(tree.folder))]]
}

const isIntact = (tree: StepTree, { marks }: Made): boolean =>
  marks.every(([path, mark]) => markOf(path, lstatIfPresent(under(tree.folder, path))) === mark)

/** Whether the tree has the output for this key. Files that were added to it since do not count against that. */
export const isCurrent = (tree: StepTree, key: string): boolean =>
  readMade(tree).some((made) => made.key === key && isIntact(tree, made))

const manifestsKey = async (tree: StepTree, dir: RelPath): Promise<string> => {
  const paths = manifestsFor(tree.manifests(), dir).sort()
  const entries = await tree.entries(paths, false)
  return keyOf(paths.map((path) => [path, entries.get(path)?.hash]))
}

/** Whether an installer made this path from the manifests that the tree has now. */
export const hasOwnInstall = async (tree: StepTree, path: RelPath): Promise<boolean> => {
  const made = readMade(tree).find(({ out }) => out.includes(path))
  return made !== undefined && isIntact(tree, made) && made.manifests === (await manifestsKey(tree, made.dir))
}

/** Comes before `out` is touched, so that a step which is cut short leaves nothing that counts. */
export const forgetMade = (tree: StepTree, { dir, cmd, out }: PlacedStep): void => {
  const isReplaced = (old: RelPath): boolean => out.some((path) => isWithin(old, path))
  const others = readMade(tree).filter((made) => !(made.dir === dir && made.cmd === cmd) && !made.out.some(isReplaced))
  // This step may remake a part of another's output, as `prisma generate` does in `node_modules`.
  writeMade(
    tree,
    others.map((made) => ({ ...made, marks: made.marks.filter(([path]) => !isReplaced(path)) })),
  )
}

export const recordMade = async (
  tree: StepTree,
  { dir, cmd, out, installer }: PlacedStep,
  key: string,
): Promise<void> => {
  const manifests = installer && (await manifestsKey(tree, dir))
  writeMade(tree, [...readMade(tree), { key, dir, cmd, out: [...out], manifests, marks: marksOf(tree, out) }])
}
