// Whether the installs in a tree match their lockfiles.
import { existsSync, readdirSync } from "node:fs"
import { child, parentOf, type RelPath, under } from "../../domain/path.ts"
import { messageOf, plural, someOf } from "../../domain/text.ts"
import {
  LOCKFILE_NAMES,
  LOCKFILES,
  type Lockfile,
  NODE_MODULES,
  type PackageManager,
} from "../../ecosystems/node/lockfiles.ts"
import { type PackageJson, parsePackage } from "../../ecosystems/node/package.ts"
import { ifPresent } from "../../fs/disk.ts"
import type { DepsTrouble } from "../../wire/clone-messages.ts"
import type { Agent } from "../context.ts"
import { LOCK_PARSERS, type LockContents } from "./locks.ts"
import type { ParsedFiles } from "./parsed-files.ts"

const MOST_DETAIL = 500
const EXAMPLES = 3

const parseVersion = (text: string): string => parsePackage(text).version ?? "unknown"

/** Package managers drop a leading `v` and a trailing `+build`. */
const plain = (version: string): string => version.replace(/^[v=]|\+.*/g, "")

const nameAt = (place: string): string => place.replace(/^node_modules\//, "")

const comparePnpm = (files: ParsedFiles, folder: string, digest: string): string | undefined => {
  const installed = files.read(`${folder}/${NODE_MODULES}/.pnpm/lock.yaml`, LOCK_PARSERS["pnpm-lock.yaml"])
  if (installed !== undefined) return installed.digest === digest ? undefined : "the installed lockfile differs"
  // With its virtual store set to another place, pnpm's install cannot be compared.
  return existsSync(`${folder}/${NODE_MODULES}/.modules.yaml`) ? undefined : "pnpm did not make this install"
}

/** Each package's own `package.json` is asked, because npm's record still lists a package that was deleted by hand. */
const comparePackages = (
  files: ParsedFiles,
  folder: string,
  lock: LockContents,
  manifest: PackageJson,
): string | undefined => {
  const direct = new Set(Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }))
  const wrong: Array<string> = []
  const absentDev: Array<string> = []
  for (const { place, versions, need } of lock.packages) {
    const found = files.read(`${folder}/${place}/package.json`, parseVersion)
    if (found === undefined) {
      if (need === "dev") absentDev.push(nameAt(place))
      else if (need === "always" || direct.has(nameAt(place))) wrong.push(`${nameAt(place)} is absent`)
    } else if (versions.length > 0 && !versions.some((wanted) => wanted === found || plain(wanted) === plain(found)))
      wrong.push(`${nameAt(place)} is ${found} and should be ${versions.join(" or ")}`)
  }
  const differences = [
    wrong.length > 0 && `${plural(wrong.length, "package")} absent or at another version (${someOf(wrong, EXAMPLES)})`,
    absentDev.length > 0 && `${plural(absentDev.length, "dev package")} absent (${someOf(absentDev, EXAMPLES)})`,
  ]
  return differences.filter(Boolean).join(", and ") || undefined
}

/** How the install in `folder` differs from its lockfile, if it does. */
const compareInstall = (
  files: ParsedFiles,
  folder: string,
  lock: LockContents,
  manifest: PackageJson,
): string | undefined =>
  lock.digest === undefined ? comparePackages(files, folder, lock, manifest) : comparePnpm(files, folder, lock.digest)

/** The files in `node_modules` that tell who made it. */
const MARKS: ReadonlyMap<string, PackageManager> = new Map([
  [".modules.yaml", "pnpm"],
  [".yarn-integrity", "yarn"],
  [".yarn-state.yml", "yarn"],
  [".package-lock.json", "npm"],
])

const chooseLock = (
  locks: ReadonlyArray<Lockfile>,
  manifest: PackageJson,
  installed: ReadonlyArray<string>,
): Lockfile | undefined => {
  const managers = [manifest.packageManager?.split("@")[0], ...installed.flatMap((name) => MARKS.get(name) ?? [])]
  return managers.flatMap((manager) => locks.filter((lock) => LOCKFILES[lock] === manager))[0] ?? locks[0]
}

const usesPnp = (folder: string): boolean => existsSync(`${folder}/.pnp.cjs`) || existsSync(`${folder}/.pnp.js`)

const checkProject = (
  files: ParsedFiles,
  folder: string,
  locks: ReadonlyArray<Lockfile>,
): Omit<DepsTrouble, "dir"> | undefined => {
  let name = locks[0]
  try {
    const manifest = files.read(`${folder}/package.json`, parsePackage)
    if (manifest === undefined) return undefined
    const installed = ifPresent(() => readdirSync(`${folder}/${NODE_MODULES}`)) ?? []
    name = chooseLock(locks, manifest, installed)
    if (name === undefined || (LOCKFILES[name] === "yarn" && usesPnp(folder))) return undefined
    const lock = files.read(`${folder}/${name}`, LOCK_PARSERS[name])
    if (
      lock === undefined ||
      !(lock.hasDependencies || Object.keys({ ...manifest.dependencies, ...manifest.devDependencies }).length > 0)
    )
      return undefined
    // A tool's cache, such as `.vite`, can be all that `node_modules` holds.
    if (!installed.some((entry) => !entry.startsWith(".") || MARKS.has(entry)))
      return { lock: name, state: "missing", yarn: lock.yarn }
    const detail = compareInstall(files, folder, lock, manifest)?.slice(0, MOST_DETAIL)
    return detail === undefined ? undefined : { lock: name, state: "stale", detail, yarn: lock.yarn }
  } catch (cause) {
    return name && { lock: name, state: "unreadable", detail: messageOf(cause).slice(0, MOST_DETAIL) }
  }
}

/** The projects in the absolute `folder` whose install does not match their lockfile, outermost first. It never throws. */
export const checkDeps = (agent: Agent, folder: string, lockfiles: ReadonlyArray<RelPath>): Array<DepsTrouble> => {
  const given = new Set(lockfiles)
  return [...new Set(lockfiles.map(parentOf))].sort().flatMap((dir) => {
    agent.beat()
    const locks = LOCKFILE_NAMES.filter((name) => given.has(child(dir, name)))
    const trouble = checkProject(agent.parsedFiles, under(folder, dir), locks)
    return trouble === undefined ? [] : [{ dir, ...trouble }]
  })
}
