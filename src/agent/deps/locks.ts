import * as v from "valibot"
import { isRelPath } from "../../domain/path.ts"
import { type Lockfile, NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { keyOf } from "../../fs/disk.ts"

/** A package that a lockfile wants. */
export interface LockedPackage {
  /** Its folder, counted from the lockfile's. */
  readonly place: string
  /** Any of these will do. Empty where the lockfile gives none, as for a link. */
  readonly versions: ReadonlyArray<string>
  /** `maybe`: the lockfile does not say where it is installed, or whether it is on this platform. */
  readonly need: "always" | "dev" | "maybe"
}

export interface LockContents {
  readonly hasDependencies: boolean
  readonly packages: ReadonlyArray<LockedPackage>
  /** For pnpm, whose install keeps a copy of the lockfile: equal for two that differ only in line endings or comments. */
  readonly digest?: string
  readonly yarn?: number
}

/** Each nested package repeats its parent's path, so a small lockfile could otherwise fill the memory. */
const LONGEST_PLACE = 1024

const NpmEntry = v.object({
  version: v.optional(v.string()),
  optional: v.optional(v.boolean()),
  extraneous: v.optional(v.boolean()),
  dev: v.optional(v.boolean()),
  devOptional: v.optional(v.boolean()),
  dependencies: v.optional(v.unknown()),
})
type NpmEntry = v.InferOutput<typeof NpmEntry>
const NpmEntries = v.optional(v.record(v.string(), NpmEntry), {})
const NpmLock = v.object({ packages: v.optional(v.unknown()), dependencies: v.optional(v.unknown()) })

/** The version in `1.2.3` or `npm:real@1.2.3`. A path, a URL or a workspace has none. */
const versionsIn = (text = ""): Array<string> => /^(?:npm:.+@)?(\d+\.\d+\.\d[\w.+-]*)$/.exec(text)?.slice(1) ?? []

/** Lockfile version 1 nests what later versions key by path. */
const flatten = (dependencies: unknown, prefix: string): Array<[string, NpmEntry]> =>
  Object.entries(v.parse(NpmEntries, dependencies)).flatMap(([name, entry]) => {
    const place = `${prefix}${NODE_MODULES}/${name}`
    if (place.length > LONGEST_PLACE) throw new Error(`it nests a package over ${LONGEST_PLACE} characters deep`)
    return [[place, entry], ...flatten(entry.dependencies, `${place}/`)]
  })

const ofPackages = (packages: ReadonlyArray<LockedPackage>): LockContents => ({
  hasDependencies: packages.length > 0,
  packages: packages.filter(({ place }) => isRelPath(place)),
})

const parseNpm = (text: string): LockContents => {
  const lock = v.parse(NpmLock, JSON.parse(text))
  const entries = lock.packages ? Object.entries(v.parse(NpmEntries, lock.packages)) : flatten(lock.dependencies, "")
  return ofPackages(
    entries
      .filter(([place, entry]) => place.includes(`${NODE_MODULES}/`) && !entry.optional && !entry.extraneous)
      .map(([place, { version, dev, devOptional }]) => ({
        place,
        versions: versionsIn(version),
        need: dev || devOptional ? "dev" : "always",
      })),
  )
}

const linesOf = (text: string): Array<string> =>
  text
    .split("\n")
    .map((line) => line.trimEnd())
    .filter((line) => line !== "")

const parsePnpm = (text: string): LockContents => {
  // A first YAML document may lock pnpm itself. The install's copy has only the project's, which is the last.
  const all = linesOf(text).filter((line) => !line.startsWith("#"))
  const lines = all.slice(all.lastIndexOf("---") + 1)
  const hasDependencies = lines.some((line) => /^ *(dependencies|devDependencies):$/.test(line))
  return { hasDependencies, packages: [], digest: keyOf(lines) }
}

/** Yarn and Bun do not record the layout, so only what is found at the top of `node_modules` can be compared. */
const ofVersions = (pairs: ReadonlyArray<readonly [name: string, version: string]>): LockContents => {
  const byName = new Map<string, Set<string>>()
  for (const [name, version] of pairs) byName.set(name, (byName.get(name) ?? new Set<string>()).add(version))
  return ofPackages(
    [...byName].map(([name, all]) => {
      const versions = [...all].flatMap((version) => (version === "0.0.0-use.local" ? [] : versionsIn(version)))
      return { place: `${NODE_MODULES}/${name}`, versions: versions.length < all.size ? [] : versions, need: "maybe" }
    }),
  )
}

const parseYarn = (text: string): LockContents => {
  const pairs: Array<[string, string]> = []
  let names: Array<string> = []
  for (const line of linesOf(text)) {
    const version = /^ {2}version:? "?([^"]+)/.exec(line)?.[1]
    if (version !== undefined) for (const name of names.splice(0)) pairs.push([name, version])
    else if (/^[^\s#]/.test(line))
      names = line.endsWith('@workspace:.":')
        ? []
        : line.split(", ").flatMap((range) => /^"?(@?[^@"]+)@/.exec(range)?.slice(1) ?? [])
  }
  return { ...ofVersions(pairs), yarn: /^__metadata:/m.test(text) ? 2 : 1 }
}

const parseBun = (text: string): LockContents =>
  ofVersions(
    linesOf(text).flatMap((line) => {
      const [, name, version] = /^ {4}"((?:@[^"/]+\/)?[^"/]+)": \["@?[^"@]+@([^"]+)"/.exec(line) ?? []
      return name === undefined || version === undefined ? [] : [[name, version] as const]
    }),
  )

const unlessConflicted =
  (parse: (text: string) => LockContents) =>
  (text: string): LockContents => {
    if (/^<{7} /m.test(text)) throw new Error("it holds a merge conflict")
    return parse(text)
  }

/** Each throws for a lockfile that makes no sense. */
export const LOCK_PARSERS: Readonly<Record<Lockfile, (text: string) => LockContents>> = {
  "package-lock.json": unlessConflicted(parseNpm),
  "npm-shrinkwrap.json": unlessConflicted(parseNpm),
  "pnpm-lock.yaml": unlessConflicted(parsePnpm),
  "yarn.lock": unlessConflicted(parseYarn),
  "bun.lock": unlessConflicted(parseBun),
  // It is binary, but Bun writes no lockfile for a project without dependencies.
  "bun.lockb": () => ({ hasDependencies: true, packages: [] }),
}
