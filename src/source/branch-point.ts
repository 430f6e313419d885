// Where a change began: the merge base with the branch that it is meant for.

import * as Effect from "effect/Effect"
import { type Caller, callerTerms } from "../domain/caller.ts"
import { refuse } from "../domain/errors.ts"
import type { RelPath } from "../domain/path.ts"
import { distinct } from "../domain/text.ts"
import { resolveCommit, sidesOf } from "../git/commits.ts"
import { callerGit, type GitRunner } from "../git/process.ts"
import { recordsOf } from "../git/records.ts"
import { findRepository } from "../git/repository.ts"
import type { GitService } from "../git/service.ts"
import type { Selecting } from "./select/draft.ts"
import { findPlace } from "./select/place.ts"
import { requireCommit } from "./select/refusals.ts"

const USUAL_BRANCHES = [
  "refs/remotes/origin/main",
  "refs/remotes/origin/master",
  "refs/heads/main",
  "refs/heads/master",
]

/** A failure is an answer, since `requireSound` finds better words for it. */
const ASKING = { answers: [1, 128] }

/** The remote's default branch, else a usual one. A remote's own HEAD is known only in a clone. */
const defaultBranch = (git: GitRunner, folder: string): Selecting<string | undefined> =>
  Effect.map(
    git.run(
      folder,
      ["for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/*/HEAD", ...USUAL_BRANCHES],
      ASKING,
    ),
    ({ stdout }) => {
      const refs = new Map(
        stdout
          .toString()
          .split("\n")
          .map((line) => line.split(" ") as [string, string]),
      )
      const ofRemotes = [refs.get("refs/remotes/origin/HEAD"), ...refs.values()]
      const found = ofRemotes.find(Boolean) ?? USUAL_BRANCHES.find((name) => refs.has(name))
      return found?.replace(/^refs\/(?:heads|remotes)\//, "")
    },
  )

const requireSound = (git: GitRunner, folder: string, head: string, revision: string): Selecting<void, Caller> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    const repository = yield* findRepository(git, folder)
    if (repository === undefined)
      return yield* refuse(
        "base",
        `${folder} is not in a git repository. Run git init there, and commit the code as it was.`,
      )
    if ((yield* resolveCommit(repository, head)) === undefined)
      return yield* refuse("base", `${head} names no commit in ${repository.top}. Commit the code as it was.`)
    yield* requireCommit({ terms, revisionField: "base" }, repository, revision)
  })

export const branchPoint: GitService["branchPoint"] = (localPath, base, head = "HEAD") =>
  Effect.gen(function* () {
    const { folder } = yield* findPlace(localPath)
    const git = yield* callerGit
    const branch = base ?? (yield* defaultBranch(git, folder)) ?? head
    const revision = branch === head || sidesOf(branch) ? branch : `${branch}...${head}`
    // Every check asks, so the usual case takes one start of git, and not seven.
    const finding = git.run(folder, ["merge-base", "--end-of-options", branch, head], ASKING)
    if (base !== undefined || (yield* finding).code !== 0) yield* requireSound(git, folder, head, revision)
    return revision
  })

export const trackedChanges: GitService["trackedChanges"] = (folder, since, until) =>
  Effect.gen(function* () {
    const git = yield* callerGit
    const how = ["-z", "--no-renames"]
    const committed = yield* git.run(folder, ["diff-tree", "-r", "--name-only", ...how, since, until ?? "HEAD"])
    // `git diff` would rewrite the index.
    const status = ["--no-optional-locks", "status", "--porcelain", "--untracked-files=no", ...how]
    const uncommitted = until === undefined ? recordsOf((yield* git.run(folder, status)).stdout) : []
    return distinct([...recordsOf(committed.stdout), ...uncommitted.map((record) => record.slice(3))]) as Array<RelPath>
  })
