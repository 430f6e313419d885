import { existsSync, readdirSync } from "node:fs"
import { child, parentOf, type RelPath, under } from "../../domain/path.ts"
import { messageOf } from "../../domain/text.ts"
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
import { compareInstall } from "./compare.ts"
import { LOCK_PARSERS } from "./locks.ts"
import type { ParsedFiles } from "./parsed-files.ts"

const MOST_DETAIL = 500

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
