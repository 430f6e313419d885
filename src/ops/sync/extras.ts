import * as Effect from "effect/Effect"
import type { BoxStep } from "../../box/endpoint.ts"
import type { Workspace } from "../../box/workspace.ts"
import type { Extra, Extras, ExtrasListing } from "../../domain/comparison.ts"
import { BoxError } from "../../domain/errors.ts"
import { MOST_FILES, MOST_STALE_COUNTED } from "../../domain/limits.ts"
import { enclosing, parentOf, type RelPath } from "../../domain/path.ts"
import type { SelectError, Selection } from "../../domain/selection.ts"
import type { Tree } from "../../domain/tree.ts"
import { Protection } from "./protection.ts"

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
  /** Ignore files that the box made and that no rule protects. They stay for as long as they protect something. */
  readonly ignoreFiles: ReadonlyArray<RelPath>
}

const sortOut = (
  extras: Extras,
  { paths: shielded, ignoreFilesInUse }: Protection,
  { wanted, seeksStale }: StaleSearch,
): Leftovers & { readonly closed: ReadonlyArray<RelPath>; readonly seen: Extras } => {
  const stale = new Map<RelPath, Extra>()
  const seen = new Map<RelPath, Extra>()
  const inTheWay = new Map<RelPath, Extra | "protected">()
  const closed: Array<RelPath> = []
  const ignoreFiles: Array<RelPath> = []
  for (const [path, extra] of extras) {
    if (enclosing(parentOf(path), shielded) !== undefined) continue
    const isInTheWay = enclosing(path, wanted) !== undefined
    const isShielded = shielded.has(path)
    seen.set(path, isShielded && extra === "explored" ? "folder" : extra)
    if (isShielded && isInTheWay) inTheWay.set(path, "protected")
    if (isShielded || extra === "explored" || !(isInTheWay || seeksStale)) continue
    if (extra === "folder") closed.push(path)
    else if (isInTheWay) inTheWay.set(path, extra)
    else if (ignoreFilesInUse.has(path)) ignoreFiles.push(path)
    else stale.set(path, extra)
  }
  return { stale, inTheWay, ignoreFiles, closed, seen }
}

/**
 * Sorts the box's extras by what is protected, and has the box list the unprotected folders among them, level by level.
 * So the box never opens a protected folder, however large. `seen` is what to expect of the next listing.
 */
export const exploreExtras = (
  lister: Pick<Workspace, "explore">,
  outermost: ExtrasListing,
  search: StaleSearch,
): BoxStep<{ readonly extras: Extras; readonly seen: Extras; readonly leftovers: Leftovers }, SelectError> =>
  Effect.gen(function* () {
    const { selection, wanted, needsAll } = search
    const extras = new Map<RelPath, Extra>()
    const protection = new Protection(selection, wanted)
    for (let fresh = outermost; extras.size <= MOST_FILES; ) {
      yield* protection.judge(fresh)
      for (const [path, extra] of fresh.extras) extras.set(path, extra)
      const { closed, seen, ...leftovers } = sortOut(extras, protection, search)
      const hasEnough = !needsAll && leftovers.stale.size > MOST_STALE_COUNTED
      const next = hasEnough ? closed.filter((path) => enclosing(path, wanted) !== undefined) : closed
      if (next.length === 0) return { extras, seen, leftovers }
      fresh = yield* lister.explore(next)
    }
    return yield* new BoxError({ reason: "protocol", message: "The box broke the protocol: its listing does not end." })
  })
