import * as Effect from "effect/Effect"
import type { GitError } from "../../domain/errors.ts"
import { asLines } from "../../fs/git-folder.ts"
import { fetchLacking } from "../commits.ts"
import type { Repository } from "../repository.ts"

/** A partial clone fetches what these commits hold: first the trees that it lacks, which then tell of the blobs. */
export const fetchAllOf = (repository: Repository, commits: ReadonlyArray<string>): Effect.Effect<void, GitError> => {
  const round = fetchLacking(repository, asLines(commits))
  return Effect.andThen(round, round)
}
