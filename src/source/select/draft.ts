import * as Effect from "effect/Effect"
import type { GitError, InvalidRequestError } from "../../domain/errors.ts"
import { MOST_FILES } from "../../domain/limits.ts"
import { child, enclosing, foldersOf, type RelPath, TOP } from "../../domain/path.ts"
import type { FoundPath, SelectError } from "../../domain/selection.ts"
import { type DiskKind, DiskView } from "../../fs/disk-view.ts"
import { onDisk } from "../../fs/service.ts"
import { type IgnoreRules, ignoreRules } from "../../git/ignore.ts"
import type { GitIndex } from "../../git/index-file.ts"
import { isUndecodable, spellOut } from "../../git/records.ts"
import type { Repository } from "../../git/repository.ts"
import { listIgnored } from "../../git/worktree.ts"
import type { Exclusion } from "./exclusion.ts"
import { Freshness } from "./freshness.ts"

export type Selecting<A = void, R = never> = Effect.Effect<A, InvalidRequestError | SelectError, R>

/** The repository, or a submodule, that files are picked from. */
export interface OwningRepository {
  readonly repository: Repository
  readonly ignoreRules: IgnoreRules
  index?: GitIndex
}

export const checkName = (path: RelPath): void => {
  if (isUndecodable(path))
    throw new Error(`The name ${spellOut(path)} is not UTF-8. Rename it (with git mv if it is tracked), or exclude it.`)
}

export const checkCount = (count: number): void => {
  if (count > MOST_FILES)
    throw new Error(`One sync takes at most ${MOST_FILES} files. Ignore or exclude large folders, or sync a subfolder.`)
}

/** What selecting has found so far. Paths count from `folder`. */
export class Draft {
  readonly fromDisk = new Map<RelPath, boolean | undefined>()
  /** The ignored files that `include` has picked. */
  readonly included = new Set<RelPath>()
  readonly excluded = new Set<string>()
  /** The repository (at `TOP`) and its submodules, by path. It is empty outside git. */
  readonly owners = new Map<RelPath, OwningRepository>()
  readonly nestedRepositories = new Set<RelPath>()
  /** Submodules whose files do not go. */
  readonly closedSubmodules = new Set<RelPath>()
  /** The closed submodules that are empty folders in the working tree, and are sent as such. */
  readonly emptyFolders = new Set<RelPath>()
  /** The files that a sparse checkout hides, and the folders of which it hides every tracked file. */
  readonly hiddenFiles = new Set<RelPath>()
  readonly hiddenFolders = new Set<RelPath>()
  readonly disk: DiskView
  /** Of the repository's index and HEAD. They are apart from the rest, since their changes can often be followed. */
  indexFreshness = new Freshness()
  private readonly isWhole: boolean
  /** The paths of the scope, and the folders that lead to them. */
  readonly named: ReadonlySet<RelPath>

  constructor(
    readonly folder: string,
    /** The paths that come from the disk. */
    readonly scope: ReadonlySet<RelPath>,
    readonly includesIgnored: boolean,
    readonly exclusion: Exclusion,
    readonly freshness: Freshness,
  ) {
    this.disk = new DiskView(folder)
    this.isWhole = scope.has(TOP)
    this.named = new Set([...scope].flatMap((path) => [...foldersOf(path), path]))
  }

  get isInGit(): boolean {
    return this.owners.size > 0
  }

  /** The paths of the scope that are of this kind on the disk. */
  inScope(kind: DiskKind): Selecting<Array<RelPath>> {
    return onDisk(() => [...this.scope].filter((path) => this.disk.kindOf(path) === kind))
  }

  covers(path: RelPath): boolean {
    return this.isWhole || enclosing(path, this.scope) !== undefined
  }

  /** Whether anything in scope may lie in this folder. */
  reaches(folder: RelPath): boolean {
    return folder === TOP || this.covers(folder) || this.named.has(folder)
  }

  /** As `reaches`, and the folder is not excluded. */
  wants(folder: RelPath): boolean {
    return this.reaches(folder) && this.exclusion.ruleFor(folder, true) === undefined
  }

  take(path: RelPath, executable?: boolean): void {
    if (!this.covers(path)) return
    if (this.exclusion.ruleFor(path, false) !== undefined) return void this.excluded.add(path)
    checkName(path)
    checkCount(this.fromDisk.size + 1)
    this.fromDisk.set(path, executable)
  }

  /** Whether to look inside this folder. An excluded one is noted. */
  enters(folder: RelPath): boolean {
    if (!this.reaches(folder)) return false
    const isExcluded = this.exclusion.ruleFor(folder, true) !== undefined
    if (isExcluded) this.excluded.add(`${folder}/`)
    else checkName(folder)
    return !isExcluded
  }

  isListedAsExcluded({ path, isFolder }: FoundPath): boolean {
    return this.excluded.has(isFolder ? `${path}/` : path) || foldersOf(path).some((at) => this.excluded.has(`${at}/`))
  }

  /** What the repository and its submodules ignore. A folder that is wholly so is one path. */
  listIgnored(): Effect.Effect<Array<FoundPath>, GitError> {
    const ignoredIn = ([at, { repository }]: [RelPath, OwningRepository]): Effect.Effect<Array<FoundPath>, GitError> =>
      Effect.map(listIgnored(repository), (names) =>
        names.map((name) => ({ path: child(at, name.replace(/\/$/, "")), isFolder: name.endsWith("/") })),
      )
    return Effect.map(Effect.forEach(this.owners, ignoredIn, { concurrency: 4 }), (lists) => lists.flat())
  }

  addOwner(at: RelPath, repository: Repository): OwningRepository {
    const owner = this.owners.get(at) ?? { repository, ignoreRules: ignoreRules(repository) }
    this.owners.set(at, owner)
    this.freshness.didRead(repository.outerFiles.settings)
    return owner
  }
}
