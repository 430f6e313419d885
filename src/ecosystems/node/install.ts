// How npm, pnpm, Yarn and Bun install, what an install reads, and what it makes.
import { child, type RelPath, TOP } from "../../domain/path.ts"
import { arePlainFlags, has, type Installer, type Manifests, textAt } from "../ecosystem.ts"
import { LOCKFILE_NAMES, LOCKFILES, NODE_MODULES, type PackageManager } from "./lockfiles.ts"
import {
  dependenciesOf,
  isModernYarn,
  isWorkspace,
  managerAt,
  PACKAGE_FILE,
  PNPM_WORKSPACE,
  packageAt,
  packagesOf,
} from "./package.ts"

export const YARN_STATE = [".pnp.cjs", ".pnp.loader.mjs", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz"]

/** The install that follows a lockfile and never changes it. */
export const frozenInstall = (manager: PackageManager, isModern: boolean): string =>
  manager === "npm"
    ? "npm ci"
    : `${manager} install ${manager === "yarn" && isModern ? "--immutable" : "--frozen-lockfile"}`

/** A lockfile that an install wrote on the box would pin later installs in that tree alone. */
const UNLOCKED_INSTALLS: Readonly<Record<PackageManager, string>> = {
  npm: "npm install --no-package-lock",
  pnpm: "pnpm install --no-lockfile",
  yarn: "yarn install --no-lockfile",
  bun: "bun install --no-save",
}

export const install = (manifests: Manifests, dir: RelPath): string | undefined => {
  if (!has(manifests, dir, PACKAGE_FILE)) return undefined
  const manager = managerAt(manifests, dir)
  const isModern = manager === "yarn" && isModernYarn(manifests, dir)
  if (LOCKFILE_NAMES.some((name) => LOCKFILES[name] === manager && has(manifests, dir, name)))
    return frozenInstall(manager, isModern)
  if (dir !== TOP || !(isWorkspace(manifests, dir) || dependenciesOf(packageAt(manifests, dir)).length > 0))
    return undefined
  // Under CI=true, Yarn would refuse to write the lockfile that it needs.
  return isModern ? "yarn install --no-immutable" : UNLOCKED_INSTALLS[manager]
}

const INSTALL_SCRIPT = /^((pre|post)?(install|prepare)|prepublish|pnpm:devPreinstall)$/
const DEPENDENCY_KEYS = [
  ...["dependencies", "devDependencies", "optionalDependencies"],
  ...["overrides", "resolutions", "pnpm", "catalog", "dependenciesMeta"],
]
const LOCAL_SPEC = /(?:file:|portal:|exec:|(?<=: ?["'])\.\.?\/)[^"'\n]*/g
const COPIES_MEMBERS = /"injected":true|^inject-?workspace-?packages *[:=] *true/im

const copiesFolder = (text: string): boolean =>
  COPIES_MEMBERS.test(text) ||
  [...text.matchAll(LOCAL_SPEC)].some(([spec]) => !/\.(tgz|tar|tar\.gz|patch)\s*$/.test(spec))

const readsSources = (flags: string, manifests: Manifests, dir: RelPath): boolean =>
  [PNPM_WORKSPACE, ".npmrc"].some((name) => copiesFolder(textAt(manifests, dir, name))) ||
  packagesOf(manifests, dir).some((folder) => {
    const manifest = packageAt(manifests, folder)
    const runsScripts =
      Object.entries(manifest.scripts).some(([name, line]) => line !== "" && INSTALL_SCRIPT.test(name)) ||
      has(manifests, folder, "binding.gyp")
    if (runsScripts && !/ --ignore-scripts\b/.test(flags)) return true
    return copiesFolder(JSON.stringify(DEPENDENCY_KEYS.map((key) => manifest[key])))
  })

/** A lockfile that the tree lacks and an install writes is part of its output, so that it pins no later install. */
const lockfilesWritten = (cmd: string, manager: string, manifests: Manifests, dir: RelPath): Array<string> => {
  const names = LOCKFILE_NAMES.filter((name) => LOCKFILES[name] === manager && name !== "npm-shrinkwrap.json")
  const writesNone = / (ci|--frozen-lockfile|--immutable|--no-(package-lock|lockfile|save))( |$)/.test(cmd)
  return writesNone || names.some((name) => has(manifests, dir, name)) ? [] : names
}

/** Else, before it runs a script, pnpm installs again and locks its own version, and either writes a lockfile. */
const PNPM_ONLY_RUNS = { pnpm_config_verify_deps_before_run: "false", pnpm_config_pm_on_fail: "ignore" }

const INSTALL_LINE = /^(?:corepack +)?(?:(npm|pnpm|bun) +(?:ci|i|install)|(yarn)(?: +install)?)((?: +\S+)*)$/

export const installerOf = (cmd: string): Installer | undefined => {
  const [, other, yarn, flags = ""] = INSTALL_LINE.exec(cmd) ?? []
  const name = other ?? yarn
  if (name === undefined || !arePlainFlags(flags)) return undefined
  return {
    name,
    folder: NODE_MODULES as RelPath,
    makes: (manifests, dir) => [
      ...packagesOf(manifests, dir).map((folder) => child(folder, NODE_MODULES)),
      ...[...(yarn ? YARN_STATE : []), ...lockfilesWritten(cmd, name, manifests, dir)].map((path) => child(dir, path)),
    ],
    env: name === "pnpm" ? PNPM_ONLY_RUNS : undefined,
    readsSources: (manifests, dir) => readsSources(flags, manifests, dir),
  }
}
