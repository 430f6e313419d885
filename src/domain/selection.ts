import type * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { FsError, GitError } from "./errors.ts"
import type { RelPath } from "./path.ts"
import type { Project } from "./project.ts"
import type { SyncRequest } from "./sync-request.ts"
import type { Tree } from "./tree.ts"
import type { BaselineAhead } from "./verdict.ts"

/** The fields of a request that decide what is selected, and whether it may be. */
export type Choice = Pick<
  SyncRequest,
  | "localPath"
  | "commit"
  | "alsoPaths"
  | "includeIgnored"
  | "include"
  | "exclude"
  | "submodules"
  | "prune"
  | "baseline"
  | "baselineCopy"
> & {
  /** For a baseline: the revision of the tree that it is compared with. The default is HEAD. */
  readonly head?: string | undefined
  /** A subfolder whose own `.boxsyncignore` counts too, as do those above it. */
  readonly within?: RelPath | undefined
}

/** The field of the request that a choice's `commit` came from. Refusals name it. */
export type RevisionField = "commit" | "baseline"

/** What `localPath` names. */
export interface LocalPlace {
  /** `localPath`, made absolute. */
  readonly given: string
  /** The real folder that it is or, for one file, lies in. */
  readonly folder: string
  readonly file?: RelPath
}

/** A path that was found on either side. A link is no folder. */
export interface FoundPath {
  readonly path: RelPath
  readonly isFolder: boolean
  /** On the box: a sync wrote this file, and it has not changed since. */
  readonly isOurs?: boolean
}

/** Where to read an entry: the absolute path of a file or link, or the bytes themselves. */
export type ContentSource = string | Buffer

export type SelectError = GitError | FsError

/** What selecting noticed, for the result and its notes. Lists are sorted. */
export interface SelectionFacts {
  readonly commitSha?: string
  readonly ahead?: BaselineAhead
  /** What `exclude` and `.boxsyncignore` kept home. A folder that was not entered ends in `/`. */
  readonly excluded: ReadonlyArray<string>
  /** Untracked repositories and worktrees that stayed home. */
  readonly nestedRepositories: ReadonlyArray<RelPath>
  /** How many tracked files a sparse checkout hides. */
  readonly hiddenBySparse: number
  /** Submodules that went as empty folders because `submodules` was not given. */
  readonly submodulesLeftEmpty: ReadonlyArray<RelPath>
  readonly submodules: ReadonlyArray<{ readonly path: RelPath; readonly commit: string }>
  readonly submodulesMissing: ReadonlyArray<{ readonly path: RelPath; readonly reason: string }>
  /** LFS files whose content is not present locally, so that the pointer goes. */
  readonly lfsPointers: ReadonlyArray<RelPath>
  /** `alsoPaths` entries that neither disk nor git knows. They are refused unless the box has them. */
  readonly unknownPaths: ReadonlyArray<RelPath>
  /** `alsoPaths` entries that are folders which git ignores, so that nothing in them goes. */
  readonly ignoredFolders: ReadonlyArray<RelPath>
}

/** A change to one of these can change what is selected, or what git says of it. */
export const RULE_FILES: ReadonlySet<string> = new Set([
  ".git",
  ".gitignore",
  ".gitattributes",
  ".gitmodules",
  ".boxsyncignore",
])

/** The rules that keep files home and protect them, as they were at one moment. */
export interface RulesCopy {
  /** The same for two copies of the same rules. */
  readonly key: string
  /** Whether `exclude` or `.boxsyncignore` matched this file. */
  readonly excludes: (file: RelPath) => boolean
  /** Which of these files were ignored, lay in a nested repository or, outside git, in a folder that tools write. */
  readonly ignored: (files: ReadonlyArray<RelPath>) => Effect.Effect<ReadonlyArray<RelPath>, SelectError>
}

/** The files that a request picks. Every mode hands one of these to the one pipeline. */
export interface Selection {
  /** `paths` is `alsoPaths` alone; `commit` may have `alsoPaths` on top; `folder` is outside git. */
  readonly mode: "worktree" | "folder" | "commit" | "paths" | "file"
  /** The real, absolute folder that paths count from. For one file, the folder that holds it. */
  readonly folder: string
  readonly isInGit: boolean
  /** The top of the repository that `folder` lies in. There is none for one file. */
  readonly repositoryTop: string | undefined
  /** What the project file in `folder` says. */
  readonly project: Project
  /** One sentence on how the files were picked. */
  readonly summary: string
  /**
   * Paths to take from disk, each with its executable bit where git's index decides that. The scan drops those that
   * are absent, are neither file nor link, or lie beyond a link.
   */
  readonly fromDisk: ReadonlyMap<RelPath, boolean | undefined>
  /** Entries that are known without a scan: a commit's files, and submodules that go as empty folders. */
  readonly fixed: Tree
  /** Makes these paths of `fixed` readable for as long as the scope lasts. */
  readonly open: (
    paths: ReadonlyArray<RelPath>,
  ) => Effect.Effect<(path: RelPath) => ContentSource | Promise<ContentSource>, SelectError, Scope.Scope>
  /** Where stale files are sought: the top, the `alsoPaths` alone, or nowhere for one file. */
  readonly staleScope: ReadonlyArray<RelPath>
  /** Which of these unselected box paths are protected, by the rules as they are now. A folder's contents follow it. */
  readonly protects: (found: ReadonlyArray<FoundPath>) => Effect.Effect<ReadonlySet<RelPath>, SelectError>
  /**
   * Of local paths that `fromDisk` lacks: the files that selecting again would pick, and the folders in which it might
   * pick any. It holds for as long as the selection is current.
   */
  readonly admits: (found: ReadonlyArray<FoundPath>) => Effect.Effect<ReadonlySet<RelPath>, SelectError>
  /**
   * False once anything that selecting read may have changed, apart from the files below `folder`: git's index, refs
   * and config, and ignore rules from elsewhere. It costs a few `lstat` calls.
   */
  readonly isCurrent: () => boolean
  /** Whether it is current, or could be made so: a change to git's index that selects no other files is taken in. */
  readonly catchUp: Effect.Effect<boolean, SelectError>
  /** `git status` lines for the scanned tree, sorted. Empty unless the mode is `worktree`. */
  readonly uncommitted: (scanned: Tree) => Effect.Effect<ReadonlyArray<string>, SelectError>
  /** Build settings (`tsconfig*.json`, `.env*`, `*.config.*`) that ignore rules keep home. */
  readonly ignoredSettings: Effect.Effect<ReadonlyArray<RelPath>, SelectError>
  /** Whether this file goes whatever the ignore rules say: it is tracked or named, or ignored files go too. */
  readonly overridesIgnore: (file: RelPath) => boolean
  readonly copyRules: Effect.Effect<RulesCopy, SelectError>
  readonly facts: SelectionFacts
}
