// The lines that run a package's scripts, and what its build fills.
import { child, type RelPath, TOP } from "../../domain/path.ts"
import type { Manifests } from "../ecosystem.ts"
import { NODE_MODULES } from "./lockfiles.ts"
import { installFolderOf, isModernYarn, managerAt, packageAt, packagesOf } from "./package.ts"

const hasScript = (manifests: Manifests, dir: RelPath, name: string): boolean => {
  const script = packageAt(manifests, dir).scripts[name]
  return script !== undefined && !script.includes("Error: no test specified")
}

/** The line that runs a script in the package or, failing that, in each member of its workspace that has it. */
export const scriptCommand = (manifests: Manifests, dir: RelPath, name: string): string | undefined => {
  if (hasScript(manifests, dir, name)) {
    const manager = managerAt(manifests, installFolderOf(manifests, dir))
    // `bun test` is Bun's own runner, whatever the script says.
    return name === "test" && manager !== "bun" ? `${manager} test` : `${manager} run ${name}`
  }
  if (!packagesOf(manifests, dir).some((folder) => hasScript(manifests, folder, name))) return undefined
  return {
    npm: `npm run ${name} --workspaces --if-present`,
    pnpm: `pnpm -r ${name === "test" ? "--no-bail " : ""}run ${name}`,
    yarn: isModernYarn(manifests, dir) ? `yarn workspaces foreach -At run ${name}` : `yarn workspaces run ${name}`,
    bun: `bun run --filter '*' ${name}`,
  }[managerAt(manifests, dir)]
}

const ENTRY_KEYS = ["main", "module", "types", "typings", "exports", "bin", "files", "browser"]

/** The folders that a build may fill: those in which the entry points of each package lie. */
export const buildFolders = (manifests: Manifests): Array<RelPath> =>
  packagesOf(manifests, TOP).flatMap((dir) => {
    if (!hasScript(manifests, TOP, "build") && !hasScript(manifests, dir, "build")) return []
    const manifest = packageAt(manifests, dir)
    const entries = JSON.stringify(ENTRY_KEYS.map((key) => manifest[key]))
    const names = [...entries.matchAll(/"(?:\.?\/)?(\w[\w-]*)(?:\/[^"]*)?"(?!:)/g)].map(([, name]) => name as string)
    return [...new Set(names)].filter((name) => name !== NODE_MODULES).map((name) => child(dir, name))
  })
