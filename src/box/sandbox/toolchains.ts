// Which of the user's folders hold toolchains. Each is picked by what it is, never for being on the PATH alone, since
// tokens, private scripts and checkouts lie beside them.
import { existsSync, readdirSync, realpathSync } from "node:fs"
import { dirname, isAbsolute, join } from "node:path"
import type { Environment } from "../../domain/caller.ts"
import { distinct } from "../../domain/text.ts"
import { quietly } from "../../fs/disk.ts"
import { userHome } from "../../fs/home.ts"

/** What every sandbox sees. */
export const SYSTEM = ["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/etc", "/nix/store", "/snap"]

interface Manager {
  /** From the home folder. */
  readonly usual: string
  /** The variable that moves it. */
  readonly variable?: string
  /** Its programs write in that folder, so in the sandbox they get one of their own. */
  readonly isWritten?: boolean
  readonly parts: ReadonlyArray<string>
}

const SHIMMED = ["bin", "libexec", "plugins", "shims", "versions", "version"]

const MANAGERS: ReadonlyArray<Manager> = [
  { usual: ".nvm", variable: "NVM_DIR", parts: ["versions"] },
  { usual: ".volta", variable: "VOLTA_HOME", parts: ["bin", "tools", "layout.v3", "layout.v4"] },
  { usual: ".pyenv", variable: "PYENV_ROOT", parts: [...SHIMMED, "pyenv.d"] },
  { usual: ".rbenv", variable: "RBENV_ROOT", parts: [...SHIMMED, "rbenv.d"] },
  { usual: ".asdf", variable: "ASDF_DATA_DIR", parts: [...SHIMMED, "lib", "installs"] },
  { usual: ".rustup", variable: "RUSTUP_HOME", parts: ["toolchains", "settings.toml", "update-hashes"] },
  { usual: ".cargo", variable: "CARGO_HOME", isWritten: true, parts: ["bin"] },
  { usual: "go", variable: "GOPATH", isWritten: true, parts: ["bin"] },
  { usual: ".local/share/mise", variable: "MISE_DATA_DIR", isWritten: true, parts: ["installs"] },
  { usual: ".local/share/uv", parts: ["python", "tools"] },
  { usual: ".local/share/pipx", parts: ["venvs"] },
  { usual: ".local/pipx", parts: ["venvs"] },
  { usual: ".local/share/pypoetry", parts: ["venv"] },
  { usual: ".local/share/pnpm", parts: ["global", ".tools", "nodejs"] },
  { usual: ".local", variable: "PYTHONUSERBASE", parts: ["lib"] },
  { usual: "/home/linuxbrew/.linuxbrew", parts: ["bin", "sbin", "lib", "include", "share", "opt", "Cellar"] },
]

/** In a folder that is no toolchain's, such as `~/.local/bin`, only these are shown. */
const PROGRAM =
  /^(node|npm|npx|corepack|pnpm|pnpx|yarn|bunx?|deno|uvx?|poetry|pytest|tox|ruff|(python|pip)[\d.]*|go|gofmt|cargo(-\w+)?|rust(c|doc|fmt|up)|java|mvn|gradle|git|make|cmake|ninja|just|asdf|mise)$/

/** What only an installed Node, Python, conda environment, Go, Rust, Java, Maven, Gradle or Ruby has. */
const SIGNS = [
  ...["lib/node_modules", "include/node", "lib/pkgconfig/python3.pc", "conda-meta", "pkg/tool", "lib/rustlib"],
  ...["lib/jrt-fs.jar", "bin/m2.conf", "lib/plugins", "lib/ruby"],
]

export const isBelow = (path: string, folder: string): boolean => `${path}/`.startsWith(join(folder, "/"))

export const realPathOf = (path: string): string | undefined => quietly(() => realpathSync.native(path))

export const namesIn = (folder: string): Array<string> => quietly(() => readdirSync(folder)) ?? []

export const pathFolders = (env: Environment): Array<string> => distinct((env.PATH ?? "").split(":").filter(isAbsolute))

