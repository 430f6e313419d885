// From what the box holds to what it is to hold.

import * as Effect from "effect/Effect"
import type * as Scope from "effect/Scope"
import type { FsError, GitError } from "../../domain/errors.ts"
import type { HeldHistory, HistoryUpdate, IndexState, RefList } from "../../domain/history.ts"
import type { SelectError } from "../../domain/selection.ts"
import type { Snapshot } from "../../domain/snapshot.ts"
import { keyOf } from "../../fs/disk.ts"
import { asLines } from "../../fs/git-folder.ts"
import { fetchLacking } from "../commits.ts"
import type { Repository } from "../repository.ts"
import { findOwnBlobs } from "./own-blobs.ts"
import { listObjects, writePack } from "./pack.ts"
import type { Position } from "./position.ts"
import { type CommitGraph, type CommitRange, findRange, readGraph } from "./range.ts"
import { findWithheld, type IsExcluded, isBlobRow, NOTHING_WITHHELD, readRows } from "./withheld.ts"
import { openWorkshop, type Workshop } from "./workshop.ts"

/** A partial clone fetches what these commits hold: first the trees that it lacks, which then tell of the blobs. */
const fetchAllOf = (repository: Repository, commits: ReadonlyArray<string>): Effect.Effect<void, GitError> => {
  const round = fetchLacking(repository, asLines(commits))
  return Effect.andThen(round, round)
}

export interface HistorySource<E> {
  readonly repository: Repository
  readonly position: Position
  readonly index: IndexState
  readonly snapshot: Snapshot
  readonly isFull: boolean
  /** There is none if no rule excludes anything. */
  readonly isExcluded: IsExcluded | undefined
  /** Fails if there are any such paths: they are excluded, and git needs them. */
  readonly checkUnneeded: (paths: ReadonlyArray<string>) => Effect.Effect<void, E>
}

const treeOf = (commit: string): string => `${commit}^{tree}`

/** The box's commits, as far as this repository knows them: it may have dropped some since, or be another clone. */
const readHeld = (workshop: Workshop, { tips, shallow }: HeldHistory): Effect.Effect<CommitGraph, GitError | FsError> =>
  workshop.cutAt(shallow, readGraph(workshop, tips, "--ignore-missing"))

/** The box keeps the history that it has, so a commit is cut off only if neither the old nor the new brings its parents. */
const joinShallow = (range: CommitRange, held: HeldHistory, known: CommitGraph): Array<string> => {
  const stillCut = held.shallow.filter((id) => !range.commits.has(id))
  return [...stillCut, ...range.shallow.filter((id) => !known.get(id)?.length)]
}

const branchesOf = ({ head, branch }: Position, { bases }: CommitRange): RefList => [
  ...new Map([
    ...bases.flatMap(({ name, commit }) =>
      name === undefined || name.startsWith("refs/tags/") ? [] : [[name, commit] as const],
    ),
    ...(branch === undefined || head === undefined ? [] : [[branch, head] as const]),
  ]),
]

export const makeUpdate = <E>(
  source: HistorySource<E>,
  held: HeldHistory,
): Effect.Effect<HistoryUpdate, E | SelectError, Scope.Scope> =>
  Effect.gen(function* () {
    const { repository, position, index, snapshot, isExcluded } = source
    const { head, branch, settings } = position
    const workshop = yield* openWorkshop(repository, settings)
    const range = yield* findRange(workshop, position, source.isFull)
    yield* fetchAllOf(repository, [...range.commits])
    const atHead = head === undefined ? [] : yield* readRows(workshop, head)
    const kept = isExcluded ? yield* findWithheld(workshop, range, atHead, index.rows, isExcluded) : NOTHING_WITHHELD
    yield* source.checkUnneeded(kept.needed)
    const withheld = kept.blobs.size === 0 ? undefined : keyOf([...kept.blobs].sort())

    // Commits that went without some blobs count as held only while the same blobs stay home.
    const isTrusted = held.withheld === undefined || held.withheld === withheld
    const known: CommitGraph = isTrusted ? yield* readHeld(workshop, held) : new Map()
    const commits = [...range.commits].filter((id) => !known.has(id))
    const heldTrees = [...new Set([...held.tips, ...range.shallow, ...range.mergeBases])]
      .filter((id) => known.has(id))
      .map(treeOf)
    const objects = yield* listObjects(workshop, commits.map(treeOf), heldTrees)
    const staged = index.rows.filter(isBlobRow)
    for (const [, id, , path] of staged) objects.set(id, path.replaceAll("\n", " "))

    const lacked = [...atHead, ...staged].filter(([, id]) => objects.has(id) && !kept.blobs.has(id))
    const { ownBlobs, restsOn } = yield* findOwnBlobs(workshop, snapshot, settings, lacked)
    const ownTrees = ownBlobs ? [ownBlobs.tree] : []
    for (const id of [...(yield* listObjects(workshop, ownTrees, [])).keys(), ...kept.blobs]) objects.delete(id)

    const tagRefs = range.tags.map(({ name, id }) => [name, id] as const)
    const tags = keyOf(tagRefs)
    const annotated = tags === held.tags ? [] : range.tags.filter(({ id, commit }) => id !== commit)
    const tagObjects = yield* listObjects(
      workshop,
      annotated.map(({ id }) => id),
      annotated.map(({ commit }) => commit),
    )
    const all = new Map([...commits.map((id) => [id, ""] as const), ...tagObjects, ...objects])
    const pack = yield* writePack(workshop, all, [...ownTrees, ...held.tips.filter((id) => known.has(id))])

    const branches = branchesOf(position, range)
    const state = {
      head,
      branch,
      branches,
      symbolicRefs: position.symbolicRefs.filter(([, target]) => branches.some(([name]) => name === target)),
      tags,
      tagRefs: tags === held.tags ? undefined : tagRefs,
      tips: range.tips,
      shallow: joinShallow(range, held, known),
      withheld,
      index: { ...index, skipWorktree: [...new Set([...index.skipWorktree, ...kept.paths])] },
      settings,
      ownBlobs,
    }
    return { state, pack, restsOn }
  })
