import * as Effect from "effect/Effect"
import { GitError } from "../domain/errors.ts"
import { isWithin, parentOf, type RelPath, relativeTo } from "../domain/path.ts"
import { printable } from "../domain/text.ts"
import { NODE_MODULES } from "../ecosystems/node/lockfiles.ts"
import { resolveCommit } from "./commits.ts"
import { LITERAL } from "./process.ts"
import { pathspecs, recordsOf } from "./records.ts"
import type { Repository } from "./repository.ts"

const UNREADABLE = /^warning: (?:could not open directory|unable to access) '/m

/** The path and the reason in the rest of such a warning. Git cuts a message off at 4,096 bytes, also within the path. */
const parseWarning = (rest: string): [RelPath, string] => {
  const [, path, reason] = /^(.*?)\/?': ([^\n]*)/s.exec(rest) ?? []
  return reason === undefined ? [parentOf(rest as RelPath), "a path in it is too long"] : [path as RelPath, reason]
}

const warningsIn = (stderr: string): Array<[RelPath, string]> => stderr.split(UNREADABLE).slice(1).map(parseWarning)

/** A folder went between git finding it and opening it, as during a checkout. The listing is then made again. */
const VANISHED = /^(No such file or directory|Not a directory)/
const MOST_LISTINGS = 8
const PAUSE_MS = 25

/** Git never obeys a `.gitignore` that is a link, and it also looks for files of the user's that need not exist. */
const isHarmless = (path: string, reason: string): boolean =>
  reason.includes("symbolic links") || /attributes$|^\/.*\/git\/(ignore|config)$/.test(path)

/** Git only warns about a folder or an ignore file that it cannot read, which would leave its answer wrong. */
export const failIfUnreadable = (
  { prefix, top }: Repository,
  stderr: string,
  matters: (path: RelPath) => boolean = () => true,
): Effect.Effect<void, GitError> => {
  for (const [path, reason] of warningsIn(stderr)) {
    const isInside = isWithin(path, prefix) && !path.startsWith("/")
    if (isHarmless(path, reason) || (isInside && !matters(relativeTo(prefix, path)))) continue
    const cure = "Make it readable, or ignore or exclude the folder."
    return Effect.fail(new GitError({ message: `git cannot read ${printable(path)} in ${top}: ${reason}. ${cure}` }))
  }
  return Effect.void
}

export interface UntrackedQuery {
  readonly within: ReadonlyArray<RelPath>
  /** A name that git need not look into. */
  readonly skipping?: string | undefined
  /** Whether it matters that this path cannot be read. */
  readonly matters: (path: RelPath) => boolean
}

/** Untracked files that no rule ignores. A nested repository is one path that ends in `/`. */
export const listUntracked = (repository: Repository, query: UntrackedQuery): Effect.Effect<Array<string>, GitError> =>
  Effect.gen(function* () {
    if (query.within.length === 0) return []
    const skip = query.skipping === undefined ? [] : ["--exclude", query.skipping]
    const args = ["ls-files", "-z", "--others", "--exclude-standard", ...skip, ...pathspecs(query.within)]
    for (let tries = 1; ; tries++) {
      const { stdout, stderr } = yield* repository.git.run(repository.folder, args, { env: LITERAL, listsFiles: true })
      const vanished = warningsIn(stderr).find(([, reason]) => VANISHED.test(reason))
      if (vanished === undefined)
        return yield* Effect.as(failIfUnreadable(repository, stderr, query.matters), recordsOf(stdout))
      if (tries === MOST_LISTINGS) {
        const cure = "Wait for what removes them to end, or ignore that folder."
        return yield* new GitError({
          message: `Folders such as ${printable(vanished[0])} kept vanishing while git listed ${repository.top}. ${cure}`,
        })
      }
      yield* Effect.sleep(tries * PAUSE_MS)
    }
  })

/** Untracked files that a rule ignores, and `node_modules`. A folder that is wholly so is one path that ends in `/`. */
export const listIgnored = ({ git, folder }: Repository): Effect.Effect<Array<string>, GitError> =>
  Effect.map(
    git.run(folder, ["ls-files", "-z", "-o", "--ignored", "--exclude-standard", "-x", NODE_MODULES, "--directory"]),
    ({ stdout }) => recordsOf(stdout),
  )

/** How the index differs from HEAD: git's letter by path. */
export type StagedChanges = ReadonlyMap<RelPath, string>

const stagedSince = ({ git, folder }: Repository, tree: string): Effect.Effect<StagedChanges, GitError> => {
  const how = ["--cached", "--name-status", "--no-renames", "--relative", "-z"]
  return Effect.map(git.run(folder, ["diff-index", ...how, "--ignore-submodules=none", tree, "--"]), ({ stdout }) => {
    const records = recordsOf(stdout)
    const staged = new Map<RelPath, string>()
    for (let at = 0; at + 1 < records.length; at += 2) staged.set(records[at + 1] as RelPath, records[at] as string)
    return staged
  })
}

export const readStaged = (repository: Repository): Effect.Effect<StagedChanges, GitError> =>
  Effect.catchAll(stagedSince(repository, "HEAD"), (failure) =>
    Effect.gen(function* () {
      if ((yield* resolveCommit(repository, "HEAD")) !== undefined) return yield* failure
      // Before the first commit, everything in the index is new.
      const emptyTree = yield* repository.git.run(repository.folder, ["hash-object", "-t", "tree", "--stdin"])
      return yield* stagedSince(repository, emptyTree.stdout.toString().trim())
    }),
  )

/** The codes of `git status` by path, for at least these paths. A file that `git rm --cached` left behind has two. */
export const readStatus = (
  { git, folder, prefix }: Repository,
  paths: ReadonlyArray<RelPath>,
): Effect.Effect<ReadonlyMap<RelPath, ReadonlyArray<string>>, GitError> =>
  Effect.map(
    git.run(folder, ["status", "--porcelain", "-z", "--no-renames", "-uall", ...pathspecs(paths)], { env: LITERAL }),
    ({ stdout }) => {
      const codes = new Map<RelPath, Array<string>>()
      for (const record of recordsOf(stdout)) {
        const path = relativeTo(prefix, record.slice(3) as RelPath)
        codes.set(path, [...(codes.get(path) ?? []), record.slice(0, 2)])
      }
      return codes
    },
  )
