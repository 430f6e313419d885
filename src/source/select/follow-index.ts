// `git add` and `git commit` rewrite the index, and seldom change what is selected. Finding that out costs far less
// than selecting again.
import * as Effect from "effect/Effect"
import { nameOf, type RelPath, TOP } from "../../domain/path.ts"
import { RULE_FILES, type SelectError, type Selection } from "../../domain/selection.ts"
import { changesBetween, type IndexEntry, listIndex } from "../../git/index-file.ts"
import { isUndecodable } from "../../git/records.ts"
import { readStaged, type StagedChanges } from "../../git/worktree.ts"
import { willReadIndex } from "./disk.ts"
import type { Draft, OwningRepository } from "./draft.ts"
import { Freshness } from "./freshness.ts"

const MOST_CHANGES = 1000

const isOrdinary = (entry: IndexEntry | undefined): boolean =>
  entry === undefined || (entry.state === "plain" && entry.kind !== "submodule")

export interface IndexChange {
  readonly staged: StagedChanges
  /** Those whose entry differs. */
  readonly paths: ReadonlyArray<RelPath>
}

/**
 * Brings the draft of a whole working tree up to date with the index, and tells how that changed. It gives nothing if
 * the same files may no longer be selected, and the draft is then of no more use.
 */
export const followIndex = (
  draft: Draft,
  admits: Selection["admits"],
): Effect.Effect<IndexChange | undefined, SelectError> =>
  Effect.gen(function* () {
    const { repository, index } = draft.owners.get(TOP) as Required<OwningRepository>
    const freshness = new Freshness()
    willReadIndex(freshness, repository)
    const [listing, staged] = yield* Effect.all([listIndex(repository), readStaged(repository)], { concurrency: 2 })
    const changes = changesBetween(index.listing, listing, MOST_CHANGES)
    if (changes === undefined) return undefined

    const decidesModes = !repository.config.isOn("core.filemode", true)
    /** The files that have become tracked, or stopped being so. */
    const moved: Array<RelPath> = []
    for (const [path, now] of changes) {
      const old = index.entries.get(path)
      // Git reads a rule file from the index where the disk has none.
      if (!isOrdinary(old) || !isOrdinary(now) || RULE_FILES.has(nameOf(path)) || isUndecodable(path)) return undefined
      if (decidesModes && old?.kind !== now?.kind) return undefined
      if (old === undefined || now === undefined) moved.push(path)
      if (now === undefined) index.remove(path)
    }
    // None of them is tracked at this point. If each would go anyway, tracking makes no difference.
    const admitted = moved.length === 0 ? new Set() : yield* admits(moved.map((path) => ({ path, isFolder: false })))
    if (admitted.size < moved.length) return undefined

    for (const [path, now] of changes) if (now !== undefined) index.add(path, now)
    for (const path of moved) draft.take(path)
    index.listing = listing
    draft.indexFreshness = freshness
    return { staged, paths: [...changes.keys()] }
  })
