// How a project's files ask for a tool.

import satisfies from "semver/functions/satisfies.js"
import minVersion from "semver/ranges/min-version.js"
import validRange from "semver/ranges/valid.js"

export const TOOL_NAMES = ["node", "npm", "pnpm", "yarn", "bun", "python", "uv", "poetry", "go", "rust"] as const
export type ToolName = (typeof TOOL_NAMES)[number]

export interface ToolWish {
  readonly name: ToolName
  /** As the file has it. */
  readonly wanted: string
  /** The versions that are right, as a semver range. A channel such as Rust's `nightly` has none. */
  readonly range: string | undefined
  /** What to download: a version, the start of one, or a channel. */
  readonly spec: string
  /** It follows from other facts, so that any file which names a version wins over it. */
  readonly isImplied?: boolean
  /** The tool itself refuses to work at any other version. */
  readonly isStrict?: boolean
  /** In hex, of the package's archive. */
  readonly sha512?: string | undefined
}

const NODE_LINES: Readonly<Record<string, string>> = {
  ...{ "lts/fermium": "14", "lts/gallium": "16", "lts/hydrogen": "18" },
  ...{ "lts/iron": "20", "lts/jod": "22", "lts/krypton": "24" },
}

/** A version, or the start of one. A word such as `latest`, `system` or `lts/*` takes any. */
export const pinned = (name: ToolName, wanted: string): ToolWish => {
  const spec = NODE_LINES[wanted.toLowerCase()] ?? /^v?(\d+(\.\d+){0,2}(-[\w.]+)?)(\.x)*$/.exec(wanted)?.[1]
  if (spec !== undefined) return { name, wanted, range: validRange(spec) ?? "*", spec }
  if (name === "rust" && /^(nightly|beta)[\w-]*$/.test(wanted)) return { name, wanted, range: undefined, spec: wanted }
  return { name, wanted, range: "*", spec: name === "node" ? "lts" : name === "rust" ? "stable" : "latest" }
}

/** Any version in a range. What is downloaded is the newest of the oldest line in it. Nothing if it is no range. */
export const ranged = (name: ToolName, wanted: string, spec?: string): Array<ToolWish> => {
  const least = validRange(wanted) === null ? null : minVersion(wanted)
  if (least === null) return []
  const { major, minor, version } = least
  const lines = [`${major}`, `${major}.${minor}`]
  const line = lines.find((start) => satisfies(`${start}.999.999`.split(".").slice(0, 3).join("."), wanted)) ?? version
  return [{ name, wanted, range: wanted, spec: spec ?? (version === "0.0.0" ? "latest" : line), isImplied: true }]
}

/** The first word of a file such as `.nvmrc`. */
export const pinnedIn = (name: ToolName, text: string): Array<ToolWish> =>
  (/\S+/.exec(text.replace(/#.*/g, "")) ?? []).map((word) => pinned(name, word))

export const isGranted = ({ range, spec }: ToolWish, version: string): boolean =>
  range === undefined
    ? version.includes(spec.split("-")[0] as string)
    : satisfies(version, range, { includePrerelease: true })

/** The version in what a tool prints of itself, such as `go version go1.20 linux/amd64`. */
export const versionIn = (answer: string): string | undefined => {
  const [, start, patch = ".0", tag = ""] = /(\d+\.\d+)(\.\d+)?(-[\w.]+)?/.exec(answer) ?? []
  return start && start + patch + tag
}
