// The one reader of package.json, and what follows from it for a workspace.
import * as v from "valibot"
import { enclosing, foldersOf, type RelPath, TOP } from "../../domain/path.ts"
import { foldersWith, has, type Manifests, parsed, textAt, valueAt } from "../ecosystem.ts"
import { LOCKFILE_NAMES, LOCKFILES, type PackageManager } from "./lockfiles.ts"

export const PACKAGE_FILE = "package.json"
export const PNPM_WORKSPACE = "pnpm-workspace.yaml"

const Text = v.fallback(v.optional(v.string()), undefined)
const Texts = v.fallback(v.record(v.string(), v.fallback(v.string(), "")), {})
const Globs = v.array(v.string())

const PackageJson = v.looseObject({
  name: Text,
  version: Text,
  packageManager: Text,
  scripts: Texts,
  engines: Texts,
  dependencies: Texts,
  devDependencies: Texts,
  optionalDependencies: Texts,
  workspaces: v.fallback(
    v.optional(
      v.union([
        Globs,
        v.pipe(
          v.object({ packages: Globs }),
          v.transform(({ packages }) => packages),
        ),
      ]),
    ),
    undefined,
  ),
})
export type PackageJson = v.InferOutput<typeof PackageJson>

/** A field that is missing or has the wrong form is empty. */
export const parsePackage = (text: string): PackageJson => v.parse(PackageJson, { ...Object(parsed(JSON.parse, text)) })

export const packageAt = (manifests: Manifests, dir: RelPath): PackageJson =>
  parsePackage(textAt(manifests, dir, PACKAGE_FILE))

export const dependenciesOf = ({ dependencies, devDependencies, optionalDependencies }: PackageJson): Array<string> =>
  Object.keys({ ...dependencies, ...devDependencies, ...optionalDependencies })

export const isWorkspace = (manifests: Manifests, dir: RelPath): boolean =>
  has(manifests, dir, PNPM_WORKSPACE) || packageAt(manifests, dir).workspaces !== undefined

/** `dir` and, in a workspace, each package below it that has no lockfile of its own and so may be a member. */
export const packagesOf = (manifests: Manifests, dir: RelPath): Array<RelPath> => {
  if (!isWorkspace(manifests, dir)) return [dir]
  const roots = new Set([dir, ...foldersWith(manifests, LOCKFILE_NAMES)])
  const below = foldersWith(manifests, [PACKAGE_FILE]).filter((folder) => enclosing(folder, roots) === dir)
  return [...new Set([dir, ...below])]
}

export const managerAt = (manifests: Manifests, dir: RelPath): PackageManager => {
  const { packageManager, devEngines } = packageAt(manifests, dir)
  const named = packageManager?.split("@")[0] ?? valueAt([valueAt(devEngines, "packageManager")].flat()[0], "name")
  const lock = LOCKFILE_NAMES.find((name) => has(manifests, dir, name))
  const usual = has(manifests, dir, PNPM_WORKSPACE) ? "pnpm" : "npm"
  return Object.values(LOCKFILES).find((manager) => manager === named) ?? (lock ? LOCKFILES[lock] : usual)
}

export const isModernYarn = (manifests: Manifests, dir: RelPath): boolean =>
  /^yarn@(?!1\.)/.test(packageAt(manifests, dir).packageManager ?? "") ||
  /^__metadata:/m.test(textAt(manifests, dir, "yarn.lock"))

/** The folder whose install a package uses: the nearest one with a lockfile, else the top. */
export const installFolderOf = (manifests: Manifests, dir: RelPath): RelPath =>
  [dir, ...foldersOf(dir).reverse()].find((folder) => LOCKFILE_NAMES.some((name) => has(manifests, folder, name))) ??
  TOP
