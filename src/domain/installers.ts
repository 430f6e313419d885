// What boxsync knows of package managers: how to install, what an install reads, and what it makes.
import { isLockfile, LOCKFILE_NAMES, LOCKFILES, NODE_MODULES, type PackageManager } from "./lockfiles.ts"
import { child, enclosing, foldersOf, isWithin, nameOf, parentOf, type RelPath, relativeTo, TOP } from "./path.ts"

export type Installer = PackageManager | "uv"

/** A tree's manifests, as `isManifest` picks them. */
export interface Manifests {
  readonly paths: ReadonlySet<RelPath>
  readonly read: (path: RelPath) => string | undefined
}

export interface InstallStep {
  readonly dir: RelPath
  readonly cmd: string
  readonly out: ReadonlyArray<RelPath>
}

export const VENV = ".venv"

/** A repository of examples can have hundreds of lockfiles. */
const MOST_DERIVED = 8
const SAMPLE_FOLDER =
  /(^|\/)(\.[^/]+|_*(examples?|samples?|demos?|templates?|fixtures?|tests?|testdata|e2e|bench(marks?)?|docs?|vendor|third.party)_*)(\/|$)/

/** Settings that an installer obeys whether or not they were synced. */
export const INSTALL_SETTINGS = [".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml", "uv.toml", ".python-version"]

const MANIFEST_NAMES: ReadonlySet<string> = new Set([
  ...LOCKFILE_NAMES,
  ...INSTALL_SETTINGS,
  ...["package.json", "pnpm-workspace.yaml", ".pnpmfile.cjs", ".pnpmfile.mjs", "binding.gyp"],
  ...["pyproject.toml", "uv.lock", "setup.py", "setup.cfg"],
  ...[".nvmrc", ".node-version", ".tool-versions", "mise.toml"],
  ...["Cargo.toml", "go.mod", "pom.xml", "gradlew", "Makefile"],
])
const ARCHIVE = /\.(tgz|tar|tar\.gz|whl)$/
const PATCHES = /(^|\/)(patches|\.yarn)\/|\.patch$/

/** Whether a file says what a project is, or what to install. */
export const isManifest = (path: RelPath): boolean =>
  (MANIFEST_NAMES.has(nameOf(path)) || ARCHIVE.test(path) || PATCHES.test(path)) &&
  !`/${path}`.includes(`/${NODE_MODULES}/`)

/** Whether a path that a step makes holds installed packages. */
export const isInstallFolder = (path: RelPath): boolean => [NODE_MODULES, VENV].includes(nameOf(path))

const INSTALL_LINE =
  /^(?:corepack +)?(?:(npm) +(?:ci|i|install)|(pnpm|bun) +(?:ci|i|install)|(yarn)(?: +install)?|(uv) +sync)((?: +\S+)*)$/
/** Any other word may be a package, a second command, or a flag that points the installer elsewhere. */
const PLAIN_FLAG =
  /^(-[a-z]+|--[a-z-]+|--(omit|include|loglevel|reporter|filter|group|extra|mode|registry|cache|store-dir)=[\w@:/.*-]+)$/

/** The installer that this line is, if it is nothing more. */
export const installerOf = (cmd: string): Installer | undefined => {
  const [, ...parts] = INSTALL_LINE.exec(cmd.trim()) ?? []
  const flags = parts.pop()?.split(" ").filter(Boolean) ?? []
  return flags.every((flag) => PLAIN_FLAG.test(flag)) ? (parts.find(Boolean) as Installer | undefined) : undefined
}

export const usualOut = (installer: Installer): RelPath => (installer === "uv" ? VENV : NODE_MODULES) as RelPath

/** The install that follows a lockfile and never changes it. */
export const frozenInstall = (manager: PackageManager, isModernYarn: boolean): string =>
  manager === "npm"
    ? "npm ci"
    : `${manager} install ${manager === "yarn" && isModernYarn ? "--immutable" : "--frozen-lockfile"}`

