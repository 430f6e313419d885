import type * as Brand from "effect/Brand"

/** A path below some folder: `/` between names, and no name that is empty, `.` or `..`. */
export type RelPath = string & Brand.Brand<"RelPath">

/** The folder that paths count from. */
export const TOP = "" as RelPath

/** The folder in a box's root where boxsync keeps its own state. */
export const STATE_FOLDER = ".boxsync"

export const IGNORE_FILE_NAME = ".gitignore"

const BAD_NAME = /(^|\/)\.{0,2}(\/|$)|\0/
// In any letter case, because a case-blind disk reads `.GIT` as `.git`.
const GIT_NAME = /(^|\/)\.git(\/|$)/i

export const isRelPath = (text: string): text is RelPath => text === TOP || !BAD_NAME.test(text)

export const touchesGit = (path: string): boolean => GIT_NAME.test(path)

/** Whether a tree may hold this path. Paths from a commit or from the other side are checked with it. */
export const isEntryPath = (text: string): text is RelPath => !BAD_NAME.test(text) && !touchesGit(text)

/** Normalises a relative path as a user typed it. Gives nothing if it is absolute or climbs out. */
export const parseRelPath = (text: string): RelPath | undefined => {
  if (text.startsWith("/") || text.includes("\0")) return undefined
  const names: Array<string> = []
  for (const name of text.split("/")) {
    if (name === "..") {
      if (names.pop() === undefined) return undefined
    } else if (name !== "" && name !== ".") names.push(name)
  }
  return names.join("/") as RelPath
}

/** As `parseRelPath`, but a leading `/work` or one of the spellings of the box's root is dropped first. */
export const parseBoxPath = (text: string, roots: ReadonlyArray<string>): RelPath | undefined => {
  const prefix = [...roots, "/work"]
    .map((root) => root.replace(/\/*$/, "/"))
    .find((root) => `${text}/`.startsWith(root))
  return parseRelPath(prefix === undefined ? text : text.slice(prefix.length).replace(/^\/+/, ""))
}

export const child = (folder: RelPath, rest: string): RelPath =>
  (folder === TOP ? rest : rest === TOP ? folder : `${folder}/${rest}`) as RelPath

export const parentOf = (path: RelPath): RelPath => path.slice(0, Math.max(0, path.lastIndexOf("/"))) as RelPath

export const nameOf = (path: RelPath): string => path.slice(path.lastIndexOf("/") + 1)

/** The folders that lead to a path, outermost first, without the top. */
export const foldersOf = (path: RelPath): Array<RelPath> => {
  const folders: Array<RelPath> = []
  for (let at = path.indexOf("/"); at !== -1; at = path.indexOf("/", at + 1)) folders.push(path.slice(0, at) as RelPath)
  return folders
}

/** Whether `path` is `folder` or lies inside it. */
export const isWithin = (path: RelPath, folder: RelPath): boolean =>
  folder === TOP || path === folder || (path[folder.length] === "/" && path.startsWith(folder))

/** The innermost member of `among` that is `path` or holds it. */
export const enclosing = (path: RelPath, among: { has(path: RelPath): boolean }): RelPath | undefined => {
  for (let at = path; ; at = parentOf(at)) {
    if (among.has(at)) return at
    if (at === TOP) return undefined
  }
}

/** `path`, which lies within `folder`, counted from there. */
export const relativeTo = (folder: RelPath, path: RelPath): RelPath =>
  folder === TOP ? path : (path.slice(folder.length + 1) as RelPath)

/** The absolute path of `path` in the absolute `folder`. Much cheaper than `path.join`, which scans notice. */
export const under = (folder: string, path: RelPath): string =>
  path === TOP ? folder : folder === "/" ? `/${path}` : `${folder}/${path}`

/** A path as results show it. */
export const shown = (path: RelPath): string => (path === TOP ? "." : path)

/** The dest that a folder of this name gets. Web servers, globs and watchers skip what lies below a dot-folder. */
export const destNameFor = (folderName: string): string => folderName.replace(/^\./, "dot-")

export const baselineOf = (dest: RelPath): RelPath => `${dest}-baseline` as RelPath

/** The trees that `check` keeps beside a dest: for the user's files, for the base's, and for mixtures of the two. */
export const CHECK_TREES = ["mine", "base", "mix"] as const

export type CheckTree = (typeof CHECK_TREES)[number]

export const checkTreeOf = (dest: RelPath, tree: CheckTree): RelPath => `${dest}-check-${tree}` as RelPath
