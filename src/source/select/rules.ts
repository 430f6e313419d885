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
import type { Found, SelectError } from "../../domain/selection.ts"
import type { Tree } from "../../domain/tree.ts"
import type { Rule } from "../../domain/why.ts"
import { inSlices } from "../../fs/service.ts"
import { Ground } from "../../git/ground.ts"
import { isIgnoring } from "../../git/ignore.ts"
import { hasGitMarker } from "../../git/repository.ts"
import { installAround, isOnDefaultList, stepsTo } from "./defaults.ts"
import type { Owner, Picks } from "./picks.ts"

/** What keeps a path home, unless it is tracked or named, and protects it on the box. `at` is or holds the path. */
export type Bar =
  | { readonly by: "git" | "sparse" }
  | { readonly by: "exclusion" | "ignore"; readonly rule: Rule }
  | { readonly by: "submodule" | "install" | "defaults" | "repository"; readonly at: RelPath }

/** The rules that selecting, protection, watching and `why` all go by. */
export class Rules {
  constructor(
    private readonly picks: Picks,
    /** A commit's files. */
    private readonly fixed: Tree,
  ) {}

  /** Where the repository or submodule lies whose rules hold for this path. */
  ownerOf(path: RelPath): RelPath | undefined {
    return enclosing(parentOf(path), this.picks.owners)
  }

  /** Whether git tracks `path`, or anything inside it. */
  readonly tracks = (path: RelPath): boolean => {
    const at = this.ownerOf(path)
    if (at !== undefined && this.picks.owners.get(at)?.index?.tracks(relativeTo(at, path))) return true
    return this.fixed.has(path) || this.fixed.holdsFolder(path)
  }

  /** The bar on each of these paths that has one, by the rules as they are now. */
  bars(found: ReadonlyArray<Found>): Effect.Effect<ReadonlyMap<RelPath, Bar>, SelectError> {
    return Effect.gen(this, function* () {
      const bars = new Map<RelPath, Bar>()
      const open: Array<Found> = []
      const ground = new Ground(this.picks.folder)
      yield* inSlices(async (slices) => {
        for (const one of found) {
          const bar = this.plainBar(one)
          if (bar === undefined && this.picks.isInGit) open.push(one)
          const known = bar ?? this.repositoryBar(one, ground)
          if (known !== undefined) bars.set(one.path, known)
          if (slices.isOver()) await slices.pause()
        }
      })
      for (const [path, rule] of yield* this.ignoreRules(open))
        if (isIgnoring(rule)) bars.set(path, { by: "ignore", rule })
      return bars
    })
  }

  /** The ignore rule that decides each path, which may be one that takes it back in. */
  ignoreRules(found: ReadonlyArray<Found>): Effect.Effect<ReadonlyMap<RelPath, Rule>, SelectError> {
    return Effect.gen(this, function* () {
      const byOwner = new Map<RelPath, Array<Found>>()
      for (const one of found) {
        const at = this.ownerOf(one.path)
        if (at !== undefined && byOwner.get(at)?.push(one) === undefined) byOwner.set(at, [one])
      }
      const decided = new Map<RelPath, Rule>()
      for (const [at, asked] of byOwner) {
        const { ignoreRules } = this.picks.owners.get(at) as Owner
        const rules = yield* ignoreRules(asked.map(({ path, isFolder }) => ({ path: relativeTo(at, path), isFolder })))
        for (const [position, { path }] of asked.entries()) {
          const rule = rules[position]
          if (rule === undefined) continue
          decided.set(path, at === TOP || rule.file?.startsWith("/") ? rule : { ...rule, file: `${at}/${rule.file}` })
        }
      }
      return decided
    })
  }

  private plainBar(found: Found): Bar | undefined {
    const { exclusion, closedSubmodules, hiddenFiles, hiddenFolders, isInGit } = this.picks
    const { path, isFolder } = found
    if (touchesGit(path)) return { by: "git" }
    const rule = exclusion.ruleFor(path, isFolder)
    if (rule !== undefined) return { by: "exclusion", rule }
    const submodule = enclosing(path, closedSubmodules)
    if (submodule !== undefined) return { by: "submodule", at: submodule }
    if (hiddenFiles.has(path) || enclosing(path, hiddenFolders) !== undefined) return { by: "sparse" }
    if (!isInGit) {
      const listed = stepsTo(found).find((step) => isOnDefaultList(nameOf(step.path), step.isFolder))
      return listed && { by: "defaults", at: listed.path }
    }
    const install = installAround(found, this.tracks)
    return install === undefined ? undefined : { by: "install", at: install }
  }

  private repositoryBar({ path }: Found, ground: Ground): Bar | undefined {
    const { owners, folder, isInGit } = this.picks
    const isRepository = (step: RelPath): boolean =>
      ground.kindOf(step) === "folder" && hasGitMarker(under(folder, step)) && !owners.has(step) && !this.tracks(step)
    const at = isInGit ? [...foldersOf(path), path].find(isRepository) : undefined
    return at === undefined ? undefined : { by: "repository", at }
  }
}
