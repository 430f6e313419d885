import { existsSync, mkdtempSync, readdirSync, realpathSync } from "node:fs"
import { dirname, join, relative, resolve } from "node:path"
import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { Environment } from "../domain/caller.ts"
import { type FsError, GitError } from "../domain/errors.ts"
import type { RelPath } from "../domain/path.ts"
import { isAbsence, removeAll } from "../fs/disk.ts"
import { userHome } from "../fs/home.ts"
import { onDisk } from "../fs/service.ts"
import { type GitRunner, gitFailure } from "./process.ts"
import { recordsOf } from "./records.ts"

/** Git's settings. Keys are in lower case, but for the middle part of one that has three. */
export class GitSettings {
  constructor(
    private readonly values: ReadonlyMap<string, string>,
    /** Where they came from, counted from the top of the working tree. */
    readonly files: ReadonlyArray<string>,
  ) {}

  get(key: string): string | undefined {
    return this.values.get(key)
  }

  isOn(key: string, usual = false): boolean {
    const value = this.get(key)
    return value === undefined ? usual : /^(true|yes|on|[1-9]\d*)$/i.test(value)
  }

  matching(keys: RegExp): Array<[string, string]> {
    return [...this.values].filter(([key]) => keys.test(key))
  }
}

const readConfig = (git: GitRunner, folder: string): Effect.Effect<GitSettings, GitError> =>
  Effect.map(git.run(folder, ["config", "--list", "--show-origin", "-z"]), ({ stdout }) => {
    const records = recordsOf(stdout)
    const values = new Map<string, string>()
    const files = new Set<string>()
    for (let at = 0; at + 1 < records.length; at += 2) {
      const [origin, setting] = records.slice(at, at + 2) as [string, string]
      const [key, ...lines] = setting.split("\n") as [string, ...Array<string>]
      values.set(key, lines.length === 0 ? "true" : lines.join("\n"))
      if (origin.startsWith("file:")) files.add(origin.slice("file:".length))
    }
    return new GitSettings(values, [...files])
  })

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
    const [places, config] = yield* Effect.all([findPlaces(git, folder), readConfig(git, folder)], { concurrency: 2 })
    if (places?.[0] !== marker) yield* failIfDamaged(git, marker)
    if (places === undefined) return undefined
    const [top, gitDir, commonDir] = places.map((place) => resolve(folder, place)) as [string, string, string]
    return { git, folder, top, prefix: relative(top, folder) as RelPath, gitDir, commonDir, config }
  })

/** The submodule that is checked out at `folder`. In one that is not initialised, git would answer for its parent. */
export const findSubmodule = (git: GitRunner, folder: string): Effect.Effect<Repository | undefined, GitError> =>
  hasGitMarker(folder)
    ? Effect.map(findRepository(git, folder), (found) => (found?.top === folder ? found : undefined))
    : Effect.succeed(undefined)

export const isShallow = ({ commonDir }: Repository): boolean => existsSync(join(commonDir, "shallow"))

const userFile = (env: Environment, name: string): string =>
  join(env.XDG_CONFIG_HOME || join(userHome(env), ".config"), "git", name)

const configuredFile = ({ config, top, git }: Repository, key: string, usual: string): string =>
  resolve(top, config.get(key)?.replace(/^~(?=\/)/, () => userHome(git.caller.env)) || userFile(git.caller.env, usual))

/** The ignore rules that lie outside the working tree: the user's, then the repository's. */
export const outerIgnoreFiles = (repository: Repository): [string, string] => [
  configuredFile(repository, "core.excludesfile", "ignore"),
  join(repository.commonDir, "info/exclude"),
]

export const outerAttributeFiles = (repository: Repository): Array<string> => [
  "/etc/gitattributes",
  configuredFile(repository, "core.attributesfile", "attributes"),
  join(repository.commonDir, "info/attributes"),
]

/** The files that git's settings come from, or would if they existed. */
export const configFiles = ({ git, config, top, gitDir, commonDir }: Repository): Array<string> => [
  ...config.files.map((file) => resolve(top, file)),
  git.caller.env.GIT_CONFIG_GLOBAL ?? join(userHome(git.caller.env), ".gitconfig"),
  userFile(git.caller.env, "config"),
  join(commonDir, "config"),
  join(gitDir, "config.worktree"),
]

/** An empty private folder that lasts as long as the scope. */
export const scratchFolder = ({ git }: Repository): Effect.Effect<string, FsError, Scope.Scope> =>
  Effect.acquireRelease(
    onDisk(() => realpathSync(mkdtempSync(join(git.caller.env.TMPDIR || "/tmp", "boxsync-")))),
    (folder) => Effect.ignore(onDisk(() => removeAll(folder))),
  )

/** The environment in which git takes `workTree` for the repository's working tree. */
export const withWorkTree = ({ gitDir }: Repository, workTree: string): Record<string, string> => ({
  GIT_DIR: gitDir,
  GIT_WORK_TREE: workTree,
})
