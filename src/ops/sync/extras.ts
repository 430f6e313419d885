import * as Effect from "effect/Effect"
import type { BoxStep, Workspace } from "../../box/endpoint.ts"
import { type Extra, type Extras, isFolderExtra } from "../../domain/comparison.ts"
import { BoxError } from "../../domain/errors.ts"
import { MOST_FILES, MOST_STALE_COUNTED } from "../../domain/limits.ts"
import { enclosing, parentOf, type RelPath } from "../../domain/path.ts"
import type { SelectError, Selection } from "../../domain/selection.ts"
import type { Tree } from "../../domain/tree.ts"

interface StaleSearch {
  readonly selection: Selection
  readonly wanted: Tree
  readonly seeksStale: boolean
  /** Whether some will be deleted. If not, they are only counted, and only so far. */
  readonly needsAll: boolean
}

/** What dest holds beside the selection, sorted by what may become of it. */
export interface Leftovers {
  /** Unprotected files, and folders that could not be listed. */
  readonly stale: Extras
  /** The contents of folders that stand where a selected file must go. */
  readonly inTheWay: ReadonlyMap<RelPath, Extra | "protected">
}

const sortOut = (
  extras: Extras,
  shielded: ReadonlySet<RelPath>,
  { wanted, seeksStale }: StaleSearch,
): Leftovers & { readonly closed: ReadonlyArray<RelPath>; readonly seen: Extras } => {
  const [stale, seen] = [new Map<RelPath, Extra>(), new Map<RelPath, Extra>()]
  const inTheWay = new Map<RelPath, Extra | "protected">()
  const closed: Array<RelPath> = []
  for (const [path, extra] of extras) {
    if (enclosing(parentOf(path), shielded) !== undefined) continue
    const isInTheWay = enclosing(path, wanted) !== undefined
    const isShielded = shielded.has(path)
    seen.set(path, isShielded && extra === "explored" ? "folder" : extra)
    if (isShielded && isInTheWay) inTheWay.set(path, "protected")
    if (isShielded || extra === "explored" || !(isInTheWay || seeksStale)) continue
    if (extra === "folder") closed.push(path)
    else if (isInTheWay) inTheWay.set(path, extra)
    else stale.set(path, extra)
  }
  return { stale, inTheWay, closed, seen }
}

/**
 * Sorts the box's extras by the local rules, and has the box list the unprotected folders among them, level by level.
 * So the box never opens a protected folder, however large.
 */
export const exploreExtras = (
  workspace: Workspace,
  outermost: Extras,
  search: StaleSearch,
): BoxStep<{ readonly extras: Extras; readonly leftovers: Leftovers }, SelectError> =>
  Effect.gen(function* () {
    const { selection, wanted, needsAll } = search
    const [extras, shielded] = [new Map<RelPath, Extra>(), new Set<RelPath>()]
    for (let fresh = outermost; extras.size <= MOST_FILES; ) {
      // A folder in the way is judged by its contents alone, since an empty one can always go.
      const asked = [...fresh].flatMap(([path, extra]) =>
        wanted.has(path) ? [] : { path, isFolder: isFolderExtra(extra) },
      )
      if (asked.length > 0) for (const path of yield* selection.protects(asked)) shielded.add(path)
      for (const [path, extra] of fresh) {
        extras.set(path, extra)
        if (extra === "repository") shielded.add(path)
      }
      const { closed, seen, ...leftovers } = sortOut(extras, shielded, search)
      const hasEnough = !needsAll && leftovers.stale.size > MOST_STALE_COUNTED
      const next = hasEnough ? closed.filter((path) => enclosing(path, wanted) !== undefined) : closed
      if (next.length === 0) return yield* Effect.as(workspace.expectExtras(seen), { extras, leftovers })
      fresh = yield* workspace.explore(next)
    }
    return yield* new BoxError({ reason: "protocol", message: "The box broke the protocol: its listing does not end." })
  })
