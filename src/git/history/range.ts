// Which commits go.
import * as Effect from "effect/Effect"
import { GitError } from "../../domain/errors.ts"
import { linesOf } from "../../fs/git-folder.ts"
import type { Position } from "./position.ts"
import type { Workshop } from "./workshop.ts"

export const MOST_COMMITS = 200_000

/** Commits with their parents, children first. */
export type CommitGraph = Map<string, ReadonlyArray<string>>

export interface CommitRange {
  readonly tips: ReadonlyArray<string>
  readonly commits: ReadonlySet<string>
  /** Those of them whose parents stay home. */
  readonly shallow: ReadonlyArray<string>
  readonly mergeBases: ReadonlyArray<string>
  /** The position's, as far as their commits go. */
  readonly bases: Position["bases"]
  readonly tags: Position["tags"]
}

export const readGraph = (
  workshop: Workshop,
  revisions: Iterable<string>,
  ...flags: ReadonlyArray<string>
): Effect.Effect<CommitGraph, GitError> =>
  Effect.flatMap(workshop.list(["--parents", ...flags], revisions), (lines) => {
    const rows = lines.map((line) => line.split(" "))
    if (rows.length <= MOST_COMMITS)
      return Effect.succeed(new Map(rows.map(([id, ...parents]) => [id as string, parents])))
    const message = `The history to send has over ${MOST_COMMITS} commits. Send less than all of it, or tag a newer commit.`
    return new GitError({ message })
  })

const mergeBasesOf = (workshop: Workshop, commits: ReadonlyArray<string>): Effect.Effect<Array<string>, GitError> =>
  Effect.map(workshop.run(["merge-base", "--all", "--octopus", ...new Set(commits)], "", [1]), linesOf)

/** The ancestors of `tips` that are not ancestors of all `floors`. */
const graphAbove = (
  workshop: Workshop,
  tips: ReadonlyArray<string>,
  floors: ReadonlyArray<string>,
): Effect.Effect<CommitGraph, GitError> =>
  Effect.flatMap(floors.length === 0 ? Effect.succeed([]) : mergeBasesOf(workshop, floors), (common) =>
    readGraph(workshop, [...tips, ...common.map((id) => `^${id}`)], "--topo-order", `--max-count=${MOST_COMMITS + 1}`),
  )

/**
 * The commits down to `floors`. A side branch may fork below a floor, and then the way from the floor down to that
 * fork goes too: without it, git on the box would count the fork among the commits since the tag.
 */
const graphDownTo = (
  workshop: Workshop,
  tips: ReadonlyArray<string>,
  floors: ReadonlyArray<string>,
): Effect.Effect<CommitGraph, GitError> =>
  Effect.gen(function* () {
    const above = yield* graphAbove(workshop, tips, floors)
    const edge = [...new Set([...tips, ...[...above.values()].flat()])].filter((id) => !above.has(id))
    const kept = new Set([...above.keys(), ...edge])
    if (edge.length > 1)
      for (const [id, parents] of [...(yield* graphAbove(workshop, edge, edge))].reverse())
        if (parents.some((parent) => kept.has(parent))) kept.add(id)
    return yield* readGraph(workshop, kept, "--no-walk=unsorted")
  })

/** The commit that `git describe --tags` counts from. */
const nearestTag = (
  { repository: { git, folder } }: Workshop,
  { head, tags }: Position,
): Effect.Effect<string | undefined, GitError> =>
  head === undefined || tags.length === 0
    ? Effect.succeed(undefined)
    : Effect.map(git.run(folder, ["describe", "--tags", "--always", "--abbrev=0", head]), ({ stdout, stderr }) => {
        // An annotated tag that was renamed is printed under its first name, with a warning that gives its present one.
        const found = /tag '(.+)' is externally known as/.exec(stderr)?.[1] ?? linesOf(stdout)[0]
        return tags.find(({ name }) => name === `refs/tags/${found}`)?.commit
      })

export const findRange = (
  workshop: Workshop,
  position: Position,
  isFull: boolean,
): Effect.Effect<CommitRange, GitError> =>
  Effect.gen(function* () {
    const own = position.head === undefined ? [] : [position.head]
    const forks = yield* Effect.forEach(position.bases, ({ commit }) => mergeBasesOf(workshop, [...own, commit]))
    // A base that shares nothing with HEAD would bring all of its history.
    const bases = position.bases.filter((_, at) => isFull || forks[at]?.length)
    const tips = [...new Set([...own, ...bases.map(({ commit }) => commit)])]
    const tagged = isFull ? undefined : yield* nearestTag(workshop, position)
    const graph = yield* isFull
      ? graphAbove(workshop, tips, [])
      : graphDownTo(workshop, tips, [...tips, ...(tagged === undefined ? [] : [tagged])])
    // Git cuts off all parents of a commit or none, so a merge that keeps one brings the others along.
    const isCut = (parents: ReadonlyArray<string>): boolean =>
      parents.length > 0 && !parents.some((id) => graph.has(id))
    const brought = new Set(
      [...graph.values()].flatMap((parents) => (isCut(parents) ? [] : parents.filter((id) => !graph.has(id)))),
    )
    const cut = [...graph].flatMap(([id, parents]) => (isCut(parents) || workshop.ownShallow.has(id) ? id : []))
    const commits = new Set([...graph.keys(), ...brought])
    // An older tag could look nearer than it is where history is cut off.
    const isSent = ({ name, commit }: Position["tags"][number]): boolean =>
      isFull ? commits.has(commit) : commit === tagged || bases.some((base) => base.name === name)
    return {
      tips,
      commits,
      shallow: [...cut, ...brought],
      mergeBases: [...new Set(forks.flat())],
      bases,
      tags: position.tags.filter(isSent),
    }
  })
