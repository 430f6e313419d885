import * as Effect from "effect/Effect"
import type { LinkError } from "../../box/link.ts"
import type { Stalled } from "../../box/stall.ts"
import { type Extra, type Extras, isFolderExtra } from "../../domain/comparison.ts"
import { MOST_FILES, MOST_STALE_COUNTED } from "../../domain/limits.ts"
import { enclosing, parentOf, type RelPath } from "../../domain/path.ts"
import type { SelectError, Selection } from "../../domain/selection.ts"
import type { Tree } from "../../domain/tree.ts"
import { malformed } from "../../domain/wire-error.ts"
import * as Wire from "../../wire/sync-messages.ts"
import type { Session, Talking } from "./session.ts"
import type { Task } from "./task.ts"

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
  wanted: Tree,
  seeksStale: boolean,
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

const explore = (session: Session, folders: ReadonlyArray<RelPath>, extras: Map<RelPath, Extra>): Talking<Extras> =>
  Effect.gen(function* () {
    yield* session.send({ type: "explore", folders })
    const { body } = yield* session.receive(Wire.Extras)
    return yield* session.decode(() => {
      const found = Wire.EXTRAS.decode(body)
      for (const [path, extra] of found) extras.set(path, extra)
      if (extras.size > MOST_FILES || folders.some((folder) => (found.get(folder) ?? "folder") === "folder"))
        throw malformed("a listing that does not end")
      return found
    })
  })

/**
 * Sorts the box's extras by the local rules, and has the box list the unprotected folders among them, level by level.
 * So the box never opens a protected folder, however large. What it lists is added to `extras`.
 */
export const exploreExtras = (
  task: Task,
  session: Session,
  selection: Selection,
  wanted: Tree,
  extras: Map<RelPath, Extra>,
  seeksStale: boolean,
): Effect.Effect<Leftovers, LinkError | Stalled | SelectError> =>
  Effect.gen(function* () {
    const needsAll = task.request.prune || task.isTidy || task.twin !== undefined
    const shielded = new Set<RelPath>()
    for (let fresh: Extras = extras; ; ) {
      // A folder in the way is judged by its contents alone, since an empty one can always go.
      const asked = [...fresh].flatMap(([path, extra]) =>
        wanted.has(path) ? [] : { path, isFolder: isFolderExtra(extra) },
      )
      if (asked.length > 0) for (const path of yield* selection.protects(asked)) shielded.add(path)
      for (const [path, extra] of fresh) if (extra === "repository") shielded.add(path)
      const { closed, seen, ...leftovers } = sortOut(extras, shielded, wanted, seeksStale)
      const hasEnough = !needsAll && leftovers.stale.size > MOST_STALE_COUNTED
      const next = hasEnough ? closed.filter((path) => enclosing(path, wanted) !== undefined) : closed
      if (next.length === 0) {
        if (!session.isPartial) session.memory.keepExtras(Wire.EXTRAS.encode(seen))
        return leftovers
      }
      fresh = yield* explore(session, next, extras)
    }
  })
