// What a project's own files say about its packages and their scripts.
import { existsSync, readdirSync } from "node:fs"
import { posix } from "node:path"
import { type PackageJson, parsePackage } from "../../ecosystems/node/package.ts"
import { quietly, smallText } from "../../fs/disk.ts"

const MOST_FOLDERS = 20_000

export interface NodePackage extends PackageJson {
  /** Absolute. */
  readonly folder: string
}

const packageIn = (folder: string): NodePackage | undefined => {
  const text = smallText(`${folder}/package.json`)
  return text === undefined ? undefined : { ...parsePackage(text), folder }
}

/** A folder and those above it, innermost first. */
export const upwardFrom = (folder: string): Array<string> =>
  folder === "/" ? [folder] : [folder, ...upwardFrom(posix.dirname(folder))]

const nearest = <Found>(folder: string, look: (folder: string) => Found | undefined): Found | undefined => {
  for (const one of upwardFrom(folder)) {
    const found = look(one)
    if (found !== undefined) return found
  }
  return undefined
}

export const packageAround = (folder: string): NodePackage | undefined => nearest(folder, packageIn)

export const scriptOf = (owner: NodePackage | undefined, name: string): string | undefined =>
  (owner !== undefined && Object.hasOwn(owner.scripts, name) && owner.scripts[name]) || undefined

/** The scripts that a package manager runs after this one, if it succeeds. */
export const scriptsAfter = (owner: NodePackage | undefined, name: string): Array<string> => {
  const main = name.startsWith("pre") && scriptOf(owner, name.slice(3)) !== undefined ? name.slice(3) : undefined
  return (main === undefined ? [`post${name}`] : [main, `post${main}`]).filter((one) => scriptOf(owner, one))
}

/** Workspaces, scripts and reports are named with `*` and `**`. */
export const globPattern = (glob: string, anyName = "[^/]*"): RegExp =>
  new RegExp(
    `^${glob
      .replace(/^\.\/|\/$/g, "")
      .replace(/[$()+.?[\\\]^{|}]/g, "\\$&")
      .replace(/\*\*\/|\*+/g, (stars) => (stars === "*" ? anyName : stars === "**/" ? "(?:.*/)?" : ".*"))}$`,
    "s",
  )

const workspaceGlobsIn = (folder: string): Array<string> => {
  const list = /^packages:(.*(?:\n(?:[ \t#-].*)?)*)/m.exec(smallText(`${folder}/pnpm-workspace.yaml`) ?? "")?.[1] ?? ""
  return [...(packageIn(folder)?.workspaces ?? []), ...(list.replace(/#.*|^\s*- /gm, "").match(/[^\s'",[\]]+/g) ?? [])]
}

/** The members of the workspace that holds this folder. Nothing if they cannot all be told. */
export const membersAround = (folder: string): Array<NodePackage> | undefined => {
  const top = upwardFrom(folder).find((one) => workspaceGlobsIn(one).length > 0)
  const globs = top === undefined ? [] : workspaceGlobsIn(top)
  if (top === undefined || globs.some((glob) => /[?{([]/.test(glob))) return undefined
  const wanted = globs.filter((glob) => !glob.startsWith("!"))
  const depth = Math.max(...wanted.map((glob) => (glob.includes("**") ? Infinity : glob.split("/").length)))
  const paths = [""]
  for (const path of paths) {
    if (paths.length > MOST_FOLDERS) return undefined
    if (path.split("/").length > depth) continue
    for (const found of quietly(() => readdirSync(`${top}/${path}`, { withFileTypes: true })) ?? [])
      if (found.isDirectory() && !/^(?:node_modules|\.git)$/.test(found.name)) paths.push(`${path}${found.name}/`)
  }
  const isMember = (path: string): boolean =>
    globs.findLast((glob) => globPattern(glob.replace(/^!/, "")).test(path))?.startsWith("!") === false
  return paths.flatMap((path) => (isMember(path.slice(0, -1)) && packageIn(posix.resolve(top, path))) || [])
}

/** Bun, and Yarn 2 and later, run scripts in a shell of their own, and so does pnpm if it is told to. */
export const hasOwnShell = (folder: string): boolean =>
  upwardFrom(folder).some((one) => {
    const owner = packageIn(one)
    if (owner === undefined) return false
    const settings = [".npmrc", "pnpm-workspace.yaml"].map((name) => smallText(`${one}/${name}`) ?? "").join("\n")
    const isModernYarn = [".yarnrc.yml", ".yarn/install-state.gz"].some((name) => existsSync(`${one}/${name}`))
    return (
      isModernYarn ||
      /^(?:yarn@(?!1\.)|bun@)/.test(owner.packageManager ?? "") ||
      /^shell-?emulator *[=:] *true/im.test(settings)
    )
  })

/** Before 2.3 it knows no TURBO_CACHE. */
export const hasOldTurbo = (folder: string): boolean =>
  /^(?:[01]\.|2\.[012]\.)/.test(String(nearest(folder, (one) => packageIn(`${one}/node_modules/turbo`))?.version))

/** The shell that the project's or the user's files choose for scripts. */
export const configuredShell = (folder: string, home: string | undefined): string | undefined => {
  const inFolder = (one: string): string | undefined => {
    const texts = ["pnpm-workspace.yaml", ".npmrc", ".yarnrc"].map((name) => smallText(`${one}/${name}`) ?? "")
    return /^(?:script-shell|scriptShell)[ =:]+["']?([^"'\n]*[^"'\s])/m.exec(texts.join("\n"))?.[1]
  }
  return nearest(folder, inFolder) ?? (home === undefined ? undefined : inFolder(home))
}
