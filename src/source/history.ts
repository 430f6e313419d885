// The git side of a selection: whether it may go, where the checkout stands, and how to tell that it has moved on.
import { existsSync } from "node:fs"
import { join } from "node:path"
import * as Effect from "effect/Effect"
import { type Caller, callerTerms } from "../domain/caller.ts"
import { type InvalidRequestError, refuse } from "../domain/errors.ts"
import type { History, IndexState } from "../domain/history.ts"
import type { RelPath } from "../domain/path.ts"
import type { LocalPlace, SelectError, Selection } from "../domain/selection.ts"
import type { SyncRequest } from "../domain/sync-request.ts"
import { someOf } from "../domain/text.ts"
import type { Terms } from "../domain/voice.ts"
import { keyOf } from "../fs/disk.ts"
import { readShallow } from "../fs/git-folder.ts"
import { revisionFiles } from "../git/commits.ts"
import { hasFilters, listEdited, readIndexState } from "../git/history/index-state.ts"
import { type Position, readPosition } from "../git/history/position.ts"
import { makeUpdate } from "../git/history/update.ts"
import { callerGit } from "../git/process.ts"
import { spellOut } from "../git/records.ts"
import { findRepository, type Repository } from "../git/repository.ts"
import { IGNORE_FILE, loadExclusion } from "./select/exclusion.ts"
import { Freshness } from "./select/freshness.ts"

type HistoryRequest = Pick<SyncRequest, "git" | "exclude" | "baseline">

type ReadingHistory<A> = Effect.Effect<A, InvalidRequestError | SelectError, Caller>

const whyNotWhole = ({ mode, folder, repositoryTop }: Selection, terms: Terms): string => {
  if (mode === "file") return "this is one file. Sync its repository's top folder"
  if (repositoryTop === undefined) return `${folder} is in none. Run git init there`
  if (mode === "paths")
    return `${terms.field("alsoPaths")} alone sends a part of one. Add ${terms.set({ commit: "HEAD" })}`
  return `${folder} is a part of one. Sync ${repositoryTop}`
}

const findWhole = (selection: Selection, terms: Terms): ReadingHistory<Repository> =>
  Effect.gen(function* () {
    const { mode, folder, repositoryTop } = selection
    const isWhole = repositoryTop === folder && (mode === "worktree" || mode === "commit")
    const repository = isWhole ? yield* findRepository(yield* callerGit, folder) : undefined
    const name = terms.field("git")
    return (
      repository ??
      (yield* refuse(
        "git",
        `${name} needs a whole repository, and ${whyNotWhole(selection, terms)}, or leave ${name} out.`,
      ))
    )
  })

const checkUnneeded = (paths: ReadonlyArray<string>, terms: Terms): Effect.Effect<void, InvalidRequestError> =>
  paths.length === 0
    ? Effect.void
    : refuse(
        "git",
        `Git on the box cannot answer as it does here without ${someOf(paths.map(spellOut))}, which ${terms.field("exclude")} or ${IGNORE_FILE} keeps home. ` +
          `An excluded file must be the same on disk, in the index, at HEAD and at the merge base, and be no .gitattributes. Stop excluding it, or pass ${terms.set({ git: false })}.`,
      )

/** A commit's index is its tree. Files that go on top of it count as edited. */
const indexAtCommit = (repository: Repository, { fromDisk }: Selection): IndexState => ({
  rows: [],
  intentToAdd: [],
  skipWorktree: [],
  assumeUnchanged: [],
  editedFiltered: hasFilters(repository) ? [...fromDisk.keys()].sort() : undefined,
})

const readStanding = (
  repository: Repository,
  selection: Selection,
  { baseline }: HistoryRequest,
): ReadingHistory<readonly [Position, IndexState]> =>
  Effect.gen(function* () {
    const position = yield* readPosition(repository, selection.facts.commitSha, baseline)
    const isCommit = selection.mode === "commit"
    return [
      position,
      isCommit ? indexAtCommit(repository, selection) : yield* readIndexState(repository, position),
    ] as const
  })

/** Asks git again only once one of its files has changed. */
const watchStanding = (
  repository: Repository,
  { bases }: Position,
  isSame: ReadingHistory<boolean>,
): History["hasMoved"] => {
  const revisions = ["HEAD", ...bases.flatMap(({ name }) => name ?? [])]
  let freshness: Freshness | undefined
  return Effect.suspend(() => {
    if (freshness?.isCurrent()) return Effect.succeed(false)
    freshness = new Freshness()
    freshness.willRead([join(repository.gitDir, "index"), join(repository.commonDir, "refs/tags/")])
    for (const revision of revisions) freshness.willRead(revisionFiles(repository, revision))
    // The sync will meet the same trouble, and tell of it.
    return Effect.match(isSame, { onSuccess: (same) => !same, onFailure: () => true })
  })
}

export const history = (request: HistoryRequest, place: LocalPlace, selection: Selection): ReadingHistory<History> =>
  Effect.gen(function* () {
    const terms = yield* callerTerms
    const repository = yield* findWhole(selection, terms)
    const { folder } = repository
    const standing = readStanding(repository, selection, request)
    const [position, index] = yield* standing

    const hasRules = !!request.exclude?.length || existsSync(join(folder, IGNORE_FILE))
    const exclusion = yield* loadExclusion(place, request.exclude ?? [], terms)
    const isExcluded = (path: RelPath, isFolder: boolean): boolean => exclusion.ruleFor(path, isFolder) !== undefined
    const edited = hasRules && selection.mode === "worktree" ? yield* listEdited(repository) : []
    const touched = new Set([...index.rows.map((row) => row[3]), ...index.intentToAdd, ...edited] as Array<RelPath>)
    yield* checkUnneeded([...touched].filter((path) => isExcluded(path, false)).sort(), terms)

    const key = keyOf(position, index)
    const isFull = request.git === "full"
    const source = { repository, position, index, isFull, isExcluded: hasRules ? isExcluded : undefined }
    return {
      stamp: keyOf(key, isFull, exclusion.key, readShallow(repository.commonDir)),
      hasMoved: watchStanding(
        repository,
        position,
        Effect.map(standing, (now) => keyOf(...now) === key),
      ),
      updateFor: (held, snapshot) =>
        makeUpdate({ ...source, snapshot, checkUnneeded: (paths) => checkUnneeded(paths, terms) }, held),
    }
  })
