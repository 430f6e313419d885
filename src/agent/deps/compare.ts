import { existsSync } from "node:fs"
import { plural, someOf } from "../../domain/text.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { type PackageJson, parsePackage } from "../../ecosystems/node/package.ts"
import { LOCK_PARSERS, type LockContents } from "./locks.ts"
import type { ParsedFiles } from "./parsed-files.ts"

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
export const compareInstall = (
  files: ParsedFiles,
  folder: string,
  lock: LockContents,
  manifest: PackageJson,
): string | undefined =>
  lock.digest === undefined ? comparePackages(files, folder, lock, manifest) : comparePnpm(files, folder, lock.digest)
