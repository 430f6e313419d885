import { nameOf, type RelPath } from "../../domain/path.ts"

export type PackageManager = "npm" | "pnpm" | "yarn" | "bun"

/** Of two lockfiles in one folder, the earlier one here counts, unless the project or its install says otherwise. */
export const LOCKFILES = {
  "pnpm-lock.yaml": "pnpm",
  "yarn.lock": "yarn",
  "bun.lock": "bun",
  "bun.lockb": "bun",
  "npm-shrinkwrap.json": "npm",
  "package-lock.json": "npm",
} as const satisfies Record<string, PackageManager>

export type Lockfile = keyof typeof LOCKFILES

export const LOCKFILE_NAMES = Object.keys(LOCKFILES) as ReadonlyArray<Lockfile>

export const NODE_MODULES = "node_modules"

/** A lockfile that came with an installed package is none of the project's. */
export const isLockfile = (path: RelPath): boolean =>
  Object.hasOwn(LOCKFILES, nameOf(path)) && !`/${path}`.includes(`/${NODE_MODULES}/`)

export const INSTALLED_PROGRAMS = `${NODE_MODULES}/.bin`
