// Whether two trees that ask for different dependencies each have their own.

import { existsSync, readdirSync, realpathSync } from "node:fs"
import { posix } from "node:path"
import * as v from "valibot"
import { child, foldersOf, isWithin, nameOf, parentOf, type RelPath, TOP, under } from "../../domain/path.ts"
import { isLockfile, LOCKFILE_NAMES, LOCKFILES, NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { quietly, smallText } from "../../fs/disk.ts"
import type { SharedInstall } from "../../wire/compare-messages.ts"
import type { Agent } from "../context.ts"
import { checkDeps } from "../deps/check.ts"
import { hasDrifted } from "../prepare/inventory.ts"
import { driftOf, readMade } from "../prepare/made.ts"
import { StepTree } from "../prepare/tree.ts"
import { askForJson, type Variables } from "./ask.ts"
import { type Project, packageIn, upwardFrom } from "./project.ts"

export interface InstallQuestion {
  readonly agent: Agent
  readonly trees: readonly [mine: Project, baseline: Project]
  /** Where the command ran, counted from the trees' top. */
  readonly cwd: RelPath
  /** The commands that were seen to run. */
  readonly lines: ReadonlyArray<string>
  readonly env: Variables
}

type Finding = Pick<SharedInstall, "installer" | "isMineStale">

/**
 * A language whose packages are installed in one place, at one version. Go, Cargo, Maven, Gradle and NuGet are not
 * here: each run of theirs picks from a cache what its own manifest names.
 */
interface Ecosystem {
  readonly isManifest: (path: RelPath) => boolean
  /** The part of a manifest that decides what is installed. Nothing if all of it does. */
  readonly essence?: (path: string) => string | undefined
  /** The folder of the install that a manifest in `dir` speaks for. Nothing if it speaks for none. */
  readonly ownerOf?: (question: InstallQuestion, dir: RelPath) => RelPath | undefined
  /** Matches a step that installs, or picks, what its own tree asks for. */
  readonly installs: RegExp
  /** Nothing if each tree is shown to have its own install. */
  readonly examine: (question: InstallQuestion, dir: RelPath) => Promise<Finding | undefined> | Finding | undefined
}

const UNKNOWN: Finding = { isMineStale: false }

const realOf = (path: string): string | undefined => quietly(() => realpathSync(path))

/** Whether a step made this path in each tree, from the manifests that the tree has now. */
const isSetUp = async ({ agent, trees }: InstallQuestion, dir: RelPath, name: string): Promise<boolean> => {
  for (const { place } of trees) {
    const tree = new StepTree(agent, place)
    const made = readMade(tree).find(({ out }) => out.includes(child(dir, name)))
    if (!made?.key || made.manifests !== (await tree.digestOfManifests(dir))) return false
    if ((await driftOf(tree, made))?.altered.length !== 0) return false
  }
  return true
}

/** Whether the baseline's version of this path is a clone of dest's, in which nobody has installed since. */
const isBorrowed = async ({ agent, trees }: InstallQuestion, path: RelPath): Promise<boolean> => {
  const tree = new StepTree(agent, trees[1].place)
  const made = readMade(tree).find(({ borrowed, out }) => borrowed && out.some((top) => isWithin(path, top)))
  if (made === undefined) return false
  const drift = made.borrowed === "editable" ? await driftOf(tree, made) : undefined
  return drift === undefined || !hasDrifted(drift)
}

/** Each tree has a folder at this path that is its own. */
const hasOwnFolders = async (question: InstallQuestion, path: RelPath): Promise<boolean> =>
  question.trees.every(({ folder }) => realOf(under(folder, path))?.startsWith(`${folder}/`)) &&
  !(await isBorrowed(question, path))

const DEPENDENCY_FIELDS = ["dependencies", "devDependencies", "optionalDependencies", "peerDependencies"]
const INSTALL_FIELDS = [...DEPENDENCY_FIELDS, "overrides", "resolutions", "pnpm", "workspaces", "patchedDependencies"]

const NpmListing = v.object({ problems: v.optional(v.array(v.string()), []) })

/** `unknown` where something is missing, or where nothing could be asked. */
type Fit = "right" | "wrong" | "unknown"

const fitOf = async ({ agent, env }: InstallQuestion, tree: Project, other: Project, dir: RelPath): Promise<Fit> => {
  const folder = under(tree.folder, dir)
  const locks = LOCKFILE_NAMES.filter((name) => existsSync(`${folder}/${name}`))
  const [trouble] = checkDeps(
    agent,
    tree.folder,
    locks.map((name) => child(dir, name)),
  )
  if (trouble !== undefined) return trouble.state === "stale" ? "wrong" : "unknown"
  if (locks.some((name) => LOCKFILES[name] !== "npm")) return "right"
  const answer = await askForJson(
    ["npm", "ls", "--json", "--offline", "--no-update-notifier", "--logs-max=0"],
    folder,
    env,
  )
  const listing = v.safeParse(NpmListing, answer)
  if (!listing.success || (Object.hasOwn(Object(answer), "error") && listing.output.problems.length === 0))
    return "unknown"
  const { problems } = listing.output
  const others = packageIn(under(other.folder, dir))
  const wantedThere = DEPENDENCY_FIELDS.flatMap((field) => Object.keys(Object(others?.[field])))
  const isWrong = (problem: string): boolean =>
    problem.startsWith("invalid") || wantedThere.some((name) => problem.startsWith(`extraneous: ${name}@`))
  if (problems.some(isWrong)) return "wrong"
  return problems.some((problem) => problem.startsWith("missing")) ? "unknown" : "right"
}

const node: Ecosystem = {
  isManifest: (path) =>
    isLockfile(path) ||
    /^(?:package\.json|pnpm-workspace\.yaml)$/.test(nameOf(path)) ||
    /(?:^|\/)patches\/[^/]+[+@]\d[^/]*\.patch$/.test(path),
  essence: (path) => {
    if (!path.endsWith("/package.json")) return undefined
    const manifest = packageIn(posix.dirname(path))
    return JSON.stringify(INSTALL_FIELDS.map((field) => Object.entries(Object(manifest?.[field])).sort()))
  },
  ownerOf: ({ trees, cwd }, found) => {
    const dir = nameOf(found) === "patches" ? parentOf(found) : found
    const hasMember = (top: RelPath): boolean =>
      trees.some((tree) =>
        tree.membersOf(under(tree.folder, top)).some(({ folder }) => folder === under(tree.folder, dir)),
      )
    const isInstalled = trees.some(({ folder }) => existsSync(`${under(folder, dir)}/${NODE_MODULES}`))
    // Any other package.json is a sample or a test's fixture.
    return [TOP, ...foldersOf(dir)].find(hasMember) ?? (isInstalled || isWithin(cwd, dir) ? dir : undefined)
  },
  installs: /^(?:(?:npm|pnpm|yarn|bun) (?:ci|i|install)\b|yarn$)/,
  examine: async (question, dir) => {
    const [mine, baseline] = question.trees
    if (await isSetUp(question, dir, NODE_MODULES)) return undefined
    const used = question.trees.map(({ folder }) =>
      upwardFrom(under(folder, dir))
        .map((one) => realOf(posix.join(one, NODE_MODULES)))
        .find(Boolean),
    )
    if (used.every((folder) => folder === undefined)) return undefined
    if (used[0] === used[1]) return UNKNOWN
    const ours = await fitOf(question, mine, baseline, dir)
    const isMineStale = ours === "wrong"
    const isSettled =
      ours === "right" &&
      !(await isBorrowed(question, child(dir, NODE_MODULES))) &&
      (await fitOf(question, baseline, mine, dir)) === "right"
    if (isSettled) return undefined
    const lock = LOCKFILE_NAMES.find((name) =>
      existsSync(`${under((isMineStale ? mine : baseline).folder, dir)}/${name}`),
    )
    return {
      isMineStale,
      installer: lock === undefined ? "npm install --no-package-lock" : `${LOCKFILES[lock]} install`,
    }
  },
}

const namesIn = (folder: string): Array<string> => quietly(() => readdirSync(folder).sort()) ?? []

const python: Ecosystem = {
  isManifest: (path) =>
    /(?:^|\/)(?:requirements\/[^/]+\.(?:txt|in)|[\w.-]*(?:requirements|constraints)[\w.-]*\.(?:txt|in)|pyproject\.toml|setup\.(?:py|cfg)|Pipfile(?:\.lock)?|(?:poetry|uv|pdm|pixi)\.lock|pylock[\w.]*\.toml|environment\.ya?ml)$/.test(
      path,
    ),
  essence: (path) =>
    path.endsWith("/pyproject.toml")
      ? smallText(path)
          ?.split(/^(?=\[)/m)
          .filter((table) => !/^\[+tool\.(?!poetry|uv|pdm|hatch|pixi|setuptools)/.test(table))
          .join("")
          .trim()
      : undefined,
  installs:
    /^(?:uv (?:run|sync)|(?:uv |python\S* -m )?pip3? install|(?:poetry|pdm|pipenv) (?:install|sync)|pixi run|tox|nox)\b/,
  examine: async (question, dir) => {
    const { lines, env, trees } = question
    const settings = [...lines, env.PATH ?? ""]
    for (const folder of new Set([TOP, ...foldersOf(dir), dir]))
      for (const name of namesIn(under(trees[0].folder, folder))) {
        if (!settings.some((text) => text.includes(`${name}/bin`))) continue
        if (await hasOwnFolders(question, child(folder, name))) return undefined
      }
    return UNKNOWN
  },
}

const named =
  (names: RegExp) =>
  (path: RelPath): boolean =>
    names.test(nameOf(path))

const ECOSYSTEMS: ReadonlyArray<Ecosystem> = [
  node,
  python,
  {
    isManifest: named(/^composer\.(?:json|lock)$/),
    installs: /^composer (?:install|update)/,
    examine: async (question, dir) => ((await hasOwnFolders(question, child(dir, "vendor"))) ? undefined : UNKNOWN),
  },
  { isManifest: named(/^(?:Gemfile(?:\.lock)?|.+\.gemspec)$/), installs: /^bundle\b/, examine: () => UNKNOWN },
  {
    isManifest: named(
      /^(?:cpanfile(?:\.snapshot)?|renv\.lock|conanfile\.(?:txt|py)|conan\.lock|vcpkg\.json|.+\.rockspec)$/,
    ),
    installs: /^(?:cpanm|carton|conan|vcpkg|luarocks) /,
    examine: () => UNKNOWN,
  },
]

/** Each takes a program's start to examine. */
const MOST_EXAMINED = 8

/** The projects whose manifests are among `changed` and for which nothing shows each tree to have its own install. */
export const sharedInstalls = async (
  question: InstallQuestion,
  changed: ReadonlyArray<RelPath>,
): Promise<Array<SharedInstall>> => {
  const shared: Array<SharedInstall> = []
  let examined = 0
  for (const { isManifest, essence, ownerOf, installs, examine } of ECOSYSTEMS) {
    if (question.lines.some((line) => installs.test(line))) continue
    const byOwner = new Map<RelPath, Array<RelPath>>()
    for (const path of changed.filter(isManifest)) {
      const [ours, theirs] = question.trees.map(({ folder }) => essence?.(under(folder, path)))
      const dir = ownerOf === undefined ? parentOf(path) : ownerOf(question, parentOf(path))
      if (dir !== undefined && (ours === undefined || ours !== theirs))
        byOwner.set(dir, [...(byOwner.get(dir) ?? []), path])
    }
    for (const [dir, manifests] of byOwner) {
      const finding = ++examined > MOST_EXAMINED ? UNKNOWN : await examine(question, dir)
      if (finding !== undefined) shared.push({ dir, manifests, ...finding })
    }
  }
  return shared
}
