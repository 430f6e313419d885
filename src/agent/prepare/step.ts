// What a step reads and makes in one tree.
import { excluderOf } from "../../domain/glob.ts"
import {
  child,
  enclosing,
  foldersOf,
  isWithin,
  parentOf,
  type RelPath,
  relativeTo,
  TOP,
  under,
} from "../../domain/path.ts"
import type { StepInput } from "../../domain/project.ts"
import { INSTALL_SETTINGS, installerOf, manifestsFor } from "../../ecosystems/all.ts"
import type { Installer } from "../../ecosystems/ecosystem.ts"
import { keyOf, lstatIfPresent } from "../../fs/disk.ts"
import type { StepSpec } from "../../wire/prepare-messages.ts"
import { Refusal } from "../context.ts"
import { realPlace } from "../place.ts"
import { outermost } from "./inventory.ts"
import { madePaths, readMade } from "./made.ts"
import type { StepTree } from "./tree.ts"

/** A step in one tree. Paths count from that tree's top. */
export interface PlacedStep {
  readonly id: string
  readonly dir: RelPath
  readonly cmd: string
  readonly env: StepSpec["env"]
  /** None lies in another. */
  readonly out: ReadonlyArray<RelPath>
  /** Sorted. Some may not exist. */
  readonly inputs: ReadonlyArray<RelPath>
  readonly unmatched: Array<string>
  readonly installer: Installer | undefined
  /** It is an install that may run the project's own code. */
  readonly readsSources: boolean
  /** The tree lacks `dir`, or has nothing left there but what steps made. A baseline may be older than the folder. */
  readonly isGone: boolean
}

const checkOut = (root: string, tree: StepTree, out: RelPath): void => {
  const [covered] = tree.synced.has(out)
    ? [out]
    : tree.synced.holdsFolder(out)
      ? tree.synced.pathsWhere((_, path) => isWithin(path, out))
      : []
  if (covered !== undefined)
    throw new Refusal(
      "out",
      `out ${out} covers ${covered}, which is synced, and a step replaces its out. Name only what the step makes, and have git ignore that.`,
    )
  const link = foldersOf(out).find((folder) => lstatIfPresent(under(tree.folder, folder))?.isDirectory() === false)
  if (link !== undefined) throw new Refusal("out", `out ${out} lies beyond ${link}, which is a link or a file.`)
  // A link at `out` itself is replaced, and never followed.
  if (!lstatIfPresent(under(tree.folder, out))?.isSymbolicLink()) realPlace(root, child(tree.place, out), "out")
}

/** The same for one step whatever its inputs are. `at` is the request's folder. */
export const idOfStep = (at: RelPath, { dir, cmd, out }: StepSpec): string => keyOf(child(at, dir), cmd, out)

const syncedIn = (tree: StepTree, folder: RelPath): Array<RelPath> =>
  tree.synced.pathsWhere((_, path) => isWithin(path, folder))

/** The files that a glob matches, whoever made them, outside `skipped`. */
export const filesMatching = async (
  tree: StepTree,
  at: RelPath,
  { base: given, glob }: StepInput,
  skipped: ReadonlySet<RelPath>,
): Promise<Array<RelPath>> => {
  const base = child(at, given)
  const matches = glob && excluderOf([glob])
  const found = [...syncedIn(tree, base), ...(await tree.filesOnDisk(base, skipped))]
  return matches ? found.filter((path) => matches(relativeTo(base, path))) : found
}

/** Files that no sync wrote count if a glob matches them, or if no sync filled `dir`. */
export const placeStep = async (root: string, tree: StepTree, at: RelPath, spec: StepSpec): Promise<PlacedStep> => {
  const { cmd, env } = spec
  const dir = child(at, spec.dir)
  if (realPlace(root, child(tree.place, dir), "dir") !== child(tree.place, dir))
    throw new Refusal("dir", `dir ${dir} goes through a link. Name the folder itself.`)
  const declared = spec.out.map((path) => child(dir, path))
  for (const path of declared) checkOut(root, tree, path)

  const installer = installerOf(cmd)
  const id = idOfStep(at, spec)
  const own = new Set([...declared, ...(readMade(tree).find((made) => made.id === id)?.strays ?? [])])
  const isUnsynced = !tree.synced.holdsFolder(dir)
  const unsynced = isUnsynced ? await tree.filesOnDisk(dir, own) : []
  const manifests = tree.manifests(unsynced)
  const isFree = (path: RelPath): boolean =>
    enclosing(path, tree.synced) === undefined && !tree.synced.holdsFolder(path) && isWithin(parentOf(path), dir)
  const all = new Set([...declared, ...(installer?.makes(manifests, dir).filter(isFree) ?? [])])
  const out = outermost(all).sort()

  const matches = await Promise.all((spec.inputs ?? []).map((input) => filesMatching(tree, at, input, own)))
  const isOpen = installer?.readsSources(manifests, dir) ?? false
  const ofInstall = installer && [
    ...(isOpen && spec.inputs === undefined ? [...syncedIn(tree, TOP), ...unsynced] : manifestsFor(manifests, dir)),
    ...INSTALL_SETTINGS.map((name) => child(dir, name)),
  ]
  const inputs = new Set([
    ...(ofInstall ?? (spec.inputs ? [] : [...syncedIn(tree, TOP), ...unsynced])),
    ...matches.flat(),
  ])
  const isLeftOver = (): boolean => {
    const made = madePaths(tree)
    return made.some((path) => isWithin(path, dir)) && !made.some((path) => isWithin(dir, path))
  }
  const isBare = spec.dir !== TOP && isUnsynced && unsynced.length === 0
  return {
    id,
    dir,
    cmd,
    env,
    out,
    inputs: [...inputs].filter((path) => enclosing(path, all) === undefined).sort(),
    unmatched: (spec.inputs ?? []).filter((_, index) => matches[index]?.length === 0).map(({ text }) => text),
    installer,
    readsSources: isOpen,
    isGone: !lstatIfPresent(under(tree.folder, dir))?.isDirectory() || (isBare && isLeftOver()),
  }
}
