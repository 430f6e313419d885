import { join } from "node:path"
import * as Effect from "effect/Effect"
import { type Caller, callerTerms } from "../../domain/caller.ts"
import { CLOSED_FOLDER } from "../../domain/entry.ts"
import { enclosing, TOP } from "../../domain/path.ts"
import type { Choice, FoundPath, LocalPlace, RevisionField, Selection } from "../../domain/selection.ts"
import { Tree } from "../../domain/tree.ts"
import type { BaselineAhead } from "../../domain/verdict.ts"
import { commitsAhead, revisionFiles, sidesOf } from "../../git/commits.ts"
import { callerGit } from "../../git/process.ts"
import { findRepository, nearestMarker, type Repository } from "../../git/repository.ts"
import { readStaged } from "../../git/worktree.ts"
import { projectFiles, readProject } from "../project/project.ts"
import { outOf } from "../project/steps.ts"
import { CommitDraft, sourcesOf } from "./commit.ts"
import { loadIndex, pickFromDisk } from "./disk.ts"
import { Draft, type Selecting } from "./draft.ts"
import { foldersWithRules, IGNORE_FILE, loadExclusion } from "./exclusion.ts"
import { type Findings, factsOf, ignoredSettingsOf, summaryOf } from "./facts.ts"
import { followIndex } from "./follow-index.ts"
import { Freshness } from "./freshness.ts"
import { loadInclusion } from "./inclusion.ts"
import { findPlace, realFolder } from "./place.ts"
import {
  checkFileNotExcluded,
  checkNotIgnored,
  checkOneFile,
  checkOutsideGit,
  checkPrune,
  clonedPaths,
  parseAlsoPaths,
  requireCommit,
  type SelectCall,
} from "./refusals.ts"
import { admitsOf, copyRules, SelectionRules } from "./rules.ts"
import { uncommittedOf } from "./uncommitted.ts"

const findOwnRepository = (
  call: SelectCall,
  place: LocalPlace,
  freshness: Freshness,
): Selecting<Repository | undefined, Caller> =>
  Effect.gen(function* () {
    const marker = nearestMarker(place.folder)
    freshness.dependsOn(() => realFolder(place.given) === place.folder && nearestMarker(place.folder) === marker)
    freshness.willRead(foldersWithRules(call.request.within).map((folder) => join(place.folder, folder, IGNORE_FILE)))
    const repository = yield* findRepository(yield* callerGit, place.folder)
    if (repository !== undefined) return repository
    // A `.git` that `git init` is still filling becomes a repository once these files appear.
    if (marker !== undefined) freshness.willRead(["HEAD", "config"].map((name) => join(marker, ".git", name)))
    return yield* Effect.as(checkOutsideGit(call, place), undefined)
  })

const modeOf = ({ request }: SelectCall, place: LocalPlace, isInGit: boolean): Selection["mode"] => {
  if (place.file !== undefined) return "file"
  if (request.commit !== undefined) return "commit"
  return request.alsoPaths?.length ? "paths" : isInGit ? "worktree" : "folder"
}

/** Gives the id of the commit, if one is asked for. */
const pickCommit = (
  call: SelectCall,
  draft: Draft,
  commit: CommitDraft,
  repository: Repository | undefined,
): Selecting<string | undefined> =>
  Effect.gen(function* () {
    const revision = call.request.commit
    if (repository === undefined || revision === undefined) return undefined
    draft.freshness.willRead(revisionFiles(repository, revision))
    const sha = yield* requireCommit(call, repository, revision)
    // What a sparse checkout hides is protected in dest, and comes from the commit even in a named folder.
    if (call.revisionField === "commit" && repository.config.isOn("core.sparsecheckout"))
      yield* loadIndex(draft, TOP, repository)
    yield* commit.add({ repository, commit: sha, at: TOP })
    return sha
  })

/** A baseline that has moved on differs from the user's tree by more than their change. */
const findAhead = (
  { request, revisionField }: SelectCall,
  { freshness }: Draft,
  repository: Repository,
  id: string,
): Selecting<BaselineAhead | undefined> =>
  Effect.gen(function* () {
    const { commit: revision, head = "HEAD" } = request
    if (
      revisionField !== "baseline" ||
      revision === undefined ||
      revision === head ||
      sidesOf(revision)?.includes(head)
    )
      return undefined
    freshness.willRead(revisionFiles(repository, head))
    const commits = yield* commitsAhead(repository, id, head)
    return commits > 0 ? { revision: sidesOf(revision)?.[0] ?? revision, head, commits } : undefined
  })

