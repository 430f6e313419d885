// Where a change began: the merge base with the branch that it is meant for.

import * as Effect from "effect/Effect"
import { callerTerms } from "../domain/caller.ts"
import { refuse } from "../domain/errors.ts"
import type { RelPath } from "../domain/path.ts"
import { distinct } from "../domain/text.ts"
import { resolveCommit, sidesOf } from "../git/commits.ts"
import { callerGit } from "../git/process.ts"
import { recordsOf } from "../git/records.ts"
import { findRepository, type Repository } from "../git/repository.ts"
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

/** The remote's default branch, else a usual one. A remote's own HEAD is known only in a clone. */
const defaultBranch = ({ git, folder }: Repository): Selecting<string | undefined> =>
  Effect.map(
    git.run(folder, ["for-each-ref", "--format=%(refname) %(symref)", "refs/remotes/*/HEAD", ...USUAL_BRANCHES]),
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

export const branchPoint: GitService["branchPoint"] = (localPath, base, head = "HEAD") =>
  Effect.gen(function* () {
    const { folder } = yield* findPlace(localPath)
    const terms = yield* callerTerms
    const repository = yield* findRepository(yield* callerGit, folder)
    if (repository === undefined)
      return yield* refuse(
        "base",
        `${folder} is not in a git repository. Run git init there, and commit the code as it was.`,
      )
    if ((yield* resolveCommit(repository, head)) === undefined)
      return yield* refuse("base", `${head} names no commit in ${repository.top}. Commit the code as it was.`)
    const branch = base ?? (yield* defaultBranch(repository)) ?? head
    const revision = branch === head || sidesOf(branch) ? branch : `${branch}...${head}`
    return yield* Effect.as(requireCommit({ terms, revisionField: "base" }, repository, revision), revision)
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
