// The tools that a tree's own files ask for.
import { type RelPath, TOP } from "../domain/path.ts"
import { ECOSYSTEMS, outermostFirst } from "./all.ts"
import { isSample, type Manifests, textAt, textsIn, tomlAt, valueAt } from "./ecosystem.ts"
import { pinned, TOOL_NAMES, type ToolName, type ToolWish } from "./wishes.ts"

/** The first of each is the one that tells its version. */
const PROGRAMS: Readonly<Partial<Record<ToolName, ReadonlyArray<string>>>> = {
  node: ["node", "npm", "npx", "pnpm", "yarn"],
  npm: ["npm", "npx"],
  bun: ["bun", "bunx"],
  python: ["python3", "python", "pytest"],
  rust: ["rustc", "cargo"],
}

export const programOf = (name: ToolName): string => PROGRAMS[name]?.[0] ?? name

/** Whether one of these shell lines cannot do without the tool. */
export const isNeededBy = (name: ToolName, lines: ReadonlyArray<string>): boolean =>
  lines.some((line) => line.split(/[\s;&|()`]+/).some((word) => (PROGRAMS[name] ?? [name]).includes(word)))

const OTHER_NAMES: Readonly<Record<string, string>> = { nodejs: "node", golang: "go" }

/** What `mise.toml` and `.tool-versions` say. Of several versions the first counts. */
const generalWishes = (manifests: Manifests, dir: RelPath): Array<ToolWish> => {
  const tables = ["mise.toml", ".mise.toml"].map((name) => Object(valueAt(tomlAt(manifests, dir, name), "tools")))
  const fromMise = tables
    .flatMap((table) => Object.entries(table))
    .map(([name, value]) => [name, ...textsIn(valueAt(value, "version") ?? value)])
  const lines = textAt(manifests, dir, ".tool-versions").replace(/#.*/g, "").split("\n")
  return [...fromMise, ...lines.map((line) => line.trim().split(/\s+/))].flatMap(([given = "", wanted]) => {
    const name = TOOL_NAMES.find((known) => known === (OTHER_NAMES[given] ?? given))
    return name === undefined || wanted === undefined ? [] : pinned(name, wanted)
  })
}

const wishesAt = (manifests: Manifests, dir: RelPath): Array<ToolWish> => {
  const all = [...ECOSYSTEMS.flatMap(({ tools }) => tools?.(manifests, dir) ?? []), ...generalWishes(manifests, dir)]
  return [...all.filter(({ isImplied }) => !isImplied), ...all.filter(({ isImplied }) => isImplied)]
}

export interface PlacedWish extends ToolWish {
  readonly dir: RelPath
}

/** A repository can have hundreds of packages. */
const MOST_FOLDERS = 50

/**
 * One wish for each tool, runtimes before their package managers: all of the top folder's, and those of the projects
 * below it that `lines` need. A tree has one `PATH`, so the outermost wish counts.
 */
export const wantedTools = (manifests: Manifests, lines: ReadonlyArray<string>): Array<PlacedWish> => {
  const folders = new Set([TOP, ...ECOSYSTEMS.flatMap(({ folders }) => folders(manifests))])
  const wishes = [...folders]
    .filter((dir) => !isSample(dir))
    .sort(outermostFirst)
    .slice(0, MOST_FOLDERS)
    .flatMap((dir) => wishesAt(manifests, dir).map((wish) => ({ ...wish, dir })))
    .filter(({ name, dir }) => dir === TOP || isNeededBy(name, lines))
  return TOOL_NAMES.flatMap((tool) => wishes.find(({ name }) => name === tool) ?? [])
}
