// All that a sandbox sees, as bubblewrap's arguments and an environment.
import { existsSync, lstatSync, readlinkSync } from "node:fs"
import { basename, join } from "node:path"
import type { Environment } from "../../domain/caller.ts"
import { distinct } from "../../domain/text.ts"
import { keyOf, lstatIfPresent, machineId, makeFolders, quietly, removeAll, writeWhole } from "../../fs/disk.ts"
import { findHome, userHome } from "../../fs/home.ts"
import { HELD_CERTS_VARIABLE } from "../../wire/install.ts"
import {
  certificateFiles,
  onlyCertificates,
  passedVariables,
  publicNpmrc,
  publicPipConf,
  publicText,
  settingsFiles,
} from "./settings.ts"
import { findToolchains, isBelow, namesIn, realPathOf, SYSTEM } from "./toolchains.ts"

/**
 * Not at the user's own home folder, below which toolchains are shown: a command could leave a link in the place of one,
 * and the next sandbox would be built through it.
 */
const HOME = "/run/boxsync/home"

/** There is no `--die-with-parent`, so a sandbox lasts for as long as a background job in it. */
const APART = ["--unshare-all", "--share-net", "--new-session", "--cap-drop", "ALL"]

/** How programs learn how many cores they may use. */
const ABOUT_THE_MACHINE = ["/sys/devices/system/cpu", "/sys/fs/cgroup"]

const MOST_DEPTH_IN_ETC = 3

type Mount = readonly [option: string, ...paths: Array<string>]

const placeOf = (mount: Mount): string => mount.at(-1) as string

const systemMount = (path: string): Array<Mount> => {
  const stats = lstatIfPresent(path)
  if (stats === undefined) return []
  return [stats.isSymbolicLink() ? ["--symlink", readlinkSync(path), path] : ["--ro-bind", path, path]]
}

/** What is closed to others, such as a host's keys. Root, or a member of a group, could read it in the sandbox. */
const privateIn = (folder: string, depth: number): Array<string> =>
  namesIn(folder).flatMap((name) => {
    const path = join(folder, name)
    const stats = quietly(() => lstatSync(path))
    if (stats === undefined || stats.isSymbolicLink()) return []
    if ((stats.mode & 0o004) === 0) return [path]
    return stats.isDirectory() && depth > 1 ? privateIn(path, depth - 1) : []
  })

/** Some programs, such as Java, ask the account for the home folder. */
const withOwnHome = (passwd: string): string =>
  passwd.trimEnd().replace(new RegExp(`^([^:]*:[^:]*:${process.getuid?.()}:[^:]*:[^:]*:)[^:]*`, "m"), `$1${HOME}`)

/** Every call has the same `/tmp`, until the machine starts again. */
const tmpFolderIn = (parent: string): string => {
  for (const name of namesIn(parent)) if (name !== machineId()) quietly(() => removeAll(join(parent, name)))
  return join(parent, machineId())
}

export interface View {
  readonly options: ReadonlyArray<string>
  /** For bubblewrap itself, whose own environment a command can read. */
  readonly env: Environment
}