/** A lockfile that an install wrote on the box would pin later installs in that tree alone. */
const UNLOCKED_INSTALLS: Readonly<Record<PackageManager, string>> = {
  npm: "npm install --no-package-lock",
  pnpm: "pnpm install --no-lockfile",
  yarn: "yarn install --no-lockfile",
  bun: "bun install --no-save",
}

type PackageJson = Readonly<Record<string, unknown>> & { readonly scripts?: Readonly<Record<string, unknown>> }

/** One that is broken declares nothing: the installer will say what is wrong with it. */
const packageAt = ({ read }: Manifests, dir: RelPath): PackageJson => {
  try {
    return Object(JSON.parse(read(child(dir, "package.json")) ?? ""))
  } catch {
    return {}
  }
}

const has = ({ paths }: Manifests, dir: RelPath, name: string): boolean => paths.has(child(dir, name))

const isWorkspace = (manifests: Manifests, dir: RelPath): boolean =>
  has(manifests, dir, "pnpm-workspace.yaml") || packageAt(manifests, dir).workspaces !== undefined

const managerAt = (manifests: Manifests, dir: RelPath): PackageManager => {
  const named = String(packageAt(manifests, dir).packageManager).split("@")[0]
  const locked = LOCKFILE_NAMES.filter((name) => has(manifests, dir, name)).map((name) => LOCKFILES[name])
  const usual = has(manifests, dir, "pnpm-workspace.yaml") ? "pnpm" : "npm"
  return Object.values(LOCKFILES).find((manager) => manager === named) ?? locked[0] ?? usual
}

const NEEDS_INSTALL = ["dependencies", "devDependencies", "optionalDependencies"]

const nodeInstallAt = (manifests: Manifests, dir: RelPath): string | undefined => {
  if (!has(manifests, dir, "package.json")) return undefined
  const manager = managerAt(manifests, dir)
  const manifest = packageAt(manifests, dir)
  const isLocked = LOCKFILE_NAMES.some((name) => LOCKFILES[name] === manager && has(manifests, dir, name))
  const isModernYarn =
    manager === "yarn" &&
    (/^yarn@(?!1\.)/.test(String(manifest.packageManager)) ||
      /^__metadata:/m.test(manifests.read(child(dir, "yarn.lock")) ?? ""))
  if (isLocked) return frozenInstall(manager, isModernYarn)
  const isNeeded = isWorkspace(manifests, dir) || NEEDS_INSTALL.some((key) => Object.keys(manifest[key] ?? {}).length)
  if (dir !== TOP || !isNeeded) return undefined
  return isModernYarn ? "yarn install" : UNLOCKED_INSTALLS[manager]
}

