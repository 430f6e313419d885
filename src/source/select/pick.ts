import { join } from "node:path"
import * as Effect from "effect/Effect"
import type { Caller } from "../../domain/caller.ts"
import { CLOSED_FOLDER } from "../../domain/entry.ts"
import { TOP } from "../../domain/path.ts"
import type { LocalPlace, Selection } from "../../domain/selection.ts"
import { Tree } from "../../domain/tree.ts"
import { callerGit } from "../../git/process.ts"
import { findRepository, nearestMarker, type Repository } from "../../git/repository.ts"
import { revisionFiles } from "../../git/revision.ts"
import { readStaged, type Staged } from "../../git/status.ts"
import { CommitPicks } from "./commit.ts"
import { pickFromDisk } from "./disk.ts"
import { IGNORE_FILE, loadExclusion } from "./exclusion.ts"
import { type Picking, Picks } from "./picks.ts"
import { findPlace, realFolder } from "./place.ts"
import { Premises } from "./premises.ts"
import {
  type Asked,
  checkFileNotExcluded,
  checkNotIgnored,
  checkOneFile,
  checkOutsideGit,
  checkPrune,
  parseAlsoPaths,
  requireCommit,
} from "./refusals.ts"
import { Rules } from "./rules.ts"
import { loadIndex } from "./worktree.ts"

/** All that picking found out. A selection is made of it, and `why` explains by it. */
export interface Picked {
  readonly asked: Asked
  readonly place: LocalPlace
  readonly mode: Selection["mode"]
  readonly picks: Picks
  readonly commit: CommitPicks
  readonly commitSha: string | undefined
  readonly fixed: Tree
  readonly rules: Rules
  /** Only for a whole working tree. */
  readonly staged: Staged | undefined
}

const findOwnRepository = (
  asked: Asked,
  place: LocalPlace,
  premises: Premises,
): Picking<Repository | undefined, Caller> =>
  Effect.gen(function* () {
    const marker = nearestMarker(place.folder)
    premises.require(() => realFolder(place.given) === place.folder && nearestMarker(place.folder) === marker)
    premises.willRead([join(place.folder, IGNORE_FILE)])
    const repository = yield* findRepository(yield* callerGit, place.folder)
    if (repository !== undefined) return repository
    // A `.git` that is still being made becomes a repository with no further sign.
    if (marker !== undefined) premises.willRead(["HEAD", "config"].map((name) => join(marker, ".git", name)))
    return yield* Effect.as(checkOutsideGit(asked, place), undefined)
  })

const modeOf = ({ request }: Asked, place: LocalPlace, isInGit: boolean): Selection["mode"] => {
  if (place.file !== undefined) return "file"
  if (request.commit !== undefined) return "commit"
  return request.alsoPaths?.length ? "paths" : isInGit ? "worktree" : "folder"
}

/** Gives the id of the commit, if one is asked for. */
const pickCommit = (
  asked: Asked,
  picks: Picks,
  commit: CommitPicks,
  repository: Repository | undefined,
): Picking<string | undefined> =>
  Effect.gen(function* () {
    const revision = asked.request.commit
    if (repository === undefined || revision === undefined) return undefined
    const files = revisionFiles(repository, revision)
    if (files === undefined) picks.premises.expire()
    else picks.premises.willRead(files)
    const sha = yield* requireCommit(asked, repository, revision)
    // What a sparse checkout hides is protected in dest, and comes from the commit even in a named folder.
    if (asked.revisionField === "commit" && repository.config.isOn("core.sparsecheckout"))
      yield* loadIndex(picks, TOP, repository)
    yield* commit.add({ repository, commit: sha, at: TOP })
    return sha
  })

/** The one way in which files are picked: from a commit, then from the disk. Either part may be empty. */
export const pick = (asked: Asked): Picking<Picked, Caller> =>
  Effect.gen(function* () {
    const { request, terms } = asked
    const premises = new Premises()
    const place = yield* findPlace(request.localPath)
    const { folder, file } = place
    yield* file === undefined ? checkPrune(asked) : checkOneFile(asked, place)
    const named = file === undefined ? yield* parseAlsoPaths(asked, place) : [file]
    const repository = file === undefined ? yield* findOwnRepository(asked, place, premises) : undefined
    const exclusion = yield* loadExclusion(place, request.exclude ?? [], terms)
    if (file !== undefined) yield* checkFileNotExcluded(asked, exclusion, file)

    const mode = modeOf(asked, place, repository !== undefined)
    const scope = new Set(mode === "worktree" || mode === "folder" ? [TOP] : named)
    const picks = new Picks(folder, scope, request.includeIgnored ?? false, exclusion, premises)
    const commit = new CommitPicks(picks, request.submodules ?? false)
    const commitSha = yield* pickCommit(asked, picks, commit, repository)
    const staging = mode === "worktree" && repository ? readStaged(repository) : Effect.succeed(undefined)
    const [, staged] = yield* Effect.all([pickFromDisk(picks, repository), staging], { concurrency: 2 })

    for (const path of picks.emptyFolders) commit.entries.set(path, CLOSED_FOLDER)
    const fixed = Tree.of(commit.entries)
    if (fixed.size + picks.fromDisk.size === 0) yield* checkNotIgnored(asked, picks)
    return { asked, place, mode, picks, commit, commitSha, fixed, rules: new Rules(picks, fixed), staged }
  })
