import { existsSync } from "node:fs"
import { posix } from "node:path"
import * as v from "valibot"
import { nameOf, parentOf, type RelPath, under } from "../../domain/path.ts"
import type { Tree } from "../../domain/tree.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { quietly, smallText } from "../../fs/disk.ts"
import { StoredTree } from "../../fs/table-file.ts"
import { stateFolderOf } from "../status.ts"

const Globs = v.array(v.string())

const PackageFile = v.looseObject({
  name: v.fallback(v.string(), ""),
  scripts: v.fallback(v.record(v.string(), v.fallback(v.string(), "")), {}),
  workspaces: v.fallback(v.union([Globs, v.object({ packages: Globs })]), []),
})

export interface NodePackage extends v.InferOutput<typeof PackageFile> {
  /** Absolute. */
  readonly folder: string
}

export const packageIn = (folder: string): NodePackage | undefined =>
  quietly(() => ({ ...v.parse(PackageFile, JSON.parse(smallText(`${folder}/package.json`) ?? "")), folder }))

/** A folder and those above it, innermost first. */
export const upwardFrom = (folder: string): Array<string> =>
  folder === "/" ? [folder] : [folder, ...upwardFrom(posix.dirname(folder))]

const isPackageFile = (path: RelPath): boolean =>
  nameOf(path) === "package.json" && !`/${path}`.includes(`/${NODE_MODULES}/`)

/** Workspaces and reports are named with `*` and `**`. */
export const globPattern = (glob: string, anyName = "[^/]*"): RegExp =>
  new RegExp(
    `^${glob
      .replace(/^\.\/|\/$/g, "")
      .replace(/[$()+.?[\\\]^{|}]/g, "\\$&")
      .replace(/\*\*\/|\*+/g, (stars) => (stars === "*" ? anyName : stars === "**/" ? "(?:.*/)?" : ".*"))}$`,
  )

const pnpmGlobsIn = (folder: string): Array<string> => {
  const list = /^packages:(.*(?:\n(?:[ \t#-].*)?)*)/m.exec(smallText(`${folder}/pnpm-workspace.yaml`) ?? "")?.[1] ?? ""
  return list.replace(/#.*|^\s*- /gm, "").match(/[^\s'",[\]]+/g) ?? []
}

/** A synced tree, as its files on the box describe it. */
export class Project {
  readonly folder: string
  readonly stateFolder: string
  private readonly records = new Map<string, Tree>()

  constructor(
    root: string,
    readonly place: RelPath,
  ) {
    this.folder = under(root, place)
    this.stateFolder = stateFolderOf(root, place)
  }

  /** What the last whole sync sent. */
  get sent(): Tree {
    return this.record("sent")
  }

  /** What other syncs have written. */
  get alsoWritten(): Tree {
    return this.record("also-written")
  }

  get hasRecord(): boolean {
    return ["sent", "also-written"].some((name) => existsSync(`${this.stateFolder}/${name}`))
  }

  /** The packages of the workspace whose top is this absolute folder. */
  membersOf(top: string): Array<NodePackage> {
    const { workspaces = [] } = packageIn(top) ?? {}
    const globs = [...(Array.isArray(workspaces) ? workspaces : workspaces.packages), ...pnpmGlobsIn(top)]
    if (globs.length === 0) return []
    const isMember = (folder: string): boolean => {
      const last = globs.findLast((glob) => globPattern(glob.replace(/^!/, "")).test(posix.relative(top, folder)))
      return folder !== top && last?.startsWith("!") === false
    }
    const folders = [this.sent, this.alsoWritten]
      .flatMap((tree) => tree.pathsNamed(isPackageFile))
      .map((path) => under(this.folder, parentOf(path)))
    return [...new Set(folders)]
      .filter(isMember)
      .sort()
      .flatMap((folder) => packageIn(folder) ?? [])
  }

  private record(name: string): Tree {
    const tree = this.records.get(name) ?? new StoredTree(`${this.stateFolder}/${name}`).read().tree
    this.records.set(name, tree)
    return tree
  }
}