const uvInstallAt = (manifests: Manifests, dir: RelPath): string | undefined => {
  if (!has(manifests, dir, "pyproject.toml")) return undefined
  if (has(manifests, dir, "uv.lock")) return "uv sync --locked"
  const isUvs =
    dir === TOP && /^\[(tool\.uv\b|dependency-groups)/m.test(manifests.read(child(dir, "pyproject.toml")) ?? "")
  return isUvs ? "uv sync" : undefined
}

const lockedFolders = ({ paths }: Manifests): Array<RelPath> =>
  [...paths].filter((path) => isLockfile(path) || nameOf(path) === "uv.lock").map(parentOf)

/** The installs of the project at the top, and of those below it that have a lockfile and are no samples. */
export const deriveInstalls = (manifests: Manifests): Array<InstallStep> =>
  [...new Set([TOP, ...lockedFolders(manifests)])]
    .filter((dir) => !SAMPLE_FOLDER.test(dir))
    .sort((a, b) => foldersOf(a).length - foldersOf(b).length || (a < b ? -1 : 1))
    .flatMap((dir) =>
      [nodeInstallAt(manifests, dir), uvInstallAt(manifests, dir)].flatMap((cmd) =>
        cmd === undefined ? [] : { dir, cmd, out: [usualOut(installerOf(cmd) as Installer)] },
      ),
    )
    .slice(0, MOST_DERIVED)

/** `dir` and, in a workspace, each package below it that has no lockfile of its own. */
const packagesOf = (manifests: Manifests, dir: RelPath): Array<RelPath> => {
  if (!isWorkspace(manifests, dir)) return [dir]
  const roots = new Set([dir, ...lockedFolders(manifests)])
  const folders = [...manifests.paths].filter((path) => nameOf(path) === "package.json").map(parentOf)
  return [...new Set([dir, ...folders.filter((folder) => enclosing(folder, roots) === dir)])]
}

const YARN_STATE = [".pnp.cjs", ".pnp.loader.mjs", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz"]

/** All that an install in `dir` may make, counted from the tree's top. */
export const installedPaths = (installer: Installer, manifests: Manifests, dir: RelPath): Array<RelPath> =>
  installer === "uv"
    ? [child(dir, VENV)]
    : [
        ...packagesOf(manifests, dir).map((folder) => child(folder, NODE_MODULES)),
        ...(installer === "yarn" ? YARN_STATE.map((name) => child(dir, name)) : []),
      ]

/** The manifests that an install in `dir` reads: those below it, and those of the folders around it. */
export const manifestsFor = ({ paths }: Manifests, dir: RelPath): Array<RelPath> =>
  [...paths].filter((path) => isWithin(path, dir) || isWithin(dir, parentOf(path)))

const INSTALL_SCRIPTS = ["preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare"]
const DEPENDENCY_KEYS = [...NEEDS_INSTALL, "overrides", "resolutions", "pnpm", "catalog", "dependenciesMeta"]
const LOCAL_SPEC = /(?:file:|portal:|exec:|(?<=: ?["'])\.\.?\/)[^"'\n]*/g
const COPIES_MEMBERS = /"injected":true|^inject-?workspace-?packages *[:=] *true/im

const copiesFolder = (text: string): boolean =>
  COPIES_MEMBERS.test(text) ||
  [...text.matchAll(LOCAL_SPEC)].some(([spec]) => !ARCHIVE.test(spec.trim()) && !spec.endsWith(".patch"))

const nodeReadsSources = (cmd: string, manifests: Manifests, dir: RelPath): boolean =>
  ["pnpm-workspace.yaml", ".npmrc"].some((name) => copiesFolder(manifests.read(child(dir, name)) ?? "")) ||
  packagesOf(manifests, dir).some((folder) => {
    const manifest = packageAt(manifests, folder)
    const scripts = [...INSTALL_SCRIPTS, "pnpm:devPreinstall"].filter((name) => manifest.scripts?.[name])
    const runsScripts = scripts.length > 0 || has(manifests, folder, "binding.gyp")
    if (runsScripts && !/ --ignore-scripts\b/.test(cmd)) return true
    return copiesFolder(JSON.stringify(DEPENDENCY_KEYS.map((key) => manifest[key])))
  })

/** An editable install only points at the sources, unless its build compiles them or runs the project's own code. */
const BUILDS_SOURCES = /maturin|scikit.build|mesonpy|backend-path|ext-modules|\.hooks\./

const uvReadsSources = (cmd: string, manifests: Manifests, dir: RelPath): boolean =>
  / --no-editable\b/.test(cmd) ||
  /\bdirectory = "/.test(manifests.read(child(dir, "uv.lock")) ?? "") ||
  manifestsFor(manifests, dir)
    .filter((path) => !isWithin(path, dir) || !SAMPLE_FOLDER.test(parentOf(relativeTo(dir, path))))
    .some(
      (path) =>
        nameOf(path) === "setup.py" ||
        (nameOf(path) === "pyproject.toml" && BUILDS_SOURCES.test(manifests.read(path) ?? "")),
    )

/** Whether an install runs the project's own scripts or copies one of its folders, so that any file may matter. */
export const readsSources = (cmd: string, manifests: Manifests, dir: RelPath): boolean =>
  (installerOf(cmd) === "uv" ? uvReadsSources : nodeReadsSources)(cmd, manifests, dir)

/** The line that runs one of the package's scripts, if it has that script. */
const scriptCommand = (manifests: Manifests, dir: RelPath, name: string): string | undefined => {
  const script = packageAt(manifests, dir).scripts?.[name]
  if (typeof script !== "string" || script.includes("Error: no test specified")) return undefined
  const around = [dir, ...foldersOf(dir).reverse()].find((folder) => lockedFolders(manifests).includes(folder))
  const manager = managerAt(manifests, around ?? TOP)
  // `bun test` is Bun's own runner, whatever the script says.
  return name === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${name}`
}

/** The line that runs a script in the package or, failing that, in each member of its workspace that has it. */
export const workspaceCommand = (manifests: Manifests, dir: RelPath, name: string): string | undefined => {
  const own = scriptCommand(manifests, dir, name)
  if (own !== undefined || !packagesOf(manifests, dir).some((folder) => scriptCommand(manifests, folder, name)))
    return own
  const isModernYarn = nodeInstallAt(manifests, dir)?.endsWith("--immutable")
  return {
    npm: `npm run ${name} --workspaces --if-present`,
    pnpm: `pnpm -r ${name === "test" ? "--no-bail " : ""}run ${name}`,
    yarn: isModernYarn ? `yarn workspaces foreach -At run ${name}` : `yarn workspaces run ${name}`,
    bun: `bun run --filter '*' ${name}`,
  }[managerAt(manifests, dir)]
}

const USUAL_TESTS: ReadonlyArray<readonly [manifest: string, cmd: string]> = [
  ["pyproject.toml", "python3 -m pytest"],
  ["setup.py", "python3 -m pytest"],
  ["go.mod", "go test ./..."],
  ["pom.xml", "mvn -B test"],
  ["gradlew", "./gradlew test"],
]

/** By itself, cargo stops at the first binary that fails, and leaves out the members of a workspace that is a package too. */
const cargoTestAt = (manifests: Manifests, dir: RelPath): string | undefined => {
  const text = manifests.read(child(dir, "Cargo.toml"))
  if (text === undefined) return undefined
  const isWorkspace = /^\s*\[workspace\]/m.test(text) && !/^\s*default-members\b/m.test(text)
  return `cargo test --no-fail-fast${isWorkspace ? " --workspace" : ""}`
}

/** How the project in `dir` is usually tested. */
export const usualTestCommand = (manifests: Manifests, dir: RelPath = TOP): string | undefined =>
  workspaceCommand(manifests, dir, "test") ??
  (uvInstallAt(manifests, dir) && "uv run pytest") ??
  cargoTestAt(manifests, dir) ??
  USUAL_TESTS.find(([name]) => has(manifests, dir, name))?.[1] ??
  (/^test *:/m.test(manifests.read(child(dir, "Makefile")) ?? "") ? "make test" : undefined)

const ENTRY_KEYS = ["main", "module", "types", "typings", "exports", "bin", "files", "browser"]

/** The folders that a build may fill: those in which the entry points of each package lie. */
export const buildFolders = (manifests: Manifests): Array<RelPath> =>
  packagesOf(manifests, TOP).flatMap((dir) => {
    const manifest = packageAt(manifests, dir)
    const isBuiltFromTop = scriptCommand(manifests, TOP, "build") !== undefined
    if (!isBuiltFromTop && scriptCommand(manifests, dir, "build") === undefined) return []
    const entries = JSON.stringify(ENTRY_KEYS.map((key) => manifest[key]))
    const names = [...entries.matchAll(/"(?:\.?\/)?(\w[\w-]*)(?:\/[^"]*)?"(?!:)/g)].map(([, name]) => name as string)
    return [...new Set(names)].filter((name) => name !== NODE_MODULES).map((name) => child(dir, name))
  })
