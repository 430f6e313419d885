import { NODE_MODULES } from "../../domain/lockfiles.ts"
import { foldersOf, nameOf, parentOf, type RelPath } from "../../domain/path.ts"
import type { Found } from "../../domain/selection.ts"

/** The folders that stay home outside git, where no ignore rules say what is built or installed. */
export const DEFAULT_FOLDERS: ReadonlySet<string> = new Set([
  NODE_MODULES,
  ...["dist", "build", "target", "coverage", ".nyc_output", ".cache", ".parcel-cache", ".turbo", ".gradle"],
  ...[".next", ".nuxt", ".svelte-kit", ".angular", ".pnpm-store", ".terraform"],
  ...[".venv", "venv", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".tox", ".hg", ".svn"],
])

/** A `node_modules` counts even if it is a link, which would take the place of the box's install. */
export const isOnDefaultList = (name: string, isFolder: boolean): boolean =>
  name === NODE_MODULES || (isFolder && DEFAULT_FOLDERS.has(name))

/** The path and the folders that lead to it, outermost first. */
export const stepsTo = (found: Found): Array<Found> => [
  ...foldersOf(found.path).map((path) => ({ path, isFolder: true })),
  found,
]

/** The untracked `node_modules`, or the untracked package in a tracked one, that is or holds this path. */
export const installAround = (found: Found, tracks: (path: RelPath) => boolean): RelPath | undefined =>
  found.path.includes(NODE_MODULES)
    ? stepsTo(found).find(
        ({ path, isFolder }) =>
          (nameOf(path) === NODE_MODULES || (isFolder && nameOf(parentOf(path)) === NODE_MODULES)) && !tracks(path),
      )?.path
    : undefined
