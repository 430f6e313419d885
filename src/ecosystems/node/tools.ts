import { type RelPath, TOP } from "../../domain/path.ts"
import { has, type Manifests, textAt, valueAt } from "../ecosystem.ts"
import { pinned, pinnedIn, ranged, type ToolWish } from "../wishes.ts"
import { LOCKFILE_NAMES, type PackageManager } from "./lockfiles.ts"
import { isModernYarn, managerAt, PACKAGE_FILE, packageAt } from "./package.ts"

/** The versions that read a lockfile as it is, and the line to download. */
const readersOf = (manager: PackageManager, manifests: Manifests, dir: RelPath): [range: string, spec: string] => {
  if (manager === "bun") return [has(manifests, dir, "bun.lock") ? ">=1.2" : "*", "1"]
  if (manager === "yarn") {
    // Any Yarn hands over to the one that the project has with it.
    if (/^yarnPath:/m.test(textAt(manifests, dir, ".yarnrc.yml"))) return ["*", "1"]
    if (!isModernYarn(manifests, dir)) return ["1", "1"]
    const format = Number(/^__metadata:\s+version: (\d+)/m.exec(textAt(manifests, dir, "yarn.lock"))?.[1])
    return format <= 6 ? ["2 || 3", "3"] : [">=4", "4"]
  }
  const format = Number(/^lockfileVersion: ['"]?([\d.]+)/m.exec(textAt(manifests, dir, "pnpm-lock.yaml"))?.[1])
  return format < 6 ? ["7", "7"] : format < 9 ? ["8", "8"] : [format >= 9 ? ">=9" : "*", "10"]
}

const devEngine = (devEngines: unknown, kind: string, name: ToolWish["name"]): Array<ToolWish> => {
  const engine = [valueAt(devEngines, kind)].flat().find((one) => valueAt(one, "name") === name)
  return engine === undefined ? [] : ranged(name, String(valueAt(engine, "version") ?? "*"))
}

const managerWishes = (manifests: Manifests, dir: RelPath): Array<ToolWish> => {
  const { packageManager = "", devEngines } = packageAt(manifests, dir)
  const manager = managerAt(manifests, dir)
  const [, name, version, sha512] = /^(\w+)@([^+]+)(?:\+sha512\.([0-9a-f]+))?/.exec(packageManager) ?? []
  const isOwn = dir === TOP || LOCKFILE_NAMES.some((lock) => has(manifests, dir, lock))
  return [
    ...(name === manager && version !== undefined ? [{ ...pinned(manager, version), sha512 }] : []),
    ...devEngine(devEngines, "packageManager", manager),
    ...(manager !== "npm" && isOwn ? ranged(manager, ...readersOf(manager, manifests, dir)) : []),
  ]
}

export const tools = (manifests: Manifests, dir: RelPath): Array<ToolWish> => {
  const { engines, devEngines } = packageAt(manifests, dir)
  return [
    ...[".nvmrc", ".node-version"].flatMap((file) => pinnedIn("node", textAt(manifests, dir, file))),
    ...devEngine(devEngines, "runtime", "node"),
    ...(engines.node ? ranged("node", engines.node) : []),
    ...(has(manifests, dir, PACKAGE_FILE) ? managerWishes(manifests, dir) : []),
  ]
}
