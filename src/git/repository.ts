import { existsSync, mkdtempSync, readdirSync, realpathSync } from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import { type FsError, GitError } from "../domain/errors.ts"
import type { RelPath } from "../domain/path.ts"
import { isAbsence, removeAll } from "../fs/disk.ts"
import { onDisk } from "../fs/service.ts"
import { type GitOptions, type GitRunner, gitFailure } from "./process.ts"
import {
  anchoredPaths,
  findOuterFiles,
  findSystemAttributes,
  type GitSettings,
  type OuterFiles,
  readSettings,
} from "./settings.ts"

/** A git working tree, seen from one of its folders. Paths in and out of git count from that folder. */
export interface Repository {
  readonly git: GitRunner
  readonly folder: string
  readonly top: string
  /** `folder`, counted from `top`. */
  readonly prefix: RelPath
  readonly gitDir: string
  /** Where linked worktrees keep what they share. */
  readonly commonDir: string
  readonly config: GitSettings
  readonly outerFiles: OuterFiles
}

export const hasGitMarker = (folder: string): boolean => existsSync(join(folder, ".git"))

/** The nearest folder, from `folder` upwards, that holds a `.git`. */
export const nearestMarker = (folder: string): string | undefined =>
  hasGitMarker(folder) ? folder : dirname(folder) === folder ? undefined : nearestMarker(dirname(folder))

const PLACES = ["--show-toplevel", "--absolute-git-dir", "--git-common-dir"]

const findPlaces = (git: GitRunner, folder: string): Effect.Effect<ReadonlyArray<string> | undefined, GitError> =>
  Effect.gen(function* () {
    const { code, stdout, stderr } = yield* git.run(folder, ["rev-parse", ...PLACES], { answers: [128] })
    // Dubious ownership and a broken link to a repository have the same code. Walking those would send ignored files.
    if (code !== 0 && stderr.includes("not a git repository (or any")) return undefined
    if (code !== 0) return yield* gitFailure(folder, ["rev-parse"], stderr)
    const lines = stdout.toString().split("\n").slice(0, -1)
    if (lines.length === PLACES.length) return lines
    // A folder's name holds a newline.
    const answers = yield* Effect.forEach(PLACES, (place) => git.run(folder, ["rev-parse", place]))
    return answers.map((answer) => answer.stdout.toString().slice(0, -1))
  })

/** Some tools leave a `.git` that is empty, or holds only hooks. Git itself complains of one that is a bad file. */
const mayHoldHistory = (gitDir: string): boolean => {
  try {
    return readdirSync(gitDir).some((name) => name === "objects" || name === "index")
  } catch (cause) {
    return !isAbsence(cause)
  }
}

/** Git passes over a damaged or unreadable `.git` in silence. Going on without its rules would send ignored files. */
const failIfDamaged = (git: GitRunner, marker: string): Effect.Effect<void, GitError> =>
  Effect.gen(function* () {
    const gitDir = join(marker, ".git")
    if (!mayHoldHistory(gitDir)) return
    // Git also misses a sound repository beyond a mount point or GIT_CEILING_DIRECTORIES, so ask from its own folder.
    const [top, opened] = (yield* findPlaces(git, marker)) ?? []
    if (top === marker || opened === gitDir) return
    const cure = "Check its permissions and its HEAD file, or remove it if it is no repository."
    return yield* new GitError({ message: `git cannot open the repository ${gitDir}. ${cure}` })
  })

/** The repository that the real, absolute `folder` lies in, if any. */
export const findRepository = (git: GitRunner, folder: string): Effect.Effect<Repository | undefined, GitError> =>
  Effect.gen(function* () {
    const marker = nearestMarker(folder)
    if (marker === undefined) return undefined
    const [places, config, systemAttributes] = yield* Effect.all(
      [findPlaces(git, folder), readSettings(git, folder), findSystemAttributes(git, folder)],
      { concurrency: 3 },
    )
    if (places?.[0] !== marker) yield* failIfDamaged(git, marker)
    if (places === undefined) return undefined
    const [top, gitDir, commonDir] = places.map((place) => resolve(folder, place)) as [string, string, string]
    const outerFiles = yield* findOuterFiles(git, { top, gitDir, commonDir }, config, systemAttributes)
    return { git, folder, top, prefix: relative(top, folder) as RelPath, gitDir, commonDir, config, outerFiles }
  })

/** The submodule that is checked out at `folder`. In one that is not initialised, git would answer for its parent. */
export const findSubmodule = (git: GitRunner, folder: string): Effect.Effect<Repository | undefined, GitError> =>
  hasGitMarker(folder)
    ? Effect.map(findRepository(git, folder), (found) => (found?.top === folder ? found : undefined))
    : Effect.succeed(undefined)

export const isShallow = ({ commonDir }: Repository): boolean => existsSync(join(commonDir, "shallow"))

/** An empty private folder that lasts as long as the scope. */
export const scratchFolder = ({ git }: Repository): Effect.Effect<string, FsError, Scope.Scope> =>
  Effect.acquireRelease(
    onDisk(() => realpathSync(mkdtempSync(join(git.caller.env.TMPDIR || "/tmp", "boxsync-")))),
    (folder) => Effect.ignore(onDisk(() => removeAll(folder))),
  )

/** The options with which git takes `workTree` for the repository's working tree. */
export const withWorkTree = (
  { gitDir, top, config }: Repository,
  workTree: string,
): Required<Pick<GitOptions, "env" | "config">> => ({
  env: { GIT_DIR: gitDir, GIT_WORK_TREE: workTree, GIT_FLUSH: "0" },
  config: anchoredPaths(config, top),
})