/** The repository that holds a path. One of dotfiles, which is the home folder, does not count. */
export const checkoutAround = (path: string, home: string): string | undefined => {
  if (isBelow(home, path)) return undefined
  return existsSync(`${path}/.git`) ? path : checkoutAround(dirname(path), home)
}

/** Something of this machine, and where the sandbox has it. They differ where a link leads to it. */
export interface Shown {
  readonly real: string
  readonly at: string
}

export interface Toolchains {
  readonly shown: ReadonlyArray<Shown>
  /** Programs that are links into what is shown. They must stay links, to find their own files. */
  readonly links: ReadonlyArray<Shown>
  /** The folders that have a toolchain's `bin`, and may have its `etc`. */
  readonly prefixes: ReadonlyArray<string>
  /** The PATH, and what tells each version manager where it is. */
  readonly variables: Readonly<Record<string, string>>
}

export const findToolchains = (env: Environment): Toolchains => {
  const home = realPathOf(userHome(env)) ?? userHome(env)
  const shown: Array<Shown> = []
  const links: Array<Shown> = []
  const variables: Record<string, string> = {}
  const isShown = (path: string): boolean =>
    [...SYSTEM, ...shown.map(({ at }) => at)].some((folder) => isBelow(path, folder)) &&
    (!isBelow(path, home) || home === "/" || shown.some(({ at }) => isBelow(path, at)))
  const show = (path: string): void => {
    const real = realPathOf(path)
    // Scripts name a toolchain by either path.
    for (const at of real === undefined ? [] : [real, path]) if (real && !isShown(at)) shown.push({ real, at })
  }

  const prefixes: Array<string> = []
  for (const { usual, variable = "", isWritten, parts } of MANAGERS) {
    const folder = [env[variable] ?? "", usual].find(isAbsolute) ?? join(userHome(env), usual)
    const present = parts.map((part) => join(folder, part)).filter((path) => existsSync(path))
    present.forEach(show)
    if (present.length > 0 && variable !== "" && !isWritten) variables[variable] = folder
    for (const inner of ["versions", "versions/node", "installs/node", "installs/nodejs", "tools/image/node"])
      prefixes.push(...namesIn(join(folder, inner)).map((version) => join(folder, inner, version)))
  }

  const isProjects = (path: string): boolean =>
    path.includes("/node_modules/.bin") ||
    existsSync(`${dirname(path)}/pyvenv.cfg`) ||
    checkoutAround(path, home) !== undefined
  const showInstallAround = (bin: string): void => {
    const prefix = dirname(bin)
    const holdsMore = isBelow(home, prefix) || prefix === `${home}/.local`
    if (isShown(bin) || holdsMore || isProjects(bin)) return
    if (SIGNS.some((sign) => existsSync(join(prefix, sign)))) show(prefix)
  }

  const ownNode = dirname(process.execPath)
  const folders = distinct([...pathFolders(env), ownNode].flatMap((folder) => realPathOf(folder) ?? []))
  folders.forEach(showInstallAround)
  for (const folder of folders.filter((one) => isShown(one) || !isProjects(one)))
    for (const name of namesIn(folder).filter((one) => PROGRAM.test(one))) {
      const at = join(folder, name)
      const real = realPathOf(at)
      if (real === undefined) continue
      showInstallAround(dirname(real))
      if (!isShown(real) && !isProjects(dirname(real))) show(real)
      if (isShown(real) && !isShown(at)) links.push({ real, at })
    }
  show(process.execPath)

  const hasPrograms = (folder: string): boolean =>
    isShown(folder) || [...shown, ...links].some(({ at }) => dirname(at) === folder)
  const path = folders.filter(hasPrograms)
  for (const name of ["JAVA_HOME", "GOROOT"]) {
    const real = env[name] && realPathOf(env[name])
    if (real) showInstallAround(`${real}/bin`)
    if (real && isShown(real)) variables[name] = real
  }
  return {
    shown,
    links,
    prefixes: distinct([...prefixes, ...path.map(dirname)]),
    variables: { ...variables, PATH: distinct([...path, "/usr/bin", "/bin"]).join(":") },
  }
}
