import * as Effect from "effect/Effect"
import {
  enclosing,
  foldersOf,
  nameOf,
  parentOf,
  type RelPath,
  relativeTo,
  TOP,
  touchesGit,
  under,
} from "../../domain/path.ts"
import type { FoundPath, RulesCopy, SelectError, Selection } from "../../domain/selection.ts"
import type { Tree } from "../../domain/tree.ts"
import type { PathRule } from "../../domain/why.ts"
import { NODE_MODULES } from "../../ecosystems/node/lockfiles.ts"
import { keyOf } from "../../fs/disk.ts"
import { DiskView } from "../../fs/disk-view.ts"
import { inSlices } from "../../fs/service.ts"
import { copyIgnoreRules, isIgnoring } from "../../git/ignore.ts"
import { hasGitMarker } from "../../git/repository.ts"
import type { Draft, OwningRepository } from "./draft.ts"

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
const stepsTo = (found: FoundPath): Array<FoundPath> => [
  ...foldersOf(found.path).map((path) => ({ path, isFolder: true })),
  found,
]

const defaultFoldersAround = (found: FoundPath): Array<RelPath> =>
  stepsTo(found).flatMap(({ path, isFolder }) => (isOnDefaultList(nameOf(path), isFolder) ? path : []))

/** The untracked `node_modules`, or the untracked package in a tracked one, that is or holds this path. */
export const installAround = (found: FoundPath, tracks: (path: RelPath) => boolean): RelPath | undefined =>
  found.path.includes(NODE_MODULES)
    ? stepsTo(found).find(
        ({ path, isFolder }) =>
          (nameOf(path) === NODE_MODULES || (isFolder && nameOf(parentOf(path)) === NODE_MODULES)) && !tracks(path),
      )?.path
    : undefined

/** Why a path is not sent (unless tracked or named) and is protected on the box. `at` is the path or a folder above it. */
export type Holdback =
  | { readonly by: "git" | "sparse" }
  | { readonly by: "exclusion" | "ignore"; readonly rule: PathRule }
  | { readonly by: "submodule" | "install" | "defaults" | "repository"; readonly at: RelPath }

/** The rules that selecting, protection, watching and `why` all go by. */
export class SelectionRules {
  constructor(
    private readonly draft: Draft,
    /** A commit's files. */
    private readonly fixed: Tree,
  ) {}

  /** Where the repository or submodule lies whose rules hold for this path. */
  ownerOf(path: RelPath): RelPath | undefined {
    return enclosing(parentOf(path), this.draft.owners)
  }

  /** Whether git tracks `path`, or anything inside it. */
  readonly tracks = (path: RelPath): boolean => {
    const at = this.ownerOf(path)
    if (at !== undefined && this.draft.owners.get(at)?.index?.tracks(relativeTo(at, path))) return true
    return this.fixed.has(path) || this.fixed.holdsFolder(path)
  }

  readonly overridesIgnore = (path: RelPath): boolean =>
    this.draft.includesIgnored || this.draft.scope.has(path) || this.draft.included.has(path) || this.tracks(path)

  /** The holdback on each of these paths that has one, by the rules as they are now. */
  holdbacks(found: ReadonlyArray<FoundPath>): Effect.Effect<ReadonlyMap<RelPath, Holdback>, SelectError> {
    return Effect.gen(this, function* () {
      const holdbacks = new Map<RelPath, Holdback>()
      const open: Array<FoundPath> = []
      const disk = new DiskView(this.draft.folder)
      yield* inSlices(async (slices) => {
        for (const one of found) {
          const holdback = this.holdbackByPath(one)
          if (holdback === undefined && this.draft.isInGit) open.push(one)
          const known = holdback ?? this.holdbackByRepository(one, disk)
          if (known !== undefined) holdbacks.set(one.path, known)
          if (slices.isOver()) await slices.pause()
        }
      })
      for (const [path, rule] of yield* this.ignoreRules(open))
        if (isIgnoring(rule)) holdbacks.set(path, { by: "ignore", rule })
      return holdbacks
    })
  }

  /** The ignore rule that decides each path, which may be one that takes it back in. */
  ignoreRules(found: ReadonlyArray<FoundPath>): Effect.Effect<ReadonlyMap<RelPath, PathRule>, SelectError> {
    return Effect.gen(this, function* () {
      const byOwner = new Map<RelPath, Array<FoundPath>>()
      for (const one of found) {
        const at = this.ownerOf(one.path)
        if (at !== undefined && byOwner.get(at)?.push(one) === undefined) byOwner.set(at, [one])
      }
      const decided = new Map<RelPath, PathRule>()
      for (const [at, paths] of byOwner) {
        const { ignoreRules } = this.draft.owners.get(at) as OwningRepository
        const rules = yield* ignoreRules(paths.map(({ path, isFolder }) => ({ path: relativeTo(at, path), isFolder })))
        for (const [position, { path }] of paths.entries()) {
          const rule = rules[position]
          if (rule === undefined) continue
          decided.set(path, at === TOP || rule.file?.startsWith("/") ? rule : { ...rule, file: `${at}/${rule.file}` })
        }
      }
      return decided
    })
  }