/** Picks files from a commit, then from the disk. Either part may be empty. */
export const findFiles = (call: SelectCall): Selecting<Findings, Caller> =>
  Effect.gen(function* () {
    const { request, terms } = call
    const freshness = new Freshness()
    const place = yield* findPlace(request.localPath)
    const { folder, file } = place
    yield* file === undefined ? checkPrune(call) : checkOneFile(call, place)
    const named = file === undefined ? yield* parseAlsoPaths(call, place) : [file]
    const repository = file === undefined ? yield* findOwnRepository(call, place, freshness) : undefined
    const exclusion = yield* loadExclusion(place, request.exclude ?? [], terms, request.within)
    if (file !== undefined) yield* checkFileNotExcluded(call, exclusion, file)

    const mode = modeOf(call, place, repository !== undefined)
    freshness.willRead(yield* projectFiles(folder))
    const project = file === undefined ? yield* readProject(folder) : {}
    const inclusion = yield* loadInclusion(request, project, mode, terms)
    const scope = new Set(mode === "worktree" || mode === "folder" ? [TOP] : named)
    const draft = new Draft(folder, scope, request.includeIgnored ?? false, exclusion, freshness)
    const commit = new CommitDraft(draft, request.submodules ?? false)
    const commitSha = yield* pickCommit(call, draft, commit, repository)
    const ahead =
      repository && commitSha !== undefined ? yield* findAhead(call, draft, repository, commitSha) : undefined
    const staging = mode === "worktree" && repository ? readStaged(repository) : Effect.succeed(undefined)
    const [, staged] = yield* Effect.all([pickFromDisk(draft, repository), staging], { concurrency: 2 })
    // Git lists tracked and untracked files apart. A file that was added in between is in neither list.
    if (!draft.indexFreshness.isCurrent()) freshness.expire()

    for (const path of draft.emptyFolders) commit.entries.set(path, CLOSED_FOLDER)
    const fixed = Tree.of(commit.entries)
    if (inclusion !== undefined) yield* inclusion.pick(draft, fixed)
    if (fixed.size + draft.fromDisk.size === 0) yield* checkNotIgnored(call, draft)
    return {
      call,
      place,
      mode,
      draft,
      commit,
      commitSha,
      ahead,
      fixed,
      rules: new SelectionRules(draft, fixed),
      project,
      inclusion,
      staged,
    }
  })

const protectsOf = ({ call, rules, project, inclusion }: Findings): Selection["protects"] => {
  const made = new Set([...clonedPaths(call), ...outOf(project.steps)])
  return (found) =>
    Effect.map(rules.holdbacks(found), (holdbacks) => {
      const isHeld = (one: FoundPath): boolean => {
        const holdback = holdbacks.get(one.path)
        return holdback !== undefined && !inclusion?.lifts(holdback, one)
      }
      return new Set(
        found.filter((one) => isHeld(one) || enclosing(one.path, made) !== undefined).map(({ path }) => path),
      )
    })
}

export const selectionOf = (findings: Findings): Selecting<Selection> =>
  Effect.map(factsOf(findings), (facts) => {
    const { mode, draft, commit, fixed, rules, project, inclusion, staged } = findings
    const admits = admitsOf(draft, rules)
    const uncommitted = staged && uncommittedOf(draft, staged)
    const catchUp = Effect.gen(function* () {
      if (!draft.freshness.isCurrent()) return false
      if (draft.indexFreshness.isCurrent()) return true
      const change = uncommitted && (yield* followIndex(draft, admits))
      if (uncommitted && change) yield* uncommitted.follow(change)
      else draft.freshness.expire()
      return draft.freshness.isCurrent()
    })
    return {
      mode,
      folder: draft.folder,
      isInGit: mode === "file" ? nearestMarker(draft.folder) !== undefined : draft.isInGit,
      repositoryTop: draft.owners.get(TOP)?.repository.top,
      project,
      summary: summaryOf(findings),
      fromDisk: draft.fromDisk,
      fixed,
      open: sourcesOf(commit),
      staleScope: mode === "file" ? [] : mode === "paths" ? [...draft.scope] : [TOP],
      protects: protectsOf(findings),
      admits: (found) => {
        if (found.some((one) => inclusion?.isNews(one))) draft.freshness.expire()
        return admits(found)
      },
      isCurrent: () => draft.freshness.isCurrent() && draft.indexFreshness.isCurrent(),
      catchUp,
      uncommitted: uncommitted?.in ?? (() => Effect.succeed([])),
      ignoredSettings: ignoredSettingsOf(findings),
      overridesIgnore: rules.overridesIgnore,
      copyRules: Effect.suspend(() => copyRules(draft)),
      facts,
    }
  })

export const select = (request: Choice, revisionField: RevisionField = "commit"): Selecting<Selection, Caller> =>
  Effect.flatMap(callerTerms, (terms) => Effect.flatMap(findFiles({ request, terms, revisionField }), selectionOf))
