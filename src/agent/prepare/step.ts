// What a step reads and makes in one tree, and the key that follows from that.

import { createHash } from "node:crypto"
import { existsSync, realpathSync, statSync } from "node:fs"
import { isExecutable, LINK } from "../../domain/entry.ts"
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
import type { Tree } from "../../domain/tree.ts"
import { INSTALL_SETTINGS, installerOf, manifestsFor } from "../../ecosystems/all.ts"
import type { Installer } from "../../ecosystems/ecosystem.ts"
import { lstatIfPresent, quietly } from "../../fs/disk.ts"
import type { StepSpec } from "../../wire/prepare-messages.ts"
import { Refusal } from "../context.ts"
import { realPlace } from "../place.ts"
import { madePaths } from "./made.ts"
import type { StepTree } from "./tree.ts"

/** A step in one tree. Paths count from that tree's top. */
export interface PlacedStep {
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

/** `at` is the request's folder. Files that no sync wrote count if a glob matches them, or if no sync filled `dir`. */
export const placeStep = async (root: string, tree: StepTree, at: RelPath, spec: StepSpec): Promise<PlacedStep> => {
  const { cmd, env } = spec
  const dir = child(at, spec.dir)
  if (realPlace(root, child(tree.place, dir), "dir") !== child(tree.place, dir))
    throw new Refusal("dir", `dir ${dir} goes through a link. Name the folder itself.`)
  const declared = spec.out.map((path) => child(dir, path))
  for (const path of declared) checkOut(root, tree, path)

  const installer = installerOf(cmd)
  const onDisk = async (from: RelPath): Promise<Array<RelPath>> => tree.filesOnDisk(from, new Set(declared))
  const isUnsynced = !tree.synced.holdsFolder(dir)
  const unsynced = isUnsynced ? await onDisk(dir) : []
  const manifests = tree.manifests(unsynced)
  const isFree = (path: RelPath): boolean =>
    enclosing(path, tree.synced) === undefined && !tree.synced.holdsFolder(path) && isWithin(parentOf(path), dir)
  const all = new Set([...declared, ...(installer?.makes(manifests, dir).filter(isFree) ?? [])])
  const out = [...all].filter((path) => enclosing(parentOf(path), all) === undefined).sort()

  const below = (folder: RelPath): Array<RelPath> => tree.synced.pathsWhere((_, path) => isWithin(path, folder))
  const matching = async ({ base: given, glob }: StepInput): Promise<Array<RelPath>> => {
    const base = child(at, given)
    const matches = glob && excluderOf([glob])
    const found = [...below(base), ...(await onDisk(base))]
    return matches ? found.filter((path) => matches(relativeTo(base, path))) : found
  }
  const matches = await Promise.all((spec.inputs ?? []).map(matching))
  const isOpen = installer?.readsSources(manifests, dir) ?? false
  const ofInstall = installer && [
    ...(isOpen && spec.inputs === undefined ? [...below(TOP), ...unsynced] : manifestsFor(manifests, dir)),
    ...INSTALL_SETTINGS.map((name) => child(dir, name)),
  ]
  const inputs = new Set([...(ofInstall ?? (spec.inputs ? [] : [...below(dir), ...unsynced])), ...matches.flat()])
  const isLeftOver = (): boolean => {
    const made = madePaths(tree)
    return made.some((path) => isWithin(path, dir)) && !made.some((path) => isWithin(dir, path))
  }
  const isBare = spec.dir !== TOP && isUnsynced && unsynced.length === 0
  return {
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

/** A script's own line does not name the tools that it calls. */
const USUAL_TOOLS = ["node", "python3", "cc", "go", "rustc", "java"]
const C_LIBRARIES = [
  "/lib64/ld-linux-x86-64.so.2",
  "/lib/ld-linux-aarch64.so.1",
  "/lib/ld-musl-x86_64.so.1",
  "/lib/ld-musl-aarch64.so.1",
]

/** Asking a program for its version takes longer than a whole warm call, so its file stands for it. */
const versionOf = (file: string): string | undefined =>
  quietly(() => {
    const { size, mtimeMs } = statSync(file)
    return `${realpathSync.native(file)} ${size} ${mtimeMs}`
  })

const toolVersions = (line: string, searchPath: string): Array<string | undefined> => {
  const folders = searchPath.split(":").filter((folder) => folder.startsWith("/"))
  const names = new Set([...USUAL_TOOLS, ...line.split(/[\s;&|()`"']+/).filter((word) => /^\w[\w.+-]*$/.test(word))])
  const found = [...names].flatMap((name) => folders.map((folder) => `${folder}/${name}`).find(existsSync) ?? [])
  return [...C_LIBRARIES, ...found].map(versionOf)
}

/** What decides a step's output besides the step and its inputs. */
export interface Surroundings {
  readonly tree: StepTree
  readonly shell: string | undefined
  /** The commands' `PATH`. */
  readonly searchPath: string
  readonly keyBefore: string
}

export const keyOfStep = (
  step: PlacedStep,
  inputs: Tree,
  { tree, shell, searchPath, keyBefore }: Surroundings,
): string => {
  const { dir, cmd, out, env } = step
  const tools = toolVersions(`${shell ?? ""} ${cmd}`, Object.fromEntries(env).PATH ?? searchPath)
  // Yarn's map of packages finds its global cache by a relative path.
  const depth = step.installer?.name === "yarn" ? foldersOf(tree.place).length : undefined
  const lines = [JSON.stringify([dir, cmd, out, env, shell, keyBefore, process.platform, process.arch, tools, depth])]
  inputs.forEach(
    (entry, path) => void lines.push(path, entry.hash + (entry.mode === LINK ? "l" : isExecutable(entry) ? "x" : "")),
  )
  return createHash("sha256").update(lines.join("\0")).digest("hex").slice(0, 32)
}