  private holdbackByPath(found: FoundPath): Holdback | undefined {
    const { exclusion, closedSubmodules, hiddenFiles, hiddenFolders, isInGit } = this.draft
    const { path, isFolder } = found
    if (touchesGit(path)) return { by: "git" }
    const rule = exclusion.ruleFor(path, isFolder)
    if (rule !== undefined) return { by: "exclusion", rule }
    const submodule = enclosing(path, closedSubmodules)
    if (submodule !== undefined) return { by: "submodule", at: submodule }
    if (hiddenFiles.has(path) || enclosing(path, hiddenFolders) !== undefined) return { by: "sparse" }
    const at = isInGit ? installAround(found, this.tracks) : defaultFoldersAround(found)[0]
    return at === undefined ? undefined : { by: isInGit ? "install" : "defaults", at }
  }

  private holdbackByRepository({ path }: FoundPath, disk: DiskView): Holdback | undefined {
    const { owners, folder, isInGit } = this.draft
    const isRepository = (step: RelPath): boolean =>
      disk.kindOf(step) === "folder" && hasGitMarker(under(folder, step)) && !owners.has(step) && !this.tracks(step)
    const at = isInGit ? [...foldersOf(path), path].find(isRepository) : undefined
    return at === undefined ? undefined : { by: "repository", at }
  }
}

/** Whether a new path would be selected. `doubt` expires the selection: only selecting again can tell, or get the notes right. */
type Admission = "yes" | "no" | "doubt"

/** For a place whose files are found by walking: outside git, or with ignored files. */
const whenWalked = (draft: Draft, { path, isFolder }: FoundPath, holdback: Holdback | undefined): Admission => {
  if (holdback?.by === "git" || holdback?.by === "submodule") return "no"
  if (holdback?.by === "exclusion") return draft.isListedAsExcluded({ path, isFolder }) ? "no" : "doubt"
  if (!draft.isInGit) return holdback === undefined || draft.includesIgnored ? "yes" : "no"
  // A new file that is hidden changes what is said about a sparse checkout.
  return isFolder || holdback?.by !== "sparse" ? "yes" : "doubt"
}

const whenListed = (draft: Draft, found: FoundPath, holdback: Holdback | undefined, isIgnored: boolean): Admission => {
  if (holdback === undefined) return "yes"
  if (holdback.by === "repository") return draft.nestedRepositories.has(holdback.at) ? "no" : "doubt"
  if (holdback.by === "sparse") return found.isFolder ? "yes" : "doubt"
  if (holdback.by !== "exclusion" || isIgnored || draft.isListedAsExcluded(found)) return "no"
  // Git lists an excluded folder's files one by one, so a new one there must be noticed too.
  return found.isFolder ? "yes" : "doubt"
}

/** These need a new selection: a name that may not be UTF-8, and a tracked file, whose mode comes from the index. */
const needsSelecting = ({ path, isFolder }: FoundPath, rules: SelectionRules): boolean =>
  path.includes("\ufffd") || (!isFolder && rules.tracks(path))

export const admitsOf =
  (draft: Draft, rules: SelectionRules): Selection["admits"] =>
  (found) =>
    Effect.gen(function* () {
      const admitted = new Set<RelPath>()
      const isWalked = draft.includesIgnored || !draft.isInGit
      const isOpenFolder = (path: RelPath): boolean =>
        draft.wants(path) &&
        (path === TOP || draft.named.has(path) || (rules.tracks(path) && !draft.closedSubmodules.has(path)))
      const open: Array<FoundPath> = []
      yield* inSlices(async (slices) => {
        for (const one of found) {
          if (one.isFolder && isOpenFolder(one.path)) admitted.add(one.path)
          else if (one.isFolder ? draft.reaches(one.path) : draft.covers(one.path)) open.push(one)
          if (slices.isOver()) await slices.pause()
        }
      })
      const holdbacks = yield* rules.holdbacks(open)
      const excluded = open.filter(({ path }) => holdbacks.get(path)?.by === "exclusion" && !isWalked)
      const ignoreRules = yield* rules.ignoreRules(excluded)
      for (const one of open) {
        const holdback = holdbacks.get(one.path)
        const isIgnored = isIgnoring(ignoreRules.get(one.path))
        const answer = isWalked ? whenWalked(draft, one, holdback) : whenListed(draft, one, holdback, isIgnored)
        if (answer === "yes") admitted.add(one.path)
        if (answer === "doubt" || (answer === "yes" && needsSelecting(one, rules))) draft.freshness.expire()
      }
      return admitted
    })

export const copyRules = ({
  owners,
  exclusion,
  nestedRepositories,
  isInGit,
  named,
}: Draft): Effect.Effect<RulesCopy, SelectError> =>
  Effect.gen(function* () {
    const copies = new Map(
      yield* Effect.forEach(owners, ([at, { repository }]) =>
        Effect.map(copyIgnoreRules(repository), (copy) => [at, copy] as const),
      ),
    )
    const staysWhole = (path: RelPath): boolean =>
      isInGit
        ? enclosing(path, nestedRepositories) !== undefined
        : defaultFoldersAround({ path, isFolder: false }).some((folder) => !named.has(folder))
    const ignored: RulesCopy["ignored"] = (files) =>
      Effect.gen(function* () {
        let found = files.filter(staysWhole)
        for (const [at, { ignoreRules }] of copies) {
          const own = files.filter((path) => !staysWhole(path) && enclosing(parentOf(path), copies) === at)
          if (own.length === 0) continue
          const rules = yield* ignoreRules(own.map((path) => ({ path: relativeTo(at, path), isFolder: false })))
          found = found.concat(own.filter((_, position) => isIgnoring(rules[position])))
        }
        return found
      })
    const key = keyOf(exclusion.key, [...nestedRepositories], [...copies].map(([at, copy]) => [at, copy.key]).sort())
    return { key, excludes: (path) => exclusion.ruleFor(path, false) !== undefined, ignored }
  })