/** Makes the folders and files that the view needs. `checkout` is hidden even if it lies in the system. */
export const makeView = (root: string, env: Environment, checkout: string | undefined): View => {
  const own = findHome(env)
  const home = `${own.data}/sandbox-home`
  const tmp = tmpFolderIn(`${own.cache}/sandbox-tmp`)
  for (const folder of [root, home, tmp]) makeFolders(folder)

  const textAt = (at: string, text: string): Mount => {
    const file = `${own.cache}/sandbox-settings/${keyOf(text)}`
    if (!existsSync(file)) writeWhole(file, text)
    return ["--ro-bind", file, at]
  }
  const toolchains = findToolchains(env)
  const visible = [...SYSTEM, ...toolchains.shown.map(({ at }) => at)]
  const isVisible = (path: string): boolean => visible.some((folder) => path !== folder && isBelow(path, folder))

  const secrets = [userHome(env), own.config, own.cache, own.data, checkout ?? [], "/usr/src", "/usr/local/src"]
  const hidden = distinct(
    [...secrets.flat(), ...privateIn("/etc", MOST_DEPTH_IN_ETC)].flatMap((path) => realPathOf(path) ?? []),
  )
    .filter(isVisible)
    .map((path): Mount => (lstatSync(path).isDirectory() ? ["--tmpfs", path] : textAt(path, "")))

  /** A file of this machine, at its own place, with only what is public in it. */
  const cleaned = (file: string, publicPart: (text: string) => string): Array<Mount> => {
    const text = publicText(file, publicPart)
    const real = realPathOf(file)
    if (text === undefined || real === undefined) return []
    return [textAt(isVisible(file) ? real : file, text)]
  }
  const besideToolchains = distinct(["/", ...toolchains.prefixes]).flatMap((prefix) =>
    (
      [
        ["etc/npmrc", publicNpmrc],
        ["lib/node_modules/npm/npmrc", publicNpmrc],
        ["etc/pip.conf", publicPipConf],
        ["pip.conf", publicPipConf],
        [".condarc", () => ""],
      ] as const
    ).flatMap(([name, publicPart]) => (isVisible(join(prefix, name)) ? cleaned(join(prefix, name), publicPart) : [])),
  )
  const settings = settingsFiles(env, userHome(env)).flatMap(({ file, publicPart, ...place }) => {
    const text = publicText(file, publicPart)
    return text?.trim() ? [{ ...place, text }] : []
  })
  const certificates = distinct(certificateFiles(env, settings.map(({ text }) => text).join("")))
    .filter((file) => file.startsWith("/") && !isVisible(file))
    .flatMap((file) => cleaned(file, onlyCertificates))
  const resolver = realPathOf("/etc/resolv.conf")

  const mounts: Array<Mount> = [
    ...SYSTEM.flatMap(systemMount),
    ...[...ABOUT_THE_MACHINE, ...(resolver ? [resolver] : [])].map((path): Mount => ["--ro-bind-try", path, path]),
    ["--proc", "/proc"],
    ["--dev", "/dev"],
    ["--bind", tmp, "/tmp"],
    ["--tmpfs", "/var/tmp"],
    ["--bind", home, HOME],
    ...hidden,
    ...toolchains.shown.map(({ real, at }): Mount => ["--ro-bind", real, at]),
    ...toolchains.links.map(({ real, at }): Mount => ["--symlink", real, at]),
    ...besideToolchains,
    ...certificates,
    ...cleaned("/etc/passwd", withOwnHome),
    ...settings.map(({ at, text }) => textAt(at, text)),
    ["--bind", root, root],
  ]
  // For the reason given at HOME, what is shown below /tmp lies in a folder that no command can change.
  const shields = distinct(mounts.flatMap((mount) => /^\/tmp\/[^/]+(?=\/)/.exec(placeOf(mount))?.[0] ?? []))
  for (const place of shields.map((shield) => join(tmp, basename(shield))))
    if (!lstatIfPresent(place)?.isDirectory()) removeAll(place)
  const outermostFirst = [...shields.map((shield): Mount => ["--tmpfs", shield]), ...mounts].sort(
    (a, b) => placeOf(a).split("/").length - placeOf(b).split("/").length,
  )

  const { NODE_EXTRA_CA_CERTS, ...passed } = passedVariables(env)
  return {
    options: [
      ...APART,
      ...outermostFirst.flat(),
      ...["/", ...shields].flatMap((folder) => ["--remount-ro", folder]),
      ...["--chdir", "/"],
    ],
    env: {
      ...passed,
      ...toolchains.variables,
      ...Object.fromEntries(settings.flatMap(({ variable, at }) => (variable ? [[variable, at]] : []))),
      [HELD_CERTS_VARIABLE]: NODE_EXTRA_CA_CERTS,
      HOME,
      XDG_CONFIG_DIRS: "/run/boxsync:/etc/xdg",
    },
  }
}
